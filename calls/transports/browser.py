"""The audio socket.

It is a plain ASGI application, because a Channels consumer visits the database thread for every frame.
"""

import asyncio
import time
from typing import Any
from urllib.parse import parse_qs

from calls.dictation import slots
from calls.endings import message_for
from calls.room.decision import Answer
from calls.room.effects import Send
from calls.room.packets import HumanState
from calls.runtime.line import Ended, Flush, Line
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import switchboard
from calls.speech.audio import to_pcm
from calls.transports.controls import CONTROLS, Control, DecideData, HangUp, HumanData, Played, ShareTrace, Talk, Typed
from calls.transports.dictation import take_dictation
from calls.transports.frames import LARGEST_AUDIO_BYTES, Frames, Receive, Transmit
from voicehook.background import first_of
from voicehook.database import in_database
from voicehook.origins import is_own_origin
from voicehook.refusal import Refusal

STALLED_MICROPHONE_S = 2


def obey(live: LiveRoom, line: Line, control: Control) -> None:
    match control:
        case Played(ms=ms):
            line.played(ms)
        case Typed(text=text) if text:
            line.typed(text)
        case Talk(held=held):
            (line.listener.hold if held else line.listener.release)()
        case ShareTrace(shared=shared) if not line.person.is_guest:
            line.trace.share(shared)
        case HumanData(payload=state):
            line.set_state(HumanState(**state.model_dump()))
        case DecideData(payload=click) if click.get:
            line.replay_decisions()
        case DecideData(payload=click):
            line.decide(click.id, Answer(click.verdict, click.option, click.text), click.revision)
        case HangUp():
            live.hang_up(line)


class BrowserSocket:
    def __init__(self, frames: Frames, live: LiveRoom, line: Line) -> None:
        self._frames, self._live, self._line = frames, live, line

    async def run(self) -> None:
        try:
            await self._frames.send({"type": "ready"})
            await first_of(self._read(), self._write(), self._watch_microphone(), self._frames.watch())
        finally:
            self._live.disconnect(self._line, "dropped")

    async def _read(self) -> None:
        async for frame in self._frames.read(CONTROLS):
            if self._line.closed:
                continue
            if isinstance(frame, Control):
                obey(self._live, self._line, frame)
            else:
                self._line.hear(frame)

    async def _write(self) -> None:
        while True:
            match message := await self._line.outgoing.get():
                case Flush():
                    await self._frames.send({"type": "flush"})
                case Send(packet):
                    await self._frames.send({"type": "data", "topic": packet.topic, "payload": packet.payload()})
                case Ended(reason):
                    await self._frames.end(reason, message_for(reason))
                    return
                case _:
                    pcm = to_pcm(message)
                    for at in range(0, len(pcm), LARGEST_AUDIO_BYTES):
                        piece = pcm[at : at + LARGEST_AUDIO_BYTES]
                        await self._frames.transmit({"type": "websocket.send", "bytes": piece})

    async def _watch_microphone(self) -> None:
        while True:
            await asyncio.sleep(1)
            if time.monotonic() > self._frames.audio_at + STALLED_MICROPHONE_S and self._line.listener.in_turn:
                self._line.listener.release()  # the silence that would end the turn is not coming


async def no_such_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    await receive()
    await transmit({"type": "websocket.close"})


async def voice_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    headers, voice_id = dict(scope["headers"]), scope["url_route"]["kwargs"]["id"]
    ticket = parse_qs(scope["query_string"].decode("latin-1")).get("ticket", [""])[0]
    is_dictation, is_own = ticket.startswith(slots.TICKET_PREFIX), is_own_origin(headers)
    if not (is_own or is_dictation):  # whose ticket may be for another site
        return await no_such_socket(scope, receive, transmit)
    await receive()
    # Accepted before the ticket is checked, because a browser is never told why a handshake failed.
    await transmit({"type": "websocket.accept"})
    frames = Frames(receive, transmit)
    try:
        if is_dictation:
            origin = headers[b"origin"].decode("latin-1") if b"origin" in headers else None
            slot = await in_database(slots.redeem, voice_id, ticket, origin, is_own_origin=is_own)
            await take_dictation(frames, slot)
        else:
            await BrowserSocket(frames, *await switchboard.connect(voice_id, ticket)).run()
    except Refusal as refusal:
        await frames.end(refusal.reason, refusal.detail, 1008)
    return None
