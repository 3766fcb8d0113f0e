"""How much a host's results vary when nothing changes, and what so many runs can show there."""

from dataclasses import replace
from typing import Literal, TypedDict

import numpy as np

from runs.analysis.arrangement import Axis, in_order_of_trial
from runs.analysis.builds import BUILD_KEYS, Builds
from runs.analysis.cell_history import CellHistory, series_keys
from runs.analysis.document import Values
from runs.analysis.table import RunTable
from runs.catalog.filters import filter_for
from runs.catalog.selection import Selection, select
from runs.compare.loading import Stored
from runs.compare.past_runs import GOOD, builds_by_any
from runs.compare.spec import check_metrics
from runs.dimensions import is_environment
from runs.metrics import headline
from runs.models import Project
from runs.models.snapshot import snapshot
from runs.problems import NotFound
from runs.stats.arrays import Floats, Indices, combine, varies_within
from runs.stats.auto import smallest_change
from runs.stats.moderation import moderate
from runs.stats.series import FEWEST_POINTS

RUNS = (1, 3, 5, 10)
ALPHA = 0.05
#: The cases that were run most recently are kept.
MOST_SERIES = 500
MOST_STRETCHES = 12


class CaseNoise(TypedDict):
    case: Values
    metric: str
    #: The standard deviation of one run, as a share of its value.
    noise: float
    #: `history` is from build to build, and `runs` between the repetitions of one build.
    noise_from: Literal["history", "runs"]
    builds: int
    run_count: int
    #: For each of `runs` a side: the change that a grid of these cases shows four times in five.
    smallest_change: list[float]


class NoiseStretch(TypedDict):
    #: The names of its first and last build.
    first: str
    last: str
    builds: int
    #: The median over the cases.
    noise: float


class HostNoise(TypedDict):
    host: str
    runs: list[int]
    results: list[CaseNoise]
    #: Oldest first.
    over_time: list[NoiseStretch]


@snapshot()
def noise_of_host(project: Project, host: str, metric: str | None = None) -> HostNoise:
    """From its newest good runs: of `metric`, or else of the metric that stands for each run."""
    own = filter_for("host", host)
    if not select(project, [own]).at_most():
        raise NotFound("host")
    good = select(project, [own, *GOOD])
    check_metrics(good.catalog, [metric] if metric else [])
    found: HostNoise = {"host": host, "runs": list(RUNS), "results": [], "over_time": []}
    if not len(good.candidates):
        return found
    stored = Stored.read_newest(good, _recent_series(good))
    layouts = good.catalog.buckets["layout"][stored.bucket_places]
    chosen = np.array([metric or headline(names) or "" for names in good.catalog.layouts])[layouts]
    metrics = sorted(set(chosen.tolist()) - {""})
    table, histories = stored.table(metrics), []
    builds = builds_by_any(table, stored.started, ("build", "date"))
    # Runs that cannot be placed still show how repetitions vary.
    builds = replace(builds, of_run=builds.of_run if builds.names else np.zeros(len(table), int))
    for name in metrics:
        if (kept := (chosen == name) & (table.values[name] > 0) & (builds.of_run >= 0)).any():
            history, keys = _series(table[kept], name, builds, builds.of_run[kept])
            found["results"] += _by_case(history, keys)
            histories.append(history)
    found["over_time"] = _over_time(histories, builds)
    return found


def _recent_series(good: Selection) -> Indices:
    catalog, buckets = good.catalog, good.candidates
    codes = [np.zeros(len(buckets), np.int64)]
    for key in series_keys(catalog.keys):
        sets, places = catalog.side(key)
        codes.append(sets.column(key).codes[places[buckets]])
    number, example = combine(*codes)
    newest = np.zeros(len(example), np.int64)
    np.maximum.at(newest, number, catalog.buckets["newest"][buckets])
    series = np.full(len(good.passes), -1)
    series[buckets] = np.where(np.isin(number, np.argsort(newest)[-MOST_SERIES:]), number, -1)
    return series


