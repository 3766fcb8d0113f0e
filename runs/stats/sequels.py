"""Whether a move is more of an earlier one, so that one regression is reported once.

Points are logarithms by cell and build, oldest first, and end with the build being judged.
"""

import numpy as np

from runs.stats.arrays import Floats
from runs.stats.watch_rule import LEVEL_POINTS

#: So many standard errors are put down to noise.
TOLERANCE = 3.0
#: A slide goes on while a build moves by at most so many times what those before it did.
MOST_ACCELERATION = 2.0
#: A step has next to none of its size in the builds before it, and a slide more than this.
LEAST_LEAD = 0.3


def share_taken(points: Floats, step: int, change: float) -> float:
    """How much of a cell's `change` was there in the builds from `step` on, before this one."""
    before, after = _around(points, step)
    return float((after.mean() - before.mean()) / change) if len(before) and len(after) else 0.0


def may_have_stepped(points: Floats, step: int, size: float, error: float) -> bool:
    """Whether a cell may have moved by `size` at `step` and no further, for all its noise shows."""
    before, after = _around(points, step)
    if not (len(before) and len(after)):
        return False
    then, now = np.sign(size) * (np.array([after.mean(), points[-1]]) - before.mean())
    least = abs(size) - TOLERANCE * error * np.sqrt(1 / len(after) + 1 / len(before))
    return bool(then > least and now < abs(size) + (TOLERANCE + 1) * error)


def was_under_way(points: Floats, levels: Floats, builds: int) -> bool:
    """Whether these cells, together, had left their `levels` in so many `builds` before this."""
    moved = _pooled(points[:, -builds - 1 :] - levels[:, None])
    return bool(moved[:-1].mean() / moved[-1] > LEAST_LEAD)


def slides_on(points: Floats, sign: float, error: float, builds: int, margin: float) -> bool:
    """Whether these cells were moving this way in most of the last so many `builds`, or clearly
    over them all, and this build moved them by no more than that and noise would."""
    moves = _pooled(np.diff(points[:, -builds - 2 :], axis=1)) * sign
    if not len(earlier := np.sort(moves[:-1][np.isfinite(moves[:-1])])):
        return False
    rate = max(earlier[(len(earlier) - 1) // 2], 0)
    is_clear = earlier.sum() > margin / 2
    noise = error * (TOLERANCE + 1 if is_clear else TOLERANCE / 2)
    return bool(moves[-1] < MOST_ACCELERATION * rate + noise)


def went_on(points: Floats, step: int, sign: float, margin: float) -> bool:
    """Whether these cells have moved further since `step` than they did there."""
    jump, later = _pooled(np.diff(points[:, [step - 1, step, -1]], axis=1)) * sign
    return bool(later > max(jump, margin))


def _around(points: Floats, step: int) -> tuple[Floats, Floats]:
    before, after = (some[np.isfinite(some)] for some in (points[:step], points[step:-1]))
    return before[-LEVEL_POINTS:], after[:LEVEL_POINTS]


@np.errstate(all="ignore")
def _pooled(changes: Floats) -> Floats:
    return np.nansum(changes, axis=0) / np.isfinite(changes).sum(axis=0)
