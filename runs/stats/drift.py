"""The drift rule, which follows the watch rule at each build: a level that moves with no step.

A cell has drifted when the line through its last points, or its level against that after its last
alert, has moved by more than the margin and far more than its noise explains.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from runs.stats.arrays import Floats, Indices, Mask, figures
from runs.stats.auto import FLOOR, MEDIAN_VARIANCE
from runs.stats.series import FEWEST_POINTS, NOISE_POINTS, medians, own_noise
from runs.stats.verdict import adjusted
from runs.stats.watch_rule import LEVEL_POINTS, Judgement, Move

#: Every build tests much the same points again, so `alpha` is divided by this.
LOOKS = 50
#: A suspected move is held against the lines through so many points before it, where they slope
#: with a one-sided p below these.
TREND_POINTS = (6, 12, NOISE_POINTS - 1)
TREND_ALPHA = 0.05
CLEAR_TREND_ALPHA = 0.005
#: Two levels must fit better than a line by this many noise variances to be called a step.
STEP_ADVANTAGE = 5.0


@dataclass(frozen=True, slots=True)
class Drift:
    cell: str
    #: The build that `ratio` is measured from, and the one at which the drift was found.
    since: str
    at: str
    #: The logarithm of the level that it left.
    level: float
    ratio: float
    #: 0 for a gradual change. Otherwise it was a step too small for one build to show, and this
    #: many of the cell's points, up to `at`, are at the new level.
    points_after_step: int = 0

    @property
    def has_risen(self) -> bool:
        return self.ratio > 1


@dataclass(frozen=True, slots=True)
class DriftState:
    """One entry a cell. It does not grow with the history."""

    cells: tuple[str, ...]
    #: How many points the cell has had since its last step, and since its last step or drift.
    since_step: Indices
    since_alert: Indices
    #: The level of the first of the latter, and the build where they begin.
    level: Floats
    began: tuple[str, ...]
    #: The builds of the cell's last `NOISE_POINTS` points.
    builds: tuple[tuple[str, ...], ...]

    @classmethod
    def empty(cls, cells: Sequence[str] = ()) -> "DriftState":
        size, none = len(cells), np.zeros(len(cells), np.int64)
        return cls(tuple(cells), none, none, np.full(size, np.nan), ("",) * size, ((),) * size)

    def for_cells(self, cells: Sequence[str]) -> "DriftState":
        """With just these cells, in this order. A new one has no history."""
        if tuple(cells) == self.cells:
            return self
        known = {cell: line for line, cell in enumerate(self.cells)}
        lines = np.array([known.get(cell, -1) for cell in cells], np.int64)
        began, builds = (*self.began, ""), (*self.builds, ())
        return DriftState(
            tuple(cells),
            np.append(self.since_step, 0)[lines],
            np.append(self.since_alert, 0)[lines],
            np.append(self.level, np.nan)[lines],
            tuple(began[line] for line in lines),
            tuple(builds[line] for line in lines),
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "cells": list(self.cells),
            "since_step": self.since_step.tolist(),
            "since_alert": self.since_alert.tolist(),
            "level": figures(self.level),
            "began": list(self.began),
            "builds": [list(names) for names in self.builds],
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "DriftState":
        return cls(
            tuple(saved["cells"]),
            np.array(saved["since_step"], np.int64),
            np.array(saved["since_alert"], np.int64),
            np.array(saved["level"], float),
            tuple(saved["began"]),
            tuple(map(tuple, saved["builds"])),
        )


@dataclass(frozen=True, slots=True)
class Lines:
    """The least-squares line through each cell's points."""

    #: From one point to the next.
    slope: Floats
    #: The line's value at the last point.
    end: Floats
    #: The sum of the squares of the points' distances from it.
    residual: Floats
    #: Two-sided, of the slope. NaN with fewer than four points.
    p: Floats

    @classmethod
    @np.errstate(all="ignore")
    def through(cls, points: Floats) -> "Lines":
        """Any NaN comes first in a line of `points`."""
        size = np.count_nonzero(~np.isnan(points), axis=1)
        mean = np.nansum(points, axis=1) / size
        x = np.arange(1 - points.shape[1], 1) + (size[:, None] - 1) / 2
        y, spread = points - mean[:, None], size * (size**2 - 1) / 12
        slope = np.nansum(x * y, axis=1) / spread
        residual = np.nansum((y - slope[:, None] * x) ** 2, axis=1)
        error = np.sqrt((residual / (size - 2) + FLOOR**2) / spread)
        p = np.where(size >= 4, 2 * scipy.special.stdtr(size - 2, -np.abs(slope) / error), np.nan)
        return cls(slope, mean + slope * (size - 1) / 2, residual, p)


