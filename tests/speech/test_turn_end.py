"""Turn ends with the real detector and recogniser."""

from threading import Event

import numpy as np
import pytest

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.detection.vad import WINDOW, VoiceMemory
from calls.speech.interfaces import Recognition
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.turn_taking.pace import SHORTEST_WAIT_MS, Pace
from calls.speech.turn_taking.turn_end import Heard, TurnJudge
from calls.speech.turn_taking.turns import Recognise, TurnEnded, Turns
from tests.sound import at_peak, clip, clips, room_noise, word_errors
from tests.speech.hearing import hear, said


def quiet(seconds):
    return silence(int(seconds * MODEL_RATE_HZ))


def recorded(name, peak=0.5):
    return at_peak(clip(name).at(MODEL_RATE_HZ), peak)


THINKING_MS = 1600
STEADY = room_noise(1.5, MODEL_RATE_HZ, level=0.1)  # stands for speech with no pause


@pytest.fixture(scope="module")
def judges(store):
    return {language: TurnJudge(language) for language in ("en", "de", "fi")}


@pytest.fixture
def judged(judges):
    def judged(text, language="en", earlier="", sound=STEADY, sentence_end=0.9):
        return judges[language].judge(sound, Recognition(text, sentence_end), earlier)

    return judged


@pytest.fixture
def turns_in(judges, moonshine, detector):
    def turns_in(*sounds, patience_ms=None, held=False, noise=0.0005):
        sound = np.concatenate([quiet(0.5), *sounds, quiet((patience_ms or 2000) / 1000 + 0.3)])
        sound += room_noise(len(sound) / MODEL_RATE_HZ + 1, MODEL_RATE_HZ, noise)[: len(sound)]
        turns, memory, texts = Turns(patience_ms), VoiceMemory(), []

        def follow(steps):
            for step in steps:
                if isinstance(step, TurnEnded) and step.text:
                    texts.append(step.text)
                elif isinstance(step, Recognise) and not (phrase := step.phrase).caption_only:
                    recognition = moonshine.recognise(phrase.sound, Vocabulary(), Event())
                    follow(turns.recognised(phrase, judges["en"].judge(phrase.sound, recognition, phrase.earlier_text)))

        follow(turns.hold() if held else [])
        for window in sound[: len(sound) // WINDOW * WINDOW].clip(-1, 1).reshape(-1, WINDOW):
            follow(turns.hear(window, detector.chances([memory], [window])[0]))
        follow(turns.release() if held else [])
        assert not turns.is_open
        return texts

    return turns_in


def wait_ms(heard):
    return Pace().silence_needed_ms(heard.finished)


@pytest.fixture
def wait_after_ms(judges, moonshine):
    return lambda sound: wait_ms(judges["en"].judge(sound, hear(moonshine, sound), ""))


@pytest.mark.parametrize("text", ["Yes.", "Okay", "Run the tests.", "Why did the build fail?", "Turn it on."])
def test_a_whole_request_gets_no_thinking_pause(wait_after_ms, store, text):
    assert wait_after_ms(said(store, text)) < 700


@pytest.mark.parametrize("word", ["yes", "no"])
def test_a_short_answer_gets_the_shortest_wait(wait_after_ms, word):
    assert wait_after_ms(recorded(f"word-{word}")) == SHORTEST_WAIT_MS


@pytest.mark.parametrize("text", ["Can you check the", "And then", "I want you to", "I think we should", "So"])
def test_an_unfinished_request_outlasts_a_thinking_pause(wait_after_ms, store, text):
    assert wait_after_ms(said(store, text)) > THINKING_MS


def test_most_sentences_that_break_off_wait_and_most_whole_ones_do_not(wait_after_ms):
    sounds = [recorded(name) for name in clips() if name.startswith(("libri", "lj"))]

    def share_that_waits(part):
        cut = (np.concatenate([quiet(0.2), sound[: int(len(sound) * part)], quiet(0.07)]) for sound in sounds)
        return np.mean([wait_after_ms(sound) > THINKING_MS for sound in cut])

    assert share_that_waits(1) < 0.25
    assert share_that_waits(0.6) > 0.75


def test_english_from_another_recogniser_is_judged_by_its_words(judged):
    assert wait_ms(judged("Run the tests.")) < 400
    assert wait_ms(judged("Can you check the, um,")) > THINKING_MS


def test_german_is_judged_by_its_own_words(judged):
    assert wait_ms(judged("Starte die Tests.", "de")) < 400
    assert wait_ms(judged("Starte die Tests und.", "de")) > THINKING_MS


def test_an_unlisted_language_goes_by_the_recogniser(judged):
    assert wait_ms(judged("Aja testit.", "fi")) < 400
    assert wait_ms(judged("Aja", "fi", sentence_end=0.05)) > THINKING_MS


@pytest.mark.parametrize(
    ("language", "earlier", "text", "delivered"),
    [
        ("en", "", "Run the tests, over.", "Run the tests"),
        ("en", "", "Is it done? Over.", "Is it done?"),
        ("en", "Run the tests.", "Over.", ""),
        ("de", "", "Starte die Tests. Ende.", "Starte die Tests."),
        ("en", "", "The sprint is over.", "The sprint is over."),
        ("en", "The sprint is", "over.", "over."),
        ("en", "", "Let's start over.", "Let's start over."),
        ("en", "", "Fix the hand-over.", "Fix the hand-over."),
        ("de", "", "Lies bis zum Ende.", "Lies bis zum Ende."),
    ],
)
def test_only_a_closing_word_that_is_set_off_is_removed(judged, language, earlier, text, delivered):
    assert judged(text, language, earlier).as_end == delivered


def test_a_pause_sets_off_a_closing_word_as_a_comma_does(judged):
    sound = np.concatenate([STEADY, quiet(0.35), STEADY[:6000]])
    assert judged("Run the tests over.", sound=sound).as_end == "Run the tests"


def test_a_phrase_in_mid_sentence_loses_its_capital_unless_it_needs_it(judged):
    assert judged("The parser.", earlier="Look at").text == "the parser."
    assert judged("Django.", earlier="Look at").text == "Django."
    assert judged("The parser.", earlier="Look.").text == "The parser."


def test_marks_alone_are_no_words(judged):
    assert judged("...", sound=quiet(0)) == Heard("", pytest.approx(1, abs=0.1))


@pytest.mark.parametrize("held", [False, True])
def test_noise_and_key_clicks_give_no_text(turns_in, held):
    click = room_noise(0.18, MODEL_RATE_HZ, 0.4) * np.exp(-np.arange(2880, dtype=np.float32) / 80)
    fan = np.convolve(room_noise(10, MODEL_RATE_HZ, 0.1), np.full(16, 1 / 16, np.float32))
    assert turns_in(quiet(10), fan, np.tile(click, 55), recorded("nospeech-noise"), held=held) == []


@pytest.mark.parametrize("word", ["yes", "no"])
def test_a_short_answer_arrives_once(turns_in, word):
    assert [word_errors(word, text) for text in turns_in(recorded(f"word-{word}"))] == [0]


@pytest.mark.parametrize(("peak", "noise"), [(0.01, 0.0002), (2.0, 0.0005), (0.5, 0.01)])
def test_quiet_loud_and_noisy_speech_make_one_turn(turns_in, peak, noise):
    (text,) = turns_in(recorded("libri-1688-142285-0004", peak), noise=noise)
    assert word_errors(clip("libri-1688-142285-0004").text, text) < 0.25


@pytest.mark.parametrize(("pause_s", "patience_ms"), [(1.5, None), (4, 5000)])
def test_thinking_pauses_in_mid_sentence_do_not_end_the_turn(turns_in, pause_s, patience_ms):
    first, second, third = np.split(recorded("lj001-0005"), [int(at_s * MODEL_RATE_HZ) for at_s in (1.45, 5.0)])
    (text,) = turns_in(first, quiet(pause_s), second, quiet(pause_s), third, patience_ms=patience_ms)
    assert word_errors(clip("lj001-0005").text, text) < 0.2
