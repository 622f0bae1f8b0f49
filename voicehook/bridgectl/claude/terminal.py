"""One Claude Code session: what its hooks tell us, and what they carry back."""

import asyncio
import contextlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from voicehook.background import first_of, spawn
from voicehook.bridgectl import asks, wire
from voicehook.bridgectl.claude import tools
from voicehook.bridgectl.claude.hook_call import WAKE, HookCall
from voicehook.bridgectl.claude.transcript import Transcript
from voicehook.bridgectl.protocol import Json
from voicehook.bridgectl.sessions import HandOver, Outbox, Session, joined, message

WHOSE_WORDS = "The person you are working for sent this message through Voicehook, away from the terminal:\n\n"
LONGEST_SUPPLEMENT = 10_000 - len(WHOSE_WORDS)  # Claude Code cuts added context there
WAKES_WITHIN_S = 20
MOST_CALLS = 200
ENDS_A_TURN = ("Stop", "StopFailure", "Interrupt")
ENDLESS = ("shell", "monitor")  # background tasks that may run for as long as the session
DIALOGS = ("elicitation_dialog", "elicitation_url_dialog")


@dataclass(eq=False)
class Dialog:
    """Something on the terminal's screen that waits for an answer."""

    tool: str
    call_id: str | None
    subagent: str | None
    is_held: bool
    opened_at: float = field(default_factory=time.time)
    closed: asyncio.Event = field(default_factory=asyncio.Event)


