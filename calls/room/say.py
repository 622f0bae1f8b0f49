"""One thing to be spoken, and how its story is told to its owner, the people and the record."""

import re
from dataclasses import dataclass, field, replace

from calls.room.addressing import Addressing
from calls.room.clock import Clock
from calls.room.effects import Announce, Keep, Outbox, Script
from calls.room.packets import CallMode, Json, Revise, Role, SayStatus, Speaking, Transcript, Visual
from calls.room.roster import DELTA, Roster

SHORTEST_REST = 15  # characters; less than this makes no sense without its sentence
SENTENCE_BREAK = re.compile(r"[.!?]\s+|\n")
REVISE_TEXTS = {
    None: "REVISE: these were not spoken. Send one merged say with mode overwrite if any of it still matters.",
    "user_stop": "STOP: the person stopped these. Do not send them again.",
    "addressed_other": "REVISE: the person turned to another agent, so these were dropped. Wait until you are asked.",
    "muted": "The person was not listening, and has been given a summary of these. Do not send them again.",
}


@dataclass(eq=False)
class Say:
    id: str
    text: str
    language: str
    speaker: str = "Delta"
    owner: str | None = None  # an operator's identity
    seq: int | str = 0
    urgent: bool = False
    fixed: bool = False
    aside: bool = False  # gives way to anything, and is never resumed
    is_held: bool = False  # its words are not settled yet, and all behind it wait
    seat: int = 0
    model: str | None = None
    emotion: Json | None = None
    shape: Json | None = None
    start: int = 0  # where its next playing begins
    heard: int = 0
    spoken_as: str = ""  # in live mode, the model's words for it
    false_cuts: int = 0
    retried: bool = False
    started: bool = False
    inherited: bool = False  # from a server that may not have lived to acknowledge it
    began_at: float | None = None  # its first sound
    timings_ms: dict[str, int] = field(default_factory=dict)

    @property
    def role(self) -> Role:
        return "operator" if self.owner else "agent"

    @property
    def script(self) -> Script:
        return Script(self.id, self.text, self.start, self.language, self.seat, self.fixed)

    @property
    def rest(self) -> str:
        return self.text[self.heard :].strip()

    @property
    def is_heard_out(self) -> bool:
        return self.heard > 0 and not any(map(str.isalnum, self.rest))

    def rewind_for_resuming(self) -> None:
        self.start = self.heard
        if len(self.rest) < SHORTEST_REST:
            self.start = max((stop.end() for stop in SENTENCE_BREAK.finditer(self.text, 0, self.heard + 1)), default=0)


@dataclass
class SayReports:
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _addressing: Addressing
    _mode: CallMode

    def status(self, say: Say, state: str, reason: str | None = None) -> None:
        if say.owner is None:
            return
        lost = state == "dropped" and reason == "no_audio"
        hint = "It could not be played, and is shown to the person as text." if lost else None
        status = SayStatus(say.seq, state, say.heard, say.owner, reason, say.text if lost else None, hint)
        if self._mode == "live":
            status = replace(status, verbatim=False, mode="live_paraphrase")
        self._outbox.send(status, [say.owner])

    def revise(self, says: list[Say], *, new: str | None = None, reason: str | None = None) -> None:
        for owner in dict.fromkeys(say.owner for say in says if say.owner):
            unspoken = [say.rest for say in says if say.owner == owner]
            self._outbox.send(Revise(owner, REVISE_TEXTS[reason], unspoken, new, reason), [owner])

    def sounding(self, say: Say) -> None:
        if not say.began_at and (say.emotion or say.shape):
            self._outbox.send(Visual(say.id, say.owner or DELTA, say.emotion, say.shape), self._roster.everyone)
        self._outbox.add(Announce("speakers", {"speakers": [DELTA]}))
        say.began_at = say.began_at or self._clock.now
        start = Speaking("start", say.id, say.role, say.speaker, say.began_at, say.owner, text=say.text)
        self._outbox.send(start, self._roster.people)

    def silent(self, say: Say) -> None:
        if say.began_at:
            self._outbox.add(Announce("speakers", {"speakers": []}))
            end = Speaking("end", say.id, say.role, say.speaker, say.began_at, say.owner, interrupted=bool(say.rest))
            self._outbox.send(end, self._roster.people)

    def held(self, say: Say) -> None:
        """Nobody is listening, so the page shows what waits."""
        line = Transcript(say.id, say.role, "", self._clock.now, say.speaker, False, say.owner, say.text)
        self._outbox.send(line, self._roster.people)

    def over(self, say: Say, state: str, reason: str | None = None) -> None:
        """Its final state. What nobody heard is still shown to the people, unless its owner took it back."""
        self.status(say, state, reason)
        if state == "replaced":
            return
        heard = (say.spoken_as or say.text[: say.heard]).strip()
        began_at = say.began_at or self._clock.now
        line = Transcript(say.id, say.role, heard, began_at, say.speaker, op=say.owner, unspoken=say.rest or None)
        if say.owner and heard:
            address = self._addressing.of_say(say.owner, heard)
            line = replace(line, model=say.model, addressed_to=address.names, wake=address.wake)
        self._outbox.send(line, self._roster.everyone if heard else self._roster.people)
        self._outbox.add(Keep(line, say.timings_ms))
