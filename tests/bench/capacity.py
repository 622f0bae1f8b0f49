"""What an open call costs, and how many can talk at once. The clients share the machine with the server."""

import argparse
import asyncio
import contextlib
import random
import time

import numpy as np

from tests.bench.rig import conversation_of, server_with
from tests.clients import RATE_HZ
from tests.sound import at_peak, clips


async def cost_of_open_calls(count, restless):
    async with server_with(count) as (server, people), contextlib.AsyncExitStack() as stack:
        memory = server.memory_info().rss
        phones = [await stack.enter_async_context(person.calling()) for person in people]
        await asyncio.sleep(8)  # Delta's greeting
        cpu_s, began = sum(server.cpu_times()[:2]), time.monotonic()
        while time.monotonic() < began + 8:
            for phone in phones if restless else ():
                phone.noise_level = random.choice([0.0005, 0.003])
            await asyncio.sleep(0.1)
        cpu_ms = (sum(server.cpu_times()[:2]) - cpu_s) * 1000 / (time.monotonic() - began) / count
        grown_mb = (server.memory_info().rss - memory) / 1e6 / count
    noise = "changing" if restless else "steady"
    print(f"{count} open calls in {noise} noise: {cpu_ms:.1f} ms of CPU a second and {grown_mb:.1f} MB each")


async def talk(conversation):
    """Without a break: speech, the whole answer, and speech again."""
    sounds = [at_peak(c.at(RATE_HZ)) for c in clips().values() if c.language == "en" and 1.5 < c.to_s - c.from_s < 3][
        :5
    ]
    await asyncio.sleep(random.uniform(0, 5))
    replies_ms = []
    for sound in random.sample(sounds, len(sounds)):
        replies_ms.append((await conversation.exchange(sound)).reply_ms or np.inf)
        await conversation.quiet(0.5)
    return replies_ms


async def reply_beside_open_calls(count):
    """With a fixed silence, so that the figure shows the load and not how finished each clip happened to sound."""
    async with server_with(count + 1) as (_, (talker, *others)), contextlib.AsyncExitStack() as stack:
        await talker.prefer(patienceMs=200)
        for listeners in ([], others):
            for person in listeners:
                await stack.enter_async_context(person.calling())
            async with conversation_of(talker) as conversation:
                print(f"Beside {len(listeners)} open calls: median reply {np.median(await talk(conversation)):.0f} ms")


async def talking_calls(counts):
    for count in counts:
        async with server_with(count + 1) as (_, (latecomer, *people)), contextlib.AsyncExitStack() as stack:
            conversations = await asyncio.gather(*(stack.enter_async_context(conversation_of(p)) for p in people))
            talking = asyncio.gather(*(talk(conversation) for conversation in conversations))
            await asyncio.sleep(20)
            status = (await latecomer.ask("POST", "/voice/calls", {})).status
            print(
                f"{count:3} talking: median reply {np.median(await talking):.0f} ms; one more call gets {status}",
                flush=True,
            )


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--open", type=int, default=100, help="calls that only listen; 0 skips this")
    parser.add_argument("--talking", type=int, nargs="*", default=[1, 20, 32, 44])
    options = parser.parse_args(arguments)
    random.seed(0)
    if options.open:
        for restless in (False, True):
            asyncio.run(cost_of_open_calls(options.open, restless))
        asyncio.run(reply_beside_open_calls(options.open))
    asyncio.run(talking_calls(options.talking))
