"""The `auto` test: a t-test on logarithms, with noise that is learnt from more than one cell."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from runs.stats import noise as noises
from runs.stats.arrays import Floats, Mask, order_statistics, pool
from runs.stats.estimate import MOST_RUNS, StatisticalTest, errors_to_show
from runs.stats.noise import Error
from runs.stats.samples import CellSamples
from runs.stats.welch import Welch

#: Added to every standard error in quadrature. Two boots of one kernel differ by more.
FLOOR = 0.002
#: The variance of the median of N builds is about this over N times that of one build.
MEDIAN_VARIANCE = 1.3
#: A variant's own spread counts if the known noise would give it less often than this.
SPREAD_LUCK = 0.01


def smallest_change(
    noise: Floats | float,
    runs: Floats | float,
    degrees: Floats | float = np.inf,
    alpha: float = 0.05,
) -> Floats:
    """The change, as a share, that so many runs a side show four times in five."""
    error = np.sqrt(2 * np.square(noise) / runs + FLOOR**2)
    return errors_to_show(np.minimum(degrees, noises.CERTAIN), alpha) * error


@dataclass(frozen=True)
class Auto(StatisticalTest):
    """Its `standard_error` is that of the logarithm of the ratio."""

    name = "auto"
    description = "A t-test on the logarithms of {samples}"
    interval_name = "t"
    ratio_of = "geometric mean over that"

    log_ratio: Floats
    error: Error
    #: The cells with a sample that has no logarithm, and the test that they get instead.
    falls_back: Mask
    welch: Welch
    #: The cells in which a side was measured once.
    measured_once: Mask

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, samples: CellSamples) -> "Auto":
        baseline, variant = samples.logarithms
        once = (samples.baseline.n < 2) | (samples.variant.n < 2)
        error = noises.with_outside(noises.of_runs(samples), samples, once)
        return cls._from(samples, baseline.mean, variant.mean, error, once)

    @classmethod
    def _from(
        cls, samples: CellSamples, baseline: Floats, variant: Floats, error: Error, once: Mask
    ) -> "Auto":
        """`baseline` and `variant` are the two levels' logarithms."""
        # Welch cannot test one run, and a fall to nothing must not pass for want of a logarithm.
        is_nothing = (samples.variant.mean == 0) & once & np.isfinite(baseline + error.variance)
        log_ratio = np.where(is_nothing, -np.inf, variant - baseline)
        falls_back = np.isnan(log_ratio)
        welch = Welch.of(samples)
        return cls(
            samples.baseline,
            samples.variant,
            np.where(falls_back, np.nan, np.sqrt(error.variance + FLOOR**2)),
            np.where(falls_back, welch.degrees_of_freedom, error.degrees),
            log_ratio,
            error,
            falls_back,
            welch,
            once,
        )

    @cached_property
    def is_tested(self) -> Mask:
        return np.where(self.falls_back, self.welch.is_tested, np.isfinite(self.standard_error))

    @cached_property
    @np.errstate(all="ignore")
    def ratio(self) -> Floats:
        ratio = np.exp(self.log_ratio)
        return np.where(self.falls_back, self.welch.ratio, np.where(ratio < np.inf, ratio, np.nan))

    @property
    def direction(self) -> Floats:
        return np.where(self.falls_back, self.welch.direction, np.sign(self.log_ratio))

    @property
    def p(self) -> Floats:
        t = np.where(self.log_ratio == -np.inf, 1, np.abs(self.log_ratio)) / self.standard_error
        p = 2 * scipy.special.stdtr(self.degrees_of_freedom, -t)
        return np.where(self.falls_back, self.welch.p, p) if self.falls_back.any() else p

    @np.errstate(all="ignore")
    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        half = -scipy.special.stdtrit(self.degrees_of_freedom, alpha / 2) * self.standard_error
        low = np.exp(self.log_ratio - half)
        high = np.where(self.log_ratio == -np.inf, half, np.exp(self.log_ratio + half))
        if self.falls_back.any():
            low, high = np.where(self.falls_back, self.welch.interval(alpha), (low, high))
        bounded = np.isfinite(high)
        return np.where(bounded, np.maximum(low, 0), np.nan), np.where(bounded, high, np.nan)

    @property
    def log_variance(self) -> Floats:
        return np.where(self.falls_back, self.welch.log_variance, self.standard_error**2)

    @property
    def noise_from(self) -> np.ndarray:
        return np.where(self.falls_back, "runs", self.error.source)

    @property
    def is_provisional(self) -> Mask:
        return self.is_tested & self.measured_once

    @property
    def is_paired(self) -> Mask:
        return self.error.is_paired & ~self.falls_back

    @property
    def allows_for_batches(self) -> Mask:
        return self.error.allows_for_batches & ~self.falls_back

    def reasons(self, samples: CellSamples) -> dict[str, Mask]:
        found = super().reasons(samples)
        untested = {name: cells & ~self.is_tested for name, cells in found.items()}
        return {**untested, "not-positive": self.falls_back}

    @np.errstate(all="ignore")
    def smallest_loss(self, alpha: float, higher_is_better: bool) -> Floats:
        step = errors_to_show(self.degrees_of_freedom, alpha) * self.standard_error
        loss = -np.expm1(-step) if higher_is_better else np.expm1(step)
        if not self.falls_back.any():
            return loss
        return np.where(self.falls_back, self.welch.smallest_loss(alpha, higher_is_better), loss)

    @np.errstate(all="ignore")
    def runs_needed(self, alpha: float, margin: float) -> Floats:
        error = self.error
        fewest = np.minimum(self.baseline.n, self.variant.n)
        have = np.where(error.source == "history", 1, fewest)

        def needed_at(degrees: Floats | float) -> Floats:
            room = np.maximum((margin / errors_to_show(degrees, alpha)) ** 2 - FLOOR**2, 0)
            return np.maximum(np.ceil(2 * error.noise**2 / room), have + 1)

        # Known noise gives a lower bound, and its degrees of freedom err on the safe side.
        gain = np.where(error.source == "runs", np.where(error.is_paired, 1, 2), 0)
        more = np.minimum(needed_at(noises.CERTAIN), MOST_RUNS) - have
        needed = needed_at(error.degrees + gain * more)
        if self.falls_back.any():
            needed = np.where(self.falls_back, self.welch.runs_needed(alpha, margin), needed)
        return np.where(needed < MOST_RUNS, needed, np.nan)

    @property
    def noise(self) -> Floats:
        return np.where(self.falls_back, self.welch.noise, self.error.noise)


