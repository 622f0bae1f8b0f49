"""One text on its way to becoming sound. Nothing is computed before it is asked for."""

import asyncio
import bisect
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calls.speech.audio import LINE_RATE_HZ, Resampler, Samples, silence
from calls.speech.interfaces import Speech, Voice
from calls.speech.pool import Pool, Priority
from calls.speech.text.speakable import clauses


@dataclass(frozen=True)
class Remembering:
    """A voice for fixed phrases, each of which is computed once for all calls."""

    voice: Voice

    def speak(self, words: Sequence[str]) -> Speech:
        rate_hz, word_ends_s, sound = _remembered(self, tuple(words))
        return Speech(rate_hz, word_ends_s, iter(np.array_split(sound, len(sound) // rate_hz + 1)))


@functools.lru_cache(maxsize=128)
def _remembered(fixed: Remembering, words: tuple[str, ...]) -> tuple[int, Sequence[float], Samples]:
    speech = fixed.voice.speak(words)
    return speech.rate_hz, speech.word_ends_s, np.concatenate(list(speech.pieces))


class Rendition:
    def __init__(self, pool: Pool, voice: Voice, text: str, language: str, start: int = 0) -> None:
        self._pool, self._voice, self._start = pool, voice, start
        self._pieces = self._render(text, language)
        self._next: asyncio.Future[Samples | None] | None = None
        self._word_ends: list[tuple[float, int]] = []  # seconds of sound, characters of text

    def prepare(self, priority: Priority) -> asyncio.Future[Samples | None]:
        """Start on the next piece."""
        self._next = self._next or self._pool.run(priority, lambda: next(self._pieces, None))
        return self._next

    async def next_piece(self) -> Samples | None:
        """Sound at the line's rate, or None at the end."""
        piece = await self.prepare(Priority.LIVE)
        self._next = None
        return piece

    def close(self) -> None:
        if self._next and not self._next.cancel() and not self._next.cancelled():
            self._next.exception()  # nobody will play it, so its failure concerns nobody

    def heard_chars(self, played_s: float) -> int:
        """Where in the text the last whole word of that much sound ends."""
        words = bisect.bisect(self._word_ends, played_s, key=lambda word: word[0])
        return self._word_ends[words - 1][1] if words else self._start

    def _render(self, text: str, language: str) -> Iterator[Samples]:
        parts, elapsed_s = clauses(text, language, self._start), 0.0
        for clause in parts:
            speech = self._voice.speak([word.spoken for word in clause.words])
            self._word_ends += [(elapsed_s + s, w.end) for s, w in zip(speech.word_ends_s, clause.words, strict=True)]
            to_line = Resampler(speech.rate_hz, LINE_RATE_HZ)
            for piece in speech.pieces:
                elapsed_s += len(piece) / speech.rate_hz
                yield to_line(piece)
            pause = silence(clause.pause_ms * speech.rate_hz // 1000 if clause is not parts[-1] else 0)
            elapsed_s += len(pause) / speech.rate_hz
            yield to_line(pause, last=True)
