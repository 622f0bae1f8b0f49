"""When it rings, and how a ring ends."""

import asyncio
from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from accounts.models import Account
from billing.models import Budget
from calls.actions import end_calls
from calls.models import Call, Callback, Cause, QuietHours
from calls.rings import tasks
from tests.machine import message
from tests.pager import logged, paging
from tests.server.ringing import age, finish_task, let_pass, quiet_now
from voicehook.database import in_database

pytestmark = pytest.mark.usefixtures("worker")


async def states(person):
    await let_pass(person, 0)
    return [ring["state"] for ring in reversed(await person.ok("GET", "/voice/rings"))]


async def callbacks(person):
    return await in_database(Callback.objects.filter(conversation__account=person.account).count)


async def test_several_waiting_things_make_one_ring_for_their_owner_alone(person, new_person, machine, pager):
    async with paging(stranger := await new_person()) as other:
        await finish_task(person, await machine.start("shop"), "## All tests pass.\nDetails follow.")
        ring = await pager.ring()
        assert (ring["kind"], ring["title"], ring["text"]) == ("done", "shop", "All tests pass.")
        await (await machine.start("blog")).request("rm -rf build")
        joined = await pager.ring(number=2)
        assert (joined["id"], joined["more"]) == (ring["id"], 1)
        assert (await stranger.ask("POST", "/voice/calls", {"ringId": ring["id"]})).body["reason"] == "no_ring"
        assert [item["type"] for item in other.items] == ["connected"]


@pytest.mark.parametrize("ending", ["declined", "missed"])
async def test_an_unanswered_ring_consumes_the_callback_and_leaves_the_question(person, machine, pager, ending):
    await finish_task(person, await machine.start(), "Done.")
    await (await machine.start()).ask("Which one?", "A", "B")
    await pager.report(ring := await pager.ring())
    await logged(person, lambda ring: ring["more"])
    if ending == "declined":
        await person.ok("POST", f"/voice/rings/{ring['id']}/decline")
    await let_pass(person, 46)
    assert (await pager.ring(ending))["id"] == ring["id"]
    await let_pass(person, 3600)
    await in_database(tasks.sweep)
    assert (await states(person), await callbacks(person)) == ([ending], 0)
    assert [question["text"] for question in await person.ok("GET", "/questions")] == ["Which one?"]
    assert (await person.ask("GET", f"/voice/rings/{ring['id']}")).status == 404
    assert (await person.ask("POST", "/voice/calls", {"ringId": ring["id"]})).status == 404


async def test_a_ring_that_has_reached_nobody_waits_for_the_first_page(person, machine):
    await finish_task(person, await machine.start(), "Done.")
    await logged(person)
    await let_pass(person, 3600)
    async with paging(person) as pager:
        ring = await pager.report()
        assert (ring["text"], ring["expiresAt"]) == ("Done.", None)
        assert (await pager.report(ring))["expiresAt"]


async def test_what_joined_a_ring_that_reached_nobody_for_a_day_rings_afresh(person, machine, pager):
    await (await machine.start()).ask("Friday's?")
    old = await pager.ring()
    await finish_task(person, await machine.start(), "Saturday's.")
    await pager.ring(number=2)
    friday = timezone.now() - timedelta(hours=25)
    await in_database(Cause.objects.filter(ring=old["id"], conversation=None).update, since=friday)
    await in_database(person.account.rings.update, created_at=friday)
    assert await states(person) == ["missed"]
    await let_pass(person, 31)
    ring = await logged(person, lambda ring: ring["id"] != old["id"])
    assert (ring["text"], ring["more"]) == ("Saturday's.", 0)


async def test_each_result_of_a_conversation_rings_after_the_cool_down(person, machine, pager):
    await finish_task(person, terminal := await machine.start(), "First.")
    await person.ok("POST", f"/voice/rings/{(await pager.ring())['id']}/decline")
    await finish_task(person, terminal, "Second.")
    assert await states(person) == ["declined"]
    await let_pass(person, 31)
    assert (await pager.ring(number=2))["text"] == "Second."


async def test_of_two_devices_one_gets_the_call_and_a_failed_start_can_be_tried_again(person, machine, pager):
    await (terminal := await machine.start()).ask("Ship it?")
    await pager.report(ring := await pager.ring())
    accept = {"ringId": ring["id"]}
    replies = await asyncio.gather(*(person.ask("POST", "/voice/calls", accept) for _ in range(4)))
    assert sorted(reply.status for reply in replies) == [200, 409, 409, 409]
    assert (await person.ask("POST", f"/voice/rings/{ring['id']}/decline")).status == 409
    await let_pass(person, 60)
    assert await states(person) == ["claimed"]

    await in_database(end_calls, person.account.calls.all(), "never_connected")
    assert (await pager.ring(number=2))["id"] == ring["id"]
    async with person.calling(**accept) as phone:
        assert (await pager.ring("accepted"))["id"] == ring["id"]
        call = await in_database(Call.objects.get, pk=phone.call["callId"])
        assert (call.rung, str(call.conversation_id)) == (True, (await terminal.row(person))["id"])
        await phone.hang_up()
    await let_pass(person, 3600)
    assert await states(person) == ["accepted"]


async def test_starting_a_call_picks_up_a_ring_that_the_person_knows_of_and_puts_off_any_other(person, machine, pager):
    await (await machine.start()).ask("Ship it?")
    await pager.ring()
    await person.reserve()
    assert await states(person) == ["silenced"]
    await in_database(end_calls, person.account.calls.all(), "never_connected")
    await pager.report(ring := await pager.ring(number=2))
    async with person.calling() as phone:
        assert (await pager.ring("accepted"))["id"] == ring["id"]
        assert (await in_database(Call.objects.get, pk=phone.call["callId"])).rung


