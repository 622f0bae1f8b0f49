"""The audio socket.

It is a plain ASGI application, because a Channels consumer visits the database thread for every frame.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qs

from pydantic import ValidationError

from calls.endings import message_for
from calls.room.decision import Answer
from calls.room.effects import Send
from calls.room.packets import HumanState, Json
from calls.runtime.line import Ended, Flush, Line
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import switchboard
from calls.speech.audio import LINE_RATE_HZ, from_pcm, to_pcm
from calls.transports.controls import CONTROLS, DecideData, HangUp, HumanData, Ping, Played, Talk, Typed
from voicehook.origins import is_own_origin
from voicehook.refusal import Refusal
from voicehook.schema import explain

Receive = Callable[[], Awaitable[Json]]
Transmit = Callable[[Json], Awaitable[None]]

LARGEST_AUDIO_BYTES = 96_000
LARGEST_CONTROL_BYTES = 16_384
SILENT_CLIENT_S = 15
STALLED_MICROPHONE_S = 2
MOST_AHEAD_S = 120  # of real time; a network that stalls delivers its backlog in a burst
CONTROL_COST_S = 0.02


class BadFrame(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__(400, "bad_frame", detail)


class BrowserSocket:
    def __init__(self, transmit: Transmit, live: LiveRoom, line: Line) -> None:
        self._transmit, self._live, self._line = transmit, live, line
        self._frame_at = self._audio_at = self._paid_until = time.monotonic()

    async def run(self, receive: Receive) -> None:
        await send_json(self._transmit, {"type": "ready"})
        tasks = [asyncio.create_task(job) for job in (self._read(receive), self._write(), self._watch())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            self._live.disconnect(self._line, "dropped")

    async def _read(self, receive: Receive) -> None:
        while (message := await receive())["type"] == "websocket.receive":
            self._frame_at = time.monotonic()
            if self._line.closed:
                continue
            if (audio := message.get("bytes")) is not None:
                self._hear(audio)
            else:
                await self._obey(message["text"])

    def _hear(self, audio: bytes) -> None:
        if not audio or len(audio) % 2 or len(audio) > LARGEST_AUDIO_BYTES:
            raise BadFrame(f"An audio frame holds an even number of bytes, from 2 to {LARGEST_AUDIO_BYTES}.")
        self._charge(len(audio) / 2 / LINE_RATE_HZ)
        self._audio_at = self._frame_at
        self._line.listener.hear(from_pcm(audio))

    async def _obey(self, frame: str) -> None:
        if len(frame.encode()) > LARGEST_CONTROL_BYTES:
            raise BadFrame(f"A text frame holds at most {LARGEST_CONTROL_BYTES} bytes.")
        try:
            control = CONTROLS.validate_json(frame)
        except ValidationError as invalid:
            raise BadFrame(f"A text frame is not valid: {explain(invalid.errors())[:200]}") from None
        if not isinstance(control, Played):
            self._charge(CONTROL_COST_S)
        match control:
            case Played(ms=ms):
                self._line.played(ms)
            case Typed(text=text) if text:
                self._line.typed(text)
            case Talk(held=held):
                (self._line.listener.hold if held else self._line.listener.release)()
            case HumanData(payload=state):
                self._line.set_state(HumanState(**state.model_dump()))
            case DecideData(payload=click) if click.get:
                self._line.replay_decisions()
            case DecideData(payload=click):
                self._line.decide(click.id, Answer(click.verdict, click.option, click.text), click.revision)
            case Ping():
                await send_json(self._transmit, {"type": "pong"})
            case HangUp():
                self._live.hang_up(self._line)

    def _charge(self, seconds: float) -> None:
        """Real time pays for what a client sends. Twice its length is allowed, for clocks that run fast."""
        self._paid_until = max(self._paid_until, self._frame_at) + seconds / 2
        if self._paid_until > self._frame_at + MOST_AHEAD_S:
            raise Refusal(429, "flood", "Frames came far faster than real time.")

    async def _write(self) -> None:
        while True:
            match message := await self._line.outgoing.get():
                case Flush():
                    await send_json(self._transmit, {"type": "flush"})
                case Send(packet):
                    await send_json(
                        self._transmit, {"type": "data", "topic": packet.topic, "payload": packet.payload()}
                    )
                case Ended(reason):
                    await send_json(self._transmit, ended_frame(reason, message_for(reason)))
                    await self._transmit({"type": "websocket.close", "code": 1000})
                    return
                case _:
                    pcm = to_pcm(message)
                    for at in range(0, len(pcm), LARGEST_AUDIO_BYTES):
                        await self._transmit({"type": "websocket.send", "bytes": pcm[at : at + LARGEST_AUDIO_BYTES]})

    async def _watch(self) -> None:
        while (now := time.monotonic()) < self._frame_at + SILENT_CLIENT_S:
            if now > self._audio_at + STALLED_MICROPHONE_S and self._line.listener.in_turn:
                self._line.listener.release()  # the silence that would end the turn is not coming
            await asyncio.sleep(1)
        raise Refusal(408, "silent_client", f"Nothing arrived on the socket for {SILENT_CLIENT_S} s.")


def ended_frame(reason: str, message: str) -> Json:
    return {"type": "ended", "reason": reason, "message": message}


async def send_json(transmit: Transmit, frame: Json) -> None:
    await transmit({"type": "websocket.send", "text": json.dumps(frame, ensure_ascii=False)})


async def no_such_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    await receive()
    await transmit({"type": "websocket.close"})


async def voice_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    if not is_own_origin(dict(scope["headers"])):
        return await no_such_socket(scope, receive, transmit)
    await receive()
    # Accepted before the ticket is checked, because a browser is never told why a handshake failed.
    await transmit({"type": "websocket.accept"})
    ticket = parse_qs(scope["query_string"].decode("latin-1")).get("ticket", [""])[0]
    try:
        live, line = await switchboard.connect(scope["url_route"]["kwargs"]["id"], ticket)
        await BrowserSocket(transmit, live, line).run(receive)
    except Refusal as refusal:
        await send_json(transmit, ended_frame(refusal.reason, refusal.detail))
        try:
            await transmit({"type": "websocket.close", "code": 1008})
        except Exception:  # Daphne refuses every standard code but 1000
            await transmit({"type": "websocket.close", "code": 4008})
    return None
