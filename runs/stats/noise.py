"""The error of a cell's log ratio under `auto`: from the grid's runs, from history, or stated."""

from dataclasses import dataclass, fields, replace

import numpy as np
import scipy

from runs.stats.arrays import Floats, Indices, Mask, Moments, pool
from runs.stats.estimate import satterthwaite
from runs.stats.moderation import MIN_VARIANCES, moderate
from runs.stats.samples import CellSamples

#: The degrees of freedom of a noise that is taken as known.
CERTAIN = 1e9
#: Pairs are used if their differences vary by less than this share of the two sides together, ...
PAIRING_GAIN = 0.5
#: ... and unrelated sides would agree so well less often than this.
PAIRING_LUCK = 0.05


@dataclass(frozen=True, slots=True)
class Error:
    """One entry a cell. `variance` is NaN where the noise is not known."""

    variance: Floats
    degrees: Floats
    #: The standard deviation of one sample's logarithm, and the document's name for its source.
    noise: Floats
    source: np.ndarray
    is_paired: Mask
    #: The luck of a boot has been taken into account.
    allows_for_batches: Mask

    def replaced(self, where: Mask, other: "Error") -> "Error":
        names = [field.name for field in fields(self)]
        return Error(*(np.where(where, getattr(other, n), getattr(self, n)) for n in names))


@np.errstate(all="ignore")
def of_runs(samples: CellSamples) -> Error:
    baseline, variant = samples.logarithms
    variance, degrees = _unpaired(samples, baseline, variant)
    is_paired, differences = _pairs(samples, baseline, variant)
    if is_paired.any():
        of_pairs = moderate(np.where(is_paired, differences.sd**2, np.nan), differences.n - 1)
        variance = np.where(is_paired, of_pairs[0] / differences.n, variance)
        degrees = np.where(is_paired, of_pairs[1], degrees)
    # Runs that agree exactly, with no other cell to learn from, show no noise to test against.
    varies = (variance > 0) | (is_paired & (baseline.sd > 0))
    variance = np.where(varies, variance, np.nan)
    noise = np.sqrt(variance / (1 / baseline.n + 1 / variant.n))
    source = np.full(len(noise), "runs")
    return Error(variance, degrees, noise, source, is_paired, np.zeros_like(is_paired))


def _unpaired(samples: CellSamples, baseline: Moments, variant: Moments) -> tuple[Floats, Floats]:
    """The more cautious of the sides pooled and the sides apart. Pooling alone raises false alarms
    where the side with fewer runs is the noisier."""
    degrees = baseline.n + variant.n - 2
    squares = sum(np.where(s.n > 1, (s.n - 1) * s.sd**2, 0) for s in (baseline, variant))
    usable = np.isfinite(baseline.mean + variant.mean)
    pooled, pooled_degrees = moderate(np.where(usable, squares / degrees, np.nan), degrees)
    weight = 1 / baseline.n + 1 / variant.n

    # A baseline that several variants share is still only one piece of evidence.
    address = 2 * samples.baseline_side + samples.by_batch
    _, first, again = np.unique(address, return_index=True, return_inverse=True)
    left, left_degrees = (
        one[again] for one in moderate(baseline.sd[first] ** 2, baseline.n[first] - 1)
    )
    right, right_degrees = _moderate_each(samples.variant_number, variant.sd**2, variant.n - 1)
    apart = left / baseline.n + right / variant.n
    apart_degrees = satterthwaite(left / baseline.n, left_degrees, right / variant.n, right_degrees)
    # A side of one run is taken to be as noisy as the other, as it is if nothing has changed.
    for lone, other, other_degrees in (
        (baseline.n < 2, right, right_degrees),
        (variant.n < 2, left, left_degrees),
    ):
        apart = np.where(lone, other * weight, apart)
        apart_degrees = np.where(lone, other_degrees, apart_degrees)
    return np.maximum(pooled * weight, apart), np.fmin(pooled_degrees, apart_degrees)


def _moderate_each(group: Indices, variance: Floats, degrees: Floats) -> tuple[Floats, Floats]:
    """Each variant apart, as one may be noisier than the rest; those with few cells together."""
    group = np.where(np.bincount(group, variance > 0)[group] >= MIN_VARIANCES, group, -1)
    order = np.argsort(group, kind="stable")
    moderated = np.empty((2, len(group)))
    for cells in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        moderated[:, cells] = moderate(variance[cells], degrees[cells])
    return moderated[0], moderated[1]


def _pairs(samples: CellSamples, baseline: Moments, variant: Moments) -> tuple[Mask, Moments]:
    """The cells to test in pairs, and the differences of their logarithms."""
    pairs, cell, count = samples.pairs, samples.sample_cell, len(baseline.n)
    runs = np.bincount(pairs.cell, pairs.runs, count)
    sums = [np.bincount(samples.pair_sample, side) for side in (pairs.value, pairs.baseline_value)]
    logs = np.log(sums[0] / sums[1])
    differences = pool(cell, count, np.where(np.isfinite(logs), logs, 0))
    whole = (
        (runs == samples.baseline_runs.n + samples.variant_runs.n)
        & (differences.n == baseline.n)
        & (differences.n == variant.n)
        & np.isfinite(baseline.sd + variant.sd)
    )
    left = np.sum(differences.sd[whole] ** 2) / np.sum((baseline.sd**2 + variant.sd**2)[whole])
    # `1 - left` is the sides' correlation. In a few pairs it is often high by luck.
    degrees = np.sum(differences.n[whole] - 1) - 1
    t = (1 - left) * np.sqrt(degrees / (1 - (1 - left) ** 2))
    helps = left < PAIRING_GAIN and scipy.special.stdtr(degrees, -t) < PAIRING_LUCK
    return whole & helps, differences


def outside(samples: CellSamples, weight: Floats, may_state: Mask, may_recall: Mask) -> Error:
    """The stated noise where it may be used, or else history's, with `weight` times its square."""
    count = len(weight)
    is_stated = may_state & (samples.stated_noise is not None)
    variance, degrees = np.full((2, count), np.nan)
    if samples.history and (may_recall & ~is_stated).any():
        variance, degrees = np.where(may_recall, samples.history(), np.nan)
    recalled = np.isfinite(variance) & ~is_stated
    noise = np.where(is_stated, samples.stated_noise or np.nan, np.sqrt(variance))
    return Error(
        noise**2 * weight,
        np.where(is_stated, CERTAIN, degrees),
        noise,
        np.where(is_stated, "stated", "history"),
        np.zeros(count, dtype=bool),
        recalled,
    )


def with_outside(own: Error, samples: CellSamples, once: Mask) -> Error:
    """Where a side is one run or one batch, the larger of the runs' error and the outside one."""
    lacking = once | np.isnan(own.variance)
    if not (lacking | samples.one_batch).any():
        return own
    occasions = samples.sides.occasions
    weight = 1 / occasions[samples.baseline_side] + 1 / occasions[samples.side]
    other = outside(samples, weight, lacking, lacking | samples.one_batch)
    # Two runs that happen to differ must not make a well-known noise uncertain.
    degrees = np.where(once, np.fmax(own.degrees, other.degrees), own.degrees)
    own = replace(own, degrees=degrees, allows_for_batches=other.allows_for_batches)
    return own.replaced(np.isfinite(other.variance) & ~(own.variance > other.variance), other)
