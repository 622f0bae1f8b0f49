"""The faults, and the supervisor that starts again whatever has stopped."""

import asyncio
import contextlib
import time
from signal import SIGINT, SIGKILL, SIGQUIT, SIGTERM

from tests.bench.faults.line import within

# PostgreSQL takes SIGQUIT as a crash, from which it must recover, and SIGINT as a fast stop. Redis keeps nothing.
SIGNALS = {
    "server": [SIGKILL, SIGKILL, SIGTERM],
    "worker": [SIGKILL, SIGKILL, SIGTERM],
    "Redis": [SIGKILL],
    "PostgreSQL": [SIGQUIT, SIGINT],
}
TARGETS = (*SIGNALS, "client")
DRAINS_WITHIN_S = 30
RECOVERS_WITHIN_S = 60


def _kinds(names):
    return {name.split()[0] for name in names}


class Mischief:
    def __init__(self, parts, cables, book, dice):
        self._parts = {name: part for name, part in parts.items() if name.split()[0] in SIGNALS}
        self._cables, self._book, self._dice = cables, book, dice
        self._under_way = {}  # by victim

    async def make(self, count, targets):
        """Faults overlap, but each waits for a turn to be acknowledged since the last, so that it meets work."""
        victims = [name for name in [*self._parts, "client"] if name.split()[0] in targets]
        supervising = asyncio.create_task(self._supervise())
        for number in range(1, count + 1):
            victim, job = self._choose(self._dice.choice(victims))
            await self._recovered(victim)
            await asyncio.gather(self._wait_for_a_turn(), asyncio.sleep(self._dice.uniform(1, 6)))
            await self._recovered(victim)
            self._under_way[victim] = asyncio.create_task(job)
            await asyncio.sleep(0)
            print(f"{time.strftime('%X', time.gmtime())} {number:3} {self._book.faults[-1][1]}", flush=True)
        await asyncio.gather(*self._under_way.values())
        return supervising

    def _choose(self, victim):
        if victim == "client":
            victim = self._dice.choice(list(self._cables))
            return victim, self._stall(victim, self._dice.uniform(2, 20), then_cut=self._dice.random() < 0.5)
        return victim, self._stop(victim, self._dice.choice(SIGNALS[victim.split()[0]]), self._dice.uniform(0, 3))

    async def _wait_for_a_turn(self):
        def turns():
            return sum(entry.kind == "turn" for entry in self._book.acknowledged.values())

        before = turns()
        if not await within(RECOVERS_WITHIN_S, lambda: turns() > before, lambda: self._book.uptime_s):
            self._book.complain(f"stuck: no turn was acknowledged for {RECOVERS_WITHIN_S} s")

    async def _recovered(self, victim):
        while (recovery := self._under_way.get(victim)) and not recovery.done():
            await recovery

    async def _stall(self, name, seconds, *, then_cut):
        self._book.note_fault(f"{'cut' if then_cut else 'stall'} client {name}, {seconds:.0f} s")
        await self._cables[name].stall(seconds, then_cut=then_cut)

    async def _stop(self, name, signal, down_s):
        self._book.note_fault(f"{signal.name} {name}")
        try:
            await asyncio.wait_for(asyncio.to_thread(self._parts[name].stop, signal), DRAINS_WITHIN_S)
        except TimeoutError:
            self._book.complain(f"stuck: {name} still ran {DRAINS_WITHIN_S} s after {signal.name}")
            self._parts[name].stop(SIGKILL)
        await asyncio.sleep(down_s)
        await self._start(name)

    async def _start(self, name):
        while True:
            with contextlib.suppress(RuntimeError):  # it refuses to start without its database or Redis
                return await asyncio.to_thread(self._parts[name].start)

    async def _supervise(self):
        while True:
            await asyncio.sleep(0.5)
            up = [name for name in self._parts if name not in self._under_way or self._under_way[name].done()]
            self._book.uptime_s += 0.5 * (_kinds(up) == _kinds(self._parts))
            for name in up:
                if (code := self._parts[name].process.poll()) is not None:
                    self._book.complain(f"died: {name} exited by itself, with {code}")
                    self._under_way[name] = asyncio.create_task(self._start(name))
