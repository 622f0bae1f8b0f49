"""A room that is revived from what it had stored. Here the same process takes the call again."""

import asyncio
import re
from datetime import timedelta
from unittest import mock
from uuid import UUID

import pytest
from django.db import OperationalError
from django.utils import timezone

from billing.ledger import costs_of, settle
from billing.models import Reservation
from billing.tabs import Tab
from calls import tasks
from calls.models import Call, Memory
from calls.runtime.switchboard import switchboard
from tests.clients import until
from tests.server.conftest import on_server
from tests.server.spending import assert_books_balance, local_speech_priced
from tests.server.test_conversing import heard, journal
from voicehook.database import in_database


def row_of(phone):
    return Call.objects.filter(pk=phone.call["callId"])


async def lose_room(phone, **row):
    """It writes nothing more to the record, as if its process had died."""

    async def lose():
        live = switchboard.rooms[UUID(phone.call["callId"])]
        await live.recorder.stored()
        live.tenure.give_way()
        await live.tenure.has_left.wait()

    await asyncio.to_thread(on_server, lose())
    await in_database(row_of(phone).update, server="", **row)


async def rejoining(phone):
    return phone.person.calling(await phone.person.ok("POST", f"/voice/calls/{phone.call['callId']}/tickets"))


@pytest.fixture
def priced(url):
    with local_speech_priced(synthesis=60_000):
        yield


async def test_words_that_were_being_gathered_go_once_and_their_result_is_read(person, machine, monkeypatch):
    terminal = await machine.start()
    row = await terminal.row(person)
    async with person.calling(conversationId=row["id"]) as phone:
        with monkeypatch.context() as gathering:
            gathering.setattr("calls.room.conversing.words.Words.are_complete", False)
            await phone.type("Run the tests.")
            await until(lambda: phone.lines("user"))
            await lose_room(phone)
        assert await machine.take() == []
    async with await rejoining(phone) as back:
        back.skims = True
        assert (await machine.receive())["text"] == "Run the tests."
        await terminal.finish("All green.")
        await until(lambda: heard(back, "All green."))
        await back.type("Now ship it.")
        assert (await machine.receive())["text"] == "Now ship it."
    assert [entry["role"] for entry in await journal(person, row)] == ["call", "user", "assistant", "user"]


@pytest.mark.parametrize(("has_reported", "is_revived"), [(False, True), (True, True), (False, False)])
async def test_what_was_used_is_charged_once_and_what_was_held_is_released(
    priced, person, monkeypatch, has_reported, is_revived
):
    async with person.calling() as phone:
        phone.skims = True
        agent, origin = await phone.invite(), f"call:{phone.call['callId']}"
        await agent.status_of(await agent.say("This costs a little money."), "spoken")
        tab = switchboard.rooms[UUID(phone.call["callId"])]._meter._tab
        with monkeypatch.context() as dying:
            dying.setattr(Tab, "close", Tab.report if has_reported else lambda _: None)
            await lose_room(phone)
    held = Reservation.objects.filter(origin=origin)
    assert await in_database(held.exists)
    if is_revived:
        async with await rejoining(phone) as back:
            assert (await until(lambda: back.topic("cost")))[0]["usd"] == tab.cost / 1e6
            await back.hang_up()
    else:
        await in_database(row_of(phone).update, lease_until=timezone.now() - timedelta(minutes=1), state="ended")
        await in_database(tasks.sweep)
    await in_database(settle, person.account.pk)
    assert await in_database(costs_of, [origin]) == {origin: tab.cost}
    assert tab.cost > 0
    assert not await in_database(held.exists)
    await in_database(assert_books_balance, person.account)


async def test_a_call_that_cannot_be_revived_ends_and_still_gives_up_its_turns(phone, agent):
    await phone.type("Over the telephone.")
    await until(lambda: phone.lines("user"))
    phone.playing = False
    seq = await agent.say("Nobody will hear the end of this.")
    await lose_room(phone, revivable=False)
    assert (await agent.next())["text"] == "Over the telephone."
    assert (await agent.next("ended"))["detail"] == "server_lost"
    assert (agent.states(seq)[-1]["state"], agent.states(seq)[-1]["reason"]) == ("dropped", "call_ended")


async def test_a_call_that_nobody_returns_to_ends_and_is_later_forgotten(person, phone, agent, monkeypatch):
    monkeypatch.setattr("calls.runtime.switchboard.ADOPT_AFTER", timedelta(0))
    long_ago, memories = timezone.now() - timedelta(seconds=301), Memory.objects.filter(call=phone.call["callId"])
    await lose_room(phone, lease_until=long_ago)
    await asyncio.to_thread(on_server, switchboard.adopt_abandoned_calls())
    await asyncio.to_thread(on_server, switchboard.rooms[UUID(phone.call["callId"])].end("too_late"))
    assert (await person.record(phone.call))["reason"] == "idle_no_human"
    await lose_room(phone, ended_at=long_ago)
    await in_database(tasks.sweep)
    assert not await in_database(memories.exists)
    assert (await agent.poll())["detail"] == "idle_no_human"


async def test_agents_that_come_and_go_leave_no_growing_memory(phone, monkeypatch):
    monkeypatch.setattr("calls.runtime.mailboxes.MOST_CLOSED", 1)
    for name in ("Ada", "Bob", "Cy"):
        agent = await phone.invite(name)
        await phone.type(f"For {name}.")
        await agent.next()
        await agent.do("leave")
    kept = Memory.objects.filter(call=phone.call["callId"], key__contains="/").values_list("value", flat=True)
    assert set(re.findall(r"For (\w+)", str(await in_database(list, kept)))) == {"Bob", "Cy"}


async def test_a_deleted_call_takes_along_the_words_that_waited_for_its_agent(phone, agent):
    await phone.type("Forget this.")
    await until(lambda: phone.lines("user"))
    await phone.hang_up()
    await in_database(row_of(phone).delete)
    await asyncio.to_thread(on_server, switchboard.check_rooms())
    assert (await agent.poll(after=0))["type"] == "ended"


@pytest.mark.logs_errors
async def test_a_memory_that_cannot_be_read_ends_its_call_and_frees_the_slot(person, phone, agent):
    await lose_room(phone)
    await in_database(Memory.objects.filter(call=phone.call["callId"], key="seats").update, value="[1]")
    await person.reserve()
    assert (await person.record(phone.call))["reason"] == "server_lost"


@pytest.mark.logs_errors
async def test_a_verdict_reaches_its_agent_only_once_it_is_stored(phone, agent, monkeypatch):
    asked = await agent.do("decide", question="Ship it?")
    monkeypatch.setattr("calls.runtime.recorder.PATIENCE_S", 0.01)
    with mock.patch("calls.runtime.recorder.keep_decision", side_effect=OperationalError):
        await phone.data("delta.decide", {"id": asked["id"], "verdict": "yes"})
        await until(lambda: phone.topic("operator.notice"))
        assert [(await agent.poll())["type"] for _ in range(2)] == ["timeout", "timeout"]
    assert (await agent.next("decision"))["verdict"] == "yes"
