import asyncio
import threading

import pytest
from yarl import URL

from accounts import revocation
from accounts.models import Token
from accounts.tokens import revoke_token
from tests.clients import Api, events_of, until
from tests.server.conftest import on_server
from tests.server.signing_in import signed_in_page
from voicehook import news
from voicehook.database import in_database

LISTEN = """async () => {
  const { on, onConnect } = await import(new URL("../js/events.js", document.querySelector("link[rel=icon]").href));
  window.notes = [];
  on("note", (item) => notes.push(item.text));
  await new Promise(onConnect);
}"""


def stream_of(person):
    return person.http.get(f"{person.url}/events", headers=person.headers)


async def note(person, text):
    await in_database(news.publish, person.account.pk, "note", text=text)


async def test_a_stream_carries_only_its_owners_news_until_the_token_is_revoked(person, new_person):
    async with stream_of(person) as stream:
        assert await stream.content.readuntil(b"\n\n") == b'event: connected\ndata: {"type":"connected"}\n\n'
        await note(await new_person(), "theirs")
        await note(person, "two\nlines")
        items = events_of(stream)
        assert await anext(items) == {"type": "note", "text": "two\nlines"}
        await in_database(revoke_token, person.account, (await in_database(person.account.tokens.get)).pk)
        assert [item["type"] async for item in items] in ([], ["revoked"])
    assert (await person.ask("GET", "/events")).status == 401


@pytest.mark.parametrize("kind", [Token.Kind.AGENT, Token.Kind.SCOPED])
async def test_only_the_person_may_listen(new_person, http, url, kind):
    assert (await (await new_person(kind)).ask("GET", "/events")).status == 403
    assert (await Api(http, url).ask("GET", "/events")).body["reason"] == "unauthorized"


async def test_a_stream_ends_before_a_client_that_does_not_read_can_fill_the_memory(person):
    async with stream_of(person) as stream:
        for _ in range(12):
            await note(person, "x" * 100_000)
        await until(lambda: person.account.pk not in news.hub.listeners)
        assert len(await stream.read()) < 1_200_000


async def test_many_tabs_share_one_stream_and_outlive_the_tab_that_held_it(person):
    async with signed_in_page(person) as first:
        tabs = []
        for _ in range(6):
            async with first.expect_popup() as opened:
                await first.evaluate("void open('/offline')")
            tabs.append(await opened.value)
            await tabs[-1].wait_for_load_state()
            await tabs[-1].evaluate(LISTEN)
        async with tabs[-2].context.expect_event("response", lambda reply: reply.url.endswith("/events")):
            await tabs.pop().close()
        await until(lambda: len(news.hub.listeners.get(person.account.pk, ())) == 2)  # it, and its watch for revocation
        await note(person, "hello")
        for tab in tabs:
            await tab.wait_for_function("() => notes.join() === 'hello'")


async def test_a_stream_closes_even_if_the_news_of_its_revocation_is_lost(person, monkeypatch):
    monkeypatch.setattr(revocation, "FIRST_CHECK_S", None)
    async with stream_of(person) as stream:
        await in_database(person.account.tokens.all()._raw_delete, "default")
        on_server(revocation._check_all())
        assert [item["type"] async for item in events_of(stream)] == ["connected"]


async def test_streams_that_are_dropped_leave_nothing_behind_and_idle_ones_hold_no_connection(person, monkeypatch):
    async def tasks():
        return sum(
            task.get_coro().__qualname__.startswith(("EventStream", "_revocation")) for task in asyncio.all_tasks()
        )

    request = f"GET /events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {person.key}\r\n\r\n".encode()
    await person.ok("GET", "/auth/me")
    threads, idle = threading.active_count(), []
    for number in range(200):
        reader, writer = await asyncio.open_connection("127.0.0.1", URL(person.url).port)
        writer.write(request)
        if number % 4:
            writer.close()  # before the first byte
        else:
            await reader.readuntil(b"connected")
            idle.append(writer)
    # On PostgreSQL the pool has eight connections, so these would fail if the streams held any.
    await asyncio.gather(*(person.ok("GET", "/switches") for _ in range(20)))
    assert on_server(tasks()) >= 100
    await until(lambda: threading.active_count() < threads + len(idle) // 2)
    for writer in idle:
        writer.close()
    await until(lambda: person.account.pk not in news.hub.listeners and not on_server(tasks()))
    monkeypatch.setattr("voicehook.events.MOST_STREAMS", 1)
    async with stream_of(person) as stream:
        assert (await anext(events_of(stream)))["type"] == "connected"
        assert (await person.ask("GET", "/events")).status == 429


async def test_a_request_finishes_while_every_shared_thread_waits(person):
    """They may be waiting for the very database connection that the request holds."""
    release = threading.Event()

    async def occupy():
        for _ in range(40):
            asyncio.get_running_loop().run_in_executor(None, release.wait)

    on_server(occupy())
    try:
        async with asyncio.timeout(20):
            assert await person.ok("GET", "/switches")
    finally:
        release.set()
