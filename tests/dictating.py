"""Dictation and voice notes, by the public contract."""

import asyncio
import contextlib
import io
import time

import aiohttp

from calls.speech.audio import to_pcm
from tests.clients import RATE_HZ, until


class Dictation:
    def __init__(self, socket):
        self.socket, self.frames = socket, []

    def frames_of(self, kind):
        return [frame for frame in self.frames if frame["type"] == kind]

    async def say(self, sound, frame=RATE_HZ):
        for at in range(0, len(sound), frame):
            await self.socket.send_bytes(to_pcm(sound[at : at + frame]))

    async def commit(self):
        count = len(self.frames_of("final"))
        await self.socket.send_json({"type": "commit"})
        return (await until(lambda: self.frames_of("final")[count:]))[0]

    async def end(self, how=None):
        if how:
            await self.socket.send_json({"type": how})
        return (await until(lambda: self.frames_of("ended")))[0]["reason"]

    async def receive(self):
        async for message in self.socket:
            self.frames.append(message.json() | {"at": time.monotonic()})


@contextlib.asynccontextmanager
async def dictating(person, admission=None, **options):
    admission = admission or await person.ok("POST", "/voice/dictations")
    async with person.socket({"callId": admission["dictationId"], **admission}, **options) as socket:
        dictation = Dictation(socket)
        receiving = asyncio.create_task(dictation.receive())
        try:
            await until(lambda: dictation.frames)
            yield dictation
        finally:
            receiving.cancel()


async def upload(person, content, name="note", *, chunked=None, **fields):
    form = aiohttp.FormData(fields)
    form.add_field("file", io.BytesIO(content), filename=name)
    return await person.ask("POST", "/voice/transcriptions", data=form, chunked=chunked)
