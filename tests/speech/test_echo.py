"""A simulated room in a closed loop: the real voice plays, and the real detector can stop it."""

import tracemalloc
from dataclasses import dataclass, field
from threading import Event

import numpy as np
import pytest
import soxr

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.detection.echo import EchoCanceller
from calls.speech.detection.vad import WINDOW, WINDOW_MS, VoiceMemory
from calls.speech.recognition.vocabulary import Vocabulary
from tests.sound import at_peak, clip, room_noise

SENTENCE = "librivox-0880"


def samples(seconds):
    return round(seconds * MODEL_RATE_HZ)


@pytest.fixture(scope="module")
def reply():
    """A recording of the speaker behind the default voice, whose own output differs from run to run."""
    return at_peak(np.concatenate([clip(name).at(MODEL_RATE_HZ) for name in ("lj001-0005", "lj001-0002")]))


def wire(sound):
    return sound


def laptop(sound):
    """A thin, slightly distorting loudspeaker in a room that rings for 0.4 s."""
    ringing = room_noise(0.4, MODEL_RATE_HZ, level=1, seed=1) * np.logspace(0, -3, samples(0.4))
    ringing *= 0.5 / np.linalg.norm(ringing)
    ringing[0] = 1
    size = len(sound) + len(ringing)
    hertz = np.fft.rfftfreq(size, 1 / MODEL_RATE_HZ)
    band = (1j * hertz / (300 + 1j * hertz) * 5000 / (5000 + 1j * hertz)) ** 2
    heard = np.fft.irfft(np.fft.rfft(np.tanh(1.5 * sound), size) * np.fft.rfft(ringing, size) * band, size)
    return heard * np.linalg.norm(sound) / np.linalg.norm(heard)


def fast_clock(sound):
    return soxr.resample(sound, MODEL_RATE_HZ * 1.0001, MODEL_RATE_HZ)


def turned_up(sound):
    return sound * np.where(np.arange(len(sound)) < samples(4), 0.4, 1)


@dataclass
class Playback:
    sound: np.ndarray
    at_s: float = 0.32
    delay_s: float = 0.15
    echo_db: float = -15
    through: object = wire
    flushed_after_s: float = np.inf

    def echo(self):
        played = self.sound[: samples(min(self.flushed_after_s, 60))]
        return self.through(played) * 10 ** (self.echo_db / 20)


@dataclass
class Outcome:
    microphone: np.ndarray
    cleaned: np.ndarray
    voiced: list = field(default_factory=list)  # the numbers of the windows

    @property
    def barge_in_ms(self):
        """When two voiced windows first came within a third of a second."""
        pairs = zip(self.voiced, self.voiced[1:], strict=False)
        return next(((second + 1) * WINDOW_MS for first, second in pairs if second - first <= 10), None)

    @property
    def speech(self):
        return self.cleaned[(self.voiced[0] - 7) * WINDOW : (self.voiced[-1] + 3) * WINDOW]


class NoCanceller(EchoCanceller):
    def clean(self, window):
        return window


