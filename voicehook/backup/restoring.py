"""Putting a backup in place of what the database holds, in one transaction.

The tables are built as they were when it was taken, filled, and then migrated like any other database.
"""

import contextlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import Error, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock, Timeout

from accounts.models import Account
from calls.restoring import stop_work_in_flight
from voicehook.backup import archive, schema
from voicehook.backup.archive import Header, Migration, Unusable
from voicehook.backup.loading import Loader
from voicehook.backup.taking import dated_name, write_backup
from voicehook.environment import read_environment
from voicehook.scrubbing import empty_write_ahead_log


@dataclass
class Restored:
    header: Header
    rows: int
    fitted: Counter[str]
    replaced: Path | None  # a backup of what was there
    took_key: bool


def restore(path: Path, *, replace: bool = False, keep_key: bool = False, fit: bool = False) -> Restored:
    header = archive.checked_header(path)
    if unknown := schema.unknown_among(header.migrations):
        raise Unusable(f"{path} was made by a newer Voicehook, which has {unknown}. Upgrade this one first.")
    takes_key = header.secret_key != settings.SECRET_KEY and not keep_key
    loader = Loader(header.secret_key, header.secret_key if takes_key else settings.SECRET_KEY)
    with FileLock(settings.DATA_FOLDER / "setup.lock"), contextlib.ExitStack() as after_commit:
        if takes_key:
            _require_freedom_to_change_key()
            key_file = after_commit.enter_context(archive.replacing(settings.DATA_FOLDER / "secret_key"))
            key_file.write(header.secret_key.encode())
            key_file.flush()  # a full disk must show before the commit
        try:
            # Inside a transaction, SQLite can neither stop checking keys nor, while it checks, alter a table.
            with connection.constraint_checks_disabled(), transaction.atomic():
                replaced = _clear(replace=replace)
                _fill(path, header, loader)
                if loader.fitted and not fit:
                    raise _does_not_fit(loader.fitted)
                _migrate(MigrationLoader(connection).graph.leaf_nodes())
                stop_work_in_flight(header.taken_at)
                connection.check_constraints()
        except Error as error:
            # Only the first line, as the others quote rows.
            raise Unusable(f"The database said: {str(error).splitlines()[0].rstrip('.')}.") from None
    empty_write_ahead_log()
    return Restored(header, loader.rows, loader.fitted, replaced, takes_key)


def _require_freedom_to_change_key() -> None:
    other_way = "With --keep-key, the key stays, and browsers, push devices and webhooks must be set up again."
    if read_environment().secret_key:
        advice = "Set it to the `secret_key` in the file's first line, or unset it."
        raise Unusable(f"The backup was made under another key than VOICEHOOK_SECRET_KEY. {advice} {other_way}")
    if _is_served():
        advice = "Stop it and its workers first."
        raise Unusable(f"A server is running under another secret key than the backup's. {advice} {other_way}")


def _is_served() -> bool:
    try:
        with FileLock(settings.DATA_FOLDER / "server.lock", timeout=0), connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                return False
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user"
            )
            return bool(cursor.fetchone()[0] > connection.pool.get_stats()["pool_size"])  # type: ignore[attr-defined]
    except Timeout:
        return True


def _clear(*, replace: bool) -> Path | None:
    if unknown := schema.unknown_among(schema.applied_migrations()):
        raise Unusable(f"A newer Voicehook, or another program, uses this database ({unknown}). Take an empty one.")
    if not (tables := schema.present_tables()):
        return None
    kept, accounts = None, tables.get(Account._meta.db_table)
    names, is_sqlite = [connection.ops.quote_name(name) for name in tables], connection.vendor == "sqlite"
    if accounts and accounts._base_manager.exists() and not replace:
        raise Unusable("This installation has accounts. With --replace, all that it holds is set aside in a backup.")
    with connection.cursor() as cursor:
        if not is_sqlite:  # so that nothing is written between setting the data aside and dropping it
            cursor.execute(f"LOCK TABLE {', '.join(names)}")
        if accounts and accounts._base_manager.exists():
            kept = write_backup(_unused(settings.DATA_FOLDER / dated_name("replaced"))).path
        for name in names:
            cursor.execute(f"DROP TABLE {name}" if is_sqlite else f"DROP TABLE {name} CASCADE")
    MigrationRecorder(connection).flush()
    return kept


def _unused(path: Path) -> Path:
    return _unused(path.with_name(path.name.replace(".", "+.", 1))) if path.exists() else path


def _fill(path: Path, header: Header, loader: Loader) -> None:
    _migrate(schema.newest_of(header.migrations))
    tables = schema.present_tables()
    for heading, rows in archive.tables(path):
        table = tables.pop(heading.table, None)
        if table is None or set(heading.columns) != set(schema.columns_of(table)):
            raise Unusable(f"{path} has a table {heading.table} that its migrations do not describe.")
        try:
            loader.load(table, heading, rows)
        except (ValidationError, ValueError, TypeError):
            raise Unusable(f"{path} has a row that cannot be one of {heading.table}.") from None
    if tables:
        raise Unusable(f"{path} lacks the table {min(tables)}.")
    connection.check_constraints()


def _migrate(targets: list[Migration]) -> None:
    def after_each(step: str, *_: object) -> None:
        if step == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()  # it alters no table that has checks pending

    MigrationExecutor(connection, after_each).migrate(targets)


def _does_not_fit(fitted: Counter[str]) -> Unusable:
    columns = ", ".join(f"{count} in {column}" for column, count in fitted.items())
    return Unusable(
        f"PostgreSQL cannot hold some texts, which have a NUL or broken character, or are too long: {columns}. "
        "With --fit, such a character becomes U+FFFD and a long text is cut."
    )
