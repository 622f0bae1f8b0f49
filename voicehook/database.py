from collections.abc import Callable
from typing import ParamSpec, TypeVar

from channels.db import DatabaseSyncToAsync

P = ParamSpec("P")
T = TypeVar("T")


async def in_database(query: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """On any free thread, and holding a connection only meanwhile, so that one slow query delays no other call."""
    result: T = await DatabaseSyncToAsync(query, thread_sensitive=False)(*args, **kwargs)
    return result
