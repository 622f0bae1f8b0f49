"""Carries a socket between the server that it reached and the server that holds its room.

Each end subscribes to a Redis channel of its own. That takes one command a frame where the channel layer takes eight,
keeps the order, and tells a sender at once that nobody listens any more. Redis drops a subscriber that falls far
behind. Nothing is sent twice: a trunk that fails is over, and the client connects again.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from django.conf import settings
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

from calls.room.packets import Json
from calls.transports.frames import Frames
from voicehook.background import first_of

BEAT_EVERY_S = 1
SILENT_END_S = 10  # a machine that has lost power closes no connection
LOST = 1012  # “service restart”
SOUND, TEXT, CLOSE, BEAT, GONE = b"s", b"t", b"c", b"b", b"g"


class Trunk:
    """One end. `receive` and `transmit` are those of an ASGI socket that has been accepted."""

    def __init__(self, redis: Redis, incoming: PubSub, here: str, there: str) -> None:
        self._redis, self._incoming, self._here, self._there = redis, incoming, here, there

    async def receive(self) -> Json:
        with contextlib.suppress(RedisError, TimeoutError):
            while (message := await self._next()) != GONE:
                kind, content = message[:1], message[1:]
                if kind == SOUND:
                    return {"type": "websocket.receive", "bytes": content}
                if kind == TEXT:
                    return {"type": "websocket.receive", "text": content.decode()}
                if kind == CLOSE:
                    return {"type": "websocket.disconnect", "code": int(content)}
        return {"type": "websocket.disconnect", "code": LOST}

    async def transmit(self, message: Json) -> None:
        if message.get("bytes") is not None:
            await self._publish(SOUND + message["bytes"])
        elif message.get("text") is not None:
            await self._publish(TEXT + message["text"].encode())
        else:
            await self._publish(CLOSE + b"%d" % (message.get("code") or LOST))

    async def beat(self) -> None:
        while True:
            await self._publish(BEAT)
            await asyncio.sleep(BEAT_EVERY_S)

    async def extend_to(self, client: Frames) -> None:
        """Until either is gone."""

        async def up() -> None:
            while (message := await client.receive())["type"] == "websocket.receive":
                await self.transmit(message)
            await self.transmit(message)

        async def down() -> None:
            while (message := await self.receive())["type"] == "websocket.receive":
                await client.transmit(message | {"type": "websocket.send"})
            await client.close(message["code"])

        await first_of(up(), down(), self.beat())

    async def _next(self) -> bytes:
        async with asyncio.timeout(SILENT_END_S):
            while not (message := await self._incoming.get_message(timeout=None)):
                pass
        return bytes(message["data"]) if message["type"] == "message" else GONE

    async def _publish(self, message: bytes) -> None:
        if not await self._redis.publish(self._there, message):
            await self._redis.publish(self._here, GONE)  # behind the other end's last words


@contextlib.asynccontextmanager
async def trunk_end(name: str, *, at_room: bool) -> AsyncIterator[Trunk]:
    here, there = (f"trunk:{name}:{is_room}" for is_room in (at_room, not at_room))
    async with Redis.from_url(settings.REDIS_URL) as redis, redis.pubsub() as incoming:
        await incoming.subscribe(here)
        await incoming.get_message(timeout=SILENT_END_S)  # the confirmation
        yield Trunk(redis, incoming, here, there)
