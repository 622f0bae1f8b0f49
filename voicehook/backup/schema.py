"""The tables as the migrations describe them, so that a backup needs no list of models and outlives them."""

from collections.abc import Collection
from typing import Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import AutoField, Field, Model

from voicehook.backup.archive import Migration

Table = type[Model]


def applied_migrations() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def unknown_among(migrations: Collection[Migration]) -> str:
    loader = MigrationLoader(None)
    known = {*loader.disk_migrations, *(old for each in loader.disk_migrations.values() for old in each.replaces)}
    return ", ".join(f"{app}.{name}" for app, name in migrations if (app, name) not in known)


def newest_of(migrations: Collection[Migration]) -> list[Migration]:
    """The targets that lead to just these, also where a later release has squashed some of them."""
    loader = MigrationLoader(None)
    squashed = {old for key, squash in loader.replacements.items() if key in migrations for old in squash.replaces}
    wanted = set(migrations) - squashed
    graph = (
        loader.graph if wanted <= loader.graph.nodes.keys() else MigrationLoader(None, replace_migrations=False).graph
    )
    return sorted(node for node in wanted if not any(child.key in wanted for child in graph.node_map[node].children))


def present_tables() -> dict[str, Table]:
    """As they are in the database now, which may be behind this release."""
    loader = MigrationLoader(connection)
    state = loader.project_state([node for node in loader.graph.nodes if node in loader.applied_migrations])
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


def columns_of(table: Table) -> dict[str, Field[Any, Any]]:
    return {str(field.column): field for field in table._meta.local_concrete_fields if not field.generated}


def last_id(table: Table) -> int | None:
    if not isinstance(table._meta.pk, AutoField):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table._meta.db_table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", _counter(table))
        return cursor.fetchone()[0] or None


def set_last_id(table: Table, last: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table._meta.db_table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [*_counter(table), last])


def _counter(table: Table) -> list[str]:
    return [table._meta.db_table, str(table._meta.pk.column)]
