import functools

from django.conf import settings

from accounts.models import VoiceSettings
from calls.speech.engine import Ears, LocalEngine
from calls.speech.store import ModelStore


def model_store(*, may_download: bool = True) -> ModelStore:
    return ModelStore(settings.MODELS_FOLDER or ModelStore.folder, may_download)


@functools.cache
def local_engine() -> LocalEngine:
    return LocalEngine(model_store(), settings.SPEECH_THREADS)


async def ears_for(language: str, preferences: VoiceSettings) -> Ears:
    return await local_engine().ears(language, accurate=preferences.recognition == VoiceSettings.Recognition.ACCURATE)
