"""The steps and drifts of whole series, by the rules that watches apply build by build.

Those rules need six builds to learn from. Steps among the first six are found in hindsight.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from runs.stats.arrays import Floats, Mask
from runs.stats.auto import FLOOR
from runs.stats.drift import Drift, DriftState, judge_drift
from runs.stats.series import FEWEST_POINTS, NOISE_POINTS, last_points, medians, series_noise
from runs.stats.verdict import adjusted
from runs.stats.watch_rule import LEVEL_POINTS, Move, WatchState, judge_build

ALPHA = 0.05
#: No later build has to confirm a step found in hindsight, so it is held to more.
HINDSIGHT_ALPHA = 0.01

State = Literal["suspected", "confirmed", "recovered"]


@dataclass(frozen=True, slots=True)
class Step:
    cell: int
    #: The first build at the new level.
    build: int
    #: The logarithms of the levels on either side.
    before: float
    after: float
    state: State = "confirmed"


@dataclass(frozen=True, slots=True)
class Slope:
    """A drift, from its first build to its last."""

    cell: int
    first: int
    last: int
    before: float
    after: float


@np.errstate(all="ignore")
def changes_in(
    points: Floats, margin: float, proven: Sequence[Step] = ()
) -> tuple[list[Step], list[Slope]]:
    """`points` are as in `runs.stats.series`. The level restarts at each step already `proven`."""
    steps = {(step.cell, step.build): step for step in [*_early_steps(points, margin), *proven]}
    known: dict[int, list[int]] = defaultdict(list)
    for cell, build in steps:
        known[build].append(cell)
    state = WatchState.empty([str(cell) for cell in range(len(points))])
    drift = DriftState.empty(state.cells)
    drifts: list[Drift] = []

    def record(moves: Sequence[Move], state: State) -> None:
        for move in moves:
            cell, build = int(move.cell), int(move.at)
            steps[cell, build] = Step(
                cell, build, move.level, move.level + float(np.log(move.ratio)), state
            )

    for build, column in enumerate(points.T):
        if build in known:
            state, drift = _restarted(state, drift, known[build], build)
        judgement = judge_build(state, str(build), column, alpha=ALPHA, margin=margin)
        judgement, found, drift = judge_drift(drift, judgement, column, alpha=ALPHA, margin=margin)
        state = judgement.state
        record(judgement.confirmed, "confirmed")
        record(judgement.recovered, "recovered")
        drifts += found
    record(state.suspected, "suspected")
    for late in (one for one in drifts if one.points_after_step):
        cell = int(late.cell)
        builds = np.flatnonzero(~np.isnan(points[cell, : int(late.at) + 1]))
        builds = builds[-late.points_after_step :]
        after = float(np.median(points[cell, builds]))
        step = Step(cell, int(builds[0]), after - float(np.log(late.ratio)), after)
        steps.setdefault((cell, step.build), step)
    gradual = [one for one in drifts if not one.points_after_step]
    ordered = [steps[place] for place in sorted(steps)]
    return ordered, _slopes(points, gradual, ordered, margin)


def _restarted(
    state: WatchState, drift: DriftState, cells: Sequence[int], build: int
) -> tuple[WatchState, DriftState]:
    restarts = np.isin(np.arange(len(state.cells)), cells)
    waiting = tuple(move for move in state.suspected if not restarts[int(move.cell)])
    state = replace(state, since_step=np.where(restarts, 0, state.since_step), suspected=waiting)
    return state, replace(
        drift,
        since_step=np.where(restarts, 0, drift.since_step),
        since_alert=np.where(restarts, 0, drift.since_alert),
        began=tuple(str(build) if restarts[at] else name for at, name in enumerate(drift.began)),
    )


def _early_steps(points: Floats, margin: float) -> list[Step]:
    """Jumps that stand out from a series' trend and noise, with two points on either side."""
    first = last_points(points[:, ::-1], NOISE_POINTS)[:, ::-1]
    level = first - medians(np.diff(first, axis=1))[:, None] * np.arange(NOISE_POINTS)
    noise = series_noise(level)
    error = np.sqrt(2 * noise.variance + FLOOR**2)[:, None]
    places = np.arange(2, FEWEST_POINTS)
    jump = first[:, places] - first[:, places - 1]

    def p_of(after: int, before: int) -> Floats:
        change = level[:, places + after] - level[:, places + before]
        p = 2 * scipy.special.stdtr(noise.degrees_of_freedom[:, None], -np.abs(change) / error)
        return np.where(change * jump < 0, 1.0, p)

    is_step: Mask = adjusted(p_of(0, -1).ravel()).reshape(jump.shape) < HINDSIGHT_ALPHA
    is_step &= (np.abs(np.expm1(jump)) > margin) & (p_of(1, -1) < ALPHA) & (p_of(0, -2) < ALPHA)
    return [
        Step(
            cell,
            int(np.flatnonzero(~np.isnan(points[cell]))[at]),
            float(first[cell, at - 1]),
            float(first[cell, at]),
        )
        for cell, at in (np.argwhere(is_step) + np.array([0, places[0]])).tolist()
    ]


def _slopes(
    points: Floats, drifts: Sequence[Drift], steps: Sequence[Step], margin: float
) -> list[Slope]:
    """A long drift is found again each time it has moved far enough. Here it is one, and it goes on
    to a step or the end soon after it, if the level went on too."""
    ends: dict[int, list[int]] = defaultdict(list)
    for step in steps:
        ends[step.cell].append(step.build)
    spans: list[tuple[int, bool, int, int]] = []
    for drift in sorted(drifts, key=lambda drift: int(drift.cell)):
        cell, first, last = int(drift.cell), int(drift.since), int(drift.at)
        if spans and spans[-1][:2] == (cell, drift.has_risen):
            began, ended = spans[-1][2:]
            if first - ended <= NOISE_POINTS and not any(ended < at <= first for at in ends[cell]):
                first = began
                spans.pop()
        spans.append((cell, drift.has_risen, first, last))
    slopes = []
    for cell, has_risen, first, last in spans:
        end = min((at for at in ends[cell] if at > last), default=points.shape[1])
        slope, longer = _slope(points, cell, first, last + 1), _slope(points, cell, first, end)
        is_soon = np.count_nonzero(~np.isnan(points[cell, last + 1 : end])) <= LEVEL_POINTS
        further = (longer.after - slope.after) * (1 if has_risen else -1)
        slopes.append(longer if is_soon and further > margin / 2 else slope)
    return slopes


def _slope(points: Floats, cell: int, first: int, end: int) -> Slope:
    """Its levels are the medians of the first and of the last tenth of its points."""
    builds = first + np.flatnonzero(~np.isnan(points[cell, first:end]))
    own, size = points[cell, builds], int(np.clip(len(builds) // 10, 1, LEVEL_POINTS))
    levels = float(np.median(own[:size])), float(np.median(own[-size:]))
    return Slope(cell, int(builds[0]), int(builds[-1]), *levels)
