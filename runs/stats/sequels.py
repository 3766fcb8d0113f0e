"""Whether a move is more of an earlier one, so that one regression is reported once.

Points are logarithms by cell and build, oldest first, and end with the build being judged.
"""

import numpy as np

from runs.stats.arrays import Floats
from runs.stats.auto import FLOOR
from runs.stats.samples import MAD_TO_SD
from runs.stats.series import FEWEST_POINTS, medians
from runs.stats.watch_rule import LEVEL_POINTS

#: So many standard errors are put down to noise.
TOLERANCE = 3.0
#: A slide goes on while a build moves by at most so many times what those before it did.
MOST_ACCELERATION = 2.0
#: In builds: over how many that rate is taken, and the fewest that make a slide.
RATE_BUILDS, SHORTEST_SLIDE = 3, 3
#: A larger change of a logarithm in one build is a cliff, whatever the noise.
STEEPEST = 0.1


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


def slide_in(points: Floats, step: int, within: range, advantage: float) -> int | None:
    """The last build before these cells began to slide, if over the builds `within` a slide fits
    them better than `step` does, by so many noise variances, and leaves no cliff there."""
    if not (together := _together(points)):
        return None
    line, noise = together
    x = np.array([at for at in within if np.isfinite(line[at])], np.int64)
    first, last = (one.ravel() for one in np.meshgrid(x[x < step], x[x >= step]))
    if not (is_long := last - first >= SHORTEST_SLIDE).any():
        return None
    first, last, y = first[is_long], last[is_long], line[x] - line[x].mean()
    shapes = np.vstack([np.clip(x, first[:, None], last[:, None]), x >= step])
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    explained = (shapes @ y) ** 2 / (shapes**2).sum(axis=1)
    best, moves, at = explained[:-1].argmax(), np.diff(y), np.count_nonzero(x < step) - 1
    around = moves[max(at - 2, 0) : at + 3]
    is_better = explained[best] - explained[-1] > advantage * noise**2
    is_smooth = abs(moves[at] - np.median(around)) < TOLERANCE * np.sqrt(2) * noise
    return int(first[best]) if is_better and is_smooth and abs(moves[at]) < STEEPEST else None


def is_steep(points: Floats) -> bool:
    """Whether this build moved one cell by more than any slide does."""
    return bool(np.ptp(points[np.isfinite(points)][-2:]) > STEEPEST)


def is_cliff(points: Floats, sign: float, margin: float) -> bool:
    """Whether this build moved these cells by clearly more than those before it did."""
    if not (together := _together(points)):
        return True
    line, noise = together
    *earlier, jump = np.diff(line[np.isfinite(line)])[-RATE_BUILDS - 1 :] * sign
    rate = max(np.median(earlier), min(earlier[-1], margin), 0)
    return bool(jump > MOST_ACCELERATION * rate + TOLERANCE * np.sqrt(2) * noise)


@np.errstate(all="ignore")
def _together(points: Floats) -> tuple[Floats, float] | None:
    """The cells as one series, and its noise, which has the luck that they share."""
    line = _pooled(points - medians(points)[:, None])
    if np.isfinite(line).sum() < FEWEST_POINTS:
        return None
    moves = np.diff(line[np.isfinite(line)], 2)
    return line, float(np.hypot(MAD_TO_SD * np.median(np.abs(moves)) / np.sqrt(6), FLOOR))


def _around(points: Floats, step: int) -> tuple[Floats, Floats]:
    before, after = (some[np.isfinite(some)] for some in (points[:step], points[step:-1]))
    return before[-LEVEL_POINTS:], after[:LEVEL_POINTS]


@np.errstate(all="ignore")
def _pooled(changes: Floats) -> Floats:
    return np.nansum(changes, axis=0) / np.isfinite(changes).sum(axis=0)
