"""What each release stored: the SQLite dump of the first, and a backup of each since."""

import gzip
import json
from pathlib import Path

FOLDER = Path(__file__).parent
SAMPLES = sorted(FOLDER.glob("*.jsonl.gz"))


def known_of(sample):
    return json.loads(sample.with_name(sample.name.replace(".jsonl.gz", ".json")).read_text("utf-8"))


def lines_of(backup):
    with gzip.open(backup) as file:
        return [json.loads(line) for line in file]


def succeed(install, *arguments):
    done = install.run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(install, *arguments):
    done = install.run(*arguments)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def packed(lines):
    return gzip.compress("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode())
