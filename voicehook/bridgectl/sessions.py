"""What every kind of agent has in common: a state to report, questions to hold, and words to take."""

import asyncio
import hashlib
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import PurePath
from typing import Any, Literal

from voicehook.background import first_of
from voicehook.bridgectl import wire
from voicehook.bridgectl.asks import cut
from voicehook.schema import printable

log = logging.getLogger(__name__)

MOST_UNSENT = 2000  # messages of one session that wait for the server; beyond that, the oldest go
# Together these keep a report well under the server's 2.5 MB.
MOST_SHOWN_QUESTIONS = 4
MESSAGES_A_REPORT, CHARACTERS_A_REPORT = 100, 150_000
LONGEST = {"project": 80, "task": 60, "awaited": 80, "activity": 160}

Role = Literal["user", "assistant"]
HandOver = Callable[[list[wire.Delivery]], Awaitable[wire.Outcome]]


def message(turn: str, role: Role, text: str, at: datetime | None = None) -> wire.Message | None:
    """Its key comes from its turn and its words, so it is the same whether it was heard live or read later."""
    if not (text := cut(printable(text).strip(), wire.LONGEST_MESSAGE)):
        return None
    key = hashlib.sha256(f"{turn} {role} {text}".encode(errors="replace")).hexdigest()[:32]
    return wire.Message(key=key, role=role, text=text, at=at or datetime.now(UTC))


def joined(words: Iterable[wire.Delivery]) -> str:
    return "\n\n".join(delivery.text for delivery in words)


class Session:
    def __init__(self, outbox: "Outbox", target: wire.Target, workspace: str) -> None:
        self.outbox, self.target = outbox, target
        self.state = wire.Session(target=target)
        self.pid = target.pid  # of the process that runs the agent's commands
        self.refusal = ""  # why the server did not take the last report
        self._unsent: dict[str, wire.Message] = {}
        self._reported_stop_key = ""
        self._open: dict[str, tuple[wire.Ask, Callable[[wire.Delivery], None]]] = {}
        outbox.sessions[target] = self
        self.update(workspace=printable(workspace), project=PurePath(workspace).name)

    def update(self, **fields: Any) -> None:
        for name in LONGEST.keys() & fields:
            fields[name] = cut(" ".join(printable(fields[name]).split()), LONGEST[name])
        if any(getattr(self.state, name) != value for name, value in fields.items()):
            self.state = self.state.model_copy(update=fields)
            self.outbox.note(self)

    def say(self, *messages: wire.Message | None) -> None:
        for each in filter(None, messages):
            self._unsent.setdefault(each.key, each)
            self.outbox.note(self)
        for key in list(islice(self._unsent, max(len(self._unsent) - MOST_UNSENT, 0))):
            log.warning("A message was dropped: %s others wait for the server.", MOST_UNSENT)
            del self._unsent[key]

    def end(self) -> None:
        if self.outbox.sessions.get(self.target) is self:
            del self.outbox.sessions[self.target]
        self.update(ended=True)

    async def ask(self, asks: Sequence[wire.Ask], withdrawn: asyncio.Event, hand_over: HandOver | None = None) -> None:
        """Puts them one after the other. Once they are withdrawn, an answer finds nothing to apply to."""
        answers: list[wire.Delivery] = []
        outcome: wire.Outcome = "failed"
        try:
            for ask in asks:
                self.settle(answers[-1:], "held", "It goes with the answer to the next question.")
                await self._put(ask, answers, withdrawn)
                if withdrawn.is_set():
                    return
            if hand_over:
                outcome = "unknown"
                outcome = await hand_over(answers)
        finally:
            self.settle(answers, outcome)

    async def _put(self, ask: wire.Ask, answers: list[wire.Delivery], withdrawn: asyncio.Event) -> None:
        answered = asyncio.Event()

        def take(answer: wire.Delivery) -> None:
            answers.append(answer)
            answered.set()

        self._open[ask.key] = ask, take
        self._show_questions()
        try:
            await first_of(answered.wait(), withdrawn.wait())
        finally:
            self._open.pop(ask.key, None)
            self._show_questions()

    def _show_questions(self) -> None:
        self.update(questions=[ask for ask, _ in islice(self._open.values(), MOST_SHOWN_QUESTIONS)])

    def receive(self, deliveries: Sequence[wire.Delivery]) -> None:
        words = []
        for delivery in deliveries:
            if delivery.answer is None:
                if self.state.takes_words or (self.state.takes_supplement and delivery.route == "supplement"):
                    words.append(delivery)
                else:
                    self.settle([delivery], "failed", "The agent is busy.")
            elif (found := self._open.get(delivery.answer.key)) and found[0].answerable:
                self._open.pop(delivery.answer.key)[1](delivery)
            else:
                self.settle([delivery], "failed", "That request is no longer waiting.")
        if words:
            self.take_words(words)

    def take_words(self, words: list[wire.Delivery]) -> None:
        """Each of them must be settled, now or later."""
        raise NotImplementedError

    def settle(self, deliveries: Iterable[wire.Delivery], outcome: wire.Outcome, evidence: str = "") -> None:
        for delivery in deliveries:
            self.outbox.note(self, wire.Receipt(id=delivery.id, outcome=outcome, evidence=evidence))

    def next_report(self) -> wire.Session:
        """The end of a turn, or of the session, is held back until its last message goes too."""
        batch, room = [], CHARACTERS_A_REPORT
        for each in islice(self._unsent.values(), MESSAGES_A_REPORT):
            if (room := room - len(each.text)) < 0:
                break
            batch.append(each)
        held_back = {"stop_key": self._reported_stop_key, "ended": False} if len(batch) < len(self._unsent) else {}
        return self.state.model_copy(update={"messages": batch, **held_back})

    def was_taken(self, report: wire.Session) -> None:
        self._reported_stop_key = report.stop_key
        for each in report.messages:
            self._unsent.pop(each.key, None)
        if self._unsent:
            self.outbox.note(self)


class Outbox:
    """The live sessions, and what the far side has yet to hear of them."""

    def __init__(self) -> None:
        self.sessions: dict[wire.Target, Session] = {}
        self._receipts: deque[wire.Receipt] = deque()
        self._changed: dict[Session, None] = {}  # in the order of their first change
        self._filled = asyncio.Event()

    def note(self, session: Session | None, receipt: wire.Receipt | None = None) -> None:
        if session:
            self._changed[session] = None
        if receipt:
            self._receipts.append(receipt)
        self._filled.set()

    def hand_out(self, deliveries: Sequence[wire.Delivery]) -> None:
        for target in dict.fromkeys(delivery.target for delivery in deliveries):
            own = [delivery for delivery in deliveries if delivery.target == target]
            if session := self.sessions.get(target):
                session.receive(own)
            else:
                for delivery in own:
                    self.note(None, wire.Receipt(id=delivery.id, outcome="failed", evidence="The agent is gone."))

    async def keep_sending(self, send: Callable[[wire.Session | wire.Receipt], Awaitable[str]]) -> None:
        """`send` returns why something was refused, if it was. What it raises on is kept for the next call.

        A report has one session, so one that is refused or has a long history holds up no other.
        """
        self._changed |= dict.fromkeys(self.sessions.values())
        while True:
            if self._receipts:
                await send(self._receipts[0])
                self._receipts.popleft()
            elif self._changed:
                session = next(iter(self._changed))
                del self._changed[session]
                report = session.next_report()
                try:
                    session.refusal = await send(report)
                except BaseException:
                    self._changed[session] = None
                    raise
                if not session.refusal:
                    session.was_taken(report)
            else:
                self._filled.clear()
                await self._filled.wait()
