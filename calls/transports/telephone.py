"""Twilio's media stream: a telephone as one person's line."""

import asyncio
import base64
import contextlib
import logging
from collections import deque
from collections.abc import AsyncIterator
from typing import Any

from pydantic import Base64Bytes, Field, TypeAdapter

from calls.room.effects import Send
from calls.runtime.line import Ended, Flush, Line
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import switchboard
from calls.speech.audio import LINE_RATE_HZ, Resampler, Samples
from calls.speech.mulaw import TELEPHONE_RATE_HZ, from_mulaw, to_mulaw
from calls.telephone import life, streams
from calls.transports.arrival import prepare_for
from calls.transports.controls import Control
from calls.transports.frames import BadFrame, Frames, Receive, Transmit
from voicehook.background import first_of
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

MARK_EVERY = LINE_RATE_HZ // 10  # samples; a mark is all that tells how much was heard
START_WITHIN_S = LAST_WORDS_S = 10
PAID_MINUTES = "telephone"


class Start(Control):
    stream_sid: str = Field(alias="streamSid", max_length=34)
    call_sid: str = Field(alias="callSid")
    parameters: dict[str, str] = Field({}, alias="customParameters")


class Media(Control):
    payload: Base64Bytes


class Mark(Control):
    name: str


class Key(Control):
    digit: str = Field(pattern=r"^[0-9*#A-D]$")


class Event(Control):
    """One of a kind that is not known is passed over."""

    event: str
    start: Start | None = None
    media: Media | None = None
    mark: Mark | None = None
    dtmf: Key | None = None


EVENTS: TypeAdapter[Control] = TypeAdapter(Event)


class TelephoneLine:
    def __init__(self, frames: Frames, stream_sid: str, live: LiveRoom, line: Line) -> None:
        self._frames, self._stream_sid, self._live, self._line = frames, stream_sid, live, line
        self._from_wire = Resampler(TELEPHONE_RATE_HZ, LINE_RATE_HZ)
        self._to_wire = Resampler(LINE_RATE_HZ, TELEPHONE_RATE_HZ)
        self._sent = 0  # samples, by which each mark is named
        self._marks: deque[str] = deque()  # of sound that is still to be heard
        self._has_hung_up = False

    async def run(self, events: AsyncIterator[Samples | Control]) -> None:
        """A telephone cannot reconnect, so its call ends with it, unless the person has moved to a page."""
        try:
            await first_of(self._read(events), self._write(), self._frames.watch())
        finally:
            if self._has_hung_up and not self._line.person.is_guest:
                self._live.hang_up(self._line)
            elif self._live.lines.get(self._line.identity) is self._line:
                with self._live.change() as room:
                    room.end("hangup" if self._has_hung_up else "line_lost")
            else:
                with self._live.change() as room:
                    if not room.ended:
                        room.time_limit.lift(PAID_MINUTES)

    async def _read(self, events: AsyncIterator[Samples | Control]) -> None:
        async for event in events:
            match event:
                case _ if self._line.closed:
                    pass
                case Event(media=Media(payload=codes)):
                    self._line.hear(self._from_wire(from_mulaw(codes)))
                case Event(mark=Mark(name=name)) if name in self._marks:
                    while self._marks.popleft() != name:
                        pass
                    self._line.played(int(name) * 1000 / LINE_RATE_HZ)
                case Event(dtmf=Key(digit=digit)):
                    self._line.pressed(digit)
                case Event(event="stop"):
                    self._has_hung_up = True
                    return await self._hear_last_words()
        return None

    async def _hear_last_words(self) -> None:
        """The room does this for its owner. A third party's last words may be the very answer that was wanted."""
        if self._line.person.is_guest:
            self._line.listener.release()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(LAST_WORDS_S):
                    while self._line.listener.in_turn and not self._line.closed:  # noqa: ASYNC110
                        await asyncio.sleep(0.02)

    async def _write(self) -> None:
        while not isinstance(message := await self._line.outgoing.get(), Ended):
            if isinstance(message, Flush):
                self._marks.clear()  # the carrier returns them all at once, unheard
                self._to_wire = Resampler(LINE_RATE_HZ, TELEPHONE_RATE_HZ)
                await self._send("clear")
            elif not isinstance(message, Send):
                for at in range(0, len(message), MARK_EVERY):
                    await self._play(message[at : at + MARK_EVERY])

    async def _play(self, sound: Samples) -> None:
        self._sent += len(sound)
        self._marks.append(name := str(self._sent))
        if codes := to_mulaw(self._to_wire(sound)):
            await self._send("media", media={"payload": base64.b64encode(codes).decode()})
        await self._send("mark", mark={"name": name})

    async def _send(self, event: str, **fields: object) -> None:
        if not self._has_hung_up:
            await self._frames.send({"event": event, "streamSid": self._stream_sid, **fields})


async def _start_of(events: AsyncIterator[Samples | Control]) -> Start:
    async with asyncio.timeout(START_WITHIN_S):
        async for event in events:
            if isinstance(event, Event) and event.start:
                return event.start
    raise BadFrame("The stream ended before it began.")


async def telephone_socket(scope: Any, receive: Receive, transmit: Transmit) -> None:
    await receive()
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    if await in_database(streams.is_signed, headers):
        await transmit({"type": "websocket.accept"})
        try:
            await _carry(Frames(receive, transmit))
        except (Refusal, TimeoutError) as problem:
            log.warning("A telephone stream was closed: %s", getattr(problem, "reason", "no start"))
    await transmit({"type": "websocket.close"})


async def _carry(frames: Frames) -> None:
    start = await _start_of(events := frames.read(EVENTS))
    phone, ticket = await in_database(streams.redeem, start.parameters.get("token", ""), start.call_sid)
    failure = "server_error"
    try:
        await asyncio.to_thread(to_mulaw, from_mulaw(b""))  # the first use loads the codec
        await prepare_for(str(phone.call_id), ticket)
        live, line = await switchboard.connect(str(phone.call_id), ticket, revivable=False)
        failure = ""
        with live.change() as room:
            room.time_limit.start(life.seconds_left(phone), PAID_MINUTES)
        await TelephoneLine(frames, start.stream_sid, live, line).run(events)
    except Refusal as refusal:
        failure = failure and refusal.reason
        raise
    finally:
        await in_database(streams.closed, phone, failure)
