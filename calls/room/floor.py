"""Whose turn it is, and what has just gone before."""

import itertools
import math
from dataclasses import dataclass

from calls.room.clock import Clock
from calls.room.roster import Roster

TIME_TO_ANSWER_S = 6
FOLLOW_UP_S, ANSWER_AWAITED_S = 120, 600


@dataclass(frozen=True)
class OpenTurn:
    id: str
    began_at: float
    is_screened: bool = False  # it interrupts only once its voice is known


class Floor:
    def __init__(self, clock: Clock, roster: Roster) -> None:
        self._clock, self._roster = clock, roster
        self.numbers = itertools.count(1)
        self.turns: dict[str, OpenTurn] = {}
        self.bystanders: set[str] = set()  # whose open turn is in a voice that may not interrupt
        self.last_sound_at = self.last_turn_at = -math.inf
        self.partner_at = -math.inf
        self._partner: str | None = None
        self._partner_asked = False
        self.unanswered_since: float | None = None

    @property
    def is_free(self) -> bool:
        return self.turns.keys() <= self.bystanders

    @property
    def partner(self) -> str | None:
        """The operator that the people have lately heard or called."""
        is_recent = self._clock.now - self.partner_at < (ANSWER_AWAITED_S if self._partner_asked else FOLLOW_UP_S)
        return self._partner if is_recent and self._partner in self._roster.operators else None

    @property
    def asker(self) -> str | None:
        """That operator, if it has put a question since the last turn."""
        return self.partner if self._partner_asked else None

    @property
    def has_listeners(self) -> bool:
        return self._roster.has_listeners

    def is_open_to(self, owner: str | None, *, urgent: bool) -> bool:
        """No say begins over a person. After one agent's question, the others leave time for the answer."""
        must_wait = self._clock.is_set("answer") and self.asker and owner not in (None, self.asker) and not urgent
        return self.is_free and self.has_listeners and not must_wait

    def new_turn(self, *, screened: bool = False) -> OpenTurn:
        return OpenTurn(f"turn-{next(self.numbers)}", self._clock.now, screened)

    def take(self, identity: str, *, screened: bool = False) -> None:
        self.turns[identity] = self.turns.get(identity) or self.new_turn(screened=screened)

    def give_up(self, identity: str) -> OpenTurn:
        self.last_sound_at = self._clock.now
        self.bystanders.discard(identity)
        return self.turns.pop(identity, None) or self.new_turn()

    def turn_to(self, operator: str, *, asked: bool = False) -> None:
        self._partner_asked = asked or self.asker == operator
        self._partner, self.partner_at = operator, self._clock.now

    def say_heard(self, owner: str | None, *, asks: bool, to_the_end: bool) -> None:
        self.last_sound_at = self._clock.now
        if owner:
            self.turn_to(owner, asked=asks)
        if owner and asks and to_the_end:
            self._clock.after(TIME_TO_ANSWER_S, "answer", lambda: None)

    def turn_delivered(self, *, awaits_answer: bool) -> None:
        self._clock.cancel("answer")
        if self.asker:
            self.partner_at = self._clock.now
        self._partner_asked = False
        self.last_sound_at = self.last_turn_at = self._clock.now
        self.unanswered_since = self._clock.now if awaits_answer else None

    def answered(self) -> dict[str, int]:
        """How long the agent took, if this is the first answer to a turn."""
        since, self.unanswered_since = self.unanswered_since, None
        return {} if since is None else {"agent": self._clock.ms_since(since)}
