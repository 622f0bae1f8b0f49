"""One ACP session, which the terminal and Voicehook share. Of two answers to a request, the first counts."""

import asyncio
import contextlib
import os
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import acp
from acp import schema

from voicehook.background import spawn
from voicehook.bridgectl import asks, wire
from voicehook.bridgectl.sessions import Outbox, Session, joined, message

# A call's title is often its command, so the roster goes by its kind.
ACTIVITIES = {
    "read": "Reading",
    "edit": "Editing",
    "delete": "Deleting files",
    "move": "Moving files",
    "search": "Searching",
    "execute": "Running a command",
    "think": "Thinking",
    "fetch": "Reading a web page",
}
TITLE_IS_COMMAND = ("gemini-cli",)  # it sends no other input
YES, NO = ("y", "yes"), ("n", "no")

Prompt = Callable[[str], Awaitable[schema.PromptResponse]]


class Chat(Session):
    def __init__(self, outbox: Outbox, agent: str) -> None:
        target = wire.Target(agent=agent, session_id=uuid4().hex[:12], pid=os.getpid())
        super().__init__(outbox, target, str(Path.cwd()))
        self._prompts: asyncio.Queue[tuple[str, list[wire.Delivery]] | None] = asyncio.Queue()
        self._turn, self._chunks = "", list[str]()
        self._unconfirmed: list[wire.Delivery] = []
        self._calls: dict[str, dict[str, Any]] = {}  # an update names only what changed
        self._one_request = asyncio.Lock()
        self._verdict: asyncio.Future[bool | None] | None = None
        self.is_cancelled = False
        self.own_name = ""

    async def converse(self, prompt: Prompt) -> None:
        while True:
            if self._prompts.empty():
                self.update(takes_words=True)
                _show("\n> ", end="")
            if (given := await self._prompts.get()) is None:
                return
            await self._take_turn(prompt, *given)

    def take_typed(self, line: str | None) -> None:
        """None is the end of the input."""
        if line is None:
            self._prompts.put_nowait(None)
            self._decide(None)
        elif self._verdict and line.strip().lower() in YES + NO:
            self._decide(line.strip().lower() in YES)
        elif self._verdict:
            _show("Allow? [y/n] ", end="")
        elif line.strip():
            self._prompts.put_nowait((line.strip(), []))

    def take_words(self, words: list[wire.Delivery]) -> None:
        self.update(takes_words=False)
        _show(f"(through Voicehook) {joined(words)}")
        self._prompts.put_nowait((joined(words), words))

    def cancel_requests(self) -> None:
        self.is_cancelled = True
        self._decide(None)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self._confirm()
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self._chunks.append(update.content.text)
            _show(update.content.text, end="")
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            call = self._note(update)
            if isinstance(update, schema.ToolCallStart):
                self._end_message()
                _show(f"· {update.title}")
                self.update(activity=ACTIVITIES.get(call.kind or "", "Using a tool"))
        elif isinstance(update, schema.SessionInfoUpdate) and update.title:
            self.update(task=update.title)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        self._confirm()
        self._end_message()
        once = {option.kind: option.option_id for option in options}  # a yes never means "always"
        async with self._one_request:
            verdict = None if self.is_cancelled else await self._ask(self._note(tool_call), "allow_once" in once)
        if verdict is None or (chosen := once.get("allow_once" if verdict else "reject_once")) is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))

    async def _take_turn(self, prompt: Prompt, text: str, words: list[wire.Delivery]) -> None:
        self._turn, self._unconfirmed, self._calls, self.is_cancelled = uuid4().hex, words, {}, False
        self.say(None if words else message(self._turn, "user", text))
        self.update(working=True, takes_words=False, task=self.state.task or text)
        try:
            await prompt(text)
        except acp.RequestError as error:
            self._end_message()
            self._chunks.append(f"The turn ended with an error: {error}")
            _show(self._chunks[0], end="")
        self._confirm()
        self._end_message()
        self._decide(None)
        stop_key = self.state.stop_key if self.is_cancelled else self._turn
        self.update(working=False, activity="", interrupted=self.is_cancelled, stop_key=stop_key)

    async def _ask(self, call: schema.ToolCallUpdate, can_allow: bool) -> bool | None:
        if self.own_name in TITLE_IS_COMMAND and call.kind == "execute":
            call.raw_input = call.raw_input or {"command": call.title}
        asked, closed = _permission(call, can_allow), asyncio.Event()
        verdict = self._verdict = asyncio.Future[bool | None]()

        async def hand_over(answers: list[wire.Delivery]) -> wire.Outcome:
            if verdict.done():
                return "failed"
            if (said := asks.verdict(answers[0])) != "ask":
                _show(f"{said} (through Voicehook)")
                self._decide(said == "yes")
            return "delivered"

        _show("\n".join(filter(None, [asked.context, asked.text, "Allow? [y/n] "])), end="")
        spawn(self.ask([asked], closed, hand_over))
        try:
            return await verdict
        finally:
            self._verdict = None
            closed.set()

    def _decide(self, verdict: bool | None) -> None:
        if self._verdict and not self._verdict.done():
            self._verdict.set_result(verdict)

    def _note(self, update: schema.ToolCallUpdate | schema.ToolCallStart) -> schema.ToolCallUpdate:
        known = self._calls.setdefault(update.tool_call_id, {})
        known |= {name: value for name, value in update if value is not None and name != "raw_output"}
        return schema.ToolCallUpdate.model_construct(**known)

    def _confirm(self) -> None:
        """Nothing acknowledges a prompt but the agent's first sign of life."""
        self.settle(self._unconfirmed, "delivered")
        self._unconfirmed = []

    def _end_message(self) -> None:
        if self._chunks:
            self.say(message(self._turn, "assistant", "".join(self._chunks)))
            self._chunks = []
            _show("")


def _permission(call: schema.ToolCallUpdate, can_allow: bool) -> wire.Ask:
    """An agent that gives only a title has not said exactly what it would do."""
    edits = [part for part in call.content or [] if isinstance(part, schema.FileEditToolCallContent)]
    given, context = call.raw_input, "\n".join(asks.diff(edit.old_text or "", edit.new_text) for edit in edits)
    rest = dict(given) if isinstance(given, dict) else {}
    if call.kind == "execute" and isinstance(rest.get("command"), str | list) and not rest.get("args"):
        exact = shlex.join(map(str, command)) if isinstance(command := rest.pop("command"), list) else command
        context = "\n".join(f"{name}: {value}" for name, value in rest.items() if name != "description")
    elif edits:
        exact = "\n".join(edit.path for edit in edits)
    else:
        exact = asks.as_json(given) if given else "\n".join(place.path for place in call.locations or [])
    tool = asks.with_reach(call.name or (call.kind or "tool").capitalize(), rest)
    return asks.permission(tool, exact or call.title or tool, context, answerable=can_allow and bool(exact))


def _show(text: str, end: str = "\n") -> None:
    with contextlib.suppress(BrokenPipeError):
        print(wire.escaped(text), end=end, flush=True)
