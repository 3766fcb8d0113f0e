"""The tables as they were after given migrations, and what the two databases do differently."""

from collections.abc import Collection, Generator
from contextlib import closing
from typing import Any

import psycopg
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import AutoField, Model

APP = "runs"
#: Links to Django's groups and permissions, which nothing uses.
_UNUSED = ("runs_user_groups", "runs_user_user_permissions")

#: The archive's type for each kind of field. A new kind needs a line here and in the docs.
_TYPES = {
    "AutoField": "integer",
    "BigAutoField": "integer",
    "BigIntegerField": "integer",
    "IntegerField": "integer",
    "SmallIntegerField": "integer",
    "FloatField": "number",
    "BooleanField": "boolean",
    "CharField": "text",
    "TextField": "text",
    "JSONField": "json",
    "DateTimeField": "time",
    "BinaryField": "bytes",
}


def applied_migrations() -> list[str]:
    applied = MigrationLoader(connection).applied_migrations
    return sorted(name for app, name in applied if app == APP)


def known_migrations() -> set[str]:
    return {name for app, name in MigrationLoader(None).graph.nodes if app == APP}


def models_after(migrations: Collection[str]) -> dict[str, type[Model]]:
    """Every model of the app, by table."""
    state = MigrationLoader(None).project_state([(APP, name) for name in migrations])
    models = state.apps.get_app_config(APP).get_models(include_auto_created=True)
    return {one._meta.db_table: one for one in models if one._meta.db_table not in _UNUSED}


def columns_of(model: type[Model]) -> dict[str, str]:
    return {str(field.column): _type_of(field) for field in model._meta.concrete_fields}


def existing_tables() -> list[str]:
    return [name for name in connection.introspection.table_names() if name.startswith(f"{APP}_")]


def rows_of(model: type[Model]) -> Generator[tuple[Any, ...], None, None]:
    """One row in memory at a time, since a single one can hold a whole upload."""
    selected = [
        f'CAST("{name}" AS text)' if kind == "json" else f'"{name}"'
        for name, kind in columns_of(model).items()
    ]
    meta = model._meta
    query = f'SELECT {", ".join(selected)} FROM "{meta.db_table}" ORDER BY "{meta.pk.column}"'
    with connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            with closing(connection.connection.execute(query)) as rows:
                yield from rows
        else:
            with psycopg.Cursor(connection.connection) as cursor:
                yield from cursor.stream(query.encode(), binary=True)


def last_id_of(model: type[Model]) -> int | None:
    meta = model._meta
    if not isinstance(meta.pk, AutoField):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT MAX(seq) FROM sqlite_sequence WHERE name = %s", [meta.db_table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))",
                [meta.db_table, meta.pk.column],
            )
        return cursor.fetchone()[0] or None


def set_last_id(model: type[Model], last_id: int) -> None:
    meta = model._meta
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [meta.db_table, last_id])
        else:
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
                [meta.db_table, meta.pk.column, last_id],
            )


def _type_of(field: Any) -> str:
    if field.is_relation:
        if field.related_model._meta.app_label != APP:
            raise TypeError(f"{field} refers to a table that backups leave out.")
        return _type_of(field.target_field)
    if (kind := field.get_internal_type()) not in _TYPES:
        raise TypeError(f"Backups cannot hold {field}: add {kind} to runs.backup.tables._TYPES.")
    return _TYPES[kind]
