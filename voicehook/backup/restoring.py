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
from psycopg.errors import LockNotAvailable
from tenacity import retry, retry_if_exception_cause_type, stop_after_delay, wait_fixed

from accounts.models import Account
from calls.restoring import stop_work_in_flight
from voicehook.backup import archive, schema
from voicehook.backup.archive import Header, Migration, Unusable
from voicehook.backup.loading import Loader
from voicehook.backup.taking import dated_name, write_backup
from voicehook.cluster import one_migration_at_a_time, runs_under_another_key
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
    key = header.secret_key if takes_key else settings.SECRET_KEY
    _require_freedom_to_use(key)
    loader, aside = Loader(header.secret_key, key), _unused(settings.DATA_FOLDER / dated_name("replaced"))
    with one_migration_at_a_time(), contextlib.ExitStack() as after_commit:
        if takes_key:
            key_file = after_commit.enter_context(archive.replacing(settings.DATA_FOLDER / "secret_key"))
            key_file.write(header.secret_key.encode())
            key_file.flush()  # a full disk must show before the commit
        try:
            # Inside a transaction, SQLite can neither stop checking keys nor, while it checks, alter a table.
            with connection.constraint_checks_disabled(), transaction.atomic(), contextlib.ExitStack() as on_failure:
                on_failure.callback(aside.unlink, missing_ok=True)
                _clear(aside if replace else None)
                _fill(path, header, loader)
                if loader.fitted and not fit:
                    raise _does_not_fit(loader.fitted)
                _migrate(MigrationLoader(connection).graph.leaf_nodes())
                stop_work_in_flight(header.taken_at)
                connection.check_constraints()
                on_failure.pop_all()
        except Error as error:
            # Only the first line, as the others quote rows.
            raise Unusable(f"The database said: {str(error).splitlines()[0].rstrip('.')}.") from None
    empty_write_ahead_log()
    return Restored(header, loader.rows, loader.fitted, aside if aside.exists() else None, takes_key)


def _require_freedom_to_use(key: str) -> None:
    is_new = key != settings.SECRET_KEY
    other_way = "With --keep-key, the key stays, and browsers, push devices and webhooks must be set up again."
    if is_new and read_environment().secret_key:
        advice = "Set it to the `secret_key` in the file's first line, or unset it."
        raise Unusable(f"The backup was made under another key than VOICEHOOK_SECRET_KEY. {advice} {other_way}")
    if runs_under_another_key(key) or (is_new and _serves_this_folder()):
        advice = other_way if is_new else "Or run this with its VOICEHOOK_SECRET_KEY and VOICEHOOK_DATA."
        raise Unusable(f"A server is running under another secret key. Stop it and its workers first. {advice}")


def _serves_this_folder() -> bool:
    with contextlib.suppress(Timeout), FileLock(settings.DATA_FOLDER / "server.lock", timeout=0):
        return False
    return True


def _clear(aside: Path | None) -> None:
    """What belongs to accounts goes only after it is saved as `aside`."""
    if unknown := schema.unknown_among(schema.applied_migrations()):
        raise Unusable(f"A newer Voicehook, or another program, uses this database ({unknown}). Take an empty one.")
    if not (tables := schema.present_tables()):
        return
    accounts = tables.get(Account._meta.db_table)
    names, is_sqlite = [connection.ops.quote_name(name) for name in tables], connection.vendor == "sqlite"
    if not is_sqlite:  # so that nothing is written between setting the data aside and dropping it
        _lock(names)
    if accounts and accounts._base_manager.exists():
        if not aside:
            raise Unusable(
                "This installation has accounts. With --replace, all that it holds is set aside in a backup."
            )
        write_backup(aside)
    with connection.cursor() as cursor:
        for name in names:
            cursor.execute(f"DROP TABLE {name}" if is_sqlite else f"DROP TABLE {name} CASCADE")
    MigrationRecorder(connection).flush()


@retry(
    retry=retry_if_exception_cause_type(LockNotAvailable), wait=wait_fixed(0.2), stop=stop_after_delay(60), reraise=True
)
@transaction.atomic
def _lock(tables: list[str]) -> None:
    """A request may hold one table and wait for another. Letting go of all is what keeps that from a deadlock."""
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL lock_timeout = '100ms'; LOCK TABLE {', '.join(tables)}; SET LOCAL lock_timeout = 0")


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
