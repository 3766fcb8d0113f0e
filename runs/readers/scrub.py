"""Takes passwords out of an upload, whatever its format, before anything is read or stored."""

import codecs
import re
import sqlite3
from typing import Any

from benchdash_agent.passwords import (
    BINARY_STARTS,
    MASK,
    is_binary,
    names_a_password,
    remove_passwords,
)
from runs.limits import MIB, Limits
from runs.memory import Budget, decoded_size
from runs.problems import LimitExceeded, Refusal
from runs.readers.archives import Allowance, is_packed, members, repack
from runs.readers.sqlite_file import SqliteFile, is_sqlite, quoted
from runs.readers.text import encoding_of

# PowerShell's `>>` appends UTF-16 to a file in any encoding, and the readers read that too.
_WIDE_STRETCH = re.compile(r"(?:[^\0]\0){8,}+")
_BLOCK = MIB
#: More bytes than `remove_passwords` looks at on either side of a line.
_CONTEXT = 10_000
_PER_LINE, _DATABASE_COPIES = 200, 5
_SQLITE_HEADER = 100
#: Enough for the reader to tell what it was, and too little to hold any content.
_KEPT_OF_DAMAGED = 10
#: Logs have terminal codes, and NULs where a file was truncated while it was being written.
_IN_TEXT = b"\0\a\b\t\n\f\r\x1b" + bytes(range(32, 256))
_MOST_CONTROLS = 0.005


def scrub(data: bytes, limits: Limits) -> bytes:
    """The upload without passwords: the very same bytes if it had none.

    Equal input gives equal output, and scrubbing that again changes nothing. In an archive, a
    binary file that no reader takes is kept whole.
    """
    return _scrubbed(data, Allowance(limits, Budget(limits, len(data))), 1)


def scrub_attachment(data: bytes, limits: Limits) -> bytes:
    """As `scrub`, for a part that no reader takes for a log. Binary files in it are kept whole."""
    return _scrubbed(data, Allowance(limits, Budget(limits, len(data))), 1, keeps_binary=True)


def _is_kept(data: bytes, is_attachment: bool) -> bool:
    """Whether it is binary. No reader takes an attachment, so fewer control characters will do."""
    if not (is_attachment or is_binary(data)):
        return False
    start = data[:4096]
    if (encoding := encoding_of(start)).startswith(("utf-16", "utf-32")):
        start = start.decode(encoding, "replace").encode()
    return data.startswith(BINARY_STARTS) or all(
        len(some.translate(None, _IN_TEXT)) > _MOST_CONTROLS * len(some) for some in (start, data)
    )


def _scrubbed(data: bytes, allowance: Allowance, level: int, keeps_binary: bool = False) -> bytes:
    if is_packed(data):
        return _archive(data, allowance, level, keeps_binary)
    if is_sqlite(data):
        allowance.memory.check(_DATABASE_COPIES * len(data))
        try:
            return _database(data, allowance.memory)
        except sqlite3.Error:
            pass  # No reader can use it either, so it may as well be treated as text.
    elif (keeps_binary or level > 1) and _is_kept(data, keeps_binary):
        return data
    return _text(data, allowance.memory)


def _archive(data: bytes, allowance: Allowance, level: int, keeps_binary: bool) -> bytes:
    changed = {}
    for position, member in enumerate(members(data, allowance, level)):
        try:
            cleaned = _scrubbed(member.data, allowance, level + 1, keeps_binary)
        except LimitExceeded:
            raise
        except Refusal:
            # Part of a damaged archive may still be legible, and cannot be cleaned.
            cleaned = member.data[:_KEPT_OF_DAMAGED]
        if cleaned != member.data or member.problem:
            allowance.memory.take(len(cleaned))
            changed[position] = cleaned
    repacked = repack(data, changed, allowance.limits, allowance.memory) if changed else data
    return data if repacked == data else repacked


