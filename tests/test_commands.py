"""The `voicehook` command and whole server processes."""

import asyncio
import contextlib
import re
import sqlite3
import stat
import subprocess

import aiohttp
import pytest

from tests.clients import Api, Person
from tests.processes import ROOT, Install, free_port


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


async def test_the_first_start_prints_a_link_and_later_ones_need_no_network(install, http):
    with install.serving() as server:
        link = re.search(r"owner: (\S+)", install.log.read_text())[1]
        assert "Start a call" in await Api(http, "").ok("GET", link)
        assert "Traceback" not in (await Api(http, server.url).ask("GET", "/nowhere")).body
        assert "already uses" in install.run("serve", "--port", str(free_port())).stderr
        assert "Cannot listen" in install.run("serve", "--port", server.url.rpartition(":")[2]).stderr
    assert stat.S_IMODE(install.data.stat().st_mode) == 0o700

    install.env["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    with install.serving() as server:
        assert (await Api(http, server.url).ok("GET", "/auth/me"))["username"] == "owner"
    assert install.log.read_text().count("owner:") == 1
    doctor = install.run("doctor")
    assert (doctor.returncode, "Moonshine heard" in doctor.stdout) == (0, True), doctor.stdout


def test_accounts_are_made_all_or_none_and_tokens_stand_alone(install):
    assert install.run("adduser", "one", "two", "--limit", "$5").stdout.count("/signin/link?code=") == 2
    for arguments, cause in [
        (["three", "ONE"], "is taken"),
        (["no spaces"], "cannot be"),
        (["x", "--limit=-1"], "amount"),
    ]:
        refused = install.run("adduser", *arguments)
        assert (refused.returncode, refused.stdout, cause in refused.stderr) == (1, "", True)
    assert 'no account "three"' in install.run("token", "one", "three").stderr
    assert re.fullmatch(r"(vha_\S+\n){2}", install.run("token", "One", "two", "--agent").stdout)
    assert install.run("token", "one", "--scope", "costs").stdout.startswith("vhx_")


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/db", "DATABASE_URL is not valid"),
        ("VOICEHOOK_MAX_CALLS", "many", "VOICEHOOK_MAX_CALLS is not valid"),
        ("VOICEHOOK_URL", "https://example.org/voice", "without a path"),
        ("VOICEHOOK_URL", "example.org", "Give the whole address"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:{closed}", "Check REDIS_URL"),
        pytest.param("VOICEHOOK_MODELS", "{folder}/empty", "Check the network", marks=pytest.mark.slow),
    ],
)
def test_a_bad_setting_stops_the_start_with_advice(tmp_path, setting, value, advice):
    closed = free_port()
    settings = {setting: value.format(closed=closed, folder=tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{closed}"}
    failed = Install(tmp_path, **settings).run("serve", "--port", "0")
    assert (failed.returncode, advice in failed.stderr) == (1, True), failed.stderr
    assert "Traceback" not in failed.stderr
    assert "hunter2" not in failed.stderr


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["--port", "8001", "-h"], "Fetch what is missing"),
        (["help"], "./run bridgectl"),
        (["bridgectl", "bind_telegram", "--help"], "Binds a Telegram bot"),
    ],
)
def test_run_takes_the_options_of_serve_and_helps(install, arguments, shown):
    ran = subprocess.run([ROOT / "run", *arguments], env=install.env, capture_output=True, text=True)
    assert (ran.returncode, shown in ran.stdout) == (0, True), ran.stderr


def test_the_doctor_says_what_is_missing(tmp_path):
    doctor = Install(tmp_path, VOICEHOOK_MODELS=tmp_path / "empty").run("doctor")
    assert doctor.returncode == 1
    assert re.search("FAIL  Speech: .* not downloaded yet", doctor.stdout)


def test_the_doctor_goes_on_without_a_database(tmp_path):
    install = Install(tmp_path, VOICEHOOK_MODELS=tmp_path / "empty")
    (install.data / "voicehook.sqlite3").mkdir(parents=True)
    assert re.search("FAIL  Database: .*FAIL  Speech: ", install.run("doctor").stdout, re.DOTALL)


async def test_the_embedded_worker_runs_the_sweep(install, http):
    (token,) = install.tokens("one")
    with install.serving() as server:
        person = Person(http, server.url, token)
        call = await person.reserve()
        with contextlib.closing(sqlite3.connect(install.data / "voicehook.sqlite3", isolation_level=None)) as database:
            database.execute("UPDATE calls_call SET lease_until = '2000-01-01'")
        async with asyncio.timeout(60):
            while (await person.record(call))["reason"] != "never_connected":  # noqa: ASYNC110
                await asyncio.sleep(0.2)
