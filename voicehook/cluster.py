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
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_FOLDER / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def require_shared_key() -> None:
    """Before the first query. Each connection is named after the key, so only processes that still run count."""
    if connection.vendor != "postgresql":
        return
    name = os.environ["PGAPPNAME"] = NAME_PREFIX + salted_hmac("cluster", "", algorithm="sha256").hexdigest()[:8]
    check_database()
    with connection.cursor() as cursor:
        cursor.execute("SELECT application_name FROM pg_stat_activity WHERE datname = current_database()")
        names = {other for (other,) in cursor.fetchall() if other and other.startswith(NAME_PREFIX)}
    connection.close()
    if names - {name}:
        raise ImproperlyConfigured(
            "A server or worker with another secret key uses this database, so invites and sign-ins would work on "
            "only one of them. Give all the same VOICEHOOK_SECRET_KEY. To change the key, stop them all first."
        )
