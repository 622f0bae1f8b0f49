"""One Codex thread. We subscribe only while it works: Codex unloads a thread once nobody has it open."""

import asyncio
import contextlib
from datetime import UTC, datetime
from pathlib import PurePath

from voicehook.background import logging_failure, spawn
from voicehook.bridgectl import asks, wire
from voicehook.bridgectl.codex import requests
from voicehook.bridgectl.codex.rpc import Declined, Rpc
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.sessions import Outbox, Session, joined, message

HISTORY_TURNS, RECENT_TURNS = 100, 5
RELAYED = "voicehook-"  # starts the id that we give to the person's words
CONFIRMS_WITHIN_S = 10
REST_AFTER_REFUSAL_S = 5
ACTIVITIES = {
    "reasoning": "Thinking",
    "commandExecution": "Running a command",
    "webSearch": "Searching the web",
    "collabAgentToolCall": "Working with other agents",
    "contextCompaction": "Compacting its context",
}


class Thread(Session):
    def __init__(self, outbox: Outbox, rpc: Rpc, thread: Json, server_pid: int) -> None:
        super().__init__(outbox, target_of(thread["id"]), thread["cwd"])
        self.pid, self._rpc, self._id = server_pid, rpc, thread["id"]
        self._is_active = self._is_subscribed = self._is_sending = self._has_worked = False
        self._turn = self._finished_turn = ""
        self._stirred = asyncio.Event()
        self._changes: dict[str, list[Json]] = {}  # of each edit under way
        self._resolved: dict[int | str, asyncio.Event] = {}  # of each open request
        parent = thread.get("parentThreadId")
        self.update(
            task=thread.get("name") or thread["preview"],
            headless=thread["source"] == "exec",
            parent=target_of(parent) if parent else None,
        )
        self.on_status(thread["status"])
        self._following = spawn(self._follow())

    def on_status(self, status: Json) -> None:
        if self._is_active != (status["type"] == "active"):
            self._is_active = not self._is_active
            self._has_worked = True
            self._stirred.set()
        self._set(working=self.state.working or self._is_active)  # it rests once its last words are read

    def on_message(self, method: str, params: Json, request_id: int | str | None) -> None:
        if request_id is not None:
            if request_id not in self._resolved:  # subscribing repeats those that are open
                self._resolved[request_id] = asyncio.Event()
                spawn(self._request(method, params, request_id, self._resolved[request_id]))
        elif method == "serverRequest/resolved":
            self._resolved.pop(params["requestId"], asyncio.Event()).set()
        elif method == "thread/name/updated":
            self.update(task=params.get("threadName") or "")
        elif method == "turn/started":
            self._turn = params["turn"]["id"]
            self._set()
        elif method == "item/started":
            item, self._turn = params["item"], params["turnId"]
            if item["type"] == "fileChange":
                self._changes[item["id"]] = item["changes"]
            self._set(activity=_activity(item))
        elif method == "item/completed":
            self._changes.pop(params["item"]["id"], None)
            self._hear(params["turnId"], params["item"])

    def leave(self) -> None:
        self._following.cancel()
        self._withdraw_requests()
        self.end()

    def take_words(self, words: list[wire.Delivery]) -> None:
        self._is_sending = True
        self._set()
        spawn(self._send(words))

    def _set(self, **fields: object) -> None:
        self.update(**fields)
        self.update(
            takes_words=not (self.state.working or self._is_sending),
            takes_supplement=bool(self._is_active and self._turn and not self._is_sending),
        )

    async def _follow(self) -> None:
        with logging_failure():
            newest = await self._read_turns(HISTORY_TURNS)
            if newest and newest["status"] != "inProgress" and not self._has_worked:
                self._finished_turn = newest["id"]
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            with logging_failure():
                await (self._join_turn() if self._is_active else self._finish_turn())

    async def _join_turn(self) -> None:
        while self._is_active and not self._is_subscribed:
            try:
                await self._rpc.call("thread/resume", threadId=self._id, excludeTurns=True)
                self._is_subscribed = True
            except Declined:  # until its first turn is on disk
                await asyncio.sleep(0.25)
        newest = await self._read_turns(RECENT_TURNS)
        if newest and newest["status"] == "inProgress":
            self._turn = newest["id"]
            self._set()

    async def _finish_turn(self) -> None:
        for _ in range(10):  # its status changes a moment before its record does
            newest = await self._read_turns(RECENT_TURNS)
            if self._is_active or (newest and newest["status"] != "inProgress" and newest["id"] != self._finished_turn):
                break
            await asyncio.sleep(0.05)
        if self._is_active:
            return
        if newest:
            self._finished_turn = newest["id"]
            self.update(interrupted=newest["status"] == "interrupted")
            if not self.state.interrupted:
                self.update(stop_key=newest["id"])
        self._turn, self._changes = "", {}
        self._withdraw_requests()
        self._set(working=False, activity="")
        if self._is_subscribed:
            self._is_subscribed = False
            await self._rpc.call("thread/unsubscribe", threadId=self._id)

    async def _read_turns(self, limit: int) -> Json | None:
        """Returns the newest. A thread that has had no turn has no record yet."""
        try:
            turns: list[Json] = (await self._rpc.call("thread/turns/list", threadId=self._id, limit=limit))["data"]
        except (Declined, TimeoutError):
            self.update(unreadable=self._has_worked and not self._is_active)
            return None
        self.update(unreadable=False)
        for turn in reversed(turns):
            at = datetime.fromtimestamp(turn["startedAt"], UTC) if turn.get("startedAt") else None
            for item in turn["items"]:
                self._hear(turn["id"], item, at)
            if turn["status"] == "failed" and turn.get("error"):
                self.say(message(turn["id"], "assistant", f"The turn ended with an error: {turn['error']['message']}"))
        return next(iter(turns), None)

    def _hear(self, turn: str, item: Json, at: datetime | None = None) -> None:
        if item.get("completedAtMs"):
            at = datetime.fromtimestamp(item["completedAtMs"] / 1000, UTC)
        if item["type"] in ("agentMessage", "plan"):
            self.say(message(turn, "assistant", item["text"], at))
        elif item["type"] == "userMessage":
            text = "\n".join(part["text"] for part in item["content"] if part["type"] == "text")
            self.update(task=self.state.task or text)
            if not (item.get("clientId") or "").startswith(RELAYED):
                self.say(message(turn, "user", text, at))

    async def _request(self, method: str, params: Json, request_id: int | str, resolved: asyncio.Event) -> None:
        asked, result = requests.asked_by(method, params, self._changes.get(params.get("itemId", ""), []))

        async def hand_over(answers: list[wire.Delivery]) -> wire.Outcome:
            if any(asks.verdict(answer) == "ask" for answer in answers):
                return "delivered"
            await self._rpc.send(id=request_id, result=result(answers))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(resolved.wait(), CONFIRMS_WITHIN_S)
            return "delivered" if resolved.is_set() and not self.state.ended else "unknown"

        if asked:
            await self.ask(asked, resolved, hand_over)

    def _withdraw_requests(self) -> None:
        while self._resolved:
            self._resolved.popitem()[1].set()

    async def _send(self, words: list[wire.Delivery]) -> None:
        method, steering = ("turn/steer", {"expectedTurnId": self._turn}) if self._is_active else ("turn/start", {})
        try:
            await self._rpc.call(
                method,
                threadId=self._id,
                input=[{"type": "text", "text": joined(words)}],
                clientUserMessageId=f"{RELAYED}{words[0].id}",
                **steering,
            )
            self.settle(words, "delivered")
        except Declined as declined:
            self.settle(words, "failed", asks.cut(str(declined), 200))
            await asyncio.sleep(REST_AFTER_REFUSAL_S if self._is_active == bool(steering) else 0)
        except (TimeoutError, ConnectionError):
            self.settle(words, "unknown", "Codex did not answer.")
        finally:
            self._is_sending = False
            self._set()


def target_of(thread_id: str) -> wire.Target:
    return wire.Target(agent="codex", session_id=thread_id)


def _activity(item: Json) -> str:
    if item["type"] == "fileChange":
        return "Editing " + ", ".join(PurePath(change["path"]).name for change in item["changes"])
    return f"Using {item['tool']}" if item["type"] == "mcpToolCall" else ACTIVITIES.get(item["type"], "")
