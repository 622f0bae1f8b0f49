import asyncio
import html
import re

import aiohttp
import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.actions import create_account, issue_token
from accounts.models import Account, InstanceSettings
from billing.models import Receipt
from tests.clients import Api, until
from tests.server.conftest import numbers
from tests.server.signing_in import link_of, submit
from tests.server.spending import charge
from tests.server.test_call_list import past_call
from voicehook.database import in_database

ACCOUNTS, CALLS = "/admin/accounts/account/", "/admin/calls/call/"


@pytest.fixture
async def admin(new_person, http, url):
    person, browser = await new_person(admin=True), Api(http, url)
    await browser.ok("GET", await link_of(person))
    browser.account = person.account
    return browser


async def act(admin, page, action, on, **fields):
    return (await submit(admin, page, action=action, _selected_action=str(on), **fields)).body


async def logged(admin):
    entries = LogEntry.objects.filter(user=admin.account).order_by("pk")
    return await in_database(lambda: [(entry.object_repr, entry.get_change_message()) for entry in entries])


async def test_an_invitation_leads_to_choosing_a_password(admin):
    name = f"Newcomer{next(numbers)}"
    page = await submit(admin, f"{ACCOUNTS}add/", username=name, can_use_voice="on", is_superuser="on")
    assert "name is taken" in (await submit(admin, f"{ACCOUNTS}add/", username=name.lower())).body
    assert await logged(admin) == [(name, "Added."), (name, "Made a sign-in link.")]
    admin.http.cookie_jar.clear()
    assert "Choose a password" in await admin.ok("GET", html.unescape(re.search(r"/signin/link[^<]+", page.body)[0]))
    assert "Log out" in await admin.ok("GET", "/admin/")


async def test_voice_is_revoked_and_granted_with_a_name_in_the_log(admin, person, phone):
    await act(admin, ACCOUNTS, "revoke_voice", person.account.pk)
    assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "not_granted"
    assert "nothing to change" in await act(admin, ACCOUNTS, "revoke_voice", person.account.pk)
    await act(admin, ACCOUNTS, "grant_voice", person.account.pk)
    await person.reserve()
    assert [what for _, what in await logged(admin)] == ["Revoked voice.", "Granted voice."]
    assert "Revoked voice." in await admin.ok("GET", f"/admin/admin/logentry/?q={admin.account.username}")


async def test_a_live_call_is_ended_from_its_page(admin, phone):
    assert 'value="end"' in await admin.ok("GET", f"{CALLS}{phone.call['callId']}/change/")
    await act(admin, CALLS, "end", phone.call["callId"])
    assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "ended_by_admin"
    assert [what for _, what in await logged(admin)] == ["Ended the call."]


async def test_deleting_a_live_call_ends_it(admin, phone):
    await submit(admin, f"{CALLS}{phone.call['callId']}/delete/", post="yes")
    assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "deleted"


async def test_admins_cannot_shut_themselves_out(admin):
    own = f"{ACCOUNTS}{admin.account.pk}"
    assert "cannot disable your own" in await act(admin, ACCOUNTS, "disable", admin.account.pk)
    assert "changed successfully" in (await submit(admin, f"{own}/change/", username=admin.account.username)).body
    assert (await admin.ask("GET", f"{own}/delete/")).status == 403
    await act(admin, ACCOUNTS, "delete_selected", admin.account.pk, post="yes")
    assert await in_database(Account.objects.filter(pk=admin.account.pk, is_active=True, is_superuser=True).exists)


async def test_an_admin_who_is_in_the_log_cannot_be_deleted(admin, new_person):
    other = (await new_person(admin=True)).account
    await in_database(LogEntry.objects.log_actions, other.pk, [other], 2)
    assert "Disable that account instead" in await act(admin, ACCOUNTS, "delete_selected", other.pk, post="yes")
    assert await in_database(Account.objects.filter(pk=other.pk).exists)


