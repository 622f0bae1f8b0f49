"""The longest that a call may last: a warning that is sure to be spoken, and then the end."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice
from calls.room.queue import SayQueue
from calls.room.say import Say

WARNING_S = 30


@dataclass
class TimeLimit:
    _clock: Clock
    _says: SayQueue
    _voice: DeltaVoice
    _show_notice: Callable[[str], None]
    _end: Callable[[str], None]
    _warning: Say | None = None
    _ends_at: dict[str, float] = field(default_factory=dict)

    def start(self, longest_s: float, of: str = "call") -> None:
        """Of several limits, the one that ends first holds."""
        self._ends_at[of] = min(self._clock.now + longest_s, self._ends_at.get(of, math.inf))
        self._set_timers()

    def lift(self, of: str) -> None:
        del self._ends_at[of]
        self._warning = None
        self._set_timers()

    def _set_timers(self) -> None:
        self._clock.cancel("time almost up")
        self._clock.cancel("time up")
        if self._ends_at:
            left_s = min(self._ends_at.values()) - self._clock.now
            self._clock.after(left_s - WARNING_S, "time almost up", self._warn)
            self._clock.after(left_s, "time up", lambda: self._end("max_duration"))

    def _warn(self) -> None:
        self._show_notice("time_almost_up")
        self._see_it_spoken()

    def _see_it_spoken(self) -> None:
        """If the person is talking just then, their turn drops what Delta was waiting to say."""
        if self._warning and self._warning.started:
            return
        if self._warning not in self._says.unfinished:
            text = self._voice.phrases.line("time_almost_up")
            self._warning = self._voice.speak(text, fixed=True, even_if_strict=True, urgent=True)
        self._clock.after(1, "time almost up", self._see_it_spoken)
