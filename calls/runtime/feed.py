"""Events that wait for a reader who comes and goes."""

import asyncio
import itertools
from collections import deque

from calls.room.packets import Json


class Feed:
    """Waiting takes nothing out, so a reader who vanishes in mid-wait loses nothing.

    Events are numbered from 1 and stay after they are taken, until newer ones push them out.
    """

    def __init__(self, size: int) -> None:
        self._events: deque[Json] = deque(maxlen=size)
        self._newest = 0
        self._taken = 0
        self._waiters: set[asyncio.Future[bool]] = set()

    @property
    def pending(self) -> int:
        return min(self._newest - self._taken, len(self._events))

    @property
    def missed(self) -> int:
        """Events that were pushed out before they were taken."""
        return self._newest - self._taken - self.pending

    @property
    def readers(self) -> int:
        return len(self._waiters)

    @property
    def has_been_read(self) -> bool:
        return self._taken > 0

    def put(self, event: Json, *, replaces_waiting: bool = False) -> None:
        """An event that only reports a state takes the place of its kind, so that it cannot push others out."""
        for back in range(1, self.pending + 1) if replaces_waiting else ():
            if self._events[-back]["type"] == event["type"]:
                self._events[-back] = event
                return
        self._events.append(event)
        self._newest += 1
        self.wake()

    def wake(self, *, superseded: bool = False) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(not superseded)

    def rewind(self, last_seen: int) -> None:
        self._taken = min(self._taken, last_seen)

    def give_back(self, number: int) -> None:
        """Only the last one taken: a reader who has gone on past it did receive it."""
        if number == self._taken:
            self._taken -= 1

    async def wait(self, timeout_s: float) -> bool:
        """False if a newer reader has taken this one's place."""
        if self.pending:
            return True
        waiter: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiters.add(waiter)
        try:
            return await asyncio.wait_for(waiter, timeout_s)
        except TimeoutError:
            return True
        finally:
            self._waiters.discard(waiter)

    def take(self, most: int) -> list[tuple[int, Json]]:
        first = len(self._events) - self.pending
        events = list(enumerate(itertools.islice(self._events, first, first + most), self._newest - self.pending + 1))
        self._taken = events[-1][0] if events else self._taken
        return events
