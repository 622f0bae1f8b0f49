"""From an agent's report to the ring on a page and at a push service, and what idle event streams cost."""

import argparse
import asyncio
import contextlib
import resource
import time

import numpy as np

from tests.bench.rig import server_with
from tests.machine import Machine
from tests.notifiers import PushService
from tests.pager import paging

SAMPLES = 20


async def time_rings(title, people, service):
    """Each person is rung once, so that no cool-down and no head start applies."""
    to_page, to_push = [], []
    for person in people:
        terminal = await Machine(person.http, person.url, person.key).start()
        await service.subscribe(person)
        async with paging(person) as pager:
            await asyncio.sleep(np.random.uniform(0.02, 0.07))
            pushes, began = len(service.posts), time.monotonic()
            await terminal.request("make deploy")
            to_page.append((await pager.ring())["at"] - began)
            to_push.append((await service.post(pushes + 1)).at - began)
            await terminal.work()
            await pager.ring("settled")
    for name, times in (("page", to_page), ("push", to_push)):
        median, high = np.percentile(times, [50, 95]) * 1000
        print(f"{title}, to the {name}: median {median:.0f} ms, 95th percentile {high:.0f} ms")


async def core_share(server, seconds):
    before = sum(server.cpu_times()[:2])
    await asyncio.sleep(seconds)
    return (sum(server.cpu_times()[:2]) - before) / seconds * 100


async def measure(streams, seconds):
    async with (
        server_with(2 * SAMPLES + 1, VOICEHOOK_PRIVATE_HOSTS="127.0.0.1") as (server, people),
        PushService().serving() as service,
        contextlib.AsyncExitStack() as open_streams,
    ):
        await time_rings("The first ring", people[-1:], service)
        await time_rings("No other streams", people[:SAMPLES], service)

        def held():
            connections = sum(file.path.endswith(".sqlite3") for file in server.open_files())
            megabytes = server.memory_info().rss >> 20
            return f"{connections} database connections, {server.num_threads()} threads, {megabytes} MB"

        before = held()
        for _ in range(streams // SAMPLES):
            await asyncio.gather(*(open_streams.enter_async_context(paging(person)) for person in people[:SAMPLES]))
        await asyncio.sleep(2)
        share = await core_share(server, seconds)
        print(f"Idle, {streams} streams: the whole server uses {share:.1f}% of a core; {held()} (before: {before})")
        await time_rings(f"{streams} streams of other people", people[SAMPLES:-1], service)


def main(arguments):
    parser = argparse.ArgumentParser(prog="bench rings", description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=40, help="40 take in one ping and one check for revocation")
    options = parser.parse_args(arguments)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (2 * options.streams + 1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    asyncio.run(measure(options.streams, options.seconds))
