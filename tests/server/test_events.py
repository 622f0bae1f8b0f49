import pytest

from accounts.models import Token
from calls.runtime.database import in_database
from tests.clients import Api, events_of, until
from tests.server.signing_in import signed_in_page
from tests.server.test_revocation import revoke
from voicehook import news

LISTEN = """async () => {
  const { on, onConnect } = await import("/static/js/events.js");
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
        await in_database(revoke, await in_database(person.account.tokens.get))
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
        for _ in range(7):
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
