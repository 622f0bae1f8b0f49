"""Audio files, read and written with FFmpeg's libraries."""

import io
import itertools
import re
import struct
from collections.abc import Generator
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from calls.speech.audio import LINE_RATE_HZ, MODEL_RATE_HZ, Samples, from_pcm
from voicehook.refusal import Refusal

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

LARGEST_BYTES = 25 * 2**20
LONGEST_S = 3600
PIECE = 2 * MODEL_RATE_HZ
SHORTFALL_S = 0.25  # encoders pad by less

# By FFmpeg's name: ours, and the file endings and media subtypes that stand for it.
FORMATS = {
    "wav": ("WAV", "wav wave vnd.wave"),
    "mp3": ("MP3", "mp3 mpeg mpga"),
    "mov": ("M4A", "m4a mp4"),
    "ogg": ("Ogg", "ogg oga opus"),
    "matroska": ("WebM", "webm weba mka"),
    "flac": ("FLAC", "flac"),
}
PCM = ("u8", "s16le", "s24le", "s32le", "f32le", "f64le", "alaw", "mulaw")
PACKED_WAV = ("adpcm_ima_wav", "adpcm_ms", "gsm_ms")  # from dictaphones and voicemail
CODECS = ("mp3float", "aac", "alac", "opus", "vorbis", "flac", *PACKED_WAV, *(f"pcm_{kind}" for kind in PCM))
# Playlists and the like name other files and addresses, which FFmpeg would open.
NOTHING_ELSE = {
    "format_whitelist": ",".join(FORMATS),
    "codec_whitelist": ",".join(CODECS),
    "protocol_whitelist": "none",
}
UNKNOWN_WAV_BYTES = 0x7FFF_0000  # a program that writes to a pipe declares this much or more
OGG_HEADER_BYTES, LARGEST_OGG_PAGE_BYTES = 27, 65_307


class Encoding(NamedTuple):
    container: str
    codec: str
    bits_a_second: int
    media_type: str


WRITABLE = {
    "ogg": Encoding("ogg", "libopus", 32_000, "audio/ogg"),
    "webm": Encoding("webm", "libopus", 32_000, "audio/webm"),
    "mp3": Encoding("mp3", "libmp3lame", 64_000, "audio/mpeg"),
    "m4a": Encoding("ipod", "aac", 64_000, "audio/mp4"),
    "wav": Encoding("wav", "pcm_s16le", 384_000, "audio/wav"),
}


class TooLarge(Refusal):
    def __init__(self) -> None:
        super().__init__(413, "too_large", f"A recording has at most {LARGEST_BYTES // 2**20} MiB.")


class TooLong(Refusal):
    def __init__(self) -> None:
        super().__init__(413, "too_long", f"A recording lasts at most {LONGEST_S // 60} minutes.")


class Empty(Refusal):
    def __init__(self) -> None:
        super().__init__(422, "empty_audio", "The file holds no sound.")


class Damaged(Refusal):
    def __init__(self) -> None:
        super().__init__(422, "damaged_audio", "The recording is cut off or damaged. Send the whole file again.")


class NotAudio(Refusal):
    def __init__(self) -> None:
        names = ", ".join(name for name, _ in FORMATS.values())
        super().__init__(415, "not_audio", f"This is no audio file that can be read ({names}), or it is cut off.")


def sound_in(file: IO[bytes], *labels: str) -> Generator[Samples]:
    """Pieces at the model rate. Each step blocks, and only the last shows that the file is whole.

    `labels` are its name and media type. If they name formats, it must be one of those.
    """
    import av

    if (size := file.seek(0, io.SEEK_END)) > LARGEST_BYTES or not size:
        raise TooLarge if size else Empty
    if _ends_early(file, size):
        raise Damaged
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=NOTHING_ELSE, metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError):  # the last two from a seek to where a bad header points
        raise NotAudio from None
    with container:
        if not container.streams.audio:
            raise NotAudio
        _check_labels(container.format.name.partition(",")[0], labels)
        try:
            yield from _decoded(container)
        except (av.FFmpegError, OSError, ValueError):
            raise Damaged from None


