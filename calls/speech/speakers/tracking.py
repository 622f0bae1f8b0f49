"""Who says which words of a turn.

Speech is cut into stretches, at pauses and by length, and each is embedded while the person goes on. A turn ends
with the embeddings that it has by then, and waits for none.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from calls.speech.audio import Samples
from calls.speech.detection.vad import WINDOW_MS
from calls.speech.speakers.known import KnownVoices, Match, Voiceprint

STRETCH_MS = 1568  # about what the model was trained on
GLANCE_MS = 608  # the least that tells whether a voice may interrupt
SHORTEST_MS = 384
GROWTH = 1.25  # a stretch is embedded again once it is this much longer
CHANGE_PAUSE_MS = 256
CHANGE_DOUBT = 0.2  # a change seen wrongly does no harm if both sides then get the same number
SLACK_WORDS = 2
SENTENCE_ENDS = (".", "?", "!")


@dataclass(eq=False)
class Stretch:
    began_ms: int  # of the turn's speech
    words_before: int | None = None  # known after a pause that was long enough to recognise them
    word_before: str = ""
    print: Voiceprint = field(default_factory=Voiceprint)
    asked_ms: int = 0


@dataclass(frozen=True)
class Part:
    text: str
    match: Match


# Starts embedding the sound, and answers with `Tracker.embedded`.
Embed = Callable[[Stretch, Samples], None]


class Tracker:
    def __init__(self, known: KnownVoices, embed: Embed) -> None:
        self._known, self._embed = known, embed
        self.in_a_hurry = False  # somebody waits to learn whose voice this is
        self._begin_turn()

    def voiced(self, window: Samples) -> None:
        self._windows.append(window)
        self._voiced_ms += WINDOW_MS
        if self._open_ms >= STRETCH_MS:
            self._measure()
            self._cut()
        elif self.in_a_hurry and self._open_ms == GLANCE_MS:
            self._measure()

    def paused(self) -> None:
        self._measure()

    def resumed(self, pause_ms: int, text_so_far: str | None) -> None:
        if pause_ms >= CHANGE_PAUSE_MS:
            words = (text_so_far or "").split()
            self._cut(len(words) or None, _bare(words[-1]) if words else "")

    def embedded(self, stretch: Stretch, embedding: Samples, seconds: float) -> list[Match]:
        """The voices in the turn so far; none if the stretch was of an earlier turn."""
        if stretch not in self._stretches or seconds < stretch.print.seconds:
            return []
        stretch.print = Voiceprint(embedding * np.float32(seconds), seconds)
        return [self._known.match(sample) for _, sample in self._runs()]

    def ended(self, text: str) -> tuple[Part, ...]:
        words, runs = text.split(), self._runs()
        starts = [*accumulate((self._word_at(first, words) for first, _ in runs[1:]), max, initial=0), len(words)]
        parts: list[Part] = []
        for (_, sample), start, end in zip(runs, starts, starts[1:], strict=False):
            if said := " ".join(words[start:end]):
                match = self._known.learn(sample)
                if parts and parts[-1].match.number == match.number:
                    earlier = parts.pop()
                    said, match = f"{earlier.text} {said}", earlier.match if match.is_doubtful else match
                parts.append(Part(said, match))
        self._begin_turn()
        return tuple(parts)

    @property
    def _open_ms(self) -> int:
        return len(self._windows) * WINDOW_MS

    def _begin_turn(self) -> None:
        self._stretches, self._voiced_ms = [Stretch(0, 0)], 0
        self._windows: list[Samples] = []

    def _cut(self, words_before: int | None = None, word_before: str = "") -> None:
        self._stretches.append(Stretch(self._voiced_ms, words_before, word_before))
        self._windows = []

    def _measure(self) -> None:
        stretch = self._stretches[-1]
        if self._open_ms >= max(SHORTEST_MS, min(stretch.asked_ms * GROWTH, STRETCH_MS)):
            stretch.asked_ms = self._open_ms
            self._embed(stretch, np.concatenate(self._windows))

    def _runs(self) -> list[tuple[Stretch, Voiceprint]]:
        """Neighbouring stretches that sound alike, by the first of them."""
        runs: list[tuple[Stretch, Voiceprint]] = []
        for first in self._stretches:
            sample = first.print
            while runs and not runs[-1][1].differs_from(sample, doubt=CHANGE_DOUBT):
                first, earlier = runs.pop()
                sample += earlier
            runs.append((first, sample))
        return runs

    def _word_at(self, stretch: Stretch, words: list[str]) -> int:
        """Between the pauses whose place is known, words are taken to come evenly. Hearing more may recount them."""
        known = [each for each in self._stretches if each.words_before is not None]
        times = [*(each.began_ms for each in known), self._voiced_ms]
        counts = np.maximum.accumulate([*(each.words_before or 0 for each in known), len(words)])
        guess = round(float(np.interp(stretch.began_ms, times, counts)))

        def fit(at: int) -> tuple[bool, bool, int]:
            return _bare(words[at - 1]) == stretch.word_before, words[at - 1].endswith(SENTENCE_ENDS), -abs(at - guess)

        return max(range(max(1, guess - SLACK_WORDS), min(len(words), guess + SLACK_WORDS) + 1), key=fit, default=guess)


def _bare(word: str) -> str:
    return word.lower().strip(",.?!")