def _series(
    table: RunTable, metric: str, builds: Builds, build: Indices
) -> tuple[CellHistory, list[str]]:
    """Runs that one build measures side by side are different series. Also gives the keys that
    tell cases apart: a machine's settings make variants of one case."""
    keys, fixed = [], series_keys(table.keys)
    series: Indices = np.zeros(len(table), np.int64)
    for key in in_order_of_trial(table.keys.difference(BUILD_KEYS)):
        column, (point, example) = table.column(key), combine(series, build)
        distinct = len(np.unique(column.codes))
        # A label such as a job's number, which no two runs share, does not make a case.
        is_split = distinct < len(table) and varies_within(point, len(example), column.codes).any()
        if key in ("workload", "threads") or is_split or (key in fixed and distinct > 1):
            series = combine(series, column.codes)[0]
            keys += [] if is_environment(key) else [key]
    own = replace(builds, names=builds.names or [""], of_run=build)
    return CellHistory(table, metric, series, int(series.max()) + 1, own).within_variants(), keys


def _one_run(history: CellHistory) -> tuple[Floats, Floats, Floats]:
    """By series: the variance of one run, its degrees of freedom, and its number of points."""
    between, (within, freedom, _) = history.noise(), history.repeats()
    is_long = np.isfinite(between.variance)
    return (
        np.where(is_long, between.variance, within),
        np.where(is_long, between.degrees_of_freedom, freedom),
        between.points,
    )


@np.errstate(all="ignore")
def _by_case(history: CellHistory, keys: list[str]) -> list[CaseNoise]:
    cases = Axis.of(history.table, keys)
    case, count = np.zeros(history.cells, np.int64), len(cases.values)
    case[history.cell] = cases.codes
    variance, freedom, points = _one_run(history)
    builds = np.zeros(count)
    np.maximum.at(builds, case, points)
    # Repetitions lack the luck of a boot, so they count only where there is nothing better.
    freedom = np.where((points >= FEWEST_POINTS) | (builds[case] < FEWEST_POINTS), freedom, 0)
    degrees: Floats = np.bincount(case, freedom, count).astype(float)
    pooled: Floats = np.bincount(case, np.nan_to_num(variance) * freedom, count) / degrees
    pooled, degrees = moderate(pooled, degrees)
    noise, known = np.sqrt(pooled), np.flatnonzero(np.isfinite(pooled))
    alpha = ALPHA / max(len(known), 1)
    sizes = np.transpose([smallest_change(noise, n, degrees + 2 * (n - 1), alpha) for n in RUNS])
    runs = np.bincount(cases.codes, history.table.n)
    return [
        {
            "case": cases.values[at],
            "metric": history.metric,
            "noise": float(noise[at]),
            "noise_from": "history" if builds[at] >= FEWEST_POINTS else "runs",
            "builds": int(builds[at]),
            "run_count": int(runs[at]),
            "smallest_change": sizes[at].tolist(),
        }
        for at in known.tolist()
    ]


def _over_time(histories: list[CellHistory], builds: Builds) -> list[NoiseStretch]:
    used = np.arange(len(builds.names))
    if histories and len(used) >= 2 * FEWEST_POINTS:
        # A pull request's only build shows no noise, and would leave its stretch too short.
        has_point = np.any([np.isfinite(one.noise_points).any(axis=0) for one in histories], axis=0)
        used = used[has_point] if has_point.sum() >= 2 * FEWEST_POINTS else used
    count = len(used)
    size = 1 if count < 2 * FEWEST_POINTS else max(FEWEST_POINTS, count // MOST_STRETCHES)
    stretches: list[NoiseStretch] = []
    if count < 2:
        return stretches
    for some in np.array_split(used, min(count // size, MOST_STRETCHES)):
        variances: list[Floats] = [np.empty(0)]
        for history in histories:
            of_run = np.where(np.isin(history.builds.of_run, some), history.builds.of_run, -1)
            variances.append(_one_run(replace(history, builds=replace(builds, of_run=of_run)))[0])
        if len(known := (every := np.concatenate(variances))[np.isfinite(every)]):
            first, last = builds.names[some[0]], builds.names[some[-1]]
            noise = float(np.sqrt(np.median(known)))
            stretches.append({"first": first, "last": last, "builds": len(some), "noise": noise})
    return stretches if len(stretches) > 1 else []
