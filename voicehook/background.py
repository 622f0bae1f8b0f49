"""Work on the event loop that outlasts whatever started it, and whose failure costs only itself."""

import asyncio
import contextlib
import contextvars
import logging
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any

log = logging.getLogger(__name__)

_running: set[asyncio.Task[None]] = set()


@contextlib.contextmanager
def logging_failure() -> Iterator[None]:
    """Logs the kind and the place, but not the message, which may quote what was said."""
    try:
        yield
    except Exception as error:
        log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def spawn(job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    # With an empty context, or the task would borrow the threads of the request that started it.
    task = asyncio.create_task(job, context=contextvars.Context())
    _running.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[None]) -> None:
    _running.discard(task)
    if not task.cancelled():
        with logging_failure():
            task.result()


async def forever(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception:
            log.exception("%s failed, and will be tried again", step.__name__)
            await asyncio.sleep(1)


async def first_of(*jobs: Awaitable[object]) -> None:
    """Ends as the first of them does. Cancels the others, and lets them clean up."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
