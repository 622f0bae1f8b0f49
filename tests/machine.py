"""An agent's machine that speaks the wire itself, with no daemon."""

import itertools
from datetime import UTC, datetime
from uuid import uuid4

from tests.clients import Api

numbers = itertools.count(1)


def message(text, role="assistant", key=None):
    return {"key": key or f"m{next(numbers)}", "role": role, "text": text, "at": datetime.now(UTC).isoformat()}


class Machine(Api):
    path = "/api/machines/laptop"

    async def report(self, *sessions, **fields):
        await self.ok("POST", f"{self.path}/report", {"name": "laptop", "sessions": list(sessions), **fields})

    async def start(self, project="shop", **fields):
        target = {"agent": "claude", "session_id": f"s{next(numbers)}", "pid": 100}
        terminal = Terminal(self, {"target": target, "project": project, "takes_words": True})
        await terminal.set(**fields)
        return terminal

    async def take(self, request_id=None):
        return await self.ok("POST", f"{self.path}/deliveries?request_id={request_id or uuid4()}")

    async def receipt(self, delivery, outcome="delivered"):
        await self.ok("POST", f"{self.path}/receipts", {"id": delivery["id"], "outcome": outcome})

    async def receive(self):
        """Waits for one delivery, and confirms it."""
        assert (await self.ok("GET", f"{self.path}/wait"))["ready"]
        (delivery,) = await self.take()
        await self.receipt(delivery)
        return delivery


class Terminal:
    def __init__(self, machine, session):
        self.machine, self.session, self.target = machine, session, session["target"]

    async def set(self, messages=(), **fields):
        self.session |= fields
        await self.machine.report({**self.session, "messages": list(messages)})

    async def work(self, activity=""):
        await self.set(working=True, takes_words=False, activity=activity, questions=[])

    async def finish(self, text, **fields):
        resting = {"working": False, "takes_words": True, "activity": "", "questions": []}
        await self.set([message(text)], stop_key=f"t{next(numbers)}", **resting | fields)

    async def ask(self, text, *options, kind="decision", **fields):
        options = [{"text": option} for option in options]
        question = {"key": f"q{next(numbers)}", "kind": kind, "text": text, "options": options, **fields}
        await self.set(working=True, takes_words=False, questions=[question])
        return question["key"]

    async def request(self, command):
        return await self.ask(command, kind="permission", tool="Bash")

    async def row(self, person):
        rows = await person.ok("GET", "/conversations")
        return next((row for row in rows if row["address"] == ":".join(map(str, self.target.values()))), None)
