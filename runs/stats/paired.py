"""The paired t-test: only the differences within pairs count, so shared noise cancels."""

from dataclasses import replace

import numpy as np

from runs.stats.arrays import ROUNDING, Floats, Indices, Mask, pool
from runs.stats.estimate import StatisticalTest, unit_of
from runs.stats.samples import CellSamples


class Paired(StatisticalTest):
    name = "paired"
    description = "A paired t-test on {samples}, paired by {pair_by}"
    side_sample = "paired run"
    cell_samples = "pairs"
    too_few = "fewer than two pairs"
    takes_pair_by = True

    @classmethod
    def of(cls, samples: CellSamples) -> "Paired":
        pairs, cell, no_pairs = samples.pairs, samples.sample_cell, samples.pair_count == 0
        baseline_values, values = (
            pool(samples.pair_sample, len(cell), side).mean
            for side in (pairs.baseline_value, pairs.value)
        )
        test = cls.between(cell, len(no_pairs), baseline_values, values)
        # A cell without pairs is untested, but it still shows the ratio of all its runs.
        return replace(
            test,
            baseline=test.baseline.replaced(no_pairs, samples.baseline),
            variant=test.variant.replaced(no_pairs, samples.variant),
        )

    @classmethod
    @np.errstate(all="ignore")
    def between(
        cls, cell: Indices, count: int, baseline_values: Floats, values: Floats
    ) -> "Paired":
        """From one entry a pair: its cell, and its two values."""
        baseline, variant = pool(cell, count, baseline_values), pool(cell, count, values)
        unit = unit_of(baseline, variant)[cell]
        differences = pool(cell, count, values / unit - baseline_values / unit)
        error = np.where(differences.sd < ROUNDING, 0.0, differences.sd) / np.sqrt(differences.n)
        return cls(baseline, variant, error, differences.n - 1)

    def left_out(self, samples: CellSamples) -> Floats:
        in_pairs = np.bincount(samples.pairs.cell, samples.pairs.runs, len(self.standard_error))
        return samples.baseline_runs.n + samples.variant_runs.n - in_pairs

    def curve_means(self, samples: CellSamples) -> tuple[Floats, Floats]:
        # Which of the baseline's runs have a partner differs from variant to variant.
        return samples.baseline_runs.mean, samples.variant_runs.mean

    def reasons(self, samples: CellSamples) -> dict[str, Mask]:
        no_pairs = samples.pair_count == 0
        others = {name: cells & ~no_pairs for name, cells in super().reasons(samples).items()}
        return {"no-pairs": no_pairs, **others}

    def _noise_per_sample(self) -> tuple[Floats, float]:
        return self.relative_error**2 * self.baseline.n, 1.0

    def _relative_variances(self) -> tuple[Floats, Floats, Floats]:
        of_variant, of_baseline = self._own_variances()
        return of_variant, of_baseline, (of_variant + of_baseline - self.relative_error**2) / 2
