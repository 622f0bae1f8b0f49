"""The spectrogram that speech models take: 25 ms of sound every 10 ms."""

import functools
import math

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, Samples

FFT, HOP = 400, 160


def mel_power(sound: Samples, bands: int) -> Samples:
    """A row for each frame."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, FFT // 2, "reflect"), FFT)[::HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(FFT + 1)[:-1].astype(np.float32))) ** 2
    # Not `@`, which would start the linear algebra library's own threads.
    mels: Samples = np.einsum("bf,tf->tb", _filters(bands), power)
    return mels


@functools.cache
def _filters(bands: int) -> Samples:
    """Triangles of equal area on Slaney's scale: linear up to 1 kHz (15 mels), then 27 mels for each factor of 6.4."""
    mels = np.linspace(0, 15 + 27 * math.log(MODEL_RATE_HZ / 2000, 6.4), bands + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    bins_hz = np.fft.rfftfreq(FFT, 1 / MODEL_RATE_HZ)
    corners = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.array([np.interp(bins_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners], np.float32)
