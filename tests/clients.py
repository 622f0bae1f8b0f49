"""A person and an agent that use only the public contract."""

import asyncio
import contextlib
import json
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import numpy as np

RATE_HZ = 24_000
FRAME = 960
ROOM_NOISE = 0.0005
AUDIBLE = 0.01
ECHO_DELAY = int(0.15 * RATE_HZ)


async def until(condition, timeout_s=30):
    async with asyncio.timeout(timeout_s):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    return result


async def events_of(stream):
    async for line in stream.content:
        if line.startswith(b"data:"):
            yield json.loads(line[5:])


async def guest_of(phone):
    link = urlsplit(phone.call["guestUrl"])
    guest = {"room": link.path.split("/")[-1], "code": link.query.partition("=")[2], "name": "Gil"}
    return await phone.person.ok("POST", "/voice/guests", guest)


@dataclass
class Reply:
    status: int
    body: Any


class Api:
    def __init__(self, http, url, key=""):
        self.http, self.url, self.key = http, url, key
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def ask(self, method, path, body=None, headers=None, **options):
        headers = self.headers | (headers or {})
        async with self.http.request(method, self.url + path, json=body, headers=headers, **options) as reply:
            return Reply(reply.status, await (reply.json() if "json" in reply.content_type else reply.text()))

    async def ok(self, method, path, body=None, **options):
        reply = await self.ask(method, path, body, **options)
        assert reply.status == 200, reply
        return reply.body


class Person(Api):
    async def reserve(self, **options):
        return await self.ok("POST", "/voice/calls", options)

    def socket(self, call, **options):
        return self.http.ws_connect(f"{self.url}/ws/voice/{call['callId']}?ticket={call['ticket']}", **options)

    async def record(self, call):
        return await self.ok("GET", f"/voice/calls/{call['callId']}")

    async def prefer(self, **settings):
        revision = (await self.ok("GET", "/auth/me/voice"))["revision"]
        await self.ok("PATCH", "/auth/me/voice", {"expectedRevision": revision, **settings})

    @contextlib.asynccontextmanager
    async def calling(self, call=None, **options):
        call = call or await self.reserve(**options)
        async with self.socket(call) as socket:
            phone = Phone(self, socket, call)
            tasks = [asyncio.create_task(job) for job in (phone.send_frames(), phone.receive_frames())]
            try:
                await until(lambda: phone.frames_of("ready"))
                yield phone
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)


