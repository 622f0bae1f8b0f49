"""The models that a language needs beyond those that the server starts with. Each server fetches its own."""

import concurrent.futures
import functools
import threading
from collections.abc import Callable, Hashable

from accounts.models import VoiceSettings
from calls.runtime.engines import model_store
from calls.speech.engine import seat_of
from calls.speech.fetching import Fetch
from calls.speech.store import ModelStore
from calls.speech.synthesis.piper import fetch_voice
from voicehook.providers import Job
from voicehook.voices import VOICES

_fetches: dict[Hashable, Fetch] = {}
_turn = threading.Lock()


def fetches_for(preferences: VoiceSettings, language: str = "", *, retry: bool = False) -> dict[Job, Fetch]:
    """Starts those that this server has not tried yet."""
    language = language or preferences.language
    fetches = {}
    if language != "en" or preferences.recognition == VoiceSettings.Recognition.ACCURATE:
        fetches[Job.RECOGNITION] = _fetch("whisper", _fetch_whisper, retry)
    if language != "en":
        name = VOICES[language].split()[seat_of(language, preferences.voice) or 0]
        fetches[Job.SYNTHESIS] = _fetch(name, functools.partial(fetch_voice, name=name), retry)
    return fetches


def fetch_for_call(preferences: VoiceSettings, language: str) -> None:
    concurrent.futures.wait(downloads_for_call(preferences, language))


def downloads_for_call(preferences: VoiceSettings, language: str) -> list[concurrent.futures.Future[None]]:
    """What has failed before is tried again, but the call does not wait for it."""
    return [fetch.attempt for fetch in fetches_for(preferences, language, retry=True).values() if not fetch.problem]


def warnings_for(preferences: VoiceSettings, language: str) -> list[str]:
    voice = fetches_for(preferences, language).get(Job.SYNTHESIS)
    if voice and voice.problem and not preferences.synthesis_provider_id:
        return [f"This language's voice is missing, so answers may come as text only. {voice.problem}"]
    return []


def _fetch(key: str, get: Callable[[ModelStore], object], retry: bool) -> Fetch:
    store = model_store()
    with _turn:
        if (store, key) not in _fetches:
            _fetches[store, key] = Fetch(store, get)
        elif retry:
            _fetches[store, key].retry()
        return _fetches[store, key]


def _fetch_whisper(store: ModelStore) -> None:
    from calls.speech.recognition.whisper import fetch_whisper

    fetch_whisper(store, "small")