@np.errstate(all="ignore")
def judge_drift(
    state: DriftState,
    judgement: Judgement,
    points: Floats,
    *,
    alpha: float = 0.05,
    margin: float = 0.02,
) -> tuple[Judgement, list[Drift], DriftState]:
    """`judgement` is what `judge_build` made of `points`. Go on with the one returned, and with its
    `state`: it lacks the suspected moves that only continue a trend."""
    cells, recent, build = judgement.state.cells, judgement.state.recent, judgement.build
    state, place = state.for_cells(cells), {cell: line for line, cell in enumerate(cells)}
    is_measured = ~np.isnan(points)
    since_step, since_alert = state.since_step + is_measured, state.since_alert + is_measured
    builds = tuple(
        (*names[1 - NOISE_POINTS :], build) if is_new else names
        for names, is_new in zip(state.builds, is_measured.tolist(), strict=True)
    )
    began = [name or (own[0] if own else "") for name, own in zip(state.began, builds, strict=True)]
    for move in judgement.confirmed:
        line = place[move.cell]
        since_step[line], since_alert[line], began[line] = 2, 2, builds[line][-2]
    judgement = _without_trends(judgement, _newest(recent, since_step), place)

    stretch = _newest(recent, since_alert)
    level = medians(stretch[:, -LEVEL_POINTS:])
    first_level = np.where(since_alert <= LEVEL_POINTS, level, state.level)
    lines, size = Lines.through(stretch), np.minimum(since_alert, NOISE_POINTS)
    noise = own_noise(recent)
    error = np.sqrt(noise.variance * 2 * MEDIAN_VARIANCE / LEVEL_POINTS + FLOOR**2)
    p = 2 * scipy.special.stdtr(noise.degrees_of_freedom, -np.abs(level - first_level) / error)
    is_judged = is_measured.copy()
    is_judged[[place[move.cell] for move in judgement.state.suspected]] = False

    def has_moved(change: Floats, p: Floats, fewest: int) -> Mask:
        q = adjusted(np.where(is_judged & (since_alert >= fewest), p, np.nan))
        return (q < alpha / LOOKS) & (np.abs(np.expm1(change)) > margin)

    slopes = has_moved(lines.slope * (size - 1), lines.p, FEWEST_POINTS + 1)
    has_left = has_moved(level - first_level, p, 2 * LEVEL_POINTS)
    drifts = []
    for line in np.flatnonzero(slopes | has_left).tolist():
        own = stretch[line, -size[line] :]
        since, change = began[line], level[line] - first_level[line]
        reached = level[line]
        if slopes[line]:
            reached = lines.end[line]
            since, change = builds[line][-len(own)], lines.slope[line] * (len(own) - 1)
        if after := _points_after_step(own, lines.residual[line]):
            reached = np.median(own[-after:])
            change = reached - np.median(own[:-after])
            if abs(np.expm1(change)) <= margin:
                continue
            since, since_step[line] = builds[line][-after - 1], after
        left, ratio = float(reached - change), float(np.exp(change))
        drifts.append(Drift(cells[line], since, build, left, ratio, after))
        since_alert[line] = after or 1
        began[line] = builds[line][-since_alert[line]]
        first_level[line] = np.median(own[-since_alert[line] :])
    following = DriftState(cells, since_step, since_alert, first_level, tuple(began), builds)
    return judgement, drifts, following


def _newest(recent: Floats, sizes: Indices) -> Floats:
    """Each cell's last so many points, after NaN."""
    return np.where(np.arange(recent.shape[1], 0, -1) <= sizes[:, None], recent, np.nan)


def _without_trends(judgement: Judgement, stretch: Floats, place: Mapping[str, int]) -> Judgement:
    """A level lags behind a trend. A move is no step if the trend explains over half of it, or
    if a clear trend leaves no more of it than noise would."""
    if not (moves := judgement.suspected):
        return judgement
    points = stretch[[place[move.cell] for move in moves]]
    change = np.log([move.ratio for move in moves])
    error = np.array([move.standard_error for move in moves])
    is_trend = np.zeros(len(moves), bool)
    for size in TREND_POINTS:
        lines = Lines.through(points[:, -size - 1 : -1])
        beyond = points[:, -1] - lines.end - lines.slope
        p = np.where(lines.slope * change > 0, lines.p / 2, np.nan)
        is_trend |= (p < TREND_ALPHA) & (beyond / change < 0.5)
        is_trend |= (p < CLEAR_TREND_ALPHA) & (np.abs(beyond) < 3 * error)
    dropped = {moves[index] for index in np.flatnonzero(is_trend)}

    def kept(some: Sequence[Move]) -> list[Move]:
        return [move for move in some if move not in dropped]

    state = replace(judgement.state, suspected=tuple(kept(judgement.state.suspected)))
    return replace(judgement, suspected=kept(moves), state=state)


def _points_after_step(points: Floats, line_residual: float) -> int:
    """How many follow the best place for one step, or 0 if a line fits about as well."""
    size, centred = len(points), points - points.mean()
    before = np.arange(2, size - 1)
    gains = np.cumsum(centred)[before - 1] ** 2 * size / (before * (size - before))
    residual = (centred**2).sum() - gains.max()
    is_step = line_residual - residual > STEP_ADVANTAGE * (residual / (size - 2) + FLOOR**2)
    return int(size - before[gains.argmax()]) if is_step else 0
