"""Reading a watch's runs: all, or only what has come, at a cost that ignores how many there are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import F, Max, Q

from runs.analysis.builds import TIME
from runs.catalog.filters import parse_filter
from runs.catalog.index import catalog_of, changed_buckets
from runs.catalog.selection import Selection, select
from runs.compare.loading import Stored
from runs.models import Run
from runs.models.sql import Among, fetch
from runs.models.watch import Watch
from runs.stats.arrays import Mask

#: Adding a run to a bucket that is older than this many others has every build judged again.
_COUNTED_BUCKETS = 500


@dataclass(frozen=True)
class Seen:
    """Enough of the runs at one revision to tell later whether any did more than arrive."""

    revision: int
    #: The ids of the project's newest run, and of its newest change to runs.
    newest_run: int
    newest_change: int
    #: (bucket, its runs), for those that were added to last.
    counts: list[tuple[int, int]]
    open_runs: list[int]
    open_buckets: list[int]


@dataclass(frozen=True)
class Reading:
    stored: Stored
    revision: int
    newest_run: int
    newest_change: int
    earlier_counts: Mapping[int, int]

    def seen(self, is_open: Mask) -> Seen:
        selection, columns = self.stored.selection, self.stored.columns
        buckets, places = selection.catalog.buckets, selection.candidates
        open_buckets = np.unique(np.array(columns["bucket_id"])[is_open]).tolist()
        kept = _COUNTED_BUCKETS + len(open_buckets)
        places = places[np.argsort(buckets["newest"][places])[-kept:]]
        now = dict(
            zip(buckets["id"][places].tolist(), buckets["count"][places].tolist(), strict=True)
        )
        counts = [pair for pair in self.earlier_counts.items() if pair[0] not in now]
        counts += now.items()
        open_runs = np.array(columns["id"])[is_open].tolist()
        return Seen(
            self.revision, self.newest_run, self.newest_change, counts[-kept:], open_runs,
            open_buckets,
        )  # fmt: skip


def newest_run_of(watch: Watch) -> int:
    return watch.project.runs.order_by("-id").values_list("id", flat=True).first() or 0


def selection_of(watch: Watch) -> Selection:
    """A project without runs knows no key yet, and its watch waits for them."""
    filters = watch.filter if catalog_of(watch.project).occupied.any() else []
    return select(watch.project, [*filters, "excluded=false"])


def read_all(watch: Watch) -> Reading:
    selection = selection_of(watch)
    stored = Stored.read(selection, [TIME, watch.over, *watch.split])
    revision = selection.catalog.revision
    return Reading(stored, revision, newest_run_of(watch), _newest_change(watch, 0), {})


def read_new(watch: Watch, seen: Seen, over: str) -> Reading | None:
    """The open runs and those that have come since. None if any other may have changed."""
    project, keys = watch.project, {parse_filter(text).key for text in watch.filter}
    catalog = changed_buckets(project, seen.revision, seen.open_buckets, keys)
    selection = select(project, [*watch.filter, "excluded=false"], catalog)
    arrived = Run.objects.filter(project=project, id__gt=seen.newest_run)
    rows = fetch(arrived.values_list("id", "bucket_id"))
    added, counts = Counter(bucket for _, bucket in rows), dict(seen.counts)
    is_changed = selection.passes & (catalog.buckets["revision"] > seen.revision)
    changed = dict(
        zip(*(catalog.buckets[name][is_changed].tolist() for name in ("id", "count")), strict=True)
    )
    # A run that was edited in place leaves every count as it was, but is in the change log.
    newest_change = _newest_change(watch, seen.newest_change)
    if changed and newest_change != seen.newest_change:
        return None
    if any(not added[pk] or now != counts.get(pk, 0) + added[pk] for pk, now in changed.items()):
        return None
    wanted = [*seen.open_runs, *(pk for pk, bucket in rows if bucket in changed)]
    among = Q(Among(F("id"), wanted), id__gte=min(wanted))
    selection = replace(selection, row_condition=selection.row_condition & among)
    stored = Stored.read(selection, [TIME, over, *watch.split])
    newest_run = max((pk for pk, _ in rows), default=seen.newest_run)
    return Reading(stored, catalog.revision, newest_run, newest_change, counts)


def _newest_change(watch: Watch, known: int) -> int:
    later = watch.project.changes.filter(id__gt=known, run_count__gt=0)
    return later.aggregate(newest=Max("id"))["newest"] or known
