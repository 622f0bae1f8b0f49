"""Money through REST, the usage page and the admin."""

import asyncio
import csv
import io
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from axe_playwright_python.async_playwright import Axe
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.async_api import expect

from accounts.models import Account
from billing.actions import top_up
from billing.limits import admit, standing_of
from billing.models import Budget, Price, Receipt
from billing.tabs import Tab
from tests.server.chromium import button
from tests.server.signing_in import signed_in_page
from tests.server.spending import DOLLAR, charge, new_account
from voicehook.database import in_database

COST = {"eventId": "e1", "provider": "carrier", "item": "minutes", "costMicrousd": 2 * DOLLAR}
BUDGETS = "/admin/billing/budget/"


def browser_of(account, **headers):
    browser = Client(headers={"Host": "localhost", **headers})
    browser.force_login(account)
    return browser


def log_of(account):
    entries = LogEntry.objects.filter(content_type__model="budget", object_id=account.pk).order_by("pk")
    return list(entries.values_list("user", "change_message"))


@pytest.fixture
def admin(url):
    return new_account(admin=True)


def act(admin, action, *accounts, **fields):
    chosen = {"action": action, "_selected_action": [account.pk for account in accounts]}
    return browser_of(admin).post(BUDGETS, {"once": uuid.uuid4(), **chosen, **fields}, follow=True)


async def test_an_outside_cost_counts_once_through_repeats_and_a_reset(person, new_person):
    admin, me = await new_person(admin=True), f"/users/{person.account.pk}"
    await in_database(Budget.objects.create, account=person.account, limit_microusd=DOLLAR)
    replies = await asyncio.gather(*(person.ok("POST", "/usage/costs", COST) for _ in range(8)))
    assert sorted(reply["duplicate"] for reply in replies) == [False] + [True] * 7
    spend, refused = await admin.ok("GET", f"{me}/spend"), await person.ask("POST", "/voice/calls", {})
    assert (spend["spentMicrousd"], spend["limitMicrousd"], spend["headroomMicrousd"]) == (2 * DOLLAR, DOLLAR, 0)
    assert (refused.status, refused.body["reason"], refused.body["resetsAt"]) == (
        402,
        "monthly_limit",
        spend["resetsAt"],
    )

    assert await admin.ok("POST", f"{me}/usage/reset") == {"ok": True}
    replay = await person.ok("POST", "/usage/costs", COST | {"costMicrousd": 5 * DOLLAR})
    assert replay["receipt"]["costMicrousd"] == 2 * DOLLAR
    spend = await person.ok("GET", f"{me}/spend")
    assert (spend["spentMicrousd"], spend["monthTotalMicrousd"]) == (0, 2 * DOLLAR)
    assert await in_database(log_of, person.account) == [(admin.account.pk, "Reset the month at 2.00 USD.")]
    assert not (await admin.ok("POST", "/usage/costs", COST))["duplicate"]
    assert (await admin.ask("GET", f"/users/{10**30}/spend")).status == 404
    await person.reserve()


async def test_a_bad_cost_is_refused_by_name(person):
    bad = [("costMicrousd", value) for value in (-1, 10**30, 0.5, "5", True, None, float("nan"))]
    for field, value in [*bad, ("eventId", " "), ("provider", "p" * 65)]:
        reply = await person.ask("POST", "/usage/costs", COST | {field: value})
        assert (reply.status, reply.body["detail"].partition(":")[0]) == (422, field)
    assert (await person.ok("GET", f"/users/{person.account.pk}/usage"))["items"] == []


async def test_usage_comes_in_pages_that_new_charges_do_not_shift(person):
    for cost in range(1, 5):
        await in_database(charge, person.account, cost)
    path = f"/users/{person.account.pk}/usage"
    first = await person.ok("GET", path, params={"limit": 2})
    await in_database(charge, person.account, 5)
    second = await person.ok("GET", path, params={"limit": 2, "before": first["next"]})
    assert [item["costMicrousd"] for item in first["items"] + second["items"]] == [4, 3, 2, 1]
    assert second["next"] is None


@pytest.mark.parametrize(("language", "delimiter", "amount"), [("en", ",", "1.500000"), ("de", ";", "1,500000")])
def test_text_stays_text_in_the_export(language, delimiter, amount):
    account, march = new_account(), datetime(2027, 3, 1, tzinfo=UTC)
    items = {"=1+1": "'=1+1", "@x": "'@x", "-2": "'-2", "007": "'007", "a;=b": "a;'=b", 'Grüße, "du"\nda': None}
    for item in items:
        charge(account, 1_500_000, item=item, at=march)
    charge(account, 1, at=march - timedelta(microseconds=1))
    charge(new_account(), 1, at=march)
    export = browser_of(account, **{"Accept-Language": language}).get("/usage.csv?month=2027-03")
    rows = list(csv.DictReader(io.StringIO(export.content.decode("utf-8-sig")), delimiter=delimiter))
    assert [(row["item"], row["cost_usd"]) for row in rows] == [(safe or item, amount) for item, safe in items.items()]


