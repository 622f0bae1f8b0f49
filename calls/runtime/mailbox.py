"""What waits for one operator: every event for its stream, and those worth waking it for `next`."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from calls.endings import message_for
from calls.room import packets
from calls.room.allowance import Allowance
from calls.room.effects import Announce, Send
from calls.room.packets import Json, Transcript, without_none
from calls.runtime.feed import Feed, FeedMemory
from calls.runtime.terms import Fixes

INBOX_SIZE, STREAM_SIZE, ASIDES_SIZE = 200, 1000, 50
SAID_LIMITS = {"agent_said": (3, 400), "operators_said": (5, 1000)}  # lines, characters
LASTING = (Transcript, packets.Verdict, packets.Data, packets.SayStatus, packets.Revise)  # in a stream, over a restart
# The public client joins again after any reason that it does not know.
FINAL_REASONS = {"left", "idle_timeout"}


def ended_event(reason: str) -> Json:
    known = reason if reason in FINAL_REASONS else "participant_removed" if reason == "rejoined" else "call_ended"
    return {"type": "ended", "reason": known, "detail": reason, "message": message_for(reason)}


@dataclass
class MailboxMemory:
    identity: str
    wakes_for_company: bool
    ended: str | None
    inbox: FeedMemory
    stream: FeedMemory
    once: Json
    asides: dict[str, list[Any]]
    recent_says: list[tuple[Any, float]]
    fixes: dict[str, str]
    says: tuple[int, int]


class Mailbox:
    def __init__(self, identity: str, *, wakes_for_company: bool = False) -> None:
        self.identity = identity
        self.inbox, self.stream = Feed(INBOX_SIZE), Feed(STREAM_SIZE)
        self.ended: str | None = None
        self.stream_held_until = 0.0
        self.replying = asyncio.Lock()
        self.verdicts = self.stored_verdicts = 0
        self.once: Json = {}  # rides on the next answer
        self.recent_says: deque[tuple[object, float]] = deque(maxlen=ASIDES_SIZE)  # to spot a client's repeats
        self.fixes = Fixes()
        self.sends = Allowance(20, 10, "Sends")
        self.notes = Allowance(20, 10, "Activity lines")
        self.images = Allowance(10, 60, "Images")
        self.shapes = Allowance(1, 2, "Shapes")
        self._wakes = Allowance(1, 5, "Calls from other agents")
        self._wakes_for_company = wakes_for_company
        self._says = [0, 0]  # the newest numbers, unnumbered and numbered
        self._asides: defaultdict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=ASIDES_SIZE))

    @property
    def holds_verdict(self) -> bool:
        """One that it may not see yet, because a crash would put its question a second time."""
        return self.stored_verdicts < self.verdicts

    def take_over_from(self, earlier: "Mailbox") -> None:
        """Inherits what the earlier session had not fetched, from the feed that it was reading."""
        earlier.end("rejoined")
        self.verdicts += earlier.holds_verdict
        earlier.inbox, self.inbox = self.inbox, earlier.inbox
        if earlier.stream.has_been_read:
            earlier.stream, self.stream = self.stream, earlier.stream

    def next_seq(self, *, numbered: bool) -> int | str:
        """Says that the operator did not number itself must not collide with those that it did."""
        self._says[numbered] += 1
        return self._says[numbered] if numbered else f"vh-{self._says[numbered]}"

    def deliver(self, send: Send) -> None:
        packet = send.packet
        if isinstance(packet, Transcript) and packet.role == "user" and not packet.typed:
            annotated = packet.annotated and self.fixes.applied_to(packet.annotated)
            packet = replace(packet, text=self.fixes.applied_to(packet.text), annotated=annotated)
        payload = packet.payload()
        event = {"type": "data", "topic": packet.topic, "payload": payload, "sender": send.sender}
        self.stream.put(event, lasts=isinstance(packet, LASTING))
        match packet:
            case Transcript(role="user"):
                self.inbox.put(self._turn(packet))
            case Transcript(role="agent"):
                self._asides["agent_said"].append(packet.text)
            case Transcript() if packet.op != self.identity:
                self._overhear(packet)
            case packets.Revise() | packets.StatusRequest():
                kind = packet.topic.removeprefix("operator.")
                self.inbox.put({"type": kind, "role": "system", "ts": time.time(), **payload})
            case packets.Verdict():
                self.verdicts += 1
                self.inbox.put(without_none({**payload, "text": packet.answer or packet.text}))
            case packets.Data():
                self.inbox.put(payload)
            case packets.HumanState():
                self.inbox.put_state({"type": "human_state", **payload})
            case packets.Company() if self._wakes_for_company:
                self.inbox.put(payload, lasts=False)
            case packets.VoiceModes():
                self.once["voice_modes"] = payload
            case packets.VoiceNames():
                self.once["voice_names"] = packet.names
            case packets.SayStatus():
                self._asides["say_status"].append(payload)
            case packets.Notice():
                self._asides["notices"].append(payload)

    def announce(self, event: Announce) -> None:
        if event.fields.get("identity") != self.identity:
            self.stream.put({"type": event.type, **event.fields}, lasts=False)

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason
        self.inbox.wake()
        self.stream.wake()

    def clear(self) -> None:
        self.inbox.clear()
        self.stream.clear()
        self._asides.clear()
        self.once = {}

    def take_unstored(self) -> dict[str, str | None]:
        return self.inbox.take_unstored() | self.stream.take_unstored()

    def take_next(self) -> Json:
        """One event, with whatever is worth knowing but not worth waking for."""
        answer: Json = {"missed": self.inbox.missed} if self.inbox.missed else {}
        if events := self.inbox.take(1):
            answer |= {**events[0][1], "seq": events[0][0]}
        else:
            answer |= ended_event(self.ended) if self.ended else {"type": "timeout"}
        asides = self._newest_asides() | self.once
        self._asides.clear()
        self.once = {}
        return {"ok": True, **answer, "pending": self.inbox.pending, **asides}

    def remember(self) -> MailboxMemory:
        return MailboxMemory(
            self.identity,
            self._wakes_for_company,
            self.ended,
            self.inbox.remember(),
            self.stream.remember(),
            self.once,
            self._newest_asides(),
            list(self.recent_says),
            self.fixes.right,
            (self._says[False], self._says[True]),
        )

    @classmethod
    def restored(cls, memory: MailboxMemory, stored: Mapping[str, str], numbered_after: int) -> "Mailbox":
        mailbox = cls(memory.identity, wakes_for_company=memory.wakes_for_company)
        mailbox.ended, mailbox.once, mailbox._says = memory.ended, memory.once, list(memory.says)
        mailbox.inbox.restore(memory.inbox, stored, numbered_after)
        mailbox.stream.restore(memory.stream, stored, numbered_after)
        for name, items in memory.asides.items():
            mailbox._asides[name].extend(items)
        mailbox.recent_says.extend(memory.recent_says)
        mailbox.fixes.add(memory.fixes)
        return mailbox

    def _newest_asides(self) -> dict[str, list[Any]]:
        return {name: _newest(name, list(items)) for name, items in self._asides.items()}

    def _address(self, line: Transcript) -> Json:
        is_for_me = bool(line.wake and self.identity in line.wake["ids"])
        return {
            "speaker": line.speaker,
            "text": line.text,
            "addressed_to": line.addressed_to,
            "addressed_to_you": is_for_me,
        }

    def _turn(self, line: Transcript) -> Json:
        extras = {
            "addressed_by": line.addressed_by,
            "routed_by_delta": line.routed_by_delta,
            "annotated": line.annotated,
        }
        return without_none({"type": "user", "role": "user", "ts": line.t, **self._address(line), **extras})

    def _overhear(self, line: Transcript) -> None:
        said = without_none({"op": line.op, "model": line.model, **self._address(line)})
        if said["addressed_to_you"] and self._wakes.allows(now := time.monotonic()):
            self._wakes.spend(now)
            self.inbox.put({"type": "operator", **said})
        else:
            to_human = not (line.wake and line.wake["ids"]) and "Delta" not in (line.addressed_to or ())
            self._asides["operators_said"].append({**said, "to_human": to_human})


def _newest(name: str, items: list[Any]) -> list[Any]:
    """As much of what others said as fits its budget, counted from the newest line back."""
    if name not in SAID_LIMITS:
        return items
    lines, chars_left = SAID_LIMITS[name]
    kept: list[Any] = []
    for item in reversed(items[-lines:]):
        text = (item if isinstance(item, str) else item["text"])[:chars_left]
        if text:
            kept.insert(0, text if isinstance(item, str) else {**item, "text": text})
        chars_left -= len(text)
    return kept
