"""Judges from a phrase's words and sound whether the person has finished."""

import math
import re
import tomllib
from dataclasses import dataclass

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, Samples
from calls.speech.interfaces import Recognition
from calls.speech.store import DATA

WORDS = DATA / "turn_words.toml"
HEAD = DATA / "turn_head.npz"
WORD = re.compile(r"\w[\w'’-]*")
CONTEXT_CHARACTERS = 200

# The head scores a phrase's ending twice, from about 0 to 1: could it stand as it is, and does it sound like the last?
MAYBE_WHOLE, BROKEN_OFF = 0.44, 0.1  # below that first score, this is the chance of having finished
# Otherwise their sum gives the chance. It wavers with noise and with where the windows fall, so there is no step.
# On speakers that the head was not fitted to, three ends in four reach the middle one.
SUMS, CHANCES = (0.8, 1.1, 1.3), (0.31, 0.5, 0.6)
LEANING_COST = 0.2
LONE_WORD_GAIN = 0.4  # a word by itself is seldom a sentence, and mostly an answer
FEW_WORDS, REQUEST_GAIN = 4, 0.3  # a reader goes on after so few or after a question, but a caller seldom does
# Other recognisers give only their full stop. These log odds of having finished are set by judgement.
BIAS, FULL_STOP_WEIGHT, LEANING_WEIGHT = -0.5, 0.6, -2.0
DANGLING, ANSWERED = 0.02, 0.95  # the chances where the words leave no doubt

FRAME_MS = 10
LAST_SOUND_MS = 4000
QUIET_DB = 25  # below the loud parts of the phrase
SET_OFF_MS = 200  # of quiet before a closing word
LONGEST_CLOSING_WORD_MS = 700


@dataclass(frozen=True)
class Heard:
    text: str
    finished: float  # the chance that the person has said all they meant to
    before_closing_word: str | None = None  # the rest of the text, if it ends with a closing word

    @property
    def as_end(self) -> str:
        return self.text if self.before_closing_word is None else self.before_closing_word

    @property
    def as_middle(self) -> str:
        """The text when more follows. A recogniser puts a full stop wherever its sound ends."""
        return self.text if self.finished >= 0.5 else self.text.rstrip(".…")


class TurnJudge:
    """For one language. It keeps no state, so threads may share it."""

    def __init__(self, language: str) -> None:
        language = language.partition("-")[0].lower()
        lists = tomllib.loads(WORDS.read_text("utf-8")).get(language, {})
        self._dangling, self._leaning, self._answers, self._closing = (
            frozenset(lists.get(name, "").split()) for name in ("dangling", "leaning", "answers", "closing")
        )
        with np.load(HEAD) as head:
            self._weights, self._biases = head["weights"], head["biases"]

    def judge(self, speech: Samples, recognition: Recognition, earlier_text: str) -> Heard:
        """Blocks. `earlier_text` is what this turn held before `speech`."""
        if not WORD.search(recognition.text):
            return Heard("", ANSWERED)
        text = self._continuing(earlier_text, recognition.text)
        said = f"{earlier_text[-CONTEXT_CHARACTERS:]} {text}".strip()
        words = [word.lower().replace("’", "'") for word in WORD.findall(said)]
        rest = self._before_closing_word(text, words, speech) if words[-1] in self._closing else None
        return Heard(text, self._finished(words, recognition), rest)

    def _continuing(self, earlier_text: str, text: str) -> str:
        """A recogniser starts each phrase with a capital. Only a listed word is surely not a name."""
        first = WORD.findall(text)[0].lower()
        common = (first in self._dangling or first in self._leaning) and first.partition("'")[0] != "i"
        mid_sentence = earlier_text and not earlier_text.endswith((".", "?", "!"))
        return text[0].lower() + text[1:] if common and mid_sentence else text

    def _before_closing_word(self, text: str, words: list[str], speech: Samples) -> str | None:
        rest = text[: list(WORD.finditer(text))[-1].start()].rstrip()
        if len(words) > 1 and words[-2] in self._dangling:
            return None
        after_mark = rest.endswith(tuple(",.?!;:—–"))
        after_pause = not rest or _ends_with_lone_word(speech)
        needed_by_sentence = len(words) > 1 and words[-2] in self._leaning  # "the sprint is ... over"
        return rest.rstrip(",;:—– ") if after_mark or (after_pause and not needed_by_sentence) else None

    def _finished(self, words: list[str], recognition: Recognition) -> float:
        if words[-1] in self._dangling:
            return DANGLING
        if self._answers.issuperset(words):
            return ANSWERED
        leans = words[-1] in self._leaning
        if recognition.ending is not None:
            return self._by_head(recognition.ending, len(words), leans, asks=recognition.text.endswith("?"))
        log_odds = math.log((recognition.sentence_end + 1e-3) / (1 - recognition.sentence_end + 1e-3))
        return 1 / (1 + math.exp(-(BIAS + FULL_STOP_WEIGHT * log_odds + LEANING_WEIGHT * leans)))

    def _by_head(self, ending: Samples, word_count: int, leans: bool, asks: bool) -> float:
        by_words = -LEANING_COST if leans else LONE_WORD_GAIN * (word_count == 1)
        whole, final = self._weights @ ending + self._biases + by_words
        if whole < MAYBE_WHOLE:
            return BROKEN_OFF
        gain = REQUEST_GAIN * (asks or word_count <= FEW_WORDS)
        return float(np.interp(whole + final + gain, SUMS, CHANCES))


def _ends_with_lone_word(speech: Samples) -> bool:
    frame = MODEL_RATE_HZ * FRAME_MS // 1000
    speech = speech[-LAST_SOUND_MS // FRAME_MS * frame :]
    levels = 10 * np.log10(np.pad(speech, (frame - len(speech) % frame, 0)).reshape(-1, frame).var(axis=1) + 1e-10)
    sounding_ms = np.flatnonzero(levels > np.percentile(levels, 95) - QUIET_DB) * FRAME_MS
    after_gaps_ms = sounding_ms[1:][np.diff(sounding_ms) > SET_OFF_MS]
    return bool((sounding_ms[-1] - after_gaps_ms <= LONGEST_CLOSING_WORD_MS).any())
