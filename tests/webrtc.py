"""A real LiveKit server on loopback, and clients that use only LiveKit's own library."""

import asyncio
import contextlib
import json
import logging
import shutil
import socket
import subprocess
import time
import urllib.request

import numpy as np
import pytest
from livekit import api, rtc

from tests.clients import AUDIBLE, RATE_HZ, Phone, until
from tests.processes import free_port, running, wait_for

KEY, SECRET = "test-key", "a secret for tests, long enough for HS256"
FRAME = RATE_HZ // 100

logging.getLogger("livekit").setLevel(logging.CRITICAL)

# LiveKit tells its clients of public STUN servers unless it is given one. This one never answers.
NO_STUN = socket.socket(type=socket.SOCK_DGRAM)
NO_STUN.bind(("127.0.0.1", 0))


class LiveKit:
    def __init__(self, webhook=None):
        self._program = shutil.which("livekit-server") or pytest.skip("needs livekit-server on the PATH")
        port = free_port()
        self.url = f"ws://127.0.0.1:{port}"
        self.settings = {"LIVEKIT_URL": self.url, "LIVEKIT_API_KEY": KEY, "LIVEKIT_API_SECRET": SECRET}
        self._config = {
            "port": port,
            "bind_addresses": ["127.0.0.1"],
            "keys": {KEY: SECRET},
            "webhook": {"api_key": KEY, "urls": [webhook] if webhook else []},
            "rtc": {
                "udp_port": free_port(),
                "tcp_port": 0,
                "node_ip": "127.0.0.1",
                "use_external_ip": False,
                "enable_loopback_candidate": True,
                "ips": {"includes": ["127.0.0.1/32"]},
                "use_ice_lite": True,  # it only answers, and so probes no client's addresses
                "stun_servers": [f"127.0.0.1:{NO_STUN.getsockname()[1]}"],
            },
        }
        self._running = contextlib.ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = self._program, "--config-body", json.dumps(self._config)
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": {}}
        process = self._running.enter_context(running(*command, **quietly))
        wait_for(lambda: urllib.request.urlopen(self.url.replace("ws", "http")).close() is None, process)

    def kill(self):
        self._running.close()

    async def rooms_of(self, slug):
        async with api.LiveKitAPI(self.url, KEY, SECRET) as client:
            listed = await client.room.list_rooms(api.ListRoomsRequest())
        return [room.name for room in listed.rooms if room.name.startswith(slug)]


class Participant(Phone):
    """Keeps what arrives as a phone does. `heard` has the sound of each identity."""

    def __init__(self, person, call, admission):
        super().__init__(person, None, call)
        self.admission, self.room, self.heard = admission, rtc.Room(), {}
        self.tasks = []
        self.room.on("data_received", self._note)
        self.room.on("track_subscribed", self._listen_to)

    @property
    def others(self):
        return {each.name: each for each in self.room.remote_participants.values()}

    def sound_of(self, identity):
        return np.concatenate(self.heard[identity])

    async def data(self, topic, payload, to=()):
        packet = payload if isinstance(payload, bytes) else json.dumps(payload)
        await self.room.local_participant.publish_data(packet, topic=topic, destination_identities=list(to))

    async def type(self, text):
        await self.data("vh.control", {"type": "text", "text": text})

    async def hang_up(self):
        await self.data("vh.control", {"type": "hangup"})
        return (await until(lambda: self.topic("call_end")))[0]

    async def ask(self, method, payload):
        perform = self.room.local_participant.perform_rpc
        return json.loads(await perform(destination_identity="delta", method=method, payload=json.dumps(payload)))

    async def notice(self, kind):
        return (await until(lambda: [each for each in self.topic("operator.notice") if each["kind"] == kind]))[-1]

    async def open_microphone(self):
        source = rtc.AudioSource(RATE_HZ, 1, 0)  # with no queue, so that a frame leaves when it is captured
        self.track = rtc.LocalAudioTrack.create_audio_track("microphone", source)
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE)
        await self.room.local_participant.publish_track(self.track, options)
        self.tasks.append(asyncio.create_task(self._capture(source)))

    async def speak(self, sound):
        began, self._microphone = self._next_frame_at - FRAME / RATE_HZ, sound
        await until(lambda: not len(self._microphone), len(sound) / RATE_HZ + 30)
        return began, began + len(sound) / RATE_HZ

    async def _capture(self, source):
        noise, self._next_frame_at = np.random.default_rng(0), time.monotonic()
        while True:
            self._next_frame_at += FRAME / RATE_HZ
            await asyncio.sleep(self._next_frame_at - time.monotonic())
            voice, self._microphone = np.split(self._microphone, [FRAME])
            frame = noise.normal(0, self.noise_level, FRAME)
            frame[: len(voice)] += voice
            await source.capture_frame(rtc.AudioFrame((frame * 32767).astype("<i2").tobytes(), RATE_HZ, 1, FRAME))

    def _note(self, packet):
        sender = packet.participant and packet.participant.identity
        self.frames.append({"type": "data", "topic": packet.topic, "payload": json.loads(packet.data), "from": sender})

    def _listen_to(self, track, _, participant):
        self.tasks.append(asyncio.create_task(self._listen(track, participant.identity)))

    async def _listen(self, track, identity):
        async with contextlib.aclosing(rtc.AudioStream(track, sample_rate=RATE_HZ, frame_size_ms=20)) as stream:
            async for event in stream:
                sound = np.frombuffer(event.frame.data, "<i2").astype(np.float32) / 32768
                self.heard.setdefault(identity, []).append(sound)
                if identity == "delta" and np.abs(sound).max() > AUDIBLE:
                    self.speaker_free_at = time.monotonic()
                    self.audible_at.append(self.speaker_free_at)


@contextlib.asynccontextmanager
async def connected(person, call, admission):
    participant = Participant(person, call, admission)
    await participant.room.connect(admission["url"], admission["token"])
    try:
        yield participant
    finally:
        for task in participant.tasks:
            task.cancel()
        await asyncio.gather(*participant.tasks, return_exceptions=True)
        await asyncio.wait([asyncio.create_task(participant.room.disconnect())], timeout=5)


def agent_query(call, **fields):
    room, code = call["inviteUrl"].rpartition("/r/")[2].split("?invite=")
    return {"room": room, "op_invite": code, "name": "Ada", "model": "m1", **fields}


async def guest_ticket(person, call, name="Grace"):
    room, code = call["guestUrl"].rpartition("/r/")[2].split("?guest=")
    return await person.ok("POST", "/voice/guests", {"room": room, "code": code, "name": name})


def ticket_query(ticket):
    return {"call_id": ticket["callId"], "ticket": ticket["ticket"]}


@contextlib.asynccontextmanager
async def calling_over_webrtc(person, call=None, ticket=None):
    call = call or await person.reserve()
    admission = await person.ok("GET", "/api/token", params=ticket_query(ticket or call))
    async with connected(person, call, admission) as participant:
        await participant.open_microphone()
        await until(lambda: participant.topic("room.peers"))
        yield participant


@contextlib.asynccontextmanager
async def agent_over_webrtc(person, call, **fields):
    admission = await person.ok("GET", "/api/token", params=agent_query(call, **fields))
    async with connected(person, call, admission) as participant:
        yield participant
