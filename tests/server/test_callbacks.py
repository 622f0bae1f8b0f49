"""A task that was given by voice earns one callback, for its own result."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from calls.conversations import errands, relays
from calls.models import Callback, Relay
from calls.room.effects import Destination, HandOver
from tests.pager import logged
from voicehook.database import in_database

REQUEST_ID = uuid4()


@pytest.fixture
async def terminal(person, machine):
    """Its machine has taken a task, and has sent no receipt yet."""
    terminal = await machine.start()
    async with person.calling() as phone:
        await phone.hang_up()
    terminal.id = (await terminal.row(person))["id"]
    task = HandOver(Destination(terminal.id), "turn", "Run the tests.", unsent=False)
    await in_database(errands.attempt, await in_database(person.account.calls.get), task)
    (terminal.task,) = await machine.take(REQUEST_ID)
    return terminal


async def callback(terminal):
    row = await in_database(Callback.objects.filter(pk=terminal.id).first)
    return row and ("due" if row.due_at else "owed")


async def give_up(terminal):
    long_ago = timezone.now() - timedelta(hours=1)
    await in_database(Relay.objects.filter(pk=terminal.task["id"]).update, taken_at=long_ago)
    await in_database(relays.give_up_on_receipts)


async def test_it_waits_for_its_own_turn_and_for_helpers_but_not_for_a_background_command(terminal, machine):
    await terminal.finish("The turn before is done.")
    assert await callback(terminal) == "owed"
    await machine.receipt(terminal.task)
    await terminal.finish("A helper is on it.", awaiting="child", awaited="Review")
    assert await callback(terminal) == "owed"
    await terminal.finish("All green. The server still runs.", awaiting="child", awaited="")
    assert await callback(terminal) == "due"


async def test_a_task_that_is_interrupted_at_the_terminal_earns_none(terminal, machine):
    await terminal.set(interrupted=True)  # of the turn before
    await machine.receipt(terminal.task)
    await terminal.set()
    await terminal.work()
    assert await callback(terminal) == "owed"
    await terminal.set(working=False)
    assert await callback(terminal) is None


@pytest.mark.parametrize("has_receipt", [True, False])
async def test_words_that_start_no_turn_do_not_leave_the_person_waiting(terminal, machine, has_receipt):
    if has_receipt:
        await machine.receipt(terminal.task, "unknown")
    else:
        await give_up(terminal)
    assert await callback(terminal) == "due"


async def test_a_receipt_that_an_outage_held_up_still_earns_a_ring_with_the_result(terminal, machine, person, worker):
    await in_database(person.account.calls.update, ended_at=timezone.now() - timedelta(hours=1))  # past the cool-down
    await give_up(terminal)
    await logged(person, lambda ring: ring["text"] == "Your message has had no answer.")
    await machine.receipt(terminal.task)
    assert await callback(terminal) == "owed"
    await terminal.finish("All green.")
    assert await callback(terminal) == "due"


@pytest.mark.parametrize("has_written_since", [False, True])
async def test_words_that_never_reached_the_machine_go_again_after_an_outage(
    terminal, machine, person, has_written_since
):
    await give_up(terminal)
    if has_written_since:
        await person.ok("POST", f"/conversations/{terminal.id}/relay", {"text": "Run them."})
    taken = [delivery["text"] for delivery in await machine.take(REQUEST_ID)]
    assert (taken, await callback(terminal)) == (
        (["Run them."], "due") if has_written_since else (["Run the tests."], "owed")
    )
