"""The steps and drifts of a timeline's series, in figures and in words."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from runs.analysis import wording
from runs.analysis.build_changes import Changed, changes_between, dimensions_of
from runs.analysis.change_text import build_title, size_of
from runs.analysis.table import RunTable
from runs.history.document import (
    ChangePoint,
    DimensionChange,
    HistorySeries,
    Point,
    SeriesDrift,
    SharedChange,
)
from runs.history.spec import TIME, HistorySpec
from runs.history.story import ALPHA, Slope, State, Step, story_of
from runs.history.timeline import Timeline
from runs.metrics import Metric
from runs.problems import Refusal
from runs.stats.arrays import Floats, Indices, counts, figures
from runs.stats.samples import Sides
from runs.stats.series import points_of
from runs.stats.verdict import adjusted
from runs.stats.welch import Welch

#: Of each series, the newest are kept.
MOST_POINTS = 2000
#: The most series times builds.
MOST_PLACES = 10_000_000
#: With fewer values of a dimension than this, neighbours are also tested against each other.
SHORT_SERIES = 12
#: Noise can misplace a step by this many points.
NEARBY = 2


class Findings:
    def __init__(
        self, table: RunTable, timeline: Timeline, metric: Metric, spec: HistorySpec
    ) -> None:
        self._table, self._timeline, self._metric, self._spec = table, timeline, metric, spec
        size, name, series = len(timeline.first_run), metric.name, timeline.series_of_point
        # A side here is a point.
        self._sides = Sides(
            size, timeline.point, table.values[name], *table.samples_of(name),
            table.fields["batch"].codes, np.full(len(table), -1),
        )  # fmt: skip
        self._names = [wording.place_name(one) or "all runs" for one in timeline.series.values]
        self._firsts = np.maximum(timeline.starts[:-1], timeline.starts[1:] - MOST_POINTS)
        kept = np.flatnonzero(np.arange(size) >= self._firsts[series])
        builds, column = np.unique(timeline.build[kept], return_inverse=True)
        if len(self._names) * len(builds) > MOST_PLACES:
            raise Refusal(
                "too-many-series",
                f"{len(self._names):,} series over {len(builds):,} builds are too many for one "
                "history. Filter the runs, or split them by fewer dimensions.",
            )
        #: By point: its column, or -1. By series and column: the point, or -1.
        self._column = np.full(size, -1)
        self._column[kept] = column
        self._point = np.full((len(self._names), len(builds)), -1)
        self._point[series[kept], column] = kept

        self._logs, self._scale = self._logarithms()
        points = np.append(self._logs, np.nan)[self._point]
        self._runs_of_point = _members(timeline.point, size)
        runs_of_build = _members(self._column[timeline.point], len(builds))
        self._story = story_of(
            points,
            spec.margin,
            self._between_neighbours(),
            lambda build: dimensions_of(table, runs_of_build[build], timeline.split),
            metric.direction == "higher",
        )

    @np.errstate(all="ignore")
    def _logarithms(self) -> tuple[Floats, Floats]:
        """By point. A series that is often zero or less has none, and is judged as a share of its
        largest value, which comes second, by series; it is NaN for the others."""
        timeline, means = self._timeline, self._sides.runs.mean
        series, values = timeline.series_of_point, self._table.values[self._metric.name]
        logs = points_of(np.zeros_like(timeline.point), 1, timeline.point, len(means), values)[0]
        largest = np.maximum.reduceat(np.abs(means), timeline.starts[:-1])
        scale = np.where((np.bincount(series, means <= 0) > 1) & (largest > 0), largest, np.nan)
        return np.where(np.isnan(scale[series]), logs, means / scale[series]), scale

    def _between_neighbours(self) -> list[Step]:
        """In short series: where a point differs from the one before, as a comparison would say.

        A point that is a single batch proves nothing here, since there is no warning to go with it.
        """
        if self._spec.over == TIME:
            return []
        series = self._timeline.series_of_point
        is_short = np.bincount(series)[series] < SHORT_SERIES
        later = np.flatnonzero((series[1:] == series[:-1]) & is_short[1:]) + 1
        samples = self._sides.cells(later - 1, later, use_batches=True)
        test = Welch.of(samples)
        q = adjusted(np.where(samples.one_batch, np.nan, test.p))
        found = later[(q < ALPHA) & ~(np.abs(test.ratio - 1) <= self._spec.margin)]
        # A mean of zero has no logarithm, but its step is still proven.
        logs = np.where(np.isnan(self._logs), -np.inf, self._logs)
        return [
            Step(int(series[at]), int(self._column[at]), float(logs[at - 1]), float(logs[at]))
            for at in found.tolist()
        ]

    def series(self) -> list[HistorySeries]:
        """Those that changed come first, then those that stopped."""
        timeline, runs = self._timeline, self._sides.runs
        ids = self._table.public_ids(timeline.first_run)
        columns = (timeline.at, counts(runs.n), runs.mean.tolist(), figures(runs.cv), ids)
        points: list[Point] = [
            {"at": at, "n": n, "mean": mean, "cv": cv, "run": run}
            for at, n, mean, cv, run in zip(*columns, strict=True)
        ]
        found: list[HistorySeries] = [
            {
                "series": values,
                "name": self._names[cell],
                "points": points[self._firsts[cell] : timeline.starts[cell + 1]],
                "change_points": [],
                "suspected": None,
                "drifts": [],
                "stopped": self._stopped(cell),
            }
            for cell, values in enumerate(timeline.series.values)
        ]
        for step in self._story.steps:
            if step.state == "suspected":
                found[step.cell]["suspected"] = self._change_point(step)
            else:
                found[step.cell]["change_points"].append(self._change_point(step))
        for slope in self._story.slopes:
            found[slope.cell]["drifts"].append(self._drift(slope))
        return sorted(
            found,
            key=lambda one: (
                not one["change_points"], not one["suspected"], not one["drifts"],
                not one["stopped"],
            ),
        )  # fmt: skip

    def _stopped(self, cell: int) -> str | None:
        timeline = self._timeline
        if not (missed := int(timeline.missed_builds[cell])):
            return None
        last = build_title(self._spec.over, timeline.at[timeline.points_of(cell)[-1]])
        return f"No result since {last}. The {missed:,} later builds lack this series."

    def shared(self) -> list[SharedChange]:
        """Newest first."""
        found = []
        for change in self._story.changes:
            if some := change.steps:
                last = some[0].build
                entry = self._shared("step", some, last - 1, last, change.state)
                entry["changed"] = _changed(self._story.changed[last], entry["at"])
            else:
                first = min(one.first for one in change.slopes)
                last = max(one.last for one in change.slopes)
                entry = self._shared("drift", change.slopes, first, last, change.state)
            found.append((last, entry))
        found.sort(key=lambda one: (-one[0], -len(one[1]["series"])))
        return [entry for _, entry in found]

    def _shared(
        self,
        kind: Literal["step", "drift"],
        moves: Sequence[Step | Slope],
        previous: int,
        build: int,
        state: State,
    ) -> SharedChange:
        ratios = [ratio for move in moves if (ratio := self._levels(move)[2]) is not None]
        ratio = float(np.median(ratios)) if ratios else None
        cells = sorted({move.cell for move in moves})
        is_measured = self._point[:, build if kind == "step" else previous : build + 1] >= 0
        measured, at, since = int(is_measured.any(axis=1).sum()), *map(self._at, (build, previous))
        size = f", by {size_of(ratios)}" if ratios else ""
        verb = ("rose" if moves[0].after > moves[0].before else "fell") + (
            " gradually" if kind == "drift" else ""
        )
        where = self._title(build)
        if kind == "drift":
            where = f"{self._title(previous)} to {where}"
        if self._spec.over != TIME and where.replace(" to ", "").isdecimal():
            where = f"{self._spec.over} {where}"
        how_many = f"{len(cells):,} of {wording.count(measured, 'cell')}"
        return {
            "kind": kind,
            "at": at,
            "previous": since,
            "verdict": self._verdict(moves[0]),
            "state": state,
            "series": [self._names[cell] for cell in cells],
            "measured": measured,
            "ratio": ratio,
            "changed": [],
            "headline": f"{where}: {how_many} {verb}{size}",
        }

    def _title(self, build: int) -> str:
        at = self._at(build)
        return build_title(TIME, at, self._story.changed[build]) if self._spec.over == TIME else at

    def _name(self, point: int) -> str:
        at = self._timeline.at[point]
        return build_title(TIME, at) if self._spec.over == TIME else at

    def _at(self, build: int) -> str:
        points = self._point[:, build]
        return min(self._timeline.at[point] for point in points[points >= 0].tolist())

    def _levels(self, move: Step | Slope) -> tuple[float, float, float | None]:
        """Before, after, and their ratio."""
        levels, scale = np.array([move.before, move.after]), self._scale[move.cell]
        before, after = (np.exp(levels) if np.isnan(scale) else levels * scale).tolist()
        has_ratio = before > 0 and after >= 0
        return before, after, figures(np.array([after / before]))[0] if has_ratio else None

    def _verdict(self, move: Step | Slope) -> Literal["better", "worse"]:
        is_better = (move.after > move.before) == (self._metric.direction == "higher")
        return "better" if is_better else "worse"

    def _moved(self, move: Step | Slope, how: str = "") -> str:
        before, after, ratio = self._levels(move)
        size = f" ({wording.change(ratio)})" if ratio is not None else ""
        return (
            f"{self._metric.name} {'rose' if after > before else 'fell'}{how} from "
            f"{wording.number(before)} to {wording.number(after)}{size}"
        )

    def _change_point(self, step: Step) -> ChangePoint:
        own, ats = self._point[step.cell, step.build :], self._timeline.at
        point, among = int(own[own >= 0][0]), self._timeline.points_of(step.cell)
        around = [at for at in range(point - NEARBY - 1, point + NEARBY + 1) if at in among]
        had = {
            at: dimensions_of(self._table, self._runs_of_point[at], self._timeline.split)
            for at in around
        }

        def changes_at(at: int) -> list[DimensionChange]:
            found = (
                changes_between(had[at - 1], had[at], self._story.times) if at - 1 in had else []
            )
            return _changed(found, ats[at])

        changed = changes_at(point)
        seen = {change["dimension"] for change in changed}
        nearby = [one for at in around for one in changes_at(at) if one["dimension"] not in seen]
        sentences = [f"{self._moved(step)} at {self._name(point)}."]
        if step.state == "suspected":
            sentences.append("Not yet confirmed: it may be one bad or lucky build.")
        for lead, found in (("Changed there", changed), ("Changed nearby", nearby)):
            named = [f"{one['dimension']} ({one['before']} to {one['after']})" for one in found]
            sentences += [f"{lead}: {wording.listing(named, len(named))}."] if named else []
        if not changed and not nearby:
            sentences.append("No recorded dimension changed there.")
        before, after, ratio = self._levels(step)
        return {
            "index": point - int(self._firsts[step.cell]),
            "at": ats[point],
            "before": before,
            "after": after,
            "ratio": ratio,
            "verdict": self._verdict(step),
            "state": step.state,
            "changed": changed,
            "nearby": nearby,
            "finding": " ".join(sentences),
        }

    def _drift(self, slope: Slope) -> SeriesDrift:
        first, last = self._point[slope.cell, [slope.first, slope.last]].tolist()
        since, at = self._timeline.at[first], self._timeline.at[last]
        before, after, ratio = self._levels(slope)
        return {
            "first": first - int(self._firsts[slope.cell]),
            "last": last - int(self._firsts[slope.cell]),
            "since": since,
            "at": at,
            "before": before,
            "after": after,
            "ratio": ratio,
            "verdict": self._verdict(slope),
            "finding": f"{self._moved(slope, ' gradually')} between {self._name(first)} and "
            f"{self._name(last)}.",
        }


def _changed(changes: Iterable[Changed], at: str) -> list[DimensionChange]:
    """A value that is missing differs from nothing."""
    return [
        {"dimension": key, "before": before, "after": after, "at": at}
        for key, before, after, _ in changes
        if before and after
    ]


def _members(group: Indices, count: int) -> Sequence[Indices]:
    """By group: the places that have it. -1 is none."""
    order = np.argsort(group, kind="stable")
    return np.split(order, np.searchsorted(group[order], np.arange(count)))[1:]
