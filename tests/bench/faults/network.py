"""A client's way to the server, which can stall; and clients that try again."""

import asyncio
import contextlib

import aiohttp
from yarl import URL

from tests.clients import Api
from voicehook.background import first_of

PAUSE_S = 0.3
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=30)
NO_ANSWER = (aiohttp.ClientError, TimeoutError, ConnectionError)


class Cable:
    """Passes TCP on. While it is stalled, it neither reads nor writes."""

    def __init__(self, url):
        self._port, self._flowing, self._ends = URL(url).port, asyncio.Event(), set()
        self._flowing.set()

    @contextlib.asynccontextmanager
    async def plugged_in(self):
        async with await asyncio.start_server(self._connect, "127.0.0.1", 0) as listener:
            self.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            yield self
            self._cut()

    async def stall(self, seconds, *, then_cut):
        """A cut loses what was on its way, as a laptop's lid does."""
        self._flowing.clear()
        await asyncio.sleep(seconds)
        if then_cut:
            self._cut()
        self._flowing.set()

    def _cut(self):
        for end in self._ends:
            end.transport.abort()

    async def _connect(self, from_client, to_client):
        ends = {to_client}
        with contextlib.suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
            ends.add(to_server)
            self._ends |= ends
            await first_of(self._pass_on(from_client, to_server), self._pass_on(from_server, to_client))
        self._ends -= ends
        for end in ends:
            end.close()

    async def _pass_on(self, source, sink):
        while True:
            chunk = await source.read(2**16)
            await self._flowing.wait()
            if not chunk or sink.is_closing():
                return
            sink.write(chunk)
            await sink.drain()


class Insistent(Api):
    """Repeats a request that got no answer, a 5xx or a 429. What is not safe to repeat goes through `once`."""

    async def once(self, method, path, body=None, **options):
        with contextlib.suppress(*NO_ANSWER):
            reply = await super().ask(method, path, body, timeout=REQUEST_TIMEOUT, **options)
            return reply if reply.status < 500 and reply.status != 429 else None
        return None

    async def ask(self, method, path, body=None, **options):
        while not (reply := await self.once(method, path, body, **options)):  # noqa: ASYNC110
            await asyncio.sleep(PAUSE_S)
        return reply

    async def pages(self, path):
        page = await self.ok("GET", path, params={"limit": 200})
        items = page["items"]
        while page["next"]:
            page = await self.ok("GET", path, params={"limit": 200, "before": page["next"]})
            items += page["items"]
        return items
