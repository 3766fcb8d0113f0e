"""Removes passwords from a file of results, whatever it is packed in, before it is spooled."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import sqlite3
import tarfile
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import IO, Callable, Iterable

from benchdash_agent.files import encoding_of
from benchdash_agent.passwords import is_binary
from benchdash_agent.redaction import Redactor

_LARGEST_UNPACKED = 1024**3
_DEEPEST = 8
_OPENERS: dict[bytes, Callable[..., IO[bytes] | io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
DAMAGE = (
    OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, tarfile.TarError,
    zipfile.BadZipFile, sqlite3.Error,
)  # fmt: skip


def sanitise(content: bytes, redactor: Redactor, depth: int = 0) -> bytes:
    """The same bytes if they hold no password. What cannot be opened is left to the server."""
    try:
        if depth > _DEEPEST:
            return content
        if content.startswith(b"SQLite format 3\0"):
            return _database(content, redactor)
        for magic, opener in _OPENERS.items():
            if content.startswith(magic):
                unpacked = opener(io.BytesIO(content)).read(_LARGEST_UNPACKED)
                cleaned = sanitise(unpacked, redactor, depth + 1)
                whole = len(unpacked) < _LARGEST_UNPACKED
                return _gzip(cleaned) if whole and cleaned != unpacked else content
        if content[257:262] == b"ustar":
            return _tar(content, redactor, depth)
        if content.startswith(b"PK\x03\x04"):
            return _zip(content, redactor, depth)
        encoding = encoding_of(content)
        if encoding == "utf-8":
            return content if is_binary(content) else redactor.content(content)
        whole_characters = len(content) & ~1
        text = content[:whole_characters].decode(encoding, "surrogatepass")
        return redactor.text(text).encode(encoding, "surrogatepass") + content[whole_characters:]
    except DAMAGE:
        return content


def pack(files: Iterable[tuple[str, bytes]]) -> bytes:
    """A tar.gz that depends only on the names and contents."""
    return _gzip(_write_tar((tarfile.TarInfo(name), content) for name, content in files))


def _gzip(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def _write_tar(members: Iterable[tuple[tarfile.TarInfo, bytes]]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for member, content in members:
            member.size = len(content)
            member.pax_headers = {}
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def _tar(content: bytes, redactor: Redactor, depth: int) -> bytes:
    members, changed = [], False
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        for member in archive:
            file = (
                archive.extractfile(member) if member.isfile() and not member.issparse() else None
            )
            original = file.read() if file else b""
            members.append((member, sanitise(original, redactor, depth + 1)))
            changed |= members[-1][1] != original
    return _write_tar(members) if changed else content


def _zip(content: bytes, redactor: Redactor, depth: int) -> bytes:
    packed, changed = io.BytesIO(), False
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(packed, "w") as copy:
        # A workbook is a zip of XML, which masking as plain text could break.
        is_workbook = {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
        if is_workbook or sum(m.file_size for m in archive.infolist()) > _LARGEST_UNPACKED:
            return content
        for member in archive.infolist():
            original = archive.read(member)
            cleaned = sanitise(original, redactor, depth + 1)
            copy.writestr(member, cleaned)
            changed |= cleaned != original
    return packed.getvalue() if changed else content


def _database(content: bytes, redactor: Redactor) -> bytes:
    """HammerDB's hammer.DB keeps passwords in each job's settings and output."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy.db")
        path.write_bytes(content)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.create_function("redact", 1, redactor.text)
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            for table in [_quoted(name) for (name,) in tables]:
                columns = database.execute(f"PRAGMA table_info({table})").fetchall()
                for column in (_quoted(row[1]) for row in columns):
                    database.execute(
                        f"UPDATE {table} SET {column} = redact({column}) WHERE CASE "
                        f"typeof({column}) WHEN 'text' THEN {column} != redact({column}) END"
                    )
            if not database.total_changes:
                return content
            # The old text stays in free pages until the file is rebuilt.
            database.execute("VACUUM")
        return path.read_bytes()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
