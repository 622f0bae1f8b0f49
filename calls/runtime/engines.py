import asyncio
import contextlib
import functools

from django.conf import settings

from accounts.models import VoiceSettings
from calls.room.phrases import phrases_for
from calls.speech.engine import Ears, LocalEngine, seat_of
from calls.speech.interfaces import Voice
from calls.speech.store import ModelStore, ModelUnavailable
from calls.speech.synthesis.rendition import Remembering, Rendition


def model_store(*, may_download: bool = True) -> ModelStore:
    return ModelStore(settings.MODELS_FOLDER or ModelStore.folder, may_download)


@functools.cache
def local_engine() -> LocalEngine:
    return LocalEngine(model_store(), settings.SPEECH_THREADS)


async def ears_for(language: str, preferences: VoiceSettings) -> Ears:
    return await local_engine().ears(language, accurate=preferences.recognition == VoiceSettings.Recognition.ACCURATE)


async def load_for(language: str, preferences: VoiceSettings) -> None:
    """Ahead of a call, which would give a chosen voice only a moment to load."""
    await ears_for(language, preferences)
    if seat := seat_of(language, preferences.voice):
        with contextlib.suppress(ModelUnavailable):  # a stand-in will speak
            await local_engine().voice(language, seat)


async def load_english() -> tuple[Ears, Voice]:
    return await asyncio.gather(local_engine().ears("en"), local_engine().voice("en"))


async def _load_what_a_call_can_lack() -> None:
    with contextlib.suppress(ModelUnavailable):  # it has been logged, and each call tries again
        await asyncio.wrap_future(local_engine().speaker_encoder())


async def warm_up() -> None:
    """Loads English and renders Delta's greeting, so that the first call is as quick as any other."""
    (_, voice), _ = await asyncio.gather(load_english(), _load_what_a_call_can_lack())
    greeting = Rendition(local_engine().pool, Remembering(voice), phrases_for("en").line("greeting"), "en")
    while await greeting.next_piece() is not None:
        pass
