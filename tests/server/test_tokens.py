import re
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.clients import Api
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database

TOKENS = "/auth/me/tokens"


async def new_token(person, **fields):
    made = await person.ok("POST", TOKENS, {"name": "Laptop", "kind": "agent", **fields})
    return made["id"], Api(person.http, person.url, made["key"])


async def test_a_token_is_made_named_listed_and_revoked(person):
    token_id, agent = await new_token(person)
    await person.ok("PATCH", f"{TOKENS}/{token_id}", {"name": " Work\n laptop "})
    newest = (await person.ok("GET", TOKENS))[0]
    assert (newest["name"], newest["kind"], newest["lastUsedAt"], "key" in newest) == (
        "Work laptop",
        "agent",
        None,
        False,
    )
    await agent.ok("GET", "/auth/me")
    assert (await person.ask("DELETE", f"{TOKENS}/{token_id}")).status == 204
    assert (await agent.ask("GET", "/auth/me")).status == 401
    assert token_id not in [token["id"] for token in await person.ok("GET", TOKENS)]


async def test_a_use_is_written_down_only_now_and_then(person):
    async def last_used():
        await person.ok("GET", "/auth/me")
        return (await in_database(person.account.tokens.get)).last_used_at

    first = await last_used()
    assert await last_used() == first
    await in_database(person.account.tokens.update, last_used_at=timezone.now() - timedelta(minutes=6))
    assert await last_used() > first


@pytest.mark.parametrize(
    "wish",
    [{"name": " "}, {"name": "x" * 61}, {"kind": "root"}, {"scopes": ["costs"]}, {"scopes": [], "kind": "scoped"}],
)
async def test_a_bad_token_is_refused_by_field(person, wish):
    reply = await person.ask("POST", TOKENS, {"name": "Laptop", "kind": "agent", **wish})
    assert reply.status == 422
    assert reply.body["detail"].startswith(next(iter(wish)))


async def test_an_account_has_only_so_many_tokens(person, monkeypatch):
    monkeypatch.setattr("accounts.tokens.MOST_TOKENS", 2)
    await new_token(person)
    assert (await person.ask("POST", TOKENS, {"name": "More", "kind": "agent"})).body["reason"] == "too_many_tokens"


async def test_a_scoped_token_cannot_make_a_call_over_mcp(person):
    _, scoped = await new_token(person, kind="scoped", scopes=["costs", "control"])
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "create_call"}}
    answer = await scoped.ok("POST", "/mcp", request, headers={"Accept": "application/json, text/event-stream"})
    assert "403: This token may only" in str(answer)
    assert not await in_database(person.account.calls.exists)


async def test_the_page_shows_a_key_once_and_a_name_as_text(person):
    browser = Api(person.http, person.url)
    await browser.ok("GET", await link_of(person))
    made = await submit(browser, "/settings/tokens", name="<i>Bills", kind="scoped", scopes="costs")
    key = re.search(r"vhx_[\w-]+", made.body)[0]
    assert (await Api(person.http, person.url, key).ask("GET", "/auth/me")).body["reason"] == "out_of_scope"
    page = await browser.ok("GET", "/settings/tokens")
    assert (key in page, "<i>" in page, "&lt;i&gt;Bills" in page) == (False, False, True)
