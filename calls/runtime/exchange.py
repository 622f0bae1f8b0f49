"""Questions between servers. One outlasts a restart of Redis: it is put again, and still answered only once."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable
from typing import Any

from channels.layers import get_channel_layer
from redis import RedisError

from calls.room.packets import Json
from voicehook.background import forever, spawn
from voicehook.refusal import Refusal

LOOK_EVERY_S = 0.25
ASK_AGAIN_S = 2
GIVE_UP_S = 20
ANSWERS_KEPT_S = GIVE_UP_S + 2 * ASK_AGAIN_S


class Exchange:
    def __init__(self, answer: Callable[[Json], Awaitable[Json]]) -> None:
        self.channel = ""
        self._answer = answer
        self._layer: Any = None
        self._numbers = itertools.count()
        self._awaited: dict[int, asyncio.Future[Json]] = {}
        self._given: dict[tuple[str, int], Json | None] = {}  # none while it is being worked out

    async def open(self) -> None:
        self._layer = get_channel_layer()
        self.channel = await self._layer.new_channel()
        spawn(forever(self._receive))

    async def ask(self, server: str, question: Json, is_lost: Callable[[], Awaitable[bool]]) -> Json | None:
        """Nothing, if that server `is_lost` before it has answered."""
        number, sent_at, ask_at = next(self._numbers), time.monotonic(), 0.0
        answer: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._awaited[number] = answer
        question = {"type": "question", "number": number, "reply_to": self.channel, **question}
        try:
            while not answer.done():
                if time.monotonic() >= ask_at:
                    with contextlib.suppress(RedisError):
                        await self._layer.send(server, question)
                        sent_at, ask_at = time.monotonic(), time.monotonic() + ASK_AGAIN_S
                if time.monotonic() > sent_at + GIVE_UP_S:
                    raise Refusal(503, "unreachable", "The server that holds the call cannot be reached. Try again.")
                await asyncio.wait([answer], timeout=LOOK_EVERY_S)
                # Shielded, because the Redis client can swallow the cancelling of a request that was dropped.
                if not answer.done() and await asyncio.shield(is_lost()):
                    break
            return answer.result() if answer.done() else None
        finally:
            del self._awaited[number]

    async def _receive(self) -> None:
        message = await self._layer.receive(self.channel)
        (self._asked if message["type"] == "question" else self._answered)(message)

    def _answered(self, answer: Json) -> None:
        if (awaited := self._awaited.get(answer["number"])) and not awaited.done():
            awaited.set_result(answer)

    def _asked(self, question: Json) -> None:
        if (name := (question["reply_to"], question["number"])) not in self._given:
            self._given[name] = None
            spawn(self._work_out(name, question))
        elif self._given[name]:
            spawn(self._reply(name))

    async def _work_out(self, name: tuple[str, int], question: Json) -> None:
        self._given[name] = await self._answer(question) | {"type": "answer", "number": question["number"]}
        asyncio.get_running_loop().call_later(ANSWERS_KEPT_S, self._given.pop, name)
        await self._reply(name)

    async def _reply(self, name: tuple[str, int]) -> None:
        if answer := self._given.get(name):
            with contextlib.suppress(RedisError):  # it will be asked for again
                await self._layer.send(name[0], answer)
