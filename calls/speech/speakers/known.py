"""The voices that one microphone has heard during a call.

Splitting one person in two does more harm than taking two for one, so a voice is new only beyond doubt.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from calls.speech.audio import Samples, silence

# Two samples of one speaker, in different rooms, are less alike than this about once in a thousand times.
LEAST_LIKENESS, SHORTNESS_COST, RELIABLE_S = 0.40, 0.2, 5
DOUBT = 0.1  # with this much added, about once in a hundred
MAIN_ADVANTAGE = 0.05
SHORTEST_NEW_S = 1
ESTABLISHED_S = 3
TAKEOVER = 2  # times the main voice's talk
MOST_VOICES = 12


@dataclass(frozen=True, eq=False)
class Voiceprint:
    total: Samples = field(default_factory=lambda: silence(1))  # of embeddings, each times its seconds
    seconds: float = 0

    def __add__(self, other: "Voiceprint") -> "Voiceprint":
        return Voiceprint(self.total + other.total, self.seconds + other.seconds)

    def likeness(self, other: "Voiceprint") -> float:
        lengths = np.linalg.norm(self.total) * np.linalg.norm(other.total)
        return float((self.total * other.total).sum() / lengths) if lengths else 1

    def differs_from(self, other: "Voiceprint", *, doubt: float = 0) -> bool:
        if not (self.seconds and other.seconds):
            return False
        shortness = 1 / min(self.seconds, RELIABLE_S) + 1 / min(other.seconds, RELIABLE_S)
        return self.likeness(other) < LEAST_LIKENESS - SHORTNESS_COST * shortness + doubt


@dataclass(frozen=True)
class Match:
    number: int
    is_doubtful: bool = False  # that voice is only the nearest
    is_background: bool = False  # it is clearly not the main voice


@dataclass(eq=False)
class _Voice:
    number: int
    print: Voiceprint = field(default_factory=Voiceprint)
    talked_s: float = 0

    def doubts(self, sample: Voiceprint) -> bool:
        return self.print.seconds >= ESTABLISHED_S and self.print.differs_from(sample, doubt=DOUBT)


class KnownVoices:
    def __init__(self, numbers: Iterator[int]) -> None:
        """`numbers` is shared by the call's microphones."""
        self._numbers, self._main = numbers, _Voice(next(numbers))
        self._voices = [self._main]

    def match(self, sample: Voiceprint) -> Match:
        return self._as_match(self._nearest(sample), sample)

    def learn(self, sample: Voiceprint) -> Match:
        voice = self._nearest(sample)
        if voice.print.differs_from(sample) and sample.seconds >= SHORTEST_NEW_S and len(self._voices) < MOST_VOICES:
            self._voices.append(voice := _Voice(next(self._numbers)))
        if not (voice.doubts(sample) or voice.print.differs_from(sample)):
            voice.print += sample
            voice.talked_s += min(sample.seconds, RELIABLE_S)  # so a television's monologue is worth one sentence
        if voice.talked_s > self._main.talked_s * (TAKEOVER if self._main.talked_s >= ESTABLISHED_S else 1):
            self._main = voice
        return self._as_match(voice, sample)

    def _nearest(self, sample: Voiceprint) -> _Voice:
        def fit(voice: _Voice) -> tuple[bool, float]:
            advantage = MAIN_ADVANTAGE if voice is self._main else 0
            return not voice.print.differs_from(sample), voice.print.likeness(sample) + advantage

        return max(self._voices, key=fit)

    def _as_match(self, voice: _Voice, sample: Voiceprint) -> Match:
        return Match(voice.number, voice.doubts(sample), voice is not self._main and self._main.doubts(sample))
