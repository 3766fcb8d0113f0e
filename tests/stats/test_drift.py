import json

import numpy as np
import pytest

from runs.stats.drift import DriftState, judge_drift
from runs.stats.watch_rule import WatchState, judge_build


def judged(points, *, saved=False):
    """The confirmed steps and the drifts."""
    state, drift = WatchState.empty([str(cell) for cell in range(len(points))]), DriftState.empty()
    steps, drifts = [], []
    for build, column in enumerate(points.T):
        judgement, found, drift = judge_drift(drift, judge_build(state, str(build), column), column)
        state = judgement.state
        if saved:
            drift = DriftState.from_json(json.loads(json.dumps(drift.as_json(), allow_nan=False)))
        steps, drifts = steps + judgement.confirmed, drifts + found
    return steps, drifts


def noise(builds, cells=24):
    return 0.01 * np.random.default_rng(5).standard_normal((cells, builds))


def test_a_level_that_only_varies_does_not_drift():
    assert judged(noise(100))[1] == []


@pytest.mark.parametrize(("slope", "builds"), [(-0.03, 20), (0.002, 50), (-0.0004, 120)])
def test_a_steady_change_is_a_drift_and_seldom_a_step(slope, builds):
    steps, drifts = judged(noise(builds) + slope * np.arange(builds))
    assert len(steps) <= 3
    assert len({drift.cell for drift in drifts}) >= 22
    assert {drift.has_risen for drift in drifts} == {slope > 0}


def test_a_step_is_not_also_a_drift():
    steps, drifts = judged(noise(60) - 0.1 * (np.arange(60) >= 30))
    assert ([step.at for step in steps], drifts) == (["30"] * 24, [])


def test_a_cliff_within_a_drift_is_still_a_step():
    steps, _ = judged(noise(20) - 0.02 * np.arange(20) - 0.3 * (np.arange(20) >= 15))
    assert [step.at for step in steps] == ["15"] * 24


def test_a_step_that_one_build_could_not_show_is_found_later_where_it_was():
    steps, drifts = judged(noise(70) - 0.025 * (np.arange(70) >= 40))
    assert len(steps) < 18 < len({one.cell for one in [*steps, *drifts]})
    late = [drift for drift in drifts if drift.points_after_step]
    assert len(late) > len(drifts) / 2
    assert np.median([int(drift.at) + 1 - drift.points_after_step for drift in late]) == 40


def test_a_saved_state_goes_on_alike_though_builds_lack_cells():
    points = noise(40) - 0.005 * np.arange(40)
    points[::2, ::3] = np.nan
    steps, drifts = judged(points, saved=True)
    assert drifts
    assert (steps, drifts) == judged(points)
