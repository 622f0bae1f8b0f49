"""Posts to other people's servers, all on one event loop of its own, so that one which hangs holds no worker thread."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import aiohttp
from yarl import URL

from calls.rings.addresses import PrivateAddress, is_allowed_private, public_socket
from voicehook.background import spawn
from voicehook.database import in_database

log = logging.getLogger(__name__)

TIMEOUT_S = 10
MOST_THREADS = 256  # a name server that hangs holds one, and they are made only as needed


class Answer(NamedTuple):
    status: int = 0
    problem: str = ""  # why there is no status
    retry_after_s: int = 0


def post(url: str, headers: Mapping[str, str], body: bytes, then: Callable[[Answer], None]) -> None:
    """Returns at once. `then` may use the database."""

    async def errand() -> None:
        try:
            await in_database(then, await _post(URL(url, encoded=True), headers, body))
        except Exception:
            log.exception("A push or a webhook failed, and will be tried again")

    _loop.call_soon_threadsafe(spawn, errand())


async def _post(url: URL, headers: Mapping[str, str], body: bytes) -> Answer:
    connector = aiohttp.TCPConnector(socket_factory=None if is_allowed_private(url) else public_socket)
    try:
        async with (
            asyncio.timeout(TIMEOUT_S),
            aiohttp.ClientSession(connector=connector, headers={"User-Agent": "Voicehook"}) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False) as reply,
        ):
            wait = reply.headers.get("Retry-After", "")
            return Answer(reply.status, retry_after_s=int(wait) if wait.isdecimal() and len(wait) < 10 else 0)
    except TimeoutError:
        return Answer(problem="timeout")
    except aiohttp.ClientSSLError:
        return Answer(problem="bad_certificate")
    except (aiohttp.ClientError, ValueError) as error:
        return Answer(problem="private_address" if isinstance(error.__cause__, PrivateAddress) else "unreachable")


_loop = asyncio.new_event_loop()
_loop.set_default_executor(ThreadPoolExecutor(MOST_THREADS, "courier"))
threading.Thread(target=_loop.run_forever, name="courier", daemon=True).start()
