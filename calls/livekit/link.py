"""The gateway's connections to one LiveKit room, for as long as they all hold."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass

from django.conf import settings
from livekit import rtc
from livekit.rtc.participant import PublishDataError, PublishTrackError
from pydantic_core import from_json

from calls.livekit import server, tokens
from calls.livekit.sound import Track
from calls.operators.requests import LARGEST_PACKET_BYTES
from calls.room.allowance import Allowance
from calls.room.packets import Json, Notice
from calls.room.roster import DELTA
from voicehook.background import spawn
from voicehook.refusal import Refusal

CONNECT_WITHIN_S = 8
MOST_UNREAD = 200
LARGEST_SENT_BYTES = 60_000  # a data channel breaks at 64 KiB
LAST_PACKETS_S = 0.2  # news of a departure takes another path than data, and may overtake it
CHAT_TOPIC = "lk.chat"  # what LiveKit's own components send


class Lost(Exception):
    pass


@dataclass(frozen=True)
class Packet:
    topic: str
    data: bytes
    receiver: str  # Delta, or a stand-in

    def payload(self) -> Json:
        if len(self.data) > LARGEST_PACKET_BYTES:
            raise Refusal(413, "too_large", f"A packet holds at most {LARGEST_PACKET_BYTES} bytes.")
        with contextlib.suppress(ValueError):
            if isinstance(payload := from_json(self.data, allow_inf_nan=False), dict):
                return payload
        raise Refusal(422, "invalid", "A packet holds one JSON object.")


@dataclass(frozen=True)
class Microphone:
    track: rtc.Track | None
    is_muted: bool


class MicrophoneChanged:
    pass


@dataclass(frozen=True)
class Departure:
    is_final: bool  # it left, and did not merely lose its connection


@dataclass(frozen=True)
class StandIn:
    room: rtc.Room
    track: Track | None
    relaying: asyncio.Task[None] | None


@contextlib.contextmanager
def _failure_as_loss() -> Iterator[None]:
    try:
        yield
    except (rtc.ConnectError, PublishDataError, PublishTrackError, TimeoutError):
        raise Lost from None


def is_person(peer: Json) -> bool:
    return not peer["operator"] and peer["identity"] != DELTA


class Link:
    def __init__(self, name: str, identity: str, *, has_sound: bool) -> None:
        """`identity` is the participant's. Nobody else has a token for the room, so all that arrives is theirs."""
        self.name, self._identity = name, identity
        self.voice = Track() if has_sound else None
        self.stand_ins: dict[str, StandIn] = {}
        self.people: list[str] = []  # those stand-ins that are for people
        self.is_heard = asyncio.Event()  # the participant has subscribed to Delta's voice
        self._delta = rtc.Room()
        self._rooms: set[rtc.Room] = set()
        self._events: asyncio.Queue[Packet | MicrophoneChanged | Departure] = asyncio.Queue()
        self._overflow = Allowance(1, 10, "")
        self._arrived, self._lost = asyncio.Event(), asyncio.Event()

    async def open(self, methods: Mapping[str, Callable[[Packet], Awaitable[Json]]]) -> None:
        await server.create_room(self.name)
        on = self._delta.on
        on("participant_active", self._greet)
        on("participant_disconnected", self._part)
        on("local_track_subscribed", lambda _: self.is_heard.set())
        on("track_published", lambda _, participant: self._greet(participant))
        for event in ("track_subscribed", "track_unsubscribed", "track_muted", "track_unmuted"):
            on(event, lambda *_: self._take(MicrophoneChanged()))
        self._delta.register_text_stream_handler(CHAT_TOPIC, lambda reader, _: self._take_chat(reader))
        await self._connect(self._delta, DELTA, tokens.for_delta(self.name), self.voice)
        for name, method in methods.items():
            self._offer(name, method)
        for participant in self._delta.remote_participants.values():
            if participant.state == rtc.ParticipantState.PARTICIPANT_STATE_ACTIVE:
                self._greet(participant)

    async def close(self) -> None:
        tracks = [self.voice, *(stand_in.track for stand_in in self.stand_ins.values())]
        for stand_in in self.stand_ins.values():
            if stand_in.relaying:
                stand_in.relaying.cancel()
        await asyncio.gather(*map(self._disconnect, list(self._rooms)), *(track.close() for track in tracks if track))

    @property
    def has_participant(self) -> bool:
        return self._arrived.is_set()

    @property
    def microphone(self) -> Microphone:
        participant = self._delta.remote_participants.get(self._identity)
        heard = [each for each in participant.track_publications.values() if each.track] if participant else []
        return Microphone(heard[-1].track, heard[-1].muted) if heard else Microphone(None, True)

    async def arrival(self) -> None:
        await self._arrived.wait()

    async def hold(self) -> None:
        await self._lost.wait()
        raise Lost

    async def events(self) -> AsyncIterator[Packet | MicrophoneChanged | Departure]:
        while True:
            yield await self._events.get()

    async def send(self, topic: str, payload: Json, sender: str = DELTA) -> None:
        if len(data := json.dumps(payload, ensure_ascii=False).encode()) > LARGEST_SENT_BYTES:
            return await self.refuse(Refusal(413, "too_large", f"A packet on {topic} was too large for WebRTC."))
        room = self.stand_ins[sender].room if sender in self.stand_ins else self._delta
        with _failure_as_loss():
            return await room.local_participant.publish_data(data, topic=topic, destination_identities=[self._identity])

    async def refuse(self, refusal: Refusal) -> None:
        """A packet has no reply, so its refusal is a notice."""
        await self.send(Notice.topic, Notice(refusal.reason, refusal.detail).payload())

    async def mirror(self, peers: list[Json]) -> None:
        """Makes the stand-ins match these members of the call. One caller at a time."""
        wanted = {peer["identity"]: peer for peer in peers if peer["identity"] not in (DELTA, self._identity)}
        for identity in self.stand_ins.keys() - wanted.keys():
            await self._dismiss(self.stand_ins.pop(identity))
        for identity, peer in wanted.items():
            if identity not in self.stand_ins:
                await self._add_stand_in(peer)
            local = self.stand_ins[identity].room.local_participant
            if local.attributes != peer["attributes"]:
                await local.set_attributes(peer["attributes"])
            if local.name != peer["name"]:
                await local.set_name(peer["name"])
        self.people = [identity for identity, peer in wanted.items() if is_person(peer)]

    async def _add_stand_in(self, peer: Json) -> None:
        room, track = rtc.Room(), Track() if self.voice and is_person(peer) else None
        token = tokens.for_stand_in(self.name, peer["identity"], peer["name"], peer["attributes"])
        try:
            await self._connect(room, peer["identity"], token, track)
        except asyncio.CancelledError:  # the link may go on, and want this stand-in again
            await self._disconnect(room)
            raise
        self.stand_ins[peer["identity"]] = StandIn(room, track, spawn(track.keep_relaying()) if track else None)

    async def _dismiss(self, stand_in: StandIn) -> None:
        if stand_in.relaying:
            stand_in.relaying.cancel()
        await self._disconnect(stand_in.room)
        if stand_in.track:
            await stand_in.track.close()

    async def _connect(self, room: rtc.Room, identity: str, token: str, track: Track | None) -> None:
        def lose(*_: object) -> None:
            if room in self._rooms:
                self._lost.set()

        self._rooms.add(room)
        room.on("data_received", lambda packet: self._take(Packet(packet.topic or "", packet.data, identity)))
        room.on("disconnected", lose)
        room.on("reconnecting", lose)  # the library would try for minutes, and nobody would be told
        limits = rtc.DataStreamOptions(max_payload_byte_length=LARGEST_PACKET_BYTES)
        with _failure_as_loss():
            async with asyncio.timeout(CONNECT_WITHIN_S):
                await room.connect(settings.LIVEKIT_URL, token, rtc.RoomOptions(False, data_stream=limits))
                if track:
                    await track.publish(room)

    async def _disconnect(self, room: rtc.Room) -> None:
        self._rooms.discard(room)
        await asyncio.wait([spawn(room.disconnect())], timeout=1)

    def _offer(self, name: str, method: Callable[[Packet], Awaitable[Json]]) -> None:
        async def answer(invocation: rtc.RpcInvocationData) -> str:
            return json.dumps(await method(Packet(name, invocation.payload.encode(), DELTA)), ensure_ascii=False)

        self._delta.local_participant.register_rpc_method(name, answer)

    def _greet(self, participant: rtc.RemoteParticipant) -> None:
        if participant.identity == self._identity:
            self._arrived.set()
            for publication in participant.track_publications.values():
                publication.set_subscribed(True)

    def _part(self, participant: rtc.RemoteParticipant) -> None:
        if participant.identity == self._identity and self._arrived.is_set():
            self._arrived.clear()
            departure = Departure(participant.disconnect_reason == rtc.DisconnectReason.CLIENT_INITIATED)
            asyncio.get_running_loop().call_later(LAST_PACKETS_S, self._events.put_nowait, departure)

    def _take(self, event: Packet | MicrophoneChanged) -> None:
        if self._events.qsize() < MOST_UNREAD:
            self._events.put_nowait(event)
        elif self._overflow.allows(now := asyncio.get_running_loop().time()):
            self._overflow.spend(now)
            spawn(self.refuse(Refusal(429, "flood", "Packets came faster than they could be read. Some are lost.")))

    def _take_chat(self, reader: rtc.TextStreamReader) -> None:
        async def read() -> None:
            with contextlib.suppress(TimeoutError, rtc.StreamError):
                text = await asyncio.wait_for(reader.read_all(), CONNECT_WITHIN_S)
                return self._take(Packet(CHAT_TOPIC, json.dumps({"text": text}, ensure_ascii=False).encode(), DELTA))
            return await self.refuse(Refusal(413, "too_large", f"A message holds {LARGEST_PACKET_BYTES} bytes."))

        spawn(read())
