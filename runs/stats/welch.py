"""Welch's t-test: the two sides are independent, and each has its own noise."""

import numpy as np

from runs.stats.arrays import Floats, Moments
from runs.stats.estimate import StatisticalTest, satterthwaite, variances_of_means
from runs.stats.samples import CellSamples


class Welch(StatisticalTest):
    name = "welch"
    description = "Welch's t-test on {samples}"

    @classmethod
    def of(cls, samples: CellSamples) -> "Welch":
        return cls.between(samples.baseline, samples.variant)

    @classmethod
    def between(cls, baseline: Moments, variant: Moments) -> "Welch":
        of_baseline, of_variant = variances_of_means(baseline, variant)
        degrees = satterthwaite(of_baseline, baseline.n - 1, of_variant, variant.n - 1)
        return cls(baseline, variant, np.sqrt(of_baseline + of_variant), degrees)

    def _noise_per_sample(self) -> tuple[Floats, Floats]:
        of_baseline, of_variant = self.baseline.cv**2, (self.variant.sd / self.baseline.mean) ** 2
        variance = of_baseline + of_variant
        return variance, variance**2 / (of_baseline**2 + of_variant**2)