class Phone:
    """A microphone and a loudspeaker, both in real time."""

    def __init__(self, person, socket, call):
        self.person, self.socket, self.call = person, socket, call
        self.frames = []
        self.received = []  # every piece of sound, played or not
        self.audible_at = []  # when each audible piece began to play
        self.echo_gain = 0.0
        self.noise_level = ROOM_NOISE
        self.playing = True
        self.skims = False  # then all that comes counts as played at once
        self._microphone = self._speaker = np.zeros(0, np.float32)
        self._echo = np.zeros(ECHO_DELAY, np.float32)
        self._played = 0
        self._next_frame_at = self.speaker_free_at = time.monotonic()

    @property
    def played_s(self):
        return self._played / RATE_HZ

    def frames_of(self, kind):
        return [frame for frame in self.frames if frame["type"] == kind]

    def topic(self, name):
        return [frame["payload"] for frame in self.frames if frame.get("topic") == name]

    def lines(self, role):
        return [line for line in self.topic("transcript") if line["role"] == role and line["final"]]

    async def speak(self, sound):
        """Returns when it began and when it ended."""
        began = self._next_frame_at - FRAME / RATE_HZ
        self._microphone = sound
        await until(lambda: not len(self._microphone), len(sound) / RATE_HZ + 30)
        return began, began + len(sound) / RATE_HZ

    async def type(self, text):
        await self.socket.send_json({"type": "text", "text": text})

    async def data(self, topic, payload):
        await self.socket.send_json({"type": "data", "topic": topic, "payload": payload})

    async def play_for(self, seconds):
        goal_s = self.played_s + seconds
        await until(lambda: self.played_s >= goal_s)

    async def hang_up(self):
        await self.socket.send_json({"type": "hangup"})
        return (await until(lambda: self.frames_of("ended")))[0]

    async def invite(self, label="Tester", url=None, strict=True, **fields):
        """An agent in this call, with Delta's greeting out of the way."""
        api = Api(self.person.http, url or self.person.url)
        joined = await api.ok(
            "POST", "/api/bridge/join", {"invite_url": self.call["inviteUrl"], "label": label, **fields}
        )
        agent = Agent(api.http, api.url, joined["session"])
        agent.joined = joined
        if strict:
            await agent.send("operator.mode", {"mode": "strict"})
        await until(lambda: any(peer["name"] == label for peers in self.topic("room.peers") for peer in peers["peers"]))
        return agent

    async def send_frames(self):
        noise = np.random.default_rng(0)
        while True:
            self._next_frame_at += FRAME / RATE_HZ  # a frame leaves once its last sample is captured
            await asyncio.sleep(self._next_frame_at - time.monotonic())
            voice, self._microphone = np.split(self._microphone, [FRAME])
            played, self._speaker = np.split(self._speaker, [FRAME if self.playing else 0])
            echo, self._echo = np.split(np.concatenate([self._echo, played, np.zeros(FRAME - len(played))]), [FRAME])
            frame = noise.normal(0, self.noise_level, FRAME) + self.echo_gain * echo
            frame[: len(voice)] += voice
            await self.socket.send_bytes((frame.clip(-1, 1) * 32767).astype("<i2").tobytes())
            await self._count_as_played(played)

    async def receive_frames(self):
        async for message in self.socket:
            if message.type == aiohttp.WSMsgType.BINARY:
                sound = np.frombuffer(message.data, "<i2") / 32768
                await self._count_as_played(sound) if self.skims else self._queue(sound)
                continue
            self.frames.append(frame := {**message.json(), "at": time.monotonic()})
            if frame["type"] == "flush":
                self._speaker, dropped = np.split(self._speaker, [0])
                self.speaker_free_at = frame["at"]
                self.audible_at = [at for at in self.audible_at if at <= frame["at"]]
                await self._count_as_played(dropped)

    async def _count_as_played(self, sound):
        if len(sound):
            self._played += len(sound)
            await self.socket.send_json({"type": "played", "ms": self._played * 1000 // RATE_HZ})

    def _queue(self, sound):
        starts = max(time.monotonic(), self.speaker_free_at)
        self.speaker_free_at = starts + len(sound) / RATE_HZ
        self._speaker = np.concatenate([self._speaker, sound])
        self.received.append(sound)
        if len(loud := np.flatnonzero(np.abs(sound) > AUDIBLE)):
            self.audible_at.append(starts + loud[0] / RATE_HZ)


class Agent(Api):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.answers = []

    async def post(self, name, /, **body):
        return await self.ask("POST", f"/api/bridge/{name}", body)

    async def do(self, name, /, **body):
        return await self.ok("POST", f"/api/bridge/{name}", body)

    async def say(self, text, **fields):
        return (await self.do("say", text=text, **fields))["seq"]

    async def send(self, topic, payload):
        return await self.do("send", topic=topic, payload=payload, force=True)

    async def poll(self, wait_s=0, **query):
        self.answers.append(await self.ok("GET", "/api/bridge/next", params={"timeout": wait_s, **query}))
        return self.answers[-1]

    async def next(self, kind="user"):
        async with asyncio.timeout(60):
            while (event := await self.poll(50))["type"] != kind:
                assert event["type"] != "ended", event
        return event

    def states(self, seq):
        return [status for answer in self.answers for status in answer.get("say_status", []) if status["seq"] == seq]

    async def status_of(self, seq, state):
        async with asyncio.timeout(60):
            while not (found := [status for status in self.states(seq) if status["state"] == state]):
                await self.poll(0.05)
        return found[0]
