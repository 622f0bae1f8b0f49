"""Saying goodbye, and ending the call once that has been heard."""

from collections.abc import Callable
from dataclasses import dataclass

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice
from calls.room.floor import Floor
from calls.room.say import Say

LONGEST_GOODBYE_S = 10


@dataclass
class Parting:
    _clock: Clock
    _floor: Floor
    _voice: DeltaVoice
    _end: Callable[[str], None]
    _goodbye: Say | None = None
    _reason: str = ""
    _began_at: float = 0

    @property
    def has_begun(self) -> bool:
        return self._goodbye is not None

    def begin(self, reason: str, goodbye: str) -> None:
        """A person who speaks up calls it off."""
        self._goodbye = self._voice.speak(goodbye, even_if_strict=True)
        self._reason, self._began_at = reason, self._clock.now
        self._clock.after(LONGEST_GOODBYE_S, "parting", lambda: self._end(reason))

    def call_off(self) -> None:
        if self._goodbye:
            self._voice.take_back(self._goodbye)
            self._goodbye = None
            self._clock.cancel("parting")

    def step(self) -> None:
        if not self._floor.is_free or self._floor.last_turn_at > self._began_at:
            self.call_off()
        elif self._goodbye and self._goodbye.is_heard_out:
            self._end(self._reason)