@pytest.fixture
def call(detector):
    def call(playbacks, person=None, person_at_s=0, canceller=EchoCanceller):
        cleaner, memory = canceller(), VoiceMemory()
        seconds = max(playback.at_s + len(playback.sound) / MODEL_RATE_HZ for playback in playbacks) + 3

        def mix():
            sounds = [(playback.at_s + playback.delay_s, playback.echo()) for playback in playbacks]
            microphone = room_noise(seconds, MODEL_RATE_HZ)
            for at_s, sound in sounds + ([] if person is None else [(person_at_s, person)]):
                microphone[samples(at_s) :][: len(sound)] += sound
            return microphone[: len(microphone) // WINDOW * WINDOW]

        outcome = Outcome(mix(), np.zeros_like(mix()))
        for start in range(0, len(outcome.cleaned), WINDOW):
            for playback in playbacks:
                position = start - samples(playback.at_s) // WINDOW * WINDOW
                if position >= 0 and outcome.barge_in_ms and playback.flushed_after_s == np.inf:
                    playback.flushed_after_s = position / MODEL_RATE_HZ
                    outcome.microphone = mix()
                overdue = position - playback.flushed_after_s * MODEL_RATE_HZ
                if -1 < overdue < WINDOW - 1:
                    cleaner.flush()
                elif position >= 0 > overdue:
                    ahead = position + samples(2)
                    if len(piece := playback.sound[ahead if position else 0 : ahead + WINDOW]):
                        cleaner.queue(piece)
            window = outcome.cleaned[start : start + WINDOW] = cleaner.clean(outcome.microphone[start : start + WINDOW])
            if detector.chances([memory], [window])[0] >= 0.5:
                outcome.voiced.append(start // WINDOW)
        return outcome

    return call


@pytest.fixture
def words(moonshine):
    def words(outcome):
        text = moonshine.recognise(outcome.speech, Vocabulary(), Event()).text
        return "".join(letter for letter in text.lower() if letter.isalpha() or letter == " ")

    return words


def said(name):
    return at_peak(clip(name).at(MODEL_RATE_HZ))


@pytest.mark.parametrize("through", [wire, laptop])
@pytest.mark.parametrize(("delay_s", "echo_db"), [(0.15, -15), (0.02, 0), (0.02, -30), (0.6, 0), (0.6, -30)])
def test_the_first_reply_does_not_interrupt_itself(call, reply, delay_s, echo_db, through):
    def echoing():
        return [Playback(reply, delay_s=delay_s, echo_db=echo_db, through=through)]

    assert call(echoing(), canceller=NoCanceller).barge_in_ms
    assert call(echoing()).barge_in_ms is None


@pytest.mark.parametrize("through", [fast_clock, turned_up])
def test_an_echo_that_changes_during_a_reply_does_not_interrupt_it(call, reply, through):
    assert call([Playback(reply, echo_db=-6, through=through)]).barge_in_ms is None


@pytest.mark.parametrize("through", [wire, laptop])
def test_replies_with_gaps_flushes_and_changing_delays_do_not_interrupt_themselves(call, reply, through):
    room = {"echo_db": -6, "through": through}
    playbacks = [
        Playback(reply, at_s=0.32, delay_s=0.2, flushed_after_s=2, **room),
        Playback(reply, at_s=2.368, delay_s=0.25, flushed_after_s=1.5, **room),
        Playback(reply[: samples(3)], at_s=6.4, delay_s=0.18, **room),
        Playback(reply[: samples(3)], at_s=9.92, delay_s=0.1801, **room),
    ]
    assert call(playbacks).barge_in_ms is None


@pytest.mark.parametrize("through", [wire, laptop])
@pytest.mark.parametrize("at_s", [1, 4])
def test_a_sentence_over_the_echo_is_heard_soon_and_whole(call, words, reply, at_s, through):
    alone = call([Playback(reply, echo_db=-np.inf)], said(SENTENCE), at_s, NoCanceller)
    over_echo = call([Playback(reply, through=through)], said(SENTENCE), at_s)

    assert at_s * 1000 < over_echo.barge_in_ms <= alone.barge_in_ms + 3 * WINDOW_MS
    assert words(over_echo).startswith("he was not")
    assert words(over_echo).endswith("young man")


@pytest.mark.parametrize("after_s", [0.5, 3])
def test_without_an_echo_the_microphone_is_untouched(call, reply, after_s):
    outcome = call([Playback(reply, echo_db=-np.inf)], said(SENTENCE), 0.32 + after_s)

    assert outcome.barge_in_ms
    assert np.array_equal(outcome.cleaned, outcome.microphone)


def test_the_microphone_is_untouched_again_after_a_headset_is_plugged_in(call, reply):
    playbacks = [Playback(reply[: samples(3)]), Playback(reply, at_s=4.8, echo_db=-np.inf)]
    outcome = call(playbacks, said(SENTENCE), 7)

    assert np.array_equal(outcome.cleaned[samples(7) :], outcome.microphone[samples(7) :])


@pytest.mark.parametrize("echo_db", [-np.inf, -15])
@pytest.mark.parametrize("after_s", [0, 0.1, 1])
@pytest.mark.parametrize("word", ["yes", "no"])
def test_a_short_answer_straight_after_a_reply_is_intact(call, reply, word, after_s, echo_db):
    answer, at_s = said(f"word-{word}"), 0.32 + 3 + after_s
    outcome = call([Playback(reply[: samples(3)], echo_db=echo_db)], answer, at_s)

    assert outcome.barge_in_ms > at_s * 1000
    damage = outcome.cleaned[samples(at_s) :][: len(answer)] - answer
    assert np.linalg.norm(damage) < np.linalg.norm(answer) / 10


def test_digital_silence_stays_silent(reply):
    canceller = EchoCanceller()
    canceller.queue(np.concatenate((silence(samples(1)), reply[: samples(1)])))

    assert not any(canceller.clean(silence(WINDOW)).any() for _ in range(120))


def test_memory_is_bounded_when_the_microphone_sends_nothing(reply):
    tracemalloc.start()
    try:
        canceller = EchoCanceller()
        for _ in range(300):
            canceller.queue(reply[: samples(2)])
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert held < 1_000_000
