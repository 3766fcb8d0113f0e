"""Each metric's cells with their tests and verdicts: as arrays, then as the document has them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, cast

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement, Axis
from runs.analysis.context import Context, HistoryNoise
from runs.analysis.differences import Differences
from runs.analysis.document import Against, Cell, Unmatched
from runs.analysis.spec import TESTS
from runs.analysis.table import State
from runs.metrics import Metric
from runs.problems import LimitExceeded
from runs.stats import verdict
from runs.stats.arrays import Floats, Indices, Mask, combine, counts, figures, pool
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


def cells_of(result: Result, differences: Differences, latency: Floats) -> list[Cell]:
    """`latency` has each side's mean."""
    layout, test = result.layout, result.test
    places = [layout.places[place] for place in result.place.tolist()]
    tested = test.is_tested
    decided = (tested & np.isfinite(result.ratio)).tolist()
    columns: dict[str, list[Any]] = {
        "metric": [result.metric.name] * len(places),
        "row": [row for row, _ in places],
        "column": [column for _, column in places],
        "variant": [layout.variants.values[variant] for variant in result.variant.tolist()],
        "baseline_n": counts(test.baseline.n),
        "baseline_runs": counts(result.sides.runs.n[result.baseline_side]),
        "baseline_mean": figures(test.baseline.mean),
        "baseline_cv": figures(test.baseline.cv),
        "n": counts(test.variant.n),
        "runs": counts(result.sides.runs.n[result.side]),
        "mean": figures(test.variant.mean),
        "cv": figures(test.variant.cv),
        "sample": np.where(result.samples.by_batch, "batch", "run").tolist(),
        "ratio": figures(result.ratio),
        "speedup": figures(result.speedup),
        "ci_low": figures(result.interval[0]),
        "ci_high": figures(result.interval[1]),
        "p": figures(result.p),
        "q": figures(result.q),
        "verdict": result.verdicts.tolist(),
        "within_margin": [
            within if known else None
            for within, known in zip(result.within_margin.tolist(), decided, strict=True)
        ],
        "runs_needed": [needed and int(needed) for needed in figures(result.runs_needed)],
        "noise": figures(np.where(tested, test.noise, np.nan)),
        "noise_from": [source or None for source in result.noise_from.tolist()],
        "noise_origin": _noise_origins(result),
        "smallest_loss": figures(test.smallest_loss(result.lone_alpha, result.higher_is_better)),
        "unpaired": counts(result.unpaired),
        "baseline_latency_ms": figures(latency[result.baseline_side]),
        "latency_ms": figures(latency[result.side]),
        "reasons": _names_where(_reasons(result)),
        "flags": _names_where(_flags(result, differences)),
    }
    rows = zip(*columns.values(), strict=True)
    return [cast(Cell, dict(zip(columns, row, strict=True))) for row in rows]


def _noise_origins(result: Result) -> list[str | None]:
    origins: list[str | None] = [None] * len(result.side)
    for cell in np.flatnonzero(result.noise_from == "history").tolist():
        assert result.outside.history
        history, place = result.outside.history(), result.place[cell]
        points = wording.count(int(history.points[place]), "point")
        origins[cell] = f"{points} of history {history.origin[place]}".strip()
    return origins


def _reasons(result: Result) -> dict[str, Mask]:
    test = result.test
    baseline, variant = test.baseline.mean, test.variant.mean
    negative = (baseline < 0) | (variant < 0)
    has_ratio = np.isfinite(result.ratio)
    return {
        **test.reasons(result.samples),
        "zero-baseline": baseline == 0,
        "negative": negative,
        "zero-mean": has_ratio & (variant == 0),
        "out-of-range": (baseline > 0) & (variant > 0) & ~np.isfinite(result.speedup),
        "unbounded": test.is_tested & has_ratio & np.isnan(result.interval[0]),
    }


def _flags(result: Result, differences: Differences) -> dict[str, Mask]:
    layout = result.layout

    def having(runs: Indices | Mask) -> Mask:
        return result.on_either_side(np.bincount(layout.side[runs], None, result.sides.count) > 0)

    return {
        "confounded": differences.anywhere(differences.confounded)[result.side],
        "mixed": result.on_either_side(differences.anywhere(differences.mixed)),
        "one-batch": result.one_batch,
        "noisy": result.on_either_side(result.noisy_sides),
        "outlier": having(result.outlying_runs),
        "unstable": having(layout.table.steadiness > 0),
        "provisional": result.test.is_provisional,
    }


def _names_where(masks: Mapping[str, Mask]) -> list[list[str]]:
    names: list[list[str]] = [[] for _ in next(iter(masks.values()))]
    for name, mask in masks.items():
        for index in np.flatnonzero(mask).tolist():
            names[index].append(name)
    return names


def unmatched_of(result: Result) -> list[Unmatched]:
    layout, runs = result.layout, result.sides.runs
    present = np.append(runs.n > 0, False)  # So that side -1 is absent.
    others = np.flatnonzero(layout.reference >= 0)
    measured = {
        reference: np.flatnonzero(present[:-1] & (layout.side_variant == reference))
        for reference in set(layout.reference[others].tolist())
    }
    wanted = [measured[reference] for reference in layout.reference[others].tolist()]
    before = np.concatenate([np.zeros(0, np.int64), *wanted])
    variant = np.repeat(others, np.array([len(sides) for sides in wanted], np.int64))
    lacking = ~present[layout.side_at(layout.side_place[before], variant)]
    lone = np.flatnonzero(
        present[:-1] & (layout.side_variant > 0) & ~present[layout.reference_side]
    )

    side = np.concatenate([before[lacking], lone])
    variant = np.concatenate([variant[lacking], layout.side_variant[lone]])
    if not len(side):
        return []
    order = np.lexsort((variant, layout.side_place[side]))
    side, variant = side[order], variant[order]
    spoiled = _spoiled_counts(layout)
    entries: list[Unmatched] = []
    for own, index, n, mean, cv in zip(
        side.tolist(), variant.tolist(), counts(runs.n[side]), runs.mean[side].tolist(),
        figures(runs.cv[side]), strict=True,
    ):  # fmt: skip
        row, column = layout.places[layout.side_place[own]]
        is_own = layout.side_variant[own] == index
        absent = int(layout.reference[index]) if is_own else index
        address = (absent, *row.values(), *column.values())
        entries.append(
            {
                "metric": result.metric.name,
                "row": row,
                "column": column,
                "variant": layout.variants.values[index],
                "missing": "baseline" if is_own else "variant",
                "n": n,
                "mean": mean,
                "cv": cv,
                "failed": spoiled[State.FAILED, *address],
                "incomplete": spoiled[State.INCOMPLETE, *address],
            }
        )
    return entries


def _spoiled_counts(layout: Arrangement) -> Counter[tuple[Any, ...]]:
    """By state, variant, and the values of the row and the column."""
    axis = Axis.of(layout.spoiled, [*(layout.spec.rows or ()), *(layout.spec.columns or ())])
    states, variants = layout.spoiled.state.tolist(), layout.spoiled_variant.tolist()
    coded = Counter(zip(states, variants, axis.codes.tolist(), strict=True))
    return Counter(
        {(state, variant, *axis.values[place].values()): count
         for (state, variant, place), count in coded.items()}
    )  # fmt: skip
