"""What a priced provider that answers at once adds to a reply, and what using one adds to the server's memory."""

import argparse
import asyncio

import numpy as np
from django.conf import settings

import tests.conftest  # noqa: F401 (starts Django on a throwaway database)
from accounts.models import Account
from tests.bench.rig import conversation_of, server_with
from tests.clients import RATE_HZ
from tests.providers.speech import Deepgram, OpenAI
from tests.sound import at_peak, clips
from voicehook.database import in_database
from voicehook.providers import Job


async def time_replies(name, person, server, turns):
    yes = at_peak(clips()["word-yes"].at(RATE_HZ))
    async with conversation_of(person) as conversation:
        replies = []
        for _ in range(turns + 1):
            replies.append((await conversation.exchange(yes)).reply_ms)
            await conversation.quiet(0.3)
    lines = (await person.record(conversation.phone.call))["transcript"]
    recognition, synthesis = (
        np.median([line["timingsMs"][stage] for line in lines if stage in line["timingsMs"]])
        for stage in ("recognition", "synthesis")
    )
    print(
        f"{name:9} reply {np.median(replies[1:]):4.0f} ms (recognition {recognition:.0f}, first sound {synthesis:.0f});"
        f" server {server.memory_info().rss / 1e6:.0f} MB"
    )


async def measure(turns):
    async with server_with(3, VOICEHOOK_DATA=settings.DATA_FOLDER) as (server, (keyless, *others)):
        await time_replies("local", keyless, server, turns)
        for kind, person in zip((Deepgram, OpenAI), others, strict=True):
            account = await in_database(Account.objects.get, pk=(await person.ok("GET", "/auth/me"))["id"])
            async with kind() as service:
                service.words = "Yes."
                await service.sell_to(account, Job.RECOGNITION, Job.SYNTHESIS, limit=10**9)
                await time_replies(service.kind, person, server, turns)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    asyncio.run(measure(parser.parse_args(arguments).turns))
