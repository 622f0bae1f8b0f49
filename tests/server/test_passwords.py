import asyncio
import logging
import re
import time
from types import SimpleNamespace

import aiohttp
import pytest
from axes.handlers.proxy import AxesProxyHandler
from django.apps import apps
from django.core.cache.backends.locmem import LocMemCache
from django.test import override_settings

from accounts.actions import issue_sign_in_code
from tests.clients import Api
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database

RIGHT, NEW = "correct horse", "battery staple"


@pytest.fixture(autouse=True)
def quick_hashing():
    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        yield


@pytest.fixture
async def new_browser(url):
    sessions = []

    def make():
        sessions.append(aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)))
        return Api(sessions[-1], url)

    yield make
    await asyncio.gather(*(session.close() for session in sessions))


@pytest.fixture
def member(new_person):
    async def make(**options):
        person = await new_person(**options)
        person.account.set_password(RIGHT)
        await in_database(person.account.save)
        return person

    return make


async def sign_in(browser, person, password=RIGHT):
    return await submit(browser, "/signin", username=person.account.username, password=password)


async def is_signed_in(browser):
    return (await browser.ask("GET", "/auth/me")).status == 200


async def press(browser, action):
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)"', await browser.ok("GET", "/settings/account"))[1]
    await browser.ok("POST", action, data={"csrfmiddlewaretoken": token})


async def choose(browser, password, **old):
    return await submit(browser, "/settings/account", new_password1=password, new_password2=password, **old)


async def use_up_the_guesses(browser, person):
    assert [(await sign_in(browser, person, "wrong")).status for _ in range(10)] == [200] * 9 + [429]


async def test_a_name_is_taken_as_a_phone_types_it(member, new_browser):
    person, browser = await member(), new_browser()
    await submit(browser, "/signin", username=f"{person.account.username.title()} ", password=RIGHT)
    assert await is_signed_in(browser)


async def test_guessing_stops_for_that_name_only(member, new_browser):
    person, teammate, guesser = await member(), await member(), new_browser()
    await use_up_the_guesses(guesser, person)
    assert "Start a call" in (await sign_in(new_browser(), teammate)).body
    refused = await submit(guesser, "/signin", username=person.account.username.upper(), password=RIGHT)
    assert (refused.status, "Wait 15 minutes" in refused.body) == (429, True)
    assert not await is_signed_in(guesser)


async def test_the_wait_ends_however_often_it_is_tried(member, new_browser, monkeypatch):
    monkeypatch.setattr(AxesProxyHandler.get_implementation(), "cache", LocMemCache("", {}))  # Redis has its own clock
    person, browser, began = await member(), new_browser(), time.time()
    await use_up_the_guesses(browser, person)
    for minutes, status in [(14, 429), (20, 200)]:
        clock = SimpleNamespace(time=lambda now=began + minutes * 60: now)
        monkeypatch.setattr("django.core.cache.backends.locmem.time", clock)
        monkeypatch.setattr("django.core.cache.backends.base.time", clock)
        assert (await sign_in(browser, person)).status == status
    assert await is_signed_in(browser)


async def test_guesses_that_come_together_are_counted_one_by_one(member, new_browser, monkeypatch):
    person, tried = await member(), []
    monkeypatch.setattr("accounts.models.Account.check_password", lambda *_: tried.append(1))
    await asyncio.gather(*(sign_in(new_browser(), person, "wrong") for _ in range(25)))
    assert len(tried) == 10


async def test_a_stranger_cannot_lock_the_owner_out(member, new_browser):
    person, usual, fresh = await member(), new_browser(), new_browser()
    await sign_in(usual, person)
    await press(usual, "/signout")
    await use_up_the_guesses(new_browser(), person)
    await sign_in(usual, person)
    await fresh.ok("GET", await link_of(person))
    assert await is_signed_in(usual)
    assert await is_signed_in(fresh)


