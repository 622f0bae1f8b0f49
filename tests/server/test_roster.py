"""Conversations, their journals, questions and relays, driven over the wire."""

import asyncio
from datetime import timedelta
from unittest import mock
from uuid import uuid4

import pytest
from django.db import OperationalError
from django.utils import timezone

from accounts.models import Token
from calls import models, tasks
from tests.machine import message
from voicehook.database import in_database


async def relay(person, row, text, **fields):
    return await person.ok("POST", f"/conversations/{row['id']}/relay", {"text": text, **fields})


async def standing(person, receipt):
    now = await person.ok("GET", f"/conversations/{receipt['conversationId']}/relays/{receipt['id']}")
    return now["state"], now["reason"], now["outcome"]


async def history(person, row, **query):
    return await person.ok("GET", f"/conversations/{row['id']}/history", params=query)


async def test_a_conversation_passes_through_the_five_states(person, machine):
    terminal = await machine.start(task="port the log")
    seen = []
    for step in (
        terminal.work("Reading the tests"),
        terminal.request("rm -r build"),
        terminal.ask("Which base?", "main", "next"),
        terminal.finish("The build runs.", awaiting="child"),
        terminal.finish("Done: see https://example.com/?a=1 and `x ? y : z`.", awaiting=""),
        terminal.finish("## **Ported** `log`\nShall I merge it?"),
    ):
        await step
        seen.append((row := await terminal.row(person))["state"])
    assert seen == ["running", "permission", "decision", "waiting_on", "finished", "decision"]
    assert (row["name"], row["newestLine"]) == ("shop · port the log", "Ported log")
    brief = await person.ok("GET", f"/conversations/{row['id']}")
    assert brief["text"].startswith(f"shop · port the log — {row['address']} — waiting for your decision\n  ## **Port")


async def test_history_is_paged_and_a_report_sent_twice_adds_nothing(person, machine):
    terminal, said = await machine.start(), [message(str(number)) for number in range(7)]
    await terminal.set(said[:5])
    await terminal.set(said)
    row = await terminal.row(person)
    first = await history(person, row, limit=4)
    rest = await history(person, row, before=first["entries"][-1]["ordinal"])
    assert [entry["text"] for entry in first["entries"] + rest["entries"]] == list("6543210")
    assert (first["older"], rest["older"]) == (True, False)
    assert await history(person, row, before=0) == {"entries": [], "older": False}


async def test_words_wait_for_the_reply_window_and_are_not_shown_as_delivered(person, machine):
    terminal = await machine.start(working=True, takes_words=False)
    receipt = await relay(person, await terminal.row(person), "Then run the tests.")
    assert await machine.take() == []
    assert await standing(person, receipt) == ("retained", "awaiting_reply_window", "")
    receiving = asyncio.create_task(machine.receive())
    await terminal.finish("Done.")
    assert (await receiving)["text"] == "Then run the tests."
    assert await standing(person, receipt) == ("delivered", "delivered", "delivered")


async def test_a_supplement_joins_a_running_turn(person, machine):
    terminal = await machine.start(working=True, takes_words=False, takes_supplement=True)
    row = await terminal.row(person)
    await relay(person, row, "Later.")
    await relay(person, row, "Now.", route="supplement")
    assert [delivery["text"] for delivery in await machine.take()] == ["Now."]


async def test_words_that_may_have_arrived_are_never_sent_twice(person, machine):
    terminal = await machine.start()
    row = await terminal.row(person)
    receipt, again = await asyncio.gather(*(relay(person, row, "Deploy.", requestId="one") for _ in "12"))
    assert receipt["id"] == again["id"]
    (delivery,) = [each for taken in await asyncio.gather(*(machine.take() for _ in range(4))) for each in taken]
    await in_database(
        models.Relay.objects.filter(pk=receipt["id"]).update, taken_at=timezone.now() - timedelta(hours=1)
    )
    await in_database(tasks.sweep)
    await terminal.finish("Idle again.")
    assert await machine.take() == []
    assert await standing(person, receipt) == ("retained", "duplicate_risk", "unknown")
    await machine.receipt(delivery)
    await machine.receipt(delivery, "failed")
    assert (await standing(person, receipt))[0] == "delivered"


async def test_a_repeated_request_gets_what_it_took_until_the_receipt(person, machine):
    await relay(person, await (await machine.start()).row(person), "Deploy.")
    request_id = uuid4()
    (delivery,), again = await asyncio.gather(machine.take(request_id), machine.take(request_id))
    assert (again, await machine.take()) == ([delivery], [])
    await machine.receipt(delivery)
    assert await machine.take(request_id) == []


async def test_words_that_surely_did_not_arrive_go_again_in_order(person, machine):
    terminal = await machine.start()
    row = await terminal.row(person)
    await relay(person, row, "First.")
    (first,) = await machine.take()
    await relay(person, row, "Second.")
    assert await machine.take() == []
    await machine.receipt(first, "failed")
    assert await machine.take() == []
    await terminal.set()
    assert [delivery["text"] for delivery in await machine.take()] == ["First.", "Second."]


