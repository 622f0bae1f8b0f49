"""Both run in the background of the pool, a few seconds of sound at a time, so that calls go first."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import IO, NamedTuple, TypeVar

from accounts.models import Account, VoiceSettings
from billing.limits import admit
from calls.actions import require_grant_now
from calls.runtime.account_speech import recogniser_for, speech_for
from calls.runtime.engines import local_engine
from calls.runtime.stopping import unless_stopping
from calls.speech.audio import LINE_RATE_HZ, MODEL_RATE_HZ, Samples
from calls.speech.files import Writer, sound_in
from calls.speech.phrases import Phrases
from calls.speech.pool import Priority
from calls.speech.turn_taking.turn_end import TurnJudge
from voicehook.at_once import one_of
from voicehook.database import in_database
from voicehook.refusal import Refusal

T = TypeVar("T")

ORIGIN = "voice-note"
LONGEST_TEXT = 4000
MOST_AT_ONCE = 8  # for an account
GRANT_CHECK_EVERY_S = 1


class Transcript(NamedTuple):
    text: str
    language: str
    seconds: float


class Recording(NamedTuple):
    content: bytes
    seconds: float


async def transcribe(account: Account, file: IO[bytes], *labels: str, language: str = "") -> Transcript:
    """The file is decoded twice: nothing is charged until it is known to be whole, and it is never held in memory."""

    async def work(language: str) -> Transcript:
        count = sum([len(piece) async for piece in _stepped(sound_in(file, *labels))])
        total_ms, judge = count * 1000 // MODEL_RATE_HZ, await _in_background(lambda: TurnJudge(language))
        settled = text = ""
        async with recogniser_for(account, ORIGIN, language, total_ms=total_ms, priority=Priority.BACKGROUND) as hear:
            async for phrases in _while_granted(account, _stepped(_phrases_in(file))):
                for phrase in phrases:
                    if (heard := judge.judge(phrase, await hear(phrase), settled)).text:
                        text, settled = f"{settled} {heard.text}", f"{settled} {heard.as_middle}"
        return Transcript(text.strip(), language, total_ms / 1000)

    return await _admitted(account, language, work)


async def speak(account: Account, text: str, ending: str, *, language: str = "") -> Recording:
    async def work(language: str) -> Recording:
        writer = await _in_background(lambda: Writer(ending))
        async with speech_for(account, ORIGIN, text, language, priority=Priority.BACKGROUND) as pieces:
            async for piece in _while_granted(account, pieces):
                await _in_background(functools.partial(writer.write, piece))
        if not writer.count:
            raise Refusal(422, "nothing_to_say", "The text holds nothing that can be read aloud.")
        return Recording(await _in_background(writer.finish), writer.count / LINE_RATE_HZ)

    return await _admitted(account, language, work)


async def _admitted(account: Account, language: str, work: Callable[[str], Coroutine[None, None, T]]) -> T:
    def check() -> str:
        require_grant_now(account.pk)
        admit(account.pk)
        return language or VoiceSettings.of(account).language

    too_many = Refusal(429, "too_many_notes", f"An account works on at most {MOST_AT_ONCE} voice notes at a time.")
    async with one_of(MOST_AT_ONCE, f"notes:{account.pk}", too_many):
        return await unless_stopping(work(await in_database(check)))


async def _while_granted(account: Account, steps: AsyncIterator[T]) -> AsyncIterator[T]:
    checked_at = time.monotonic()
    async for step in steps:
        if time.monotonic() >= checked_at + GRANT_CHECK_EVERY_S:
            await in_database(require_grant_now, account.pk)
            checked_at = time.monotonic()
        yield step


def _phrases_in(file: IO[bytes]) -> Iterator[list[Samples]]:
    """Mostly empty lists, so that a long silence is many short steps too."""
    phrases = Phrases()
    with contextlib.closing(sound_in(file)) as pieces:
        yield from map(phrases.hear, pieces)
    yield phrases.finish()


async def _stepped(steps: Iterator[T]) -> AsyncIterator[T]:
    while (step := await _in_background(lambda: next(steps, None))) is not None:
        yield step


def _in_background(job: Callable[[], T]) -> asyncio.Future[T]:
    return local_engine().pool.run(Priority.BACKGROUND, job)
