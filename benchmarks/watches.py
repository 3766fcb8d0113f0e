"""Watches through their real task, on a throw-away SQLite database: `python -m benchmarks.watches`.

It prints the watch rule's error rates, and the CPU time to judge one more build with few and with
many runs stored.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from uuid import uuid4

import numpy as np

from benchmarks.watch_rule import CELLS, LOSS, NIGHTS, nights
from runs.stats.arrays import Floats
from runs.stats.drift import DriftState, judge_drift
from runs.stats.series import NOISE_POINTS
from runs.stats.watch_rule import WatchState, judge_build

#: (cell, whether it rose, its state), without the moves that were cleared.
Moves = Counter[tuple[int, bool, str]]
_TIMED_BUILDS = 15


class Lab:
    """A project whose builds are the columns of `points`, with a watch from `stored` builds on."""

    def __init__(self, points: Floats, stored: int) -> None:
        from runs.models import Project
        from runs.watches.definition import create_watch

        self.points, self.project = points, Project.objects.create(slug=uuid4().hex)
        step = 50_000 // len(points)
        for first in range(0, stored, step):
            self._upload(range(first, min(first + step, stored)))
        self.project.refresh_from_db()
        self.watch = create_watch(self.project, {"name": "all", "over": "build"}, judge_now=True)

    def _upload(self, builds: range) -> None:
        from runs.ingest import Delivery, ingest, runs_changed
        from runs.watches.judging import start_watches

        rows = [
            f"{build},w{cell},{1000 * np.exp(point):.9f}\n"
            for build in builds
            for cell, point in enumerate(self.points[:, build])
        ]
        # `add` runs the task itself, to time it.
        runs_changed.disconnect(start_watches)
        try:
            ingest(self.project, Delivery("".join(["build,workload,qps\n", *rows]).encode()))
        finally:
            runs_changed.connect(start_watches)

    def add(self, build: int) -> float:
        """The CPU seconds that judging it took."""
        from runs.watches.judging import JUDGING

        self._upload(range(build, build + 1))
        start = time.process_time()
        JUDGING.work_on(self.watch.pk)
        return time.process_time() - start

    def moves(self) -> list[tuple[int, int, bool, str]]:
        """Each with its build first."""
        return [
            (int(alert.at), int(move["place"]["workload"][1:]), move["ratio"] > 1, move["state"])
            for alert in self.watch.alerts.filter(kind="step")
            for move in alert.detail["moves"].values()
            if not move["is_late"]
        ]


def moves_by_task(points: Floats, stored: int) -> Moves:
    lab = Lab(points, stored)
    for build in range(stored, points.shape[1]):
        lab.add(build)
    return Counter(move[1:] for move in lab.moves() if move[3] != "cleared")


def moves_by_rule(points: Floats) -> Moves:
    cells, builds = ([str(at) for at in range(size)] for size in points.shape)
    state, drift, last = WatchState.empty(cells), DriftState.empty(), {}
    for build, column in zip(builds, points.T, strict=True):
        judged, _, drift = judge_drift(drift, judge_build(state, build, column), column)
        state = judged.state
        for name in ("cleared", "confirmed", "recovered", "suspected"):
            for move in getattr(judged, name):
                last[move.at, move.cell] = (int(move.cell), move.has_risen, name)
    return Counter(move for move in last.values() if move[2] != "cleared")


def rates(labs: int, heavy_tails: bool) -> dict[str, list[float]]:
    """As `benchmarks.watch_rule.rates`. A loss is found if the alert at its build has it."""
    chance, found = np.random.default_rng(3), Counter[tuple[str, int]]()
    for _ in range(labs):
        quiet = nights(chance, NOISE_POINTS + NIGHTS, heavy_tails)
        for hit in (0, 1, 12):
            points = quiet[:, : NOISE_POINTS + 2].copy() if hit else quiet
            points[:hit, NOISE_POINTS:] += np.log(1 - LOSS)
            lab = Lab(points, NOISE_POINTS + 1)
            first = lab.moves()
            for build in range(NOISE_POINTS + 1, points.shape[1]):
                lab.add(build)
            confirmed = [move for move in lab.moves() if move[3] in ("confirmed", "recovered")]
            for stage, moves in (
                ("suspected", first if hit else lab.moves()),
                ("confirmed", confirmed),
            ):
                lost = [
                    (at, cell) for at, cell, rose, _ in moves if at >= NOISE_POINTS and not rose
                ]
                hits = sum(at == NOISE_POINTS and cell < hit for at, cell in lost)
                found[stage, hit] += hits if hit else len({at for at, _ in lost})
    return {
        stage: [100 * found[stage, hit] / labs / (hit or NIGHTS) for hit in (0, 1, 12)]
        for stage in ("suspected", "confirmed")
    }


def seconds_for_a_build(sizes: Sequence[int]) -> list[float]:
    """For about so many runs stored, in alternation: the median of some builds of 144 cells."""
    chance, stored = np.random.default_rng(1), [runs // (3 * CELLS) for runs in sizes]
    labs = [
        Lab(np.vstack([nights(chance, builds + _TIMED_BUILDS) for _ in range(3)]), builds)
        for builds in stored
    ]
    seconds = [
        [lab.add(builds + more) for lab, builds in zip(labs, stored, strict=True)]
        for more in range(_TIMED_BUILDS)
    ]
    return np.median(seconds, axis=0).tolist()


def main(labs: int, sizes: Sequence[int]) -> None:
    import django
    from django.conf import settings
    from django.core.management import call_command

    with tempfile.TemporaryDirectory() as folder:
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ.update(BENCHDASH_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="benchdash.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        # Alerts' permalinks are other work, and stay queued.
        from runs.compare.compute import COMPARISONS

        settings.COMPARE_INLINE, COMPARISONS.queue = False, lambda pk: True  # type: ignore[method-assign]
        for size, seconds in zip(sizes, seconds_for_a_build(sizes), strict=True):
            print(f"One build with {size:,} runs stored: {1000 * seconds:.0f} ms")
        for heavy_tails in (False, True) if labs else ():
            for stage, row in rates(labs, heavy_tails).items():
                noise = "heavy tails" if heavy_tails else "normal noise"
                print("{}, {}: {:.1f} / {:.0f} / {:.0f}".format(stage.capitalize(), noise, *row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labs", type=int, default=100, help="simulations for each rate")
    parser.add_argument("--runs", type=int, nargs="*", default=[10_000, 1_000_000])
    given = parser.parse_args()
    main(given.labs, given.runs)
