"""A person's audio socket in a call."""

import asyncio
import time

from calls.endings import message_for
from calls.room.decision import Answer
from calls.room.effects import Send
from calls.room.packets import HumanState
from calls.runtime.line import Ended, Flush, Line
from calls.runtime.live import LiveRoom
from calls.speech.audio import to_pcm
from calls.transports.controls import CONTROLS, Control, DecideData, HangUp, HumanData, Played, ShareTrace, Talk, Typed
from calls.transports.frames import LARGEST_AUDIO_BYTES, Frames
from voicehook.background import first_of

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