class AgainstLastBuilds(Auto):
    """`auto` with `last`. The samples' batches are builds, and the baseline is their median.

    A variant whose builds, or whose one build's runs, disagree far more than the noise explains
    had a bad run. Its level is then their median, and their spread is its error.
    """

    description = "A t-test on logarithms, against the noise from build to build"
    ratio_of = "mean (its median, if its runs disagree) over the median build"

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, samples: CellSamples) -> "Auto":
        sides = samples.sides
        side, means = sides.batches.side, sides.batches.moments.mean
        builds = pool(side, sides.count, means)
        of_builds = np.array(order_statistics(side, sides.count, means))
        median = of_builds[1, samples.baseline_side]
        baseline = replace(builds[samples.baseline_side], mean=median)
        new = builds[samples.side]
        variant = samples.variant_runs.replaced(new.n > 1, new)
        every = np.ones(len(median), dtype=bool)
        error = noises.outside(samples, 1 / new.n + MEDIAN_VARIANCE / baseline.n, every, every)
        error = replace(error, allows_for_batches=every)

        spread = variant.cv**2 / variant.n
        most_by_luck = scipy.special.fdtri(variant.n - 1, error.degrees, 1 - SPREAD_LUCK)
        disagree = spread > most_by_luck * error.noise**2 / new.n
        of_runs = np.array(order_statistics(sides.side, sides.count, sides.value))
        least, middle, most = np.where(
            new.n > 1, of_builds[:, samples.side], of_runs[:, samples.side]
        )
        # A summary row does not say where its runs lie.
        is_known = (new.n > 1) | (np.bincount(sides.side, sides.n > 1)[samples.side] == 0)
        variant = replace(variant, mean=np.where(disagree & is_known, middle, variant.mean))
        of_level = error.noise**2 * MEDIAN_VARIANCE / baseline.n
        # Where all lie on one side, together they show no less than the nearest would alone.
        nearest = np.fmax(np.log(np.maximum(least / median, median / most)), 0) * is_known
        alone = error.noise**2 + of_level + FLOOR**2
        limit = alone * (np.log(variant.mean / median) / nearest) ** 2 - FLOOR**2
        own = replace(
            error,
            variance=np.fmax(np.fmin(spread + of_level, limit), error.variance),
            noise=variant.cv,
            source=np.full(len(median), "runs"),
        )
        error = error.replaced(disagree, own)

        levels = (np.log(np.where(level > 0, level, np.nan)) for level in (median, variant.mean))
        samples = replace(samples, baseline=baseline, variant=variant)
        return cls._from(samples, next(levels), next(levels), error, new.n < 2)

    def reasons(self, samples: CellSamples) -> dict[str, Mask]:
        short = ~self.is_tested & ~self.falls_back
        return {"short-history": short, "not-positive": self.falls_back}

    @property
    def allows_for_batches(self) -> Mask:
        return self.error.allows_for_batches

    def runs_needed(self, alpha: float, margin: float) -> Floats:
        """More runs of one build say no more about the noise between builds."""
        return np.full(len(self.log_ratio), np.nan)
