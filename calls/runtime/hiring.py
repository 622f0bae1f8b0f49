"""The providers that an account has chosen, at today's prices."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import Error

from accounts.models import Provider, VoiceSettings
from accounts.providers import ProviderUnavailable, note_failure, provider_for
from billing.models import Unit
from billing.prices import Rate, rates_for
from calls.runtime.till import Till
from calls.speech.cloud.link import Link
from voicehook.background import spawn
from voicehook.database import in_database
from voicehook.providers import Job, ProviderFailed
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

SPEECH_JOBS = (Job.RECOGNITION, Job.SYNTHESIS)
IN_A_BUSY_SECOND = {Unit.MILLISECONDS: 1000, Unit.CHARACTERS: 20, Unit.INPUT_TOKENS: 60, Unit.OUTPUT_TOKENS: 40}


def wants_providers(preferences: VoiceSettings) -> bool:
    return bool(preferences.recognition_provider_id or preferences.synthesis_provider_id)


async def report(refusal: Refusal) -> None:
    """If it is a provider's failure. This never raises, for the work has yet to be charged."""
    if isinstance(refusal, ProviderFailed):
        log.warning("%s", refusal.detail)
        try:
            await in_database(note_failure, refusal)
        except Error:
            log.exception("Cannot note that %s asked for a rest", refusal.provider)


@dataclass(frozen=True)
class Hire:
    provider: Provider
    job: Job
    rates: tuple[Rate, ...]
    chosen_voice: str

    @classmethod
    def of(cls, preferences: VoiceSettings, job: Job, language: str) -> "Hire | None":
        """None stands for local speech. Refuses with 402 or 503."""
        if not (getattr(preferences, f"{job}_provider_id") and (provider := provider_for(preferences.pk, job))):
            return None
        if job == Job.SYNTHESIS and not provider.voices_in(language):
            raise ProviderUnavailable(provider, "has no voice for this language. An admin can add one")
        return cls(provider, job, rates_for(preferences.pk, provider, job), preferences.provider_voice)

    @property
    def per_second(self) -> int:
        return sum(rate.cost(IN_A_BUSY_SECOND[rate.unit]) for rate in self.rates)

    def voices_in(self, language: str) -> dict[str, str]:
        """With the chosen one first."""
        voices = self.provider.voices_in(language)
        return dict(sorted(voices.items(), key=lambda voice: voice[0] != self.chosen_voice))

    def link(self, till: Till, slow_s: float, lost: Callable[[Refusal], None] = lambda _: None) -> Link:
        def note(refusal: Refusal) -> None:
            spawn(report(refusal))
            lost(refusal)

        pay = functools.partial(till.pay, self.rates)
        return Link(self.provider.endpoint, self.provider.model_for(self.job), pay, slow_s, note)


@dataclass(frozen=True)
class Hires:
    """For a call, which goes ahead on local speech where a provider is unavailable."""

    by_job: dict[Job, Hire] = field(default_factory=dict)
    unavailable: list[Refusal] = field(default_factory=list)

    @classmethod
    def of(cls, preferences: VoiceSettings, language: str) -> "Hires":
        hires = cls()
        for job in SPEECH_JOBS:
            try:
                if hire := Hire.of(preferences, job, language):
                    hires.by_job[job] = hire
            except Refusal as refusal:  # of a missing price too, which admission has already refused
                hires.unavailable.append(refusal)
        return hires
