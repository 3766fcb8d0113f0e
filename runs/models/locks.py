"""The locks on a project's runs, and the one order in which every transaction takes them.

1. The project's *runs lock*, before anything is written. It is shared by uploads that only add,
   and exclusive for whatever changes or deletes: a duplicate that fills in a run, a correction,
   curation, a re-read, and deleting an upload or the project. A shared lock is never raised to an
   exclusive one: the transaction starts again.
2. The project's *import lock*, for every upload that only adds, except one run from an agent.
   Those may hold the same runs in another order, or the beginnings of one another's logs.
3. New rows with unique keys: the uploads, their blobs in order of key, then their runs. Under the
   shared lock, buckets are made in an earlier transaction, in order of key.
4. The project's row, then its buckets' rows.

The first two are PostgreSQL's advisory locks, which are granted in turn and end with the
transaction. SQLite needs none, since each transaction there starts as the only writer.
"""

from django.db import connection

from runs.models.project import Project
from runs.models.writes import write

_RUNS, _IMPORT = 0x62640001, 0x62640002


def lock_runs(project: Project) -> None:
    """Waits until no other transaction adds to the project's runs or changes them."""
    _take(f"pg_advisory_xact_lock({_RUNS}, {project.pk:d})")


def share_runs(project: Project) -> None:
    """Waits until no other transaction changes the project's runs. Others may still add some."""
    _take(f"pg_advisory_xact_lock_shared({_RUNS}, {project.pk:d})")


def lock_imports(project: Project) -> None:
    _take(f"pg_advisory_xact_lock({_IMPORT}, {project.pk:d})")


def _take(call: str) -> None:
    if connection.vendor == "postgresql":
        write(f"SELECT {call}")
