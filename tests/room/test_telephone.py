from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calls.room import effects
from calls.room.decision import Answer
from calls.room.delta.prompts import Brief
from calls.room.roster import Operator
from tests.room.conversations import BASE, REMOVE, Call
from tests.room.stage import Stage

BRIEF = Brief("Ask about the bicycle. Pay at most 80.", "Sam")
DISCLOSURE = "Hello, this is an automated assistant, calling on behalf of Sam. The call is transcribed."
COMMANDS = ("What needs me?", "I approve.", "Yes for number 1.", "Status.", "Who is here?", "Which agents are running?")


def press(stage, key):
    stage.room.keypad.pressed("me", key)
    stage.settle()


def listen(stage, seconds):
    spoken = stage.play_all()
    for _ in range(seconds):
        if not stage.room.ended:
            stage.wait(1)
            spoken += stage.play_all()
    return spoken


@pytest.fixture(params=["en", "de"])
def language(request):
    return request.param


@pytest.mark.parametrize(("key", "verdict"), [("1", "yes"), ("2", "no")])
def test_a_key_decides_a_permission_only_once_it_has_been_heard(language, key, verdict):
    call = Call(questions=[REMOVE], rung=True, language=language, by_telephone=True)
    call.play_out()
    call.play(10)
    press(call, key)
    assert call.answers == []
    call.play_all()
    press(call, key)
    assert call.answers == [("p1", Answer(verdict))]


def test_keys_repeat_skip_recall_and_choose(language):
    call = Call(questions=[BASE], rung=True, language=language, by_telephone=True)
    press(call, "1")
    asked = call.play_all()[-1]
    press(call, "*")
    assert call.play_all() == [asked]
    press(call, "#")
    assert call.play_all() == []
    press(call, "2")
    assert (call.play_all(), call.answers) == ([call.room.phrases.line("key_unused")], [])
    press(call, "0")
    assert call.play_all()[-1] == asked
    press(call, "2")
    assert call.answers == [("q1", Answer("option", 1))]


@pytest.mark.parametrize("option", ["Later", "Who is here?", "Please wait"])
def test_a_key_chooses_its_option_whatever_that_is_called(option):
    call = Call(questions=[replace(BASE, options=("Now", option))], rung=True, by_telephone=True)
    call.play_all()
    press(call, "2")
    assert call.answers == [("q1", Answer("option", 1))]


@pytest.mark.parametrize(("options", "answer"), [((), Answer("no")), (("main", "next"), Answer("option", 1))])
def test_keys_explain_stop_and_answer_an_agents_only_decision(language, options, answer):
    stage = Stage("Ada", language=language, by_telephone=True)
    stage.ask("ada", "Which base?", options=options, context="It is old.")
    press(stage, "*")
    assert "It is old." in " ".join(stage.play_all())
    seq = stage.say("ada", "A long story.")
    press(stage, "#")
    assert stage.states("ada", seq)[-1] == "dropped:user_stop"
    press(stage, "2")
    assert stage.room.decisions.numbered(1).answer == answer


STEPS = {
    "urgent say": lambda stage: stage.say("ada", "It is about the bicycle.", urgent=True),
    "hello": lambda stage: stage.talk("Hello?"),
    "stop": lambda stage: stage.talk("Stop."),
    "noise": lambda stage: stage.talk(""),
    "key": lambda stage: press(stage, "1"),
    "rejoin": lambda stage: (stage.room.operators.joined(Operator("bob", "Bob")), stage.settle()),
    "some is heard": lambda stage: stage.on_air and stage.play(stage.on_air.start + 6),
    "all is heard": lambda stage: stage.on_air and stage.play_out(),
    "time": lambda stage: stage.wait(2),
}


@settings(max_examples=60)
@given(st.lists(st.sampled_from(sorted(STEPS)), max_size=9))
def test_nothing_is_played_until_the_whole_disclosure_has_been_heard(steps):
    stage = Stage("Ada", brief=BRIEF)
    for step in steps:
        if not stage.room.ended:
            STEPS[step](stage)
    stage.play_all()
    heard = [line.text for line in stage.record if line.role != "user" and line.text]
    before = heard[: heard.index(DISCLOSURE)] if not stage.room.ended else heard
    assert all(DISCLOSURE.startswith(text) for text in before)


def test_an_agent_that_joins_does_not_cut_the_disclosure():
    stage = Stage(brief=BRIEF)
    stage.play(6)
    STEPS["rejoin"](stage)
    stage.play_all()
    assert [line.text for line in stage.record] == [DISCLOSURE]


def test_the_other_party_commands_nothing_and_hears_no_remarks():
    stage = Stage("Ada", brief=BRIEF)
    stage.board("ada", "Reading the payroll")
    stage.ask("ada", "May I pay 90?")
    assert listen(stage, 20) == [DISCLOSURE]
    assert [stage.reply_to(command) for command in COMMANDS] == [""] * len(COMMANDS)
    press(stage, "1")
    assert stage.turns("ada") == [*COMMANDS, "(pressed the key 1)"]
    assert stage.room.decisions.numbered(1).state == "open"


@pytest.mark.parametrize(("opening", "reason"), [("Sam will be late.", "completed"), ("", "no_speaker")])
def test_with_nobody_to_speak_the_opening_is_a_message_and_the_brief_stays_private(opening, reason):
    stage = Stage(brief=Brief(BRIEF.text, "Sam", opening))
    assert stage.play_all() == [f"{DISCLOSURE} {opening}".strip()]
    assert stage.reply_to("All right, thanks.") == ""
    assert (listen(stage, 17), stage.room.ended) == (["Thank you for your time. Goodbye."], reason)


def test_a_model_that_fails_ends_the_call_politely():
    def give_model(room):
        room.thinking.has_model = True

    stage = Stage(brief=Brief(BRIEF.text, "Sam", by_delta=True), before=give_model)
    (thought,) = (effect for effect in stage.effects if isinstance(effect, effects.Think))
    stage.play_all()
    stage.room.thinking.failed(thought.number, "The provider is down.")
    assert (listen(stage, 1), stage.room.ended) == (
        ["I am sorry, I cannot go on with this call. Goodbye."],
        "no_speaker",
    )
