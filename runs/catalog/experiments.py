"""How many runs each experiment has in each bucket, in memory like the buckets themselves.

An experiment is a column of the run and not part of its bucket, since a nightly job would then
make new buckets every night. Counting by SQL instead would read every selected run.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, F, Max
from numpy.typing import NDArray

from runs.catalog.columns import KeyColumn
from runs.models import Project, Run
from runs.models.sql import Among

#: With more changed buckets than this, it is quicker to read the whole project.
_MOST_LISTED_BUCKETS = 20_000


@dataclass(frozen=True, slots=True)
class _Counts:
    revision: int
    #: The catalogue's bucket ids, to which the places in `rows` refer.
    bucket_ids: NDArray[np.int64]
    #: Four rows: a bucket's place, an experiment's number, its runs there, and the newest one's id.
    rows: NDArray[np.int64]
    #: Its codes are the experiments' numbers.
    names: KeyColumn


_EMPTY = _Counts(0, np.empty(0, np.int64), np.empty((4, 0), np.int64), KeyColumn("experiment"))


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
                if Run.objects.filter(project=project, project__revision=revision).exists():
                    self._counts = counted
        names = counted.names.values
        selected = np.flatnonzero(passes[counted.rows[0]])
        numbers, counts, run_ids = (row[selected] for row in counted.rows[1:])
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
            kept = np.vstack([np.searchsorted(ids, old.bucket_ids)[kept[0]], kept[1:]])
        if (is_stale := is_changed[kept[0]]).any():
            kept = kept.compress(~is_stale, axis=1)
        return _Counts(revision, ids, np.hstack([kept, new]), names)