def _decoded(container: "InputContainer") -> Generator[Samples]:
    import av

    stream, declared_s, count = container.streams.audio[0], _declared_s(container), 0
    if not (stream.codec_context and stream.codec_context.name in CODECS):
        raise NotAudio
    if declared_s > LONGEST_S + SHORTFALL_S:
        raise TooLong
    resampler = av.AudioResampler("s16", "mono", MODEL_RATE_HZ, PIECE)
    frames = _mp3_frames(container) if container.format.name == "mp3" else container.decode(stream)
    for frame in itertools.chain(frames, [None]):
        for piece in resampler.resample(frame):
            if (count := count + piece.samples) > (LONGEST_S + SHORTFALL_S) * MODEL_RATE_HZ:
                raise TooLong
            yield from_pcm(piece.to_ndarray().tobytes())
    if count / MODEL_RATE_HZ < declared_s - SHORTFALL_S:
        raise Damaged
    if not count:
        raise Empty


def _mp3_frames(container: "InputContainer") -> Generator["AudioFrame"]:
    """Many state no length, but frames with the same header have the same size. Padding or a tag may follow them."""
    sizes: dict[bytes, int] = {}
    is_cut = False
    for packet in container.demux(container.streams.audio[0]):
        if packet.size and (header := bytes(packet)[:3]).startswith(b"\xff"):
            is_cut = packet.size < sizes.get(header, 0)
            sizes[header] = min(packet.size, sizes.get(header, packet.size))
        elif packet.size and (packet.pos or 0) + packet.size == container.size:
            continue
        yield from packet.decode()
    if is_cut:
        raise Damaged


def _declared_s(container: "InputContainer") -> float:
    """Zero where the file does not say, and FFmpeg only guesses."""
    stream, name = container.streams.audio[0], container.format.name.partition(",")[0]
    if name == "matroska":
        return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0
    is_stated = name in ("mov", "flac") or (name == "mp3" and stream.start_time)  # by the encoder's own tag
    return float(stream.duration * stream.time_base) if is_stated and stream.duration and stream.time_base else 0


def _ends_early(file: IO[bytes], size: int) -> bool:
    """FFmpeg measures WAV and Ogg by what is there, and so never misses the rest."""
    file.seek(0)
    mark, declared = struct.unpack("<4sI", file.read(8).ljust(8))
    if mark != b"OggS":
        return bool(mark == b"RIFF" and size < declared < UNKNOWN_WAV_BYTES)
    file.seek(max(0, size - LARGEST_OGG_PAGE_BYTES))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    body_at = OGG_HEADER_BYTES + sum(page[OGG_HEADER_BYTES - 1 : OGG_HEADER_BYTES])
    return len(page) < body_at + sum(page[OGG_HEADER_BYTES:body_at])


def _check_labels(found: str, labels: tuple[str, ...]) -> None:
    endings = {re.split(r"[./](?:x-)?", label.lower())[-1] for label in labels}
    named = [name for name, signs in FORMATS.values() if endings.intersection(signs.split())]
    if named and (held := FORMATS[found][0]) not in named:
        detail = f"The file is labelled as {named[0]}, but it holds {held}. Correct its name and type."
        raise Refusal(415, "mislabelled_audio", detail)


class Writer:
    """Makes a file of sound at the line's rate. Each step blocks."""

    def __init__(self, ending: str) -> None:
        import av

        container, codec, bit_rate, _ = WRITABLE[ending]
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", container)
        self._stream = cast(av.AudioStream, self._container.add_stream(codec, LINE_RATE_HZ, layout="mono"))
        self._stream.bit_rate = bit_rate
        self.count = 0

    def write(self, sound: Samples) -> None:
        import av

        if len(sound):
            frame = av.AudioFrame.from_ndarray(sound.clip(-1, 1)[None], "flt", "mono")
            frame.sample_rate, frame.pts = LINE_RATE_HZ, self.count
            self.count += len(sound)
            self._container.mux(self._stream.encode(frame))

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._file.getvalue()
