"""One thing to be spoken, and how its story is told to its owner, the people and the record."""

import re
from dataclasses import dataclass, field

from calls.room.clock import Clock
from calls.room.effects import Keep, Outbox, Script
from calls.room.packets import Revise, Role, SayStatus, Speaking, Transcript
from calls.room.roster import Roster

SHORTEST_REST = 15  # characters; less than this makes no sense without its sentence
SENTENCE_BREAK = re.compile(r"[.!?]\s+|\n")
REVISE_TEXTS = {
    None: "REVISE: these were not spoken. Send one merged say with mode overwrite if any of it still matters.",
    "user_stop": "STOP: the person stopped these. Do not send them again.",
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
    start: int = 0  # where its next playing begins
    heard: int = 0
    false_cuts: int = 0
    retried: bool = False
    started: bool = False
    began_at: float | None = None  # its first sound
    timings_ms: dict[str, int] = field(default_factory=dict)

    @property
    def role(self) -> Role:
        return "operator" if self.owner else "agent"

    @property
    def script(self) -> Script:
        return Script(self.id, self.text, self.start, self.language, self.fixed)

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


class SayReports:
    def __init__(self, clock: Clock, outbox: Outbox, roster: Roster) -> None:
        self._clock, self._outbox, self._roster = clock, outbox, roster

    def status(self, say: Say, state: str, reason: str | None = None) -> None:
        if say.owner is None:
            return
        lost = state == "dropped" and reason == "no_audio"
        hint = "It could not be played, and is shown to the person as text." if lost else None
        status = SayStatus(say.seq, state, say.heard, say.owner, reason, say.text if lost else None, hint)
        self._outbox.send(status, [say.owner])

    def revise(self, says: list[Say], *, new: str | None = None, reason: str | None = None) -> None:
        for owner in dict.fromkeys(say.owner for say in says if say.owner):
            unspoken = [say.rest for say in says if say.owner == owner]
            self._outbox.send(Revise(owner, REVISE_TEXTS[reason], unspoken, new, reason), [owner])

    def sounding(self, say: Say) -> None:
        say.began_at = say.began_at or self._clock.now
        start = Speaking("start", say.id, say.role, say.speaker, say.began_at, say.owner, text=say.text)
        self._outbox.send(start, self._roster.people)

    def silent(self, say: Say) -> None:
        if say.began_at:
            end = Speaking("end", say.id, say.role, say.speaker, say.began_at, say.owner, interrupted=bool(say.rest))
            self._outbox.send(end, self._roster.people)

    def over(self, say: Say, state: str, reason: str | None = None) -> None:
        """Its final state. What nobody heard is still shown to the people, unless its owner took it back."""
        self.status(say, state, reason)
        if state == "replaced":
            return
        heard = say.text[: say.heard].strip()
        began_at = say.began_at or self._clock.now
        line = Transcript(say.id, say.role, heard, began_at, say.speaker, op=say.owner, unspoken=say.rest or None)
        self._outbox.send(line, self._roster.everyone if heard else self._roster.people)
        self._outbox.add(Keep(line, say.timings_ms))
