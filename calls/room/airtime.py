from calls.room.clock import Clock
from calls.room.floor import Floor
from calls.room.queue import SayQueue


class Airtime:
    """How long the call has listened to turns and how long it has spoken, read off the clock and not off the sound."""

    def __init__(self, clock: Clock, floor: Floor, says: SayQueue) -> None:
        self._clock, self._floor, self._says = clock, floor, says
        self._counted_to: float | None = None
        self.heard_ms = self.spoken_ms = 0

    def start(self) -> None:
        self._counted_to = self._clock.now

    def stop(self) -> None:
        self.count()
        self._counted_to = None

    def count(self) -> None:
        """Before anything changes who is talking."""
        if self._counted_to is not None:
            ms = round(self._clock.now * 1000) - round(self._counted_to * 1000)
            self._counted_to = self._clock.now
            self.heard_ms += 0 if self._floor.is_free else ms
            self.spoken_ms += ms if self._says.playing and self._says.playing.began_at else 0
