"""Each metric's cells with their tests and verdicts, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from runs.analysis.arrangement import Arrangement
from runs.analysis.context import Context, HistoryNoise
from runs.analysis.document import Against
from runs.analysis.spec import TESTS
from runs.metrics import Metric
from runs.problems import LimitExceeded
from runs.stats import verdict
from runs.stats.arrays import Floats, Indices, Mask, combine, pool
from runs.stats.auto import AgainstLastBuilds
from runs.stats.estimate import StatisticalTest
from runs.stats.moderation import moderate
from runs.stats.samples import NOISY_CV, CellSamples, Sides, outliers


@dataclass(frozen=True, slots=True)
class OutsideNoise:
    """What is known of one metric's noise besides the runs compared."""

    stated: float | None = None
    history: Callable[[], HistoryNoise] | None = None

    @classmethod
    def of(cls, layout: Arrangement, metric: str, context: Context) -> "OutsideNoise":
        source = context.history
        return cls(layout.spec.noise, cache(lambda: source(layout, metric)) if source else None)

    def moderated_history(self, places: Indices) -> tuple[Floats, Floats]:
        assert self.history
        found = self.history()
        variance, degrees = moderate(found.variance, found.degrees_of_freedom)
        return variance[places], degrees[places]


@dataclass(frozen=True)
class Result:
    """One metric. Arrays have one entry a cell, in order of place and variant."""

    layout: Arrangement
    metric: Metric
    outside: OutsideNoise
    sides: Sides
    baseline_side: Indices
    side: Indices
    samples: CellSamples
    test: StatisticalTest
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
        return self.test.ratio

    @cached_property
    def speedup(self) -> Floats:
        return verdict.speedup(self.ratio, self.higher_is_better)

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        return self.test.interval(self.layout.spec.strict_alpha)

    @cached_property
    def within_margin(self) -> Mask:
        spec = self.layout.spec
        return verdict.within_margin(self.test, spec.strict_alpha, spec.margin)

    @cached_property
    def verdicts(self) -> np.ndarray:
        alpha = self.layout.spec.alpha
        return verdict.verdicts(self.test, self.q, self.within_margin, alpha, self.higher_is_better)

    @property
    def lone_alpha(self) -> float:
        """What `p` must be below in a cell that is the only one to change."""
        return self.layout.spec.strict_alpha / max(self.tested_count, 1)

    @cached_property
    def noise_from(self) -> np.ndarray:
        """The document's name for each cell's source of noise; "" if it is untested."""
        return np.where(self.test.is_tested, self.test.noise_from, "")

    @cached_property
    def runs_needed(self) -> Floats:
        needed = self.test.runs_needed(self.lone_alpha, self.layout.spec.margin)
        return np.where(self.verdicts == "inconclusive", needed, np.nan)

    @cached_property
    def one_batch(self) -> Mask:
        """An untested cell claims no effect, so no lucky boot can fake one."""
        return self.samples.one_batch & self.test.is_tested & ~self.test.allows_for_batches

    @cached_property
    def unpaired(self) -> Floats:
        return self.test.left_out(self.samples)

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


def apply_test(
    layout: Arrangement, sides: Sides, baseline: Indices, variant: Indices, outside: OutsideNoise
) -> tuple[CellSamples, StatisticalTest]:
    spec, places = layout.spec, layout.side_place[variant]
    samples = replace(
        sides.cells(baseline, variant, use_batches=spec.sample != "run"),
        variant_number=layout.side_variant[variant],
        stated_noise=outside.stated,
        history=partial(outside.moderated_history, places) if outside.history else None,
    )
    return samples, (AgainstLastBuilds if spec.last else TESTS[spec.test]).of(samples)


def results_for(
    layout: Arrangement, metrics: Sequence[Metric], context: Context | None = None
) -> list[Result]:
    """The metrics are one family: the false discovery rate is held over all their cells.

    Without a `context`, only the runs' own noise is used.
    """
    outside = [
        OutsideNoise.of(layout, metric.name, context) if context else OutsideNoise()
        for metric in metrics
    ]
    return _tested(layout, list(zip(metrics, outside, strict=True)))


def against(results: Sequence[Result], reference: Against) -> Sequence[Result]:
    """The results that the same question would have had with that value of `against`."""
    layout = results[0].layout
    if layout.spec.against == reference:
        return results
    layout = replace(layout, spec=replace(layout.spec, against=reference))
    return _tested(layout, [(result.metric, result.outside) for result in results])


def _tested(layout: Arrangement, metrics: Sequence[tuple[Metric, OutsideNoise]]) -> list[Result]:
    parts = []
    for metric, outside in metrics:
        sides = layout.sides_of(metric.name)
        baseline, variant = layout.matched(sides.runs.n > 0)
        samples, test = apply_test(layout, sides, baseline, variant, outside)
        p = np.minimum(test.p * layout.spec.penalty, 1)
        parts.append((metric, outside, sides, baseline, variant, samples, test, p))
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
        sides = np.bincount(layout.side_variant[present], minlength=variant_count)
        lone = int(sides[1:].sum()) - len(layout.matched(present)[0])
        cells += (
            max(int(sides[layout.reference[layout.reference >= 0]].sum()), int(sides[0])) + lone
        )
    if max(cells, variant_count) > allowed:
        keys = ", ".join([*(layout.spec.rows or ()), *(layout.spec.columns or ())]) or "nothing"
        raise LimitExceeded(
            "cells",
            allowed,
            f"The number of cells ({cells:,}, from {variant_count:,} variants split by {keys})",
        )
