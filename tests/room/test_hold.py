"""Waiting for a task, the silence that ends a call, and the result that opens a rung one."""

from dataclasses import replace

import pytest

from calls.room import effects
from calls.room.conversing.outlook import Message, Policy, Waiting
from calls.room.roster import Person
from tests.room.conversations import BLOG, SHOP, Call


def test_a_hold_gives_three_sparse_updates_and_then_the_result():
    call, told = Call(to="1", policy=Policy(300, 60)), []
    call.give_task()
    for second in range(5, 200, 5):
        call.wait(5)
        call.change(activity=f"Step {second}")
        told += call.play_all()
    assert told == [f"The latest from shop: Step {second}" for second in (20, 40, 60)]
    call.finish("All green.", callback="due")
    assert call.of(effects.ResultHeard) == []
    assert call.play_all() == ["All green."]
    assert call.of(effects.ResultHeard) == [effects.ResultHeard("1")]


@pytest.mark.parametrize(("may_ring", "reason"), [(True, "callback"), (False, "hold_over")])
def test_the_hold_ends_with_a_goodbye_that_promises_only_what_will_happen(may_ring, reason):
    call = Call(to="1", policy=Policy(120, 60, may_ring))
    call.give_task()
    assert call.listen(115) == []
    (goodbye,) = call.listen(10)
    assert ("I will ring you" in goodbye, call.room.ended) == (may_ring, reason)


def test_call_me_back_owes_a_callback_and_speaking_up_stops_the_goodbye():
    call = Call(to="2")
    call.play_all()
    call.talk("Call me back when it's done.")
    assert call.of(effects.OweCallback) == [effects.OweCallback("2")]
    call.wait(1)
    call.reply_to("Wait, brief me.")
    call.listen(15)
    assert not call.room.ended
    call.reply_to("Ring me back.")
    assert call.room.ended == "callback"


@pytest.mark.parametrize(("to", "policy", "ended"), [("1", None, "silence"), ("2", None, None), ("1", Policy(), None)])
def test_silence_ends_a_call_unless_an_agent_works_or_the_switch_is_off(to, policy, ended):
    call = Call(to=to, policy=policy)
    call.listen(55)
    assert not call.room.ended
    call.listen(15)
    assert call.room.ended == ended


def test_silence_spares_a_call_in_which_a_joined_agent_has_work_or_a_question():
    call = Call(labels=["Ada"])
    call.board("ada", "Testing")
    call.listen(400)
    call.board("ada")
    call.ask("ada", "Ship it?")
    call.listen(400)
    assert not call.room.ended


def test_a_rung_call_opens_with_results_and_goes_on_to_questions():
    due = [replace(each, working=False, callback="due", reply=Message(9, True, "Done.")) for each in (SHOP, BLOG)]
    call = Call(*due, rung=True, questions=[Waiting("q", "Ada", "Ship it?")])
    assert call.play_all() == ["Done.", "blog said: Done.", "Ada asks: Ship it?"]
    assert len(call.of(effects.ResultHeard)) == 2


@pytest.mark.parametrize(("cut_by", "heard"), [("a turn", True), ("a hang-up", True), ("a lost line", False)])
def test_a_result_that_is_cut_short_counts_as_heard_only_if_the_owner_did_that(cut_by, heard):
    call = Call(to="1")
    call.give_task()
    call.finish("The tests ran, and two of them failed.", callback="due")
    call.play(8)
    if cut_by == "a turn":
        call.talk("Stop.")
    elif cut_by == "a hang-up":
        call.room.conversing.hang_up()
    else:
        call.room.people.left("me")
    call.wait(400)
    assert bool(call.of(effects.ResultHeard)) == heard


def test_a_result_that_only_a_guest_has_heard_is_still_owed():
    call = Call(to="1")
    call.give_task()
    call.room.people.joined(Person("guest", "Guest", is_guest=True))
    call.room.people.left("me")
    call.finish("All green.", callback="due")
    call.play_all()
    assert call.of(effects.ResultHeard) == []


def test_the_result_of_an_agent_that_has_since_ended_is_read_all_the_same():
    call = Call(replace(SHOP, ended=True, callback="due", reply=Message(9, True, "All green.")), rung=True)
    assert call.play_all() == ["shop said: All green.", "shop has ended."]
