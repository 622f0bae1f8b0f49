"""Dictation's wait after a commit, and a long voice note: its speed, its memory, and a call's replies beside it."""

import argparse
import asyncio
import statistics
import time

from tests.bench.lengths import speech_lasting
from tests.bench.rig import conversation_of, server_with
from tests.clients import FRAME, RATE_HZ
from tests.dictating import dictating, upload
from tests.recordings import recorded
from tests.sound import clip, said, word_errors

IN_REAL_TIME_S = 8  # the end of a longer segment; its start goes at five times that


async def dictate(person, name, text, sound):
    """The commit follows the last sound of the last word, with no silence in which to get ahead."""
    async with dictating(person) as dictation:
        due = time.monotonic()
        for at in range(0, len(sound), FRAME):
            due += FRAME / RATE_HZ / (1 if len(sound) - at < IN_REAL_TIME_S * RATE_HZ else 5)
            await asyncio.sleep(due - time.monotonic())
            await dictation.say(sound[at : at + FRAME])
        committed = time.monotonic()
        final = await dictation.commit()
        await dictation.end("stop")
    print(
        f"Dictation, {len(sound) / RATE_HZ:3.0f} s, {name}: final after {(final['at'] - committed) * 1000:.0f} ms, "
        f"word errors {word_errors(text, final['text']):.1%}"
    )


async def transcribe(server, person, text, content):
    began, memory, cpu_before_s = time.monotonic(), [server.memory_info().rss], sum(server.cpu_times()[:2])
    uploading = asyncio.create_task(upload(person, content))
    while not (await asyncio.wait([uploading], timeout=0.1))[0]:
        memory.append(server.memory_info().rss)
    took_s, note = time.monotonic() - began, uploading.result().body
    print(
        f"A note of {note['seconds']:.0f} s: {took_s:.2f} s, {note['seconds'] / took_s:.0f} times real time, "
        f"server CPU {sum(server.cpu_times()[:2]) - cpu_before_s:.1f} s, "
        f"word errors {word_errors(text, note['text']):.1%}, "
        f"memory from {memory[0] / 1e6:.0f} MB to at most {max(memory) / 1e6:.0f} MB"
    )


async def replies(conversation, name, goes_on):
    delays = []
    while goes_on(delays):
        delays.append((await conversation.exchange(said("cards-001"))).reply_ms)
    print(f"A call {name}: median reply {statistics.median(delays):.0f} ms, worst {max(delays):.0f} of {len(delays)}")


async def measure(note_s):
    notes = [(text, recorded(sound, "ogg")) for text, sound in map(speech_lasting, (5, 60, note_s))]
    async with server_with(2) as (server, (person, caller)):
        for seconds in (1, 40):
            await dictate(person, "with pauses", *speech_lasting(seconds))
        await dictate(person, "one phrase", clip("lj001-0005").text, said("lj001-0005"))
        began = time.monotonic()
        async with person.http.post(
            f"{person.url}/voice/speech", json={"text": notes[1][0][:300]}, headers=person.headers
        ) as reply:
            content = await reply.read()
        print(f"Speaking 300 characters: {time.monotonic() - began:.2f} s, {len(content) / 1000:.0f} KB")
        for note in notes[:2]:
            await transcribe(server, person, *note)
        await caller.prefer(patienceMs=200)
        async with conversation_of(caller) as conversation:
            await replies(conversation, "alone", lambda delays: len(delays) < 12)
            long_note = asyncio.create_task(transcribe(server, person, *notes[2]))
            await replies(conversation, "beside the note", lambda _: not long_note.done())
            await long_note


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=600, help="of the long note")
    asyncio.run(measure(parser.parse_args(arguments).seconds))
