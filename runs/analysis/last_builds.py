"""`last`: the baseline variant's last builds, against the newest build of each other variant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement, Axis, arrange, default_rows
from runs.analysis.builds import BUILD_KEYS, TIME, Builds, builds_of, default_over
from runs.analysis.cell_history import CellHistory, has_enough_builds, noise_at, series_keys
from runs.analysis.context import HistoryNoise
from runs.analysis.document import AuditWarning, Values
from runs.analysis.spec import Spec
from runs.analysis.table import BUILD, Coded, RunTable, State
from runs.problems import Refusal
from runs.stats.arrays import Floats, Indices, Mask, combine
from runs.stats.series import NOISE_POINTS
from runs.stats.watch_rule import WatchState, replay


@dataclass(frozen=True)
class LastBuilds:
    """What to analyse in place of all the runs."""

    table: RunTable
    #: With its rows and columns named.
    spec: Spec
    #: The baseline's builds, oldest first.
    names: Sequence[str]
    warnings: list[AuditWarning]
    places: Sequence[Values]
    #: By metric, with an entry for each of `places`.
    noise: Mapping[str, HistoryNoise]

    def history(self, layout: Arrangement, metric: str) -> HistoryNoise:
        known = {tuple(place.values()): at for at, place in enumerate(self.places)}
        at = [known[(*row.values(), *column.values())] for row, column in layout.places]
        return noise_at(self.noise[metric], np.array(at, np.int64))


def last_builds(table: RunTable, started: Floats, spec: Spec) -> LastBuilds:
    """`table` is as `arrange` takes it, and `started` has its runs' times."""
    last = spec.last
    assert last
    is_good = (table.state == State.OK) & table.has_any(spec.metric)
    fixed = arrange(table, replace(spec, rows=spec.rows or (), last=None)).spec
    variants = Axis.of(table, spec.by)
    is_baseline = variants.codes == variants.values.index(dict(fixed.baseline))
    over = spec.over or default_over(table[is_baseline], started[is_baseline])
    builds = _builds_among(table, over, started, is_baseline)
    build, is_judged, warnings = _newest_builds(table, over, started, variants, ~is_baseline)
    build = np.where(is_baseline, builds.of_run, build + len(builds.names))
    if unplaced := int((is_baseline & is_good & (builds.of_run < 0)).sum()):
        warnings.append(_unplaced(unplaced, over, is_all=not len(builds.names)))

    # Enough builds to learn the noise from, and to see a step among the last ones.
    is_past = _of_last(last + NOISE_POINTS, builds.of_run, is_good)
    is_placed = is_good & (is_past | is_judged)
    spec = _with_grid(table[is_placed], build[is_placed], spec, fixed)
    grid = Axis.of(table, [*(spec.rows or ()), *(spec.columns or ())])
    place, count = grid.codes, len(grid.values)
    is_past = _like_judged(table, place, count, build, is_past & is_good, is_judged & is_good)
    oldest = int(build[is_past].min(initial=len(builds.names)))
    past = Builds(over, builds.names[oldest:], build[is_past] - oldest, builds.started[oldest:])

    is_kept = _of_last(last, builds.of_run, is_past) & (is_past | ~is_good)
    # A case that the baseline no longer runs is not missing. Its newest build may be unfinished.
    is_current = _of_last(2, builds.of_run, is_past) | is_judged
    is_kept &= (np.bincount(place, is_current, count) > 0)[place]
    values, noise = dict(table.values), {}
    restarts: list[str] = []
    for metric in spec.metric:
        history = CellHistory(table[is_past], metric, place[is_past], count, past)
        noise[metric] = history.noise(_fewest_runs(table, metric, grid, build, is_judged & is_good))
        first, state = _levels(history, spec)
        is_before = is_kept & is_good & (build - oldest < first[place])
        values[metric] = np.where(is_before, np.nan, values[metric])
        restarts += [past.names[at] for at in first[np.unique(place[is_before])].tolist()]
        warnings += _baseline_moved(state, metric)
    warnings += _baseline_step(restarts)

    labels = [*builds.names, *(f"judged {at}" for at in range(len(builds.names), build.max() + 1))]
    cut = replace(table, values=values, fields={**table.fields, BUILD: Coded(labels, build)})
    is_kept &= cut.has_any(spec.metric) | ~is_good
    names = [builds.names[at] for at in np.unique(build[is_kept & is_good]).tolist()]
    return LastBuilds(cut[is_kept | is_judged], spec, names, warnings, grid.values, noise)


def _builds_among(table: RunTable, over: str, started: Floats, chosen: Mask) -> Builds:
    builds, of_run = builds_of(table[chosen], over, started[chosen]), np.full(len(table), -1)
    of_run[chosen] = builds.of_run
    return replace(builds, of_run=of_run)


def _of_last(count: int, build: Indices, counted: Mask) -> Mask:
    """The runs of the last `count` builds among those with a `counted` run."""
    return np.isin(build, np.unique(build[counted & (build >= 0)])[-count:])


