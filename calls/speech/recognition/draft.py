"""What a decoder wrote, and how sure it was of each piece."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from calls.speech.audio import MODEL_RATE_HZ, Samples

Scores = NDArray[np.float32]  # the last axis has one for each token

TOKENS_PER_S = 10  # spelled letters and digits come this fast; more is the model looping

_LOOP = re.compile(r"(.{2,80}?)\1{2,}.{0,80}$")


def most_tokens(speech: Samples) -> int:
    return len(speech) * TOKENS_PER_S // MODEL_RATE_HZ + 6


def without_loop(text: str) -> str:
    """For a text that ran into the token limit: keep one round of what it was repeating."""
    return _LOOP.sub(r"\1", text).strip()


def log_chances(scores: Scores) -> Scores:
    shifted = scores - scores.max(-1, keepdims=True)
    normalised: Scores = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return normalised


@dataclass
class Draft:
    decode: Callable[[list[int]], str]
    full_stops: list[int]
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    # The chance that a full stop follows the last word, rather than a comma, another word or nothing.
    sentence_end: float = 0.0
    after_word: bool = False  # the latest token is part of a word
    _doubts: list[tuple[int, int, float]] = field(default_factory=list)

    def weigh(self, choices: Scores) -> None:
        """Note the log chances of what comes next, be that a token or the end."""
        if self.after_word:
            self.sentence_end = min(1.0, float(np.exp(choices[self.full_stops]).sum()))

    def add(self, token: int, log_chance: float) -> None:
        self.tokens.append(token)
        self.after_word = any(map(str.isalnum, self.decode([token]))) or "\ufffd" in self.decode([token])
        start, self.text = len(self.text), self.decode(self.tokens).strip()
        self._doubts.append((start, len(self.text), -log_chance))

    def doubt(self, start: int, end: int) -> float:
        """Minus the log chance of this stretch of the text."""
        return sum(doubt for first, last, doubt in self._doubts if first < end and last > start)
