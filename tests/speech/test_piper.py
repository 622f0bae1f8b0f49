import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from piper.phoneme_ids import phonemes_to_ids

from calls.speech.synthesis import piper
from calls.speech.text.phonemes import phonemes

SENTENCE = "The migration restarted after the schema changed, and then it finished."


def test_the_pieces_add_up_to_what_the_uncut_model_says(store):
    voice = piper.Piper(store, "en_US-ljspeech-medium")
    voice._scales[[0, 2]] = 0  # no randomness
    whole = onnxruntime.InferenceSession(store.file(piper.REPO, "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"))
    ids = phonemes_to_ids(list(phonemes(SENTENCE, "en")), voice._ids)
    (expected,) = whole.run(None, {"input": [ids], "input_lengths": [len(ids)], "scales": voice._scales})
    pieces = list(voice.speak(SENTENCE.split()).pieces)
    assert len(pieces) > 3
    np.testing.assert_allclose(np.concatenate(pieces), piper.GAIN * expected.ravel(), atol=1e-3)


def test_each_word_ends_in_order_and_the_last_where_the_sound_does(voice):
    speech = voice.speak(SENTENCE.split())
    sound = np.concatenate(list(speech.pieces))
    assert len(speech.word_ends_s) == len(SENTENCE.split())
    assert (np.diff(speech.word_ends_s) > 0).all()
    assert speech.word_ends_s[-1] == pytest.approx(np.flatnonzero(np.abs(sound) > 0.02)[-1] / speech.rate_hz, abs=0.2)


def test_pronouncing_words_keeps_next_to_no_memory():
    count_growth = """
import psutil
from calls.speech.text.phonemes import phonemes
phonemes("first", "en-us")
before = psutil.Process().memory_info().rss
for number in range(20_000):
    phonemes("word", "en-us")
print(psutil.Process().memory_info().rss - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", count_growth])) < 10_000_000


def test_a_change_of_accent_takes_effect_each_time():
    english, german, *again = [phonemes("Wind", accent) for accent in ("en-us", "de", "en-us", "de")]
    assert english != german
    assert again == [english, german]
