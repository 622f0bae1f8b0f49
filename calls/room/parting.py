"""Saying goodbye, and ending the call once that has been heard."""

from collections.abc import Callable
from dataclasses import dataclass

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice
from calls.room.floor import Floor
from calls.room.queue import SayQueue
from calls.room.say import Say

LONGEST_GOODBYE_S = 10


@dataclass
class Parting:
    _clock: Clock
    _floor: Floor
    _says: SayQueue
    _voice: DeltaVoice
    _end: Callable[[str], None]
    is_final: bool = False
    _goodbye: Say | None = None
    _reason: str = ""
    _began_at: float = 0

    @property
    def has_begun(self) -> bool:
        return self._goodbye is not None

    def begin(self, reason: str, goodbye: str) -> None:
        """A person who speaks up calls it off."""
        if not self.is_final:
            self._end_after(self._voice.speak(goodbye, even_if_strict=True), reason)

    def insist(self, reason: str, goodbye: str) -> None:
        """It is spoken over everyone, and nothing calls it off."""
        if not self.is_final:
            self.is_final = True
            say = Say("delta-goodbye", goodbye, self._voice.phrases.language, fixed=True, seat=self._voice.seat)
            self._says.close_with(say)
            self._end_after(say, reason)

    def call_off(self) -> None:
        if self._goodbye and not self.is_final:
            self._voice.take_back(self._goodbye)
            self._goodbye = None
            self._clock.cancel("parting")

    def step(self) -> None:
        if self.is_final:
            if self._goodbye not in self._says.unfinished:
                self._end(self._reason)
        elif not self._floor.is_free or self._floor.last_turn_at > self._began_at:
            self.call_off()
        elif self._goodbye and self._goodbye.is_heard_out:
            self._end(self._reason)

    def _end_after(self, goodbye: Say | None, reason: str) -> None:
        self._goodbye, self._reason, self._began_at = goodbye, reason, self._clock.now
        self._clock.after(LONGEST_GOODBYE_S, "parting", lambda: self._end(reason))
