"""The one in-memory form of sound: mono float32 between -1 and 1."""

import io
import wave

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

LINE_RATE_HZ = 24_000  # to and from a person
MODEL_RATE_HZ = 16_000  # into voice detection and recognition


def silence(count: int) -> Samples:
    return np.zeros(count, np.float32)


def from_pcm(pcm: bytes) -> Samples:
    samples: Samples = np.frombuffer(pcm, "<i2") * np.float32(1 / 32768)
    return samples


def to_pcm(samples: Samples) -> bytes:
    return bytes((samples.clip(-1, 1) * 32767).astype("<i2"))


def to_wav(samples: Samples, rate_hz: int) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, rate_hz, 0, "NONE", ""))
        sound.writeframes(to_pcm(samples))
    return file.getvalue()


class Resampler:
    """Converts a stream piece by piece, with no seam between the pieces."""

    def __init__(self, from_hz: int, to_hz: int) -> None:
        # The better qualities hold back tens of milliseconds of sound.
        self._stream = soxr.ResampleStream(from_hz, to_hz, 1, quality="LQ")

    def __call__(self, samples: Samples, *, last: bool = False) -> Samples:
        converted: Samples = self._stream.resample_chunk(samples, last)
        return converted
