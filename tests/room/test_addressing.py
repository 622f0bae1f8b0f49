import pytest

from calls.room.floor import TIME_TO_ANSWER_S
from calls.room.roster import Operator
from tests.room.stage import Stage

EVERYONE = ["claude", "codex", "deepseek", "dev2"]


@pytest.fixture
def stage():
    return Stage("Claude", "Codex", "DeepSeek", "dev2")


@pytest.mark.parametrize(
    ("turn", "meant"),
    [
        ("Claude, run the tests.", ["claude"]),
        ("claude run the tests", ["claude"]),
        ("Hey Codex, what broke?", ["codex"]),
        ("Run the tests, Claude.", ["claude"]),
        ("That is fine. Codex, merge it.", ["codex"]),
        ("Cloud, run the tests.", ["claude"]),
        ("Codecs, run the tests.", ["codex"]),
        ("Deep seek, take over.", ["deepseek"]),
        ("Dev two, take over.", ["dev2"]),
        ("Claude and Codex, compare notes.", ["claude", "codex"]),
        ("Claude, ask Codex about it.", ["claude"]),
        ("What does Codex think of that?", ["codex"]),
        ("Could you run the tests?", EVERYONE),
        ("Cloud storage is down.", EVERYONE),
        ("Dev three, take over.", EVERYONE),
        ("Data is missing from the table.", EVERYONE),
    ],
)
def test_a_turn_goes_to_whom_it_names(stage, turn, meant):
    assert stage.reply_to(turn) == ""
    assert stage.meant_for() == meant
    assert all(stage.turns(who) == [turn] for who in EVERYONE)


def test_a_label_that_two_share_names_neither():
    stage = Stage("Ada", "Bob")
    stage.room.operators.joined(Operator("twin", "Ada"))
    stage.talk("Ada, go.")
    assert stage.meant_for() == ["ada", "bob", "twin"]


def test_a_follow_up_goes_to_the_last_agent_for_a_while(stage):
    stage.talk("Codex, build it.")
    stage.talk("And then test it.")
    assert stage.meant_for() == ["codex"]
    stage.say("claude", "I found a bug.")
    stage.play_out()
    stage.talk("Where?")
    assert stage.meant_for() == ["claude"]
    stage.wait(121)
    stage.talk("Carry on.")
    assert stage.meant_for() == EVERYONE


def test_questions_from_several_agents_each_leave_time_for_their_answer(stage):
    for who in EVERYONE[:3]:
        stage.say(who, f"Is {who} right?")
    assert stage.play_all() == ["Is claude right?"]
    stage.talk("Yes.")
    assert stage.meant_for() == ["claude"]
    assert stage.play_all() == ["Is codex right?"]
    stage.wait(TIME_TO_ANSWER_S)
    assert stage.play_all() == ["Is deepseek right?"]


def test_turning_to_one_agent_drops_what_the_others_had_not_said(stage):
    stage.begin_talking()
    other, own = stage.say("codex", "About something else."), stage.say("claude", "Mine.")
    assert stage.reply_to("Claude, go on.") == "Mine."
    assert (stage.states("codex", other)[-1], stage.states("claude", own)[-1]) == ("dropped:addressed_other", "spoken")
    assert stage.received("codex", "operator.revise")[0]["reason"] == "addressed_other"


@pytest.mark.parametrize("turn", ["Delta, restart the server.", "Data, restart the server."])
def test_a_request_that_delta_cannot_meet_goes_to_the_agent(turn):
    stage = Stage("Ada")
    assert stage.reply_to(turn) == "I'm checking that right now."
    (line,) = (line for line in stage.received("ada", "transcript") if line["role"] == "user")
    assert (line["routed_by_delta"], line["addressed_to"], line["wake"]["ids"]) == (True, ["Delta"], ["ada"])


@pytest.mark.parametrize(
    ("language", "turn", "stops", "reply"),
    [
        ("en", "Stop.", True, "All right."),
        ("en", "OK, thanks.", True, "All right."),
        ("en", "That's enough, now fix the build.", True, ""),
        ("de", "Schon gut!", True, "Alles klar."),
        ("en", "Done?", False, "Queued."),
        ("en", "Stop the server.", False, "Queued."),
        ("de", "Ist das erledigt?", False, "Queued."),
    ],
)
def test_a_stop_drops_every_agents_says(language, turn, stops, reply):
    stage = Stage("Ada", "Bob", language=language)
    stage.say("ada", "A long report.")
    stage.say("bob", "Queued.")
    assert stage.reply_to(turn) == reply
    revisions = [revise["reason"] for who in ("ada", "bob") for revise in stage.received(who, "operator.revise")]
    assert revisions == ["user_stop"] * 2 * stops
    assert stage.turns("ada") == [turn]


@pytest.mark.parametrize("answer", ["Cloud.", "Code.", "Cloud, I think.", "Yes, take over from Claude."])
def test_an_answer_that_sounds_like_a_name_stays_with_the_asker(stage, answer):
    stage.say("dev2", "Where shall it run?")
    stage.play_out()
    stage.talk(answer)
    assert stage.meant_for() == ["dev2"]


def test_an_old_question_does_not_claim_the_reply_to_a_newer_say(stage):
    stage.say("claude", "Shall I go on?")
    stage.say("codex", "The tests are green.")
    stage.play_out()
    stage.wait(TIME_TO_ANSWER_S)
    stage.play_out()
    stage.talk("Great, ship it.")
    assert stage.meant_for() == ["codex"]
