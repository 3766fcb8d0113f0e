"""How many runs each experiment has in each bucket, in memory like the buckets themselves.

An experiment is a column of the run and not part of its bucket, since a nightly job would then
make new buckets every night. Counting by SQL instead would read every selected run.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, F, Max
from numpy.typing import NDArray

from runs.catalog.appending import appended
from runs.catalog.columns import KeyColumn
from runs.models import Project, Run
from runs.models.sql import Among, query

#: With more changed buckets than this, it is quicker to read the whole project.
_MOST_LISTED_BUCKETS = 20_000
#: Once fewer of the rows than this are current, the others are removed.
_LEAST_CURRENT_SHARE = 0.9
_HAS_RUNS_AT_REVISION = (
    "SELECT 1 FROM runs_project WHERE EXISTS (SELECT 1 FROM runs_run WHERE project_id = %s) "
    "AND id = %s AND revision = %s"
)


@dataclass(frozen=True, slots=True)
class _Counts:
    revision: int
    #: The catalogue's bucket ids, to which the places in `rows` refer.
    bucket_ids: NDArray[np.int64]
    #: Four arrays: a bucket's place, an experiment's number, its runs there, the newest one's id.
    rows: Sequence[NDArray[np.int64]]
    #: False for a row whose bucket has been counted again. Removing each at once would copy all.
    is_current: NDArray[np.bool_]
    #: Its codes are the experiments' numbers.
    names: KeyColumn


_NO_INTEGERS = np.empty(0, np.int64)
_EMPTY = _Counts(0, _NO_INTEGERS, [_NO_INTEGERS] * 4, np.empty(0, bool), KeyColumn("experiment"))


class Experiments:
    """One catalogue's. Nothing is read until it is first asked for."""

    def __init__(self, counted: _Counts = _EMPTY) -> None:
        self._counts = counted
        self._lock = threading.Lock()

    def successor(self) -> "Experiments":
        """For a later catalogue, which starts from what has been counted for this one."""
        return Experiments(self._counts)

    def newest(
        self,
        project: Project,
        revision: int,
        buckets: Mapping[str, NDArray[np.int64]],
        passes: NDArray[np.bool_],
        limit: int,
        search: str,
    ) -> tuple[list[tuple[str, int]], int]:
        """(experiment, runs) in the buckets that pass, newest first; and how many there are."""
        with self._lock:
            if (counted := self._counts).revision != revision:
                counted = self._updated(project, buckets, revision)
                # Not kept if the runs that were counted are of another revision, as they may be
                # outside a snapshot, or if pg_restore has not yet filled their table.
                if query(_HAS_RUNS_AT_REVISION, [project.pk, project.pk, revision]):
                    self._counts = counted
        names = counted.names.values
        selected = np.flatnonzero(passes.take(counted.rows[0]) & counted.is_current)
        numbers, counts, run_ids = (row.take(selected) for row in counted.rows[1:])
        totals = np.bincount(numbers, counts, len(names))
        newest = np.zeros(len(names), np.int64)
        np.maximum.at(newest, numbers, run_ids)
        order = counted.names.best(newest, search, limit).tolist()
        listed = [(names[number], int(totals[number])) for number in order]
        return listed, int(np.count_nonzero(newest))

    def _updated(
        self, project: Project, buckets: Mapping[str, NDArray[np.int64]], revision: int
    ) -> _Counts:
        old, ids = self._counts, buckets["id"]
        is_changed = buckets["revision"] > old.revision
        changed = ids[is_changed]
        found = Run.objects.filter(project=project)
        if len(changed) <= _MOST_LISTED_BUCKETS:
            found = Run.objects.filter(Among(F("bucket_id"), changed.tolist()))
        found = found.exclude(experiment="")
        counted = found.values_list("bucket_id", "experiment").annotate(Count("id"), Max("id"))
        names = old.names.with_values(row[1] for row in counted)
        numbered = [
            (bucket, names.code_of(name), count, newest) for bucket, name, count, newest in counted
        ]
        new = np.array(numbered, np.int64).reshape(-1, 4).T
        new = new[:, np.isin(new[0], changed)]
        new[0] = np.searchsorted(ids, new[0])

        kept = old.rows
        if not np.array_equal(old.bucket_ids, ids[: len(old.bucket_ids)]):
            kept = [np.searchsorted(ids, old.bucket_ids)[kept[0]], *kept[1:]]
        is_current = old.is_current & ~is_changed.take(kept[0])
        if np.count_nonzero(is_current) < _LEAST_CURRENT_SHARE * len(is_current):
            kept, is_current = [row[is_current] for row in kept], is_current[is_current]
        rows = [appended(row, added) for row, added in zip(kept, new, strict=True)]
        is_current = np.append(is_current, np.ones(len(new[0]), bool))
        return _Counts(revision, ids, rows, is_current, names)
