"""The interface of a statistical test, with what the t-tests share: p, Fieller's interval, power.

To add a test, subclass `StatisticalTest` in a module of its own, and list it in
`runs.analysis.spec.TESTS` and `runs.analysis.document.TestName`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy  # It loads `scipy.special` on first use, which most commands never reach.

from runs.stats.arrays import Floats, Indices, Mask, Moments
from runs.stats.samples import CellSamples

POWER = 0.8
#: Beyond this an estimate of the runs needed says only "too many".
MOST_RUNS = 1_000_000
#: More runs a side than this are no advice: the machine needs to be quieter.
REASONABLE_RUNS = 50


@dataclass(frozen=True)
class StatisticalTest(ABC):
    """A test of every cell of one metric, an entry a cell. NaN is what cannot be computed."""

    #: As a spec names it.
    name: ClassVar[str]
    #: For the statement of method, with `{samples}` and `{pair_by}`.
    description: ClassVar[str]
    interval_name: ClassVar[str] = "Fieller"
    ratio_of: ClassVar[str] = "mean over the mean"
    #: What `n` counts: for one side, and for the cell. Then why a cell has no repeats.
    side_sample: ClassVar[str] = "run"
    cell_samples: ClassVar[str] = "runs"
    too_few: ClassVar[str] = "one run on a side"
    takes_pair_by: ClassVar[bool] = False

    baseline: Moments
    variant: Moments
    #: Of the difference of the two means, in units of `unit_of(baseline, variant)`.
    standard_error: Floats
    degrees_of_freedom: Floats

    @classmethod
    @abstractmethod
    def of(cls, samples: CellSamples) -> "StatisticalTest":
        """It is given the whole grid, so one cell's test may use the noise of the others."""

    def _noise_per_sample(self) -> tuple[Floats, Floats | float]:
        """With one sample a side: the difference's variance, with the baseline taken as 1, and
        the degrees of freedom that each further sample adds. For `noise` and `runs_needed`."""
        raise NotImplementedError

    @property
    @np.errstate(all="ignore")
    def noise(self) -> Floats:
        """Of one sample, as a share of the value."""
        return np.sqrt(self._noise_per_sample()[0] / 2)

    @property
    def noise_from(self) -> np.ndarray:
        return np.full(len(self.standard_error), "runs")

    @property
    def is_provisional(self) -> Mask:
        """The cells whose verdict rests on one measurement of a side."""
        return np.zeros(len(self.standard_error), dtype=bool)

    @property
    def is_paired(self) -> Mask:
        return np.full(len(self.standard_error), self.takes_pair_by)

    @property
    def allows_for_batches(self) -> Mask:
        """The cells whose error has the luck of a boot in it, even with one batch a side."""
        return np.zeros(len(self.standard_error), dtype=bool)

    @property
    @np.errstate(all="ignore")
    def direction(self) -> Floats:
        """1 where the variant is higher than the baseline, -1 where lower, and else 0."""
        return np.sign(self.variant.mean - self.baseline.mean)

    @np.errstate(all="ignore")
    def smallest_loss(self, alpha: float, higher_is_better: bool) -> Floats:
        """The loss, as a share of the baseline, that each cell shows four times in five."""
        loss = errors_to_show(self.degrees_of_freedom, alpha) * self.relative_error
        return np.where(self.is_tested & (loss > 0), loss, np.nan)

    def left_out(self, samples: CellSamples) -> Floats:
        """How many runs of each cell it does not use."""
        return np.zeros(len(self.standard_error))

    def curve_means(self, samples: CellSamples) -> tuple[Floats, Floats]:
        """The baseline's and the variant's, the same for a side in every cell that it is in."""
        return self.baseline.mean, self.variant.mean

    def reasons(self, samples: CellSamples) -> dict[str, Mask]:
        """Why cells are untested, by the document's name for each reason."""
        return {"single-run": ~self.has_repeats, "no-spread": self.has_repeats & ~self.is_tested}

    @property
    def has_repeats(self) -> Mask:
        return (self.baseline.n >= 2) & (self.variant.n >= 2)

    @property
    def is_tested(self) -> Mask:
        return self.has_repeats & (self.standard_error > 0) & np.isfinite(self.standard_error)

    @property
    @np.errstate(all="ignore")
    def ratio(self) -> Floats:
        """Only a positive baseline and a variant that is not negative have a meaningful one."""
        ratio = self.variant.mean / self.baseline.mean
        meaningful = (self.baseline.mean > 0) & (self.variant.mean >= 0) & np.isfinite(ratio)
        return np.where(meaningful, ratio, np.nan)

    @property
    @np.errstate(all="ignore")
    def p(self) -> Floats:
        unit = unit_of(self.baseline, self.variant)
        t = (self.variant.mean / unit - self.baseline.mean / unit) / self.standard_error
        return np.where(
            self.is_tested, 2 * scipy.special.stdtr(self.degrees_of_freedom, -np.abs(t)), np.nan
        )

    @property
    @np.errstate(all="ignore")
    def relative_error(self) -> Floats:
        """The standard error of the difference, as a share of the baseline."""
        return self.standard_error * (unit_of(self.baseline, self.variant) / self.baseline.mean)

    @np.errstate(all="ignore")
    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Fieller's interval at `1 - alpha`: each r for which `variant - r * baseline` may be 0."""
        t_squared = scipy.special.stdtrit(self.degrees_of_freedom, alpha / 2) ** 2
        ratio = self.ratio
        of_variant, of_baseline, covariance = self._relative_variances()
        centre = ratio - t_squared * covariance
        room = 1 - t_squared * of_baseline
        residual = of_variant - 2 * ratio * covariance + ratio**2 * of_baseline
        determinant = of_variant * of_baseline - covariance**2
        half = np.sqrt(np.maximum(t_squared * (residual - t_squared * determinant), 0))
        low, high = (centre - half) / room, (centre + half) / room
        bounded = self.is_tested & (room > 0) & np.isfinite(low) & np.isfinite(high)
        return np.where(bounded, low, np.nan), np.where(bounded, high, np.nan)

    @property
    @np.errstate(all="ignore")
    def log_variance(self) -> Floats:
        """Of the logarithm of the ratio, by the delta method."""
        of_variant, of_baseline, covariance = self._relative_variances()
        return np.maximum(of_variant / self.ratio**2 + of_baseline - 2 * covariance / self.ratio, 0)

    @np.errstate(all="ignore")
    def runs_needed(self, alpha: float, margin: float) -> Floats:
        """Samples a side for 80% power against a change of `margin`; more than there are."""
        variance, freedom_per_sample = self._noise_per_sample()
        noise = variance / np.float64(margin) ** 2
        # The normal approximation is a lower bound. The answer is about z²/2 samples more.
        z = -scipy.special.ndtri(alpha / 2)
        low = np.maximum(np.floor((z + scipy.special.ndtri(POWER)) ** 2 * noise), 1)
        high = low + np.ceil(z**2) + 4
        while (high - low > 1)[low < MOST_RUNS].any():
            middle = np.ceil((low + high) / 2)
            degrees = (middle - 1) * freedom_per_sample
            enough = middle >= errors_to_show(degrees, alpha) ** 2 * noise
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        needed = np.maximum(high, np.minimum(self.baseline.n, self.variant.n) + 1)
        return np.where((needed < MOST_RUNS) & ~np.isnan(self.ratio), needed, np.nan)

    def _relative_variances(self) -> tuple[Floats, Floats, Floats]:
        """The variances of the two means and their covariance, with the baseline taken as 1.

        The sides are taken as independent. They share `standard_error` in proportion to their own
        variances, or equally if they have none.
        """
        own = np.sqrt(np.add(*variances_of_means(self.baseline, self.variant)))
        scale, half = (self.standard_error / own) ** 2, self.relative_error**2 / 2
        of_variant, of_baseline = (
            np.where(own > 0, v * scale, half) for v in self._own_variances()
        )
        return of_variant, of_baseline, np.zeros_like(of_variant)

    def _own_variances(self) -> tuple[Floats, Floats]:
        """Of the variant's mean and the baseline's, from their samples alone."""
        variant, baseline = self.variant, self.baseline
        return (
            (variant.sd / baseline.mean) ** 2 / variant.n,
            (baseline.sd / baseline.mean) ** 2 / baseline.n,
        )


