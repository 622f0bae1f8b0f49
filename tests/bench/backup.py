"""Time and peak memory of backup and restore on both databases, and how long a write waits beside a backup."""

import argparse
import contextlib
import gzip
import itertools
import json
import os
import random
import sqlite3
import subprocess
import tempfile
import time
import uuid
from base64 import urlsafe_b64encode
from pathlib import Path

import psutil
import psycopg

from tests import processes
from tests.bench.rig import fresh_sentence
from tests.stored import SAMPLES, lines_of

LINES_A_CALL, RECEIPTS_A_CALL, CALLS_AN_IMAGE, IMAGE_BYTES = 40, 10, 10, 100_000


def grow(path, calls):
    """The newest sample, with that many calls more."""
    ids, numbers = [str(uuid.uuid4()) for _ in range(calls)], itertools.count(1000)
    more = {
        "calls_call": ({"id": each, "slug": each, "state": "ended"} for each in ids),
        "calls_transcriptline": (
            {"id": next(numbers), "call_id": each, "key": str(place), "text": f"{fresh_sentence()} {fresh_sentence()}"}
            for each in ids
            for place in range(LINES_A_CALL)
        ),
        "billing_receipt": ({"id": next(numbers), "key": uuid.uuid4().hex} for _ in range(calls * RECEIPTS_A_CALL)),
        "calls_file": (
            {"id": each, "call_id": each, "content": urlsafe_b64encode(random.randbytes(IMAGE_BYTES)).decode()}
            for each in ids[::CALLS_AN_IMAGE]
        ),
    }
    with gzip.open(path, "wt", 1) as file:
        for line in lines_of(SAMPLES[-1]):
            if isinstance(line, dict):
                heading = line
            print(json.dumps(line, separators=(",", ":")), file=file)
            for changes in more.pop(heading["table"], ()) if isinstance(line, list) else ():
                print(json.dumps(list(map(changes.get, heading["columns"], line))), file=file)


def measure(install, *arguments, meanwhile=lambda: None):
    began, peak_mb, slowest_s = time.monotonic(), 0, 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*install.command, *map(str, arguments)], env=install.env, **quiet) as process:
        while process.poll() is None:
            peak_mb, asked = max(peak_mb, process.memory_info().rss / 1e6), time.monotonic()
            meanwhile()
            slowest_s = max(slowest_s, time.monotonic() - asked)
            time.sleep(0.02)
    assert process.returncode == 0, arguments
    return f"{arguments[0]} {time.monotonic() - began:.1f} s, {peak_mb:.0f} MB", slowest_s


def compare(name, install, source, connect):
    restoring, _ = measure(install, "restore", source)
    with contextlib.closing(connect()) as database:

        def write():
            database.execute(f"UPDATE accounts_account SET last_name = '{os.urandom(4).hex()}'")
            database.commit()

        backing_up, slowest_s = measure(install, "backup", source.with_name("again"), meanwhile=write)
    print(f"  {name}: {restoring}; {backing_up}; slowest write beside it {slowest_s * 1000:.0f} ms")


def run(calls):
    with tempfile.TemporaryDirectory() as folder, processes.postgresql() as url:
        grow(source := Path(folder, "source"), calls)
        rows, size_mb = calls * (1 + LINES_A_CALL + RECEIPTS_A_CALL), source.stat().st_size / 1e6
        print(f"{calls:,} calls: {rows:,} rows and {calls // CALLS_AN_IMAGE:,} images in {size_mb:.0f} MB")
        alone = processes.Install(folder)
        compare("SQLite", alone, source, lambda: sqlite3.connect(alone.data / "voicehook.sqlite3"))
        compare("PostgreSQL", processes.Install(folder, DATABASE_URL=url), source, lambda: psycopg.connect(url))


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, nargs="+", default=[1000, 10_000])
    for calls in parser.parse_args(arguments).calls:
        run(calls)
