"""A project's history: runs sorted into series and points, and where their level changed.

It is computed while the visitor waits, so its size is bounded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from django.conf import settings

from runs.analysis import wording
from runs.analysis.arrangement import Axis, in_order_of_trial
from runs.analysis.document import AuditWarning
from runs.analysis.table import RunTable
from runs.catalog.selection import select
from runs.compare.loading import Stored
from runs.compare.spec import check_keys, check_metrics, metric_of
from runs.dimensions import RESTATES, UNKNOWN
from runs.history.document import ChangePoint, DimensionChange, History, HistorySeries, Point
from runs.history.spec import TIME, HistorySpec
from runs.metrics import Metric, headline
from runs.models import Project
from runs.models.snapshot import snapshot
from runs.problems import Refusal
from runs.stats.arrays import Floats, Indices, combine, counts, figures, varies_within
from runs.stats.changepoints import Step, steps
from runs.stats.samples import Sides
from runs.stats.verdict import adjusted
from runs.stats.welch import Welch

MOST_RUNS = 200_000
#: Of each series, the newest are kept.
MOST_POINTS = 2000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Timeline:
    split: tuple[str, ...]
    per: Literal["day", "batch"] | None
    series: Axis
    #: By run: its point. Points are numbered by series, then in order.
    point: Indices
    #: By point: its first run.
    first_run: Indices


@snapshot()
def history_of(project: Project, spec: HistorySpec) -> History:
    """Of the good runs that pass the filters. With no such runs, it has no series."""
    selection = select(project, [*spec.filter, "status=ok", "excluded=false"])
    named = {"over": () if spec.over == TIME else (spec.over,), "split": spec.split or ()}
    check_keys(selection.catalog, named)
    check_metrics(selection.catalog, [spec.metric] if spec.metric else [])
    if selection.at_most() > MOST_RUNS and (count := selection.count()) > MOST_RUNS:
        raise Refusal(
            "too-many-runs",
            f"A history takes at most {MOST_RUNS:,} runs, and these filters select {count:,}. "
            "Choose one workload or host, or a shorter time with started_at>=DATE.",
        )
    stored = Stored.read(selection, [spec.over, *named["split"]])
    metric = metric_of(project, spec.metric or headline(stored.metrics) or "qps")
    table = stored.table([metric.name])
    position: Indices
    if spec.over == TIME:
        starts = stored.columns[TIME]
        placed = np.array([start is not None for start in starts], dtype=bool)
        position = np.array([((start or _EPOCH) - _EPOCH) // _TICK for start in starts], np.int64)
    else:
        position = table.column(spec.over).captured
        placed = position >= 0
    measured = table.has_any([metric.name])
    table, position = table[measured & placed], position[measured & placed]

    timeline = timeline_of(table, position, spec)
    chart = _HistoryBuilder(table, position, timeline, metric, spec)
    series, warnings = chart.series() if len(table) else [], chart.warnings()
    if unplaced := int((measured & ~placed).sum()):
        remedy = " Order them by a dimension instead." if spec.over == TIME else ""
        message = f"{wording.count(unplaced, 'run has', 'runs have')} no {spec.over}.{remedy}"
        warnings.append({"code": "unplaced", "message": message, "run_count": unplaced})
    series_count = len(np.unique(timeline.series.codes))
    if len(series) < series_count:
        message = f"{len(series):,} of {series_count:,} series are shown. Filter to see the others."
        warnings.append({"code": "more-series", "message": message})
    return {
        "metric": {"name": metric.name, "unit": metric.unit, "direction": metric.direction},
        "over": spec.over,
        "split": list(timeline.split),
        "filter": list(spec.filter),
        "per": timeline.per,
        "margin": spec.margin,
        "run_count": len(table),
        "series_count": series_count,
        "series": series,
        "warnings": warnings,
    }


@dataclass(frozen=True)
class _HistoryBuilder:
    table: RunTable
    position: Indices
    timeline: Timeline
    metric: Metric
    spec: HistorySpec

    @cached_property
    def _sides(self) -> Sides:
        """A side here is a point."""
        table, name = self.table, self.metric.name
        return Sides(
            len(self.timeline.first_run), self.timeline.point, table.values[name],
            *table.samples_of(name), table.fields["batch"].codes, np.full(len(table), -1),
        )  # fmt: skip

    @cached_property
    def _series_of_point(self) -> Indices:
        return self.timeline.series.codes[self.timeline.first_run]

    def series(self) -> list[HistorySeries]:
        margin, means = self.spec.margin, self._sides.runs.mean
        tested = {}
        if self.spec.over != TIME:
            tested = steps_between_neighbours(self._sides, self._series_of_point, margin)
        found = []
        for start, end in pairwise([0, *np.cumsum(np.bincount(self._series_of_point)).tolist()]):
            start = max(start, end - MOST_POINTS)
            found.append((start, end, steps_in(means[start:end], start, tested, margin)))
        found.sort(key=lambda one: not one[2])
        found = found[: self.spec.limit]
        points = np.cumsum([end - start for start, end, _ in found])
        fitting = max(int(np.searchsorted(points, settings.LIMITS.cells, "right")), 1)
        return [self._one_series(*one) for one in found[:fitting]]

    def _one_series(self, start: int, end: int, steps: Sequence[Step]) -> HistorySeries:
        first_runs = self.timeline.first_run[start:end]
        if self.spec.over == TIME:
            moments = (_EPOCH + _TICK * ticks for ticks in self.position[first_runs].tolist())
            ats = [
                moment.isoformat(timespec="seconds").replace("+00:00", "Z") for moment in moments
            ]
        else:
            ats = self.table[first_runs].column(self.spec.over).texts()
        runs = self._sides.runs[np.arange(start, end)]
        columns = (counts(runs.n), runs.mean.tolist(), figures(runs.cv))
        points: list[Point] = [
            {"at": at, "n": n, "mean": mean, "cv": cv, "run": run}
            for at, n, mean, cv, run in zip(
                ats, *columns, self.table.public_ids(first_runs), strict=True
            )
        ]
        around = {
            step.index + offset for step in steps for offset in range(-NEARBY - 1, NEARBY + 1)
        }
        dimensions = {i: self._dimensions(start + i) for i in around if 0 <= i < len(points)}
        values = self.timeline.series.values[self._series_of_point[start]]
        return {
            "series": values,
            "name": wording.place_name(values) or "all runs",
            "points": points,
            "change_points": [change_point(step, ats, dimensions, self.metric) for step in steps],
        }

    @cached_property
    def _kinds(self) -> tuple[RunTable, Indices]:
        """One run for each distinct set of dimensions at each point, and that point."""
        point = self.timeline.point
        example = combine(point, self.table.environment, self.table.case)[1]
        return self.table[example], point[example]

    @cached_property
    def _varying(self) -> list[str]:
        keys = in_order_of_trial(self.table.keys - set(self.timeline.split))
        return [key for key in keys if len(self._kinds[0].column(key).values) > 1]

    def _dimensions(self, point: int) -> dict[str, str]:
        kinds, points = self._kinds
        own = slice(*np.searchsorted(points, [point, point + 1]))
        sets = [
            *(kinds.environments.sets[index] for index in set(kinds.environment[own].tolist())),
            *(kinds.cases.sets[index] for index in set(kinds.case[own].tolist())),
        ]
        found = {key: {one.get(key, "") for one in sets} - {"", UNKNOWN} for key in self._varying}
        return {key: wording.listing(sorted(values)) for key, values in found.items() if values}

    def warnings(self) -> list[AuditWarning]:
        kinds, point = self._kinds
        count = len(self.timeline.first_run)
        warnings: list[AuditWarning] = []
        mixed = [
            k for k in self._varying if varies_within(point, count, kinds.column(k).captured).any()
        ]
        mixed = [key for key in mixed if not set(RESTATES.get(key, ())).intersection(mixed)]
        if mixed:
            message = (
                f"Some points average runs that differ in {wording.listing(mixed, 8)}. "
                "Filter to one value, or add the dimension to split."
            )
            warnings.append({"code": "mixed", "message": message, "dimensions": mixed})
        if np.bincount(self._series_of_point).max(initial=0) > MOST_POINTS:
            message = f"Only the last {MOST_POINTS:,} points of a series are shown and searched."
            warnings.append({"code": "more-points", "message": message})
        return warnings


DAY = 86_400_000_000
#: With this many days of runs, a point is a day: runs of one night share their luck.
DAYS_FOR_DAILY_POINTS = 14


def timeline_of(table: RunTable, position: Indices, spec: HistorySpec) -> Timeline:
    """`position` orders the runs: microseconds since 1970, or codes of the ordered dimension."""
    rank = np.unique(position, return_inverse=True)[1]
    split = _default_split(table, rank, spec.over) if spec.split is None else spec.split
    series = Axis.of(table, split)
    per: Literal["day", "batch"] | None = None
    occasion: Sequence[Indices] = [rank]
    if spec.over == TIME:
        days, day = np.unique(position // DAY, return_inverse=True)
        is_daily = spec.per == "day" or (spec.per == "auto" and len(days) >= DAYS_FOR_DAILY_POINTS)
        per = "day" if is_daily else "batch"
        batch = table.fields["batch"].codes
        moment = [day] if is_daily else [batch, np.where(batch < 0, rank, -1)]
        # Unlike runs are never one point, even on one day.
        occasion = [*moment, _kind(table)]
    point, example = combine(series.codes, *occasion)
    first_run = np.empty(len(example), np.int64)
    backwards = np.argsort(rank, kind="stable")[::-1]
    first_run[point[backwards]] = backwards
    order = np.lexsort((first_run, rank[first_run], series.codes[first_run]))
    return Timeline(split, per, series, np.argsort(order)[point], first_run[order])


def _kind(table: RunTable) -> Indices:
    """The same code for runs that agree in every dimension that can matter."""
    sets, example = combine(table.environment, table.case)
    kinds = table[example]
    codes = [kinds.column(key).codes for key in in_order_of_trial(table.keys)]
    return combine(np.zeros(len(kinds), np.int64), *codes)[0][sets]


def _default_split(table: RunTable, rank: Indices, over: str) -> tuple[str, ...]:
    """Values measured side by side are series; those that follow each other are history."""
    example = combine(rank, table.environment, table.case)[1]
    table, rank = table[example], rank[example]
    split = []
    series: Indices = np.zeros(len(table), np.int64)
    for key in in_order_of_trial(table.keys - {over}):
        column = table.column(key)
        if not (known := column.captured >= 0).any():
            continue
        if key in ("workload", "threads") or (
            len(column.values) > 1
            and _are_side_by_side(series[known], rank[known], column.codes[known], over == TIME)
        ):
            split.append(key)
            series = combine(series, column.codes)[0]
    return tuple(split)


def _are_side_by_side(series: Indices, rank: Indices, code: Indices, is_time: bool) -> bool:
    sightings = combine(series, rank, code)[1]
    series, rank, code = series[sightings], rank[sightings], code[sightings]
    moments, values = len(combine(series, rank)[1]), len(combine(series, code)[1])
    if not is_time:
        return len(code) > max(moments, values)
    # A setting that is changed and put back switches twice; hosts in rotation switch all the time.
    switches = np.count_nonzero((series[1:] == series[:-1]) & (code[1:] != code[:-1]))
    varied = np.bincount(series[combine(series, code)[1]])
    return len(code) >= 1.5 * max(moments, values) or switches > 2 * varied[varied > 1].sum()


ALPHA = 0.05
#: A few values of a dimension are too short a series to segment, so neighbours are tested.
SHORT_SERIES = 12
#: Noise can misplace a step by this many points.
NEARBY = 2


def steps_between_neighbours(sides: Sides, series: Indices, margin: float) -> dict[int, Step]:
    """By point, in short series: where it differs from the one before, as a comparison would say.

    A point that is a single batch proves nothing here, since there is no warning to go with it.
    """
    is_short = np.bincount(series)[series] < SHORT_SERIES
    later = np.flatnonzero((series[1:] == series[:-1]) & is_short[1:]) + 1
    samples = sides.cells(later - 1, later, use_batches=True)
    test = Welch.of(samples)
    q = adjusted(np.where(samples.one_batch, np.nan, test.p))
    before, after = test.baseline.mean, test.variant.mean
    found = np.flatnonzero((q < ALPHA) & ~(np.abs(test.ratio - 1) <= margin))
    return {int(later[i]): Step(int(later[i]), float(before[i]), float(after[i])) for i in found}


def steps_in(means: Floats, start: int, tested: Mapping[int, Step], margin: float) -> list[Step]:
    """Those of the series whose first point is `start`, counted from there."""
    found = {step.index: step for step in steps(means, margin)}
    for index in range(min(len(means), SHORT_SERIES)):
        if (step := tested.get(start + index)) and index not in found:
            found[index] = Step(index, step.before, step.after)
    return [found[index] for index in sorted(found)]


def change_point(
    step: Step, ats: Sequence[str], dimensions: Mapping[int, Mapping[str, str]], metric: Metric
) -> ChangePoint:
    """`dimensions` has those of the points around the step."""

    def changes_at(index: int) -> list[DimensionChange]:
        before, after = dimensions.get(index - 1, {}), dimensions.get(index, {})
        return [
            {"dimension": key, "before": before[key], "after": value, "at": ats[index]}
            for key, value in after.items()
            if before.get(key, value) != value
        ]

    changed = changes_at(step.index)
    seen = {change["dimension"] for change in changed}
    around = range(step.index - NEARBY, step.index + NEARBY + 1)
    nearby = [one for index in around for one in changes_at(index) if one["dimension"] not in seen]
    ratio = None
    if step.before > 0 and step.after >= 0:
        ratio = figures(np.array([step.after / step.before]))[0]
    has_risen = step.after > step.before

    size = f" ({wording.change(ratio)})" if ratio is not None else ""
    sentences = [
        f"{metric.name} {'rose' if has_risen else 'fell'} from {wording.number(step.before)} to "
        f"{wording.number(step.after)}{size} at {ats[step.index]}."
    ]
    for lead, found in (("Changed there", changed), ("Changed nearby", nearby)):
        named = [f"{one['dimension']} ({one['before']} to {one['after']})" for one in found]
        sentences += [f"{lead}: {wording.listing(named)}."] if named else []
    if not changed and not nearby:
        sentences.append("No recorded dimension changed there.")
    return {
        "index": step.index,
        "at": ats[step.index],
        "before": step.before,
        "after": step.after,
        "ratio": ratio,
        "verdict": "better" if has_risen == (metric.direction == "higher") else "worse",
        "changed": changed,
        "nearby": nearby,
        "finding": " ".join(sentences),
    }
