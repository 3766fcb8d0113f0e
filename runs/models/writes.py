"""Writes that need not be waited for: sent with the next statement, or made after the reply."""

import fcntl
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import OperationalError, connection

from runs.outages import is_contention

_Held = list[tuple[str, Sequence[Any]]]
_held: ContextVar[_Held | None] = ContextVar("held", default=None)
_threads_turn = threading.Lock()
#: Processes forked after this share it.
_processes_turn = tempfile.TemporaryFile()  # noqa: SIM115
_later = ThreadPoolExecutor(1)


def write(statement: str, params: Sequence[Any] = ()) -> None:
    """Runs a statement whose result is not needed."""
    if (held := _held.get()) is not None:
        held.append((statement, params))
    else:
        with connection.cursor() as cursor:
            cursor.execute(statement, params)


@contextmanager
def combined() -> Iterator[None]:
    """Inside, PostgreSQL gets each `write` in one message with the next statement of another kind.

    Use it inside a transaction: a write's error is raised by that later statement.
    """
    if connection.vendor != "postgresql":
        yield
        return
    token = _held.set([])
    try:
        with connection.execute_wrapper(_after_held):
            yield
            send_held()
    finally:
        _held.reset(token)


def send_held() -> None:
    if held := _held.get():
        with connection.cursor() as cursor:
            cursor.execute(*held.pop())


def _after_held(
    execute: Callable[..., Any], statement: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    held = _held.get()
    if not held or many or params is None:
        send_held()
        return execute(statement, params, many, context)
    statements, values = zip(*held, (statement, params), strict=True)
    held.clear()
    result = execute("; ".join(statements), [one for some in values for one in some], many, context)
    while context["cursor"].nextset():
        pass
    return result


@contextmanager
def in_turn() -> Iterator[None]:
    """Around a short transaction that many threads make. SQLite's own writers poll for their turn
    with pauses, in which the database stands idle. These are woken when it comes."""
    if connection.vendor != "sqlite" or not _threads_turn.acquire(timeout=1):
        yield
        return
    try:
        fcntl.lockf(_processes_turn, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.lockf(_processes_turn, fcntl.LOCK_UN)
        _threads_turn.release()


def without_waiting(update: Callable[[], object]) -> None:
    """For what a reader notes in passing. If SQLite has a writer, a thread makes it afterwards."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        update()
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 0")
        try:
            update()
        except OperationalError as error:
            if not is_contention(error):
                raise
            _later.submit(_and_close, update)
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


def _and_close(update: Callable[[], object]) -> None:
    try:
        update()
    finally:
        connection.close()
