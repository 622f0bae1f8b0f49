import contextlib
from datetime import UTC, datetime, timedelta
from unittest import mock
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import OperationalError, connection
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from billing import actions
from billing.ledger import settle
from billing.limits import admit, standing_of
from billing.models import Budget, DayTotal, Price, Receipt, Report, Reservation, Unit
from billing.prices import Rate, rate_for
from billing.tabs import LEASE, Tab
from billing.tasks import settle_reports
from tests.server.spending import DOLLAR, TOKENS, assert_books_balance, charge, new_account
from voicehook.refusal import Refusal

LIVE = Rate("cloud", "live", Unit.MILLISECONDS, 50_000)
NOON = datetime(2027, 3, 15, 12, tzinfo=UTC)


def refusal_of(action, *arguments):
    with pytest.raises(Refusal) as refused:
        action(*arguments)
    return refused.value.status, refused.value.reason


class Crash(BaseException):
    """Like the end of the process, nothing catches it."""


@contextlib.contextmanager
def crashing_after(writes):
    left = iter(range(writes))

    def run(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and next(left, None) is None:
            raise Crash
        return execute(sql, *rest)

    with contextlib.suppress(Crash), connection.execute_wrapper(run):
        yield


KEYS, DAYS_AGO = st.sampled_from("ab"), st.sampled_from([0, 1, 20])
STEPS = st.one_of(
    st.tuples(st.just("total"), KEYS, st.integers(1, 9), DAYS_AGO),
    st.tuples(st.just("single"), st.sampled_from("cde"), st.integers(0, 5000), DAYS_AGO),
    st.tuples(st.just("top up"), st.integers(0, 5000)),
    st.tuples(st.sampled_from(["settle", "reset", "close wallet"])),
)


@settings(max_examples=25)
@given(
    st.none() | st.integers(0, 3000),
    st.lists(st.tuples(STEPS, st.just(999) | st.integers(0, 9)), min_size=8, max_size=20),
)
@time_machine.travel(NOON)
def test_the_books_balance_after_any_history(allowance, history):
    account, owed, stored = new_account(allowance_microusd=allowance), {}, []

    def store(key, days_ago, **fields):
        fields |= {"key": key, "origin": key, "provider": f"provider {key in 'ac'}", "at": NOON - timedelta(days_ago)}
        Report.objects.create(account=account, **fields)
        stored.append(fields)

    for step, writes in history:
        with crashing_after(writes):
            match step:
                case "total", key, seconds, days_ago:
                    store(
                        key, days_ago, unit=LIVE.unit, quantity=1000 * seconds, cost_microusd=LIVE.cost(1000 * seconds)
                    )
                    owed[key] = max(owed.get(key, 0), LIVE.cost(1000 * seconds))
                case "single", key, cost, days_ago:
                    store(key, days_ago, cost_microusd=cost)
                    owed.setdefault(key, cost)
                case "top up", amount:
                    actions.top_up(account.pk, amount, by=account)
                case ("settle",):
                    settle(account.pk)
                case ("reset",):
                    actions.reset_month(account.pk, by=account)
                case ("close wallet",):
                    actions.close_wallet(account.pk, by=account)
        assert_books_balance(account)

    assert standing_of(account.pk).spent >= 0
    actions.reset_month(account.pk, by=account)
    Report.objects.bulk_create(Report(account=account, **fields) for fields in reversed(stored))
    standing = standing_of(account.pk)
    assert (standing.spent, standing.is_latched) == (0, False)
    assert_books_balance(account)
    receipts = list(Receipt.objects.filter(account=account))
    assert {key: sum(r.cost_microusd for r in receipts if r.origin == key) for key in owed} == owed
    for day in {receipt.at.date() for receipt in receipts}:
        of_day = [receipt for receipt in receipts if receipt.at.date() == day]
        assert sum(r.free_microusd for r in of_day) == min(allowance or 0, sum(r.cost_microusd for r in of_day))


def test_free_goes_first_then_credit_and_the_next_day_is_free_again():
    account = new_account(allowance_microusd=100)
    actions.top_up(account.pk, 50, by=account)
    with time_machine.travel(NOON):
        receipts = [charge(account, cost) for cost in (70, 70, 70)]
        assert [(r.free_microusd, r.wallet_microusd) for r in receipts] == [(70, 0), (30, 40), (0, 70)]
        refusal = standing_of(account.pk).refusal(0)
        assert (refusal.status, refusal.reason) == (402, "no_credit")
    with time_machine.travel(refusal.facts["resetsAt"]):
        standing = standing_of(account.pk)
        assert (standing.headroom, standing.budget.wallet_microusd) == (100, -60)


def test_the_monthly_limit_binds_an_admin_with_a_full_wallet():
    admin = new_account(admin=True, limit_microusd=100)
    actions.top_up(admin.pk, DOLLAR, by=admin)
    charge(admin, 100)
    assert refusal_of(admit, admin.pk) == (402, "monthly_limit")


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
@pytest.mark.parametrize("first_day", [(2027, 3, 1), (2028, 3, 1), (2028, 1, 1)])
def test_a_month_ends_at_the_promised_moment_in_any_zone(zone, first_day):
    turn = datetime(*first_day, tzinfo=UTC)

    @contextlib.contextmanager
    def at(**offset):
        moment = (turn + timedelta(**offset)).astimezone(ZoneInfo(zone))  # also sets the process's own zone
        with time_machine.travel(moment, tick=False), timezone.override(zone):
            yield

    account = new_account(limit_microusd=1000)
    in_progress = Tab(account.pk, "call")
    with at(seconds=-30):
        charge(account, 5000)
        actions.reset_month(account.pk, by=account)
        in_progress.reserve(1000)
    with at(microseconds=-1):
        in_progress.note(TOKENS, 600)
        in_progress.report()
        charge(account, 400)
        assert standing_of(account.pk).refusal(0).facts["resetsAt"] == turn
    with at():
        admit(account.pk)
        in_progress.note(TOKENS, 700)
        in_progress.close()
        assert (standing_of(account.pk).spent, standing_of(account.pk).headroom) == (100, 900)
    months = DayTotal.objects.filter(account=account)
    assert sum(total.cost_microusd for total in months.filter(day__lt=turn.date())) == 6000
    assert sum(total.cost_microusd for total in months.filter(day=turn.date())) == 100


def test_a_running_total_is_rounded_once_and_keeps_its_first_price():
    account = new_account(limit_microusd=DOLLAR)
    price = Price.objects.create(provider="cloud", item=f"live {account.pk}", microusd=50_000)
    tab, rate = Tab(account.pk, "call"), rate_for(account.pk, price.provider, price.item, Unit.MILLISECONDS)
    price.delete()
    for seconds in (1, 2, 2, 1, 3):
        tab.note(rate, 1000 * seconds)
        tab.reserve(10)
    tab.close()
    assert list(Receipt.objects.filter(account=account).order_by("pk").values_list("cost_microusd", flat=True)) == [
        834,
        833,
        833,
    ]


@pytest.mark.parametrize("bound", ["limit_microusd", "allowance_microusd", "wallet_microusd"])
def test_only_an_account_without_bounds_may_use_an_unpriced_paid_model(bound):
    limited, model = new_account(**{bound: DOLLAR}), ("cloud", "new", Unit.CHARACTERS)
    assert refusal_of(rate_for, limited.pk, *model) == (402, "unpriced_model")
    assert rate_for(limited.pk, "local", "synthesis", Unit.MILLISECONDS).microusd == 0
    assert rate_for(new_account().pk, *model).microusd == 0


def test_long_work_takes_what_headroom_there_is():
    account = new_account(limit_microusd=1000)
    first, second = Tab(account.pk, "first"), Tab(account.pk, "second")
    first.reserve(700)
    second.reserve(700, at_least=1)
    first.note(TOKENS, 200)
    first.reserve(700, at_least=1)
    assert (first.covered, second.covered) == (700, 300)
    admit(account.pk)  # free work needs no headroom


def test_a_reservation_that_arrives_after_the_close_holds_nothing():
    account = new_account()
    tab = Tab(account.pk, "cancelled")
    tab.close()
    with pytest.raises(RuntimeError):
        tab.reserve(100)
    assert standing_of(account.pk).reserved == 0


@pytest.mark.logs_errors
def test_a_charge_that_fails_blocks_paid_work_until_an_admin_clears_it():
    account, other = new_account(), new_account()
    actions.top_up(account.pk, 1000, by=other)
    with mock.patch("billing.ledger._add", side_effect=OperationalError):
        assert refusal_of(charge, account, 300) == (503, "usage_unavailable")
        assert refusal_of(lambda: actions.clear_latch(account.pk, 5, by=other)) == (503, "usage_unavailable")
    assert Budget.of(account.pk).wallet_microusd == 1000
    settle_reports()
    assert Budget.of(account.pk).wallet_microusd == 700
    assert refusal_of(Tab(account.pk, "paid").reserve, 1) == (503, "usage_unavailable")
    admit(account.pk)
    admit(other.pk, 1)
    actions.clear_latch(account.pk, by=other)
    admit(account.pk, 1)
    assert_books_balance(account)


def test_work_that_died_with_its_server_latches_the_account():
    account = new_account(limit_microusd=1000)
    Tab(account.pk, "lost").reserve(400)
    admit(account.pk, 600)
    with time_machine.travel(timezone.now() + LEASE + timedelta(seconds=1)):
        assert refusal_of(admit, account.pk, 1) == (503, "usage_unavailable")
        actions.clear_latch(account.pk, 250, by=account)
        standing = standing_of(account.pk)
    assert (standing.is_latched, standing.headroom) == (False, 750)


def test_local_work_that_died_gives_its_headroom_back_and_latches_nothing():
    account = new_account(limit_microusd=1000)
    Tab(account.pk, "lost", is_billed=False).reserve(400)
    settle_reports()
    assert standing_of(account.pk).headroom == 600
    with time_machine.travel(timezone.now() + LEASE + timedelta(seconds=1)):
        admit(account.pk, 1000)
        settle_reports()
    assert not Reservation.objects.filter(account=account).exists()


def test_reserving_nothing_gives_back_what_was_held():
    account = new_account()
    with contextlib.closing(Tab(account.pk, "work")) as tab:
        tab.reserve(400)
        tab.reserve(0)
    assert standing_of(account.pk).reserved == 0
