"""What a recogniser and a voice must do, whether they run here or elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from calls.speech.audio import Samples
from calls.speech.recognition.vocabulary import Vocabulary


@dataclass(frozen=True)
class Recognition:
    text: str
    # How sure the recogniser is, from 0 to 1, that the sound ends where a sentence does.
    sentence_end: float
    # Moonshine's inner state at the last sounds and the last word, from which the end of a turn is judged.
    ending: Samples | None = field(default=None, compare=False)


NOTHING = Recognition("", 0.0)  # the sound held no words


class Recogniser(Protocol):
    def recognise(self, speech: Samples, vocabulary: Vocabulary, abandoned: Event) -> Recognition:
        """Blocks. `speech` is at the model rate and may be only noise; once `abandoned` is set, any result will do."""


class RemoteRecogniser(Protocol):
    """One that waits on the network, and so must not have a thread of the pool."""

    @property
    def is_lost(self) -> bool: ...

    async def recognise(self, speech: Samples, vocabulary: Vocabulary) -> Recognition:
        """Refuses once it is lost."""


@dataclass(frozen=True)
class Speech:
    rate_hz: int
    word_ends_s: Sequence[float]  # one for each word asked for
    pieces: Iterator[Samples]  # each step blocks and computes only its own piece


class Voice(Protocol):
    def speak(self, words: Sequence[str]) -> Speech:
        """Blocks. `words` are one clause, fit for listening, with their punctuation."""
