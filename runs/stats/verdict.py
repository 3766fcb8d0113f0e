"""What tested cells show: a verdict for each, and a description of groups of them.

The cells of a group share the noise of their boots, so there is no test across them.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from runs.stats.arrays import Floats, Indices, Mask, combine, order_statistics, pool
from runs.stats.estimate import StatisticalTest
from runs.stats.samples import Pairs


def adjusted(p: Floats) -> Floats:
    """Benjamini-Hochberg over the entries that are not NaN.

    The same as `scipy.stats.false_discovery_control`, without the second that importing
    `scipy.stats` takes.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    stepped = p[order] * len(order) / np.arange(1, len(order) + 1)
    q = np.full(len(p), np.nan)
    q[order] = np.minimum(np.minimum.accumulate(stepped[::-1])[::-1], 1)
    return q


@np.errstate(all="ignore")
def speedup(ratio: Floats, higher_is_better: bool) -> Floats:
    return ratio if higher_is_better else 1 / ratio


def within_margin(test: StatisticalTest, alpha: float, margin: float) -> Mask:
    """Two one-sided tests: the `1 - 2 alpha` interval lies inside `1 +- margin`."""
    low, high = test.interval(2 * alpha)
    return (low > 1 - margin) & (high < 1 + margin)


def verdicts(
    test: StatisticalTest, q: Floats, is_within: Mask, alpha: float, higher_is_better: bool
) -> np.ndarray:
    improved = (test.direction > 0) == higher_is_better
    return np.select(
        [~test.is_tested, (q < alpha) & improved, q < alpha, is_within],
        ["untested", "better", "worse", "equivalent"],
        "inconclusive",
    )


@dataclass(frozen=True, slots=True)
class RepetitionInterval:
    low: Floats
    high: Floats
    repetitions: Floats


@np.errstate(all="ignore")
def geometric_means(group: Indices, count: int, ratio: Floats) -> Floats:
    """Over the ratios that are not NaN. One ratio of zero leaves its group without a mean."""
    known = ~np.isnan(ratio)
    logs = np.bincount(group[known], np.log(ratio[known]), count)
    mean = logs / np.bincount(group[known], minlength=count)
    return np.where(np.isfinite(mean), np.exp(mean), np.nan)


def ranges(group: Indices, count: int, ratio: Floats) -> tuple[Floats, Floats, Floats]:
    known = ~np.isnan(ratio)
    return order_statistics(group[known], count, ratio[known])


@np.errstate(all="ignore")
def repetition_interval(
    pairs: Pairs, group: Indices, count: int, alpha: float, weight: Floats | None = None
) -> RepetitionInterval:
    """A t interval on each repetition's own mean log ratio, for each group of cells.

    `group` is -1 for a cell to leave out, and `weight` multiplies a cell's log ratio. Only a
    repetition that covers all of a group's cells counts, or the cells' own differences would pass
    for noise. Repetitions from the same batches count once.
    """
    logs = np.log(pairs.value) - np.log(pairs.baseline_value)
    if weight is not None:
        logs = logs * weight[pairs.cell]
    kept = np.flatnonzero(np.isfinite(logs) & (group[pairs.cell] >= 0))
    pair_group = group[pairs.cell[kept]]
    repetition, example = combine(pair_group, pairs.key[kept])
    owner = pair_group[example]
    covered = np.bincount(repetition, minlength=len(example))
    means = np.bincount(repetition, logs[kept], len(example)) / covered
    batches = np.full(len(example), -1)
    np.maximum.at(batches, repetition, pairs.batches[kept])

    whole = np.flatnonzero(covered == np.bincount(group[group >= 0], minlength=count)[owner])
    sample, example = combine(owner[whole], batches[whole], np.where(batches[whole] < 0, whole, -1))
    samples = pool(owner[whole][example], count, pool(sample, len(example), means[whole]).mean)
    half = -scipy.special.stdtrit(samples.n - 1, alpha / 2) * samples.sd / np.sqrt(samples.n)
    half = np.where(half > 0, half, np.nan)
    return RepetitionInterval(np.exp(samples.mean - half), np.exp(samples.mean + half), samples.n)
