"""What the processes that share a PostgreSQL database agree on as they start."""

import contextlib
import os
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.utils.crypto import salted_hmac
from filelock import FileLock

from voicehook.health import check_database

MIGRATION_LOCK = 0x766F696365
NAME_PREFIX = "voicehook key "


@contextlib.contextmanager
def one_migration_at_a_time() -> Iterator[None]:
    """The file lock holds within a data folder, and also keeps a starting process from reading its secret key."""
    with FileLock(settings.DATA_FOLDER / "setup.lock"), contextlib.ExitStack() as held:
        if connection.vendor == "postgresql":
            cursor = held.enter_context(connection.cursor())
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            held.callback(cursor.execute, "SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
        yield


def require_shared_key() -> None:
    """Before the first query. Each connection is named after the key, so only processes that still run count."""
    if connection.vendor != "postgresql":
        return
    os.environ["PGAPPNAME"] = _name_under(settings.SECRET_KEY)
    check_database()
    is_refused = runs_under_another_key(settings.SECRET_KEY)
    connection.close()
    if is_refused:
        raise ImproperlyConfigured(
            "A server or worker with another secret key uses this database, so invites and sign-ins would work on "
            "only one of them. Give all the same VOICEHOOK_SECRET_KEY. To change the key, stop them all first."
        )


def runs_under_another_key(key: str) -> bool:
    """Whether a server or worker does. SQLite cannot tell."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT application_name FROM pg_stat_activity WHERE datname = current_database()")
        return any(name and name.startswith(NAME_PREFIX) and name != _name_under(key) for (name,) in cursor)


def _name_under(key: str) -> str:
    return NAME_PREFIX + salted_hmac("cluster", "", key, algorithm="sha256").hexdigest()[:8]
