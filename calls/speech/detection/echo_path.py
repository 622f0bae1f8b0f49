"""Learns the way from one loudspeaker to one microphone, and subtracts the echo that it predicts.

The filter is a partitioned frequency-domain Kalman filter. It learns within a few windows and slows down by
itself while the person talks. What it cannot predict (distortion, long reverberation) is tracked band by band.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from calls.speech.audio import Samples, silence
from calls.speech.detection.vad import WINDOW

PARTITIONS = 8  # of one window each: 256 ms of room
HEADROOM = 128  # samples of filter before the echo's strongest arrival
DIRECT_TAPS = 32
DRIFT = 0.002  # the share of the path that may change in a window

HANN = np.hanning(WINDOW).astype(np.float32)
BANDS = 64
REVERBERATION = 0.6  # the power left after a window, in a lively room
DISTORTION = 0.003  # the power that a loudspeaker spreads over all bands
LEAK_MEMORY = 0.95
MARGIN = 6  # a band holds something else once it has this many times the expected power
OTHER_SHARE = 0.4  # of a window's energy; less is taken for a bad guess
SAME_SHAPE = 0.7  # a remainder that correlates this well with the prediction is a change of volume
FAINTEST_OTHER = 0.1  # of the predicted echo's energy
AUDIBLE = 1e-4  # the energy of a played window
GONE_AFTER = 10  # windows in which the predicted echo did not come


@dataclass(frozen=True)
class Remainder:
    sound: Samples
    expected_energy: float  # of the echo still in it
    other_energy: float  # of what stands clear of that echo


def energy(sound: Samples) -> float:
    return float(sound @ sound)


def _in_bands(powers: Samples) -> Samples:
    energies: Samples = powers[1:].reshape(BANDS, -1).sum(axis=1)
    return energies


def _band_energies(window: Samples) -> Samples:
    return _in_bands(np.square(np.abs(np.fft.rfft(window * HANN)))) / (energy(HANN) / 2)


def _fit_direct_sound(heard: Samples, source: Samples) -> tuple[Samples, float]:
    """A short least-squares filter and the energy it leaves. Being short, it also suits pitches not yet played."""
    shifts = sliding_window_view(source, len(heard))[::-1]
    gram = np.einsum("it,jt->ij", shifts, shifts)  # a matrix product would wake BLAS's threads
    ridge = (energy(source) / 1000 + AUDIBLE) * np.eye(len(shifts))
    taps = np.linalg.solve(gram + ridge, np.einsum("it,t->i", shifts, heard)).astype(np.float32)
    return taps, energy(heard - np.convolve(source, taps, "valid"))


class EchoPath:
    def __init__(self, delay: int, heard: Samples, played: Samples) -> None:
        """`heard` is whole windows of echo, about `delay` samples late. Both sounds end now."""
        self.delay = delay
        self._lag = max(0, delay - HEADROOM)
        direct_lag = max(0, delay - DIRECT_TAPS // 2)
        source = played[: len(played) - direct_lag][1 - len(heard) - DIRECT_TAPS :]
        taps, unfitted = _fit_direct_sound(heard, source)
        gain = max(unfitted, energy(heard) / 10) / (energy(source) + AUDIBLE)
        self._spectra = np.zeros((PARTITIONS, WINDOW + 1), np.complex64)  # of what was played, newest first
        self._filter = np.zeros_like(self._spectra)
        self._filter[0] = np.fft.rfft(np.pad(taps, (direct_lag - self._lag, 0)), 2 * WINDOW)
        self._doubt = np.outer(gain * 0.5 ** np.arange(PARTITIONS), np.ones(WINDOW + 1)).astype(np.float32)
        self._error_power = silence(WINDOW + 1)
        self._ringing = silence(BANDS)  # what was played, as it dies away in the room
        # The ratio of these two is the share of each band that has lately got past the filter.
        self._exposure = silence(BANDS) + AUDIBLE / 10
        self._leaked = self._exposure * np.float32(gain)
        self._missed = 0
        for end in range(WINDOW - len(heard), 1, WINDOW):
            self.remove(heard[: len(heard) + end][-WINDOW:], played[: len(played) + end], only_echo=True)

    @property
    def is_gone(self) -> bool:
        return self._missed >= GONE_AFTER

    def remove(self, window: Samples, played: Samples, *, only_echo: bool = False) -> Remainder:
        played = played[: len(played) - self._lag]
        self._spectra[1:] = self._spectra[:-1]
        self._spectra[0] = np.fft.rfft(played[-2 * WINDOW :])
        echo: Samples = np.fft.irfft((self._filter * self._spectra).sum(axis=0))[WINDOW:].astype(np.float32)
        rest = window - echo
        doubted = self._adapt(rest)
        if energy(echo) > 10 * energy(window):
            self._missed += 1
        elif energy(rest) < energy(window) / 2:
            self._missed = 0
        only_echo = only_echo or abs(float(rest @ echo)) > SAME_SHAPE * (energy(rest) * energy(echo)) ** 0.5
        if energy(rest) > 2 * energy(window):  # the prediction did more harm than good
            rest = window
        return self._weigh(rest, played, doubted, only_echo=only_echo or energy(rest) < FAINTEST_OTHER * energy(echo))

    def _adapt(self, rest: Samples) -> Samples:
        """Corrects the filter, and returns the energy by which it expected to be wrong in each band."""
        error = np.fft.rfft(np.concatenate((silence(WINDOW), rest)))
        self._error_power[:] = (self._error_power + np.square(np.abs(error))) / 2
        doubted = self._doubt * np.square(np.abs(self._spectra))
        trust = 1 / (doubted.sum(axis=0) + 2 * self._error_power + 1e-9)
        taps = np.fft.irfft(self._filter + self._doubt * self._spectra.conj() * (trust * error))
        taps[:, WINDOW:] = 0  # the rest would wrap around
        self._filter[:] = np.fft.rfft(taps)
        self._doubt *= (1 - DRIFT) * (1 - doubted * trust / 2)
        self._doubt += DRIFT * np.square(np.abs(self._filter))
        return _in_bands(doubted.sum(axis=0) / (4 * WINDOW))

    def _weigh(self, rest: Samples, played: Samples, doubted: Samples, *, only_echo: bool) -> Remainder:
        # The second window overlaps the first, whose taper hides its edges.
        fresh = np.maximum(_band_energies(played[-WINDOW:]), _band_energies(played[-WINDOW * 3 // 2 : -WINDOW // 2]))
        self._ringing = np.maximum(fresh + DISTORTION * fresh.mean(), REVERBERATION * self._ringing)
        expected = self._ringing * self._leaked / self._exposure + doubted
        found = _band_energies(rest)
        other = float(np.maximum(found - MARGIN * expected, 0).sum())
        if only_echo or other < OTHER_SHARE * found.sum():
            other = 0
        if fresh.sum() > AUDIBLE:
            self._leaked = LEAK_MEMORY * self._leaked + (np.minimum(found, expected) if other else found)
            self._exposure = LEAK_MEMORY * self._exposure + self._ringing
        return Remainder(rest, float(expected.sum()), other)
