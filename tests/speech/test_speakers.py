import itertools
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.speech.audio import MODEL_RATE_HZ
from calls.speech.speakers.encoder import WHEEL, SpeakerEncoder
from calls.speech.speakers.known import MOST_VOICES, KnownVoices, Match, Voiceprint
from calls.speech.speakers.tracking import Tracker
from calls.speech.store import ModelStore, ModelUnavailable
from tests.sound import at_peak, clip
from tests.speakers import Replay
from tests.speech.hearing import hear

HIS = ["libri-1688-142285-0004", "libri-1688-142285-0002", "libri-1688-142285-0006"]
HERS = ["lj001-0005", "lj001-0002"]


def speech(name, peak=0.5):
    return at_peak(clip(name).at(MODEL_RATE_HZ), peak)


def of_speaker(number, seconds):
    """No two of these sound alike at all."""
    return Voiceprint(np.eye(64, dtype=np.float32)[number] * seconds, seconds)


@pytest.fixture(scope="module")
def encoder(store):
    return SpeakerEncoder(store)


def test_each_person_keeps_one_number_however_loudly_they_speak(detector, encoder):
    call = Replay(detector, encoder)
    turns = [(HIS[0], 0.5), (HERS[0], 0.5), (HIS[1], 0.05), (HERS[1], 0.9), (HIS[2], 0.9)]
    matches = [[part.match for part in call.turn(speech(*turn))] for turn in turns]
    him, her = [Match(1)], [Match(2, is_background=True)]
    assert matches == [him, her, him, her, him]


def test_a_turn_is_divided_at_the_word_where_the_voice_changes(detector, encoder, moonshine):
    call = Replay(detector, encoder, recognise=lambda sound: hear(moonshine, sound).text)
    parts = call.turn(speech(HIS[0]), speech(HERS[1]), speech(HIS[1]))
    assert [part.match.number for part in parts] == [1, 2, 1]
    assert [part.text.split()[0].lower() for part in parts] == ["his", "in", "you"]


def test_a_turn_waits_for_no_embedding_and_a_late_one_is_not_taken_for_the_next_turns():
    asked = []
    tracker = Tracker(KnownVoices(itertools.count(1)), lambda stretch, *_: asked.append(stretch))
    for _ in range(60):
        tracker.voiced(np.zeros(512, np.float32))
    assert len(asked) == 1  # while the person still speaks
    assert [(part.text, part.match) for part in tracker.ended("Run it.")] == [("Run it.", Match(1))]
    assert tracker.embedded(asked[0], of_speaker(1, 1).total, 1.5) == []


def test_a_scrap_of_speech_founds_no_voice_but_is_doubted():
    known = KnownVoices(itertools.count(1))
    known.learn(of_speaker(0, 4))
    assert known.learn(of_speaker(1, 0.8)) == Match(1, is_doubtful=True)
    assert known.learn(of_speaker(0, 0.8)) == Match(1)


def test_nobody_is_background_until_one_voice_has_talked_for_three_seconds():
    known = KnownVoices(itertools.count(1))
    turns = [(0, 1.5), (1, 1.5), (1, 2), (0, 1.5)]
    assert [known.learn(of_speaker(*turn)).is_background for turn in turns] == [False, False, False, True]


def test_the_main_voice_changes_only_for_one_that_talks_clearly_more_often():
    known = KnownVoices(itertools.count(1))
    known.learn(of_speaker(0, 5))
    assert [known.learn(of_speaker(1, 60)).is_background for _ in range(3)] == [True, True, False]


def test_a_crowd_gets_a_bounded_number_of_voices():
    known = KnownVoices(itertools.count(1))
    assert max(known.learn(of_speaker(number, 2)).number for number in range(40)) == MOST_VOICES


def test_a_wheel_that_cannot_be_fetched_names_where_to_put_it(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 1))
    with pytest.raises(ModelUnavailable, match=r"save its wheel as .*Resemblyzer-0\.1\.4\.whl"):
        ModelStore(tmp_path).wheel(*WHEEL)
    assert list((tmp_path / "voicehook").iterdir()) == []


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 80), st.none() | st.integers(0, 30))), st.integers(0, 30))
def test_no_word_is_lost_or_repeated_wherever_voices_change(bursts, length):
    def embed(stretch, sound):
        tracker.embedded(stretch, of_speaker(int(sound[0]), 1).total, len(sound) / MODEL_RATE_HZ)

    tracker, words = Tracker(KnownVoices(itertools.count(1)), embed), [f"{number}." for number in range(30)]
    for speaker, windows, recognised in bursts:
        for _ in range(windows):
            tracker.voiced(np.full(512, speaker, np.float32))
        tracker.paused()
        tracker.resumed(400, None if recognised is None else " ".join(words[:recognised]))
    text = " ".join(words[:length])
    assert " ".join(part.text for part in tracker.ended(text)) == text