def _newest_builds(
    table: RunTable, over: str, started: Floats, variants: Axis, is_other: Mask
) -> tuple[Indices, Mask, list[AuditWarning]]:
    """By run of the other variants: a number for its build, and whether it is judged.

    Earlier pushes to a branch are other code, and would dilute a loss in the newest. Earlier
    builds of the same commit are the same code, run again.
    """
    build, is_judged = np.zeros(len(table), np.int64), is_other.copy()
    is_live = is_other & (table.state != State.EXCLUDED)
    commit, numbered = table.column("commit").captured, 0
    for variant in np.unique(variants.codes[is_live]).tolist():
        own = np.flatnonzero(is_live & (variants.codes == variant))
        runs, times = table[own], started[own]
        order: Indices = np.zeros(len(own), np.int64)
        if runs.has(over) or np.isfinite(times).any():
            order = builds_of(runs, over if runs.has(over) else TIME, times).of_run
        is_newest = order == order.max()
        is_rerun = np.isin(commit[own], commit[own][is_newest & (commit[own] >= 0)])
        is_judged[own], build[own] = is_newest | is_rerun, numbered + order + 1
        numbered = int(build[own].max()) + 1
    if not (earlier := int((is_live & ~is_judged).sum())):
        return build, is_judged, []
    message = (
        "Only the newest build of each variant is judged, which leaves out "
        f"{wording.count(earlier, 'run')} of earlier ones."
    )
    return build, is_judged, [{"code": "earlier-builds", "message": message, "run_count": earlier}]


def _with_grid(table: RunTable, build: Indices, spec: Spec, fixed: Spec) -> Spec:
    """By default, rows tell apart the runs of one build, never one build from another."""
    rows, columns = fixed.rows or (), fixed.columns or ()
    if spec.rows is None:
        taken = {key for keys in spec.dimensions().values() for key in keys}
        if "workload" not in taken and table.has("workload"):
            rows = (*rows, "workload")
        is_other = np.zeros(len(table), dtype=bool)
        for key, value in fixed.baseline.items():
            is_other |= np.array(table.column(key).texts()) != value
        taken |= {*BUILD_KEYS, spec.over or TIME}
        added = default_rows(table, is_other.astype(np.int64), build, (*rows, *columns), taken)
        rows = (*rows, *added)
    return replace(spec, baseline=fixed.baseline, rows=rows, columns=columns)


def _like_judged(
    table: RunTable, place: Indices, count: int, build: Indices, is_past: Mask, is_judged: Mask
) -> Mask:
    """The past runs with the host and the parameters of the judged ones, where there are enough.

    Machines that are used once and thrown away have no series of their own, and so share one.
    """
    for key in series_keys(table.keys):
        if len((column := table.column(key)).values) > 1:
            pair = combine(place, column.codes)[0]
            is_alike = np.isin(pair, pair[is_judged])
            is_enough = has_enough_builds(place, count, build, is_past & is_alike)
            is_past = is_past & (is_alike | ~is_enough[place])
    return is_past


def _fewest_runs(table: RunTable, metric: str, grid: Axis, build: Indices, chosen: Mask) -> Floats:
    """By place: how many runs its least repeated build has."""
    chosen = chosen & np.isfinite(table.values[metric])
    point, example = combine(grid.codes[chosen], build[chosen])
    fewest = np.full(len(grid.values), np.inf)
    runs = np.bincount(point, table.samples_of(metric)[0][chosen], len(example))
    np.minimum.at(fewest, grid.codes[chosen][example], runs)
    return fewest


def _levels(history: CellHistory, spec: Spec) -> tuple[Indices, WatchState]:
    """By cell, the build at which its present level began; and the watch rule's last state."""
    state = WatchState.empty([str(cell) for cell in range(history.cells)])
    builds = [str(at) for at in range(len(history.builds.names))]
    first = np.zeros(history.cells, np.int64)
    for judged in replay(state, builds, history.points, alpha=spec.alpha, margin=spec.margin):
        state = judged.state
        for step in judged.confirmed:
            first[int(step.cell)] = int(step.at)
    return first, state


def _unplaced(runs: int, over: str, *, is_all: bool) -> AuditWarning:
    if is_all:
        message = (
            f"No run of the baseline has a value for {over}. Set 'over' to what names a build."
        )
        raise Refusal("no-order", message)
    message = f"Left out of the baseline, for having no {over}: {wording.count(runs, 'run')}."
    return {"code": "unplaced", "message": message, "run_count": runs}


def _baseline_step(restarts: Sequence[str]) -> Iterator[AuditWarning]:
    if restarts:
        message = (
            f"The baseline changed level at {wording.listing(list(dict.fromkeys(restarts)), 3)}, "
            f"so in {wording.count(len(restarts), 'cell')} it leaves out the builds before that."
        )
        yield {"code": "baseline-step", "message": message, "cells": len(restarts)}


def _baseline_moved(state: WatchState, metric: str) -> Iterator[AuditWarning]:
    if cells := len(state.suspected):
        message = (
            f"The baseline's own newest build moved {metric} in {wording.count(cells, 'cell')}, "
            "which no later build has confirmed. A variant made from it may show that change."
        )
        yield {"code": "baseline-moved", "message": message, "cells": cells}
