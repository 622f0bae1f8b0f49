"""Writing a backup."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import BinaryField, Field, JSONField, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from voicehook.backup import archive, schema
from voicehook.encrypted import EncryptedField, decrypt
from voicehook.refusal import Refusal

ROWS_AT_ONCE = 200


@dataclass
class Taken:
    path: Path
    rows: int = 0
    unreadable_secrets: int = 0  # encrypted under a key other than the one in the file


def dated_name(prefix: str = "voicehook") -> str:
    return f"{prefix}-{timezone.now():%Y-%m-%d-%H%M%S}.jsonl.gz"


def take_backup(path: Path) -> Taken:
    path = path / dated_name() if path.is_dir() else path
    if path.exists() and not (path.is_file() and archive.is_backup(path)):
        raise Refusal(409, "not_a_backup", f"{path} exists and is not a backup. Choose another name.")
    with _snapshot():
        return write_backup(path)


def write_backup(path: Path) -> Taken:
    """Inside a transaction. It migrates nothing, so it suits a database that an older server is using."""
    if not (migrations := schema.applied_migrations()):
        raise Refusal(404, "no_data", "This database is empty. Set VOICEHOOK_DATA and DATABASE_URL as for the server.")
    if unknown := schema.unknown_among(migrations):
        raise Refusal(409, "newer_data", f"A newer Voicehook, or another program, uses this database: {unknown}.")
    header = archive.Header(taken_at=timezone.now(), migrations=migrations, secret_key=settings.SECRET_KEY)
    taken = Taken(path)
    with archive.writing(path, header) as write:
        for name, table in sorted(schema.present_tables().items()):
            columns = schema.columns_of(table)
            write(archive.Heading(table=name, columns=list(columns), last_id=schema.last_id(table)))
            secrets = [place for place, field in enumerate(columns.values()) if isinstance(field, EncryptedField)]
            has_files = any(isinstance(field, BinaryField) for field in columns.values())
            rows = table._base_manager.order_by("pk").values_list(*map(_as_stored, columns.values()))
            for row in rows.iterator(1 if has_files else ROWS_AT_ONCE):
                write(row)
                taken.rows += 1
                taken.unreadable_secrets += sum(decrypt(row[place]) is None for place in secrets if row[place])
    return taken


def _as_stored(field: Field[Any, Any]) -> Cast | str:
    """Secrets stay encrypted, and JSON's null stays apart from SQL's."""
    return Cast(field.attname, TextField()) if isinstance(field, EncryptedField | JSONField) else field.attname


@contextlib.contextmanager
def _snapshot() -> Iterator[None]:
    """Not `atomic`, which on SQLite takes the write lock and would hold up every call."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            connection.connection.rollback()