class Terminal(Session):
    def __init__(self, outbox: Outbox, target: wire.Target, workspace: str, transcript: Path) -> None:
        super().__init__(outbox, target, workspace)
        self.transcript = Transcript(transcript)
        self._reading = asyncio.Lock()
        self._newest_event_at = 0.0
        self._steps = 0  # tells whether work went on meanwhile
        self._at_work = asyncio.Event()
        self._waker: HookCall | None = None
        self._supplements: list[wire.Delivery] = []
        self._calls: dict[str, tuple[str, Json]] = {}  # tool calls under way
        self._dialogs: list[Dialog] = []

    async def on_hook(self, hook: HookCall, event: Json) -> None:
        if hook.mode == "wait":
            return await self._keep_waker(hook)
        if hook.mode == "late" and hook.at < self._newest_event_at:  # they queued up while the daemon started
            return None
        self._newest_event_at = hook.at
        name, subagent = event["hook_event_name"], event.get("agent_id")
        if name == "UserPromptSubmit":
            self._close_dialogs_of(None)
            self._work("")
        elif name == "PreToolUse":
            self._before_tool(event, subagent)
        elif name in ("PostToolUse", "PostToolUseFailure"):
            self._after_tool(event)
            if self._supplements and hook.mode == "tell" and not subagent:
                await self._supplement(hook, name)
        elif name == "PermissionRequest":
            await self._request(hook, event, subagent)
        elif name == "Notification" and event.get("notification_type") in DIALOGS:
            spawn(self._show(Dialog("", None, None, False), [asks.decision(event["message"], answerable=False)]))
        elif name == "SubagentStop":
            self._close_dialogs_of(subagent)
        elif name in ENDS_A_TURN and not subagent:
            self._close_dialogs_of(None)
            spawn(self._finish(event))
        elif name == "SessionEnd":
            self.leave()
        return None

    def look(self) -> None:
        """At what no hook tells."""
        self._notice_answers()
        if not self._reading.locked():
            spawn(self._catch_up())

    def _notice_answers(self) -> None:
        """A yes in the terminal runs no hook until its command is done. Claude Code's status file shows it at once."""
        if self._dialogs:
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                status = json.loads((self.transcript.path.parents[2] / f"sessions/{self.pid}.json").read_bytes())
                for dialog in self._dialogs:
                    if status["status"] == "busy" and status["statusUpdatedAt"] / 1000 > dialog.opened_at:
                        dialog.closed.set()

    async def _catch_up(self) -> None:
        async with self._reading:
            try:
                if self.transcript.has_changed():
                    self.say(*await asyncio.to_thread(self.transcript.read_on))
                    self.update(
                        unreadable=False, task=self.transcript.title or self.state.task or self.transcript.opening
                    )
            except OSError:
                self.update(unreadable=True)

    def leave(self) -> None:
        for dialog in self._dialogs:
            dialog.closed.set()
        if self._waker:
            self._waker.release()
        self._return_supplements()
        self.end()

    def take_words(self, words: list[wire.Delivery]) -> None:
        if self.state.takes_words and (waker := self._waker):
            self._waker = None
            self._set(task=self.state.task or words[0].text)
            spawn(self._wake(waker, words))
        else:
            self._supplements += words
            self.settle(words, "held", "It joins the turn after the next tool call.")

    def _set(self, **fields: object) -> None:
        self.update(**fields)
        is_idle, is_attended = not self.state.working, not self.state.headless
        self.update(takes_words=is_idle and bool(self._waker), takes_supplement=is_attended and not is_idle)

    def _work(self, activity: str) -> None:
        self._steps += 1
        self._at_work.set()
        self._set(working=True, activity=activity, awaiting="", awaited="")

    async def _finish(self, event: Json) -> None:
        steps, prompt_id = self._steps, event.get("prompt_id")
        reply = (event.get("last_assistant_message") or "").strip()
        if event["hook_event_name"] == "StopFailure":
            reply = reply or f"The turn ended with an error: {event.get('error')}"
        background, is_interrupted = event.get("background_tasks") or [], event["hook_event_name"] == "Interrupt"
        helpers = [task["description"] or task["type"] for task in background if task["type"] not in ENDLESS]
        awaited = next(iter(helpers), "")
        resting = {"working": False, "activity": "", "awaiting": "child" if background else "", "awaited": awaited}
        self.update(interrupted=is_interrupted)
        reading = spawn(self._catch_up_with(prompt_id, reply))
        if not (await asyncio.wait([reading], timeout=0.05))[0] and steps == self._steps:
            self._set(**resting)  # a long history must not keep the lamp lit
        await reading
        if reply != self.transcript.newest_reply:
            self.say(message(prompt_id or self.transcript.turn, "assistant", reply))
        if steps == self._steps:
            self._set(**resting)
            self._return_supplements()
        if not is_interrupted:
            self.update(stop_key=uuid4().hex)

    async def _catch_up_with(self, prompt_id: str | None, reply: str) -> None:
        """The transcript is written a moment late, and a reply must not overtake its prompt."""
        for _ in range(10):
            await self._catch_up()
            if prompt_id in (None, self.transcript.turn) or reply == self.transcript.newest_reply:
                return
            await asyncio.sleep(0.05)

    def _before_tool(self, event: Json, subagent: str | None) -> None:
        self._calls[event["tool_use_id"]] = event["tool_name"], event["tool_input"]
        if len(self._calls) > MOST_CALLS:  # a call that is denied has no end
            del self._calls[next(iter(self._calls))]
        for dialog in self._dialogs:
            if dialog.subagent == subagent and not dialog.is_held:
                dialog.closed.set()
        if not subagent:
            self._work(tools.activity(event["tool_name"], event["tool_input"]))

    def _after_tool(self, event: Json) -> None:
        self._calls.pop(event["tool_use_id"], None)
        for dialog in self._dialogs:
            is_unpaired = dialog.call_id is None and dialog.tool in ("", event["tool_name"])
            if is_unpaired or dialog.call_id == event["tool_use_id"]:
                dialog.closed.set()

    async def _request(self, hook: HookCall, event: Json, subagent: str | None) -> None:
        tool, given = event["tool_name"], event["tool_input"]
        # The event does not say which call it is for.
        call_id = next((key for key, call in reversed(self._calls.items()) if call == (tool, given)), None)
        self._calls.pop(call_id or "", None)
        dialog = Dialog(tool, call_id, subagent, is_held=hook.mode == "ask" and not self.state.parent)
        asked = tools.asked_by(tool, given, answerable=dialog.is_held)
        if not subagent:
            self._work(tools.activity(tool, given))
        if not dialog.is_held:
            spawn(self._show(dialog, asked))
            return

        async def hand_over(answers: list[wire.Delivery]) -> wire.Outcome:
            self._notice_answers()
            if dialog.closed.is_set():
                return "failed"
            output = tools.answer(tool, given, answers)
            return await hook.hand_over(output) if output else "delivered"

        hook.gone.add_done_callback(lambda _: dialog.closed.set())
        await self._show(dialog, asked, hand_over)

    async def _show(self, dialog: Dialog, asked: list[wire.Ask], hand_over: HandOver | None = None) -> None:
        self._dialogs.append(dialog)
        try:
            await self.ask(asked, dialog.closed, hand_over)
        finally:
            self._dialogs.remove(dialog)

    def _close_dialogs_of(self, subagent: str | None) -> None:
        for dialog in self._dialogs:
            if dialog.subagent == subagent:
                dialog.closed.set()

    async def _keep_waker(self, hook: HookCall) -> None:
        """Each turn's end starts another, and one is enough."""
        if self._waker:
            self._waker.release()
        self._waker = hook
        self._set()
        await asyncio.shield(hook.gone)
        if self._waker is hook:
            self._waker = None
            self._set()

    async def _wake(self, waker: HookCall, words: list[wire.Delivery]) -> None:
        """Only a turn that begins shows that the hook was heard."""
        self._at_work.clear()
        if (outcome := await waker.hand_over(WHOSE_WORDS + joined(words), WAKE)) != "delivered":
            return self.settle(words, outcome)
        await first_of(self._at_work.wait(), asyncio.sleep(WAKES_WITHIN_S))
        if not self._at_work.is_set():
            self.settle(words, "unknown", "The hook had the words, but no turn began.")
        else:
            self.settle(words, "delivered")
        return None

    async def _supplement(self, hook: HookCall, event_name: str) -> None:
        """What is too long for that waits for the end of the turn."""
        if len(joined(words := self._supplements)) <= LONGEST_SUPPLEMENT:
            self._supplements = []
            output = tools.output(event_name, additionalContext=WHOSE_WORDS + joined(words))
            self.settle(words, await hook.hand_over(output))

    def _return_supplements(self) -> None:
        self.settle(self._supplements, "failed", "The turn ended first.")
        self._supplements = []
