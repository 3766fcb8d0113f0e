"""How many alerts one regression raises: `python -m benchmarks.alert_counts`."""

import numpy as np

from benchmarks.watch_rule import CELLS, nights
from runs.analysis.level_change import state_of
from runs.analysis.recent_builds import Build
from runs.analysis.tracker import Tracker
from runs.stats.arrays import Floats, figures

_SINCE = np.arange(60) - 29
#: The logarithm that half of the cells lose, by night.
TRUTHS = {
    "No change": 0 * _SINCE,
    "A step of 10%": 0.1 * (_SINCE > 0),
    "A step of 5%": 0.05 * (_SINCE > 0),
    "A step of 5%, undone after 15 builds": 0.05 * ((_SINCE > 0) & (_SINCE <= 15)),
    "Two steps of 6%, five builds apart": 0.06 * (_SINCE > 0) + 0.06 * (_SINCE > 5),
    "2% a build for 10 builds": 0.02 * np.clip(_SINCE, 0, 10),
    "0.3% a build": 0.003 * np.clip(_SINCE, 0, None),
}


def losses(points: Floats) -> tuple[int, int]:
    """How many were ever confirmed, and so announced; and how many of those remain alerts."""
    tracker, announced = Tracker(0.02, {"qps": True}), set[str]()
    tracker.lines_of([{"cell": str(cell)} for cell in range(len(points))])
    for at, column in enumerate(points.T):
        figured = {"qps": figures(column)}
        tracker.judge(Build(name=str(at), span=None, newest_run=0, points=figured, changed=[]), {})
        announced |= {
            key
            for key, one in tracker.findings.items()
            if one["direction"] == "worse" and state_of(one) == "confirmed"
        }
    return len(announced), len(announced & tracker.findings.keys())


def main(labs: int = 100) -> None:
    print("| Truth, in half the cells | No message | One | Two | More | Alerts at the end |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, lost in TRUTHS.items():
        chance, is_hit = np.random.default_rng(7), np.arange(CELLS)[:, None] < CELLS / 2
        found = np.array([losses(nights(chance, len(lost)) - is_hit * lost) for _ in range(labs)])
        shares = 100 * np.bincount(found[:, 0].clip(max=3), minlength=4) / labs
        entries = [name, *(f"{share:.0f}" for share in shares), f"{found[:, 1].mean():.2f}"]
        print(f"| {' | '.join(entries)} |")


if __name__ == "__main__":
    main()
