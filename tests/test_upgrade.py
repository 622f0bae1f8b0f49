"""What an earlier version stored opens whole."""

import contextlib
import re
import sqlite3
from pathlib import Path

import aiohttp

from tests.clients import Api, Person
from tests.processes import Install

STORED = Path(__file__).with_name("stored_by_0.1.0.sql")


async def test_an_account_of_0_1_0_keeps_its_keys_its_limit_and_its_call(tmp_path):
    install = Install(tmp_path)
    install.data.mkdir()
    with contextlib.closing(sqlite3.connect(install.data / "voicehook.sqlite3")) as database:
        database.executescript(
            STORED.read_text("utf-8") + "UPDATE accounts_signinlink SET expires_at = '2100-01-01 00:00:00'"
        )
    with install.serving() as server:
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
            person, browser = Person(http, server.url, "personal"), Api(http, server.url)
            me = await Api(http, server.url, "agent").ok("GET", "/auth/me")
            spend, voice = await person.ok("GET", f"/users/{me['id']}/spend"), await person.ok("GET", "/auth/me/voice")
            assert (me["username"], spend["limitMicrousd"], spend["headroomMicrousd"]) == ("caller", *[12_500_000] * 2)
            assert (voice["revision"], voice["patienceMs"], voice["vocabulary"]) == (1, 2000, ["Kubernetes"])

            (call,) = (await person.ok("GET", "/voice/calls"))["items"]
            await browser.ok("GET", "/signin/link?code=link")
            record = await browser.ok("GET", f"/history/{call['callId']}.json")
            assert [line["text"] for line in record["transcript"]] == ["", "Prüfe die Übersicht.", "Done."]
            assert [(each["text"], each["option"]) for each in record["decisions"]] == [
                ("Which database?", 1),
                ("Deploy tonight?", None),
            ]
            assert [card["title"] for card in record["cards"]] == ["Diff", "Chart"]
            image = re.search(r'src="(/history/[^"]+)"', await browser.ok("GET", f"/history/{call['callId']}"))[1]
            assert "<circle" in await browser.ok("GET", image)
            await person.reserve()
    assert "Traceback" not in install.log.read_text()
