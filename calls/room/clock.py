from collections.abc import Callable, Hashable


class Clock:
    """The room's time, in seconds since the epoch, and what is due at which moment."""

    def __init__(self, now: float) -> None:
        self.now = now
        self._timers: dict[Hashable, tuple[float, Callable[[], None]]] = {}

    @property
    def next_due(self) -> float | None:
        return min((due for due, _ in self._timers.values()), default=None)

    def after(self, delay_s: float, name: Hashable, action: Callable[[], None]) -> None:
        """Replaces the timer of that name."""
        self._timers[name] = self.now + delay_s, action

    def cancel(self, name: Hashable) -> None:
        self._timers.pop(name, None)

    def due_at(self, name: Hashable) -> float | None:
        return self._timers[name][0] if name in self._timers else None

    def is_set(self, name: Hashable) -> bool:
        return name in self._timers

    def stop(self) -> None:
        self._timers.clear()

    def advance(self, now: float) -> None:
        while self._timers:
            name, (due, action) = min(self._timers.items(), key=lambda timer: timer[1][0])
            if due > now:
                break
            del self._timers[name]
            self.now = max(self.now, due)
            action()
        self.now = max(self.now, now)

    def ms_since(self, then: float) -> int:
        return round((self.now - then) * 1000)
