"""`voicehook backup` and `restore`, on the newest sample."""

import asyncio
import contextlib
import gzip
import json
import shutil
import sqlite3
import stat

import aiohttp
import pytest

from tests import processes
from tests.clients import Person, until
from tests.processes import Install
from tests.stored import SAMPLES, known_of, lines_of, succeed
from voicehook.backup.archive import Unusable
from voicehook.backup.restoring import restore
from voicehook.encrypted import decrypt

pytestmark = pytest.mark.xdist_group("backup")

SAMPLE = SAMPLES[-1]
ODD_TEXT = "a\tb\r\n\\N \\u0000 \\. \u2028\ufeff\uffff\U0010ffff e\u0301 '%s'"


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    succeed(install := Install(tmp_path_factory.mktemp("restored")), "restore", SAMPLE)
    return install.data


@pytest.fixture
def install(restored, tmp_path):
    shutil.copytree(restored, tmp_path / "data")
    return Install(tmp_path)


def query(install, sql, *values):
    with contextlib.closing(sqlite3.connect(install.data / "voicehook.sqlite3")) as database, database:
        return database.execute(sql, values).fetchall()


def contents(install):
    """Each table's rows as SQLite itself holds them. PostgreSQL gives JSON its own order and spacing."""

    def value(cell):
        return json.loads(cell) if isinstance(cell, str) and cell.startswith(("{", "[")) else cell

    tables = {name for (name,) in query(install, "SELECT name FROM sqlite_master WHERE type = 'table'")}
    rows = {name: query(install, f"SELECT * FROM {name} ORDER BY 1") for name in tables - {"django_migrations"}}
    rows["sqlite_sequence"] = [row for row in rows["sqlite_sequence"] if row[1] and row[0] != "django_migrations"]
    return {name: [list(map(value, row)) for row in found] for name, found in rows.items()}


def refusal(install, *arguments):
    done = install.run(*arguments)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def packed(lines):
    return gzip.compress("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode())


def test_values_come_back_from_postgresql_as_they_went(install, tmp_path):
    def write_odd_values(nul, half_a_pair, speaker):
        timings = json.dumps({"nul": nul, "half": half_a_pair, "odd": ODD_TEXT, "none": None, "ms": 0.1})
        odd = (ODD_TEXT, f"a{nul}b", speaker, timings, "2027-01-02 03:04:05.000007")
        query(
            install, "UPDATE calls_transcriptline SET text = ?, unspoken = ?, speaker = ?, timings_ms = ?, at = ?", *odd
        )

    write_odd_values("\0", "\ud83e", "s" * 151)
    query(install, "UPDATE calls_file SET content = ?", bytes(range(256)) * 4)
    query(install, "UPDATE billing_budget SET limit_microusd = ?", 2**63 - 1)
    query(install, "UPDATE sqlite_sequence SET seq = 900 WHERE name = 'accounts_account'")
    first, second, back = tmp_path / "first", tmp_path / "second", Install(tmp_path / "back")
    succeed(install, "backup", first)
    assert stat.S_IMODE(first.stat().st_mode) == 0o600
    assert "a\0b" in [cell for line in lines_of(first) for cell in line]
    with processes.postgresql() as url:
        moved = Install(tmp_path / "moved", DATABASE_URL=url)
        assert "in calls_transcriptline.unspoken" in refusal(moved, "restore", first)
        assert "Texts altered in calls_transcriptline.speaker" in succeed(moved, "restore", first, "--fit")
        succeed(moved, "backup", second)
    succeed(back, "restore", second)

    write_odd_values("\ufffd", "\ufffd", "s" * 150)
    assert contents(back) == contents(install)
    assert (back.data / "secret_key").read_text() == (install.data / "secret_key").read_text()


def test_a_file_that_is_not_whole_or_not_ours_is_refused_with_the_cause(tmp_path):
    whole, (header, *rest) = SAMPLE.read_bytes(), lines_of(SAMPLE)
    later = [*header["migrations"], ["calls", "9999_later"]]
    for content, cause in (
        (b"", "not a file that"),
        (b"SQLite format 3\0", "not a file that"),
        (packed([{"format": "another"}]), "not a file that"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1], "cut short"),
        (packed([header, *rest[:-1]]), "cut short"),
        (whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:], "damaged"),
        (packed([header | {"version": 2}]), "newer Voicehook"),
        (packed([header | {"migrations": later}, *rest]), "newer Voicehook, which has calls.9999_later"),
    ):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(Unusable, match=cause):
            restore(tmp_path / "file")


def test_a_restore_that_fails_late_changes_nothing(install, tmp_path):
    header, *rest = lines_of(SAMPLE)
    without_an_account = [header | {"secret_key": "another" * 8}, rest[0], *rest[2:]]
    (tmp_path / "file").write_bytes(packed(without_an_account))
    before = contents(install), (install.data / "secret_key").read_text()
    assert "foreign key" in refusal(install, "restore", tmp_path / "file", "--replace")
    assert "is not a backup" in refusal(install, "backup", install.data / "voicehook.sqlite3")
    assert (contents(install), (install.data / "secret_key").read_text()) == before
    assert list(install.data.glob(".*")) == []


def test_under_another_key_secrets_are_encrypted_again_if_asked(tmp_path):
    install = Install(tmp_path, VOICEHOOK_SECRET_KEY=(key := "another" * 8))
    assert "another key than VOICEHOOK_SECRET_KEY" in refusal(install, "restore", SAMPLE)
    succeed(install, "restore", SAMPLE, "--keep-key")
    ((token,),) = query(install, "SELECT token FROM calls_telegrambot")
    assert decrypt(token, key) == known_of(SAMPLE)["secrets"]["bot"]
    assert "That key does not open" in Install(tmp_path).run("backup", tmp_path).stderr


async def test_both_work_while_serving_and_what_is_replaced_is_kept(install, tmp_path):
    file, (header, *rest) = tmp_path / "file", lines_of(SAMPLE)
    (tmp_path / "foreign").write_bytes(packed([header | {"secret_key": "another" * 8}, *rest]))
    with install.serving() as server:
        async with aiohttp.ClientSession() as http:
            person = Person(http, server.url, known_of(SAMPLE)["keys"]["owner"])
            async with person.calling() as phone:

                async def said():
                    return [
                        line["text"]
                        for line in (await person.record(phone.call))["transcript"]
                        if line["role"] == "user"
                    ]

                async def say(words):
                    await phone.type(words)
                    async with asyncio.timeout(60):
                        while words not in await said():  # noqa: ASYNC110
                            await asyncio.sleep(0.02)

                await say("Before.")
                await asyncio.to_thread(succeed, install, "backup", file)
                await say("After.")
                assert "With --replace" in await asyncio.to_thread(refusal, install, "restore", file)
                assert "server is running" in await asyncio.to_thread(refusal, install, "restore", tmp_path / "foreign")
                await asyncio.to_thread(succeed, install, "restore", file, "--replace")
                assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "restored"
            assert await said() == ["Before."]
            await person.reserve()
    (kept,) = install.data.glob("replaced-*")
    assert "After." in str(lines_of(kept))
