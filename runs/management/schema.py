"""Bringing the database up to date, safely when several processes start together."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

#: Not the number that 0.1.0 used, which a pooled connection may hold for as long as it lives.
_ADVISORY_LOCK = 0x62656E636832


@contextmanager
def start_up_lock() -> Iterator[None]:
    """On PostgreSQL it is one transaction, since PgBouncer keeps no session for longer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
            yield
        return
    database = Path(connection.settings_dict["NAME"])
    # SQLite would open such a file for reading without an error, and then refuse every upload.
    files = [Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm")]
    for path in (database.parent, *filter(os.path.exists, files)):
        if not os.access(path, os.W_OK):
            raise CommandError(
                f"Cannot write to {path}. Give it to the user that runs benchdash, "
                "or set BENCHDASH_DATA_DIR to another folder."
            )
    folder = os.open(database.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def migrate() -> None:
    with start_up_lock():
        executor = MigrationExecutor(connection)
        known = executor.loader.disk_migrations
        for app, name in executor.loader.applied_migrations:
            if app == "runs" and (app, name) not in known:
                raise CommandError(
                    f"A later release than {settings.VERSION} has changed this database "
                    f"({name}). Install that release, or restore a backup from before the upgrade."
                )
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
