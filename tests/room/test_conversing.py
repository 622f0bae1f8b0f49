"""A call's words to and from conversations, and switching between them."""

from dataclasses import replace

import pytest

from calls.room import effects
from calls.room.conversing.outlook import Message
from calls.room.decision import Answer
from calls.room.roster import Person
from tests.room.conversations import BASE, BLOG, REMOVE, SHOP, Call
from voicehook.refusal import Refusal


def test_a_sentence_with_a_pause_in_it_goes_as_one_message():
    call = Call(to="1")
    assert call.play_all() == ["You are on with shop, finished."]
    call.talk("Delete the logs")
    call.wait(1)
    call.begin_talking()
    call.wait(5)
    call.talk("except today's.")
    call.wait(2)
    assert [(words.destination.conversation, words.text) for words in call.of(effects.HandOver)] == [
        ("1", "Delete the logs except today's.")
    ]


def test_queued_words_are_called_sent_only_once_they_have_arrived():
    call = Call(to="2")
    call.play_all()
    call.talk("Then tidy up.")
    assert call.listen(2) == ["blog is still working, and will get that next."]
    (words,) = call.of(effects.HandOver)
    call.change("2", receipts={words.key: "held"})
    assert call.play_all() == ["Your words are waiting in its terminal."]
    call.change("2", receipts={words.key: "delivered"})
    assert call.play_all() == ["Sent."]
    assert [line["receipt"] for line in call.received("me", "transcript") if "receipt" in line] == [
        "queued",
        "held",
        "delivered",
    ]


def test_only_explicit_words_join_a_running_turn():
    call = Call(to="2")
    call.reply_to("Add this now: use tabs.")
    call.wait(2)
    assert [(words.destination.route, words.text) for words in call.of(effects.HandOver)] == [
        ("supplement", "use tabs.")
    ]


def test_a_new_reply_is_read_once_and_an_old_one_not_at_all():
    call = Call(replace(SHOP, reply=Message(3, True, "Old news.")), to="1")
    assert len(call.play_all()) == 1
    call.finish("All green.")
    call.change(activity="Idle")
    assert call.play_all() == ["All green."]


@pytest.mark.parametrize("remark", ["Okay.", "Stop."])
def test_a_remark_over_a_reply_does_not_set_the_agent_working(remark):
    call = Call(to="1")
    call.play_all()
    call.finish("Shall I drop the table? It is large.")
    call.play(5)
    call.reply_to(remark)
    call.wait(2)
    assert call.of(effects.HandOver) == []


def test_a_guest_is_neither_relayed_nor_obeyed_nor_shown_a_command():
    call = Call(to="1", questions=[REMOVE])
    call.room.people.joined(Person("guest", "Guest", is_guest=True))
    call.play_all()
    for words in ("I approve.", "Switch to blog.", "Delete everything."):
        call.reply_to(words, "guest")
    call.wait(2)
    with pytest.raises(Refusal):
        call.room.click(call.room.roster.people["guest"], "p1", Answer("yes"), None)
    assert call.answers == call.of(effects.HandOver) == []
    assert [change["op"] for change in call.received("guest", "delta.decisions")] == ["reset"]


@pytest.mark.parametrize(
    ("words", "to"),
    [
        ("Switch to blog.", "2"),
        ("Let me talk to Codex", "2"),
        ("Switch to blogg", "2"),
        ("Switched to blog.", "2"),
        ("Switched a blog.", "2"),
        ("Switch to the main branch", "1"),
    ],
)
def test_switching_by_name(words, to):
    call = Call(to="1")
    call.reply_to(words)
    assert call.room.conversing.partner.current.id == to


def test_two_of_one_name_are_told_apart_by_number():
    call = Call(SHOP, replace(BLOG, label="shop", names=("shop, fix the cart", "shop")))
    call.play_all()
    assert "2. shop, fix the cart: working." in call.reply_to("Switch to shop.")
    assert call.reply_to("Switch to number two.") == "You are on with shop, working."


def test_a_misheard_name_brings_the_list_if_no_agent_could_be_meant():
    call = Call()
    call.play_all()
    assert "1. shop, port the log: finished. 2. blog" in call.reply_to("Switch to Shaw.")


def test_history_is_read_a_page_at_a_time():
    call = Call(to="1")
    call.reply_to("Read the history.")
    (recall,) = call.of(effects.Recall)
    call.room.conversing.directory.recalled(recall, [Message(3, True, "Done."), Message(2, False, "Go")], older=True)
    assert call.play_all() == ["You said: Go. shop said: Done. For more, say: earlier."]
    call.reply_to("Earlier.")
    assert call.of(effects.Recall)[-1].before == 2


def test_half_an_answer_is_not_sent_either():
    call = Call(questions=[BASE])
    call.reply_to("What needs me?")
    call.talk("Take the old one")
    call.begin_talking()
    call.room.conversing.hang_up()
    call.room.turns.voice_ended("me", "unless", {})
    call.settle()
    assert [(words.text, words.unsent) for words in call.of(effects.HandOver)] == [("Take the old one unless", True)]


@pytest.mark.parametrize(("silence_ms", "unsent"), [(0, True), (400, False)])
def test_last_words_are_kept_once_and_sent_only_if_they_were_finished(silence_ms, unsent):
    call = Call(to="1")
    call.reply_to("Delete the logs")
    call.begin_talking()
    call.room.conversing.hang_up()
    call.room.turns.voice_ended("me", "except", {"silence": silence_ms})
    call.settle()
    assert call.room.ended == "hangup"
    assert [(words.text, words.unsent) for words in call.of(effects.HandOver)] == [("Delete the logs except", unsent)]


def test_a_dropped_line_keeps_what_had_been_recognised():
    call = Call(to="1")
    call.begin_talking()
    call.room.turns.caption("me", "Deploy to")
    call.room.people.left("me")
    call.wait(400)
    assert [(words.text, words.unsent) for words in call.of(effects.HandOver)] == [("Deploy to", True)]
