"""Work that runs on the server's event loop beyond the request that started it."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable, Coroutine

log = logging.getLogger(__name__)

_running: set[asyncio.Task[None]] = set()


def spawn(job: Coroutine[None, None, None]) -> asyncio.Task[None]:
    # With an empty context, or the task would borrow the threads of the request that started it.
    task = asyncio.create_task(job, context=contextvars.Context())
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def forever(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception:
            log.exception("%s failed, and will be tried again", step.__name__)
            await asyncio.sleep(1)
