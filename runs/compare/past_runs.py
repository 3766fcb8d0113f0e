"""Reading earlier runs: each cell's history, at a bounded cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from runs.analysis.arrangement import Arrangement, in_order_of_trial
from runs.analysis.builds import (
    TIME,
    Builds,
    builds_of,
)
from runs.analysis.cell_history import CellHistory, has_enough_builds, noise_at, series_keys
from runs.analysis.context import HistoryNoise
from runs.analysis.spec import Spec
from runs.analysis.table import RunTable
from runs.catalog.filters import parse_filter
from runs.catalog.selection import Selection, select
from runs.compare.loading import Stored
from runs.models import Project
from runs.problems import Refusal
from runs.stats.arrays import Floats, Indices, combine, varies_within

GOOD = ("status=ok", "excluded=false")


def builds_by_any(table: RunTable, started: Floats, keys: Sequence[str]) -> Builds:
    """By time if most runs have one; else by the first of `keys` that has an order; else by commit
    or batch, in the order of arrival. The wrong order can only make the noise seem larger."""
    if 2 * np.isfinite(started).sum() > len(table):
        return builds_of(table, TIME, started)
    for key in keys:
        try:
            if len((builds := builds_of(table, key, started)).names) > 1:
                return builds
        except Refusal:
            continue
    key = "commit" if table.has("commit") else "batch"
    arrived = builds_of(table, key, np.arange(len(table), dtype=float))
    return replace(arrived, started=np.full(len(arrived.names), np.nan))


@dataclass
class ProjectHistory:
    """A `HistorySource`: the noise of the project's other runs of each cell."""

    project: Project
    #: The metrics that it was asked about.
    asked: set[str] = field(default_factory=set)

    def __call__(self, layout: Arrangement, metric: str) -> HistoryNoise:
        self.asked.add(metric)
        good, compared = select(self.project, GOOD), layout.table
        # One run stands for each place: the baseline's newest, if the baseline is there.
        order = np.argsort(layout.variants.codes == 0, kind="stable")
        example = np.zeros(len(layout.place_row), np.int64)
        example[layout.side_place[layout.side][order]] = order
        of_place, of_bucket = _series(good, compared[example], layout.spec, metric)
        count = int(of_place.max()) + 1

        stored = Stored.read_newest(good, of_bucket)
        table = stored.table([metric])
        is_other = ~np.isin(_ids(table), _ids(compared))
        table, started = table[is_other], stored.started[is_other]
        series = of_bucket[stored.bucket_places][is_other]
        builds = builds_by_any(table, started, ("build", "date", *layout.spec.by))

        typical = np.zeros(count, np.int64)
        typical[of_place] = example
        kept = _like(compared[typical], table, series, builds.of_run, layout.spec)
        builds = replace(builds, of_run=builds.of_run[kept])
        runs = np.full(count, np.inf)
        side_runs = np.maximum(layout.sides_of(metric).runs.n, 1)
        np.minimum.at(runs, of_place[layout.side_place], side_runs)
        history = CellHistory(table[kept], metric, series[kept], count, builds)
        return noise_at(history.within_variants().noise(runs), of_place)


def _ids(table: RunTable) -> np.ndarray:
    return np.ascontiguousarray(table.ids).view(f"S{table.ids.shape[1]}").ravel()


def _series(good: Selection, places: RunTable, spec: Spec, metric: str) -> tuple[Indices, Indices]:
    """Numbers the series of `places`; and gives each bucket of the catalogue its series, or -1."""
    catalog = good.catalog
    keys = {*series_keys(catalog.keys), *(spec.rows or ()), *(spec.columns or ())}
    has_metric = np.array([metric in layout for layout in catalog.layouts])
    buckets = good.candidates[has_metric[catalog.buckets["layout"][good.candidates]]]
    of_place: Indices = np.zeros(len(places), np.int64)
    of_bucket: Indices = np.zeros(len(buckets), np.int64)
    for key in sorted(keys & catalog.keys):
        sets, set_of_bucket = catalog.side(key)
        column = sets.column(key)
        own = np.array([column.code_of(text) for text in places.column(key).texts()], np.int64)
        codes = np.concatenate([own, column.codes[set_of_bucket[buckets]]])
        joint = combine(np.concatenate([of_place, of_bucket]), codes)[0]
        of_place, of_bucket = joint[: len(places)], joint[len(places) :]
        is_wanted = np.isin(of_bucket, of_place)
        buckets, of_bucket = buckets[is_wanted], of_bucket[is_wanted]
    distinct, of_place = np.unique(of_place, return_inverse=True)
    series = np.full(len(good.passes), -1)
    series[buckets] = np.searchsorted(distinct, of_bucket)
    return of_place, series


def _like(
    typical: RunTable, table: RunTable, series: Indices, build: Indices, spec: Spec
) -> Indices:
    """The runs to learn from. Of a dimension that is compared, filtered or measured side by side,
    those with the value of the series' `typical` run, if there are enough of them."""
    filtered = {parse_filter(text).key for text in spec.filter}.difference(spec.by)
    kept, count = build >= 0, len(typical)
    for key in in_order_of_trial(table.keys):
        if len((column := table.column(key)).values) < 2:
            continue
        point, example = combine(series[kept], build[kept])
        is_mixed = varies_within(point, len(example), column.captured[kept])
        has_cases = np.bincount(series[kept][example], is_mixed, count) > 0
        known = {value: code for code, value in enumerate(column.values)}
        own = np.array([known.get(text, -1) for text in typical.column(key).texts()], np.int64)
        is_alike = column.codes == own[series]
        is_enough = has_enough_builds(series, count, build, kept & is_alike)
        if key in filtered:
            # Such as a scale, which would have been a row: other cases never stand in for it.
            is_split = is_enough | has_cases
        else:
            is_split = is_enough & (has_cases | (key in spec.by))
        kept &= is_alike | ~is_split[series]
    return np.flatnonzero(kept)
