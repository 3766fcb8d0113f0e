"""What counts as one sample (a run, a batch mean or a pair), and which runs are outliers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runs.stats.arrays import (
    Floats,
    Indices,
    Mask,
    Moments,
    combine,
    common_keys,
    order_statistics,
    pool,
)


@dataclass(frozen=True, slots=True)
class Units:
    """The runs of each side that share a key, averaged; sorted by side, then key."""

    side: Indices
    key: Indices
    moments: Moments
    #: The first batch among each unit's runs.
    batch: Indices


@dataclass(frozen=True, slots=True)
class Pairs:
    """One entry for each pair of samples."""

    cell: Indices
    key: Indices
    baseline_value: Floats
    value: Floats
    runs: Floats
    #: Pairs with the same number were measured in the same two batches, and so are one sample.
    #: It is -1 in a cell whose samples are runs.
    batches: Indices


@dataclass(frozen=True)
class CellSamples:
    """What a statistical test is given: some sides against others, one entry a cell."""

    #: Of batch means where `by_batch`, else of runs.
    baseline: Moments
    variant: Moments
    baseline_runs: Moments
    variant_runs: Moments
    by_batch: Mask
    #: The sides have no batch in common, and one of them is a single batch.
    one_batch: Mask
    pairs: Pairs
    #: By pair, the sample that it is part of; and by such sample, its cell.
    pair_sample: Indices
    sample_cell: Indices
    #: The runs, and each cell's two sides among them.
    sides: "Sides"
    baseline_side: Indices
    side: Indices
    #: The same for the cells of one variant.
    variant_number: Indices
    #: Noise from outside these runs. `history` gives a log variance and its degrees of freedom.
    stated_noise: float | None = None
    history: Callable[[], tuple[Floats, Floats]] | None = None

    @cached_property
    def logarithms(self) -> tuple[Moments, Moments]:
        """`baseline` and `variant`, of the samples' logarithms. NaN if one is not positive."""
        sides = self.sides
        runs = _logarithms(sides.side, sides.count, sides.value, sides.n, sides.sd)
        baseline, variant = runs[self.baseline_side], runs[self.side]
        if not self.by_batch.any():
            return baseline, variant
        means = sides.batches.moments.mean
        ones = np.ones(len(means))
        batches = _logarithms(sides.batches.side, sides.count, means, ones, 0 * ones)
        return (
            baseline.replaced(self.by_batch, batches[self.baseline_side]),
            variant.replaced(self.by_batch, batches[self.side]),
        )

    @property
    def pair_count(self) -> Floats:
        return np.bincount(self.sample_cell, minlength=len(self.by_batch)).astype(float)


@np.errstate(all="ignore")
def _logarithms(side: Indices, count: int, value: Floats, n: Floats, sd: Floats) -> Moments:
    """The runs behind a summary row are taken to be log-normal."""
    variance = np.log1p((sd / value) ** 2)
    logs = np.log(value) - variance * (n - 1) / (2 * n)
    known = np.isfinite(logs)
    found = pool(side, count, np.where(known, logs, 0), n, np.sqrt(np.where(known, variance, 0)))
    spoiled = np.where(np.bincount(side, ~known, count) > 0, np.nan, 0)
    return Moments(found.n, found.mean + spoiled, found.sd + spoiled)