async def test_deleting_an_account_counts_its_receipts_and_reads_none(admin, person, monkeypatch):
    for cost in (1, 2):
        await in_database(charge, person.account, cost)
    monkeypatch.setattr(Receipt, "from_db", None)
    assert "Receipts: 2" in await admin.ok("GET", page := f"{ACCOUNTS}{person.account.pk}/delete/")
    assert "deleted successfully" in (await submit(admin, page, post="yes")).body


async def test_a_password_that_an_admin_sets_ends_streams_and_links_at_once(admin, person, monkeypatch):
    monkeypatch.setattr("accounts.revocation._doubtful", lambda requests: [])
    password, unused_link = "a long new password", await link_of(person)
    async with aiohttp.ClientSession(person.url, cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        await browser.get(await link_of(person))
        async with browser.get("/events") as stream, asyncio.timeout(30):
            await stream.content.readuntil(b"\n\n")
            page = f"{ACCOUNTS}{person.account.pk}/password/"
            await submit(admin, page, password1=password, password2=password, usable_password="true")
            await stream.read()
        assert (await browser.get(unused_link)).status == 403


async def test_no_page_shows_a_calls_words(admin, person, monkeypatch):
    call = await in_database(past_call, person.account, 1_250_000, 75)
    await in_database(call.lines.create, key="a", text="Private words", at=timezone.now())
    monkeypatch.setattr("calls.models.TranscriptLine.__str__", lambda line: line.text)
    pages = [await admin.ok("GET", f"{CALLS}{page}") for page in (f"?q={call.slug}", f"{call.pk}/change/")]
    assert all("0:01:15" in page and "$1.25" in page for page in pages)
    for listing, pk in [(CALLS, call.pk), (ACCOUNTS, person.account.pk)]:
        asked = [await admin.ok("GET", f"{listing}{pk}/delete/"), await act(admin, listing, "delete_selected", pk)]
        assert all("Transcript lines: 1" in page for page in asked)
        pages += asked
    assert "Private words" not in "".join(pages)


async def test_the_admin_keeps_to_one_language(admin):
    german = {"Accept-Language": "de"}
    assert "Select account to change" in await admin.ok("GET", ACCOUNTS, headers=german)
    assert "Verbrauch" in await admin.ok("GET", "/usage", headers=german)


async def test_instance_settings_keep_to_their_bounds(admin):
    page, fields = "/admin/accounts/instancesettings/1/change/", InstanceSettings._meta.fields
    form = {field.name: str(field.default) for field in fields if field.has_default()}
    assert "greater than or equal to 60" in (await submit(admin, page, **form, max_call_seconds="59")).body
    await submit(admin, page, **form, max_call_seconds="1800")
    assert (await admin.ok("GET", "/voice/catalog"))["maxCallSeconds"] == 1800
    await submit(admin, page, **form, max_call_seconds="")
    assert [what for _, what in await logged(admin)] == ["Longest call: 1800.", "Longest call: None."]


def test_lists_take_no_more_queries_as_they_grow():
    owner, browser = create_account(f"grower{next(numbers)}", admin=True), Client(headers={"Host": "localhost"})
    browser.force_login(owner)
    pages = [f"/admin/{name}/?q=grower" for name in ("accounts/account", "accounts/token", "calls/call")]
    pages += ["/admin/admin/logentry/?q=grower", "/settings/tokens", "/auth/me/tokens", "/voice/calls"]

    def queries_with_more(rows):
        for _ in range(rows):
            for account in (owner, create_account(f"grower{next(numbers)}")):
                issue_token(account, "agent")
                LogEntry.objects.log_actions(account.pk, [past_call(account, 5)], 2)
        return {page: queries_of(page) for page in pages}

    def queries_of(page):
        with CaptureQueriesContext(connection) as queries:
            assert browser.get(page).status_code == 200
        return len(queries)

    assert queries_with_more(1) == queries_with_more(5)
    connection.close()