async def test_being_known_to_one_account_gives_no_guesses_at_another(member, new_browser):
    person, insider, browser = await member(), await member(), new_browser()
    await sign_in(browser, insider)
    await use_up_the_guesses(new_browser(), person)
    assert (await sign_in(browser, person)).status == 429


async def test_the_admin_has_no_sign_in_form_of_its_own(member, new_browser):
    admin, browser = await member(admin=True), new_browser()
    fields = {"username": admin.account.username, "password": RIGHT}
    await submit(browser, "/admin/login/", **fields)
    assert not await is_signed_in(browser)
    assert 'name="next" value="/admin/calls/call/"' in await browser.ok("GET", "/admin/calls/call/")
    await sign_in(browser, await member())
    assert (await browser.ask("GET", "/admin/")).status == 403


async def test_nothing_that_was_typed_is_stored_or_logged(member, new_browser, caplog):
    person, browser = await member(), new_browser()
    with caplog.at_level(logging.DEBUG, "axes"):
        await submit(browser, "/signin", username=RIGHT, password=NEW)  # the password in the wrong field
        await browser.ok("GET", link := await link_of(person))
    tables = [model for model in apps.get_models() if model._meta.app_label in ("axes", "accounts", "admin")]
    kept = caplog.text + str(await in_database(lambda: [list(model.objects.values()) for model in tables]))
    assert not [secret for secret in (RIGHT, NEW, link.partition("=")[2]) if secret in kept]


async def test_someone_without_a_password_chooses_one(person, new_browser):
    browser = new_browser()
    await browser.ok("GET", await link_of(person))
    refused = await choose(browser, "password")
    assert (refused.status, "too common" in refused.body) == (422, True)
    await choose(browser, NEW)
    assert "Start a call" in (await sign_in(new_browser(), person, NEW)).body


async def test_a_change_needs_the_current_password_and_signs_out_the_rest(member, new_browser):
    person, here, there = await member(), new_browser(), new_browser()
    await here.ok("GET", await link_of(person))  # as by a QR code, which anyone at a signed-in browser can show
    await sign_in(there, person)
    unused = await link_of(person)
    assert (await choose(here, NEW)).status == 422
    assert "not your current password" in (await choose(here, NEW, old_password="wrong")).body
    await choose(here, NEW, old_password=RIGHT)
    assert (await is_signed_in(here), await is_signed_in(there)) == (True, False)
    assert (await there.ask("GET", unused)).status == 403


async def test_the_current_password_cannot_be_guessed_from_a_signed_in_browser(member, new_browser):
    browser = new_browser()
    await sign_in(browser, await member())
    for _ in range(10):
        await choose(browser, NEW, old_password="wrong")
    assert "Too many wrong passwords" in (await choose(browser, NEW, old_password=RIGHT)).body


async def test_an_admins_link_replaces_a_forgotten_password_once(member, new_browser):
    person, browser = await member(), new_browser()
    code = await in_database(issue_sign_in_code, person.account, resets_password=True)
    assert "Choose a password" in await browser.ok("GET", f"/signin/link?code={code}&password")
    assert (await choose(browser, NEW)).status == 200
    assert (await choose(browser, RIGHT)).status == 422


async def test_other_browsers_can_be_signed_out(member, new_browser):
    person, here, there = await member(), new_browser(), new_browser()
    await sign_in(here, person)
    await sign_in(there, person)
    await press(here, "/signout/elsewhere")
    assert (await is_signed_in(here), await is_signed_in(there)) == (True, False)


async def test_enabling_an_account_again_brings_back_no_session_or_link(member, new_browser):
    person, browser = await member(), new_browser()
    await sign_in(browser, person)
    link = await link_of(person)
    for person.account.is_active in (False, True):
        await in_database(person.account.save, update_fields=["is_active"])
    assert not await is_signed_in(browser)
    assert (await browser.ask("GET", link)).status == 403
