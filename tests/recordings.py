"""Audio files as people's devices write them."""

import io
from pathlib import Path

import av
import numpy as np
import soxr

from tests.clients import RATE_HZ

FORMATS = {
    "wav": ("wav", "pcm_s16le"),
    "mp3": ("mp3", "libmp3lame"),
    "m4a": ("ipod", "aac"),
    "ogg": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
    "flac": ("flac", "flac"),
}


class Pipe(io.BytesIO):
    """A muxer cannot go back to fill in the length, as with a browser's recorder."""

    def seekable(self):
        return False


def recorded(sound, ending, rate_hz=48_000, channels=1, file=None, **options):
    """`sound` is at the line's rate. In stereo, the second channel is silent."""
    (format_name, codec), file, layout = FORMATS[ending], file or io.BytesIO(), ("mono", "stereo")[channels - 1]
    sound = soxr.resample(sound, RATE_HZ, rate_hz)
    with av.open(
        str(file) if isinstance(file, Path) else file, "w", format_name, container_options=options
    ) as container:
        stream = container.add_stream(
            codec, rate_hz, {"compression_level": "0"} if "opus" in codec else {}, layout=layout
        )
        for at in range(0, len(sound), rate_hz):
            frame = av.AudioFrame.from_ndarray(
                np.pad(sound[None, at : at + rate_hz], ((0, channels - 1), (0, 0))), "fltp", layout
            )
            frame.sample_rate, frame.pts = rate_hz, at
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.read_bytes() if isinstance(file, Path) else file.getvalue()
