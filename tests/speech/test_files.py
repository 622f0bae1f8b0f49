import io
import socket
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from calls.speech import files
from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.phrases import Phrases
from tests.clients import RATE_HZ
from tests.recordings import FORMATS, Pipe, recorded
from tests.sound import at_peak, clip
from voicehook.refusal import Refusal

TONE = (0.5 * np.sin(2 * np.pi * 440 * np.arange(3 * RATE_HZ) / RATE_HZ)).astype(np.float32)
WHOLE = {ending: recorded(TONE, ending) for ending in FORMATS}


def decoded(content, *labels):
    return np.concatenate(list(files.sound_in(io.BytesIO(content), *labels)))


def reason(content, *labels):
    with pytest.raises(Refusal) as refused:
        decoded(content, *labels)
    return refused.value.reason


def assert_is_the_tone(sound):
    assert len(sound) / MODEL_RATE_HZ == pytest.approx(3, abs=0.2)
    assert np.abs(np.fft.rfft(sound)).argmax() * MODEL_RATE_HZ / len(sound) == pytest.approx(440, abs=2)


@pytest.mark.parametrize(
    ("ending", "rate_hz", "channels"),
    [
        ("wav", 8000, 1),
        ("wav", 96_000, 2),
        ("mp3", 11_025, 2),
        ("m4a", 44_100, 2),
        ("ogg", 16_000, 2),
        ("flac", 22_050, 1),
    ],
)
def test_pitch_and_length_survive_any_rate(ending, rate_hz, channels):
    assert_is_the_tone(decoded(recorded(TONE, ending, rate_hz, channels), f"Note.{ending.upper()}"))


@pytest.mark.parametrize("ending", ["wav", "mp3", "ogg", "webm"])
def test_a_file_that_does_not_state_its_length_is_whole(ending):
    assert_is_the_tone(decoded(recorded(TONE, ending, file=Pipe()), "blob", "application/octet-stream"))


@pytest.mark.parametrize("ending", files.WRITABLE)
def test_what_is_written_can_be_read(ending):
    writer = files.Writer(ending)
    for piece in (*np.array_split(TONE, 7), silence(0)):
        writer.write(piece)
    assert_is_the_tone(decoded(writer.finish(), files.WRITABLE[ending].media_type))


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("share", [0.002, 0.5, 0.85])
def test_a_truncated_file_is_refused(ending, share):
    assert reason(WHOLE[ending][: int(share * len(WHOLE[ending]))]) in ("damaged_audio", "not_audio")


def test_an_m4a_with_its_index_in_front_is_refused_without_its_end(tmp_path):
    path = tmp_path / "note.m4a"
    content = recorded(TONE, "m4a", file=path, movflags="faststart")
    assert_is_the_tone(decoded(content))
    assert reason(content[: len(content) // 2]) == "damaged_audio"


@pytest.mark.parametrize("kind", ["IMA_ADPCM", "MS_ADPCM", "GSM610", "ULAW", "PCM_24"])
def test_a_wav_from_a_dictaphone_or_a_voicemail_is_read(kind):
    soundfile.write(file := io.BytesIO(), TONE, RATE_HZ, kind, format="WAV")
    assert_is_the_tone(decoded(file.getvalue()))


@pytest.mark.parametrize("trailer", [bytes(500), b"LYRICSBEGININD0000200000021LYRICS200"], ids=["padding", "tag"])
def test_an_mp3_is_whole_with_padding_or_a_tag_after_its_sound(trailer):
    assert_is_the_tone(decoded(WHOLE["mp3"] + trailer))


def test_an_mp3_that_states_no_length_is_refused_if_it_ends_inside_a_frame():
    assert reason(recorded(TONE, "mp3", file=Pipe())[:-5001]) == "damaged_audio"


def test_each_refusal_names_its_cause(monkeypatch):
    header = WHOLE["wav"][: WHOLE["wav"].index(b"data")] + b"data\0\0\0\0"
    assert reason(b"") == reason(b"RIFF" + struct.pack("<I", len(header) - 8) + header[8:]) == "empty_audio"
    assert reason(b"Dear diary\n" * 500, "note.mp3") == "not_audio"
    assert reason(WHOLE["mp3"], "note.wav") == reason(WHOLE["ogg"], "note", "audio/x-m4a") == "mislabelled_audio"
    assert reason(bytes(files.LARGEST_BYTES + 1)) == "too_large"
    monkeypatch.setattr(files, "LONGEST_S", 2)
    assert {reason(content) for content in WHOLE.values()} == {"too_long"}


def test_one_right_label_is_enough():
    assert_is_the_tone(decoded(WHOLE["m4a"], "memo.m4a", "audio/mpeg"))  # as some systems' tables have it


def test_a_playlist_opens_no_file_and_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(WHOLE["wav"])
    assert reason(b"ffconcat version 1.0\nfile other.wav\n") == "not_audio"
    with socket.create_server(("127.0.0.1", 0)) as ours:
        address = f"http://127.0.0.1:{ours.getsockname()[1]}/a.mp3"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{address}\n#EXT-X-ENDLIST\n"
        (tmp_path / "list.m3u8").write_text(playlist)
        with (tmp_path / "list.m3u8").open("rb") as named, pytest.raises(files.NotAudio):
            next(files.sound_in(named))
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.sampled_from(list(FORMATS)), st.dictionaries(st.integers(-600, 600), st.integers(0, 255), max_size=8))
def test_a_corrupted_file_is_read_or_refused(ending, changes):
    content = bytearray(WHOLE[ending])
    for place, value in changes.items():
        content[place] = value
    try:
        assert np.abs(decoded(content)).max() <= 1
    except Refusal as refusal:
        assert refusal.status in (413, 415, 422)


def test_a_recording_is_cut_into_phrases_without_its_silence():
    speech = at_peak(clip("lj001-0005").at(MODEL_RATE_HZ))
    sound = np.concatenate([silence(3 * MODEL_RATE_HZ), speech, speech, speech, silence(3 * MODEL_RATE_HZ)])
    cutter = Phrases()
    phrases = [phrase for piece in np.array_split(sound, 37) for phrase in cutter.hear(piece)] + cutter.finish()
    assert max(map(len, phrases)) < 10.3 * MODEL_RATE_HZ
    assert sum(map(len, phrases)) == pytest.approx(3 * len(speech), abs=MODEL_RATE_HZ)
    assert sum(np.square(phrase).sum() for phrase in phrases) == pytest.approx(np.square(sound).sum(), rel=0.001)
