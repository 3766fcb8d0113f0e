"""The steps and drifts of whole series, as a watch finds them build by build.

A watch needs six builds to learn from. Steps among the first six are found in hindsight.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
import scipy

from runs.analysis.build_changes import Changed
from runs.analysis.level_change import Finding, cells_of, state_of
from runs.analysis.recent_builds import Build
from runs.analysis.tracker import Tracker
from runs.stats.arrays import Floats, Mask, figures
from runs.stats.auto import FLOOR
from runs.stats.series import FEWEST_POINTS, NOISE_POINTS, last_points, medians, series_noise
from runs.stats.verdict import adjusted
from runs.stats.watch_rule import LEVEL_POINTS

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


@dataclass(frozen=True, slots=True)
class Change:
    """What a watch calls one alert."""

    state: State
    #: Either of them.
    steps: list[Step]
    slopes: list[Slope]


@dataclass(frozen=True, slots=True)
class Story:
    changes: list[Change]
    #: By build: what changed there. By dimension: at how many builds it did.
    changed: list[list[Changed]]
    times: Mapping[str, int]

    @property
    def steps(self) -> list[Step]:
        found = (step for change in self.changes for step in change.steps)
        return sorted(found, key=lambda step: (step.cell, step.build))

    @property
    def slopes(self) -> list[Slope]:
        found = (slope for change in self.changes for slope in change.slopes)
        return sorted(found, key=lambda slope: (slope.cell, slope.first))


@np.errstate(all="ignore")
def story_of(
    points: Floats,
    margin: float,
    proven: Sequence[Step] = (),
    dimensions: Callable[[int], Mapping[str, str]] = lambda build: {},
    higher_is_better: bool = True,
) -> Story:
    """`points` are as in `runs.stats.series`. The level restarts at each step already `proven`."""
    known: dict[int, dict[int, Step]] = defaultdict(dict)
    for step in [*_early_steps(points, margin), *proven]:
        known[step.build][step.cell] = step
    tracker, changed = Tracker(margin, {"": higher_is_better}), []
    tracker.lines_of([{"": str(cell)} for cell in range(len(points))])
    for at, column in enumerate(points.T):
        if at in known:
            tracker.restart("", list(known[at]), str(at))
        build = Build(
            name=str(at), span=None, newest_run=0, points={"": figures(column)}, changed=[]
        )
        tracker.judge(build, dimensions(at))
        changed.append(tracker.recent[-1]["changed"])

    findings = [one for one in tracker.findings.values() if state_of(one) != "cleared"]
    steps = {
        (int(one["at"]), one["direction"]): Change(cast(State, state_of(one)), _steps(one), [])
        for one in findings
        if one["kind"] == "step"
    }
    for at, some in known.items():
        for step in some.values():
            direction = "better" if (step.after > step.before) == higher_is_better else "worse"
            own = steps.setdefault((at, direction), Change("confirmed", [], [])).steps
            own[:] = [*(one for one in own if one.cell != step.cell), step]
    ends: dict[int, list[int]] = defaultdict(list)
    for step in (step for change in steps.values() for step in change.steps):
        ends[step.cell].append(step.build)
    drifts = [
        Change(cast(State, state_of(one)), [], _slopes(points, one, ends, margin))
        for one in findings
        if one["kind"] == "drift"
    ]
    return Story([*steps.values(), *drifts], changed, tracker.changes)


def _steps(finding: Finding) -> list[Step]:
    return [
        Step(
            cell["line"],
            int(finding["at"]),
            cell["level"],
            cell["level"] + float(np.log(cell["ratio"])),
            cast(State, cell["state"]),
        )
        for cell in cells_of(finding)
    ]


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
    points: Floats, drift: Finding, steps: Mapping[int, Sequence[int]], margin: float
) -> list[Slope]:
    """A drift goes on to a step or the end soon after it was last found, if the level went on."""
    slopes = []
    for move in cells_of(drift):
        cell, first, last = move["line"], int(move["since"]), int(move["until"])
        end = min((at for at in steps[cell] if at > last), default=points.shape[1])
        slope, longer = _slope(points, cell, first, last + 1), _slope(points, cell, first, end)
        is_soon = np.count_nonzero(~np.isnan(points[cell, last + 1 : end])) <= LEVEL_POINTS
        further = (longer.after - slope.after) * np.sign(move["ratio"] - 1)
        slopes.append(longer if is_soon and further > margin / 2 else slope)
    return slopes


def _slope(points: Floats, cell: int, first: int, end: int) -> Slope:
    """Its levels are the medians of the first and of the last tenth of its points."""
    builds = first + np.flatnonzero(~np.isnan(points[cell, first:end]))
    own, size = points[cell, builds], int(np.clip(len(builds) // 10, 1, LEVEL_POINTS))
    levels = float(np.median(own[:size])), float(np.median(own[-size:]))
    return Slope(cell, int(builds[0]), int(builds[-1]), *levels)
