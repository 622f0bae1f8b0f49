"""Events that wait for a reader who comes and goes."""

import asyncio
import itertools
import json
import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from calls.room.packets import Json


class Entry(NamedTuple):
    number: int
    event: Json
    lasts: bool  # through a restart


@dataclass(frozen=True)
class FeedMemory:
    name: str
    received: int
    has_been_read: bool


class Feed:
    """Waiting takes nothing out, so a reader who vanishes in mid-wait loses nothing.

    Events have rising numbers and stay after they are taken, until newer ones push them out.
    """

    def __init__(self, size: int) -> None:
        self.has_been_read = False
        self.missed = 0  # events that were pushed out before they were taken
        self.taken = 0
        self._name = secrets.token_hex(8)
        self._entries: deque[Entry] = deque(maxlen=size)
        self._newest = self._received = self._pushed_out = self._numbered_after = 0
        self._furthest_taken = 0
        self._unstored: dict[str, str | None] = {}
        self._waiters: set[asyncio.Future[bool]] = set()

    @property
    def pending(self) -> int:
        return sum(1 for _ in itertools.takewhile(lambda entry: entry.number > self.taken, reversed(self._entries)))

    @property
    def readers(self) -> int:
        return len(self._waiters)

    def put(self, event: Json, *, lasts: bool = True) -> None:
        if len(self._entries) == self._entries.maxlen:
            self._pushed_out, _, was_stored = self._entries[0]
            self.missed += self._pushed_out > self.taken
            if was_stored:
                self._unstored[self._key(self._pushed_out)] = None
        self._newest += 1
        self._entries.append(Entry(self._newest, event, lasts))
        if lasts:
            self._unstored[self._key(self._newest)] = json.dumps(event)
        self.wake()

    def put_state(self, event: Json) -> None:
        """An event that only reports a state takes the place of its kind, so that it cannot push others out."""
        for back in range(1, self.pending + 1):
            if self._entries[-back].event["type"] == event["type"]:
                self._entries[-back] = self._entries[-back]._replace(event=event)
                return
        self.put(event, lasts=False)

    def clear(self) -> None:
        self._unstored |= dict.fromkeys(self._key(entry.number) for entry in self._entries if entry.lasts)
        self._entries.clear()

    def wake(self, *, superseded: bool = False) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(not superseded)

    def rewind(self, last_seen: int) -> None:
        """It also goes forward, over what an earlier server handed out without living to note it."""
        self.taken = min(last_seen, max(self._furthest_taken, self._numbered_after))
        self.missed = max(self.missed, self._pushed_out - max(self.taken, self._numbered_after))

    def give_back(self, number: int) -> None:
        """Only the last one taken: a reader who has gone on past it did receive it."""
        if number == self.taken:
            self.taken -= 1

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
        first = len(self._entries) - self.pending
        events = [(number, event) for number, event, _ in itertools.islice(self._entries, first, first + most)]
        if events:
            self.taken, self.missed, self.has_been_read = events[-1][0], 0, True
            self._furthest_taken = max(self._furthest_taken, self.taken)
        return events

    def count_as_received(self, number: int) -> None:
        self._received = number

    def remember(self) -> FeedMemory:
        received = min(self._received, self.taken)
        lasting = (entry.number for entry in reversed(self._entries) if entry.lasts and entry.number <= received)
        return FeedMemory(self._name, next(lasting, 0), self.has_been_read)

    def take_unstored(self) -> dict[str, str | None]:
        """Events as JSON by their keys, and none for those to forget."""
        unstored, self._unstored = self._unstored, {}
        return unstored

    def restore(self, memory: FeedMemory, stored: Mapping[str, str], numbered_after: int) -> None:
        """New numbers leave a gap, since the earlier server may have handed out more than it stored."""
        self._name, self.has_been_read = memory.name, memory.has_been_read
        self.taken = self._received = memory.received
        numbers = sorted(int(key.rpartition("/")[2]) for key in stored if key.startswith(f"{self._name}/"))
        self._entries.extend(Entry(number, json.loads(stored[self._key(number)]), True) for number in numbers)
        self._newest = self._numbered_after = max([numbered_after, *numbers])

    def _key(self, number: int) -> str:
        return f"{self._name}/{number}"
