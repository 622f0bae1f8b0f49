"""A person over WebRTC, who has a line for as long as they are in their LiveKit room."""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from calls.endings import message_for
from calls.holding import Displaced
from calls.livekit import sound
from calls.livekit.link import CHAT_TOPIC, Departure, Link, Microphone, MicrophoneChanged, Packet
from calls.models import LiveKitRoom
from calls.room.allowance import Allowance
from calls.room.effects import Send
from calls.room.packets import CallEnd, Json, Peers
from calls.room.roster import DELTA, LISTENING, Person
from calls.runtime.line import Ended, Flush, Line
from calls.runtime.live import LiveRoom
from calls.runtime.switchboard import person_in, switchboard
from calls.speech.audio import Samples
from calls.transports.browser import obey
from calls.transports.controls import CONTROLS, Control, Played
from voicehook.background import first_of, spawn
from voicehook.refusal import Refusal
from voicehook.schema import validating

SUBSCRIBES_WITHIN_S = 2  # or it is a client that does not listen


def person_of(room: LiveKitRoom) -> Person:
    return person_in(room.call, room.identity, room.guest_name)


def _control(packet: Packet) -> Control:
    """The text frames of the audio socket: its data under their own topics, and the rest under `vh.control`."""
    payload = packet.payload()
    frames = {"vh.control": payload, CHAT_TOPIC: payload | {"type": "text"}}
    frame = frames.get(packet.topic, {"type": "data", "topic": packet.topic, "payload": payload})
    with validating(most_chars=200):
        return CONTROLS.validate_json(json.dumps(frame))


class PersonEnd:
    has_sound = True

    def __init__(self, room: LiveKitRoom) -> None:
        self._room = room
        self._is_new = True
        self.is_over = False
        self.methods: dict[str, Callable[[Packet], Awaitable[Json]]] = {}

    async def wait(self, link: Link | None) -> None:
        pass

    async def serve(self, link: Link) -> None:
        with contextlib.suppress(TimeoutError):  # so that the greeting is heard from its start
            await asyncio.wait_for(link.is_heard.wait(), SUBSCRIBES_WITHIN_S)
        try:
            live, line = await switchboard.enter(self._room.call, person_of(self._room))
        except Refusal as refusal:
            if refusal.reason in ("reconnect", "other_server"):
                raise Displaced from None
            self.is_over = True
            await link.send(CallEnd.topic, {"reason": refusal.reason, "message": refusal.detail})
        else:
            if self._is_new:  # a page that the owner had open before may have been muted
                self._is_new = False
                line.set_state(LISTENING)
            self.is_over = await Visit(link, live, line).run()

    async def leave(self) -> None:
        pass


class Visit:
    def __init__(self, link: Link, live: LiveRoom, line: Line) -> None:
        self._link, self._live, self._line = link, live, line
        self._controls = Allowance(100, 10, "Packets")
        self._listening: asyncio.Task[None] | None = None
        self._microphone = Microphone(None, False)
        self._peers: asyncio.Queue[list[Json]] = asyncio.Queue()
        self._is_final = False

    async def run(self) -> bool:
        """Returns whether the person's part in the call is over, and not only this connection."""
        try:
            await first_of(self._read(), self._write(), self._mirror())
        finally:
            if self._listening:
                self._listening.cancel()
            for other in self._live.lines.values():
                other.overhearers.pop(self._link.name, None)
            self._live.disconnect(self._line, "left" if self._is_final else "dropped")
        return self._is_final

    async def _read(self) -> None:
        if (microphone := self._link.microphone).track:
            self._switch_to(microphone)
        async for event in self._link.events():
            match event:
                case Departure(is_final):
                    self._is_final = is_final
                    return
                case MicrophoneChanged():
                    self._switch_to(self._link.microphone)
                case Packet(receiver=receiver) if receiver == DELTA and not self._line.closed:
                    try:
                        self._controls.spend(time.monotonic())
                        if not isinstance(control := _control(event), Played):  # here the clock tells that
                            obey(self._live, self._line, control)
                    except Refusal as refusal:
                        await self._link.refuse(refusal)

    def _switch_to(self, microphone: Microphone) -> None:
        before, self._microphone = self._microphone, microphone
        if microphone.track is not before.track:
            if self._listening:
                self._listening.cancel()
            self._listening = spawn(sound.listen(microphone.track, self._hear)) if microphone.track else None
        self._line.set_state(replace(self._line.person.state, mic_muted=microphone.is_muted))
        if microphone.is_muted and self._line.listener.in_turn:
            self._line.listener.release()  # the silence that would end the turn is not coming

    def _hear(self, samples: Samples) -> None:
        if not (self._line.closed or self._microphone.is_muted):
            self._line.hear(samples)

    async def _write(self) -> None:
        assert self._link.voice
        while True:
            match message := await self._line.outgoing.get():
                case Flush():
                    self._link.voice.flush()
                case Send(packet):
                    if isinstance(packet, Peers):
                        self._peers.put_nowait(packet.peers)
                    await self._link.send(packet.topic, packet.payload())
                case Ended("reconnect"):
                    raise Displaced
                case Ended(reason):
                    self._is_final = True
                    await self._link.send(CallEnd.topic, {"reason": reason, "message": message_for(reason)})
                    return
                case _:
                    await self._link.voice.play(message)

    async def _mirror(self) -> None:
        """Apart from the writing, because a stand-in takes a moment to connect and Delta's voice must not wait."""
        while True:
            peers = await self._peers.get()
            if self._peers.empty():
                await self._link.mirror(peers)
                for identity, stand_in in self._link.stand_ins.items():
                    if stand_in.track and (other := self._live.lines.get(identity)):
                        other.overhearers[self._link.name] = stand_in.track.relay
