"""Judges from a phrase's words and sound whether the person has finished."""

import math
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, Samples
from calls.speech.grammar import Grammar
from calls.speech.interfaces import Recognition
from calls.speech.store import ModelStore

WORDS = Path(__file__).parent / "data" / "turn_words.toml"
WORD = re.compile(r"\w[\w'’-]*")
CONTEXT_CHARACTERS = 200

# Log odds of having finished. The English weights come from a logistic regression on ends, pauses and cuts in speech.
ENGLISH_BIAS = -1.6
GRAMMAR_WEIGHT = 0.4  # for each unit of the log odds that a full stop comes next in the text
NEXT_WORD_WEIGHT = -0.4  # likewise, that the recogniser would have written another word
FADE_WEIGHT = 0.08  # for each decibel by which the voice fades at the end
# Without a language model, the recogniser's full stop and the last word must do. These are set by judgement.
OTHER_BIAS = -0.5
FULL_STOP_WEIGHT = 0.6
LEANING_WEIGHT = -2.0
LONE_WORD_WEIGHT = 3.0  # a word by itself is seldom a sentence, and mostly an answer
DANGLING, ANSWERED = 0.02, 0.95  # the chances where the words leave no doubt

FRAME_MS = 10
LAST_SOUND_MS = 4000
FADE_MS = 400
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

    def __init__(self, store: ModelStore, language: str) -> None:
        language = language.partition("-")[0].lower()
        lists = tomllib.loads(WORDS.read_text("utf-8")).get(language, {})
        self._dangling, self._leaning, self._answers, self._closing = (
            frozenset(lists.get(name, "").split()) for name in ("dangling", "leaning", "answers", "closing")
        )
        self._grammar = Grammar(store) if language == "en" else None

    def judge(self, speech: Samples, recognition: Recognition, earlier_text: str) -> Heard:
        """Blocks. `earlier_text` is what this turn held before `speech`."""
        if not WORD.search(recognition.text):
            return Heard("", ANSWERED)
        text = self._continuing(earlier_text, recognition.text)
        said = f"{earlier_text[-CONTEXT_CHARACTERS:]} {text}".strip()
        words = [word.lower().replace("’", "'") for word in WORD.findall(said)]
        levels = _levels_db(speech)
        rest = self._before_closing_word(text, words, levels) if words[-1] in self._closing else None
        return Heard(text, self._finished(said, words, recognition, levels), rest)

    def _continuing(self, earlier_text: str, text: str) -> str:
        """A recogniser starts each phrase with a capital. Only a listed word is surely not a name."""
        first = WORD.findall(text)[0].lower()
        common = (first in self._dangling or first in self._leaning) and first.partition("'")[0] != "i"
        mid_sentence = earlier_text and not earlier_text.endswith((".", "?", "!"))
        return text[0].lower() + text[1:] if common and mid_sentence else text

    def _before_closing_word(self, text: str, words: list[str], levels: Samples) -> str | None:
        rest = text[: list(WORD.finditer(text))[-1].start()].rstrip()
        if len(words) > 1 and words[-2] in self._dangling:
            return None
        after_mark = rest.endswith(tuple(",.?!;:—–"))
        after_pause = not rest or _ends_with_lone_word(levels)
        needed_by_sentence = len(words) > 1 and words[-2] in self._leaning  # "the sprint is ... over"
        return rest.rstrip(",;:—– ") if after_mark or (after_pause and not needed_by_sentence) else None

    def _finished(self, said: str, words: list[str], recognition: Recognition, levels: Samples) -> float:
        if words[-1] in self._dangling:
            return DANGLING
        if self._answers.issuperset(words):
            return ANSWERED
        leans = words[-1] in self._leaning
        if self._grammar:
            score = (
                ENGLISH_BIAS
                + GRAMMAR_WEIGHT * _log_odds(self._grammar.chance_of_stop(said), floor=1e-4)
                + NEXT_WORD_WEIGHT * _log_odds(recognition.next_word)
                + FADE_WEIGHT * _fade_db(levels)
            )
        else:
            score = OTHER_BIAS + FULL_STOP_WEIGHT * _log_odds(recognition.sentence_end) + LEANING_WEIGHT * leans
        if self._grammar and len(words) == 1 and not leans:
            score += LONE_WORD_WEIGHT
        return 1 / (1 + math.exp(-score))


def _log_odds(chance: float, floor: float = 1e-3) -> float:
    return math.log((chance + floor) / (1 - chance + floor))


def _levels_db(speech: Samples) -> Samples:
    """The level of each frame against the loud parts, up to the last one that is not quiet."""
    frame = MODEL_RATE_HZ * FRAME_MS // 1000
    speech = speech[-LAST_SOUND_MS // FRAME_MS * frame :]
    levels = 10 * np.log10(np.pad(speech, (frame - len(speech) % frame, 0)).reshape(-1, frame).var(axis=1) + 1e-10)
    levels -= np.percentile(levels, 95)
    spoken: Samples = levels[: np.flatnonzero(levels > -QUIET_DB)[-1] + 1]
    return spoken


def _fade_db(levels: Samples) -> float:
    ending = levels[-FADE_MS // FRAME_MS :].clip(min=-30)
    return float(levels[levels > -QUIET_DB].mean() - ending.mean())


def _ends_with_lone_word(levels: Samples) -> bool:
    sounding_ms = np.flatnonzero(levels > -QUIET_DB) * FRAME_MS
    after_gaps_ms = sounding_ms[1:][np.diff(sounding_ms) > SET_OFF_MS]
    return bool((sounding_ms[-1] - after_gaps_ms <= LONGEST_CLOSING_WORD_MS).any())
