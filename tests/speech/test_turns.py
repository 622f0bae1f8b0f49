"""Turn-taking with a scripted recogniser. Each window holds its own number, so a phrase shows what it covers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.speech.detection.vad import WINDOW, WINDOW_MS
from calls.speech.turn_taking import turns as limits
from calls.speech.turn_taking.pace import LONGEST_BREATH_WAIT_MS, SHORTEST_WAIT_MS
from calls.speech.turn_taking.turn_end import ANSWERED, Heard
from calls.speech.turn_taking.turns import Abandon, Caption, Recognise, TurnEnded, Turns, VoiceBegan

ROOM = 0.001
LIKELY = 0.55  # a chance of having finished, as for most sentences


class Script:
    """The recogniser writes the number of each voiced window as a word."""

    def __init__(self, patience_ms=None, finished=1.0, prompt=True):
        self.turns, self.finished, self.prompt = Turns(patience_ms), finished, prompt
        self.notices, self.awaited, self.abandoned, self.spoken, self.asked_ms = [], [], [], [], []
        self.random = np.random.default_rng(0)

    @property
    def ended(self):
        return [notice for notice in self.notices if isinstance(notice, TurnEnded)]

    @property
    def words(self):
        return [int(word) for turn in self.ended for word in turn.text.split()]

    def speak(self, ms):
        for _ in range(ms // WINDOW_MS):
            self.spoken.append(len(self.spoken) + 1)
            self.follow(self.turns.hear(np.full(WINDOW, self.spoken[-1], np.float32), 0.9))
        return self

    def pause(self, ms):
        for _ in range(ms // WINDOW_MS):
            self.follow(self.turns.hear(np.zeros(WINDOW, np.float32), 0.0))
        return self

    def room(self, ms, level=ROOM):
        """A pause in which the detector finds no voice, however loud it is."""
        for _ in range(ms // WINDOW_MS):
            self.follow(self.turns.hear(self.random.normal(0, level, WINDOW).astype(np.float32), 0.0))
        return self

    def breathe(self):
        return self.room(96).room(320, 2 * ROOM)

    def hold(self):
        return self.follow(self.turns.hold())

    def release(self):
        return self.follow(self.turns.release())

    def heard(self, phrase):
        return Heard(" ".join(str(number) for number in phrase.sound[::WINDOW].astype(int) if number), self.finished)

    def answer(self, which=0):
        if self.awaited:
            phrase = self.awaited.pop(which % len(self.awaited))
            self.follow(self.turns.recognised(phrase, self.heard(phrase)))
        return self

    def answer_abandoned(self):
        if self.abandoned:
            assert self.turns.recognised(self.abandoned.pop(), Heard("stale", 1.0)) == []

    def follow(self, steps):
        for step in steps:
            if isinstance(step, Recognise):
                self.awaited.append(step.phrase)
                self.asked_ms.append(len(step.phrase.sound) // WINDOW * WINDOW_MS)
            elif isinstance(step, Abandon):
                self.awaited.remove(step.phrase)
                self.abandoned.append(step.phrase)
            else:
                self.notices.append(step)
        return self.answer() if self.prompt else self


def histories(speech_ms):
    step = st.one_of(
        st.tuples(st.just("speak"), speech_ms),
        st.tuples(st.just("pause"), st.sampled_from([32, 64, 160, 192, 256, 400, 2000])),
        st.tuples(st.just("answer"), st.integers(0, 3)),
        st.tuples(st.sampled_from(["answer_abandoned", "hold", "release"])),
    )
    return st.lists(step, max_size=25)


def played(history, finished, patience_ms=None):
    script = Script(patience_ms, finished, prompt=False)
    for action, *arguments in history:
        getattr(script, action)(*arguments)
    script.release()
    while script.awaited:
        script.answer()
    return script


@given(histories(st.sampled_from([32, 64, 96, 160, 1000, 5500])), st.floats(0, 1), st.sampled_from([None, 100, 5000]))
def test_each_voice_gets_one_end_with_its_words_in_order(history, finished, patience_ms):
    script = played(history, finished, patience_ms)
    kinds = [type(notice) for notice in script.notices if not isinstance(notice, Caption)]
    assert kinds == [VoiceBegan, TurnEnded] * len(script.ended)
    assert script.words == sorted(set(script.words))
    assert not script.turns.is_open


@given(histories(st.sampled_from([160, 1000, 5500, 10_016])), st.floats(0, 1))
def test_no_word_is_lost_or_doubled(history, finished):
    lengths_ms = np.cumsum([sum(step[1:]) for step in history])
    history = history[: np.searchsorted(lengths_ms, limits.LONGEST_BACKLOG_MS - 1000)]
    script = played(history, finished)
    assert script.words == script.spoken


def test_the_wait_grows_with_doubt():
    waits = [Script(finished=chance).speak(1000).pause(3000).ended[0].silence_ms for chance in (0.95, 0.35, 0.02)]
    assert waits[0] <= 200 < waits[1] < 1600 <= waits[2]


def test_a_little_more_doubt_gives_only_a_little_more_wait():
    chances = np.arange(0.32, 1, 0.02)
    waits = [Script(finished=chance).speak(200).pause(1000).ended[0].silence_ms for chance in chances]
    assert set(np.diff(waits)) <= {0, -WINDOW_MS, -2 * WINDOW_MS}


def test_a_breath_holds_the_turn_through_a_pause_that_would_end_it():
    breathing = Script(finished=LIKELY).speak(1000).breathe().room(320).speak(1000).room(1000)
    still = Script(finished=LIKELY).speak(1000).room(736).speak(1000).room(1000)
    assert (len(breathing.ended), len(still.ended)) == (1, 2)
    assert breathing.ended[0].silence_ms == still.ended[0].silence_ms


@pytest.mark.parametrize("levels", [[0.0] * 9, [0.05] * 9, np.geomspace(0.05, ROOM, 9), [0.0, 1e-5] * 5])
def test_steady_fading_or_faint_sound_is_no_breath(levels):
    script = Script(finished=LIKELY).speak(1000)
    for level in levels:
        script.room(WINDOW_MS, level)
    assert script.ended[0].silence_ms == Script(finished=LIKELY).speak(1000).room(1000).ended[0].silence_ms


def test_a_breath_delays_neither_a_short_answer_nor_a_set_patience():
    assert Script(finished=ANSWERED).speak(300).breathe().ended[0].silence_ms == SHORTEST_WAIT_MS
    assert Script(patience_ms=320, finished=LIKELY).speak(1000).breathe().ended[0].silence_ms == 320


def test_a_restless_room_delays_two_turns_and_breaths_count_again_once_it_is_still():
    script = Script(finished=LIKELY)
    for _ in range(4):
        script.speak(1000).room(64).room(3000, 3 * ROOM)
    for _ in range(3):
        script.speak(1000).room(3000)
    *restless, usual, _, _ = (turn.silence_ms for turn in script.ended)
    assert restless == [pytest.approx(LONGEST_BREATH_WAIT_MS, abs=WINDOW_MS)] * 2 + [usual] * 2
    assert len(script.speak(1000).breathe().ended) == 7


def test_patience_counts_from_the_latest_speech():
    script = Script(patience_ms=5000).speak(3000).pause(4000).speak(12_000).pause(4000).speak(3000).pause(4900)
    assert not script.ended
    assert script.pause(200).words == script.spoken
    assert len(script.ended) == 1


def test_a_blip_does_not_restart_the_wait():
    script = Script(finished=0.0).speak(1000).pause(1400).speak(96).pause(320)
    assert len(script.ended) == 1


def test_clicks_under_push_to_talk_do_not_add_up_to_speech():
    script = Script().hold()
    for _ in range(20):
        script.speak(64).pause(400)
    assert [turn.text for turn in script.release().ended] == [""]


def test_no_silence_ends_a_held_turn():
    script = Script().hold().speak(500).pause(9000).speak(500)
    assert not script.ended
    assert script.release().words == script.spoken


@pytest.mark.parametrize("pause_ms", [0, 300])
def test_the_work_at_the_end_does_not_grow_with_the_turn(pause_ms):
    script = Script(finished=0.0)
    for _ in range(90):
        script.speak(2000).pause(pause_ms)
    assert script.pause(2000).words == script.spoken
    assert max(script.asked_ms) <= (7500 if pause_ms else limits.LONGEST_PHRASE_MS + 100)


@pytest.mark.parametrize("held", [False, True])
def test_endless_speech_is_delivered_at_the_limit(held):
    script = Script().hold() if held else Script()
    assert len(script.speak(limits.LONGEST_TURN_MS + 1000).ended) == 1
    assert script.release().words == script.spoken


def test_a_released_turn_ends_even_if_the_recogniser_never_answers():
    script = Script(prompt=False).speak(1000).release().pause(limits.LONGEST_BACKLOG_MS + 100)
    assert len(script.ended) == 1
    assert not script.awaited


def test_a_closing_word_overrides_patience():
    script = Script(patience_ms=5000)
    script.heard = lambda phrase: Heard("Run the tests, over.", 0.1, "Run the tests")
    assert [turn.text for turn in script.speak(1000).pause(200).ended] == ["Run the tests"]


def test_a_join_in_mid_sentence_has_no_full_stop():
    script, answers = Script(), iter([Heard("Please open the.", 0.02), Heard("settings file.", 0.9)])
    script.heard = lambda phrase: Heard("", 0.0) if phrase.caption_only else next(answers)
    assert script.speak(7000).pause(1000).speak(800).pause(2000).ended[0].text == "Please open the settings file."


def test_someone_who_was_cut_off_twice_gets_more_time_for_a_while():
    script = Script(finished=0.5).speak(1000).pause(500).speak(1000).pause(500)
    for _ in range(12):
        script.speak(1000).pause(3000)
    first, _, third, *_, last = (turn.silence_ms for turn in script.ended)
    assert third > first + 100
    assert last <= first + WINDOW_MS


def test_a_thinking_pause_earns_more_time_for_the_next():
    script = Script(finished=0.0).speak(1000).pause(1500)
    script.finished = 0.36
    assert not script.speak(1000).pause(1500).ended
    assert Script(finished=0.36).speak(1000).pause(1500).ended


def test_a_sure_voice_is_announced_a_window_before_a_doubtful_one():
    window = np.ones(WINDOW, np.float32)
    doubtful = Turns()
    assert [doubtful.hear(window, 0.6) for _ in range(2)] == [[], [VoiceBegan()]]
    assert Turns().hear(window, 0.9) == [VoiceBegan()]
