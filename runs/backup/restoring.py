"""Restoring an archive of this release or of any earlier one.

The tables are built as they were when the archive was written, filled, and then migrated like any
old database. So a migration needs no counterpart here, but must be able to run in a transaction.
"""

from django.core.management import call_command
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from runs.backup import tables
from runs.backup.archive import Archive, ArchivedTable
from runs.models import Project, User, sql
from runs.problems import Refusal


def restore(archive: Archive) -> None:
    """One transaction: whatever stops it, the installation is as it was."""
    # SQLite changes a schema only with foreign keys off, which it cannot switch in a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        _clear()
        MigrationExecutor(connection).migrate(
            [(tables.APP, name) for name in archive.manifest.migrations]
        )
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                # A migration leaves some foreign keys immediate, and tables come in any order.
                cursor.execute("SET CONSTRAINTS ALL DEFERRED")
                if "0003_release_0_2" not in archive.manifest.migrations:
                    # These cannot hold a long name from SQLite. That migration replaces them.
                    cursor.execute("DROP INDEX run_by_experiment, run_by_batch")
        try:
            for table in archive.manifest.tables:
                _fill(archive, table)
            connection.check_constraints()
        except (IntegrityError, DataError) as error:
            cause = " ".join(str(error).split())[:500]
            raise Refusal(
                "rows-refused", f"The database refuses the archive's rows: {cause}"
            ) from None
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"ANALYZE {', '.join(tables.existing_tables())}")


def _clear() -> None:
    """Drops the tables of an empty installation, which a server may already have made."""
    if not (existing := tables.existing_tables()):
        return
    is_postgresql = connection.vendor == "postgresql"
    guards = [Project._meta.db_table, User._meta.db_table]
    # Once before the lock as well, so that a mistaken restore does not stall a working server.
    _require_empty()
    with connection.cursor() as cursor:
        if is_postgresql:
            cursor.execute(f"LOCK TABLE {', '.join(guards)}")
            _require_empty()
        for name in existing:
            cursor.execute(f'DROP TABLE "{name}"{" CASCADE" if is_postgresql else ""}')
    MigrationRecorder(connection).migration_qs.filter(app=tables.APP).delete()


def _require_empty() -> None:
    projects, accounts = Project.objects.count(), User.objects.count()
    if projects or accounts:
        raise Refusal(
            "not-empty",
            f"The installation in {connection.settings_dict['NAME']} is not empty (projects: "
            f"{projects:,}, accounts: {accounts:,}). Point BENCHDASH_DATA_DIR at a new folder, or "
            "DATABASE_URL at a new database, and restore there.",
        )


def _fill(archive: Archive, table: ArchivedTable) -> None:
    model = archive.models[table.name]
    for rows in archive.batches_of(table):
        sql.insert(model, list(table.columns), rows)
    if table.last_id:
        tables.set_last_id(model, table.last_id)
