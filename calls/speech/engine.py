"""The local engine: which model serves which language. Each loads once and is shared by all calls."""

import asyncio
import logging
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.detection.batch import DetectionBatch
from calls.speech.detection.vad import VoiceDetector
from calls.speech.interfaces import Recogniser, RemoteRecogniser, Voice
from calls.speech.pool import Pool
from calls.speech.recognition.moonshine import Moonshine
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.speakers.encoder import SpeakerEncoder
from calls.speech.store import ModelStore, ModelUnavailable
from calls.speech.synthesis.piper import Piper
from calls.speech.synthesis.pitched import Pitched
from calls.speech.turn_taking.turn_end import TurnJudge
from voicehook.voices import VOICES

log = logging.getLogger(__name__)

T = TypeVar("T")

PITCHES = (1.0, 0.87, 1.13, 0.79, 1.22)


def seat_of(language: str, wish: str) -> int | None:
    """Where a voice stands in its language's list, by its full name or its speaker's."""
    names = VOICES[language].lower().split()
    return next((seat for seat, name in enumerate(names) if wish.lower() in (name, name.split("-")[1])), None)


@dataclass(frozen=True)
class Ears:
    recogniser: Recogniser
    judge: TurnJudge
    is_quick: bool = False  # and it hears whether a phrase sounds finished
    remote: RemoteRecogniser | None = None  # gives the words while it lasts


class LocalEngine:
    def __init__(self, store: ModelStore, threads: int) -> None:
        self.store = store
        self.pool = Pool(threads)
        self.detection = DetectionBatch(VoiceDetector())
        self._loader = ThreadPoolExecutor(2, "models")
        self._models: dict[Hashable, Future[Any]] = {}

    async def ears(self, language: str, *, accurate: bool = False) -> Ears:
        fast = language == "en" and not accurate

        def load() -> Ears:
            recogniser: Recogniser
            if fast:
                recogniser = Moonshine(self.store)
            else:
                from calls.speech.recognition.whisper import Whisper

                recogniser = Whisper(self.store, "small", language)  # base gets half of the words in German wrong
            # The first run is slow, and sets aside the memory for the longest phrase.
            recogniser.recognise(silence(10 * MODEL_RATE_HZ), Vocabulary(), threading.Event())
            return Ears(recogniser, TurnJudge(language), is_quick=fast)

        return await self._once((language, fast), load)

    async def voice(self, language: str, seat: int = 0) -> Voice:
        names = VOICES[language].split()
        if seat >= len(names):
            return await self.stand_in_voice(language, seat)

        def load() -> Voice:
            voice = Piper(self.store, names[seat])
            next(voice.speak(["Hello."]).pieces)
            return voice

        return await self._once(names[seat], load)

    async def stand_in_voice(self, language: str, seat: int) -> Voice:
        return Pitched(await self.voice(language), PITCHES[seat])

    def speaker_encoder(self) -> Future[SpeakerEncoder]:
        """No call waits for it."""

        def load() -> SpeakerEncoder:
            try:
                return SpeakerEncoder(self.store)
            except ModelUnavailable as unavailable:
                log.warning("Voices are not told apart. %s", unavailable.detail)
                raise

        return self._loading(SpeakerEncoder, load)

    def _loading(self, key: Hashable, load: Callable[[], T]) -> Future[T]:
        model = self._models.get(key)
        if model is None or (model.done() and model.exception()):
            model = self._models[key] = self._loader.submit(load)
        return model

    async def _once(self, key: Hashable, load: Callable[[], T]) -> T:
        model = self._loading(key, load)
        return model.result() if model.done() else await asyncio.shield(asyncio.wrap_future(model))
