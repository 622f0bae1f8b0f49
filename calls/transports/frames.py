"""What every audio socket has in common: the bounds on what comes up, and the way it ends."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from pydantic import TypeAdapter, ValidationError

from calls.room.packets import Json
from calls.speech.audio import LINE_RATE_HZ, Samples, from_pcm
from calls.transports.controls import Control, Ping, Played
from voicehook.refusal import Refusal
from voicehook.schema import explain

Receive = Callable[[], Awaitable[Json]]
Transmit = Callable[[Json], Awaitable[None]]

LARGEST_AUDIO_BYTES = 96_000
LARGEST_CONTROL_BYTES = 16_384
SILENT_CLIENT_S = 15
MOST_AHEAD_S = 120  # of real time; a network that stalls delivers its backlog in a burst
CONTROL_COST_S = 0.02


class BadFrame(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__(400, "bad_frame", detail)


class Frames:
    def __init__(self, receive: Receive, transmit: Transmit) -> None:
        self.receive, self.transmit = receive, transmit
        self._frame_at = self._waiting_since = self.audio_at = self._paid_until = time.monotonic()

    async def read(self, controls: TypeAdapter[Control]) -> AsyncIterator[Samples | Control]:
        """Until the client is gone. Pings are answered here."""
        while (message := await self.receive())["type"] == "websocket.receive":
            self._frame_at, self._waiting_since = time.monotonic(), math.inf
            if (audio := message.get("bytes")) is not None:
                yield self._sound(audio)
            elif isinstance(control := self._control(message["text"], controls), Ping):
                await self.send({"type": "pong"})
            else:
                yield control
            self._waiting_since = time.monotonic()

    async def watch(self) -> None:
        """The time that the reader spends on a frame is not the client's silence."""
        while (left_s := self._waiting_since + SILENT_CLIENT_S - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(min(left_s, SILENT_CLIENT_S))
        raise Refusal(408, "silent_client", f"Nothing arrived on the socket for {SILENT_CLIENT_S} s.")

    async def send(self, frame: Json) -> None:
        await self.transmit({"type": "websocket.send", "text": json.dumps(frame, ensure_ascii=False)})

    async def end(self, reason: str, message: str, code: int = 1000) -> None:
        await self.send({"type": "ended", "reason": reason, "message": message})
        await self.close(code)

    async def close(self, code: int) -> None:
        try:
            await self.transmit({"type": "websocket.close", "code": code})
        except Exception:  # Daphne refuses every standard code but 1000
            await self.transmit({"type": "websocket.close", "code": code + 3000})

    def _sound(self, audio: bytes) -> Samples:
        if not audio or len(audio) % 2 or len(audio) > LARGEST_AUDIO_BYTES:
            raise BadFrame(f"An audio frame holds an even number of bytes, from 2 to {LARGEST_AUDIO_BYTES}.")
        self._charge(len(audio) / 2 / LINE_RATE_HZ)
        self.audio_at = self._frame_at
        return from_pcm(audio)

    def _control(self, frame: str, controls: TypeAdapter[Control]) -> Control:
        if len(frame.encode()) > LARGEST_CONTROL_BYTES:
            raise BadFrame(f"A text frame holds at most {LARGEST_CONTROL_BYTES} bytes.")
        try:
            control = controls.validate_json(frame)
        except ValidationError as invalid:
            raise BadFrame(f"A text frame is not valid: {explain(invalid.errors())[:200]}") from None
        if not isinstance(control, Played):
            self._charge(CONTROL_COST_S)
        return control

    def _charge(self, seconds: float) -> None:
        """Real time pays for what a client sends. Twice its length is allowed, for clocks that run fast."""
        self._paid_until = max(self._paid_until, self._frame_at) + seconds / 2
        if self._paid_until > self._frame_at + MOST_AHEAD_S:
            raise Refusal(429, "flood", "Frames came far faster than real time.")
