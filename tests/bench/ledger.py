"""Whether money stays quick as receipts pile up. With TEST_SERVICES=1 it runs on a throwaway PostgreSQL."""

import argparse
import statistics
import time
from datetime import timedelta

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

import tests.conftest  # noqa: F401 (starts Django on a throwaway database)
from billing.limits import admit
from billing.models import DayTotal, Receipt
from billing.tabs import Tab
from tests.server.spending import DOLLAR, TOKENS, new_account, numbers

DAYS, PROVIDERS, TEAM = 400, 5, 100

# Made in the database, since a million objects would take minutes.
COPIES = """
WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < %s)
INSERT INTO billing_receipt
  (account_id, key, origin, provider, item, unit, quantity, cost_microusd, free_microusd, wallet_microusd, at)
SELECT %s, %s || n, 'call', 'provider ' || (n %% 5), 'model', 'ms', 1000, 100, 0, 0, %s FROM copies
"""


def fill(account, count):
    now = timezone.now()
    with connection.cursor() as cursor:
        for day in reversed(range(DAYS)):
            at = connection.ops.adapt_datetimefield_value(now - timedelta(day))
            cursor.execute(COPIES, [count // DAYS, account.pk, f"{next(numbers):06}/", at])
        cursor.execute("ANALYZE")


def timed(action):
    times, until = [], time.monotonic() + 0.7
    action()
    while len(times) < 3 or time.monotonic() < until:
        began = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - began))
    times.sort()
    return f"median {statistics.median(times):7.1f} ms, p95 {times[int(0.95 * len(times))]:7.1f} ms"


def measure(account):
    browser = Client(headers={"Host": "localhost"})
    browser.force_login(account)

    def paid_work():
        tab = Tab(account.pk, "bench")
        tab.reserve(1000)
        tab.note(TOKENS, 10)
        tab.close()

    def ask(path, body=None):
        reply = browser.post(path, body, "application/json") if body else browser.get(path)
        assert reply.status_code == 200, path

    cost = {"provider": "carrier", "item": "minutes", "costMicrousd": 1}
    last_month = f"{timezone.now().replace(day=1) - timedelta(1):%Y-%m}"
    paths = [f"/users/{account.pk}/spend", f"/users/{account.pk}/usage", f"/usage?month={last_month}"]
    paths += [f"/usage.csv?month={last_month}", "/admin/billing/budget/", "/admin/billing/receipt/"]
    actions = {
        "admission": lambda: admit(account.pk, 1),
        "reserve, settle and close": paid_work,
        "POST /usage/costs": lambda: ask("/usage/costs", cost | {"eventId": str(next(numbers))}),
        **{f"GET {path}": lambda path=path: ask(path) for path in paths},
    }
    print(f"{Receipt.objects.count():,} receipts in one account, on {connection.display_name}")
    for name, action in actions.items():
        print(f"  {name:32} {timed(action)}", flush=True)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("receipts", type=int, nargs="*", default=[2000, 1_000_000])
    sizes = parser.parse_args(arguments).receipts
    call_command("migrate", verbosity=0)
    team = [new_account(admin=True, limit_microusd=10**6 * DOLLAR, allowance_microusd=DOLLAR) for _ in range(TEAM)]
    DayTotal.objects.bulk_create(
        DayTotal(account=account, day=timezone.now().date() - timedelta(day), provider=f"provider {n}", cost_microusd=9)
        for account in team
        for day in range(DAYS if account is team[0] else 31)
        for n in range(PROVIDERS)
    )
    for before, size in zip([0, *sizes], sizes, strict=False):
        fill(team[0], size - before)
        measure(team[0])
