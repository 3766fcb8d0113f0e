"""Writing an archive, while the server goes on working."""

import os
import tempfile
import zipfile
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import orjson
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from benchdash import __version__
from runs.backup import manifest, tables
from runs.backup.manifest import Manifest, Table
from runs.models.snapshot import snapshot
from runs.problems import Refusal

# SQLite gives times without their zone.
_ROW = orjson.OPT_NAIVE_UTC | orjson.OPT_APPEND_NEWLINE
_WRITE_BYTES = 1 << 20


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
            written = Manifest(__version__, started, connection.vendor, migrations, listed)
            # Last, so that an archive that was cut short never passes for a whole one.
            archive.writestr(manifest.NAME, written.as_bytes())
    return written


def _checked(migrations: list[str]) -> list[str]:
    if not migrations:
        raise Refusal(
            "nothing-to-back-up",
            f"There is no installation in {connection.settings_dict['NAME']}. "
            "Set BENCHDASH_DATA_DIR or DATABASE_URL as the server has them.",
        )
    if set(migrations) - tables.known_migrations():
        raise Refusal(
            "newer-database", "A later benchdash has used this database. Back up with that release."
        )
    return migrations


def _write(archive: zipfile.ZipFile, model: type[Model]) -> Table:
    name, count, lines = model._meta.db_table, 0, bytearray()
    with (
        archive.open(manifest.member_of(name), "w", force_zip64=True) as member,
        closing(tables.rows_of(model)) as rows,
    ):
        for row in rows:
            count += 1
            lines += orjson.dumps(row, _base64, _ROW)
            if len(lines) > _WRITE_BYTES:
                member.write(lines)
                lines.clear()
        member.write(lines)
    return Table(name, tables.columns_of(model), count, tables.last_id_of(model))


def _base64(value: Any) -> str:
    return b64encode(value).decode()