async def test_an_ended_session_leaves_the_roster_and_resumes_with_its_journal(person, machine):
    terminal = await machine.start()
    await terminal.finish("Hello.", takes_words=False)
    row = await terminal.row(person)
    receipt = await relay(person, row, "Too late.")
    await machine.report(alive=[])
    assert await person.ok("GET", "/conversations") == []
    assert await standing(person, receipt) == ("reported_failed", "session_ended", "")
    terminal.target["pid"] = 200
    await terminal.set(takes_words=True)
    assert (await terminal.row(person))["id"] == row["id"]
    assert [entry["text"] for entry in (await history(person, row))["entries"]] == ["Too late.", "Hello."]
    assert await machine.take() == []


async def test_a_silent_machine_shows_as_offline_and_a_revoked_one_leaves(person, machine):
    terminal = await machine.start()
    await in_database(person.account.machines.update, seen_at=timezone.now() - timedelta(minutes=5))
    await in_database(tasks.sweep)
    assert not (await terminal.row(person))["online"]
    await machine.take()
    assert (await terminal.row(person))["online"]
    await in_database(person.account.tokens.filter(kind=Token.Kind.AGENT).delete)
    await in_database(tasks.sweep)
    assert await terminal.row(person) is None


@pytest.mark.parametrize(
    ("words", "verdict", "text"), [("Next.", "option", "next"), ("1", "option", "main"), ("Both", "other", "Both")]
)
async def test_words_answer_an_open_question(person, machine, words, verdict, text):
    terminal = await machine.start()
    key = await terminal.ask("Which base?", "main", "next")
    await relay(person, await terminal.row(person), words)
    delivery = await machine.receive()
    assert (delivery["answer"]["key"], delivery["answer"]["verdict"], delivery["text"]) == (key, verdict, text)
    await terminal.set()
    assert await person.ok("GET", "/questions") == []


async def test_words_never_settle_a_permission(person, machine):
    terminal = await machine.start()
    await terminal.request("ls \u202e\x1b[2K")
    await relay(person, await terminal.row(person), "yes")
    (question,) = await person.ok("GET", "/questions")
    assert question["text"] == r"ls \u202e\x1b[2K"
    reply = await person.ask("POST", f"/questions/{question['id']}/answer", {"verdict": "other", "text": "yes"})
    assert (reply.status, await machine.take()) == (422, [])


async def test_a_late_answer_never_approves_the_next_request(person, machine):
    terminal = await machine.start()
    await terminal.request("ls")
    (old,) = await person.ok("GET", "/questions")
    key = await terminal.request("rm -r /")
    (new,) = await person.ok("GET", "/questions")
    late = await person.ask("POST", f"/questions/{old['id']}/answer", {"verdict": "yes"})
    assert (late.status, await machine.take()) == (404, [])
    assert "no longer waiting" in late.body["detail"]
    path = f"/questions/{new['id']}/answer"
    replies = await asyncio.gather(*(person.ask("POST", path, {"verdict": "no"}) for _ in range(4)))
    assert sorted(reply.status for reply in replies) == [200, 409, 409, 409]
    assert (await machine.receive())["answer"] == {"key": key, "verdict": "no", "option": None}


async def test_children_and_headless_runs_are_seen_but_not_spoken_to(person, machine):
    parent = await machine.start()
    for other in (await machine.start(parent=parent.target), await machine.start(headless=True)):
        await other.request("ls")
        reply = await person.ask("POST", f"/conversations/{(await other.row(person))['id']}/relay", {"text": "Hi"})
        assert reply.status == 409
    assert await person.ok("GET", "/questions") == []
    await parent.set(ended=True)
    assert [row["headless"] for row in await person.ok("GET", "/conversations")] == [True]


async def test_the_focus_follows_replies(person, machine):
    terminals = [await machine.start("one"), await machine.start("two")]
    for terminal in terminals:
        await relay(person, await terminal.row(person), "Hi")
    assert [(await terminal.row(person))["focus"] for terminal in terminals] == [False, True]


async def test_one_account_never_sees_anothers_agents(person, machine, new_person, new_machine):
    terminal, stranger = await machine.start(), await new_person()
    await terminal.request("ls")
    (question,) = await person.ok("GET", "/questions")
    await person.ok("POST", f"/questions/{question['id']}/answer", {"verdict": "yes"})
    twin = await new_machine(stranger)
    await twin.report({"target": terminal.target, "ended": True})
    assert (
        await twin.take() == await stranger.ok("GET", "/conversations") == await stranger.ok("GET", "/questions") == []
    )
    assert (await stranger.ask("GET", f"/conversations/{(await terminal.row(person))['id']}/history")).status == 404


async def test_switches_start_on_and_take_only_a_boolean(person):
    assert await person.ok("PUT", "/switches/duty", {"on": False}) == {
        "duty": False,
        "voice": True,
        "message": True,
        "auto_hangup": True,
    }
    assert (await person.ask("PUT", "/switches/duty", {"on": "false"})).status == 422
    assert (await person.ask("PUT", "/switches/sound", {"on": True})).body["reason"] == "unknown_switch"


@pytest.mark.logs_errors
async def test_a_machine_is_told_to_try_again_while_the_database_is_away(machine):
    with mock.patch("calls.conversations.reports.check_in", side_effect=OperationalError):
        refused = await machine.ask("POST", f"{machine.path}/report", {"name": "laptop"})
    assert (refused.status, refused.body["reason"]) == (503, "unavailable")
