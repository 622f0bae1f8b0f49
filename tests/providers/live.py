"""GPT-Live. A test scripts what the model hears; the rest follows the service's documented ways."""

import asyncio
import base64
import collections
import contextlib
import re
import time

import numpy as np
from aiohttp import web

from tests.providers.openai import Azure, OpenAI

FRAME_MS = 100
SILENCE = base64.b64encode(bytes(48 * FRAME_MS)).decode()
SOUND = base64.b64encode((np.sin(np.arange(24 * FRAME_MS) / 8) * 8000).astype("<i2").tobytes()).decode()
WORDS_A_FRAME = 3  # quicker than anyone speaks, to keep tests short
FRAMES_BETWEEN_TOTALS = 5
APPENDS = [f"session.{kind}.append" for kind in ("commentary", "thinking", "instructions")]


class Session:
    def __init__(self, socket, settings):
        self.socket, self.settings = socket, settings
        self.began = time.monotonic()
        self.heard = []  # when each frame of the person's sound arrived, with its bytes
        self.sounded_at = []
        self.notes = []  # kind, content and delegation
        self.totals = []
        self.delegations = []
        self.last_words = ""  # transcribed only once the session is asked to close
        self.confirms = True  # its total, when it closes
        self._unspoken = collections.deque()
        self._unacknowledged = []
        self._spoken_to_ms = 0

    @property
    def now_ms(self):
        return round((time.monotonic() - self.began) * 1000)

    def told(self, kind):
        return "".join(content for each, content, _ in self.notes if each == kind)

    def speak(self, text):
        words = re.findall(r"\s*\S+", f" {text}")
        self._unspoken.extend("".join(words[at : at + WORDS_A_FRAME]) for at in range(0, len(words), WORDS_A_FRAME))

    async def hears(self, text, *, answer="", delegates=False):
        """The person says this now. Its transcript comes last: after the delegation, and after the answer."""
        start_ms = max(self.now_ms, self._spoken_to_ms)
        await asyncio.sleep((start_ms + 2 * FRAME_MS - self.now_ms) / 1000)
        self.speak(answer)
        if delegates:
            await self.delegate()
        while self._unspoken:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        await self._transcribe(text, start_ms)

    async def delegate(self):
        self.delegations.append(f"del_{len(self.delegations)}")
        delegation = {"id": self.delegations[-1], "type": "delegation", "target": "client"}
        await self.send("session.delegation.created", offset_ms=self.now_ms, delegation=delegation)

    async def send(self, kind, **fields):
        with contextlib.suppress(ConnectionError):
            await self.socket.send_json({"type": kind, "event_id": "event", **fields})

    async def close(self, reason):
        if self.confirms:
            self.totals.append(self.now_ms // 1000 + 1)
            await self.send("session.closed", reason=reason, session=self.settings, usage={"seconds": self.totals[-1]})
        else:  # after a total the client closes: aiohttp would reset the connection, and lose that total unread
            await self.socket.close()

    async def take(self, event):
        if event["type"] == "session.input_audio.append":
            self.heard.append((time.monotonic(), base64.b64decode(event["audio"])))
        elif event["type"] == "session.close":
            await self._transcribe(self.last_words, self.now_ms)
            await self.close("close_requested")
        else:
            assert event["type"] in APPENDS, event["type"]
            assert len(event["content"].encode()) <= 500
            assert event["delegation_id"] in (None, *self.delegations)
            kind = event["type"].split(".")[1]
            self.notes.append((kind, event["content"], event["delegation_id"]))
            self._unacknowledged.append(kind)
            if kind == "commentary":
                self.speak(f"So, {re.sub(r'^.*?From [^:]+: ', '', event['content'])}")
            elif quoted := kind == "instructions" and re.search('"(.+)"', event["content"]):
                self.speak(quoted[1])

    async def stream(self):
        for frame in range(1, 10**9):
            await asyncio.sleep(self.began + frame * FRAME_MS / 1000 - time.monotonic())
            words = self._unspoken.popleft() if self._unspoken else ""
            self.sounded_at += [time.monotonic()] * bool(words)
            await self.send("session.output_audio.delta", delta=SOUND if words else SILENCE)
            if words:
                start_ms = max(self._spoken_to_ms, self.now_ms)
                self._spoken_to_ms = start_ms + FRAME_MS
                await self.send(
                    "session.output_transcript.delta", delta=words, start_ms=start_ms, end_ms=self._spoken_to_ms
                )
            while self._unacknowledged:  # only after the output that it caused
                await self.send(f"session.{self._unacknowledged.pop(0)}.appended", start_ms=0, end_ms=0)
            if frame % FRAMES_BETWEEN_TOTALS == 0:
                self.totals.append(self.now_ms // 1000)
                for total in (self.totals[-1], self.totals[-1], self.totals[0]):  # again, and then an older one
                    await self.send("session.usage.updated", usage={"seconds": total}, context_window={})
                await self.send("session.of_the_future", delta="x")

    async def _transcribe(self, text, start_ms):
        words = re.findall(r"\s*\S+", f" {text}")
        for place, word in enumerate(words):
            span = [start_ms + FRAME_MS * at // len(words) for at in (place, place + 1)]
            await self.send("session.input_transcript.delta", delta=word, start_ms=span[0], end_ms=span[1])


class Live(OpenAI):
    def __init__(self):
        super().__init__()
        self.sessions = []
        self.error_at_start = ""

    def routes(self):
        return [*super().routes(), web.get(f"{self.base}/live/sessions", self.converse)]

    async def converse(self, request):
        assert not request.query
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        start = await socket.receive_json()
        assert start["type"] == "session.start"
        session = Session(socket, start["session"])
        history = [item["content"][0]["text"] for item in session.settings["input"]]
        assert len(history) <= 128
        assert len("".join(history).encode()) <= 8192
        if self.error_at_start:
            await session.send("error", error={"type": "error", "code": self.error_at_start, "message": self.key})
            await socket.close()
            return socket
        self.sessions.append(session)
        await session.send("session.started", session={**session.settings, "expires_at": int(time.time()) + 3600})
        streaming = asyncio.create_task(session.stream())
        try:
            async for message in socket:
                await session.take(message.json())
        finally:
            streaming.cancel()
        return socket


class AzureLive(Live, Azure):
    pass
