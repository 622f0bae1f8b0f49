"""`voicehook backup` and `restore`, on the newest sample."""

import contextlib
import json
import shutil
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests import processes
from tests.processes import Install
from tests.stored import SAMPLES, known_of, lines_of, packed, refusal, succeed
from voicehook.backup.archive import Unusable
from voicehook.backup.restoring import restore
from voicehook.cluster import MIGRATION_LOCK, NAME_PREFIX
from voicehook.encrypted import decrypt

pytestmark = pytest.mark.xdist_group("backup")

SAMPLE = SAMPLES[-1]
ODD_TEXT = "a\tb\r\n\\N \\u0000 \\. \u2028\ufeff\uffff\U0010ffff e\u0301 '%s'"


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """Under a key of its own."""
    succeed(install := Install(tmp_path_factory.mktemp("restored")), "restore", SAMPLE, "--keep-key")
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


def until_blocked(connection, job):
    while not (job.done() or connection.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()):
        time.sleep(0.01)


def behind_a_migration(url, job):
    """That of a server with another data folder."""
    with ThreadPoolExecutor() as meanwhile, psycopg.connect(url) as server:
        server.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        until_blocked(server, outcome := meanwhile.submit(job))
        assert not outcome.done()
    return outcome.result()


def beside_a_request(url, job):
    """The request holds one table, and asks for another once the job waits for the first."""
    with ThreadPoolExecutor() as meanwhile, psycopg.connect(url) as request:
        request.execute("UPDATE calls_call SET reason = reason")
        outcome = meanwhile.submit(job)
        until_blocked(request, outcome)
        request.execute("SELECT 1 FROM accounts_account")
    return outcome.result()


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
        fitted = behind_a_migration(url, lambda: succeed(moved, "restore", first, "--fit"))
        assert "Texts altered in calls_transcriptline.speaker" in fitted
        unfit = beside_a_request(url, lambda: refusal(moved, "restore", first, "--replace"))
        assert "in calls_transcriptline.unspoken" in unfit
        with psycopg.connect(url, application_name=f"{NAME_PREFIX}of a server"):
            assert "not the running server's" in refusal(moved, "backup", second)  # which is written all the same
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
    assert "With --replace" in refusal(install, "restore", SAMPLE)
    assert "no folder" in refusal(install, "backup", f"{tmp_path}/nightly/")
    assert "is not a backup" in refusal(install, "backup", install.data / "voicehook.sqlite3")
    assert (contents(install), (install.data / "secret_key").read_text()) == before
    assert [*install.data.glob(".*"), *install.data.glob("replaced-*")] == []


def test_under_another_key_secrets_are_encrypted_again_if_asked(install, tmp_path):
    ((token,),) = query(install, "SELECT token FROM calls_telegrambot")
    assert decrypt(token, (install.data / "secret_key").read_text()) == known_of(SAMPLE)["secrets"]["bot"]
    with_key = Install(tmp_path, VOICEHOOK_SECRET_KEY="another" * 8)
    assert "another key than VOICEHOOK_SECRET_KEY" in refusal(with_key, "restore", SAMPLE)
    assert "That key does not open" in with_key.run("backup", tmp_path).stderr
