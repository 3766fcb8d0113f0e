"""The steps and drifts of a timeline's series, in figures and in words."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np

from runs.analysis import wording
from runs.analysis.build_changes import BuildChanges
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
from runs.history.timeline import Timeline
from runs.metrics import Metric
from runs.problems import Refusal
from runs.stats.arrays import Floats, counts, figures
from runs.stats.samples import Sides
from runs.stats.series import points_of
from runs.stats.series_changes import ALPHA, Slope, State, Step, changes_in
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
        self._steps, self._slopes = changes_in(points, spec.margin, self._between_neighbours())
        self._changes = BuildChanges(table, timeline.point, size, timeline.split)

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
        """Those that changed come first."""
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
            }
            for cell, values in enumerate(timeline.series.values)
        ]
        for step in self._steps:
            if step.state == "suspected":
                found[step.cell]["suspected"] = self._change_point(step)
            else:
                found[step.cell]["change_points"].append(self._change_point(step))
        for slope in self._slopes:
            found[slope.cell]["drifts"].append(self._drift(slope))
        return sorted(
            found,
            key=lambda one: (not one["change_points"], not one["suspected"], not one["drifts"]),
        )

    def shared(self) -> list[SharedChange]:
        """Newest first."""
        steps: dict[tuple[int, bool, bool], list[Step]] = defaultdict(list)
        for step in self._steps:
            steps[step.build, step.after > step.before, step.state == "suspected"].append(step)
        timeline, builds = self._timeline, self._point.shape[1]
        changes = BuildChanges(self._table, self._column[timeline.point], builds, timeline.split)
        found = []
        for (build, *_), some in steps.items():
            previous = max(int(self._column[self._point[s.cell, build] - 1]) for s in some)
            states = {step.state for step in some}
            state = states.pop() if len(states) == 1 else "confirmed"
            entry = self._shared("step", some, previous, build, state)
            entry["changed"] = _changed(changes, previous, build, entry["at"])
            found.append((build, entry))
        for group in _overlapping(self._slopes):
            first, last = min(one.first for one in group), max(one.last for one in group)
            found.append((last, self._shared("drift", group, first, last, "confirmed")))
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
        size = ""
        if ratio is not None:
            share = abs(ratio - 1)
            is_rounded = 0.02 <= share < 10 and not 0 < ratio < 0.01
            size = f", by about {f'{share:.0%}' if is_rounded else wording.percent(share)}"
        verb = ("rose" if moves[0].after > moves[0].before else "fell") + (
            " gradually" if kind == "drift" else ""
        )
        where = at if kind == "step" else f"{since} to {at}"
        if where.replace(" to ", "").isdecimal():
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
        point, ats = int(self._point[step.cell, step.build]), self._timeline.at
        among = self._timeline.points_of(step.cell)

        def changes_at(at: int) -> list[DimensionChange]:
            return _changed(self._changes, at - 1, at, ats[at], among) if at in among[1:] else []

        changed = changes_at(point)
        seen = {change["dimension"] for change in changed}
        around = range(point - NEARBY, point + NEARBY + 1)
        nearby = [one for at in around for one in changes_at(at) if one["dimension"] not in seen]
        sentences = [f"{self._moved(step)} at {ats[point]}."]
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
            "finding": f"{self._moved(slope, ' gradually')} between {since} and {at}.",
        }


def _changed(
    changes: BuildChanges, before: int, after: int, at: str, among: range | None = None
) -> list[DimensionChange]:
    return [
        {"dimension": one.dimension, "before": one.before, "after": one.after, "at": at}
        for one in changes.between(before, after, among)
    ]


def _overlapping(slopes: Sequence[Slope]) -> list[list[Slope]]:
    """Those that go the same way over the same builds, in groups."""
    groups: list[list[Slope]] = []
    for rises in (False, True):
        end = -1
        for slope in sorted(slopes, key=lambda slope: slope.first):
            if (slope.after > slope.before) == rises:
                if slope.first > end:
                    groups.append([])
                groups[-1].append(slope)
                end = max(end, slope.last)
    return groups
