import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from django.db import OperationalError

from billing.actions import top_up
from billing.ledger import costs_of, settle
from billing.models import Budget, DayTotal, EuroRate, Receipt, Report, Reservation
from billing.tabs import Tab
from tests.clients import RATE_HZ, until
from tests.server.spending import DOLLAR, assert_books_balance, charge, local_speech_priced
from tests.sound import at_peak, clips
from voicehook.database import in_database

CENT = DOLLAR // 100
STORY = "This is a long story, and it goes on for much longer than the money will last. " * 4


@pytest.fixture
def a_cent_a_second(url, monkeypatch):
    monkeypatch.setattr("calls.runtime.meter.RESERVE_EVERY_S", 0.2)
    with local_speech_priced(synthesis=60 * CENT):
        yield


@pytest.fixture
def euros(url):
    EuroRate.objects.create(eur_per_usd="0.5")
    yield
    EuroRate.objects.all().delete()


async def spend_of(person):
    return await person.ok("GET", f"/users/{person.account.pk}/spend")


async def test_a_free_call_is_metered_and_writes_nothing_until_it_ends(person, phone):
    await until(lambda: phone.audible_at)
    await phone.play_for(0.5)
    await phone.speak(at_peak(clips()["word-yes"].at(RATE_HZ)))
    await until(lambda: phone.lines("user"))
    for model in (Budget, Report, Receipt, Reservation):
        assert not await in_database(model.objects.filter(account=person.account).exists)
    await phone.hang_up()
    receipts = (await person.ok("GET", f"/users/{person.account.pk}/usage"))["items"]
    assert {(r["item"], r["unit"], r["costMicrousd"], r["origin"]) for r in receipts} == {
        (item, "ms", 0, f"call:{phone.call['callId']}") for item in ("recognition", "synthesis")
    }
    assert all(receipt["quantity"] > 100 for receipt in receipts)
    assert phone.topic("cost") == []


async def test_a_paid_call_shows_its_cost_warns_says_goodbye_and_stops(a_cent_a_second, euros, person):
    await in_database(top_up, person.account.pk, 12 * CENT, by=person.account)
    async with person.calling() as phone:
        agent = await phone.invite()
        await agent.say(STORY)
        (ended,) = await until(lambda: phone.frames_of("ended"), 60)
    assert (ended["reason"], (await agent.next("ended"))["detail"]) == ("no_credit", "no_credit")
    assert [notice["kind"] for notice in phone.topic("operator.notice")] == ["low_balance"]
    assert phone.topic("transcript.live")[-2]["text"] == "Your credit is used up. Goodbye."

    spend, origin = await spend_of(person), f"call:{phone.call['callId']}"
    cost = spend["spentMicrousd"]
    assert 4 * CENT < cost <= 12 * CENT
    assert phone.topic("cost")[-1] == {"usd": cost / DOLLAR, "eur": cost / 2 / DOLLAR, "mode": "pipeline"}
    assert (spend["walletMicrousd"], spend["reservedMicrousd"]) == (12 * CENT - cost, 0)
    assert await in_database(costs_of, [origin, "call:unknown"]) == {origin: cost}
    await in_database(assert_books_balance, person.account)
    refused = await person.ask("POST", "/voice/calls", {})
    assert (refused.status, refused.body["reason"], refused.body["resetsAt"]) == (402, "no_credit", None)


@pytest.mark.logs_errors
async def test_a_call_that_cannot_be_charged_ends_and_blocks_the_next(a_cent_a_second, person, monkeypatch):
    def fail(*_):
        raise OperationalError

    monkeypatch.setattr("billing.ledger._charge", fail)
    async with person.calling() as phone:
        (ended,) = await until(lambda: phone.frames_of("ended"), 60)
    assert ended["reason"] == "usage_unavailable"
    refused = await person.ask("POST", "/voice/calls", {})
    assert (refused.status, refused.body["reason"]) == (503, "usage_unavailable")
    monkeypatch.undo()
    await in_database(settle, person.account.pk)
    spend = await spend_of(person)
    assert (spend["spentMicrousd"] / DOLLAR, spend["latched"]) == (phone.topic("cost")[-1]["usd"], True)


async def test_a_call_cannot_start_on_money_that_other_work_holds(a_cent_a_second, person):
    await in_database(Budget.objects.create, account=person.account, limit_microusd=DOLLAR)
    tab = Tab(person.account.pk, "other")
    await in_database(tab.reserve, 95 * CENT)
    refused = await person.ask("POST", "/voice/calls", {})
    assert (refused.status, refused.body["reason"]) == (402, "monthly_limit")
    assert "holds $0.95" in refused.body["detail"]
    await in_database(tab.close)
    await person.reserve()


async def test_a_call_that_outlasts_the_month_is_charged_to_both_and_goes_on(a_cent_a_second, person, monkeypatch):
    class Calendar(datetime):
        """Only Django's. The server's own timers must not jump."""

        @classmethod
        def now(cls, tz):
            return cls.moment

    async def spend_when(condition):
        async with asyncio.timeout(60):
            while not condition(spend := await spend_of(person)):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        return spend

    new_year, before = datetime(2026, 1, 1, tzinfo=UTC), 10 * DOLLAR
    Calendar.moment = new_year - timedelta(microseconds=1)
    monkeypatch.setattr("django.utils.timezone.datetime", Calendar)
    await in_database(Budget.objects.create, account=person.account, limit_microusd=before + 59 * CENT)
    await in_database(charge, person.account, before)
    async with person.calling() as phone:
        agent = await phone.invite()
        await agent.say(STORY)
        december = await spend_when(lambda spend: spend["spentMicrousd"] > before)
        assert december["reservedMicrousd"] < 60 * CENT
        assert datetime.fromisoformat(december["resetsAt"]) == new_year
        Calendar.moment = new_year
        await agent.say(STORY)
        await spend_when(lambda spend: spend["spentMicrousd"] and spend["reservedMicrousd"] == 60 * CENT)
        assert not await in_database(Reservation.objects.filter(account=person.account, is_billed=True).exists)
        assert (await phone.hang_up())["reason"] == "hangup"

    january = (await spend_of(person))["spentMicrousd"]
    totals = DayTotal.objects.filter(account=person.account, provider="local").order_by("day")
    (last_day, on_it), first_day = await in_database(list, totals.values_list("day", "cost_microusd"))
    assert (last_day.isoformat(), first_day) == ("2025-12-31", (new_year.date(), january))
    assert (on_it + january) / DOLLAR == phone.topic("cost")[-1]["usd"]
    await in_database(assert_books_balance, person.account)
