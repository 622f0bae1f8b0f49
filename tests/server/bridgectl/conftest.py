import pytest

from accounts.actions import issue_token
from accounts.models import Token
from tests.agents.claude import Claude
from tests.agents.computer import Computer, eventually
from voicehook.database import in_database


class Seen:
    """One agent, as its person sees it through REST."""

    def __init__(self, person, address):
        self.person, self.address = person, address

    async def _row(self):
        rows = await self.person.ok("GET", "/conversations")
        return next((row for row in rows if row["address"].startswith(self.address)), None)

    async def row(self, **wanted):
        return await eventually(self._row, lambda row: row and wanted.items() <= row.items())

    async def gone(self):
        await eventually(self._row, lambda row: row is None)

    async def path(self):
        return f"/conversations/{(await self.row())['id']}"

    async def history(self, length):
        path = f"{await self.path()}/history?limit=100"
        page = await eventually(lambda: self.person.ok("GET", path), lambda page: len(page["entries"]) >= length)
        return [entry["text"] for entry in reversed(page["entries"])]

    async def questions(self, *texts):
        def are_those(asked):
            return sorted(question["text"] for question in asked) == sorted(texts)

        asked = await eventually(lambda: self.person.ok("GET", "/questions"), are_those)
        return sorted(asked, key=lambda question: texts.index(question["text"]))

    async def answer(self, text, verdict, **fields):
        (question,) = await self.questions(text)
        await self.person.ok("POST", f"/questions/{question['id']}/answer", {"verdict": verdict, **fields})
        return question

    async def tell(self, text, **fields):
        return await self.person.ok("POST", f"{await self.path()}/relay", {"text": text, **fields})

    async def receipt(self, relay, reason):
        path = f"{await self.path()}/relays/{relay['id']}"
        return await eventually(lambda: self.person.ok("GET", path), lambda receipt: receipt["reason"] == reason)


@pytest.fixture
async def bare_computer():
    async with Computer.new() as computer:
        yield computer


@pytest.fixture
async def paired_computer(bare_computer, person):
    agent = await in_database(issue_token, person.account, Token.Kind.AGENT)
    control = await in_database(issue_token, person.account, Token.Kind.SCOPED, "", [Token.Scope.CONTROL])
    bare_computer.install(person.url, agent, control)
    return bare_computer


@pytest.fixture
async def computer(paired_computer):
    await paired_computer.start_daemon()
    return paired_computer


@pytest.fixture
async def claude(computer, person):
    claude = await (await Claude.open(computer)).start()
    claude.seen = Seen(person, claude.address)
    return claude
