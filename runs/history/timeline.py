"""Runs sorted into series, and each series' runs into points in order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from runs.analysis.arrangement import Axis, in_order_of_trial
from runs.analysis.builds import TIME, Builds, moment_names
from runs.analysis.table import RunTable
from runs.history.spec import HistorySpec
from runs.stats.arrays import Floats, Indices, combine

_HOUR_S, _DAY_S = 3600, 86_400


@dataclass(frozen=True)
class Timeline:
    split: tuple[str, ...]
    per: Literal["day", "batch"] | None
    series: Axis
    #: By run: its point. Points are numbered by series, then in order.
    point: Indices
    #: By point: its first run; its `at`; and its build, of which a series has one point at most.
    first_run: Indices
    at: list[str]
    build: Indices
    #: By point: its build in order, where a series' second point does not count as another.
    whole_build: Indices

    @cached_property
    def series_of_point(self) -> Indices:
        return self.series.codes[self.first_run]

    @cached_property
    def starts(self) -> Indices:
        """Each series' first point, and then the number of points."""
        return np.append(0, np.cumsum(np.bincount(self.series_of_point)))

    def points_of(self, series: int) -> range:
        return range(int(self.starts[series]), int(self.starts[series + 1]))

    @cached_property
    def missed_builds(self) -> Indices:
        """By series: how many builds follow its last point, if it has stopped coming, or else 0.
        The newest build may be unfinished, and some series take turns, so it takes two builds,
        and more than the series ever skipped."""
        build, firsts = self.whole_build, self.starts[:-1]
        skipped = np.diff(build, prepend=0) - 1
        skipped[firsts] = 1
        missed = build.max() - build[self.starts[1:] - 1]
        return np.where(missed > np.maximum.reduceat(skipped, firsts), missed, 0)


def timeline_of(table: RunTable, builds: Builds, started: Floats, spec: HistorySpec) -> Timeline:
    """Every run of `table` has a place in `builds`."""
    is_timed = spec.over == TIME
    rank = np.unique(started, return_inverse=True)[1] if is_timed else builds.of_run
    split = _default_split(table, rank, spec.over) if spec.split is None else spec.split
    series = Axis.of(table, split)
    per: Literal["day", "batch"] | None = None
    build, within = builds.of_run, []
    if is_timed:
        gaps = np.diff(builds.started)
        per = "day" if len(gaps) and np.median(gaps) >= 20 * _HOUR_S else "batch"
        # Unlike runs are never one point, even in one build.
        within = [_kind(table)]
        if spec.per == "day":
            per, build = "day", _days(builds.started)[build]
        elif spec.per == "batch" or not len(gaps):
            batch = table.fields["batch"].codes
            per, within = "batch", [*within, batch, np.where(batch < 0, rank, -1)]
    moment = [] if is_timed and per == spec.per == "batch" else [build]
    point, example = combine(series.codes, *moment, *within)
    first_run = np.empty(len(example), np.int64)
    backwards = np.argsort(rank, kind="stable")[::-1]
    first_run[point[backwards]] = backwards
    order = np.lexsort((first_run, rank[first_run], build[first_run], series.codes[first_run]))
    first_run = first_run[order]

    # A series' second point in a build goes with the other series' second points.
    together = combine(series.codes[first_run], build[first_run])[0]
    ordinal = np.arange(len(together)) - np.searchsorted(together, together)
    if is_timed:
        at = moment_names(started[first_run])
    else:
        at = [builds.names[place] for place in build[first_run].tolist()]
    column = combine(build[first_run], ordinal)[0]
    whole = np.unique(build[first_run], return_inverse=True)[1]
    return Timeline(split, per, series, np.argsort(order)[point], first_run, at, column, whole)


def _days(started: Floats) -> Indices:
    """By build: its day in UTC. If builds begin on both sides of midnight, days begin at noon."""
    time_of_day = started % _DAY_S
    straddles = (time_of_day < _HOUR_S).any() and (time_of_day > _DAY_S - _HOUR_S).any()
    return np.unique((started + straddles * _DAY_S / 2) // _DAY_S, return_inverse=True)[1]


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
