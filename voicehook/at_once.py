"""A limit on how much of something is under way, on all servers together."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from django.core.cache import cache

from voicehook.background import forever, spawn
from voicehook.refusal import Refusal

LEASE_S = 30  # the places of a server that died are free after this


@contextlib.asynccontextmanager
async def one_of(most: int, name: str, otherwise: Refusal) -> AsyncIterator[None]:
    places = (f"at-once:{name}:{number}" for number in range(most))
    place = await asyncio.to_thread(next, (place for place in places if cache.add(place, True, LEASE_S)), "")
    if not place:
        raise otherwise

    async def renew() -> None:
        await asyncio.sleep(LEASE_S / 3)
        await asyncio.to_thread(cache.touch, place, LEASE_S)

    renewing = spawn(forever(renew))
    try:
        yield
    finally:
        renewing.cancel()
        await asyncio.shield(asyncio.to_thread(cache.delete, place))
