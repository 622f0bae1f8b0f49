"""What waits for one operator: every event for its stream, and those worth waking it for `next`."""

import itertools
from collections import defaultdict, deque

from calls.endings import message_for
from calls.room.effects import PeerChanged, Send
from calls.room.packets import Json, Notice, Revise, SayStatus, Transcript, without_none
from calls.runtime.feed import Feed

INBOX_SIZE, STREAM_SIZE, ASIDES_SIZE = 200, 1000, 50
# The public client joins again after any reason that it does not know.
FINAL_REASONS = {"left", "idle_timeout"}


def ended_event(reason: str) -> Json:
    known = reason if reason in FINAL_REASONS else "participant_removed" if reason == "rejoined" else "call_ended"
    return {"type": "ended", "reason": known, "detail": reason, "message": message_for(reason)}


class Mailbox:
    def __init__(self, identity: str) -> None:
        self.identity = identity
        self.inbox, self.stream = Feed(INBOX_SIZE), Feed(STREAM_SIZE)
        self.ended: str | None = None
        self.stream_held_until = 0.0
        self._says = {True: itertools.count(1), False: itertools.count(1)}
        self.recent_says: deque[tuple[object, float]] = deque(maxlen=ASIDES_SIZE)  # to spot a client's repeats
        self._asides: defaultdict[str, deque[object]] = defaultdict(lambda: deque(maxlen=ASIDES_SIZE))

    def next_seq(self, *, numbered: bool) -> int | str:
        """Says that the operator did not number itself must not collide with those that it did."""
        number = next(self._says[numbered])
        return number if numbered else f"vh-{number}"

    def deliver(self, send: Send) -> None:
        packet = send.packet
        self.stream.put({"type": "data", "topic": packet.topic, "payload": packet.payload(), "sender": send.sender})
        match packet:
            case Transcript(role="user"):
                turn = {"role": "user", "text": packet.text, "ts": packet.t, "speaker": packet.speaker}
                self.inbox.put(without_none({"type": "user", **turn, "annotated": packet.annotated}))
            case Transcript(role="agent"):
                self._asides["agent_said"].append(packet.text)
            case Revise():
                self.inbox.put({"type": "revise", "role": "system", **packet.payload()})
            case SayStatus():
                self._asides["say_status"].append(packet.payload())
            case Notice():
                self._asides["notices"].append(packet.payload())

    def peer_changed(self, change: PeerChanged) -> None:
        if change.peer["identity"] != self.identity:
            self.stream.put({"type": f"peer-{change.change}", **change.peer})

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason
        self.inbox.wake()
        self.stream.wake()

    def take_next(self) -> Json:
        """One event, with whatever is worth knowing but not worth waking for."""
        answer: Json = {"missed": self.inbox.missed} if self.inbox.missed else {}
        if events := self.inbox.take(1):
            answer |= {**events[0][1], "seq": events[0][0]}
        else:
            answer |= ended_event(self.ended) if self.ended else {"type": "timeout"}
        asides = {name: list(items) for name, items in self._asides.items()}
        self._asides.clear()
        return {"ok": True, **answer, "pending": self.inbox.pending, **asides}
