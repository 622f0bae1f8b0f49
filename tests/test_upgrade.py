"""What an earlier release stored opens whole, on either database. tests/stored/make.py adds a release."""

import asyncio
import contextlib
import re
import sqlite3

import aiohttp
import pytest

from tests import processes
from tests.clients import Api, Person, until
from tests.machine import Machine
from tests.processes import Install
from tests.server.signing_in import submit
from tests.stored import FOLDER, SAMPLES, known_of, lines_of, packed, refusal, succeed
from tests.telegram import stand_in


@pytest.fixture
def database(request):
    with processes.postgresql() if request.param == "PostgreSQL" else contextlib.nullcontext("") as url:
        yield url


@contextlib.asynccontextmanager
async def served(install):
    with install.serving() as server:
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
            yield http, server.url


def as_far_as(known, answer):
    """A later release may answer with more fields."""
    if isinstance(known, dict) and isinstance(answer, dict):
        return {name: as_far_as(known[name], answer[name]) for name in answer.keys() & known.keys()}
    if isinstance(known, list) and isinstance(answer, list) and len(known) == len(answer):
        return list(map(as_far_as, known, answer))
    return answer


@pytest.mark.parametrize("database", ["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.slow)], indirect=True)
async def test_an_account_of_0_1_0_keeps_its_keys_its_limit_and_its_call(tmp_path, database):
    """On SQLite it is migrated where it lies. It reaches PostgreSQL in a backup that is migrated on arrival."""
    install = Install(tmp_path)
    install.data.mkdir()
    with contextlib.closing(sqlite3.connect(install.data / "voicehook.sqlite3")) as stored:
        dump = (FOLDER / "0.1.0.sql").read_text("utf-8")
        stored.executescript(dump + "UPDATE accounts_signinlink SET expires_at = '2100-01-01 00:00:00'")
    if database:
        backup = succeed(install, "backup", tmp_path).strip()
        succeed(install := Install(tmp_path, DATABASE_URL=database), "restore", backup)
    async with served(install) as (http, url):
        person, browser = Person(http, url, "personal"), Api(http, url)
        me = await Api(http, url, "agent").ok("GET", "/auth/me")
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


@pytest.mark.parametrize("database", [pytest.param("SQLite", marks=pytest.mark.slow), "PostgreSQL"], indirect=True)
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
async def test_a_sample_restores_and_answers_as_it_did(tmp_path, database, sample):
    known = known_of(sample)
    async with stand_in() as telegram:
        bot = telegram.new_bot()
        bot.token = known["secrets"]["bot"]
        install = Install(tmp_path, DATABASE_URL=database, VOICEHOOK_TELEGRAM_URL=telegram.url)
        succeed(install, "restore", sample)
        async with served(install) as (http, url):
            browser, (person, owner) = (
                Api(http, url),
                (Person(http, url, known["keys"][n]) for n in ("caller", "owner")),
            )
            await submit(browser, "/signin", username="caller", password=known["password"])
            for path, answer in known["answers"].items():
                assert as_far_as(answer, await person.ok("GET", path)) == answer, path
            assert known["secrets"]["webhook"] in await browser.ok("GET", "/settings/rings")
            assert known["telephone"] in await browser.ok("GET", "/settings/telephone")
            await until(lambda: bot.reader)  # so its token was decrypted

            assert (await person.ok("POST", "/usage/costs", known["cost"]))["duplicate"]
            spend = await person.ok("GET", f"/users/{known['answers']['/auth/me']['id']}/spend")
            assert (spend["walletMicrousd"], spend["latched"]) == (known["wallet"], False)

            assert (await owner.ok("GET", f"/voice/calls/{known['running_call']}"))["reason"] == "restored"
            await (machine := Machine(http, url, known["keys"]["machine"])).start("new")
            assert await machine.take() == []
            await person.ok("POST", "/auth/me/tokens", {"name": "New", "kind": "agent"})  # ids go on where they were
            assert "Traceback" not in install.log.read_text()
            if sample == SAMPLES[-1]:  # here, to spare starting two more servers
                await back_up_and_restore_during_a_call(install, owner, tmp_path / "backup")
            await owner.reserve()


async def back_up_and_restore_during_a_call(install, person, file):
    async def said():
        return [line["text"] for line in (await person.record(phone.call))["transcript"] if line["role"] == "user"]

    async def say(words):
        await phone.type(words)
        async with asyncio.timeout(60):
            while words not in await said():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    header, *rest = lines_of(SAMPLES[-1])
    file.write_bytes(packed([header | {"secret_key": "another" * 8}, *rest]))
    assert "server is running" in await asyncio.to_thread(refusal, install, "restore", file, "--replace")
    async with person.calling() as phone:
        await say("Before.")
        await asyncio.to_thread(succeed, install, "backup", file)
        await say("After.")
        await asyncio.to_thread(succeed, install, "restore", file, "--replace")
        assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "restored"
    assert await said() == ["Before."]
    (kept,) = install.data.glob("replaced-*")
    assert "After." in str(lines_of(kept))
