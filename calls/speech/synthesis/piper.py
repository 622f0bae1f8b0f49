"""Streamed synthesis with a Piper voice."""

import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from piper.phoneme_ids import phonemes_to_ids

from calls.speech.audio import Samples
from calls.speech.graphs import split_in_three
from calls.speech.interfaces import Speech
from calls.speech.store import ModelStore, load_graph
from calls.speech.text.phonemes import phonemes

REPO = "rhasspy/piper-voices"
SAMPLES_PER_FRAME = 256
# With this much either side, a stage's slice equals the same stretch of the whole.
FLOW_CONTEXT_FRAMES, VOCODER_CONTEXT_FRAMES = 32, 12
FIRST_SLICE_FRAMES, LONGEST_SLICE_FRAMES = 14, 80
GAIN = 1.6  # fixed, so that clauses match; raw peaks are about 0.35


def fetch_voice(store: ModelStore, name: str) -> tuple[Path, Path]:
    """Its configuration, and the folder of its stages."""
    locale, speaker, quality = name.split("-")
    path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return store.file(REPO, f"{path}.json"), store.prepared(store.file(REPO, path), split_in_three)


class Piper:
    def __init__(self, store: ModelStore, name: str) -> None:
        config_file, stages = fetch_voice(store, name)
        config = json.loads(config_file.read_bytes())
        self._planner, self._flow, self._vocoder = (
            load_graph(stages / f"{stage}.onnx") for stage in ("planner", "flow", "vocoder")
        )
        self._accent: str = config["espeak"]["voice"]
        self._ids: dict[str, list[int]] = config["phoneme_id_map"]
        self._rate_hz: int = config["audio"]["sample_rate"]
        self._scales = np.array([config["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")], "f")

    def speak(self, words: Sequence[str]) -> Speech:
        sounds = [sound for sound in phonemes(" ".join(words), self._accent) if sound in self._ids]
        ids = phonemes_to_ids(sounds, self._ids)
        plan, durations = self._planner.run(None, {"input": [ids], "input_lengths": [len(ids)], "scales": self._scales})
        # The ids are a start mark and then each sound, all followed by a pad.
        sound_ends_s = durations.ravel().cumsum()[1::2] * SAMPLES_PER_FRAME / self._rate_hz
        # espeak-ng runs some words together, so each word gets its share of the clause's sounds.
        shares = np.cumsum([_sound_count(word, self._accent) + 1 for word in words])
        voiced = len("".join(sounds).rstrip(" .,;:!?"))
        last_sounds = (shares / shares[-1] * voiced).astype(int)
        return Speech(self._rate_hz, sound_ends_s[last_sounds].tolist(), self._pieces(plan))

    def _pieces(self, plan: Samples) -> Iterator[Samples]:
        opening = self._frames(plan[:, :, : FIRST_SLICE_FRAMES + VOCODER_CONTEXT_FRAMES + FLOW_CONTEXT_FRAMES])
        yield self._sound(opening, 0, FIRST_SLICE_FRAMES)
        frames, start = self._frames(plan), FIRST_SLICE_FRAMES
        while start < frames.shape[2]:
            yield self._sound(frames, start, size := min(2 * start, LONGEST_SLICE_FRAMES))
            start += size

    def _frames(self, plan: Samples) -> Samples:
        return _run(self._flow, plan, np.ones_like(plan[:, :1]))

    def _sound(self, frames: Samples, start: int, size: int) -> Samples:
        before = min(start, VOCODER_CONTEXT_FRAMES)
        sound = _run(self._vocoder, frames[:, :, start - before : start + size + VOCODER_CONTEXT_FRAMES])
        return GAIN * sound.ravel()[before * SAMPLES_PER_FRAME : (before + size) * SAMPLES_PER_FRAME]


@functools.lru_cache(maxsize=4096)  # words recur, and each call into Piper's phonemizer keeps about 150 bytes for good
def _sound_count(word: str, accent: str) -> int:
    return len(phonemes(word, accent))


def _run(stage: InferenceSession, *inputs: Samples) -> Samples:
    output: Samples = stage.run(
        None, {slot.name: value for slot, value in zip(stage.get_inputs(), inputs, strict=True)}
    )[0]
    return output
