"""How several servers know that one of them has died, and how each knows that it has not been taken for dead.

A server gives two signs of life: the lease on its calls' rows, and a pulse in Redis. It loses a call only once both
have stopped, so neither a slow database nor a restart of Redis moves one.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterator

from django.conf import settings
from redis import RedisError
from redis.asyncio import Redis

from calls.actions import ROOM_LEASE

LEASE_S = ROOM_LEASE.total_seconds()
RENEW_EVERY_S = LEASE_S / 5


class Lease:
    def __init__(self) -> None:
        self._redis = Redis.from_url(settings.REDIS_URL, socket_timeout=LEASE_S) if settings.REDIS_URL else None
        self._sure_until = time.monotonic() + LEASE_S
        self._renewed = asyncio.Event()
        self._alive: set[str] = set()  # until the pulse last seen runs out, since every waiting request asks

    @property
    def is_sure(self) -> bool:
        """Whether no other server can have taken a call from this one."""
        return self._redis is None or time.monotonic() < self._sure_until

    async def be_sure(self) -> None:
        while not self.is_sure:
            self._renewed.clear()
            await self._renewed.wait()

    @contextlib.contextmanager
    def renewing(self) -> Iterator[None]:
        began_at = time.monotonic()
        yield
        self._sure_until = max(self._sure_until, began_at + LEASE_S)
        self._renewed.set()

    async def pulse(self, server: str) -> None:
        """It cannot end a doubt: only the database knows what was taken during the gap."""
        began_at = time.monotonic()
        if self._redis:
            with contextlib.suppress(RedisError):
                await self._redis.set(_key(server), 1, px=ROOM_LEASE)
                if self.is_sure:
                    self._sure_until = max(self._sure_until, began_at + LEASE_S)

    async def has_pulse(self, server: str) -> bool:
        """Without an answer from Redis, nobody is taken for dead."""
        if self._redis and server not in self._alive:
            try:
                left_ms = await self._redis.pttl(_key(server))
            except RedisError:
                return True
            if left_ms > 0:
                self._alive.add(server)
                asyncio.get_running_loop().call_later(left_ms / 1000, self._alive.discard, server)
        return server in self._alive


def _key(server: str) -> str:
    return f"voicehook:pulse:{server}"
