"""A throwaway server, and a call in which an agent answers every turn at once with a new sentence."""

import asyncio
import contextlib
import random
import tempfile
import time
from dataclasses import dataclass

import aiohttp
import psutil

from tests.clients import Person, until
from tests.processes import Install

SUBJECTS = ("build", "parser", "linter", "migration", "deploy", "cache", "router", "worker", "schema", "backup")
STATES = ("finished", "failed", "passed", "stalled", "restarted", "changed", "recovered", "paused")
ANSWER_WITHIN_S = 7


@contextlib.asynccontextmanager
async def server_with(accounts, **settings):
    with tempfile.TemporaryDirectory() as folder:
        install = Install(folder, **settings)
        tokens = install.tokens(*(f"person{number}" for number in range(accounts)))
        with install.serving() as server:
            async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
                yield psutil.Process(server.pid), [Person(http, server.url, token) for token in tokens]


def fresh_sentence():
    """So that no cache can hold it."""
    first, second = random.sample(SUBJECTS, 2)
    return f"The {first} {random.choice(STATES)} after the {second} {random.choice(STATES)}."


@dataclass
class Exchange:
    heard: str
    cut_off: bool
    reply_ms: float | None  # from the last sound of speech to the first of the answer
    barge_in_ms: float | None  # from the first sound of speech to the flush


class Conversation:
    def __init__(self, phone, agent):
        self.phone, self._agent = phone, agent
        self._turns = []

    async def answer_everything(self):
        while True:
            if (event := await self._agent.poll(50))["type"] == "user":
                self._turns.append((time.monotonic(), event["text"]))
                await self._agent.say(fresh_sentence())

    async def quiet(self, seconds):
        await until(lambda: time.monotonic() > self.phone.speaker_free_at + seconds, 60)

    async def exchange(self, sound):
        over_an_answer = self.phone.speaker_free_at > time.monotonic() + 0.5
        began, ended = await self.phone.speak(sound)

        def answers():
            understood = [at for at, _ in self._turns if at > ended]
            return [at for at in self.phone.audible_at if understood and at > understood[0]]

        with contextlib.suppress(TimeoutError):
            await until(answers, ANSWER_WITHIN_S)
        turns = [(at, text) for at, text in self._turns if at > began]
        flushes = [frame["at"] for frame in self.phone.frames_of("flush") if frame["at"] > began]
        return Exchange(
            " ".join(text for _, text in turns),
            any(at < ended for at, _ in turns),
            (answers()[0] - ended) * 1000 if answers() else None,
            (flushes[0] - began) * 1000 if over_an_answer and flushes else None,
        )


@contextlib.asynccontextmanager
async def conversation_of(person):
    async with person.calling() as phone:
        conversation = Conversation(phone, await phone.invite())
        answering = asyncio.create_task(conversation.answer_everything())
        await asyncio.sleep(0.5)
        try:
            yield conversation
        finally:
            answering.cancel()
            await phone.hang_up()
