"""What a page does about rings, without the browser."""

import asyncio
import contextlib
import time

from tests.clients import events_of, until


class Pager:
    def __init__(self, person):
        self.person, self.items = person, []

    def rings(self, state):
        return [item["ring"] | {"at": item["at"]} for item in self.items if item.get("ring", {}).get("state") == state]

    async def ring(self, state="ringing", number=1):
        await until(lambda: len(self.rings(state)) >= number)
        return self.rings(state)[number - 1]

    async def report(self, ring=None, visible=True):
        """Returns the ring that is open."""
        presence = {"visible": visible, "ringing": ring and ring["id"]}
        return (await self.person.ok("POST", "/voice/presence", presence))["ring"]

    async def read(self, stream):
        async for item in events_of(stream):
            self.items.append(item | {"at": time.monotonic()})


@contextlib.asynccontextmanager
async def paging(person):
    pager = Pager(person)
    async with person.http.get(f"{person.url}/events", headers=person.headers) as stream:
        reading = asyncio.create_task(pager.read(stream))
        try:
            await until(lambda: pager.items)
            yield pager
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)


async def logged(person, condition=lambda ring: True):
    """The newest ring, once it meets the condition."""
    async with asyncio.timeout(30):
        while not ((rings := await person.ok("GET", "/voice/rings")) and condition(rings[0])):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return rings[0]


def outcomes(ring):
    return sorted((route["route"], route["outcome"], route["detail"]) for route in ring["routes"])


async def routes_are(person, *expected):
    return await logged(person, lambda ring: outcomes(ring) == sorted(expected))
