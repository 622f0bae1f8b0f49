"""Twilio's calls, TwiML and media streams. A test plays whoever is at the telephone."""

import asyncio
import base64
import collections
import contextlib
import io
import itertools
import secrets
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import soundfile
import soxr
from aiohttp import web
from defusedxml import ElementTree
from twilio.request_validator import RequestValidator

from calls.models import Carrier
from tests.clients import AUDIBLE, RATE_HZ, ROOM_NOISE, Reply, until
from tests.providers.stand_in import StandIn
from voicehook.database import in_database

PUBLIC_URL = "https://voicehook.test"  # what is signed; requests go to the server's own address, as through a proxy
ACCOUNT_SID, OWN_NUMBER = "AC" + "0" * 32, "+12025550100"
WIRE_HZ, FRAME = 8000, 160
RAW = {"format": "RAW", "subtype": "ULAW"}


def encoded(sound):
    """By libsndfile, so that the server's codec is checked against another."""
    soundfile.write(file := io.BytesIO(), sound.clip(-1, 1), WIRE_HZ, **RAW)
    return file.getvalue()


def decoded(codes):
    return soundfile.read(io.BytesIO(codes), samplerate=WIRE_HZ, channels=1, dtype="float32", **RAW)[0]


class Twilio(StandIn):
    kind, key = "twilio", "right-auth-token"

    def __init__(self, http, server_url=""):
        super().__init__()
        self.http, self.server_url = http, server_url
        self.calls, self.currency = [], "USD"
        self.number = {"sid": "PN" + "0" * 32, "phone_number": OWN_NUMBER, "voice_url": "", "status_callback": ""}
        self.loses_answer = False  # it places the call, and the connection drops before it has said so

    def routes(self):
        base = f"/2010-04-01/Accounts/{ACCOUNT_SID}"
        return [
            web.post(f"{base}/Calls.json", self._create),
            web.route("*", base + "/Calls/{sid}.json", self._fetch_or_update),
            web.get(f"{base}/IncomingPhoneNumbers.json", self._numbers),
            web.post(base + "/IncomingPhoneNumbers/{sid}.json", self._configure),
        ]

    def takes(self, headers):
        return (
            headers.get("Authorization") == f"Basic {base64.b64encode(f'{ACCOUNT_SID}:{self.key}'.encode()).decode()}"
        )

    def error(self, status):
        return {"code": 20003 if status == 401 else 21215, "message": "Refused: +12025550143", "status": status}

    async def __aexit__(self, *details):
        for call in self.calls:
            await call.stop()
        await super().__aexit__(*details)

    async def add(self, **fields):
        row = {"account_sid": ACCOUNT_SID, "auth_token": self.key, "number": OWN_NUMBER, "countries": "DE US"}
        return (await in_database(Carrier.objects.update_or_create, row | fields, pk=1))[0]

    async def ringing(self, count=1):
        """The newest call, once there are so many."""
        await until(lambda: len(self.calls) >= count)
        return self.calls[-1]

    async def dial_in(self, caller):
        asked = {"From": caller, "To": OWN_NUMBER, "Url": f"{PUBLIC_URL}/telephone/incoming"}
        self.calls.append(call := PhoneCall(self, asked | {"StatusCallback": f"{PUBLIC_URL}/telephone/status"}))
        return call.answer()

    def signed(self, url, fields, key=None):
        return {"X-Twilio-Signature": RequestValidator(key or self.key).compute_signature(url, fields)}

    async def post(self, url, fields, headers=None):
        headers = self.signed(url, fields) if headers is None else headers
        here = self.server_url + urlsplit(url).path
        async with self.http.post(here, data=fields, headers=headers, allow_redirects=False) as reply:
            return Reply(reply.status, await reply.text())

    def socket(self, url, key=None):
        return self.http.ws_connect(self.server_url + urlsplit(url).path, headers=self.signed(url, {}, key))

    async def _create(self, request):
        asked = dict(await request.post())
        assert asked["From"] == OWN_NUMBER
        self.calls.append(call := PhoneCall(self, asked))
        if self.loses_answer:
            request.transport.abort()
        return web.json_response(call.resource, status=201)

    async def _fetch_or_update(self, request):
        (call,) = (call for call in self.calls if call.sid == request.match_info["sid"])
        if (await request.post()).get("Status") == "completed":
            await call.finish("completed" if call.status == "in-progress" else "canceled")
        return web.json_response(call.resource)

    async def _numbers(self, request):
        found = [self.number] * (request.query["PhoneNumber"] == OWN_NUMBER)
        return web.json_response({"incoming_phone_numbers": found, "next_page_uri": None, "page": 0, "uri": ""})

    async def _configure(self, request):
        form = await request.post()
        self.number |= {"voice_url": form["VoiceUrl"], "status_callback": form["StatusCallback"]}
        return web.json_response(self.number)


