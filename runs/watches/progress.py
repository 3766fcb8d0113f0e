"""Judging a watch's builds, from where the last judging stopped or else from the first.

The builds before the last finished one are *settled*: a stored `Tracker` stands for them. The
others are *open*, since more of their runs may come, and are read and judged again each time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict
from zlib import crc32

import numpy as np
import orjson
from django.conf import settings
from django.utils import timezone

from runs.analysis import wording
from runs.analysis.arrangement import Axis, in_order_of_trial
from runs.analysis.build_changes import dimensions_of
from runs.analysis.builds import BUILD_KEYS, TIME, Builds, builds_of, default_over, sorts_by_value
from runs.analysis.level_change import Finding
from runs.analysis.recent_builds import Build, missing_cells
from runs.analysis.table import RunTable, State
from runs.analysis.tracker import Tracker
from runs.compare.no_runs import why_no_runs
from runs.compare.spec import check_keys, metric_of
from runs.metrics import headline
from runs.models import Run
from runs.models.watch import Watch
from runs.problems import Refusal
from runs.stats.arrays import Floats, combine, figures, varies_within
from runs.stats.series import FEWEST_POINTS, points_of
from runs.watches.reading import Reading, Seen, read_all, read_new

#: Up to this many builds, all are read each time, and the defaults are chosen again.
_BUILDS_FOR_DEFAULTS = 12
_REMEMBERED_NAMES = 1000
_NAMED_CELLS = 4
_MOST_POINTS = 20_000_000
#: The next build is overdue after this many times the longest of the last few intervals.
_PATIENCE, _INTERVALS, _LEAST_PATIENCE = 1.5, 10, timedelta(hours=1)


class Summary(TypedDict, total=False):
    #: As given, or as chosen.
    over: str
    metric: list[str]
    split: list[str]
    build_count: int
    cell_count: int
    is_testable: bool
    #: The last finished build, and one that has begun since.
    last_build: str
    unfinished_build: str
    #: The newest build's failed runs in cells where it has no good one, and the first of the
    #: builds in a row that have such runs.
    failed_runs: int
    failing_since: str
    #: Cells that have stopped coming, the first few by name, and the first build without them.
    missing_cells: int
    missing_names: list[str]
    missing_since: str
    newest_run: int


@dataclass
class Progress:
    over: str
    split: list[str]
    #: After the settled builds, as `Tracker.as_json` gave it.
    tracker: bytes
    seen: Seen | None = None
    first_open: str = ""
    is_by_value: bool = True
    #: Checksums of the last settled builds' names.
    settled: list[int] = field(default_factory=list)
    #: When the last settled builds began, and the cells that the last one tried.
    begun: list[float] = field(default_factory=list)
    tried: list[int] = field(default_factory=list)
    failing_since: str = ""
    #: The keys of the findings at open builds, which more runs may take back.
    tentative: list[str] = field(default_factory=list)

    def pack(self) -> bytes:
        return orjson.dumps(vars(self) | {"tracker": self.tracker.decode()})

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> "Progress":
        saved: dict[str, Any] = orjson.loads(packed)
        saved |= {"tracker": saved["tracker"].encode(), "seen": Seen(**saved["seen"])}
        return cls(**saved)


@dataclass(frozen=True)
class Outcome:
    revision: int
    progress: Progress | None = None
    summary: Summary = field(default_factory=Summary)
    findings: dict[str, Finding] = field(default_factory=dict)
    #: The keys of earlier findings that are withdrawn unless they are in `findings`. None is all.
    in_doubt: Sequence[str] | None = None
    #: The judged builds that are known by name, oldest first.
    names: Sequence[str] = ()
    #: When the newest run came; when its build is finished anyway; and when the next is overdue.
    received_at: datetime | None = None
    quiet_at: datetime | None = None
    overdue_at: datetime | None = None


def judge_new(watch: Watch) -> Outcome | None:
    """Reads the open builds and new runs alone. None if the settled builds may have changed."""
    if watch.progress is None:
        return None
    progress = Progress.unpack(watch.progress)
    assert progress.seen
    tracker = Tracker.from_json(orjson.loads(progress.tracker))
    if tracker.count < _BUILDS_FOR_DEFAULTS:
        return None
    if not (reading := read_new(watch, progress.seen, progress.over)):
        return None
    table = reading.stored.table(tracker.higher_is_better)
    try:
        builds = builds_of(table, progress.over, reading.stored.started)
    except Refusal:
        return None
    names = builds.names
    if (
        list(names[:1]) != [progress.first_open]
        or not set(progress.settled).isdisjoint(crc32(name.encode()) for name in names)
        or (len(names) > 1 and sorts_by_value(progress.over, names) != progress.is_by_value)
        or (not watch.split and _split(table, builds, progress.split) != progress.split)
    ):
        return None
    in_doubt = [*progress.tentative, *tracker.findings]
    return _judge(watch, reading, table, builds, progress, tracker, in_doubt)


def judge_all(watch: Watch) -> Outcome:
    reading = read_all(watch)
    stored, catalog = reading.stored, reading.stored.selection.catalog
    if not stored.columns["id"] and (reason := why_no_runs(watch.project, watch.filter)):
        raise Refusal("no-runs", reason)
    if not (metrics := watch.metric or list(filter(None, [headline(stored.metrics)]))):
        return Outcome(reading.revision)
    if not len(table := stored.table(metrics)):
        return Outcome(reading.revision)
    over = watch.over or default_over(table, stored.started)
    check_keys(catalog, {"over": [over] * (over != TIME), "split": watch.split})
    if not (builds := builds_of(table, over, stored.started)).names:
        message = f"No selected run has a value for {over}. Set 'over' to what names a build."
        raise Refusal("no-order", message)
    if absent := [name for name in metrics if stored.metrics and name not in stored.metrics]:
        raise Refusal("unknown-metric", f"No selected run has {wording.listing(absent)}.")
    is_higher = {name: metric_of(watch.project, name).direction == "higher" for name in metrics}
    usual = [key for key in ("workload", "threads") if key != over and table.has(key)]
    progress = Progress(over, watch.split or _split(table, builds, usual), b"")
    progress.is_by_value = sorts_by_value(over, builds.names)
    return _judge(watch, reading, table, builds, progress, Tracker(watch.margin, is_higher), None)


def _split(table: RunTable, builds: Builds, fixed: list[str]) -> list[str]:
    """`fixed`, and the keys whose values are measured side by side or take turns. A key whose
    values follow each other describes builds, and its change is what an alert should name."""
    placed = (builds.of_run >= 0) & (table.state == State.OK)
    table, build = table[placed], builds.of_run[placed]
    split, count = list(fixed), len(np.unique(build))
    cell = Axis.of(table, split).codes
    for key in in_order_of_trial(table.keys - {*fixed, *BUILD_KEYS, builds.over}):
        if len(table.column(key).values) < 2:
            continue
        codes = table.column(key).captured
        point, example = combine(cell, build)
        mixed = len(np.unique(build[example][varies_within(point, len(example), codes)]))
        sightings, values = len(combine(cell, build, codes)[1]), len(combine(cell, codes)[1])
        is_switch = (np.diff(codes[example]) != 0) & (np.diff(cell[example]) == 0)
        takes_turns = key == "host" and is_switch.sum() > 2 * values
        if takes_turns or (mixed >= 2 and sightings >= min(1.5, count / 2) * values):
            split.append(key)
            cell = combine(cell, codes)[0]
    return split


def _judge(
    watch: Watch,
    reading: Reading,
    table: RunTable,
    builds: Builds,
    progress: Progress,
    tracker: Tracker,
    in_doubt: Sequence[str] | None,
) -> Outcome:
    ids, started = np.array(reading.stored.columns["id"]), reading.stored.started
    grid, count = Axis.of(table, progress.split), len(builds.names)
    if len(grid.values) > settings.LIMITS.cells or len(grid.values) * count > _MOST_POINTS:
        message = f"{len(grid.values):,} cells in {count:,} builds are too many. Add a filter."
        raise Refusal("too-many-cells", message)
    line = np.array(tracker.lines_of(grid.values))[grid.codes]
    is_good = table.state == State.OK
    points = {
        metric: points_of(np.where(is_good, line, -1), len(tracker.cells), builds.of_run, count, of)
        for metric, of in table.values.items()
    }
    order = np.argsort(builds.of_run, kind="stable")
    runs_of = np.split(order, np.searchsorted(builds.of_run[order], np.arange(count)))[1:]

    received = _received([int(ids[runs].max()) for runs in runs_of[-_INTERVALS - 2 :]])
    begun = builds.started[-len(received) :]
    begun = np.where(np.isnan(begun), [one.timestamp() for one in received], begun).tolist()
    before = set(line[runs_of[-2]].tolist() if count > 1 else progress.tried)
    quiet_at = received[-1] + timedelta(seconds=watch.quiet_s)
    is_whole = bool(before) and before <= set(line[runs_of[-1]].tolist())
    finished = count if is_whole or quiet_at <= timezone.now() else count - 1
    settled = max(finished - 1, 0)
    overdue_at = _overdue_at([*progress.begun, *begun])

    names = [build["name"] for build in tracker.recent] + list(builds.names)
    failing_since, failed = progress.failing_since, 0
    for at, (name, runs) in enumerate(zip(builds.names, runs_of, strict=True)):
        if at == settled:
            progress.tracker = orjson.dumps(tracker.as_json())
            progress.failing_since, known = failing_since, set(tracker.findings)
        good = runs[is_good[runs]]
        is_lost = ~np.isin(line[runs], line[good]) & (table.state[runs] == State.FAILED)
        failed = int(is_lost.sum())
        if failed or at < finished:
            failing_since = (failing_since or name) if failed else ""
        if at < finished and any(np.isfinite(one[:, at]).any() for one in points.values()):
            build: Build = {
                "name": name,
                "changed": [],
                "span": _span(started[runs]),
                "newest_run": int(ids[runs].max()),
                "points": {metric: figures(one[:, at]) for metric, one in points.items()},
            }
            tracker.judge(build, dimensions_of(table, good, progress.split))

    checksums = [crc32(name.encode()) for name in builds.names[:settled]]
    progress.settled = [*progress.settled, *checksums][-_REMEMBERED_NAMES:]
    progress.begun = [*progress.begun, *begun[: settled - count]][-_INTERVALS:]
    if settled:
        progress.tried = np.unique(line[runs_of[settled - 1]]).tolist()
    progress.first_open = builds.names[settled]
    progress.tentative = sorted(tracker.findings.keys() - known)
    progress.seen = reading.seen(builds.of_run >= settled)
    missing, missing_since = missing_cells(tracker.recent, len(tracker.cells))
    summary: Summary = {
        "over": progress.over,
        "metric": list(points),
        "split": progress.split,
        "build_count": tracker.count,
        "cell_count": len(tracker.cells),
        "is_testable": tracker.count >= FEWEST_POINTS,
        "last_build": builds.names[finished - 1] if finished else "",
        "unfinished_build": builds.names[-1] if finished < count else "",
        "failed_runs": failed,
        "failing_since": failing_since,
        "missing_cells": len(missing),
        "missing_names": [
            wording.place_name(tracker.cells[line])[:200] for line in missing[:_NAMED_CELLS]
        ],
        "missing_since": missing_since,
        "newest_run": int(ids[runs_of[-1]].max()),
    }
    return Outcome(
        reading.revision, progress, summary, tracker.findings, in_doubt, names,
        received[-1], quiet_at if finished < count else None, overdue_at,
    )  # fmt: skip


def _received(run_ids: Sequence[int]) -> list[datetime]:
    found = dict(Run.objects.filter(pk__in=run_ids).values_list("pk", "upload__received_at"))
    return [found[pk] for pk in run_ids]


def _span(started: Floats) -> list[float] | None:
    known = started[np.isfinite(started)]
    return [float(known.min()), float(known.max())] if len(known) else None


def _overdue_at(begun: Sequence[float]) -> datetime | None:
    """None until there is a usual interval. Builds that came in one upload show none."""
    times = sorted(set(begun[-_INTERVALS - 1 :]))
    if len(times) < 4:
        return None
    patience = max(_PATIENCE * np.diff(times).max(), _LEAST_PATIENCE.total_seconds())
    return datetime.fromtimestamp(min(times[-1] + patience, 1e11), UTC)
