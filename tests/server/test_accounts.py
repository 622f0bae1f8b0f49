from datetime import timedelta

import pytest
from django.utils import timezone

from accounts import tasks
from accounts.models import Account, SignInLink, Token
from tests.clients import Api
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database


@pytest.fixture
def browser(http, url):
    return Api(http, url)


async def test_a_link_signs_in_once(person, browser):
    link = await link_of(person)
    assert "Start a call" in await browser.ok("GET", link)
    assert (await browser.ok("GET", "/auth/me")) == {"id": person.account.pk, "username": person.account.username}
    browser.http.cookie_jar.clear()
    reply = await browser.ask("GET", link)
    assert reply.status == 403
    assert "no longer works" in reply.body


async def test_an_admins_first_sign_in_voids_the_links_that_other_starts_printed(new_person, browser):
    owner = await new_person(admin=True)
    left_in_a_log, used = await link_of(owner), await link_of(owner)
    await browser.ok("GET", used)
    browser.http.cookie_jar.clear()
    assert (await browser.ask("GET", left_in_a_log)).status == 403


async def test_a_link_expires(person, browser):
    link, links = await link_of(person), SignInLink.objects.filter(account=person.account)
    await in_database(links.update, expires_at=timezone.now() - timedelta(seconds=1))
    assert (await browser.ask("GET", link)).status == 403
    await in_database(tasks.forget_expired_sign_ins)
    assert not await in_database(links.exists)


async def test_a_preview_of_a_public_link_does_not_use_it_up(person, browser, monkeypatch):
    monkeypatch.setattr("django.conf.settings.PUBLIC_URL", browser.url)
    link = await link_of(person)
    await browser.ok("GET", link)
    assert (await browser.ask("GET", "/auth/me")).status == 401
    assert "Start a call" in (await submit(browser, link)).body


async def test_no_password_works_until_one_is_set(person, browser):
    credentials = {"username": person.account.username, "password": "correct horse"}
    assert "password is wrong" in (await submit(browser, "/signin", **credentials)).body
    person.account.set_password("correct horse")
    await in_database(person.account.save)
    assert "Start a call" in (await submit(browser, "/signin", **credentials)).body


async def test_a_cookie_alone_cannot_start_a_call(person, browser):
    await browser.ok("GET", await link_of(person))
    assert (await browser.ask("POST", "/voice/calls", {})).status == 403


async def test_a_token_is_stored_hashed_and_dies_with_its_account(person):
    assert person.key not in str(await in_database(lambda: list(Token.objects.values())))
    await in_database(Account.objects.filter(pk=person.account.pk).update, is_active=False)
    assert (await person.ask("GET", "/auth/me")).status == 401


async def test_an_agent_token_cannot_change_settings(new_person):
    agent = await new_person(Token.Kind.AGENT)
    await agent.ok("GET", "/auth/me")
    assert (await agent.ask("PATCH", "/auth/me/voice", {"expectedRevision": 0})).status == 403


async def test_a_change_to_stale_settings_gets_the_current_ones(person):
    await person.prefer(patienceMs=5000)
    await person.prefer(language="DE_at")
    reply = await person.ask("PATCH", "/auth/me/voice", {"expectedRevision": 1, "patienceMs": None})
    assert reply.status == 409
    assert reply.body["current"] == await person.ok("GET", "/auth/me/voice")
    assert reply.body["current"].items() >= {"revision": 2, "language": "de", "patienceMs": 5000}.items()


@pytest.mark.parametrize(
    "change", [{"language": "xx"}, {"patienceMs": 1}, {"vocabulary": ["x" * 61]}, {"vocabulary": ["x"] * 201}, {"y": 1}]
)
async def test_a_bad_setting_is_refused_by_name(person, change):
    reply = await person.ask("PATCH", "/auth/me/voice", {"expectedRevision": 0, **change})
    assert reply.status == 422
    assert reply.body["detail"].startswith(next(iter(change)))


async def test_the_settings_page_takes_a_list_as_people_type_it_and_keeps_a_refused_one(person, browser):
    await browser.ok("GET", await link_of(person))
    form = {"revision": 0, "language": "en", "recognition": "fast", "patience_ms": ""}
    refused = await submit(browser, "/settings", **form, vocabulary="keep me\r\n" + "x" * 61)
    assert (refused.status, "keep me" in refused.body, "at most 60" in refused.body) == (422, True, True)
    await submit(browser, "/settings", **form, vocabulary=" pytest \r\n\r\nnginx, Celery;pytest\r\n")
    assert (await person.ok("GET", "/auth/me/voice"))["vocabulary"] == ["pytest", "nginx", "Celery"]


async def test_the_admin_shows_calls_without_their_words(phone, new_person, browser):
    await phone.type("Private words.")
    await phone.hang_up()
    await browser.ok("GET", await link_of(await new_person(admin=True)))
    pages = ["accounts/account/", f"accounts/account/{phone.person.account.pk}/change/", "accounts/account/add/"]
    pages += ["accounts/token/", "billing/budget/", "calls/call/", f"calls/call/{phone.call['callId']}/change/"]
    for page in pages:
        html = await browser.ok("GET", f"/admin/{page}")
        assert "Log out" in html
        assert "Private words" not in html


async def test_the_api_describes_itself(browser):
    assert "/voice/calls" in (await browser.ok("GET", "/openapi.json"))["paths"]
    assert "https://" not in await browser.ok("GET", "/docs")