def test_pages_and_admission_use_a_fixed_number_of_queries(admin):
    lists = [f"/admin/billing/{name}/" for name in ("budget", "receipt", "daytotal", "topup", "price")]
    paths = ["/usage", "/usage.csv", f"/users/{admin.pk}/spend", f"/users/{admin.pk}/usage", *lists]
    browser = browser_of(admin)

    def grow_and_count():
        for account in (admin, new_account(), new_account()):
            top_up(account.pk, DOLLAR, by=admin)
            charge(account, 5, provider=uuid.uuid4().hex)
            Tab(account.pk, "work").reserve(1)
        counts = {}
        for path in [*paths, f"{BUDGETS}{admin.pk}/change/"]:
            browser.get(path)  # the first visit fills caches
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(path).status_code == 200
            counts[path] = len(queries)
        return counts

    assert grow_and_count() == grow_and_count()
    with CaptureQueriesContext(connection) as queries:
        admit(admin.pk)
    assert len(queries) == 4
    assert not any("receipt" in query["sql"] for query in queries)


def test_an_admins_changes_are_logged_with_their_amounts(admin):
    account, other = new_account(), new_account()
    assert "cannot be negative" in act(admin, "TopUpWallet", account, amount="-5").text
    once = uuid.uuid4()
    for _ in range(2):
        act(admin, "TopUpWallet", account, other, amount="5,50", once=once)
    charge(account, DOLLAR)
    browser_of(admin).post(f"{BUDGETS}{account.pk}/change/", {"limit_microusd": "$20", "allowance_microusd": ""})
    act(admin, "SetAllowance", account, amount=".25")
    act(admin, "SetLimit", account, amount="")
    act(admin, "ResetMonth", account)
    Budget.objects.filter(pk=account.pk).update(latched_at=timezone.now())
    assert account.username in browser_of(admin).get(f"{BUDGETS}?latched=yes").text
    act(admin, "ClearLatch", account, amount="1.25")
    act(admin, "CloseWallet", account)
    assert log_of(account) == [
        (admin.pk, message)
        for message in (
            "Topped up by 5.50 USD to 5.50 USD.",
            "Changed the monthly limit from none to 20.00 USD.",
            "Changed the daily free allowance from none to 0.25 USD.",
            "Changed the monthly limit from 20.00 USD to none.",
            "Reset the month at 1.00 USD.",
            "Cleared the latch, and charged 1.25 USD.",
            "Closed the wallet at 3.50 USD.",
        )
    ]
    assert (standing_of(account.pk).is_latched, Budget.of(other.pk).wallet_microusd) == (False, 5_500_000)


def test_the_ledger_is_read_only_and_goes_only_with_its_account(admin):
    account, browser = new_account(), browser_of(admin)
    receipt = charge(account, 5)
    for page in ("receipt/add/", f"receipt/{receipt.pk}/change/", f"receipt/{receipt.pk}/delete/"):
        assert browser.post(f"/admin/billing/{page}", {"post": "yes"}).status_code == 403
    assert browser.post(f"{BUDGETS}{account.pk}/delete/", {"post": "yes"}).status_code == 403
    browser.post(f"/admin/accounts/account/{account.pk}/delete/", {"post": "yes"})
    assert not Account.objects.filter(pk=account.pk).exists()
    assert not Receipt.objects.filter(pk=receipt.pk).exists()


def test_a_local_price_that_would_never_apply_is_refused(admin):
    def add(item):
        fields = {"provider": "Local ", "item": item, "microusd": "0,006", "unit": "ms"}
        return browser_of(admin).post("/admin/billing/price/add/", fields)

    assert "is priced as" in add("whisper").text
    add("Recognition")
    local = Price.objects.filter(provider="local")
    try:
        assert list(local.values_list("item", "microusd")) == [("recognition", 6000)]
        assert "already exists" in add("recognition").text
    finally:
        local.delete()


async def test_an_admin_goes_from_an_account_to_a_top_up_and_sees_it_on_the_usage_page(new_person):
    admin = await new_person(admin=True)
    for number in range(7):
        await in_database(charge, admin.account, (number + 1) * DOLLAR, provider=f"<i>{number}")
    async with signed_in_page(admin, timezone_id="Asia/Tokyo", viewport={"width": 390, "height": 800}) as page:
        await page.goto(f"{admin.url}/admin/accounts/account/{admin.account.pk}/change/")
        await page.get_by_role("link", name="Limits and wallet").click()
        await page.get_by_label("Monthly limit").fill("28")
        await button(page, "Save and continue editing").click()
        await button(page, "Top up the wallet…").click()
        await page.get_by_label("Amount").fill("$7.5")
        await button(page, "Top up the wallet").click()
        await expect(page.get_by_text("done for")).to_be_visible()

        await page.goto(f"{admin.url}/usage")
        for text in ("$28.00 of $28.00", "$7.50", "You have reached your monthly limit", "9:00 AM"):
            await expect(page.get_by_text(text)).to_be_visible()
        await expect(page.get_by_role("row", name="<i>6")).to_contain_text("$7.00")
        await expect(page.locator(".chart rect")).to_have_count(5)
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
        assert (await Axe().run(page)).response["violations"] == []
