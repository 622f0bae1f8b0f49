"""SQLite zeroes what is deleted, but its write-ahead log still holds the pages as they were."""

import contextlib
import sqlite3

from django.db import connection

PATIENCE_S = 0.2  # writers wait meanwhile


def empty_write_ahead_log() -> None:
    """It gives way to a long reader, such as a backup. The hourly clean-up tries again."""
    if connection.vendor == "sqlite":
        with contextlib.closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=PATIENCE_S)) as brief:
            brief.execute("PRAGMA wal_checkpoint(TRUNCATE)")
