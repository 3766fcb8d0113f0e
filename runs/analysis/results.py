"""Each metric's cells, as arrays: the tests, and the verdicts that rest on all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from runs.analysis.arrangement import Arrangement
from runs.metrics import Metric
from runs.problems import LimitExceeded
from runs.stats import verdict
from runs.stats.arrays import Floats, Indices, Mask, combine
from runs.stats.moments import pool
from runs.stats.samples import Contrast, Sides
from runs.stats.spread import NOISY_CV, outliers


@dataclass(frozen=True)
class Result:
    """One metric. Arrays have one entry a cell, in order of place and variant."""

    layout: Arrangement
    metric: Metric
    sides: Sides
    baseline_side: Indices
    side: Indices
    contrast: Contrast
    p: Floats
    q: Floats
    #: How many cells of the whole comparison were tested.
    tested_count: int

    @property
    def higher_is_better(self) -> bool:
        return self.metric.direction == "higher"

    @cached_property
    def variant(self) -> Indices:
        return self.layout.side_variant[self.side]

    @cached_property
    def place(self) -> Indices:
        return self.layout.side_place[self.side]

    @cached_property
    def ratio(self) -> Floats:
        return self.contrast.estimate.ratio

    @cached_property
    def speedup(self) -> Floats:
        return verdict.speedup(self.ratio, self.higher_is_better)

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        return self.contrast.estimate.interval(self.layout.spec.alpha)

    @cached_property
    def within_margin(self) -> Mask:
        spec = self.layout.spec
        return verdict.within_margin(self.contrast.estimate, spec.alpha, spec.margin)

    @cached_property
    def verdicts(self) -> np.ndarray:
        estimate, alpha = self.contrast.estimate, self.layout.spec.alpha
        return verdict.verdicts(estimate, self.q, self.within_margin, alpha, self.higher_is_better)

    @cached_property
    def runs_needed(self) -> Floats:
        spec = self.layout.spec
        alpha = spec.alpha / max(self.tested_count, 1)
        needed = verdict.runs_needed(self.contrast.estimate, alpha, spec.margin)
        return np.where(self.verdicts == "inconclusive", needed, np.nan)

    @cached_property
    def one_batch(self) -> Mask:
        """An untested cell claims no effect, so no lucky boot can fake one."""
        return self.contrast.one_batch & self.contrast.estimate.is_tested

    @cached_property
    def unpaired(self) -> Floats:
        if self.layout.spec.test != "paired":
            return np.zeros(len(self.side))
        pairs, runs = self.contrast.pairs, self.sides.runs.n
        in_pairs = np.bincount(pairs.cell, pairs.runs, len(self.side))
        return runs[self.baseline_side] + runs[self.side] - in_pairs

    @cached_property
    def _measured(self) -> Indices:
        """The runs that have this metric, as places in the arrangement's table."""
        return np.flatnonzero(np.isfinite(self.layout.table.values[self.metric.name]))

    @cached_property
    @np.errstate(all="ignore")
    def noise(self) -> Sides:
        """The runs, less the differences between hosts or nights that pairing on them removes."""
        if not self.layout.stratum.any():
            return self.sides
        place, sides = self.layout.side_place[self.sides.side], self.sides
        pair, example = combine(place, self.layout.stratum[self._measured])
        level = pool(pair, len(example), np.abs(sides.value)).mean[pair]
        level = np.where(level > 0, level, 1)
        return replace(sides, value=sides.value / level, sd=sides.sd / level)

    @cached_property
    def outlying_runs(self) -> Indices:
        return self._measured[outliers(self.noise)]

    @cached_property
    def noisy_sides(self) -> Mask:
        return self.noise.runs.cv > NOISY_CV

    def on_either_side(self, sides: Mask) -> Mask:
        return sides[self.baseline_side] | sides[self.side]


def contrast_of(layout: Arrangement, sides: Sides, baseline: Indices, variant: Indices) -> Contrast:
    spec = layout.spec
    return sides.contrast(
        baseline, variant, is_paired=spec.test == "paired", use_batches=spec.sample != "run"
    )


def results_for(layout: Arrangement, metrics: Sequence[Metric]) -> list[Result]:
    """The metrics are one family: the false discovery rate is held over all their cells."""
    parts = []
    for metric in metrics:
        sides = layout.sides_of(metric.name)
        baseline, variant = layout.matched(sides.runs.n > 0)
        contrast = contrast_of(layout, sides, baseline, variant)
        parts.append((metric, sides, baseline, variant, contrast, contrast.estimate.p))
    if not parts:
        return []
    q = verdict.adjusted(np.concatenate([part[-1] for part in parts]))
    split = np.split(q, np.cumsum([len(part[-1]) for part in parts])[:-1])
    tested = int(np.isfinite(q).sum())
    return [Result(layout, *part, own, tested) for part, own in zip(parts, split, strict=True)]


def refuse_too_many_cells(layout: Arrangement, allowed: int) -> None:
    """Counts the unmatched cells too, before any is built."""
    cells, variant_count = 0, len(layout.variants.values)
    for metric in layout.spec.metric:
        present = np.zeros(len(layout.side_place), dtype=bool)
        present[layout.side[np.isfinite(layout.table.values[metric])]] = True
        of_baseline = int(np.count_nonzero(present & (layout.side_variant == 0)))
        lone = int(present.sum()) - of_baseline - len(layout.matched(present)[0])
        cells += of_baseline * max(variant_count - 1, 1) + lone
    if max(cells, variant_count) > allowed:
        keys = ", ".join([*(layout.spec.rows or ()), *(layout.spec.columns or ())]) or "nothing"
        raise LimitExceeded(
            "cells",
            allowed,
            f"The number of cells ({cells:,}, from {variant_count:,} variants split by {keys})",
        )
