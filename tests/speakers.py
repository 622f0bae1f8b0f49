"""Plays sound through the real detector, turn rules and speaker encoder, on the sound's own clock."""

import itertools

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.detection.vad import WINDOW, VoiceMemory
from calls.speech.speakers.known import KnownVoices
from calls.speech.speakers.tracking import Tracker
from calls.speech.turn_taking.turn_end import Heard
from calls.speech.turn_taking.turns import Recognise, TurnEnded, Turns
from tests.sound import room_noise


def a_word_each_quarter_second(sound):
    return " ".join(["word"] * (1 + 4 * len(sound) // MODEL_RATE_HZ))


class Replay:
    def __init__(self, detector, encoder, known=None, recognise=a_word_each_quarter_second):
        self._detector, self._encoder, self._recognise = detector, encoder, recognise
        self.tracker = Tracker(known or KnownVoices(itertools.count(1)), self._embed)
        self._turns = Turns(voices=self.tracker)

    def turn(self, *sounds):
        """The parts of one turn, with a pause between the sounds."""
        sound = np.concatenate([piece for sound in sounds for piece in (sound, silence(MODEL_RATE_HZ // 2))])
        sound += room_noise(len(sound) / MODEL_RATE_HZ + 1, MODEL_RATE_HZ)[: len(sound)]
        memory = VoiceMemory()
        self._follow(self._turns.hold())
        for window in sound[: len(sound) // WINDOW * WINDOW].reshape(-1, WINDOW):
            self._follow(self._turns.hear(window, *self._detector.chances([memory], [window])))
        self._follow(self._turns.release())
        return self._ended.parts

    def _embed(self, stretch, sound):
        self.tracker.embedded(stretch, self._encoder.embed(sound), len(sound) / MODEL_RATE_HZ)

    def _follow(self, steps):
        for step in steps:
            if isinstance(step, Recognise) and not step.phrase.caption_only:
                self._follow(self._turns.recognised(step.phrase, Heard(self._recognise(step.phrase.sound), 1.0)))
            elif isinstance(step, TurnEnded):
                self._ended = step
