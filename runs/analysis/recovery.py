"""Whether the level that a finding left has come back, and at which build."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

import numpy as np

from runs.analysis.level_change import Finding, MovedCell, cells_of
from runs.analysis.recent_builds import Build, points_in
from runs.stats.arrays import Floats
from runs.stats.sequels import TOLERANCE
from runs.stats.watch_rule import WatchState


def undoes(gain: MovedCell, loss: MovedCell, margin: float, error: float) -> bool:
    """Whether it takes a cell back to about the level that the loss left."""
    change = np.log(gain["ratio"])
    beyond = (gain["level"] + change - loss["level"]) * np.sign(change)
    near = min(max(margin, TOLERANCE * error), abs(np.log(loss["ratio"])) / 2)
    return bool(-near < beyond < near + margin)


def end_if_back(
    finding: Finding,
    states: Mapping[str, WatchState],
    margin: float,
    errors: Callable[[str], Floats],
) -> None:
    """Once most of its cells have recovered, so have the others, unless one is clearly away.
    `errors` gives the noise of a metric's cells."""
    moves = finding["moves"].values()
    away = [move for move in moves if move["state"] == "confirmed"]
    if sum(move["state"] == "recovered" for move in moves) <= sum(not m["is_late"] for m in away):
        return
    for move in away:
        metric, line = move["metric"], move["line"]
        last = states[metric].recent[line, -2:].mean()
        left = (last - move["level"]) * np.sign(move["ratio"] - 1)
        if left > margin and left > 2 * errors(metric)[line]:
            return
    for move in away:
        move["state"] = "recovered"


def first_back(finding: Finding, builds: Sequence[Build]) -> Build:
    """Of the last builds in a row whose cells are, together, over half way back."""
    cells, first = cells_of(finding), builds[-1]
    for build in reversed(builds):
        left = [
            (point - cell["level"]) / np.log(cell["ratio"])
            for cell in cells
            for _, point in points_in([build], cell["metric"], cell["line"])
        ]
        if build["name"] == finding["at"] or (left and median(left) > 0.5):
            break
        first = build if left else first
    return first
