from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.recognition.draft import without_loop
from calls.speech.recognition.vocabulary import Vocabulary
from tests.sound import at_peak, clip, clips, normalised, room_noise, word_errors
from tests.speech.hearing import NOISES, hear, phrase, said

SENTENCE = "libri-2609-156975-0003"


def test_read_speech_has_few_word_errors(moonshine):
    names = [name for name in clips() if name.startswith(("libri", "lj"))]
    heard = " ".join(hear(moonshine, phrase(name)).text for name in names)
    assert word_errors(" ".join(clip(name).text for name in names), heard) < 0.12


@pytest.mark.parametrize("peak", [0.02, 1.0])
def test_quiet_and_loud_speech_are_heard_alike(moonshine, peak):
    assert word_errors(clip(SENTENCE).text, hear(moonshine, at_peak(phrase(SENTENCE), peak)).text) == 0


@pytest.mark.parametrize("word", ["yes", "no"])
@pytest.mark.parametrize("quiet_s", [0, 1])
def test_a_short_answer_comes_once_however_long_the_quiet_before_it(moonshine, word, quiet_s):
    sound = np.concatenate([room_noise(quiet_s, MODEL_RATE_HZ), phrase(f"word-{word}")])
    assert normalised(hear(moonshine, sound).text) == word


@pytest.mark.parametrize("noise", NOISES)
def test_noise_gives_no_words(moonshine, noise):
    assert hear(moonshine, NOISES[noise]).text == ""


def test_a_real_thank_you_is_kept(moonshine, store):
    assert normalised(hear(moonshine, said(store, "Thank you.")).text) == "thank you"


@pytest.mark.parametrize("length", [0, 1, 400])
def test_next_to_no_sound_gives_no_words(moonshine, length):
    assert hear(moonshine, silence(length)).text == ""


def test_a_sentence_cut_short_seems_less_finished(moonshine):
    whole = phrase(SENTENCE)
    finished, cut_short = (hear(moonshine, sound).sentence_end for sound in (whole, said_up_to(whole, 0.72)))
    assert 0 < cut_short < 0.8 < finished <= 1


def said_up_to(sound, share):
    return np.pad(sound[: int(len(sound) * share)], (0, MODEL_RATE_HZ // 5))


def test_work_stops_when_it_is_abandoned(moonshine):
    class AbandonedSoon(Event):
        looks = 0

        def is_set(self):
            self.looks += 1
            return self.looks > 3

    abandoned = AbandonedSoon()
    assert moonshine.recognise(phrase(SENTENCE), Vocabulary(), abandoned).text == ""
    assert abandoned.looks <= 5


def test_threads_do_not_disturb_each_other(moonshine):
    sounds = [phrase(name) for name in (SENTENCE, "word-no", "lj001-0002", "cards-001")] * 2
    vocabulary = ["Egyptia", "Modern"]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda sound: hear(moonshine, sound, vocabulary), sounds))
    assert together == [hear(moonshine, sound, vocabulary) for sound in sounds]


def test_a_loop_is_cut_to_one_round():
    assert without_loop("Try it again, and again, and again, and again, and ag") == "Try it again, and"
