"""Speech at each kind of provider. They all hear the same words, and speak in a tone."""

import asyncio
import base64
import contextlib
import io
import re
import wave

import numpy as np
from aiohttp import web

from tests.providers import openai
from tests.providers.stand_in import StandIn

TONE_HZ, SECONDS_A_CHARACTER = 375, 0.01


def tone(text):
    times = np.arange(int(len(text) * SECONDS_A_CHARACTER * 24_000)) / 24_000
    return (8000 * np.sin(2 * np.pi * TONE_HZ * times)).astype("<i2").tobytes()


def require(condition, status=web.HTTPBadRequest):
    if not condition:
        raise status


class Speech(StandIn):
    def __init__(self):
        super().__init__()
        self.words = "Words from far away."
        self.heard, self.said = [], []  # (milliseconds, fields) and (voice, text)
        self.oddity, self.odd_from = None, 0  # "cut", "stall", "empty", "endless" or "page", from that clause on

    def transcript(self, wav, fields, shape):
        with wave.open(io.BytesIO(wav)) as sound:
            self.heard.append((ms := sound.getnframes() * 1000 // sound.getframerate(), fields))
        require(ms >= 100)
        if self.oddity == "page":
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        return web.json_response({} if self.oddity == "empty" else shape)

    def odd_now(self, voice, text):
        self.said.append((voice, text))
        return self.oddity if len(self.said) > self.odd_from else None

    async def sound(self, request, voice, text, content_type):
        if (oddity := self.odd_now(voice, text)) == "page":
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        pcm = tone(text) * {"empty": 0, "endless": 500}.get(oddity, 1)
        await (reply := web.StreamResponse(headers={"Content-Type": content_type})).prepare(request)
        with contextlib.suppress(ConnectionError):
            await reply.write(pcm[:1001])  # in the middle of a sample
            await (asyncio.Event().wait() if oddity == "stall" else asyncio.sleep(0))
            if oddity == "cut":
                request.transport.close()
            await reply.write(pcm[1001:])
        return reply


class Compatible(Speech, openai.OpenAI):
    kind, key = "compatible", ""
    defaults = {"recognition_model": "whisper-1", "synthesis_model": "kokoro", "voices": "heart"}

    def routes(self):
        return [
            *super().routes(),
            web.post("/v1/audio/transcriptions", self.transcriptions),
            web.post("/v1/audio/speech", self.speech),
        ]

    async def transcriptions(self, request):
        form = await request.post()
        require(("language" in form) == (form["model"] == "whisper-1") != ("languages[]" in form))
        return self.transcript(form["file"].file.read(), form, {"text": self.words})

    async def speech(self, request):
        asked = await request.json()
        require(self.kind == "compatible", web.HTTPNotFound)  # OpenAI's own models for it are shut down
        require(len(asked["input"]) <= 4096)
        kind = "audio/pcm" if asked.get("response_format") == "pcm" else "audio/mpeg"
        return await self.sound(request, asked["voice"], asked["input"], kind)


class OpenAI(Compatible):
    kind, key, defaults = "openai", StandIn.key, openai.OpenAI.defaults

    def __init__(self):
        super().__init__()
        self.sockets = []

    def routes(self):
        return [*super().routes(), web.get(f"{self.base}/realtime", self.realtime)]

    async def realtime(self, request):
        require(request.query["model"])
        await (socket := web.WebSocketResponse()).prepare(request)
        self.sockets.append(socket)
        await socket.send_json({"type": "session.created", "session": {"type": "realtime"}})
        with contextlib.suppress(ConnectionError):
            async for message in socket:
                await self.respond(socket, message.json()["response"])
        return socket

    async def respond(self, socket, asked):
        text = asked["input"][0]["content"][0]["text"]
        oddity = self.odd_now(asked["audio"]["output"]["voice"], text)
        if self.failure or not 1 <= asked["max_output_tokens"] <= 4096:
            code = "rate_limit_exceeded" if self.failure else "invalid_value"
            await socket.send_json({"type": "error", "error": {"type": "invalid_request_error", "code": code}})
            return
        await socket.send_json({"type": "response.created", "response": {"status": "in_progress"}})
        await socket.send_json({"type": "something.newer"})
        await socket.send_json({"type": "response.output_audio.delta", "delta": base64.b64encode(tone(text)).decode()})
        if oddity == "cut":
            await socket.close()
            return
        usage = {"input_tokens": 50, "output_tokens": 2 * len(text)}
        status = "incomplete" if oddity else "completed"
        await socket.send_json({"type": "response.done", "response": {"status": status, "usage": usage}})


class Azure(OpenAI):
    kind, base = "azure", "/openai/v1"

    def routes(self):
        return [*super().routes(), web.post("/openai/deployments/{name}/audio/transcriptions", self.transcriptions)]

    async def transcriptions(self, request):
        require(request.query.get("api-version") == "2024-10-21", web.HTTPNotFound)
        return await super().transcriptions(request)


class ElevenLabs(Speech):
    kind = "elevenlabs"
    defaults = {"recognition_model": "scribe_v2", "synthesis_model": "eleven_flash_v2_5", "voices": "Ann=id1 Ben=id2"}

    def routes(self):
        return [
            web.get("/v1/voices", self.voices),
            web.post("/v1/speech-to-text", self.to_text),
            web.post("/v1/text-to-speech/{voice}/stream", self.to_speech),
        ]

    def takes(self, headers):
        return headers.get("xi-api-key") == self.key

    def error(self, status):
        return {"detail": {"status": "invalid_api_key" if status == 401 else "system_busy", "message": "No."}}

    async def voices(self, request):
        return web.json_response({"voices": [{"voice_id": "id1"}, {"voice_id": "id2"}]})

    async def to_text(self, request):
        form = await request.post()
        text = self.words if form.get("tag_audio_events") == "false" else f"(footsteps) {self.words}"
        return self.transcript(form["file"].file.read(), form, {"language_code": "eng", "text": text, "words": []})

    async def to_speech(self, request):
        require(request.match_info["voice"] in ("id1", "id2"), web.HTTPNotFound)
        require(request.query.get("output_format") == "pcm_24000")  # the real one would send MP3
        return await self.sound(request, request.match_info["voice"], (await request.json())["text"], "audio/pcm")


class Deepgram(Speech):
    kind = "deepgram"
    defaults = {"recognition_model": "nova-3", "synthesis_model": "aura-2", "voices": "thalia-en julius-de"}

    def routes(self):
        return [
            web.get("/v1/projects", self.projects),
            web.post("/v1/listen", self.listen),
            web.post("/v1/speak", self.speak),
        ]

    def takes(self, headers):
        return headers.get("Authorization") == f"Token {self.key}"

    def error(self, status):
        return {"err_code": "INVALID_AUTH" if status == 401 else "TOO_MANY_REQUESTS", "err_msg": "No."}

    async def projects(self, request):
        return web.json_response({"projects": []})

    async def listen(self, request):
        shape = {"results": {"channels": [{"alternatives": [{"transcript": self.words, "confidence": 0.99}]}]}}
        return self.transcript(await request.read(), request.query, shape)

    async def speak(self, request):
        query, text = request.query, (await request.json())["text"]
        require(len(text) <= 2000 and re.fullmatch(r"aura-2-\w+-\w\w", query["model"]))
        require((query["encoding"], query["sample_rate"], query["container"]) == ("linear16", "24000", "none"))
        return await self.sound(request, query["model"], text, "audio/l16;rate=24000")