def _text(data: bytes, memory: Budget) -> bytes:
    """Every byte but those of a password is kept, even where it is invalid in its encoding."""
    encoding = encoding_of(data[:4096])  # The start shows whether it is UTF-16 or UTF-32.
    if encoding.startswith(("utf-16", "utf-32")):
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
        memory.check(_cleaning_size(data))
        decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
        try:
            text = decoder.decode(data)
        except UnicodeDecodeError:
            return _narrow_text(data, memory)
        cleaned = remove_passwords(text)
        if cleaned != text:
            data = cleaned.encode(encoding, "surrogatepass") + decoder.getstate()[0]
        # A shell may have appended to it in UTF-8.
        return _narrow_text(data, memory, has_wide_stretches=False)
    return _narrow_text(data, memory)


def _cleaning_size(data: bytes) -> int:
    lines = max(data.count(b"\n"), data.count(b"\r"))
    return 3 * decoded_size(data) + 2 * len(data) + _PER_LINE * lines


def _narrow_text(data: bytes, memory: Budget, *, has_wide_stretches: bool = True) -> bytes:
    """Cleans a block of lines at a time, each with the text around it, which is cut off again."""
    pieces: list[bytes | memoryview] = []
    start = done = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        before, after = data[max(start - _CONTEXT, 0) : start], data[end : end + _CONTEXT]
        window = data[start - len(before) : end + len(after)]
        memory.check(_cleaning_size(window))
        if (cleaned := _cleaned(window, has_wide_stretches)) is not window:
            memory.check(2 * len(data))
            cleaned = cleaned.split(b"\n", before.count(b"\n"))[-1]
            if after:
                cleaned = cleaned.rsplit(b"\n", after.count(b"\n") + 1)[0] + b"\n"
            if cleaned != data[start:end]:
                pieces += [memoryview(data)[done:start], cleaned]
                done = end
        start = end
    return b"".join([*pieces, memoryview(data)[done:]]) if pieces else data


def _cleaned(data: bytes, has_wide_stretches: bool) -> bytes:
    text = data.decode(errors="surrogateescape")
    cleaned = remove_passwords(text)
    if has_wide_stretches and "\0" in cleaned:
        cleaned = _WIDE_STRETCH.sub(
            lambda wide: "\0".join(remove_passwords(wide[0][::2])) + "\0", cleaned
        )
    return data if cleaned == text else cleaned.encode(errors="surrogateescape")


def _database(data: bytes, memory: Budget) -> bytes:
    with SqliteFile(data) as file:
        edits = _edits(file)
        # The bytes of deleted and rewritten rows stay in the file until it is rebuilt.
        if not edits and b"pass" not in data.lower() and _narrow_text(data, memory) is data:
            return data
        execute = file.connection.execute
        for pragma in (
            "secure_delete = ON",
            "temp_store = MEMORY",
            "ignore_check_constraints = ON",
        ):
            execute(f"PRAGMA {pragma}")
        for (name,) in execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            execute(f"DROP TRIGGER {quoted(str(name))}")
        for statement, values in edits:
            execute(statement, values)
        if _edits(file):
            raise sqlite3.DatabaseError("some rows cannot be rewritten")
        execute("VACUUM")
        rebuilt = file.connection.serialize()
    # The header counts the times that the file was written.
    return data if rebuilt[_SQLITE_HEADER:] == data[_SQLITE_HEADER:] else rebuilt


def _edits(file: SqliteFile) -> list[tuple[str, tuple[str, int]]]:
    return [
        (f"UPDATE {quoted(table)} SET {quoted(column)} = ? WHERE _rowid_ = ?", (value, row_id))
        for table in file.tables()
        for row_id, row in file.rows(table)
        for column, value in _changed_cells(row).items()
    ]


def _changed_cells(row: dict[str, Any]) -> dict[str, str]:
    """HammerDB's databases of settings have a row for each, with its name and then its value."""
    changed = {}
    previous: Any = None
    for column, value in row.items():
        is_named = isinstance(previous, str) and names_a_password(previous)
        if (is_named or names_a_password(column)) and value not in (None, "", MASK):
            changed[column] = MASK
        elif isinstance(value, str) and (cleaned := remove_passwords(value)) != value:
            changed[column] = cleaned
        previous = value
    return changed