@dataclass(frozen=True)
class Sides:
    """One metric's runs. A side is the runs of one variant at one row and column."""

    count: int
    side: Indices
    value: Floats
    #: A summary row stands for `n` runs with spread `sd`; for a plain run they are 1 and 0.
    n: Floats
    sd: Floats
    #: Codes, or -1 for a run that has none.
    batch: Indices
    pair: Indices

    @cached_property
    def runs(self) -> Moments:
        return pool(self.side, self.count, self.value, self.n, self.sd)

    def cells(self, baseline: Indices, variant: Indices, *, use_batches: bool) -> CellSamples:
        count = len(baseline)
        by_batch = one_batch = np.zeros(count, dtype=bool)
        of_baseline, of_variant = self.runs[baseline], self.runs[variant]
        if self.batch.max(initial=-1) >= 0:
            batches = self.batches
            named = np.bincount(batches.side, batches.key <= self.batch.max(), self.count)
            means = pool(batches.side, self.count, batches.moments.mean)
            shared = common_keys(batches.side, batches.key, baseline, variant)[0]
            apart = np.bincount(shared, minlength=count) == 0
            single = (named == 1) & (means.n == 1)
            one_batch = apart & (single[baseline] | single[variant])
            by_batch = apart & (named[baseline] >= 2) & (named[variant] >= 2) & use_batches
            of_baseline = of_baseline.replaced(by_batch, means[baseline])
            of_variant = of_variant.replaced(by_batch, means[variant])
        pairs = self._pairs(baseline, variant, by_batch)
        alone = np.where(pairs.batches < 0, pairs.key, -1)
        sample, example = combine(pairs.cell, pairs.batches, alone)
        return CellSamples(
            of_baseline, of_variant, self.runs[baseline], self.runs[variant],
            by_batch, one_batch, pairs, sample, pairs.cell[example],
            self, baseline, variant, np.zeros(count, np.int64),
        )  # fmt: skip

    @cached_property
    def occasions(self) -> Floats:
        """By side: its batches, and its runs outside any batch."""
        batches = self.batches
        named = batches.key <= self.batch.max(initial=-1)
        each = np.where(named, 1, batches.moments.n)
        return np.bincount(batches.side, each, self.count).astype(float)

    @cached_property
    def _own_batch(self) -> Indices:
        """A run outside any batch is a batch of its own."""
        spare = self.batch.max(initial=-1) + 1 + np.arange(len(self.batch))
        return np.where(self.batch < 0, spare, self.batch)

    @cached_property
    def batches(self) -> Units:
        return self._units(self._own_batch)

    @cached_property
    def _partners(self) -> Units:
        return self._units(self.pair)

    def _units(self, key: Indices) -> Units:
        kept = np.flatnonzero(key >= 0)
        unit, example = combine(self.side[kept], key[kept])
        batch = np.full(len(example), np.iinfo(np.int64).max)
        np.minimum.at(batch, unit, self._own_batch[kept])
        moments = pool(unit, len(example), self.value[kept], self.n[kept])
        return Units(self.side[kept[example]], key[kept[example]], moments, batch)

    def _pairs(self, baseline: Indices, variant: Indices, by_batch: Mask) -> Pairs:
        units = self._partners
        cell, left, right = common_keys(units.side, units.key, baseline, variant)
        batches = np.full(len(cell), -1)
        if (batched := by_batch[cell]).any():
            batches[batched] = combine(units.batch[left[batched]], units.batch[right[batched]])[0]
        means, runs = units.moments.mean, units.moments.n
        return Pairs(
            cell, units.key[left], means[left], means[right], runs[left] + runs[right], batches
        )


#: A side is noisy when its standard deviation is above this share of its mean.
NOISY_CV = 0.10
#: An outlier is this share of its side's median away from it, ...
OUTLIER_SHARE = 0.10
#: ... and this many robust standard deviations.
OUTLIER_DEVIATIONS = 6.0
#: Makes the median absolute deviation of normal noise equal to its standard deviation.
MAD_TO_SD = 1.4826


@np.errstate(all="ignore")
def outliers(sides: Sides) -> Mask:
    """One entry a run.

    A few runs often agree by chance, which would make an ordinary one look wild. So a side's
    spread is never taken to be less than is usual in the other sides.
    """
    median = order_statistics(sides.side, sides.count, sides.value)[1][sides.side]
    distance = np.abs(sides.value / median - 1)
    judged = (np.bincount(sides.side, minlength=sides.count)[sides.side] >= 3) & (median > 0)
    if not (judged & (distance > OUTLIER_SHARE)).any():
        return np.zeros(len(distance), dtype=bool)
    own = MAD_TO_SD * order_statistics(sides.side[judged], sides.count, distance[judged])[1]
    spreads = np.sort(sides.runs.cv[np.isfinite(sides.runs.cv)])
    usual = spreads[(len(spreads) - 1) // 2] if len(spreads) > 1 else 0.0
    allowed = np.fmax(OUTLIER_DEVIATIONS * np.fmax(own, usual), OUTLIER_SHARE)
    return judged & (distance > allowed[sides.side])
