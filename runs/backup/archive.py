"""The archive: its manifest, writing it while the server runs, and reading and checking it.

Every later release must go on reading this format.
"""

import io
import lzma
import os
import tempfile
import zipfile
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import orjson
from django.conf import settings
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from runs.backup import tables
from runs.models.snapshot import snapshot
from runs.models.sql import time_adapter
from runs.problems import Refusal

MANIFEST = "manifest.json"
KIND = "benchdash-backup"
FORMAT = 1

_NOUNS = {
    "runs_project": "project",
    "runs_user": "account",
    "runs_upload": "upload",
    "runs_run": "run",
    "runs_comparison": "comparison",
}
# SQLite gives times without their zone.
_ROW = orjson.OPT_NAIVE_UTC | orjson.OPT_APPEND_NEWLINE
_BATCH_BYTES = 1 << 20
_UNREADABLE = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class ArchivedTable:
    name: str
    #: {name: type}, in the order of each row's values.
    columns: dict[str, str]
    rows: int
    #: The highest id ever given out, so that a deleted row's id is not used again.
    last_id: int | None

    @property
    def member(self) -> str:
        return member_of(self.name)


@dataclass(frozen=True, slots=True)
class Manifest:
    #: The release that wrote it.
    version: str
    created_at: str
    database: str
    #: The migrations that had been applied: the shape that the tables have.
    migrations: list[str]
    tables: list[ArchivedTable]

    @property
    def contents(self) -> str:
        """Such as `2 projects, 1 account, 40 uploads, 1,200 runs, 3 comparisons`."""
        rows = {table.name: table.rows for table in self.tables}
        counts = {noun: rows.get(table, 0) for table, noun in _NOUNS.items()}
        return ", ".join(f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in counts.items())

    def as_bytes(self) -> bytes:
        document = {"kind": KIND, "format": FORMAT, **asdict(self)}
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Manifest":
        try:
            return cls._from_json(orjson.loads(content))
        except (ValueError, TypeError, KeyError):
            raise damaged(f"its {MANIFEST} is not a benchdash backup's") from None

    @classmethod
    def _from_json(cls, document: Any) -> "Manifest":
        if document["kind"] != KIND:
            raise ValueError
        version = str(document["version"])
        if document["format"] != FORMAT:
            raise too_new(version)
        tables = [
            ArchivedTable(
                str(table["name"]),
                dict(table["columns"]),
                int(table["rows"]),
                None if table["last_id"] is None else int(table["last_id"]),
            )
            for table in document["tables"]
        ]
        migrations = [str(name) for name in document["migrations"]]
        return cls(
            version, str(document["created_at"]), str(document["database"]), migrations, tables
        )


def member_of(table: str) -> str:
    return f"tables/{table}.jsonl"


def damaged(cause: str) -> Refusal:
    return Refusal(
        "damaged-archive",
        f"The archive cannot be used: {cause}. Copy it again, or take another backup.",
    )


def too_new(version: str) -> Refusal:
    return Refusal(
        "newer-archive",
        f"The archive is from a later benchdash, {version}. Install that release or a later one.",
    )


def save_backup(path: Path) -> Manifest:
    """The file appears only once it is whole and on disk, readable by its owner alone."""
    descriptor, draft = tempfile.mkstemp(".partial", f".{path.name[:100]}.", path.parent)
    try:
        with open(descriptor, "wb") as file:
            written = write_backup(file)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return written


def write_backup(output: IO[bytes]) -> Manifest:
    """It does not migrate first, so a new release can back up the database of an old one."""
    with snapshot():
        started = timezone.now().isoformat(timespec="seconds")
        migrations = _checked(tables.applied_migrations())
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            listed = [_write(archive, model) for model in tables.models_after(migrations).values()]
            written = Manifest(settings.VERSION, started, connection.vendor, migrations, listed)
            # Last, so that an archive that was cut short never passes for a whole one.
            archive.writestr(MANIFEST, written.as_bytes())
    return written


def _checked(migrations: list[str]) -> list[str]:
    if not migrations:
        raise Refusal(
            "nothing-to-back-up",
            f"There is no installation in {connection.settings_dict['MANIFEST']}. "
            "Set BENCHDASH_DATA_DIR or DATABASE_URL as the server has them.",
        )
    if set(migrations) - tables.known_migrations():
        raise Refusal(
            "newer-database", "A later benchdash has used this database. Back up with that release."
        )
    return migrations


def _write(archive: zipfile.ZipFile, model: type[Model]) -> ArchivedTable:
    name, count, lines = model._meta.db_table, 0, bytearray()
    with (
        archive.open(member_of(name), "w", force_zip64=True) as member,
        closing(tables.rows_of(model)) as rows,
    ):
        for row in rows:
            count += 1
            lines += orjson.dumps(row, _base64, _ROW)
            if len(lines) > _BATCH_BYTES:
                member.write(lines)
                lines.clear()
        member.write(lines)
    return ArchivedTable(name, tables.columns_of(model), count, tables.last_id_of(model))


def _base64(value: Any) -> str:
    return b64encode(value).decode()


class Archive:
    """An archive that this release can restore. Opening it reads all of it, to be sure."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except _UNREADABLE:
            raise damaged("it is cut short, or is not a ZIP file") from None
        with self._open(MANIFEST) as member:
            self.manifest = Manifest.from_bytes(member.read(_BATCH_BYTES))
        migrations = self.manifest.migrations
        if set(migrations) - tables.known_migrations():
            raise too_new(self.manifest.version)
        self.models = tables.models_after(migrations) if migrations else {}
        self._check_shape()
        for table in self.manifest.tables:
            self._check_rows(table)

    def batches_of(self, table: ArchivedTable) -> Iterator[list[list[Any]]]:
        """About a megabyte of rows at a time, with values as the database takes them."""
        adapt_time = time_adapter()
        decoders: dict[str, Callable[[str], Any]] = {
            "bytes": b64decode,
            "time": lambda text: adapt_time(datetime.fromisoformat(text)),
        }
        kinds = enumerate(table.columns.values())
        decoded = [(place, decoders[kind]) for place, kind in kinds if kind in decoders]
        with self._open(table.member) as member:
            while rows := [orjson.loads(line) for line in member.readlines(_BATCH_BYTES)]:
                for row in rows:
                    if type(row) is not list or len(row) != len(table.columns):
                        raise damaged(f"a row of {table.member} does not fit its columns")
                    for place, decode in decoded:
                        if row[place] is not None:
                            row[place] = decode(str(row[place]))
                yield rows

    def _check_shape(self) -> None:
        expected = {name: tables.columns_of(model) for name, model in self.models.items()}
        found = {table.name: table.columns for table in self.manifest.tables}
        if not found:
            raise damaged("it lists no tables")
        for name in sorted(expected.keys() | found.keys()):
            if expected.get(name) != found.get(name):
                raise damaged(f"the table {name} is not as its migrations define it")

    def _check_rows(self, table: ArchivedTable) -> None:
        """Reading a member to its end also checks its CRC."""
        with self._open(table.member) as member:
            pieces = iter(lambda: member.read(_BATCH_BYTES), b"")
            count = sum(piece.count(b"\n") for piece in pieces)
        if count != table.rows:
            raise damaged(f"{table.member} has {count:,} rows and not {table.rows:,}")

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self._zip.namelist():
            raise damaged(f"it has no {name}")
        try:
            raw: Any = self._zip.open(name)
            with io.BufferedReader(raw, _BATCH_BYTES) as member:
                yield member
        except _UNREADABLE as error:
            raise damaged(f"{name} is damaged ({error})") from None