def errors_to_show(degrees: Floats | float, alpha: float) -> Floats:
    """How many standard errors a change must be, to be found four times in five."""
    return scipy.special.stdtrit(degrees, POWER) - scipy.special.stdtrit(degrees, alpha / 2)


def unit_of(baseline: Moments, variant: Moments) -> Floats:
    """The largest magnitude in a cell. In this unit no square overflows."""
    means = np.fmax(np.abs(baseline.mean), np.abs(variant.mean))
    largest = np.fmax(means, np.fmax(baseline.sd, variant.sd))
    return np.where(largest > 0, largest, 1.0)


@np.errstate(all="ignore")
def satterthwaite(first: Floats, first_df: Floats, second: Floats, second_df: Floats) -> Floats:
    """The degrees of freedom of a sum of two variances."""
    share = first / (first + second)
    return 1 / (share**2 / first_df + (1 - share) ** 2 / second_df)


@np.errstate(all="ignore")
def variances_of_means(baseline: Moments, variant: Moments) -> tuple[Floats, Floats]:
    """In the square of `unit_of(baseline, variant)`."""
    unit = unit_of(baseline, variant)
    return (baseline.sd / unit) ** 2 / baseline.n, (variant.sd / unit) ** 2 / variant.n


@np.errstate(all="ignore")
def ratio_of_ratios(
    test: StatisticalTest, over: Indices, under: Indices, alpha: float
) -> tuple[Floats, Floats, Floats]:
    """The ratio in the cells `over` divided by that in `under`, and its t interval on logs."""
    ratio = test.ratio[over] / test.ratio[under]
    variance, degrees = test.log_variance, test.degrees_of_freedom
    combined = satterthwaite(variance[over], degrees[over], variance[under], degrees[under])
    half = -scipy.special.stdtrit(combined, alpha / 2) * np.sqrt(variance[over] + variance[under])
    half = np.where(test.is_tested[over] & test.is_tested[under], half, np.nan)
    return ratio, ratio * np.exp(-half), ratio * np.exp(half)
