"""Whether the first repetition is worse than the rest, as it is when caches start cold."""

from dataclasses import dataclass

import numpy as np
import scipy

from runs.stats.arrays import Floats, Indices, combine

#: Luck must make the first repetition the worst on so many sides less often than this, ...
LUCK = 0.01
#: ... and it must typically fall short of the others by this share.
LEAST_SHORTFALL = 0.005


@dataclass(frozen=True, slots=True)
class ColdStart:
    #: The sides with several repetitions, and those of them whose first is the worst.
    sides: int
    worst: int
    shortfall: float
    #: The runs of those first repetitions.
    runs: Indices


def cold_start(side: Indices, repetition: Indices, goodness: Floats) -> ColdStart | None:
    """From one entry a run. `goodness` is the value's logarithm, turned so that more is better."""
    if not len(side):
        return None
    unit, example = combine(side, repetition)
    means = np.bincount(unit, goodness) / np.bincount(unit)
    _, first, sizes = np.unique(side[example], return_index=True, return_counts=True)
    later = means.copy()
    later[first] = np.inf
    repeated = sizes > 1
    next_worst = np.minimum.reduceat(later, first)[repeated]
    totals = np.add.reduceat(means, first)[repeated]
    first, sizes = first[repeated], sizes[repeated]
    is_worst = means[first] < next_worst
    worst = int(is_worst.sum())
    if 2 * worst <= len(first):
        return None
    shortfall = float(np.median((totals - means[first]) / (sizes - 1) - means[first]))
    luck = scipy.special.bdtrc(worst - 1, len(first), np.mean(1 / sizes))
    if luck >= LUCK or shortfall < LEAST_SHORTFALL:
        return None
    runs = np.flatnonzero(np.isin(unit, first[is_worst]))
    return ColdStart(len(first), worst, float(-np.expm1(-shortfall)), runs)
