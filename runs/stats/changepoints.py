"""Where a series steps to a new level."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import ruptures

from runs.stats.arrays import Floats
from runs.stats.samples import MAD_TO_SD

#: A level must hold for this many points, so one bad night is no change.
MIN_POINTS = 3
#: What one more change point must gain, in noise variances times log(points).
PENALTY = 3.5
#: The noise of a short series is known only roughly, so its penalty is `1 + this / points` times.
SHORT_SERIES = 6.0
#: A lone spike is cut back to this many standard deviations from its neighbours.
SPIKE = 2.5
#: The places that the search in pure Python tries; its time grows with their square.
COARSE_PLACES = 32


@dataclass(frozen=True, slots=True)
class Step:
    #: The first point at the new level.
    index: int
    #: The medians of the stretches on either side.
    before: float
    after: float


def steps(values: Floats, margin: float) -> list[Step]:
    """Steps of at least `margin`, by ruptures' PELT with a least-squares cost."""
    if len(values) < 2 * MIN_POINTS or values.min() == values.max():
        return []
    # Benchmark noise grows with the level; on logarithms it is the same throughout.
    signal = np.log(values) if values.min() > 0 else values / np.abs(values).max()
    noise = _noise(signal)
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(signal, MIN_POINTS - 1, mode="reflect"), 2 * MIN_POINTS - 1
    )
    level = np.median(around, axis=1)
    signal = np.clip(signal, level - SPIKE * noise, level + SPIKE * noise)
    penalty = PENALTY * np.log(len(signal)) * (1 + SHORT_SERIES / len(signal))
    bounds = _segments((signal - signal.mean()) / noise, penalty)
    while True:
        levels = [float(np.median(values[start:end] / 2)) * 2 for start, end in pairwise(bounds)]
        found = [Step(at, *pair) for at, pair in zip(bounds[1:-1], pairwise(levels), strict=True)]
        slight = [
            step for step in found if abs(step.after - step.before) <= margin * abs(step.before)
        ]
        if not slight:
            return found
        bounds.remove(min(slight, key=lambda step: abs(step.after - step.before)).index)


def _segments(signal: Floats, penalty: float) -> list[int]:
    """The bounds of the stretches, from 0 to the signal's length."""
    if hasattr(ruptures, "KernelCPD"):
        search = ruptures.KernelCPD(kernel="linear", min_size=MIN_POINTS)
        return [0, *map(int, search.fit(signal).predict(pen=penalty))]
    # ruptures 1.0, the only release that installs on some Pythons, has no compiled search. So the
    # steps are found roughly, and then each is moved to its best place or dropped.
    jump = -(-len(signal) // COARSE_PLACES)
    search = ruptures.Pelt(model="l2", min_size=MIN_POINTS, jump=jump)
    bounds = [0, *map(int, search.fit(signal).predict(pen=penalty))]
    for shortest in (1, MIN_POINTS):
        moved = [0]
        for end in bounds[2:]:
            place, gain = _best_split(signal[moved[-1] : end], shortest)
            moved += [moved[-1] + place] if gain > penalty else []
        bounds = [*moved, len(signal)]
    return bounds


def _best_split(signal: Floats, shortest: int) -> tuple[int, float]:
    """Where two levels fit best, and by how much they lower the sum of squares."""
    size = len(signal)
    places = np.arange(shortest, size - shortest + 1)
    sums = np.cumsum(signal - signal.mean())[places - 1]
    gains = sums**2 * size / (places * (size - places))
    return (int(places[gains.argmax()]), float(gains.max())) if len(places) else (0, 0.0)


def _noise(signal: Floats) -> float:
    """The standard deviation, from the differences of neighbours, which a few steps hardly move."""
    jumps = np.sort(np.abs(np.diff(signal))) / np.sqrt(2)
    robust = MAD_TO_SD * np.median(jumps)
    # Leaving out only the wild jumps wastes less of a short series than the median does. Rounded
    # values may mostly repeat; their largest tenth is left out instead.
    ordinary = jumps[jumps <= max(4 * robust, jumps[int(0.9 * (len(jumps) - 1))])]
    return float(max(np.sqrt(np.mean(ordinary**2)), 1e-4 * jumps[-1]))
