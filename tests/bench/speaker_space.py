"""Fits the axes along which voices differ most, and one voice least across rooms, microphones and lengths.

This is linear discriminant analysis. `calls/speech/data/speaker_space.LICENSE` names the recordings used.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from calls.speech.audio import MODEL_RATE_HZ
from calls.speech.detection.vad import WINDOW, VoiceDetector, VoiceMemory
from calls.speech.speakers.encoder import SPACE, SpeakerEncoder
from calls.speech.store import ModelStore

LENGTHS = (50,) * 7 + (37, 25, 25, 19, 19, 15, 15)  # in windows: the stretches that are taken of each speaker
FEWEST_WINDOWS = 150
AXES, SHRINKAGE = 64, 0.5
BANDS_HZ = (0, 200, 500, 1000, 2000, 4000, 8000)


def through_a_microphone(sound, random):
    spectrum, hz = np.fft.rfft(sound), np.fft.rfftfreq(len(sound), 1 / MODEL_RATE_HZ)
    coloured = np.fft.irfft(spectrum * 10 ** (np.interp(hz, BANDS_HZ, random.normal(0, 2.5, 7)) / 20), len(sound))
    hiss = random.normal(0, coloured.std() * 10 ** (-random.uniform(15, 35) / 20), len(sound))
    return np.float32((coloured + hiss) * 10 ** (random.uniform(-20, 0) / 20))


def across_a_room(sound, random):
    echoes = random.normal(size=4000) * np.exp(-np.arange(4000) / random.uniform(400, 1000))
    echoes *= random.uniform(0.3, 0.9) / np.linalg.norm(echoes)
    echoes[0], size = 1, len(sound) + len(echoes)
    return through_a_microphone(
        np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(echoes, size))[: len(sound)], random
    )


CHANNELS = (lambda sound, _: sound, through_a_microphone, across_a_room)


def stretches_of(sound, detector, random):
    windows, memory = sound[: len(sound) // WINDOW * WINDOW].reshape(-1, WINDOW), VoiceMemory()
    voiced = np.flatnonzero([detector.chances([memory], [window])[0] > 0.4 for window in windows])
    for number, length in enumerate(LENGTHS if len(voiced) >= FEWEST_WINDOWS else ()):
        chosen = voiced[random.integers(len(voiced) - length) :][:length]
        first = max(0, chosen[0] - 8)  # what went before still rings in a room
        heard = CHANNELS[number % len(CHANNELS)](windows[first : chosen[-1] + 1].ravel(), random)
        yield heard.reshape(-1, WINDOW)[chosen - first].ravel()


def fit(embeddings):
    """They are indexed by speaker, then by stretch."""
    speakers = embeddings.mean(axis=1)
    within = np.cov(np.concatenate(embeddings - speakers[:, None]).T)
    spreads, axes = np.linalg.eigh(within + SHRINKAGE * within.diagonal().mean() * np.eye(len(within)))
    whitening = axes / np.sqrt(spreads)
    widest = np.linalg.eigh(np.cov((speakers @ whitening).T))[1][:, -AXES:]
    np.savez(SPACE, centre=np.float32(speakers.mean(axis=0)), axes=np.float32(whitening @ widest))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="+", help="at 16 kHz, each of another speaker")
    encoder, detector, random = SpeakerEncoder(ModelStore()), VoiceDetector(), np.random.default_rng(1)
    sounds = (soundfile.read(path, dtype="float32")[0] for path in parser.parse_args().recordings)
    speakers = [list(map(encoder.raw_embedding, stretches_of(sound, detector, random))) for sound in sounds]
    fit(np.array([stretches for stretches in speakers if stretches]))


if __name__ == "__main__":
    main()
