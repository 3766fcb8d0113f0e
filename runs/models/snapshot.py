"""Reading one state of the database with several statements."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection, transaction

_memo: ContextVar[dict[Any, Any] | None] = ContextVar("snapshot", default=None)


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the same state, no writer waits, and writing is an error.

    Inside another transaction it does nothing. It sets nothing on a PostgreSQL session, so it works
    behind a pool in transaction mode. `@snapshot()` decorates a function.
    """
    if connection.in_atomic_block:
        yield
        return
    with _sqlite_reader() if connection.vendor == "sqlite" else _postgresql_reader():
        _memo.set({})
        try:
            yield
        finally:
            _memo.set(None)


def snapshot_memo() -> dict[Any, Any] | None:
    """A place for what holds as long as the open snapshot does. None outside one."""
    return _memo.get()


@contextmanager
def _postgresql_reader() -> Iterator[None]:
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield


@contextmanager
def _sqlite_reader() -> Iterator[None]:
    """The settings make `atomic` take the write lock, which a reader must not."""
    database: Any = connection
    database.ensure_connection()
    usual, database.transaction_mode = database.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic():
            opened = database.connection
            opened.execute("PRAGMA query_only = ON")
            try:
                yield
            finally:
                opened.execute("PRAGMA query_only = OFF")
    finally:
        database.transaction_mode = usual
