import pytest

from calls.room.effects import Dismiss
from calls.room.packets import HumanState
from calls.room.roster import Operator, Person
from tests.room.stage import Stage


def test_delta_explains_the_invite_once_and_falls_silent_when_an_agent_joins():
    stage = Stage()
    assert "Delta" in stage.play_out()
    stage.talk("Testing.")
    heard, invitation = stage.play_all()
    assert (heard, "invite" in invitation) == ("I heard: Testing.", True)
    stage.talk("Again.")
    assert stage.on_air.text == "I heard: Again."
    stage.room.operators.joined(Operator("ada", "Ada"))
    stage.talk("Hello.")
    assert stage.play_all() == []


@pytest.mark.parametrize(("greets", "spoken"), [(True, ["Hi."]), (False, ["Ada has joined."])])
def test_an_agent_that_joins_silently_is_announced(greets, spoken):
    stage = Stage()
    stage.room.operators.joined(Operator("ada", "Ada"))
    if greets:
        stage.say("ada", "Hi.")
    stage.wait(3)
    assert stage.play_all() == spoken


@pytest.mark.parametrize(("labels", "limit_s"), [((), 120), (("Ada",), 300)])
def test_a_room_ends_when_its_person_stays_away(labels, limit_s):
    stage = Stage(*labels)
    for _ in range(2):
        stage.room.people.joined(Person("me", "Me"))
        stage.room.people.left("me")
        stage.wait(limit_s - 1)
        assert not stage.room.ended
    stage.wait(1)
    assert stage.room.ended == "idle_no_human"


def test_an_agent_that_stops_asking_is_taken_out_and_the_person_is_told():
    stage = Stage("Ada")
    stage.room.operators.joined(Operator("ada", "Ada", idle_timeout_s=60))
    stage.room.operators.active("ada", for_s=50)
    stage.wait(109)
    assert "ada" in stage.room.roster.operators
    stage.wait(1)
    assert Dismiss("ada", "idle_timeout") in stage.effects
    assert stage.play_all() == ["Ada has left."]


def test_each_agent_has_a_voice_of_its_own_and_a_free_wish_is_granted():
    stage = Stage("Ada")
    for name, wish in [("bob", 3), ("cy", 3), ("di", None)]:
        stage.room.operators.joined(Operator(name, name, seat=wish))
    assert [operator.seat for operator in stage.room.roster.operators.values()] == [0, 3, 1, 2]


def test_a_client_whose_stream_stays_away_is_taken_out():
    stage = Stage("Ada")
    stage.room.operators.streaming("ada", for_s=0)
    stage.wait(60)
    assert Dismiss("ada", "idle_timeout") in stage.effects


def test_the_person_hears_when_no_agent_is_reachable():
    stage = Stage("Ada", "Bob")
    stage.room.operators.report_alive("ada", alive=False)
    assert stage.reply_to("Hello?") == ""
    stage.room.operators.report_alive("bob", alive=True)
    stage.wait(36)
    assert stage.reply_to("Hello?").startswith("Ada and Bob")
    assert stage.turns("ada") == ["Hello?", "Hello?"]


def set_listening(stage, who, listening):
    stage.room.people.set_state(who, HumanState(mic_muted=False, speaker_muted=not listening, away=False))
    stage.settle()


def test_a_person_who_stops_listening_gets_one_summary_and_no_replay():
    stage = Stage("Ada", "Bob")
    stage.board("bob", done=("Old news",))
    set_listening(stage, "me", False)
    says = [stage.say("ada", text) for text in ("I started.", "The tests pass.")]
    stage.board("bob", done=("Old news", "The login fix"))
    stage.ask("bob", "Merge?")
    stage.wait(100)
    assert stage.on_air is None
    assert stage.received("me", "transcript")[0]["unspoken"] == "I started."

    set_listening(stage, "me", True)
    assert stage.play_all() == [
        "While you were away: Ada said: The tests pass. Bob has finished this: The login fix. "
        "The rest is on the page. One decision is waiting."
    ]
    assert [stage.states("ada", seq)[-1] for seq in says] == ["dropped:muted"] * 2
    assert [revise["reason"] for revise in stage.received("ada", "operator.revise")] == ["muted"]


def test_silence_counts_only_when_it_holds_for_everyone():
    stage = Stage("Ada")
    stage.room.people.joined(Person("guest", "Guest", is_guest=True))
    set_listening(stage, "me", False)
    stage.say("ada", "Still speaking.")
    assert stage.play_all() == ["Still speaking."]
    assert stage.received("ada", "room.human_state") == []
    stage.room.people.left("guest")
    set_listening(stage, "me", True)
    assert [state["speaker_muted"] for state in stage.received("ada", "room.human_state")] == [True, False]
    assert stage.play_all() == []


def test_a_rejoin_with_the_sound_off_keeps_what_waits():
    stage = Stage("Ada")
    set_listening(stage, "me", False)
    stage.say("ada", "It is done.")
    stage.room.people.left("me")
    stage.room.people.joined(Person("me", "Me"))
    set_listening(stage, "me", False)
    set_listening(stage, "me", True)
    assert stage.play_all() == ["While you were away: Ada said: It is done."]
