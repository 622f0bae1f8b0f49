"""A backup's rows on their way into tables, on either database."""

import base64
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from django.db import connections
from django.db.models import BinaryField, CharField, Field, JSONField, TextField

from voicehook.backup import schema
from voicehook.backup.archive import Heading, Row
from voicehook.encrypted import EncryptedField, decrypt, encrypt

REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
NOT_FOR_JSONB = re.compile(r"(\\\\)|\\u0000|[\ud800-\udfff]")  # the first is a backslash, which may precede "u0000"


class Loader:
    def __init__(self, old_key: str, new_key: str) -> None:
        self._old_key, self._new_key = old_key, new_key
        self._database = connections["default"]  # not its proxy, which is slow enough to matter for each value
        self.rows = 0
        self.fitted = Counter[str]()  # for each column, the values that PostgreSQL could not hold as they were

    def load(self, table: schema.Table, heading: Heading, rows: Iterator[Row]) -> None:
        fields, quote = schema.columns_of(table), self._database.ops.quote_name
        prepared = self._prepared(rows, [self._reader(fields[column]) for column in heading.columns])
        into = f"{quote(heading.table)} ({', '.join(map(quote, heading.columns))})"
        with self._database.cursor() as cursor, self._database.wrap_database_errors:
            cursor.execute(f"DELETE FROM {quote(heading.table)}")  # a migration may have put rows there
            if self._database.vendor == "sqlite":
                marks = ", ".join("?" * len(heading.columns))
                # Past Django's cursor, which would keep every row in memory.
                self._database.connection.executemany(f"INSERT INTO {into} VALUES ({marks})", prepared)
            else:
                with cursor.copy(f"COPY {into} FROM STDIN") as copy:
                    for row in prepared:
                        copy.write_row(row)
        if heading.last_id:
            schema.set_last_id(table, heading.last_id)

    def _prepared(self, rows: Iterator[Row], readers: list[Callable[[Any], Any]]) -> Iterator[Row]:
        for row in rows:
            self.rows += 1
            yield [None if value is None else read(value) for read, value in zip(readers, row, strict=True)]

    def _reader(self, field: Field[Any, Any]) -> Callable[[Any], Any]:
        if isinstance(field, BinaryField):
            return base64.urlsafe_b64decode
        if isinstance(field, EncryptedField):
            return self._under_new_key
        if isinstance(field, CharField | TextField | JSONField):
            return str if self._database.vendor == "sqlite" else lambda text: self._fit(field, text)
        return lambda value: field.get_db_prep_save(field.to_python(value), self._database)

    def _under_new_key(self, stored: str) -> str:
        secret = None if self._old_key == self._new_key else decrypt(stored, self._old_key)
        return stored if secret is None else encrypt(secret, self._new_key)

    def _fit(self, field: Field[Any, Any], text: str) -> str:
        """SQLite takes a NUL, half a surrogate pair in JSON, and text beyond a column's length."""
        if not isinstance(field, JSONField):
            fitted = text.replace("\0", REPLACEMENT)[: field.max_length if isinstance(field, CharField) else None]
        elif "\\u" in text:
            text = json.dumps(json.loads(text), ensure_ascii=False)
            fitted = NOT_FOR_JSONB.sub(lambda found: found[1] or REPLACEMENT, text)
        else:
            return text
        if fitted != text:
            self.fitted[f"{field.model._meta.db_table}.{field.column}"] += 1
        return fitted
