"""A project's history. It is computed while the visitor waits, so its size is bounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise

import numpy as np
from django.conf import settings

from runs.analysis import wording
from runs.analysis.default_rows import in_order_of_trial
from runs.analysis.document import AuditWarning
from runs.analysis.table import RunTable
from runs.catalog.selection import select
from runs.compare.loading import Stored
from runs.compare.validation import check_keys, check_metrics, metric_of
from runs.dimensions import RESTATES, UNKNOWN
from runs.history.changes import NEARBY, change_point, steps_between_neighbours, steps_in
from runs.history.document import History, Point, Series
from runs.history.spec import TIME, HistorySpec
from runs.history.timeline import Timeline, timeline_of
from runs.metrics import Metric, headline
from runs.models import Project
from runs.models.snapshot import snapshot
from runs.problems import Refusal
from runs.stats.arrays import Indices, combine, counts, figures, varies_within
from runs.stats.changepoints import Step
from runs.stats.samples import Sides

MOST_RUNS = 200_000
#: Of each series, the newest are kept.
MOST_POINTS = 2000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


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
    chart = _Chart(table, position, timeline, metric, spec)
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
class _Chart:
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

    def series(self) -> list[Series]:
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

    def _one_series(self, start: int, end: int, steps: Sequence[Step]) -> Series:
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
