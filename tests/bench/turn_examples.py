"""Phrases that end a sentence, pause inside one or break off, each as the recogniser heard it.

Pauses in read prose are model-labelled: the recogniser hears the whole recording, and its mark at the pause counts.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from threading import Event

import numpy as np
import soundfile
import soxr

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.detection.vad import WINDOW, VoiceDetector, VoiceMemory
from calls.speech.interfaces import Recognition
from calls.speech.recognition.moonshine import Moonshine
from calls.speech.recognition.vocabulary import Vocabulary
from tests.sound import at_peak

FRAME = MODEL_RATE_HZ // 100
SHORTEST_PAUSE = MODEL_RATE_HZ // 5
LONGEST_PHRASE = 6 * MODEL_RATE_HZ
WORD_AND_MARKS = re.compile(r"(\w[\w']*)(\W*)")


@dataclass(frozen=True)
class Example:
    kind: str  # "end", "comma", "pause" (where no mark belongs) or "cut"
    recognition: Recognition
    pause_ms: int = 0


def load(path):
    sound, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return at_peak(soxr.resample(sound[:, 0], rate_hz, MODEL_RATE_HZ))


def recordings(folders):
    return (load(path) for folder in folders for path in sorted(folder.rglob("*")) if path.suffix in (".flac", ".wav"))


def said(voice, text):
    speech = voice.speak(text.split())
    return at_peak(soxr.resample(np.concatenate(list(speech.pieces)), speech.rate_hz, MODEL_RATE_HZ))


def levels_db(sound):
    return 10 * np.log10(sound[: len(sound) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1) + 1e-12)


def words_and_marks(text):
    return [word for word, _ in WORD_AND_MARKS.findall(text.lower())], [m for _, m in WORD_AND_MARKS.findall(text)]


class Examples:
    def __init__(self, store, seed):
        self.moonshine, self.detector = Moonshine(store), VoiceDetector()
        self.random = np.random.default_rng(seed)

    def in_prose(self, sound):
        """The end of the recording gives no example, because a corpus may split a sentence at any pause."""
        runs = self.runs_of_speech(sound)
        if len(runs) < 2:
            return
        words, marks = words_and_marks(self.hear(sound[: runs[-1][0] + 2 * MODEL_RATE_HZ]).text)
        starts = []
        for (start, end), (resumed, _) in pairwise(runs):
            starts = [earlier for earlier in starts if end - earlier < LONGEST_PHRASE] + [start]
            if end - start > MODEL_RATE_HZ and self.random.random() < 0.5:
                yield self.cut(sound, starts[0], start, end)
            heard = self.hear_as_phrase(sound, starts[0], end)
            so_far, _ = words_and_marks(heard.text)
            *_, (at, place, size), _ = [(0, 0, 0), *SequenceMatcher(None, so_far, words).get_matching_blocks()]
            if size >= min(2, len(so_far)) > 0 and at + size == len(so_far) and place + size < len(words):
                mark = marks[place + size - 1].strip()
                kind = "end" if set(mark) & set(".?!") else "comma" if mark else "pause"
                yield Example(kind, heard, (resumed - end) * 1000 // MODEL_RATE_HZ)
                starts = [] if kind == "end" else starts

    def in_request(self, sound, last_kind="end"):
        """The recording holds one whole turn, or with another `last_kind` the start of one."""
        if not (runs := self.runs_of_speech(sound)):
            return
        first, last = runs[0][0], runs[-1][1]
        yield Example(last_kind, self.hear_as_phrase(sound, first, last))
        for (_, end), (resumed, _) in pairwise(runs):
            yield Example("pause", self.hear_as_phrase(sound, first, end), (resumed - end) * 1000 // MODEL_RATE_HZ)
        if last - first > 1.2 * MODEL_RATE_HZ and self.random.random() < 0.5:
            yield self.cut(sound, first, first, last)

    def in_script(self, line, voices):
        """Slashes in the line mark where it is unfinished. A voice may say such a part as if it were whole."""
        parts = line.split("/")
        for voice in self.random.permutation(voices)[:3]:
            yield from self.in_request(said(voice, "".join(parts)))
        for count in range(1, len(parts)):
            text = "".join(parts[:count]).rstrip(", ") + self.random.choice(["", ",", "."])
            yield from self.in_request(said(self.random.choice(voices), text), "cut")

    def cut(self, sound, phrase_start, start, end):
        """Mostly at the quietest moment nearby, which is often between words."""
        at = self.random.integers(start + 40 * FRAME, end - 55 * FRAME)
        if self.random.random() < 0.75:
            at += FRAME * (1 + np.convolve(levels_db(sound[at : at + 30 * FRAME]), np.ones(3), "valid").argmin())
        return Example("cut", self.hear_as_phrase(sound, phrase_start, at))

    def runs_of_speech(self, sound):
        windows, memory = np.pad(sound, (0, -len(sound) % WINDOW)).reshape(-1, WINDOW), VoiceMemory()
        voiced = np.repeat([self.detector.chances([memory], [window])[0] > 0.35 for window in windows], WINDOW)
        levels = levels_db(sound)
        loud = levels > levels.max() - self.random.uniform(28, 42)
        spoken = np.flatnonzero(loud & voiced[::FRAME][: len(loud)]) * FRAME
        runs = np.split(spoken, np.flatnonzero(np.diff(spoken) > SHORTEST_PAUSE) + 1)
        return [(run[0], run[-1] + FRAME) for run in runs if len(run) > 10]

    def hear_as_phrase(self, sound, start, end):
        """What follows the speech, the level and the noise are drawn alike for every kind, so they give no hint."""
        tail = silence(self.random.integers(3 * FRAME, 13 * FRAME))
        if self.random.random() < 0.4 and len(sound) > 2 * MODEL_RATE_HZ:
            quietest = FRAME * np.convolve(levels_db(sound), np.ones(20), "valid").argmin()
            tail = sound[quietest:][: len(tail)]
        phrase = np.concatenate([silence(18 * FRAME), sound[max(0, start - 4 * FRAME) : end], tail])
        noise = self.random.normal(0, 10 ** self.random.triangular(-3.8, -3.3, -2), len(phrase))
        return self.hear(((phrase + noise) * 10 ** self.random.triangular(-1.2, 0, 0.3)).astype(np.float32))

    def hear(self, sound):
        return self.moonshine.recognise(sound, Vocabulary(), Event())
