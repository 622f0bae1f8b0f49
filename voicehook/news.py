"""Tells whatever an account has open, on any server, that something of theirs has changed.

News is a hint and may be lost: the database is the truth, and a listener reads it whenever it (re)connects.
Each server has one subscription, however many listen on it.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Container
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction
from pydantic_core import from_json, to_json
from redis import RedisError

from voicehook.background import forever, spawn

Item = dict[str, Any]

GROUP = "news"
SERVERS = 0  # in place of an account's id, for news that is meant for the servers themselves
REJOIN_EVERY_S = 5  # a Redis that has restarted has forgotten its groups
SEND_WITHIN_S = 5
MOST_UNREAD = 1000


class Hub:
    def __init__(self) -> None:
        self.listeners: defaultdict[int, set[asyncio.Queue[Item]]] = defaultdict(set)
        self._opening: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """On first use, because Daphne sends no lifespan events."""
        if self._opening is None:
            self._opening = spawn(self._subscribe())
        await asyncio.shield(self._opening)

    def send(self, account_id: int, item: bytes) -> None:
        message = {"type": "news", "account": account_id, "item": item}
        group_send = get_channel_layer().group_send
        if self._opening:  # the in-memory layer works only on its listeners' loop
            asyncio.run_coroutine_threadsafe(group_send(GROUP, message), self._opening.get_loop()).result(SEND_WITHIN_S)
        else:
            async_to_sync(group_send)(GROUP, message)

    async def _subscribe(self) -> None:
        layer = get_channel_layer()
        channel = await layer.new_channel()

        async def stay_subscribed() -> None:
            await asyncio.sleep(REJOIN_EVERY_S)
            await layer.group_add(GROUP, channel)

        async def pass_on() -> None:
            message = await layer.receive(channel)
            for unread in self.listeners.get(message["account"], ()):
                self._put(unread, from_json(message["item"]))

        with contextlib.suppress(RedisError):  # listeners can still read the database, and it is tried again
            await layer.group_add(GROUP, channel)
        spawn(forever(stay_subscribed))
        spawn(forever(pass_on))

    def _put(self, unread: asyncio.Queue[Item], item: Item) -> None:
        if unread.qsize() < MOST_UNREAD:
            unread.put_nowait(item)
        elif unread.qsize() == MOST_UNREAD:
            unread.put_nowait({"type": "missed"})


hub = Hub()


def publish(account_id: int, kind: str, /, **fields: object) -> None:
    """From synchronous code. It goes out once the current transaction has committed."""
    item = to_json({"type": kind, **fields})
    transaction.on_commit(lambda: hub.send(account_id, item), robust=True)


@contextlib.asynccontextmanager
async def listening(account_id: int) -> AsyncIterator[asyncio.Queue[Item]]:
    """A listener that has fallen far behind gets `{"type": "missed"}` in place of what did not fit."""
    await hub.open()
    unread: asyncio.Queue[Item] = asyncio.Queue()
    hub.listeners[account_id].add(unread)
    try:
        yield unread
    finally:
        hub.listeners[account_id].remove(unread)
        if not hub.listeners[account_id]:
            del hub.listeners[account_id]


async def wait_for(unread: asyncio.Queue[Item], kinds: Container[str], within_s: float | None = None) -> None:
    """Until it is time to read the database: there is news of those kinds, some was missed, or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            while (kind := (await unread.get())["type"]) != "missed" and kind not in kinds:
                pass
