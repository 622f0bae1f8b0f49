"""A person's side of one call, which rejoins as the page does."""

import asyncio
import contextlib
import time

from tests.bench.faults.book import MARK
from tests.bench.faults.network import NO_ANSWER, PAUSE_S
from tests.clients import Phone
from voicehook.background import first_of

PING_EVERY_S, DEAD_AFTER_S = 2, 14


async def within(seconds, condition, clock=time.monotonic):
    deadline = clock() + seconds
    while not condition() and clock() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    return condition()


def speech_mark(name, at):
    """Speech can carry no mark, so it is known by its speaker and its second."""
    return f"speech{name.removeprefix('person')}{int(at)}"


class Line:
    def __init__(self, person, call):
        self._person, self.call, self._phone = person, call, None
        self.whose = f"{person.name} in call {call['callId']}"
        self.is_over, self.shown_microusd, self.began_at = False, 0, time.monotonic()

    @contextlib.asynccontextmanager
    async def held(self):
        """Hangs up afterwards, as often as it takes."""
        staying = asyncio.create_task(self._stay())
        try:
            yield self
            while not staying.done():
                await self._send({"type": "hangup"})
                await asyncio.wait([staying], timeout=2)
            staying.result()
        finally:
            staying.cancel()
            self.ended_at = time.monotonic()

    async def connected(self):
        await within(float("inf"), lambda: self.is_over or (self._phone and self._phone.frames_of("ready")))
        return not self.is_over

    async def type(self, text):
        """Its line in the transcript acknowledges it."""
        if await self.connected():
            phone = self._phone
            await self._send({"type": "text", "text": text})
            await within(10, lambda: phone is not self._phone or text in [line["text"] for line in phone.lines("user")])
            self._take_note(phone)

    async def speak(self, sound):
        if await self.connected():
            phone, heard = self._phone, len(self._phone.lines("user"))
            speaking = asyncio.create_task(phone.speak(sound))
            await within(6, lambda: phone is not self._phone or len(phone.lines("user")) > heard)
            speaking.cancel()

    async def _send(self, frame):
        with contextlib.suppress(*NO_ANSWER):
            if self._phone:
                await self._phone.socket.send_json(frame)

    async def _stay(self):
        admission, path = self.call, f"/voice/calls/{self.call['callId']}/tickets"
        while True:
            with contextlib.suppress(*NO_ANSWER):
                await self._connect(admission)
            await asyncio.sleep(PAUSE_S)
            if (reply := await self._person.ask("POST", path)).status == 410:
                self.is_over = True
                return
            assert reply.status == 200, reply
            admission = reply.body

    async def _connect(self, admission):
        async with self._person.socket(admission) as socket:
            phone = self._phone = Phone(self._person, socket, admission)
            receiving = asyncio.create_task(phone.receive_frames())
            try:
                await first_of(asyncio.shield(receiving), phone.send_frames(), self._look_for_life(phone))
            finally:
                self._phone = None
                await asyncio.wait([receiving], timeout=0.1)  # for what has arrived already
                receiving.cancel()
                await asyncio.gather(receiving, return_exceptions=True)
                self._take_note(phone)

    async def _look_for_life(self, phone):
        opened_at = time.monotonic()
        while time.monotonic() < (phone.frames[-1]["at"] if phone.frames else opened_at) + DEAD_AFTER_S:
            await asyncio.sleep(PING_EVERY_S)
            await phone.socket.send_json({"type": "ping"})

    def _take_note(self, phone):
        for frame in phone.frames:
            topic, payload = frame.get("topic"), frame.get("payload")
            if topic == "cost":
                self.shown_microusd = max(self.shown_microusd, round(payload["usd"] * 1e6))
            elif topic == "transcript" and payload["role"] == "user" and payload["final"] and "earlier" not in payload:
                marks = MARK.findall(payload["text"]) or [speech_mark(self._person.name, payload["t"])]
                self._person.book.acknowledge(marks[0], self.whose, at=frame["at"])
