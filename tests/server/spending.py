"""What the tests of money share."""

import contextlib
import itertools

from django.db.models import Sum

from accounts.actions import create_account
from billing.actions import record_cost
from billing.models import Budget, DayTotal, OriginTotal, Price, Receipt, Report, TopUp, Unit
from billing.prices import Rate

DOLLAR = 1_000_000
TOKENS = Rate("cloud", "writer", Unit.OUTPUT_TOKENS, DOLLAR)  # a micro-dollar each
numbers = itertools.count()


def new_account(admin=False, **budget):
    account = create_account(f"payer{next(numbers)}", admin=admin)
    Budget.objects.create(account=account, **budget)
    return account


def charge(account, cost, **fields):
    defaults = {"key": f"cost{next(numbers)}", "origin": "test", "provider": "carrier", "item": "minutes"}
    return record_cost(Report(account=account, cost_microusd=cost, **defaults | fields))[0]


@contextlib.contextmanager
def local_speech_priced(**microusd_a_minute):
    Price.objects.bulk_create(Price(provider="local", item=item, microusd=n) for item, n in microusd_a_minute.items())
    try:
        yield
    finally:
        Price.objects.all().delete()


def assert_books_balance(account):
    def sums(model, by, amount):
        return {
            tuple(row[:-1]): row[-1]
            for row in model.objects.filter(account=account).values_list(*by).annotate(Sum(amount))
        }

    for amount in ("cost_microusd", "free_microusd"):
        assert sums(DayTotal, ["day", "provider"], amount) == sums(Receipt, ["at__date", "provider"], amount)
    assert sums(OriginTotal, ["origin"], "cost_microusd") == sums(Receipt, ["origin"], "cost_microusd")
    paid_in = sum(sums(TopUp, ["account"], "microusd").values())
    paid_out = sum(sums(Receipt, ["account"], "wallet_microusd").values())
    assert (Budget.of(account.pk).wallet_microusd or 0) == paid_in - paid_out
