"""Sound on a telephone line: G.711 mu-law at 8 kHz."""

import functools

import numpy as np
from numpy.typing import NDArray

from calls.speech.audio import Samples, from_pcm, to_pcm

TELEPHONE_RATE_HZ = 8_000


@functools.cache
def _tables() -> tuple[Samples, NDArray[np.uint8]]:
    """FFmpeg's codec, asked once for every value, since it keeps no state between samples."""
    import av

    decoder, encoder = av.CodecContext.create("pcm_mulaw", "r"), av.CodecContext.create("pcm_mulaw", "w")
    assert isinstance(decoder, av.AudioCodecContext) and isinstance(encoder, av.AudioCodecContext)
    for codec in (decoder, encoder):
        codec.sample_rate, codec.layout = TELEPHONE_RATE_HZ, "mono"
    encoder.format = "s16"
    (levels,) = decoder.decode(av.Packet(bytes(range(256))))
    every_sample = av.AudioFrame.from_ndarray(np.arange(2**16, dtype="<u2").view("<i2")[None], "s16", "mono")
    every_sample.sample_rate = TELEPHONE_RATE_HZ
    (codes,) = encoder.encode(every_sample)
    return from_pcm(levels.to_ndarray().tobytes()), np.frombuffer(bytes(codes), np.uint8)


def from_mulaw(codes: bytes) -> Samples:
    return _tables()[0][np.frombuffer(codes, np.uint8)]


def to_mulaw(samples: Samples) -> bytes:
    return bytes(_tables()[1][np.frombuffer(to_pcm(samples), "<u2")])
