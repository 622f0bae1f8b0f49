"""Cuts a recording into phrases for the recogniser, by the measures of a call. Silence is left out."""

from collections import deque

import numpy as np

from calls.speech.audio import Samples, silence
from calls.speech.detection.vad import WINDOW, WINDOW_MS, VoiceDetector, VoiceMemory
from calls.speech.turn_taking import turns


class Phrases:
    """It keeps one phrase at most, and gives each stretch of sound once. Each step blocks."""

    def __init__(self) -> None:
        self._detector, self._memory = VoiceDetector(), VoiceMemory()
        self._unwindowed = silence(0)
        self._windows: list[Samples] = []
        self._lead_in: deque[Samples] = deque(maxlen=turns.LEAD_IN_MS // WINDOW_MS)
        self._voiced_ms = self._pause_ms = 0

    def hear(self, sound: Samples) -> list[Samples]:
        sound = np.concatenate((self._unwindowed, sound))
        whole, self._unwindowed = np.split(sound, [len(sound) - len(sound) % WINDOW])
        return [phrase for window in whole.reshape(-1, WINDOW) for phrase in self._step(window)]

    def finish(self) -> list[Samples]:
        windows, has_speech = self._windows, self._voiced_ms >= turns.SHORTEST_SPEECH_MS
        self._windows, self._voiced_ms = [], 0
        return [np.concatenate(windows)] if has_speech else []

    def _step(self, window: Samples) -> list[Samples]:
        (chance,) = self._detector.chances([self._memory], [window])
        if chance >= (turns.VOICE_CONTINUES if self._windows and not self._pause_ms else turns.VOICE_STARTS):
            self._windows += [*self._lead_in, window]
            self._lead_in.clear()
            self._voiced_ms, self._pause_ms = self._voiced_ms + WINDOW_MS, 0
            return self._cut() if len(self._windows) * WINDOW_MS >= turns.LONGEST_PHRASE_MS else []
        self._pause_ms += WINDOW_MS
        (self._windows if self._windows and self._pause_ms <= turns.TAIL_MS else self._lead_in).append(window)
        is_long = len(self._windows) * WINDOW_MS >= turns.KEPT_PHRASE_MS
        is_noise = self._voiced_ms < turns.SHORTEST_SPEECH_MS and self._pause_ms >= turns.FALSE_ALARM_MS
        return self.finish() if is_noise or (is_long and self._pause_ms >= turns.KEPT_PAUSE_MS) else []

    def _cut(self) -> list[Samples]:
        cut = turns.quietest(self._windows)
        phrase, self._windows = self._windows[:cut], self._windows[cut:]
        return [np.concatenate(phrase)]
