import json
import re

import pytest

from calls.models import Card, File
from tests.clients import Api, until
from tests.server.crowd import CHART
from tests.server.signing_in import link_of, submit
from voicehook.database import in_database


@pytest.fixture
async def browser(http, person):
    browser = Api(http, person.url)
    await browser.ok("GET", await link_of(person))
    return browser


@pytest.fixture
async def path(phone, agent):
    """Of a call that is over."""
    await phone.type("Prüfe die <b>Übersicht</b>.")
    asked = await agent.do("decide", question="Which database?", options=["SQLite", "PostgreSQL"])
    await phone.data("delta.decide", {"id": asked["id"], "option": 1})
    await agent.next("decision")
    await agent.do("show", kind="code", title="notes.md", text="```\nfenced\n```")
    await agent.do("show", title="Chart", image=CHART)
    await until(lambda: len(phone.topic("operator.card")) == 2)
    await phone.hang_up()
    return f"/history/{phone.call['callId']}"


async def test_search_finds_a_call_by_all_its_words_in_any_case(browser, path):
    finds = {"": True, "übersicht": True, "DATABASE fenced": True, "database zebra": False, ".*": False, "(\0": False}
    for query, is_found in finds.items():
        assert (path in await browser.ok("GET", "/history/", params={"q": query})) == is_found, query


async def test_exports_hold_the_words_decisions_and_cards(browser, path):
    markdown = await browser.ok("GET", f"{path}.md")
    for part in (r"die \<b\>Übersicht\</b\>.", "Which database? → PostgreSQL", "````\n```\nfenced", "![Chart](data:"):
        assert part in markdown
    record = await browser.ok("GET", f"{path}.json")
    assert "Prüfe die" in json.dumps(record["transcript"], ensure_ascii=False)
    assert (record["decisions"][0]["option"], [card["kind"] for card in record["cards"]]) == (1, ["code", "image"])


async def test_only_the_owner_sees_a_past_call_and_its_images(browser, path, new_person):
    image = re.search(r'src="(/history/[^"]+)"', await browser.ok("GET", path))[1]
    assert await browser.ok("GET", image) == CHART
    await browser.ok("GET", await link_of(await new_person(admin=True)))
    for address in (path, f"{path}.md", f"{path}.json", image):
        assert (await browser.ask("GET", address)).status == 404
    assert path not in await browser.ok("GET", "/history/")


async def test_deleting_a_call_takes_everything_with_it(browser, path, person):
    token = re.search(r'data-csrf="(\w+)"', await browser.ok("GET", path))[1]
    assert (await browser.ask("GET", f"{path}/delete")).status == 405
    assert "No calls yet" in await browser.ok("POST", f"{path}/delete", headers={"X-CSRFToken": token})
    for model in (Card, File):
        assert not await in_database(model.objects.filter(call__account=person.account).exists)


async def test_a_qr_code_signs_a_phone_in_once(browser, monkeypatch):
    assert "VOICEHOOK_URL" in await browser.ok("GET", "/phone")
    monkeypatch.setattr("django.conf.settings.PUBLIC_URL", "https://voice.test")
    link = re.search(r'data-copy="https://voice.test([^"]+)"', (await submit(browser, "/phone")).body)[1]
    for status in (200, 403):
        browser.http.cookie_jar.clear()
        assert (await submit(browser, link)).status == status
