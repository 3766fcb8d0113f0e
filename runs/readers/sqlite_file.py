"""An untrusted SQLite file, opened in memory so that nothing in it can run or grow."""

import sqlite3
from collections.abc import Iterator
from typing import Any, Self

_STEPS_PER_CHECK = 1000
#: Reading or copying a byte takes well under one step of SQLite's virtual machine.
_STEPS_PER_BYTE = 20
#: Text may double when it is decoded, and a column added later has a value in no row's bytes.
_GROWTH = 4


def is_sqlite(data: bytes) -> bool:
    return data.startswith(b"SQLite format 3\0")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqliteFile:
    """Offers ordinary tables only. What is wrong with the file is raised as `sqlite3.Error`."""

    def __init__(self, data: bytes) -> None:
        self._checks_left = 100 + len(data) * _STEPS_PER_BYTE // _STEPS_PER_CHECK
        self._bytes_left = len(data) * _GROWTH
        self.connection = sqlite3.connect(":memory:", isolation_level=None)
        # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
        self.connection.deserialize(data[:18] + b"\1\1" + data[20:])
        self.connection.text_factory = lambda text: text.decode(errors="replace")
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(len(data) * 2, 2**31 - 1))
        self.connection.set_progress_handler(self._is_over_step_limit, _STEPS_PER_CHECK)
        self.connection.execute("PRAGMA trusted_schema = OFF")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.connection.close()
        # SQLite's messages quote the schema, which `sqlite3` takes to be valid UTF-8.
        if isinstance(error, UnicodeDecodeError):
            raise sqlite3.DatabaseError("its schema is malformed") from error

    def tables(self) -> list[str]:
        """Views, virtual tables and computed columns would run the file's own code."""
        self.connection.execute("PRAGMA cell_size_check = ON")
        listed = self.connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        return [
            name
            for name, sql in listed.fetchall()
            if isinstance(name, str)
            and str(sql).upper().startswith("CREATE TABLE")
            and not name.startswith("sqlite_")
            and not any(
                hidden
                for *_, hidden in self.connection.execute(f"PRAGMA table_xinfo({quoted(name)})")
            )
        ]

    def rows(self, table: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's id and cells, in the order of writing."""
        cursor = self.connection.execute(f"SELECT _rowid_, * FROM {quoted(table)} ORDER BY 1")
        columns = [column[0] for column in cursor.description[1:]]
        for row_id, *cells in cursor:
            sizes = [len(cell) if isinstance(cell, str | bytes) else 1 for cell in cells]
            self._bytes_left -= sum(sizes)
            if self._bytes_left < 0:
                raise sqlite3.DataError("its rows hold more than the file does")
            yield row_id, dict(zip(columns, cells, strict=True))

    def _is_over_step_limit(self) -> bool:
        self._checks_left -= 1
        return self._checks_left < 0
