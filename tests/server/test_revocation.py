import asyncio
import re
from types import SimpleNamespace

import pytest

from accounts.actions import sign_out_everywhere
from accounts.models import InstanceSettings
from accounts.revocation import Revoked, unless_revoked
from calls import api
from calls.revoking import tie_to_token
from tests.clients import Api, Person, until
from tests.server.conftest import on_server
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database


@pytest.fixture(autouse=True)
def only_by_news(monkeypatch):
    """Leases are renewed every few seconds, which would end these calls too, only later."""
    monkeypatch.setattr("calls.runtime.switchboard.renew_leases", lambda *_: ({}, {}))


@pytest.fixture
async def instance():
    async def change(**fields):
        await in_database(InstanceSettings(pk=1, **fields).save)

    yield change
    await change()


async def request_of(person):
    return SimpleNamespace(auth=person.account, token=await in_database(person.account.tokens.get))


async def second_token(person, kind):
    made = await person.ok("POST", "/auth/me/tokens", {"name": "Second", "kind": kind})
    return f"/auth/me/tokens/{made['id']}", Person(person.http, person.url, made["key"])


async def ending_of(phone):
    return (await until(lambda: phone.frames_of("ended")))[0]["reason"]


async def test_a_long_poll_is_refused_when_its_token_is_revoked(person):
    request = await request_of(person)
    assert on_server(unless_revoked(request, asyncio.sleep(0, "answer"))) == "answer"
    await in_database(person.account.tokens.all().delete)
    with pytest.raises(Revoked):
        on_server(unless_revoked(request, asyncio.sleep(3600)))


@pytest.mark.parametrize("field", ["can_use_voice", "is_active"])
async def test_losing_access_ends_the_call_for_everyone_in_it(person, phone, agent, field):
    room, _, code = phone.call["guestUrl"].rpartition("/")[2].partition("?guest=")
    admission = await person.ok("POST", "/voice/guests", {"room": room, "code": code, "name": "Guest"})
    async with person.calling(admission) as guest:
        setattr(person.account, field, False)
        await in_database(person.account.save)
        assert [await ending_of(phone), await ending_of(guest)] == ["not_granted"] * 2
    assert (await agent.next("ended"))["detail"] == "not_granted"


async def test_signing_out_other_browsers_ends_the_call(person, phone, agent):
    browser = Api(person.http, person.url)
    await browser.ok("GET", await link_of(person))
    await submit(browser, "/settings/account", new_password1="battery staple", new_password2="battery staple")
    assert await ending_of(phone) == (await agent.next("ended"))["detail"] == "signed_out"


async def test_a_browser_that_is_signed_out_while_its_call_is_being_made_gets_no_call(person, monkeypatch):
    def after_signing_out(*request, start=api.pick_up_or_call):
        sign_out_everywhere(person.account)
        return start(*request)

    monkeypatch.setattr(api, "pick_up_or_call", after_signing_out)
    browser = Api(person.http, person.url)
    csrf = re.search(r'data-csrf="(\w+)"', await browser.ok("GET", await link_of(person)))[1]
    assert (await browser.ask("POST", "/voice/calls", {}, headers={"X-CSRFToken": csrf})).status == 401
    assert (await in_database(person.account.calls.get)).reason == "signed_out"


async def test_deleting_an_account_ends_its_call(person, phone):
    await in_database(person.account.delete)
    assert await ending_of(phone) in ("deleted", "token_revoked")


async def test_revoking_a_token_ends_its_own_call_and_no_other(person):
    (unused, _), (address, caller) = await second_token(person, "personal"), await second_token(person, "personal")
    async with caller.calling() as phone:
        await person.ask("DELETE", unused)
        await phone.type("Still here.")
        await until(lambda: phone.lines("user"))
        await person.ask("DELETE", address)
        assert await ending_of(phone) == "token_revoked"
    assert "Still here." in [line["text"] for line in (await person.record(phone.call))["transcript"]]


async def test_a_ticket_dies_with_its_token_and_frees_the_slot(person):
    address, caller = await second_token(person, "personal")
    call = await caller.reserve()
    await person.ask("DELETE", address)
    async with person.socket(call) as socket:
        assert (await socket.receive_json())["reason"] == "token_revoked"
    await person.reserve()


async def test_the_call_that_an_agent_made_ends_with_the_agents_token(person):
    address, agent = await second_token(person, "agent")
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "create_call"}}
    await agent.ok("POST", "/mcp", request, headers={"Accept": "application/json, text/event-stream"})
    async with person.calling() as phone:
        await person.ask("DELETE", address)
        assert await ending_of(phone) == "token_revoked"


async def test_a_token_that_is_revoked_while_its_call_is_being_made_gets_no_call(person):
    address, _ = await second_token(person, "personal")
    token, call = await in_database(person.account.tokens.get, name="Second"), await person.reserve()
    await person.ask("DELETE", address)
    with pytest.raises(Revoked):
        await in_database(lambda: tie_to_token(person.account.calls.get(), token))
    assert (await person.record(call))["state"] == "ended"


async def test_turning_voice_off_ends_calls_and_refuses_new_ones(person, phone, instance):
    await instance(voice_enabled=False)
    assert await ending_of(phone) == "voice_off"
    assert (await person.ask("POST", "/voice/calls", {})).body["reason"] == "voice_off"
    assert (await person.ok("GET", "/voice/catalog"))["enabled"] is False


async def test_a_call_ends_at_the_longest_length(person, instance, monkeypatch):
    monkeypatch.setattr("calls.room.time_limit.WARNING_S", 0)
    await instance(max_call_seconds=1)
    async with person.socket(call := await person.reserve()) as socket:
        async for _ in socket:
            pass
    assert (await person.record(call))["reason"] == "max_duration"
