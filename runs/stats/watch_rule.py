"""The watch rule: each build of one metric is judged against the level of the builds before it.

A cell that moves is suspected. Its next point confirms the step, and the level restarts there, or
clears it. `WatchState` holds all that the next build needs, and does not grow with the history.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import scipy

from runs.stats.arrays import Floats, Indices, Mask, figures
from runs.stats.auto import FLOOR, MEDIAN_VARIANCE
from runs.stats.series import (
    NOISE_POINTS,
    last_points,
    medians,
    series_noise,
)
from runs.stats.verdict import adjusted

#: The level is the median of this many builds, at most.
LEVEL_POINTS = 10
#: Of one cell's steps that have not recovered, the newest are remembered.
MOST_OPEN_STEPS = 5


@dataclass(frozen=True, slots=True)
class Move:
    """One cell leaving its level at one build."""

    cell: str
    #: The first build at the new level.
    at: str
    #: The logarithm of the level that it left, with the error of a build's difference from that.
    level: float
    standard_error: float
    degrees_of_freedom: float
    #: New over old: of the one build while suspected, and of the two once confirmed.
    ratio: float

    @property
    def has_risen(self) -> bool:
        return self.ratio > 1


@dataclass(frozen=True, slots=True)
class WatchState:
    #: The caller's name for each cell.
    cells: tuple[str, ...]
    #: Each cell's last `NOISE_POINTS` points, and how many it has had since its level restarted.
    recent: Floats
    since_step: Indices
    #: These wait for their cell's next point; and for its level to come back.
    suspected: tuple[Move, ...] = ()
    confirmed: tuple[Move, ...] = ()

    @classmethod
    def empty(cls, cells: Sequence[str] = ()) -> "WatchState":
        recent = np.full((len(cells), NOISE_POINTS), np.nan)
        return cls(tuple(cells), recent, np.zeros(len(cells), np.int64))

    def for_cells(self, cells: Sequence[str]) -> "WatchState":
        """With just these cells, in this order. A new one has no history."""
        known, wanted, blank = _places(self.cells), set(cells), self.empty([""])
        lines = np.array([known.get(cell, -1) for cell in cells], np.int64)
        return WatchState(
            tuple(cells),
            np.vstack([self.recent, blank.recent])[lines],
            np.append(self.since_step, 0)[lines],
            tuple(move for move in self.suspected if move.cell in wanted),
            tuple(move for move in self.confirmed if move.cell in wanted),
        )

    def level(self) -> tuple[Floats, Indices]:
        """The logarithm of each cell's level, and the number of builds that it is the median of."""
        sizes = np.minimum(self.since_step, LEVEL_POINTS)
        is_used = np.arange(LEVEL_POINTS, 0, -1) <= sizes[:, None]
        return medians(np.where(is_used, self.recent[:, -LEVEL_POINTS:], np.nan)), sizes

    def as_json(self) -> dict[str, Any]:
        return {
            "cells": list(self.cells),
            "recent": [figures(line) for line in self.recent],
            "since_step": self.since_step.tolist(),
            "suspected": [asdict(move) for move in self.suspected],
            "confirmed": [asdict(move) for move in self.confirmed],
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "WatchState":
        return cls(
            tuple(saved["cells"]),
            np.array(saved["recent"], float).reshape(-1, NOISE_POINTS),
            np.array(saved["since_step"], np.int64),
            tuple(Move(**move) for move in saved["suspected"]),
            tuple(Move(**move) for move in saved["confirmed"]),
        )


@dataclass(frozen=True, slots=True)
class Judgement:
    """What one build showed. Only a `suspected` move is at this build; the others name theirs."""

    build: str
    suspected: list[Move]
    confirmed: list[Move]
    cleared: list[Move]
    recovered: list[Move]
    #: By cell: the build over the level before it. `q` is NaN where it could not be judged.
    ratio: Floats
    q: Floats
    #: After this build.
    state: WatchState


@np.errstate(all="ignore")
def judge_build(
    state: WatchState, build: str, points: Floats, *, alpha: float = 0.05, margin: float = 0.02
) -> Judgement:
    """`points` has a logarithm for each of `state.cells`, or NaN where the build has none."""
    place, is_measured = _places(state.cells), ~np.isnan(points)
    level, sizes = state.level()
    noise = series_noise(state.recent)
    error = np.sqrt(noise.variance * (1 + MEDIAN_VARIANCE / sizes) + FLOOR**2)
    ratio = np.exp(points - level)
    q = adjusted(_p(points - level, error, noise.degrees_of_freedom))
    has_moved = (q < alpha) & (np.abs(ratio - 1) > margin)

    since_step = state.since_step + is_measured
    waiting, confirmed, cleared = [], [], []
    for move in state.suspected:
        line = place[move.cell]
        change = points[line] - move.level
        if not is_measured[line]:
            waiting.append(move)
        elif (
            (change > 0) == move.has_risen
            and abs(np.expm1(change)) > margin
            and _p(change, move.standard_error, move.degrees_of_freedom) < alpha
        ):
            confirmed.append(replace(move, ratio=float(np.sqrt(move.ratio * np.exp(change)))))
            since_step[line], has_moved[line] = 2, False
        else:
            cleared.append(move)
    columns = (level, error, noise.degrees_of_freedom, ratio)
    suspected = [
        Move(state.cells[line], build, *(float(column[line]) for column in columns))
        for line in np.flatnonzero(has_moved).tolist()
    ]

    recent = last_points(np.column_stack([state.recent, points]), NOISE_POINTS)
    after = WatchState(state.cells, recent, since_step, (*waiting, *suspected))
    standing, recovered = _split_recovered(after, state.confirmed, is_measured, margin)
    # The step that undoes another is its recovery, and has nothing to recover from itself.
    undone = {move.cell for move in recovered}
    standing += [move for move in confirmed if move.cell not in undone]
    after = replace(after, confirmed=_newest_of_each_cell(standing))
    return Judgement(build, suspected, confirmed, cleared, recovered, ratio, q, after)


def replay(
    state: WatchState,
    builds: Sequence[str],
    points: Floats,
    *,
    alpha: float = 0.05,
    margin: float = 0.02,
) -> Iterator[Judgement]:
    """`points` has a line for each of `state.cells` and a column for each of `builds`."""
    for build, column in zip(builds, points.T, strict=True):
        judgement = judge_build(state, build, column, alpha=alpha, margin=margin)
        state = judgement.state
        yield judgement


def _places(cells: Sequence[str]) -> dict[str, int]:
    return {cell: line for line, cell in enumerate(cells)}


def _p(change: Floats | float, error: Floats | float, freedom: Floats | float) -> Floats:
    return 2 * scipy.special.stdtr(freedom, -np.abs(change) / error)


def _split_recovered(
    state: WatchState, steps: Sequence[Move], is_measured: Mask, margin: float
) -> tuple[list[Move], list[Move]]:
    """A step has recovered once more than half of it is undone, and what is left lies within the
    margin or the noise."""
    place, level = _places(state.cells), state.level()[0]
    standing: list[Move] = []
    recovered: list[Move] = []
    for step in steps:
        line, size = place[step.cell], np.log(step.ratio)
        left = (level[line] - step.level) * np.sign(size)
        is_back = left < min(abs(size) / 2, max(margin, 2 * step.standard_error))
        (recovered if is_measured[line] and is_back else standing).append(step)
    return standing, recovered


def _newest_of_each_cell(steps: Sequence[Move]) -> tuple[Move, ...]:
    by_cell: dict[str, list[Move]] = {}
    for step in steps:
        by_cell.setdefault(step.cell, []).append(step)
    return tuple(step for own in by_cell.values() for step in own[-MOST_OPEN_STEPS:])
