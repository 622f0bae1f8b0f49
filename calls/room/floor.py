"""Whose turn it is. While any person talks, no say begins."""

import itertools
from dataclasses import dataclass

from calls.room.clock import Clock


@dataclass(frozen=True)
class OpenTurn:
    id: str
    began_at: float


class Floor:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._numbers = itertools.count(1)
        self.turns: dict[str, OpenTurn] = {}
        self._unanswered_since: float | None = None

    @property
    def is_free(self) -> bool:
        return not self.turns

    def new_turn(self) -> OpenTurn:
        return OpenTurn(f"turn-{next(self._numbers)}", self._clock.now)

    def take(self, identity: str) -> None:
        self.turns[identity] = self.turns.get(identity) or self.new_turn()

    def give_up(self, identity: str) -> OpenTurn:
        return self.turns.pop(identity, None) or self.new_turn()

    def await_answer(self) -> None:
        self._unanswered_since = self._clock.now

    def answered(self) -> dict[str, int]:
        """How long the agent took, if this is the first answer to a turn."""
        since, self._unanswered_since = self._unanswered_since, None
        return {} if since is None else {"agent": self._clock.ms_since(since)}
