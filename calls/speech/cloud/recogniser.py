import asyncio
import re
from dataclasses import dataclass

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, Samples, to_wav
from calls.speech.cloud.link import Link
from calls.speech.interfaces import NOTHING, Recognition
from calls.speech.recognition.vocabulary import Vocabulary
from voicehook.providers import ProviderFailed
from voicehook.schema import printable

SHORTEST_MS, SILENT_PEAK = 100, 0.001
MOST_CHARACTERS_A_SECOND = 100
FULL_STOP, NO_FULL_STOP = 0.8, 0.1  # a provider does not say how sure it is


@dataclass(frozen=True)
class CloudRecogniser:
    link: Link
    language: str

    @property
    def is_lost(self) -> bool:
        return self.link.failure is not None

    async def recognise(self, speech: Samples, vocabulary: Vocabulary) -> Recognition:
        ms = len(speech) * 1000 // MODEL_RATE_HZ
        if ms < SHORTEST_MS or np.abs(speech).max() < SILENT_PEAK:
            return NOTHING
        text = await asyncio.shield(self.link.start(self._transcribe(to_wav(speech, MODEL_RATE_HZ), ms, vocabulary)))
        return Recognition(text, FULL_STOP if re.search(r"(?<!\.)[.?!。]$", text) else NO_FULL_STOP)

    async def _transcribe(self, wav: bytes, ms: int, vocabulary: Vocabulary) -> str:
        service = self.link.service
        async with self.link.paid(service.most_to_hear(ms)):
            text = await service.transcribe(self.link.model, wav, self.language, vocabulary.terms)
            if not isinstance(text, str) or len(text) > MOST_CHARACTERS_A_SECOND * (ms / 1000 + 1):
                raise ProviderFailed(service.endpoint.name, 200)
            return " ".join(printable(text).split())
