"""The noise of a series and the watch rule, on known series, simulated ones and real ones."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from benchmarks import watch_rule as simulation
from runs.dimensions import sort_key
from runs.stats.series import own_noise
from runs.stats.watch_rule import WatchState, replay
from tests.support.shared import CORPUS, needs_shared

QUIET = [100, 100.4, 99.7, 100.2, 99.6, 100.1, 100.3, 99.8]
KINDS = ("suspected", "confirmed", "cleared", "recovered")


def events(values):
    builds = [str(build) for build in range(len(values))]
    return [
        (int(one.build), kind, int(move.at))
        for one in replay(WatchState.empty(["cell"]), builds, np.log([values]))
        for kind in KINDS
        for move in getattr(one, kind)
    ]


def test_noise_is_half_the_mean_square_of_differences_without_steps_or_gaps():
    zigzag = [0, 0.01, np.nan, 0, 0.01, 1.01, 1, 1.01]
    noise = own_noise(np.array([zigzag, [np.nan] * 3 + [0, 0.01, 0, 0.01, 0]]))

    assert noise.variance[0] == pytest.approx(0.01**2 / 2)
    assert noise.degrees_of_freedom[0] == pytest.approx(5 * 2 / 3)
    assert np.isnan(noise.variance[1])
    assert noise.points.tolist() == [7, 5]


def test_coarsely_rounded_figures_still_have_noise():
    assert own_noise(np.log([[10, 10, 10, 11, 10, 10, 10, 10, 11, 11]])).variance[0] > 0.02**2


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([90, 90, 90, 90], [(8, "suspected", 8), (9, "confirmed", 8)]),
        ([90, 100, 100], [(8, "suspected", 8), (9, "cleared", 8)]),
        ([90, np.nan, 90], [(8, "suspected", 8), (10, "confirmed", 8)]),
        ([90, 110], [(8, "suspected", 8), (9, "suspected", 9), (9, "cleared", 8)]),
        ([98.5, 98.5], []),
        (
            [90, 90, 90, 100, 100, 100],
            [(8, "suspected", 8), (9, "confirmed", 8), (11, "suspected", 11),
             (12, "confirmed", 11), (12, "recovered", 8)],
        ),
    ],
)  # fmt: skip
def test_a_move_is_suspected_and_then_confirmed_cleared_or_recovered(later, expected):
    assert events(QUIET + later) == expected


def test_the_seventh_build_is_the_first_to_be_judged():
    assert events([*QUIET[:5], 50]) == []
    assert events([*QUIET[:6], 50]) == [(6, "suspected", 6)]


def test_resuming_from_saved_json_at_every_build_changes_nothing():
    points = simulation.nights(np.random.default_rng(1), 45)[:6]
    points[:3, 12:25] -= 0.1
    points[1, 13] = points[5, :9] = np.nan
    cells, builds = list("abcdef"), [str(build) for build in range(45)]

    state, seen = WatchState.empty(), Counter()
    for at, whole in enumerate(replay(WatchState.empty(cells), builds, points)):
        saved = json.loads(json.dumps(state.for_cells(cells[::-1]).as_json(), allow_nan=False))
        state = WatchState.from_json(saved).for_cells(cells)
        [resumed] = replay(state, [builds[at]], points[:, [at]])
        state = resumed.state
        for kind in KINDS:
            assert getattr(resumed, kind) == getattr(whole, kind)
            seen[kind] += len(getattr(whole, kind))

    assert seen["recovered"] >= 2
    assert state.recent.shape == (6, 30)


def test_confirmation_removes_most_false_reports_and_keeps_most_losses():
    rates = simulation.rates(labs=40, heavy_tails=True)

    assert rates["suspected"] == pytest.approx((12.2, 64, 79), rel=0.35)
    assert rates["confirmed"][0] < 1.6
    assert rates["confirmed"][2] == pytest.approx(74, abs=8)


@needs_shared
@pytest.mark.parametrize("repetition", "123")
def test_one_run_of_each_of_28_kernels_gives_the_known_steps(repetition):
    with (CORPUS / "series" / "postgresql-28-kernels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["repetition"] == repetition]
    tps = {(f"{r['scale']} {r['workload']} {r['threads']}", r["kernel"]): r["tps"] for r in rows}
    cells, kernels = (list(dict.fromkeys(part)) for part in zip(*tps, strict=True))
    kernels.sort(key=lambda kernel: sort_key("kernel", kernel))
    points = np.log([[float(tps.get((c, kernel), "nan")) for kernel in kernels] for c in cells])

    moves = [m for one in replay(WatchState.empty(cells), kernels, points) for m in one.confirmed]

    losses = Counter(move.at for move in moves if not move.has_risen)
    assert losses.keys() == {"3.8.13", "4.3.6"}
    # The third repetition has a borderline cell: 3% lost, at q = 0.035.
    assert losses["3.8.13"] == {"1": 14, "2": 15, "3": 16}[repetition]
    assert 3 <= losses["4.3.6"] <= 4
    assert 5 <= sum(move.at == "3.12.58" and move.has_risen for move in moves) <= 6
