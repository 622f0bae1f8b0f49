"""Finds whether a microphone's recent sound is a late copy of what was played, and how late."""

import numpy as np

from calls.speech.audio import Samples

HEARD = 4096  # samples compared: 256 ms
PLAYED = 16_384  # samples searched
STEP = 4  # only the lowest quarter of the spectrum is used, which gives every fourth delay
DELAYS = np.arange(PLAYED - HEARD, 0, -STEP)  # up to 768 ms, in samples

BINS = PLAYED // STEP
RUMBLE_BINS = 150  # about a hertz each
BINS_PER_BAND = 64
LOUDEST_ECHO = 4  # in power, against what was played
FADE = np.interp(np.arange(HEARD), [0, 32, HEARD - 32, HEARD], [0, 1, 1, 0]).astype(np.float32)


def likeness(heard: Samples, played: Samples) -> Samples:
    """The normalised correlation, from 0 to 1, at each of DELAYS. Both sounds end now."""
    near = np.fft.rfft(heard * FADE, PLAYED)[:BINS]
    far = np.fft.rfft(played[-PLAYED:])[:BINS]
    # Any two vowels of one pitch look alike until their strongest bands are turned down.
    band_powers = np.square(np.abs(near)).reshape(-1, BINS_PER_BAND).mean(axis=1)
    weights = np.repeat((band_powers + 1e-9) ** -0.25, BINS_PER_BAND)
    weights[:RUMBLE_BINS] = 0
    near, far = near * weights, far * weights

    # One-sided spectra give envelopes, which ignore what a loudspeaker does to the phase.
    correlation = np.abs(np.fft.ifft(far * near.conj()))[: len(DELAYS)]
    near_energy = float(np.square(np.abs(near)).mean()) + 1e-12
    running = np.square(np.abs(np.fft.ifft(far))).cumsum(dtype=float)
    far_energies = running[HEARD // STEP :] - running[: len(DELAYS)]
    scores: Samples = correlation / np.sqrt(near_energy * np.maximum(far_energies, near_energy / LOUDEST_ECHO))
    return scores.astype(np.float32)
