import pytest

from calls.room.effects import Dismiss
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
    stage.room.operator_joined(Operator("ada", "Ada"))
    stage.talk("Hello.")
    assert stage.play_all() == []


@pytest.mark.parametrize(("greets", "spoken"), [(True, ["Hi."]), (False, ["Ada has joined."])])
def test_an_agent_that_joins_silently_is_announced(greets, spoken):
    stage = Stage()
    stage.room.operator_joined(Operator("ada", "Ada"))
    if greets:
        stage.say("ada", "Hi.")
    stage.wait(3)
    assert stage.play_all() == spoken


@pytest.mark.parametrize(("labels", "limit_s"), [((), 120), (("Ada",), 300)])
def test_a_room_ends_when_its_person_stays_away(labels, limit_s):
    stage = Stage(*labels)
    for _ in range(2):
        stage.room.person_joined(Person("me", "Me"))
        stage.room.person_dropped("me")
        stage.wait(limit_s - 1)
        assert not stage.room.ended
    stage.wait(1)
    assert stage.room.ended == "idle_no_human"


def test_an_agent_that_stops_asking_is_taken_out_and_the_person_is_told():
    stage = Stage("Ada")
    stage.room.operator_joined(Operator("ada", "Ada", idle_timeout_s=60))
    stage.room.operator_active("ada", for_s=50)
    stage.wait(109)
    assert "ada" in stage.room.roster.operators
    stage.wait(1)
    assert Dismiss("ada", "idle_timeout") in stage.effects
    assert stage.play_all() == ["Ada has left."]
