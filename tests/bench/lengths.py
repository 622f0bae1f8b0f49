"""Whether the wait after a turn grows with the turn. Push-to-talk holds each open, and all end in the same words."""

import argparse
import asyncio
import itertools

import numpy as np

from tests.bench.rig import conversation_of, server_with
from tests.clients import RATE_HZ
from tests.sound import at_peak, clips, word_errors

BREATH = np.zeros(int(0.4 * RATE_HZ), np.float32)


def speech_lasting(seconds):
    recordings = clips()
    chosen = [recordings["cards-001"]]
    for clip in itertools.cycle(clip for clip in recordings.values() if clip.language == "en" and " " in clip.text):
        if sum(each.to_s - each.from_s + 0.4 for each in chosen) >= seconds:
            break
        chosen.insert(0, clip)
    sound = np.concatenate([part for clip in chosen for part in (BREATH, at_peak(clip.at(RATE_HZ)))][1:])
    return " ".join(clip.text for clip in chosen), sound


async def measure(lengths_s):
    async with server_with(1) as (server, (person,)), conversation_of(person) as conversation:
        socket = conversation.phone.socket
        for seconds in lengths_s:
            text, sound = speech_lasting(seconds)
            await socket.send_json({"type": "talk", "held": True})
            release = {"type": "talk", "held": False}
            asyncio.get_running_loop().call_later(
                len(sound) / RATE_HZ + 0.1, asyncio.create_task, socket.send_json(release)
            )
            exchange = await conversation.exchange(sound)
            print(
                f"{len(sound) / RATE_HZ:5.0f} s of speech: reply after {exchange.reply_ms:.0f} ms, word errors "
                f"{word_errors(text, exchange.heard):.1%}, server memory {server.memory_info().rss / 1e6:.0f} MB"
            )
            await conversation.quiet(0.7)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="*", default=[1, 10, 180])
    asyncio.run(measure(parser.parse_args(arguments).seconds))
