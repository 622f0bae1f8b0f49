"""Reply delay and word errors over WebRTC beside the audio socket, and what the gateway costs. Needs livekit-server."""

import argparse
import asyncio
import contextlib
import shutil
import sys
import time

import numpy as np

from tests.bench.rig import Conversation, server_with
from tests.clients import RATE_HZ, Person
from tests.sound import at_peak, clips, word_errors
from tests.webrtc import LiveKit, agent_over_webrtc, calling_over_webrtc

WIRES = {"socket": Person.calling, "WebRTC": calling_over_webrtc}


async def talk(name, person, recordings):
    async with WIRES[name](person) as phone:
        conversation = Conversation(phone, await phone.invite())
        answering = asyncio.create_task(conversation.answer_everything())
        exchanges = []
        for clip in recordings:
            await asyncio.sleep(0.5)
            await conversation.quiet(0.7)
            exchanges.append(await conversation.exchange(at_peak(clip.at(RATE_HZ))))
        answering.cancel()
        await phone.hang_up()
    replies = [exchange.reply_ms for exchange in exchanges if exchange.reply_ms]
    errors = word_errors(" ".join(clip.text for clip in recordings), " ".join(e.heard for e in exchanges))
    print(
        f"{name:6} reply: mean {np.mean(replies):.0f} ms, median {np.median(replies):.0f} ms; "
        f"missed {len(exchanges) - len(replies)} of {len(exchanges)}; word errors {errors:.1%}"
    )


async def cost(name, server, people, *, with_agent=False):
    async with contextlib.AsyncExitStack() as stack:
        phones = [await stack.enter_async_context(WIRES[name](person)) for person in people]
        for phone in phones if with_agent else ():
            await stack.enter_async_context(agent_over_webrtc(phone.person, phone.call))
        await asyncio.sleep(8)  # Delta's greeting
        cpu_s, began = sum(server.cpu_times()[:2]), time.monotonic()
        await asyncio.sleep(5)
        cpu_ms = (sum(server.cpu_times()[:2]) - cpu_s) * 1000 / (time.monotonic() - began) / len(people)
        print(
            f"{len(people)} quiet calls, person on {name}{', agent on WebRTC' * with_agent}: "
            f"{cpu_ms:.1f} ms of CPU a second each; server {server.memory_info().rss / 1e6:.0f} MB"
        )
        for phone in phones:
            await phone.hang_up()


async def measure(options):
    recordings = [clip for clip in clips().values() if clip.language == "en"][: options.clips]
    with LiveKit() as livekit:
        async with server_with(options.calls, **livekit.settings) as (server, people):
            for name in WIRES:
                await cost(name, server, people)
            await cost("socket", server, people, with_agent=True)
            for name in WIRES:
                await talk(name, people[0], recordings)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, help="how many of the English recordings; all by default")
    parser.add_argument("--calls", type=int, default=3, help="open at once while CPU is measured")
    options = parser.parse_args(arguments)
    if not shutil.which("livekit-server"):
        sys.exit("Put livekit-server on the PATH.")
    asyncio.run(measure(options))
