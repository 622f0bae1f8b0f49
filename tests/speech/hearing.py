"""Sounds for the tests of recognisers, the same on every run."""

import functools
from threading import Event

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.synthesis.piper import Piper
from tests.bench.vocabulary import as_a_phrase, spoken
from tests.sound import clip, room_noise

_clicks = np.arange(2 * MODEL_RATE_HZ) % 3100
NOISES = {
    "silence": silence(MODEL_RATE_HZ),
    "hiss": room_noise(2, MODEL_RATE_HZ, level=0.1),
    "keys": room_noise(2, MODEL_RATE_HZ, level=0.3) * np.exp(-_clicks / 60, dtype=np.float32),
    "recorded noise": clip("nospeech-noise").at(MODEL_RATE_HZ),
    "recorded room": clip("nospeech-room").at(MODEL_RATE_HZ),
}


def hear(recogniser, sound, terms=()):
    return recogniser.recognise(sound, Vocabulary(terms), Event())


def phrase(name):
    return as_a_phrase(clip(name).at(MODEL_RATE_HZ))


def said(store, text):
    return spoken(_steady_voice(store), text)


@functools.cache
def _steady_voice(store):
    voice = Piper(store, "en_US-ljspeech-medium")
    voice._scales[[0, 2]] = 0  # the noise that makes each run differ
    return voice
