"""Paid work outside a call, which must settle its tab and say why it ends when the server is stopped."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from calls.endings import message_for
from voicehook.refusal import Refusal

T = TypeVar("T")

_running: set[asyncio.Task[Any]] = set()
_interrupted: set[asyncio.Task[Any]] = set()


async def unless_stopping(job: Coroutine[None, None, T]) -> T:
    _running.add(task := asyncio.create_task(job))
    try:
        return await task
    except asyncio.CancelledError:
        if task in _interrupted:
            raise Refusal(503, "server_restart", message_for("server_restart")) from None
        raise
    finally:
        _running.remove(task)
        _interrupted.discard(task)


async def interrupt_all() -> None:
    _interrupted.update(_running)
    await asyncio.gather(*(task for task in _running if task.cancel()), return_exceptions=True)
