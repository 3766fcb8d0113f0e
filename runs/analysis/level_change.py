"""A change of level: all the cells that moved one way at one build, or that drifted together."""

from typing import TypedDict

import numpy as np

from runs.analysis.build_changes import Changed
from runs.analysis.document import Values


class MovedCell(TypedDict):
    metric: str
    #: Its place in `Tracker.cells`, and its values.
    line: int
    place: Values
    #: The logarithm of the level that it left, and the new level over that.
    level: float
    ratio: float
    #: The builds that it is measured from, and at which it last moved.
    since: str
    until: str
    state: str
    #: It undoes an earlier step.
    is_return: bool
    #: The drift rule found it, so the watch rule does not follow it.
    is_late: bool
    #: It moved by degrees, or more than once.
    is_gradual: bool


class Series(TypedDict):
    metric: str
    place: Values
    ratio: float
    points: list[tuple[str, float]]


class Finding(TypedDict):
    #: Its name in `Tracker.findings`, which stays when a step turns out to be a drift.
    key: str
    kind: str
    at: str
    previous: str
    direction: str
    moves: dict[str, MovedCell]
    #: How many cells the build measured, over all metrics.
    cell_count: int
    #: The rarest first.
    changed: list[Changed]
    #: The names of the builds up to this one, and when their runs started.
    window: list[str]
    span: list[float] | None
    #: Of the figures of those builds.
    checksum: int
    series: list[Series]
    #: For each state that it has reached, the `newest_run` of the build that took it there.
    reached: dict[str, int]
    #: Once it has recovered: the first build that was back, and what changed there.
    back_at: tuple[str, list[Changed]] | None
    #: `Tracker.count` when it was found, or when a later build last added to it.
    grew_at: int


def state_of(finding: Finding) -> str:
    states = {move["state"] for move in finding["moves"].values()}
    return next(one for one in ("confirmed", "recovered", "suspected", "cleared") if one in states)


def cells_of(finding: Finding) -> list[MovedCell]:
    """Those that its state speaks of, the largest move first."""
    state = state_of(finding)
    wanted = ("confirmed", "recovered") if state == "confirmed" else (state,)
    moves = [move for move in finding["moves"].values() if move["state"] in wanted]
    return sorted(moves, key=lambda move: (-abs(np.log(move["ratio"])), move["line"]))


def is_recovery(finding: Finding) -> bool:
    """Whether it is a gain that mostly undoes a loss."""
    cells = cells_of(finding)
    return finding["direction"] == "better" and 2 * sum(c["is_return"] for c in cells) > len(cells)
