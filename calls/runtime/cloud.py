"""A call's speech at its providers. Whatever one of them cannot do, local speech does for the rest of the call."""

import asyncio
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from calls.room.room import Room
from calls.runtime.hiring import Hires
from calls.runtime.meter import Meter
from calls.speech.cloud.recogniser import CloudRecogniser
from calls.speech.cloud.voice import CloudVoice
from calls.speech.engine import PITCHES, Ears, seat_of
from voicehook.providers import Job, ProviderFailed
from voicehook.refusal import Refusal

SLOW_S = 3


class Cloud:
    def __init__(
        self,
        hires: Hires,
        language: str,
        first_seat: int,
        meter: Meter,
        change: Callable[[], AbstractContextManager[Room]],
    ) -> None:
        self._hires, self._language, self._meter, self._change = hires, language, meter, change
        self._seats = sorted(range(len(PITCHES)), key=lambda seat: seat != first_seat)
        self._links = {
            job: hire.link(meter.till, SLOW_S, functools.partial(self._lost, job)) for job, hire in hires.by_job.items()
        }
        self._untold = list(hires.unavailable)

    def tell_what_is_unavailable(self) -> None:
        """Once there is somebody to hear it."""
        self._name_tier()
        while self._untold:
            self._tell(self._untold.pop())

    def ears(self, local: Ears) -> Ears:
        link = self._links.get(Job.RECOGNITION)
        return replace(local, remote=CloudRecogniser(link, self._language)) if link else local

    def voice(self, language: str, seat: int) -> CloudVoice | None:
        link, place = self._links.get(Job.SYNTHESIS), self._seats.index(seat)
        if not link or link.failure or not (voices := list(self._voices(language).values())):
            return None
        return CloudVoice(link, voices[place % len(voices)], language, PITCHES[place // len(voices)])

    def seat_of(self, wish: str) -> int | None:
        """An agent may wish for one of the provider's voices, or for a local one."""
        seats = dict(zip(map(str.lower, self._voices(self._language)), self._seats, strict=False))
        return seats.get(wish.lower(), seat_of(self._language, wish))

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links.values()))

    def _voices(self, language: str) -> dict[str, str]:
        hire = self._hires.by_job.get(Job.SYNTHESIS)
        return hire.voices_in(language) if hire else {}

    def _lost(self, job: Job, refusal: Refusal) -> None:
        self._meter.count_as_local(job)
        self._name_tier()
        if isinstance(refusal, ProviderFailed):  # of money, the goodbye tells
            self._tell(refusal)

    def _name_tier(self) -> None:
        kinds = (self._hires.by_job[job].provider.kind for job, link in self._links.items() if not link.failure)
        if self._links:
            with self._change() as room:
                room.voices.tier = next(kinds, "local")

    def _tell(self, refusal: Refusal) -> None:
        with self._change() as room:
            if not room.ended:
                room.trouble("provider_lost", cause=refusal.detail)
                room.mention("provider_lost")
