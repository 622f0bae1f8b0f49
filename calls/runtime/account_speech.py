"""An account's recogniser and voice outside a call: its provider's or the local ones, and charged either way.

Each step may refuse: 402 for money, 502 if the provider fails, 503 if it or a local model cannot be had.
Checking the voice grant is left to the caller.
"""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from accounts.models import Account, VoiceSettings
from billing.limits import admit
from billing.models import Unit
from billing.prices import LOCAL, Rate, rate_for
from calls.runtime.cloud import SLOW_S
from calls.runtime.engines import ears_for, local_engine
from calls.runtime.hiring import Hire
from calls.runtime.purchase import Purchase
from calls.runtime.till import price_of
from calls.speech.audio import LINE_RATE_HZ, MODEL_RATE_HZ, Samples
from calls.speech.cloud.recogniser import CloudRecogniser
from calls.speech.cloud.rendition import CloudRendition, spoken
from calls.speech.cloud.voice import CloudVoice
from calls.speech.engine import Ears, seat_of
from calls.speech.interfaces import Recognition
from calls.speech.pool import Priority
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.synthesis.rendition import Rendition
from calls.speech.text.speakable import clauses
from voicehook.database import in_database
from voicehook.providers import Job, ProviderFailed
from voicehook.refusal import Refusal

MOST_MS_A_CHARACTER = 150


@contextlib.asynccontextmanager
async def recogniser_for(
    account: Account, origin: str, language: str = "", *, total_ms: int = 0, priority: Priority = Priority.PHRASE
) -> AsyncIterator[Callable[[Samples], Awaitable[Recognition]]]:
    """Gives a function that hears one phrase of speech, at the model rate and up to 10 s long.

    The price of `total_ms` is held from the start, so that a recording is not charged for its first half alone.
    """
    preferences, language, hire, rates = await in_database(_terms, account, Job.RECOGNITION, language)
    vocabulary = Vocabulary(preferences.vocabulary)
    async with Purchase(account.pk, origin, hire) as purchase:
        await purchase.hold(price_of(rates, [total_ms]))
        if link := purchase.link():
            remote = CloudRecogniser(link, language)
            yield lambda speech: remote.recognise(speech, vocabulary)
            return
        local = (await ears_for(language, preferences)).recogniser

        async def recognise(speech: Samples) -> Recognition:
            async with purchase.till.pay(rates, (len(speech) * 1000 // MODEL_RATE_HZ,)):
                return await local_engine().pool.run(
                    priority, lambda: local.recognise(speech, vocabulary, threading.Event())
                )

        yield recognise


class Hearing(NamedTuple):
    """For a `Listener`. As in a call, local speech takes over from a provider that fails."""

    ears: Ears
    vocabulary: Vocabulary
    pay_for_second: Callable[[], Awaitable[None]]  # of sound, unless a provider bills it
    provider_failure: Callable[[], Refusal | None]


async def prepare_to_listen(account: Account, language: str = "") -> str:
    """Refuses what could not begin, and loads the models. Returns the language."""
    preferences, language, hire, rates = await in_database(_terms, account, Job.RECOGNITION, language)
    await in_database(admit, account.pk, hire.per_second if hire else price_of(rates, [1000]))
    await ears_for(language, preferences)
    return language


@contextlib.asynccontextmanager
async def hearing_for(account: Account, origin: str, language: str) -> AsyncIterator[Hearing]:
    preferences, language, hire, _ = await in_database(_terms, account, Job.RECOGNITION, language)
    local_rate = await in_database(rate_for, account.pk, LOCAL, Job.RECOGNITION, Unit.MILLISECONDS)
    ears = await ears_for(language, preferences)
    async with Purchase(account.pk, origin, hire) as purchase:
        link = purchase.link(SLOW_S)

        def provider_failure() -> Refusal | None:
            return link.failure if link and isinstance(link.failure, ProviderFailed) else None

        async def pay_for_second() -> None:
            if not link or provider_failure():
                async with purchase.till.pay([local_rate], (1000,)):
                    pass
            elif link.failure:
                raise link.failure

        ears = replace(ears, remote=CloudRecogniser(link, language)) if link else ears
        yield Hearing(ears, Vocabulary(preferences.vocabulary), pay_for_second, provider_failure)


@contextlib.asynccontextmanager
async def speech_for(
    account: Account, origin: str, text: str, language: str = "", *, priority: Priority = Priority.SPECULATIVE
) -> AsyncIterator[AsyncIterator[Samples]]:
    """Gives the text's sound in pieces, at the line's rate. The most that it can cost is held from the start."""
    preferences, language, hire, rates = await in_database(_terms, account, Job.SYNTHESIS, language)
    parts = await asyncio.to_thread(lambda: [spoken(clause) for clause in clauses(text, language)])
    async with Purchase(account.pk, origin, hire) as purchase:
        if hire and (link := purchase.link()):
            await purchase.hold(sum(price_of(rates, link.service.most_to_say(part)) for part in parts))
            name = next(iter(hire.voices_in(language).values()))
            yield _pieces(CloudRendition(CloudVoice(link, name, language), text).next_piece)
            return
        voice = await local_engine().voice(language, seat_of(language, preferences.voice) or 0)
        rendition = Rendition(local_engine().pool, voice, text, language)
        async with purchase.till.pay(rates, (MOST_MS_A_CHARACTER * sum(map(len, parts)),)) as bill:
            bill.used = (0,)

            async def next_piece() -> Samples | None:
                rendition.prepare(priority)
                if (piece := await rendition.next_piece()) is not None:
                    bill.used = (bill.used[0] + len(piece) * 1000 // LINE_RATE_HZ,)
                return piece

            with contextlib.closing(rendition):
                yield _pieces(next_piece)


async def _pieces(next_piece: Callable[[], Awaitable[Samples | None]]) -> AsyncIterator[Samples]:
    while (piece := await next_piece()) is not None:
        yield piece


class _Terms(NamedTuple):
    preferences: VoiceSettings
    language: str
    hire: Hire | None
    rates: tuple[Rate, ...]


def _terms(account: Account, job: Job, language: str) -> _Terms:
    admit(account.pk)
    preferences = VoiceSettings.of(account)
    hire = Hire.of(preferences, job, language := language or preferences.language)
    rates = hire.rates if hire else (rate_for(account.pk, LOCAL, job, Unit.MILLISECONDS),)
    return _Terms(preferences, language, hire, rates)
