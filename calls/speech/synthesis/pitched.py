from collections.abc import Sequence
from dataclasses import dataclass

from calls.speech.interfaces import Speech, Voice


@dataclass(frozen=True)
class Pitched:
    """A voice played faster or slower, like a tape, so that one model can stand in for several speakers."""

    voice: Voice
    factor: float

    def speak(self, words: Sequence[str]) -> Speech:
        speech = self.voice.speak(words)
        word_ends_s = [end_s / self.factor for end_s in speech.word_ends_s]
        return Speech(round(speech.rate_hz * self.factor), word_ends_s, speech.pieces)
