"""The file: gzipped JSON lines. A header, then each table's heading and its rows, then an end mark."""

import contextlib
import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from voicehook.refusal import Refusal

VERSION = 1
OPENING = b'{"format":"voicehook-backup",'
END = {"end": True}

Row = list[Any]
Migration = tuple[str, str]


class Header(BaseModel):
    format: str = "voicehook-backup"
    version: int = VERSION
    taken_at: datetime
    migrations: list[Migration]
    secret_key: str


class Heading(BaseModel):
    table: str
    columns: list[str]
    last_id: int | None  # the highest ever given out, so that a deleted row's id is never another's


class Unusable(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__(422, "unusable_backup", f"{detail} Nothing was changed.")


def is_backup(path: Path) -> bool:
    with contextlib.suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(path) as file:
        return file.read(len(OPENING)) == OPENING
    return False


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Any]:
    """A file that only its owner can read. It gets its name once it is whole, and on the disk."""
    handle, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path, header: Header) -> Iterator[Callable[[object], None]]:
    # The lightest level, since a backup shares the processor with calls.
    with replacing(path) as file, gzip.GzipFile("", "wb", 1, file) as packed:

        def write(line: object) -> None:
            packed.write(to_json(line, bytes_mode="base64") + b"\n")

        write(header)
        yield write
        write(END)


def checked_header(path: Path) -> Header:
    """Reads to the end, where gzip has its checksum."""
    if not is_backup(path):
        raise Unusable(f"{path} is not a file that `voicehook backup` made. If it has been unpacked, gzip it again.")
    try:
        with gzip.open(path) as file:
            last = from_json(file.readline())
            if last["version"] > VERSION:
                raise Unusable(f"{path} was made by a newer Voicehook. Upgrade this one first.")
            header = Header.model_validate(last)
            for line in file:
                last = line
        if last != to_json(END) + b"\n":
            raise EOFError
    except EOFError:
        raise Unusable(f"{path} is cut short: its end is missing. Copy it again.") from None
    except (gzip.BadGzipFile, zlib.error, ValidationError, ValueError, KeyError, TypeError):
        raise Unusable(f"{path} is damaged. Copy it again.") from None
    return header


def tables(path: Path) -> Iterator[tuple[Heading, Iterator[Row]]]:
    """Each table's rows must be read before the next table is asked for."""
    with gzip.open(path) as file:
        file.readline()

        def next_line() -> Row | Heading | None:
            try:
                line = from_json(file.readline())
                return line if isinstance(line, list) else None if line == END else Heading.model_validate(line)
            except ValueError:
                raise Unusable(f"{path} has a line that `voicehook backup` did not write.") from None

        line = next_line()

        def rows() -> Iterator[Row]:
            nonlocal line
            while isinstance(line := next_line(), list):
                yield line

        while isinstance(line, Heading):
            yield line, rows()
