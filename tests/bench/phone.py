"""Word errors and reply delay over the telephone's mu-law stream, beside the browser's socket."""

import argparse
import asyncio
import contextlib
from pathlib import Path

import aiohttp
import jiwer
import numpy as np
from django.conf import settings

import tests.conftest  # noqa: F401 (starts Django on a throwaway database)
from calls.models import PhoneCall, Telephone
from calls.telephone import dialling_in
from tests.bench.rig import Conversation, conversation_of, server_with
from tests.clients import RATE_HZ, Agent, Api
from tests.providers.twilio import PUBLIC_URL, Twilio
from tests.sound import CLIPS, at_peak, clips, normalised
from voicehook.database import in_database

NUMBER, PIN = "+12025550143", "407193"


@contextlib.asynccontextmanager
async def dialled_in(person, twilio):
    account_id = (await person.ok("GET", "/auth/me"))["id"]
    await twilio.add()
    await in_database(Telephone.objects.create, account_id=account_id, number=NUMBER)
    await in_database(dialling_in.set_pin, account_id, PIN)
    call = await (await twilio.dial_in(NUMBER)).key_in(f"{PIN}#").connected()
    call_id = (await in_database(PhoneCall.objects.get)).call_id
    invite = (await person.ok("POST", f"/voice/calls/{call_id}/tickets"))["inviteUrl"]
    joined = await Api(person.http, person.url).ok(
        "POST", "/api/bridge/join", {"invite_url": invite, "label": "Tester"}
    )
    await (agent := Agent(person.http, person.url, joined["session"])).send("operator.mode", {"mode": "strict"})
    conversation = Conversation(call, agent)
    answering = asyncio.create_task(conversation.answer_everything())
    try:
        yield conversation
    finally:
        answering.cancel()
        await call.hang_up()


async def measure_path(name, opening, spoken):
    exchanges = []
    async with opening as conversation:
        for clip in spoken:
            await conversation.quiet(0.5)
            exchanges.append(await conversation.exchange(at_peak(clip.at(RATE_HZ))))
    errors = jiwer.wer([normalised(clip.text) for clip in spoken], [normalised(each.heard) for each in exchanges])
    replies = [each.reply_ms for each in exchanges if each.reply_ms is not None]
    median, slow = np.percentile(replies or [np.nan], [50, 90])
    print(
        f"{name:9} word errors {errors:5.1%}; reply {median:4.0f} ms, p90 {slow:4.0f} ms; "
        f"{len(replies)} of {len(spoken)} answered, {sum(each.cut_off for each in exchanges)} cut off"
    )


async def measure(spoken):
    print(f"{len(spoken)} clips, {sum(len(normalised(clip.text).split()) for clip in spoken)} words")
    async with aiohttp.ClientSession() as http, Twilio(http) as twilio:
        addresses = {"VOICEHOOK_URL": PUBLIC_URL, "VOICEHOOK_TWILIO_URL": twilio.address}
        async with server_with(2, VOICEHOOK_DATA=settings.DATA_FOLDER, **addresses) as (_, (on_page, on_phone)):
            twilio.server_url = on_phone.url
            await measure_path("browser", conversation_of(on_page), spoken)
            await measure_path("telephone", dialled_in(on_phone, twilio), spoken)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=CLIPS, help="clips with a manifest.json")
    parser.add_argument("--clips", type=int, help="at most so many")
    options = parser.parse_args(arguments)
    spoken = [clip for clip in clips(options.folder).values() if clip.language == "en" and clip.text]
    asyncio.run(measure(spoken[: options.clips]))
