"""Recorded speech for tests and benchmarks. `clips/manifest.json` credits each recording.

The manifest's speech bounds are model-labelled.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import jiwer
import numpy as np
import soundfile
import soxr
from whisper_normalizer.english import EnglishTextNormalizer

from calls.speech.audio import LINE_RATE_HZ
from calls.speech.interfaces import Speech

CLIPS = Path(__file__).parent / "clips"
normalised = EnglishTextNormalizer()


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str
    language: str | None
    from_s: float
    to_s: float

    def at(self, rate_hz):
        """The sound from its first word to its last."""
        sound, recorded_hz = soundfile.read(self.path, dtype="float32")
        return soxr.resample(sound[int(self.from_s * recorded_hz) : int(self.to_s * recorded_hz)], recorded_hz, rate_hz)


def clips(folder=CLIPS):
    return {
        Path(entry["file"]).stem: Clip(
            folder / entry["file"],
            entry["text"],
            entry["language"],
            entry.get("speech_from", 0),
            entry.get("speech_to", entry["seconds"]),
        )
        for entry in json.loads((folder / "manifest.json").read_text())
    }


def clip(name):
    return clips()[name]


def at_peak(sound, peak=0.5):
    return sound * np.float32(peak / np.abs(sound).max())


def room_noise(seconds, rate_hz, level=0.0005, seed=0):
    return np.random.default_rng(seed).normal(0, level, int(seconds * rate_hz)).astype(np.float32)


def word_errors(said, heard):
    return jiwer.wer(normalised(said), normalised(heard))


def said(name, peak=0.5):
    """As a person's microphone would send it."""
    return at_peak(clip(name).at(LINE_RATE_HZ), peak)


class ToneVoice:
    def __init__(self, rate_hz=24_000, seconds=0.05):
        self.rate_hz, self.seconds, self.words = rate_hz, seconds, []

    def speak(self, words):
        self.words += words
        tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(self.seconds * self.rate_hz)) / self.rate_hz)
        ends = np.linspace(0, self.seconds, len(words) + 1)[1:]
        return Speech(self.rate_hz, ends.tolist(), iter(np.array_split(tone.astype(np.float32), 7)))
