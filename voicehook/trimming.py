"""Gives freed memory back to the system. glibc keeps it, so a server would stay as large as its busiest hour."""

import asyncio
import ctypes

EVERY_S = 60

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


async def trim_memory() -> None:
    await asyncio.sleep(EVERY_S)
    if _malloc_trim:
        await asyncio.to_thread(_malloc_trim, 0)
