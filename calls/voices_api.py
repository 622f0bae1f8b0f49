"""The voices that a person can choose from, each with a sample, and the download of what they chose."""

import asyncio
import concurrent.futures
import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from django.dispatch import receiver
from django.http import HttpResponse
from ninja import Router

from accounts.auth import AccountRequest, person
from accounts.models import Account, InstanceSettings, VoiceSettings
from accounts.revocation import unless_revoked
from accounts.voice_settings import LANGUAGES, catalog, changed, providers_on_offer
from calls.runtime.engines import model_store
from calls.runtime.languages import fetches_for
from calls.speech.audio import to_wav
from calls.speech.engine import seat_of
from calls.speech.synthesis.piper import Piper
from voicehook.refusal import Refusal
from voicehook.schema import CamelSchema
from voicehook.voices import VOICES

router = Router(tags=["Calls"], auth=person, by_alias=True)

SAMPLES = {
    "en": "Hi, this is how I sound. The tests have passed. Shall I go on?",
    "de": "Hallo, so klinge ich. Alles ist fertig. Soll ich weitermachen?",
}

FOUND_ON_DISK_WITHIN_S = 0.2

_sampler = ThreadPoolExecutor(1, "samples")  # not the calls' pool, for a sample may first have to be downloaded


class ListedVoice(CamelSchema):
    id: str
    name: str
    preview_url: str


class ListedLanguage(CamelSchema):
    code: str
    name: str
    voices: list[ListedVoice]


class ListedProvider(CamelSchema):
    name: str
    kind: str
    free: bool
    models: dict[str, str]  # by job
    voices: list[str]


class Catalog(CamelSchema):
    enabled: bool
    max_call_seconds: int | None
    languages: list[ListedLanguage]
    providers: list[ListedProvider]


class Model(CamelSchema):
    job: str
    state: Literal["fetching", "ready", "failed"]
    done_bytes: int
    total_bytes: int
    detail: str
    only_fallback: bool  # a provider does this job


@router.get("/catalog", response=Catalog)
def voice_catalog(request: AccountRequest) -> object:
    """A language's first voice is its default."""
    instance = InstanceSettings.current()
    return {
        "enabled": instance.voice_enabled,
        "max_call_seconds": instance.max_call_seconds,
        "languages": catalog(),
        "providers": providers_on_offer(),
    }


@router.get("/models", response=list[Model])
def models(request: AccountRequest) -> object:
    """What your language needs beyond the models that the server starts with, and how far each has come."""
    preferences = VoiceSettings.of(request.auth)
    fetches = fetches_for(preferences)
    concurrent.futures.wait([fetch.attempt for fetch in fetches.values()], FOUND_ON_DISK_WITHIN_S)
    return [
        Model(
            job=job,
            state="fetching" if not fetch.attempt.done() else "failed" if fetch.problem else "ready",
            done_bytes=fetch.done_bytes,
            total_bytes=fetch.total_bytes,
            detail=fetch.problem,
            only_fallback=bool(getattr(preferences, f"{job}_provider_id")),
        )
        for job, fetch in fetches.items()
    ]


@router.post("/models", response=list[Model])
def retry_models(request: AccountRequest) -> object:
    """Tries again those that have failed."""
    fetch_chosen_models(request.auth)
    return models(request)


@receiver(changed)
def fetch_chosen_models(account: Account, **_: object) -> None:
    fetches_for(VoiceSettings.of(account), retry=True)


@router.get("/previews/{language}/{voice}")
async def voice_preview(request: AccountRequest, language: str, voice: str) -> HttpResponse:
    """A few seconds of WAV. The first request downloads the voice."""
    if language not in VOICES or (seat := seat_of(language, voice)) is None:
        raise Refusal(404, "no_voice", "There is no such voice. GET /voice/catalog lists them.")
    sample = await unless_revoked(request, asyncio.wrap_future(_sampler.submit(_sample, language, seat)))
    return HttpResponse(sample, content_type="audio/wav", headers={"Cache-Control": "private, max-age=86400"})


@functools.cache
def _sample(language: str, seat: int) -> bytes:
    """The model is let go again, or listening to every voice would fill the memory."""
    text = SAMPLES.get(language, f"{LANGUAGES[language]}. 1, 2, 3, 4, 5.")
    speech = Piper(model_store(), VOICES[language].split()[seat]).speak(text.split())
    return to_wav(np.concatenate(list(speech.pieces)), speech.rate_hz)
