"""Hears a person draw breath or part their lips in a pause, as people do before they go on."""

import math

import numpy as np

from calls.speech.audio import Samples
from calls.speech.detection.vad import WINDOW

BINS, BINS_PER_BAND = slice(16, 128), 16  # 500 to 4,000 Hz
RISE_DB = 2.5  # steady noise of any colour wavers less, because each band counts alike
FAINTEST = 1e-4  # of full scale; fainter sound is mostly what a noise suppressor leaves
TAPERED = 0.15  # of a window, at each end: enough to keep hum out of the bands

_from_edge = np.minimum(np.arange(WINDOW), np.arange(WINDOW)[::-1]) / (TAPERED * WINDOW)
_TAPER = np.sin(np.pi / 2 * _from_edge.clip(max=1)) ** 2
_FAINTEST_POWER = FAINTEST**2 * np.square(_TAPER).sum()


class Breath:
    """For one pause. Only a rise counts, so a room's noise and a voice's fading echo say nothing either way."""

    def __init__(self) -> None:
        self.heard_at_ms: int | None = None  # how far into the pause it was last heard
        self._quietest_db = math.inf

    def listen(self, window: Samples, silence_ms: int) -> None:
        bands = np.square(np.abs(np.fft.rfft(window * _TAPER)[BINS])).reshape(-1, BINS_PER_BAND).mean(axis=1)
        level_db = 10 * float(np.log10(bands + _FAINTEST_POWER).mean())
        self._quietest_db = min(self._quietest_db, level_db)
        if level_db > self._quietest_db + RISE_DB:
            self.heard_at_ms = silence_ms
