import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.recognition.whisper import Whisper
from calls.speech.store import ModelUnavailable
from tests.sound import clip, normalised, word_errors
from tests.speech.hearing import NOISES, hear, phrase, said

SENTENCE = "libri-2609-156975-0003"


@pytest.fixture(scope="module")
def english(store):
    return Whisper(store, "base", "en")


def test_english_is_heard_to_the_end_of_its_sentence(english):
    heard = hear(english, phrase(SENTENCE))
    assert word_errors(clip(SENTENCE).text, heard.text) < 0.2
    assert 0.5 < heard.sentence_end <= 1


@pytest.mark.parametrize(("language", "words"), [("de", "hinter diesem Portal"), ("es", "de grano medio")])
def test_other_languages_are_written_not_translated(store, language, words):
    assert words in hear(Whisper(store, "base", language), phrase(f"lang-{language}")).text


@pytest.mark.parametrize("noise", NOISES)
def test_noise_gives_no_words(english, noise):
    assert hear(english, NOISES[noise], ["pytest"]).text == ""


def test_a_real_thank_you_is_kept(english, store):
    assert normalised(hear(english, said(store, "Thank you.")).text) == "thank you"


def test_a_listed_term_comes_out_as_listed(english, store):
    sound = said(store, "Please restart Zorblatt and tell me what happens.")
    assert "Xorblat" in hear(english, sound, ["Xorblat"]).text


def test_a_term_is_heard_in_german_and_the_others_change_nothing(store):
    german, sound = Whisper(store, "base", "de"), phrase("lang-de")
    assert "Leichenhalle " in hear(german, sound, ["Leichenhalle"]).text
    assert hear(german, sound, ["pytest", "nginx", "DER", "<|en|>"]) == hear(german, sound)


def test_threads_do_not_disturb_each_other(english):
    sounds = [phrase(name) for name in (SENTENCE, "word-no", "lj001-0002")]
    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(lambda sound: hear(english, sound).text, sounds))
    assert together == [hear(english, sound).text for sound in sounds]


def test_abandoned_work_is_not_done(english):
    (abandoned := Event()).set()
    assert english.recognise(phrase(SENTENCE), Vocabulary(), abandoned).text == ""


def test_an_unknown_language_is_refused(store):
    with pytest.raises(ModelUnavailable, match="'xx'"):
        Whisper(store, "base", "xx")


def test_the_languages_are_known_without_loading_the_runtime():
    check = "from calls.speech.recognition.whisper import *; import sys\n"
    check += "assert 'de' in LANGUAGES and 'ctranslate2' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
