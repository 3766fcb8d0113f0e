"""Runs sorted into series and points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from runs.analysis.arrangement import Axis
from runs.analysis.default_rows import in_order_of_trial
from runs.analysis.table import RunTable
from runs.history.spec import TIME, HistorySpec
from runs.stats.arrays import Indices, combine

DAY = 86_400_000_000
#: With this many days of runs, a point is a day: runs of one night share their luck.
DAYS_FOR_DAILY_POINTS = 14


@dataclass(frozen=True, slots=True)
class Timeline:
    split: tuple[str, ...]
    per: Literal["day", "batch"] | None
    series: Axis
    #: By run: its point. Points are numbered by series, then in order.
    point: Indices
    #: By point: its first run.
    first_run: Indices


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
