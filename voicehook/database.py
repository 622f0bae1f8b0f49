"""Between the event loop and the database. Whoever waits holds no connection, so a small pool never runs dry."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from asgiref.sync import async_to_sync
from channels.db import DatabaseSyncToAsync
from django.db import connection

P = ParamSpec("P")
T = TypeVar("T")


def _stay_connected_to_sqlite() -> None:
    """It has no pool. Opening it reads the whole schema, and closing it last rewrites the file from its log."""
    if connection.vendor == "sqlite":
        connection.settings_dict = {**connection.settings_dict, "CONN_MAX_AGE": None}


# Not the loop's own threads, which also look up host names and read uploads.
_threads = ThreadPoolExecutor(8, "database", initializer=_stay_connected_to_sqlite)


async def in_database(query: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """On any free thread, and holding a pooled connection only meanwhile, so that one slow query delays no other call.

    The threads are few, so `query` must not wait for anything that needs another of them, such as a room.
    """
    result: T = await DatabaseSyncToAsync(query, thread_sensitive=False, executor=_threads)(*args, **kwargs)
    return result


def on_event_loop(job: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
    """From a request's thread. The job may need a connection, and this thread could be holding the last."""
    release_connection()
    return async_to_sync(job)(*args, **kwargs)


def release_connection() -> None:
    """Before a wait. The next query takes one from the pool again."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
