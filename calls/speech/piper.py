"""Streamed synthesis with a Piper voice."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from piper.phoneme_ids import phonemes_to_ids

from calls.speech.audio import Samples
from calls.speech.graphs import split_at_vocoder
from calls.speech.interfaces import Speech
from calls.speech.phonemes import phonemes
from calls.speech.store import ModelStore, load_graph

REPO = "rhasspy/piper-voices"
SAMPLES_PER_FRAME = 256
CONTEXT_FRAMES = 12  # with this much either side, a slice equals the same stretch of the whole
FIRST_SLICE_FRAMES, LONGEST_SLICE_FRAMES = 20, 80
GAIN = 1.6  # fixed, so that clauses match; raw peaks are about 0.35


class Piper:
    def __init__(self, store: ModelStore, name: str) -> None:
        locale, speaker, quality = name.split("-")
        path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
        config = json.loads(store.file(REPO, f"{path}.json").read_bytes())
        halves = store.prepared(store.file(REPO, path), split_at_vocoder)
        self._front, self._vocoder = load_graph(halves / "front.onnx"), load_graph(halves / "vocoder.onnx")
        self._frames_input = self._vocoder.get_inputs()[0].name
        self._accent: str = config["espeak"]["voice"]
        self._ids: dict[str, list[int]] = config["phoneme_id_map"]
        self._rate_hz: int = config["audio"]["sample_rate"]
        self._scales = np.array([config["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")], "f")

    def speak(self, words: Sequence[str]) -> Speech:
        sounds = [sound for sound in phonemes(" ".join(words), self._accent) if sound in self._ids]
        ids = phonemes_to_ids(sounds, self._ids)
        frames, durations = self._front.run(None, {"input": [ids], "input_lengths": [len(ids)], "scales": self._scales})
        # The ids are a start mark and then each sound, all followed by a pad.
        sound_ends_s = durations.ravel().cumsum()[1::2] * SAMPLES_PER_FRAME / self._rate_hz
        # espeak-ng runs some words together, so each word gets its share of the clause's sounds.
        shares = np.cumsum([len(phonemes(word, self._accent)) + 1 for word in words])
        voiced = len("".join(sounds).rstrip(" .,;:!?"))
        last_sounds = (shares / shares[-1] * voiced).astype(int)
        return Speech(self._rate_hz, sound_ends_s[last_sounds].tolist(), self._vocode(frames))

    def _vocode(self, frames: Samples) -> Iterator[Samples]:
        start, size = 0, FIRST_SLICE_FRAMES
        while start < frames.shape[2]:
            before = min(start, CONTEXT_FRAMES)
            window = frames[:, :, start - before : start + size + CONTEXT_FRAMES]
            (sound,) = self._vocoder.run(None, {self._frames_input: window})
            yield GAIN * sound.ravel()[before * SAMPLES_PER_FRAME : (before + size) * SAMPLES_PER_FRAME]
            start, size = start + size, min(size * 2, LONGEST_SLICE_FRAMES)
