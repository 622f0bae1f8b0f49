"""Reply delay by stage, cut-offs, barge-in and word errors, on recorded speech."""

import argparse
import asyncio
from pathlib import Path

import numpy as np

from tests.bench.rig import conversation_of, server_with
from tests.clients import RATE_HZ
from tests.sound import CLIPS, at_peak, clips, word_errors

STAGES = {
    "silence": "silence before the turn ended",
    "recognition": "recognition of the last phrase, during that silence",
    "agent": "to the agent and back",
    "synthesis": "to the first sound of the answer",
}


async def measure(options):
    recordings = [clip for clip in clips(options.clips).values() if clip.language == "en"]
    async with server_with(1) as (_, (person,)):
        await person.prefer(recognition=options.recognition)
        async with conversation_of(person) as conversation:
            conversation.phone.noise_level, conversation.phone.echo_gain = options.noise, options.echo
            exchanges = []
            for number, clip in enumerate(recordings):
                exchanges.append(await conversation.exchange(at_peak(clip.at(RATE_HZ), options.peak)))
                # Every other clip is spoken over the answer to the one before.
                await (conversation.quiet(0.7) if number % 2 else asyncio.sleep(0.5))
        record = await person.record(conversation.phone.call)

    replies = [exchange.reply_ms for exchange in exchanges if exchange.reply_ms]
    errors = word_errors(" ".join(clip.text for clip in recordings), " ".join(e.heard for e in exchanges))
    print(f"Reply: mean {np.mean(replies):.0f} ms, median {np.median(replies):.0f} ms")
    for stage, meaning in STAGES.items():
        times = [line["timingsMs"][stage] for line in record["transcript"] if stage in line["timingsMs"]]
        print(f"  {np.median(times):4.0f} ms {meaning}")
    print(f"Barge-in: median {np.median([e.barge_in_ms for e in exchanges if e.barge_in_ms]):.0f} ms")
    print(f"Cut off {sum(e.cut_off for e in exchanges)}, missed {len(exchanges) - len(replies)} of {len(exchanges)}")
    print(f"Word errors: {errors:.1%}")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=CLIPS, help="a folder with a manifest like that of tests/clips")
    parser.add_argument("--peak", type=float, default=0.5, help="of the speech; 1 is full scale")
    parser.add_argument("--noise", type=float, default=0.0005, help="root mean square of the room's noise")
    parser.add_argument("--echo", type=float, default=0.0, help="gain from the loudspeaker to the microphone")
    parser.add_argument("--recognition", choices=["fast", "accurate"], default="fast")
    asyncio.run(measure(parser.parse_args(arguments)))
