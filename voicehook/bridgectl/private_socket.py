"""Serving a Unix socket that only this user can reach."""

import asyncio
import contextlib
import fcntl
import os
import socket
import stat
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

from voicehook.background import logging_failure
from voicehook.bridgectl import dialing
from voicehook.bridgectl.config import Unusable

LOCAL_PEERPID = 2  # on macOS

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


@contextlib.contextmanager
def sole_use_of(path: str) -> Iterator[None]:
    folder = Path(path).parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise Unusable(f"{folder} must be a folder of your own that nobody else can write to.")
    with Path(f"{path}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Unusable(f"A daemon is running already, at {path}.") from None
        yield


@contextlib.asynccontextmanager
async def serving(path: str, handler: Handler, longest_line: int) -> AsyncIterator[None]:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), logging_failure(), contextlib.suppress(OSError, asyncio.CancelledError):
            await handler(reader, writer)

    _clear_debris(path)
    listener = socket.socket(socket.AF_UNIX)
    usual_mask = os.umask(0o177)
    try:
        listener.bind(path)
    finally:
        os.umask(usual_mask)
    server = await asyncio.start_unix_server(serve, sock=listener, limit=longest_line, backlog=1024)
    try:
        yield
    finally:
        server.close()
        _remove(path)


def peer_pid(connection: socket.SocketType) -> int:
    if sys.platform == "darwin":
        return connection.getsockopt(0, LOCAL_PEERPID)
    return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])


def _clear_debris(path: str) -> None:
    try:
        dialing.connect(path, 1).close()
    except (FileNotFoundError, ConnectionRefusedError):
        _remove(path)
    else:
        raise Unusable(f"Something is listening at {path} already.")


def _remove(path: str) -> None:
    Path(path).unlink(missing_ok=True)
