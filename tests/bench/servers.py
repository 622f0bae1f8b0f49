"""What it costs when a guest or an agent is on another server than the room, and what a flood costs other calls."""

import argparse
import asyncio
import contextlib
import itertools
import tempfile
import time

import aiohttp
import numpy as np
import psutil

from tests.bench.protocol import delivery_ms
from tests.bench.rig import Conversation
from tests.clients import RATE_HZ, Person, guest_of
from tests.cluster import cluster
from tests.sound import said

CLIP = "libri-1688-142285-0002"
PLACES = ("the room's server", "the other server")
LINES = 10


async def turn_times(phone, agent, turns):
    typed_ms = await delivery_ms(phone, agent.next)
    conversation, replies = Conversation(phone, agent), []
    answering = asyncio.create_task(conversation.answer_everything())
    for _ in range(turns):
        await conversation.quiet(0.5)
        replies.append((await conversation.exchange(said(CLIP))).reply_ms or np.inf)
    answering.cancel()
    return f"reply {np.median(replies):.0f} ms, typed turn {typed_ms:.1f} ms"


async def placements(system, http, turns):
    for guest_at, agent_at in [(None, 0), (None, 1), *itertools.product((0, 1), repeat=2)]:
        async with contextlib.AsyncExitStack() as held:
            speaker = owner = await held.enter_async_context(Person(http, system.urls[0], system.tokens[0]).calling())
            agent = await owner.invite(url=system.urls[agent_at])
            if guest_at is not None:
                guest = Person(http, system.urls[guest_at])
                speaker = await held.enter_async_context(guest.calling(await guest_of(owner)))
            who = "The person" if guest_at is None else f"A guest on {PLACES[guest_at]}"
            print(f"{who}, the agent on {PLACES[agent_at]}: {await turn_times(speaker, agent, turns)}")
            await owner.hang_up()


async def cpu_per_line(system, http, seconds):
    """Guests send a quiet room's sound in frames of 40 ms, as the page does."""
    redis_port = system.settings["REDIS_URL"].rpartition(":")[2]
    redis = next(child for child in psutil.Process().children() if redis_port in " ".join(child.cmdline()))
    processes = [*(psutil.Process(server.pid) for server in system.servers), redis]

    async def cpu_ms_a_second():
        await asyncio.sleep(3)  # greetings
        before = np.array([sum(process.cpu_times()[:2]) for process in processes])
        await asyncio.sleep(seconds)
        return (np.array([sum(process.cpu_times()[:2]) for process in processes]) - before) * 1000 / seconds

    async with contextlib.AsyncExitStack() as held:
        people = [Person(http, system.urls[0], token) for token in system.tokens]
        owners = [await held.enter_async_context(person.calling()) for person in people]
        alone = await cpu_ms_a_second()
        for url, place in zip(system.urls, PLACES, strict=True):
            async with contextlib.AsyncExitStack() as guests:
                for owner in owners:
                    await guests.enter_async_context(Person(http, url).calling(await guest_of(owner)))
                room, other, store = (await cpu_ms_a_second() - alone) / LINES
            print(f"CPU ms a second for a line on {place}: room's {room:.1f}, other {other:.1f}, Redis {store:.1f}")
        for owner in owners:
            await owner.hang_up()


async def under_flood(system, http):
    """Speech is sent as fast as the server takes it, and again after each cut-off."""
    speech = np.resize((said(CLIP) * 32767).astype("<i2"), 2 * RATE_HZ).tobytes()
    servers, cut_offs = [psutil.Process(server.pid) for server in system.servers], []

    async def flood(url, owner):
        while True:
            async with Person(http, url).socket(await guest_of(owner)) as socket:
                with contextlib.suppress(ConnectionError):
                    while True:
                        await socket.send_bytes(speech)
                        await asyncio.sleep(0)
            cut_offs.append(time.monotonic())

    people = [Person(http, system.urls[0], token) for token in system.tokens[:2]]
    async with people[0].calling() as phone, people[1].calling() as flooded:
        agent = await phone.invite()
        for url, place in zip(system.urls, PLACES, strict=True):
            cut_offs.clear()
            before = sum(server.memory_info().rss for server in servers)
            flooding = asyncio.create_task(flood(url, flooded))
            times = await turn_times(phone, agent, 3)
            flooding.cancel()
            grown_mb = (sum(server.memory_info().rss for server in servers) - before) / 1e6
            print(f"Another call floods {place}, cut off {len(cut_offs)} times: {times}; memory {grown_mb:+.0f} MB")


async def measure(options):
    with tempfile.TemporaryDirectory() as folder, cluster(folder, LINES) as system:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            await placements(system, http, options.turns)
            await cpu_per_line(system, http, options.seconds)
            await under_flood(system, http)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3, help="spoken turns in each placement")
    parser.add_argument("--seconds", type=int, default=10, help="of each CPU reading")
    asyncio.run(measure(parser.parse_args(arguments)))
