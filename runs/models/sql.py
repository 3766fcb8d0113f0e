"""Lookups, columns and statements for which the ORM is too slow or differs by database."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import orjson
import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import IntegrityError, connection, models, transaction
from psycopg.types.json import set_json_loads

from runs.models.writes import send_held, write

T = TypeVar("T")
M = TypeVar("M", bound=models.Model)

#: Rows from which PostgreSQL's COPY is quicker than one INSERT.
_COPY_FROM = 20
#: SQLite stores rows a quarter faster when one statement has so many.
_SQLITE_BATCH = 500


# For `fetch`, whose rows do not pass through their fields.
set_json_loads(orjson.loads)


class JSONField(models.JSONField):
    """For whole values that may hold users' numbers, so that both databases read alike.

    PostgreSQL's jsonb writes 1e22 out in digits, and a backup carries those to SQLite. Python's
    json reads them as an integer of over 64 bits, which orjson cannot write. orjson reads a float.
    """

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return None if value is None else orjson.loads(value)

    def deconstruct(self) -> Any:
        """The column is Django's own. Told of another class, SQLite would copy the whole table."""
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.JSONField", args, kwargs


class Among(models.Lookup):
    """`Among(F("bucket"), ids)`: like `__in`, for any number of integers or texts."""

    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        listed = orjson.dumps(self.rhs).decode()
        return f"{column} IN (SELECT value FROM json_each(%s))", (*params, listed)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        if self.rhs and isinstance(self.rhs[0], int):
            listed = "{" + orjson.dumps(self.rhs).decode()[1:-1] + "}"
            return f"{column} = ANY(%s)", (*params, listed)
        return f"{column} = ANY(%s)", (*params, list(self.rhs))

    def get_prep_lookup(self) -> Any:
        return tuple(self.rhs)


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def fetch(rows: models.QuerySet[Any, tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """`list(rows)` for a `values_list`. From PostgreSQL it comes in binary, decoded in C."""
    if connection.vendor != "postgresql":
        return list(rows)
    try:
        return query(*rows.query.sql_with_params())
    except EmptyResultSet:
        return []


def query(statement: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The rows as the driver gives them: JSON is decoded by PostgreSQL's, and text in SQLite's."""
    with in_binary(), connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall()


@contextmanager
def in_binary() -> Iterator[None]:
    """Inside, values go to and from PostgreSQL in binary. Django spells them out in the text of the
    statement, which for a large one takes twice as long as storing it."""
    if connection.vendor != "postgresql":
        yield
        return
    send_held()
    with connection.execute_wrapper(_with_binary_cursor):
        yield


def _with_binary_cursor(
    execute: Callable[..., Any], statement: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    # Django's wrapper stays, to log the query and translate errors.
    context["cursor"].cursor = cursor = psycopg.Cursor(connection.connection)
    cursor.format = psycopg.pq.Format.BINARY
    return execute(statement, params, many, context)


@cache
def _fields_of(model: type[models.Model], deferred: tuple[str, ...]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field.name not in deferred]


@cache
def columns_of(model: type[models.Model], deferred: tuple[str, ...] = ()) -> str:
    table = model._meta.db_table
    return ", ".join(f'{table}."{field.column}"' for field in _fields_of(model, deferred))


def instance_from(model: type[M], row: Iterator[Any], deferred: tuple[str, ...] = ()) -> M:
    """Takes the values of `columns_of(model, deferred)` from the row."""
    fields, values = _fields_of(model, deferred), []
    for field, value in zip(fields, row, strict=False):
        if isinstance(field, models.JSONField) and isinstance(value, str):
            value = orjson.loads(value)
        elif isinstance(value, datetime) and not value.tzinfo:
            value = value.replace(tzinfo=UTC)
        values.append(value)
    return model.from_db(connection.alias, [field.attname for field in fields], values)


def rows_by_key(
    model: type[models.Model], columns: str, keys: Sequence[bytes]
) -> Iterator[tuple[Any, ...]]:
    """`columns` of the rows whose `key` is one of these."""
    select = f'SELECT {columns} FROM {model._meta.db_table} WHERE "key"'
    for some in chunks(sorted(keys), 5000):
        with connection.cursor() as cursor:
            if cursor.db.vendor == "postgresql":
                listed = ",".join(["\\\\x" + key.hex() for key in some])
                cursor.execute(f"{select} = ANY(%s::bytea[])", ["{" + listed + "}"])
            else:
                cursor.execute(f"{select} IN ({_marks(len(some))})", some)
            rows = cursor.fetchall()
        yield from rows


def run_with_key(key: bytes) -> dict[bytes, int]:
    """{key: id} of the run that has this key or else this alias; empty if there is none."""
    with connection.cursor() as cursor:
        cursor.execute(
            'SELECT 0, id FROM runs_run WHERE "key" = %s '
            'UNION ALL SELECT 1, run_id FROM runs_alias WHERE "key" = %s',
            [key, key],
        )
        found = cursor.fetchall()
    return {key: min(found)[1]} if found else {}


def stored_keys(wanted: Mapping[type[models.Model], Sequence[bytes]]) -> set[bytes]:
    """Those of a few keys that are in their tables, found with one statement."""
    selects = [
        f'SELECT "key" FROM {model._meta.db_table} WHERE "key" IN ({_marks(len(keys))})'
        for model, keys in wanted.items()
    ]
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(selects), _flat(wanted.values()))
        return {key for (key,) in cursor.fetchall()}


def insert(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    *,
    ignore_conflicts: bool = False,
) -> None:
    """Inserts plain tuples. Times go through `time_adapter` and JSON through `db_json` first."""
    if not rows:
        return
    table, one = _table(model, tuple(columns)), f"({_marks(len(columns))})"
    tail = " ON CONFLICT DO NOTHING" if ignore_conflicts else ""
    if connection.vendor == "sqlite":
        # What is left over goes row by row, so that there are only two statements to prepare.
        whole = len(rows) - len(rows) % _SQLITE_BATCH
        with connection.cursor() as cursor:
            if whole:
                values = ", ".join([one] * _SQLITE_BATCH)
                batches = [_flat(some) for some in chunks(rows[:whole], _SQLITE_BATCH)]
                cursor.executemany(f"INSERT INTO {table} VALUES {values}{tail}", batches)
            if rest := rows[whole:]:
                cursor.executemany(f"INSERT INTO {table} VALUES {one}{tail}", rest)
    elif len(rows) < _COPY_FROM or not _copied(table, rows, ignore_conflicts):
        for some in chunks(rows, 1000):
            write(f"INSERT INTO {table} VALUES {', '.join([one] * len(some))}{tail}", _flat(some))


def insert_many(
    model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Like `insert`, but PostgreSQL stores the first rows while `rows` still makes the later."""
    if connection.vendor == "postgresql":
        _copied(_table(model, tuple(columns)), rows, may_conflict=False)
    else:
        insert(model, columns, list(rows))


def insert_keyed(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> dict[bytes, int]:
    """Like `insert`, and returns the rows' ids by their `key`."""
    if len(rows) > 1:
        insert(model, columns, rows)
        return dict(rows_by_key(model, '"key", id', [row[columns.index("key")] for row in rows]))
    table, marks = _table(model, tuple(columns)), _marks(len(columns))
    with connection.cursor() as cursor:
        cursor.execute(f'INSERT INTO {table} VALUES ({marks}) RETURNING "key", id', rows[0])
        return dict(cursor.fetchall())


def time_adapter() -> Callable[[datetime | None], Any]:
    return connection.ops.adapt_datetimefield_value


def db_times(times: list[datetime | None]) -> Sequence[datetime | str | None]:
    """As `time_adapter`, for a whole column. SQLite keeps text in UTC, without the zone."""
    if connection.vendor != "sqlite":
        return times
    return [time and str(time.astimezone(UTC)).removesuffix("+00:00") for time in times]


def db_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _flat(rows: Iterable[Sequence[Any]]) -> list[Any]:
    return list(chain.from_iterable(rows))


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)


@cache
def _table(model: type[models.Model], columns: tuple[str, ...]) -> str:
    """Plain SQL applies no field's default, so only what starts as null may be left out."""
    for field in model._meta.concrete_fields:
        if field.column in columns or isinstance(field, models.AutoField):
            continue
        if not field.null or field.has_default() or getattr(field, "auto_now_add", False):
            raise TypeError(f"Add {field.column} to the columns given for {model.__name__}.")
    return f"""{model._meta.db_table} ("{'", "'.join(columns)}")"""


def _copied(table: str, rows: Iterable[Sequence[Any]], may_conflict: bool) -> bool:
    """False, with nothing inserted, after a conflict that was allowed for: COPY cannot skip one."""
    send_held()
    try:
        with (
            transaction.atomic(savepoint=may_conflict),
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)
    except IntegrityError:
        if not may_conflict:
            raise
        return False
    return True
