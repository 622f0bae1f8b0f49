"""Live mode's rules, with a model that the test plays."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.room import effects
from calls.room.conversing.outlook import Message, Policy
from calls.room.duplex import backlog, prompts
from calls.room.duplex.dialogue import Dialogue
from calls.room.duplex.timeline import Fragment, Passage, Timeline
from calls.room.roster import Person
from tests.room.conversations import BASE, REMOVE, Call


class LiveCall(Call):
    """It begins once the greeting is over. Each fragment takes 200 ms."""

    def __init__(self, *labels, **options):
        self.notes, self.dialogue = [], None
        super().__init__(labels=labels, mode="live", policy=Policy(120, 20, may_ring=True), **options)
        self.play_all()
        self.effects.clear()
        self.dialogue = Dialogue(self.room, Person("me", "Me"), self.notes.append)

    def settle(self):
        if not self.dialogue:
            super().settle()
            return
        reciting = self.dialogue.reciting
        actions = {effects.Play: reciting.play, effects.Prepare: reciting.prepare, effects.Hush: reciting.hush}
        for effect in self.room.settle():
            self.effects.append(effect)
            actions.get(type(effect), lambda: None)()

    def wait(self, seconds):
        for _ in range(round(seconds * 10)):
            super().wait(0.1)

    @property
    def now_ms(self):
        return round((self.room.clock.now - 1000) * 1000)

    def person(self, text, ago_ms=0):
        self.dialogue.person_said(Fragment(f" {text}", self.now_ms - ago_ms, self.now_ms - ago_ms + 200))
        self.settle()
        self.wait(0.2)

    def model(self, text):
        self.dialogue.reciting.sound(0)
        self.dialogue.model_said(Fragment(f" {text}", self.now_ms, self.now_ms + 200))
        self.wait(0.2)

    def delegate(self, name="d1"):
        self.dialogue.delegated(name, self.now_ms)
        self.wait(0.7)

    def hang_up(self):
        self.room.end("hangup")
        self.dialogue.finish()
        self.settle()

    def told(self, kind):
        return [note.text for note in self.notes if note.kind == kind]

    def of_kind(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    @property
    def handed_over(self):
        return [(each.text, each.unsent) for each in self.of_kind(effects.HandOver)]


@st.composite
def tracks(draw):
    fragments, at = [], 0
    for number, (gap, length) in enumerate(
        draw(st.lists(st.tuples(st.integers(0, 1500), st.integers(1, 500)), max_size=8))
    ):
        fragments.append(Fragment(f" w{number}", at + gap, at := at + gap + length))
    return fragments


@given(tracks(), tracks(), st.randoms())
def test_passages_do_not_depend_on_which_transcript_lags(person, model, random):
    def passages(order):
        timeline, left = Timeline(), {"person": iter(person), "model": iter(model)}
        for side in order:
            timeline.add(side, next(left[side]))
            timeline.passages(side)
        return timeline.close("person"), timeline.close("model")

    order = ["person"] * len(person) + ["model"] * len(model)
    assert passages(random.sample(order, len(order))) == passages(order)
    assert " ".join(each.text for each in passages(order)[0]) == "".join(each.text for each in person).strip()


@given(st.lists(st.tuples(st.text(max_size=3), st.integers(0, 3000)), max_size=20), st.integers(1, 20))
def test_history_keeps_the_newest_within_its_budget(parts, copies):
    messages = [Message(n, True, text * count) for n, (text, count) in enumerate(parts * copies) if text * count]
    kept = prompts.within_budget(messages)[::-1]
    assert sum(len(each.text.encode()) + prompts.BYTES_PER_MESSAGE for each in kept) <= prompts.HISTORY_BYTES
    assert bool(kept) == bool(messages)
    assert len(kept) <= 128
    assert kept[:-1] == messages[: len(kept)][:-1]
    assert all(whole.text.startswith(part.text) for whole, part in zip(messages, kept, strict=False))


@given(st.text(max_size=20), st.integers(0, 200))
def test_a_note_is_cut_into_pieces_that_fit_and_lose_nothing(text, count):
    pieces = list(prompts.pieces(text * count))
    assert "".join(pieces) == text * count
    assert all(0 < len(piece.encode()) <= prompts.NOTE_BYTES for piece in pieces)


@given(
    st.lists(
        st.tuples(st.sampled_from(["word", "late", "model", "delegate", "again", "wait"]), st.integers(0, 20)),
        max_size=15,
    )
)
def test_each_word_reaches_the_conversation_once_and_the_record_once(steps):
    call, words = LiveCall(to="1"), []
    for number, (step, tenths) in enumerate(steps):
        if step in ("word", "late"):
            words.append(f"w{number}x")
            call.person(words[-1], ago_ms=100 * tenths * (step == "late"))
        elif step == "model":
            call.model("Sure.")
        elif step == "wait":
            call.wait(tenths / 10)
        else:
            call.dialogue.delegated(f"d{number * (step == 'delegate')}", call.now_ms)
    call.hang_up()
    for texts in ([text for text, _ in call.handed_over], [line.text for line in call.record]):
        assert sorted(word for word in " ".join(texts).split() if word.endswith("x")) == sorted(words)
    keys = [each.key for each in call.of_kind(effects.HandOver)]
    assert len(keys) == len(set(keys))


def test_late_words_split_the_answer_and_go_on_with_their_question():
    call = LiveCall("Codex")
    call.model("Shall I deploy?")
    call.wait(0.4)
    call.model("Passing it on.")
    call.dialogue.delegated("d1", call.now_ms)
    call.wait(1)
    call.person("Yes, do it.", ago_ms=1500)
    call.wait(3)
    in_order = sorted(call.record, key=lambda line: line.t)
    assert [line.text for line in in_order] == ["Shall I deploy?", "Yes, do it.", "Passing it on."]
    (turn,) = call.received("codex", "transcript")
    assert (turn["text"], turn["annotated"]) == ("Yes, do it.", '[after Delta said "Shall I deploy?"] Yes, do it.')


def test_small_talk_waits_and_a_delegation_without_new_words_sends_nothing():
    call = LiveCall("Codex")
    call.person("Good morning.")
    call.wait(5)
    assert call.turns("codex") == []
    call.person("Run the tests.")
    call.delegate()
    call.delegate("d2")
    call.wait(3)
    assert call.turns("codex") == ["Good morning. Run the tests."]
    assert call.notes[-1] == prompts.Note("thinking", prompts.NOTHING_NEW, "d2")
    call.say("codex", "Green.")
    call.wait(0.1)
    assert call.notes[-1] == prompts.Note("commentary", "From Codex: Green.", "d1")


def test_a_delegation_waits_for_its_own_words_and_a_command_takes_no_others_along():
    call = LiveCall(to="1")
    call.person("Good morning.")
    call.wait(5)
    call.person("What needs me?")
    call.delegate()
    call.wait(4)
    call.delegate("d2")
    call.wait(1)
    assert call.handed_over == []
    call.person("Run the tests.", ago_ms=2500)
    call.wait(1)
    assert call.handed_over == [("Good morning. Run the tests.", False)]


def test_the_rest_of_a_request_follows_it():
    call = LiveCall(to="1")
    call.person("Deploy it,")
    call.wait(0.3)
    call.delegate()
    call.person("but only to staging.", ago_ms=1000)
    call.wait(1)
    assert call.handed_over == [("Deploy it,", False), ("but only to staging.", False)]


def test_words_for_one_conversation_do_not_reach_the_next():
    call = LiveCall(to="1")
    call.person("This one is a mess.")
    call.wait(2)
    call.person("Switch to blog.")
    call.delegate()
    call.hang_up()
    (kept,) = call.of_kind(effects.HandOver)
    assert (kept.destination.conversation, kept.text, kept.unsent) == ("1", "This one is a mess.", True)


def test_endless_talk_is_recorded_as_it_goes_and_fits_one_message():
    call = LiveCall(to="1")
    for _ in range(40):
        call.person("word " * 200)
    assert sum(len(line.text) for line in call.record) > 35_000
    waiting = backlog.Backlog()
    for number in range(1000):
        waiting.add(Passage(str(number), ("model", "person")[number % 2], "a" * 120, number, number))
    assert 10_000 < len(" ".join(reply.annotated for reply in waiting.take())) < 16_000


def test_a_say_waits_for_the_model_goes_on_through_a_nod_and_is_recorded_as_it_was_spoken():
    call = LiveCall("Codex")
    call.model("One moment.")
    seq = call.say("codex", "All tests pass now.")
    call.wait(0.5)
    assert call.notes == []
    call.wait(0.6)
    call.model("The tests")
    call.person("I")
    call.person("see.")
    call.model("all pass.")
    call.wait(1)
    assert call.states("codex", seq) == ["queued", "spoken"]
    assert [line.text for line in call.record if line.role == "operator"] == ["The tests all pass."]


@pytest.mark.parametrize("stop", ["Stop.", "stop"])
def test_late_words_still_cut_a_say_off_and_stop_drops_the_rest(stop):
    call = LiveCall("Codex")
    first, second = (call.say("codex", text) for text in ("This is a rather long story.", "And another."))
    call.wait(0.1)
    call.model("This is")
    call.wait(1.3)
    call.person(stop, ago_ms=1400)
    call.wait(2)
    assert call.states("codex", first) == ["queued", "interrupted:barge_in"]
    assert call.states("codex", second) == ["queued", "dropped:user_stop"]
    assert (len(call.told("commentary")), call.told("instructions")) == (1, [])


def test_a_say_that_gets_no_sound_is_tried_once_more_and_one_that_is_withdrawn_is_stopped():
    call = LiveCall("Codex")
    seq = call.say("codex", "Hello.")
    call.wait(8.5)
    assert call.states("codex", seq) == ["queued", "no_audio:no_audio", "no_audio:no_audio", "dropped:no_audio"]
    assert "word for word" in call.told("commentary")[1]
    call.say("codex", "A mistake.")
    call.wait(0.1)
    call.room.says.withdraw("codex")
    call.settle()
    assert call.notes[-1] == prompts.Note("instructions", prompts.STOP)


def test_a_say_that_the_model_has_worked_into_its_answer_is_covered():
    call = LiveCall("Codex")
    call.person("I wonder about the build.")
    seq = call.say("codex", "Staging build finished green.")
    call.model("The staging build finished, all green.")
    call.wait(2)
    assert (call.states("codex", seq), call.told("commentary")) == (["queued", "covered"], [])


def test_a_question_takes_a_quick_answer_without_the_talk_before_it():
    call = LiveCall(to="1")
    call.person("Nice weather.")
    call.wait(2)
    call.change(questions=[BASE])
    call.wait(0.1)
    call.model("Shop asks which base to use. It can be main or next, and it recommends main.")
    call.person("Take the release branch.")
    call.delegate()
    (answer,) = call.of_kind(effects.HandOver)
    assert (answer.destination.question, answer.text) == ("q1", "Take the release branch.")


def test_a_permission_can_be_denied_by_voice_but_never_approved():
    call = LiveCall(to="1")
    call.change(questions=[REMOVE])
    for verdict in ("I approve.", "I deny."):
        call.wait(0.1)
        assert call.of_kind(effects.AnswerQuestion) == []
        call.model(call.told("commentary")[-1])
        call.person(verdict)
        call.delegate(verdict)
        call.wait(1)
    assert [each.answer.verdict for each in call.of_kind(effects.AnswerQuestion)] == ["no"]
    assert not any("rm" in text.split() for text in call.told("commentary"))


def test_the_line_is_held_with_progress_until_the_result():
    call = LiveCall(to="1")
    call.person("Run the tests.")
    call.delegate()
    call.change(working=True, callback="owed", receipts={"person-0": "delivered"})
    call.wait(40)
    assert call.notes == [prompts.Note("thinking", prompts.HANDED_OVER, "d1")]
    call.change(activity="Running pytest")
    call.wait(0.1)
    call.model("It is running pytest at the moment.")
    call.wait(2)
    call.finish("All green.", callback="due")
    call.wait(0.1)
    assert call.told("commentary") == ["From Delta: The latest from shop: Running pytest", "From shop: All green."]
    assert call.of_kind(effects.ResultHeard) == []
    call.model("All green.")
    call.wait(3)
    assert call.of_kind(effects.ResultHeard) == [effects.ResultHeard("1")]


def test_silence_brings_a_goodbye_that_the_person_can_call_off():
    call = LiveCall(to="1")
    call.wait(21.5)
    assert "It is quiet" in call.told("commentary")[0]
    call.person("Wait.")
    call.wait(19)
    assert not call.room.ended
    call.wait(3)
    call.model("It is quiet, so I am hanging up. Bye.")
    call.wait(1)
    assert call.room.ended == "silence"


def test_the_persons_goodbye_ends_the_call_once_the_model_has_answered():
    call = LiveCall(to="1")
    call.person("Thanks, bye.")
    for _ in range(20):
        call.model("bye")
    assert not call.room.ended
    call.wait(1.1)
    call.dialogue.finish()
    call.settle()
    assert (call.room.ended, call.handed_over) == ("hangup", [])


def test_the_earlier_time_limit_holds_and_an_empty_room_is_not_kept_open():
    call = LiveCall("Codex")
    for limit_s in (40, 1800):
        call.room.time_limit.start(limit_s)
    call.wait(10.5)
    assert "time limit" in call.told("instructions")[0]
    call.room.advance(call.room.clock.now + 30)
    assert call.room.ended == "max_duration"
    call = LiveCall("Codex")
    call.room.people.left("me")
    call.wait(20.1)
    assert call.room.ended == "idle_no_human"


@pytest.mark.parametrize(
    ("spoken", "unspoken"), [("So, all te", "have passed."), ("So, all of the tests have", "passed.")]
)
def test_what_is_left_of_a_say_begins_with_a_whole_word(spoken, unspoken):
    call = LiveCall("Ada")
    call.say("ada", "All tests have passed.")
    call.wait(0.2)
    call.model(spoken)
    call.person("Wait a moment.")
    assert [line["unspoken"] for line in call.received("me", "transcript") if line["role"] == "operator"] == [unspoken]