class PhoneCall:
    def __init__(self, twilio, asked):
        self.twilio, self.asked, self.sid = twilio, asked, f"CA{secrets.token_hex(16)}"
        self.status, self.seconds, self.price = "ringing", 61, None  # the last two are what it will have cost
        self.reports = True  # or else the callback of its end is lost
        self.repeats = False  # then every request is sent twice at once
        self.skims = False  # then all that comes counts as played at once
        self.said = []  # by the carrier's own voice
        self.stream = None  # its address and parameters
        self.received, self.audible_at, self.clears = [], [], []
        self.speaker_free_at = self._next_frame_at = time.monotonic()
        self.is_over = False
        self._keys, self._marks = asyncio.Queue(), collections.deque()
        self._microphone, self._numbers = np.zeros(0, np.float32), itertools.count(1)
        self._socket = self._task = None

    @property
    def resource(self):
        duration = str(self.seconds * (self.status == "completed")) if self.status not in OPEN else None
        price = {"price": self.price, "price_unit": self.twilio.currency}
        return {"sid": self.sid, "status": self.status, "duration": duration, **price}

    @property
    def fields(self):
        return {"AccountSid": ACCOUNT_SID, "CallSid": self.sid, "From": self.asked["From"], "To": self.asked["To"]}

    @property
    def heard(self):
        """All that has come down the stream, at the line's rate."""
        return soxr.resample(np.concatenate(self.received), WIRE_HZ, RATE_HZ)

    def frames_of(self, kind):
        return [{"at": at} for at in self.clears if kind == "flush"]

    def answer(self, by="human"):
        self.status = "in-progress"
        verdict = {"AnsweredBy": by} if "MachineDetection" in self.asked else {}
        self._task = asyncio.create_task(self._run(self.asked["Url"], verdict))
        return self

    def key_in(self, *entries):
        """One for each prompt. An empty one lets it time out."""
        for digits in entries:
            self._keys.put_nowait(digits)
        return self

    async def connected(self):
        await until(lambda: self.received or self._task.done())
        assert self.received, (self._task.result(), self.said)
        return self

    async def over(self):
        await until(lambda: self.is_over or (self._task and self._task.done() and self._task.result()))
        return self

    async def press(self, digit):
        await self._send("dtmf", dtmf={"track": "inbound_track", "digit": digit})

    async def speak(self, sound):
        """`sound` is at the line's rate. Returns when it began and when it ended."""
        began = self._next_frame_at - FRAME / WIRE_HZ
        self._microphone = soxr.resample(sound, RATE_HZ, WIRE_HZ)
        await until(lambda: not len(self._microphone), len(sound) / RATE_HZ + 30)
        return began, began + len(sound) / RATE_HZ

    async def finish(self, status="completed"):
        if self.status not in OPEN:
            return
        self.status = status
        if self._socket:
            await self._send("stop", stop={"accountSid": ACCOUNT_SID, "callSid": self.sid})
            await self._socket.close()
        if self.reports:
            await self.report(status, CallDuration=self.resource["duration"])
        self.is_over = True

    hang_up = finish

    async def report(self, status, **fields):
        fields |= {"CallStatus": status, "SequenceNumber": str([*OPEN, status].index(status))}
        return await self._ask(self.asked["StatusCallback"], fields)

    async def stop(self):
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def _ask(self, url, fields):
        copies = (self.twilio.post(url, self.fields | fields) for _ in range(1 + self.repeats))
        replies = await asyncio.gather(*copies)
        assert {reply.status for reply in replies} == {200}, replies
        return ElementTree.fromstring(replies[-1].body)

    async def _run(self, url, fields):
        verbs = list(await self._ask(url, {"CallStatus": self.status, **fields}))
        while verbs and self.status in OPEN:
            verb = verbs.pop(0)
            self.said += [say.text for say in verb.iter("Say")]
            if verb.tag == "Gather":
                digits = (await self._keys.get())[: int(verb.get("numDigits", 99))].removesuffix("#")
                if digits or verb.get("actionOnEmptyResult") == "true":
                    verbs = list(await self._ask(verb.get("action"), {"Digits": digits}))
            elif verb.tag == "Redirect":
                verbs = list(await self._ask(verb.text, {}))
            elif verb.tag == "Connect":
                parameters = {each.get("name"): each.get("value") for each in verb.iter("Parameter")}
                self.stream = SimpleNamespace(url=verb.find("Stream").get("url"), parameters=parameters)
                await self._carry()
            elif verb.tag in ("Hangup", "Reject"):
                await self.finish("completed" if verb.tag == "Hangup" else "no-answer")
        await self.finish()

    def start_event(self):
        media = {"encoding": "audio/x-mulaw", "sampleRate": WIRE_HZ, "channels": 1}
        names = {"streamSid": f"MZ{self.sid[2:]}", "accountSid": ACCOUNT_SID, "callSid": self.sid}
        start = {**names, "tracks": ["inbound"], "customParameters": self.stream.parameters, "mediaFormat": media}
        return {"event": "start", "sequenceNumber": "1", "start": start, "streamSid": names["streamSid"]}

    async def _carry(self):
        assert self.stream.url.startswith("wss://")
        assert not urlsplit(self.stream.url).query
        async with self.twilio.socket(self.stream.url) as self._socket:
            await self._socket.send_json({"event": "connected", "protocol": "Call", "version": "1.0.0"})
            await self._socket.send_json(self.start_event())
            sending = asyncio.create_task(self._send_frames())
            try:
                async for message in self._socket:
                    await self._take(message.json())
            finally:
                sending.cancel()

    async def _take(self, event):
        assert event["streamSid"] == f"MZ{self.sid[2:]}"
        now = time.monotonic()
        if event["event"] == "media":
            self.received.append(sound := decoded(base64.b64decode(event["media"]["payload"])))
            starts = max(now, self.speaker_free_at)
            self.speaker_free_at = starts + len(sound) / WIRE_HZ * (not self.skims)
            self.audible_at += [starts + at / WIRE_HZ for at in np.flatnonzero(np.abs(sound) > AUDIBLE)[:1]]
        elif event["event"] == "mark":
            self._marks.append((self.speaker_free_at, event["mark"]))
        else:
            assert event["event"] == "clear"
            self.clears.append(now)
            self.speaker_free_at, self.audible_at = now, [at for at in self.audible_at if at <= now]
            await self._return_marks(float("inf"))

    async def _return_marks(self, played_to):
        while self._marks and self._marks[0][0] <= played_to:
            await self._send("mark", mark=self._marks.popleft()[1])

    async def _send_frames(self):
        noise, self._next_frame_at = np.random.default_rng(0), time.monotonic()
        for chunk in itertools.count(1):
            self._next_frame_at += FRAME / WIRE_HZ
            await asyncio.sleep(self._next_frame_at - time.monotonic())
            voice, self._microphone = np.split(self._microphone, [FRAME])
            frame = noise.normal(0, ROOM_NOISE, FRAME)
            frame[: len(voice)] += voice
            media = {"track": "inbound", "chunk": str(chunk), "timestamp": str(20 * chunk)}
            await self._send("media", media=media | {"payload": base64.b64encode(encoded(frame)).decode()})
            await self._return_marks(time.monotonic())

    async def _send(self, event, **fields):
        numbered = {"event": event, "sequenceNumber": str(next(self._numbers)), "streamSid": f"MZ{self.sid[2:]}"}
        with contextlib.suppress(ConnectionError, aiohttp.ClientError):
            await self._socket.send_json(numbered | fields)


OPEN = ("queued", "ringing", "in-progress")