async def test_a_ring_that_is_accepted_at_its_last_moment_keeps_its_result(person, machine, pager, monkeypatch):
    await finish_task(person, await machine.start(), "Done.")
    await pager.report(ring := await pager.ring())
    await let_pass(person, 37)
    monkeypatch.setattr("calls.admission.fetch_for_call", lambda *_: age(person.account, 8))
    await person.reserve(ringId=ring["id"])
    assert (await states(person), await callbacks(person)) == (["claimed"], 1)


@pytest.mark.logs_errors
async def test_a_start_that_is_refused_leaves_it_ringing(person, machine, pager, monkeypatch):
    await (await machine.start()).ask("Ship it?")
    monkeypatch.setattr("django.conf.settings.MAX_CALLS", 0)
    assert (await person.ask("POST", "/voice/calls", {"ringId": (await pager.ring())["id"]})).status == 503
    assert await states(person) == ["ringing"]


async def test_nobody_is_rung_in_a_call_and_what_is_left_rings_after_it(person, phone, agent, pager):
    await agent.do("decide", question="Merge?")
    assert await states(person) == []
    await phone.hang_up()
    assert await states(person) == []
    await let_pass(person, 31)
    assert (await pager.ring())["text"] == "Merge?"


async def test_a_person_at_the_terminal_gets_a_head_start_over_their_phone(person, machine, pager, service):
    terminal = await machine.start(messages=[message("Clean up.", "user")])
    await terminal.request("rm -rf build")
    assert (await pager.ring())["silentForMs"] > 0
    await terminal.work()
    await pager.ring("settled")
    assert (await logged(person))["routes"][0]["outcome"] == "suppressed"

    await terminal.request("rm -rf dist")
    await pager.ring(number=2)
    assert service.posts == []
    await let_pass(person, 21)
    assert "rm -rf dist" in (await service.post()).content["text"]


async def test_a_plain_question_a_call_me_and_a_result_get_no_head_start(person, machine, pager):
    plain, typed_in = await machine.start(), await machine.start(messages=[message("Clean up.", "user")])
    causes = [
        lambda: plain.request("make"),
        lambda: machine.ok("POST", "/api/call_me", {"reason": "blocked", "timeout": 0}),
        lambda: finish_task(person, typed_in, "Done."),
    ]
    for number, cause in enumerate(causes, 1):
        await cause()
        ring = await in_database(person.account.rings.get, pk=(await pager.ring(number=number))["id"])
        assert ring.pushes_at <= ring.created_at
        await person.ok("POST", f"/voice/rings/{ring.pk}/decline")
        await let_pass(person, 31)


@pytest.mark.parametrize("switch", ["duty", "voice"])
async def test_a_switch_silences_a_ring_and_holds_the_next_until_it_is_on_again(person, machine, pager, switch):
    await (await machine.start()).ask("Seen?")
    await pager.report(await pager.ring())
    await person.ok("PUT", f"/switches/{switch}", {"on": False})
    await pager.ring("silenced")
    await (await machine.start()).ask("Unseen?")
    assert await states(person) == ["silenced"]
    await person.ok("PUT", f"/switches/{switch}", {"on": True})
    ring = await pager.ring(number=2)
    assert (ring["text"], ring["more"]) == ("Unseen?", 0)


@pytest.mark.parametrize("hold", ["quiet hours", "spend limit", "no grant"])
async def test_the_sweep_rings_once_a_hold_is_over(person, machine, pager, hold):
    model, holding, free = {
        "quiet hours": (QuietHours, quiet_now(), {"on": False}),
        "spend limit": (Budget, {"limit_microusd": 0}, {"limit_microusd": None}),
        "no grant": (Account, {"can_use_voice": False}, {"can_use_voice": True}),
    }[hold]
    await in_database(model.objects.update_or_create, pk=person.account.pk, defaults=holding)
    await finish_task(person, await machine.start(), "Done.")
    assert await states(person) == []
    await in_database(model.objects.filter(pk=person.account.pk).update, **free)
    await in_database(tasks.sweep)
    assert (await pager.ring())["text"] == "Done."


@pytest.mark.parametrize(
    ("starts", "ends", "month", "hour_utc", "is_quiet"),
    [(22, 7, 1, 21, True), (22, 7, 1, 20, False), (22, 7, 7, 20, True), (22, 7, 1, 6, False), (12, 14, 1, 12, True)],
)
def test_quiet_hours_follow_the_persons_clock(starts, ends, month, hour_utc, is_quiet):
    hours = QuietHours(on=True, starts=time(starts), ends=time(ends), zone="Europe/Berlin")
    assert hours.cover(datetime(2030, month, 15, hour_utc, tzinfo=UTC)) == is_quiet


async def test_a_ring_that_the_person_asks_for_passes_every_switch_and_uses_nothing_up(person, machine, pager):
    await person.ok("PUT", "/switches/duty", {"on": False})
    await finish_task(person, await machine.start(), "Done.")
    assert (await person.ok("POST", "/control", {"action": "live"}))["data"]["state"] == "connecting"
    assert (await pager.ring())["kind"] == "requested"
    await let_pass(person, 46)
    assert (await states(person), await callbacks(person)) == (["missed"], 1)
