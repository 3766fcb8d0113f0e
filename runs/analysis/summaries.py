"""Cells taken together: by variant, by subtotal, by threads, and by each of two factors."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from runs.analysis import wording
from runs.analysis.document import (
    Concurrency,
    Effect,
    FactorRatio,
    Factors,
    Interaction,
    Overall,
    Reason,
    Scaling,
    ScalingPoint,
    Subtotal,
    Values,
)
from runs.analysis.results import Result, apply_test
from runs.dimensions import as_number
from runs.stats import verdict
from runs.stats.arrays import Floats, Indices, combine, counts, figures
from runs.stats.estimate import StatisticalTest, ratio_of_ratios
from runs.stats.samples import Pairs


def describe(result: Result, group: Indices, variants: Indices) -> list[Overall]:
    """One entry for each group of cells; `variants` has each group's variant."""
    count, layout = len(variants), result.layout
    has_ratio = np.isfinite(result.ratio)
    means = verdict.geometric_means(group, count, result.ratio)
    geomeans = figures(means)
    lows, medians, highs = map(figures, verdict.ranges(group, count, result.ratio))
    interval = verdict.repetition_interval(
        result.samples.pairs, np.where(has_ratio, group, -1), count, layout.spec.strict_alpha
    )
    shares_luck = np.bincount(group, result.test.allows_for_batches, count) > 0
    bounds = np.where(shares_luck, np.nan, _bounds(result, interval, means))
    # A group of one cell is that cell, and must not show a second interval for it.
    is_lone = np.bincount(group, has_ratio, count) == 1
    lone = has_ratio & is_lone[group]
    bounds[:, group[lone]] = [end[lone] for end in result.interval]
    is_unbounded = is_lone & (np.bincount(group, lone & result.test.is_tested, count) > 0)
    ci_lows, ci_highs = map(figures, bounds)
    sizes, worse, better = (
        counts(np.bincount(group, weights, count))
        for weights in (None, result.speedup < 1, result.speedup > 1)
    )
    entries: list[Overall] = []
    for index, variant in enumerate(variants.tolist()):
        reasons: list[Reason] = []
        if geomeans[index] is None:
            reasons.append("no-cells" if lows[index] is None else "zero-mean")
        elif ci_lows[index] is None or ci_highs[index] is None:
            if is_unbounded[index]:
                reasons.append("unbounded")
            elif shares_luck[index]:
                reasons.append("shared-luck")
            else:
                reasons.append("no-spread" if interval.repetitions[index] > 1 else "no-repetitions")
        entries.append(
            {
                "metric": result.metric.name,
                "variant": layout.variants.values[variant],
                "cells": sizes[index],
                "geomean": geomeans[index],
                "ci_low": None if reasons else ci_lows[index],
                "ci_high": None if reasons else ci_highs[index],
                "repetitions": int(interval.repetitions[index]),
                "median": medians[index],
                "min": lows[index],
                "max": highs[index],
                "worse_count": worse[index],
                "better_count": better[index],
                "reasons": reasons,
            }
        )
    return entries


@np.errstate(all="ignore")
def _bounds(
    result: Result, interval: verdict.RepetitionInterval, means: Floats
) -> tuple[Floats, Floats]:
    """`means` also draw on repetitions that cover only some cells; `auto` centres on them."""
    if result.layout.spec.test != "auto":
        return interval.low, interval.high
    factor = np.sqrt(interval.high / interval.low)
    return means / factor, means * factor


def by_variant(result: Result) -> list[Overall]:
    """One entry for each variant but the baseline, even if it has no cell."""
    return describe(result, result.variant - 1, np.arange(1, len(result.layout.variants.values)))


def by_level(result: Result, key: str) -> list[tuple[str, Overall]]:
    """For each variant, one entry for each value of a row or column dimension."""
    levels, of_place = result.layout.level(key)
    level = of_place[result.place]
    group, example = combine(result.variant, level)
    entries = describe(result, group, result.variant[example])
    return [(levels[code], entry) for code, entry in zip(level[example], entries, strict=True)]


def subtotals_of(result: Result) -> list[Subtotal]:
    key = result.layout.spec.subtotal
    return (
        [{**entry, "group": {key: level}} for level, entry in by_level(result, key)] if key else []
    )


KEY = "threads"


def concurrency_of(results: Sequence[Result]) -> Concurrency:
    found: Concurrency = {"scaling": [], "changes": []}
    layout = results[0].layout
    if KEY not in (*(layout.spec.rows or ()), *(layout.spec.columns or ())):
        return found
    threads = {
        level: number
        for level in layout.level(KEY)[0]
        if (number := as_number(KEY, level)) and number > 0
    }
    if len(threads) < 2:
        return found
    for result in results:
        found["changes"] += [
            {**entry, "threads": level}
            for level, entry in by_level(result, KEY)
            if level in threads
        ]
        if result.higher_is_better:
            found["scaling"] += _scaling(result, threads)
    return found


def _scaling(result: Result, threads: dict[str, float]) -> list[Scaling]:
    layout = result.layout
    means = result.sides.runs.mean.copy()
    means[result.baseline_side], means[result.side] = result.test.curve_means(result.samples)
    places = [row | column for row, column in layout.places]
    levels = [place.pop(KEY) for place in places]
    rows = [tuple(place.items()) for place in places]
    curves = defaultdict(list)
    sides = np.flatnonzero(result.sides.runs.n > 0)
    for place, variant, mean in zip(
        *(array[sides].tolist() for array in (layout.side_place, layout.side_variant, means)),
        strict=True,
    ):
        if levels[place] in threads:
            curves[rows[place], variant].append((threads[levels[place]], levels[place], mean))

    entries: list[Scaling] = []
    for (row, variant), curve in curves.items():
        if len(curve) < 2:
            continue
        points = _points(sorted(curve))
        peak = max(points, key=lambda point: point["mean"])
        entries.append(
            {
                "metric": result.metric.name,
                "row": dict(row),
                "variant": layout.variants.values[variant],
                "peak": peak["mean"],
                "peak_threads": peak["threads"],
                "still_rising": peak is points[-1],
                "efficiency": peak["efficiency"],
                "points": points,
            }
        )
    return entries


def _points(curve: Sequence[tuple[float, str, float]]) -> list[ScalingPoint]:
    fewest, _, first = curve[0]
    shares = [mean / first * fewest / count if first > 0 else math.nan for count, _, mean in curve]
    return [
        {"threads": level, "mean": mean, "efficiency": share if math.isfinite(share) else None}
        for (_, level, mean), share in zip(curve, shares, strict=True)
    ]


def factors_of(results: Sequence[Result]) -> Factors:
    found: Factors = {"effects": [], "interactions": []}
    if len(results[0].layout.spec.by) == 2:
        for result in results:
            for dimension in result.layout.spec.by:
                found["effects"] += _effects(result, dimension)
            found["interactions"] += _interactions(result)
    return found


def _reset(result: Result, sides: Indices, dimension: str) -> Indices:
    """The sides at the same places that have the baseline's level of `dimension`; else -1."""
    layout = result.layout
    variants = layout.variants.values
    index = {tuple(values.values()): place for place, values in enumerate(variants)}
    reset = [tuple((one | {dimension: variants[0][dimension]}).values()) for one in variants]
    target = np.array([index.get(values, -1) for values in reset])[layout.side_variant[sides]]
    found = layout.side_at(layout.side_place[sides], target)
    return np.where((sides >= 0) & (target >= 0) & (result.sides.runs.n[found] > 0), found, -1)


def _effects(result: Result, dimension: str) -> list[Effect]:
    layout = result.layout
    sides = np.flatnonzero(result.sides.runs.n > 0)
    reference = _reset(result, sides, dimension)
    kept = (reference >= 0) & (reference != sides)
    samples, test = apply_test(layout, result.sides, reference[kept], sides[kept], result.outside)
    ratio, low, high = test.ratio, *test.interval(layout.spec.strict_alpha)
    # An effect against the baseline itself is a cell of the grid, and has that cell's interval.
    in_grid = layout.side_variant[reference[kept]] == 0
    cell = np.searchsorted(result.side, sides[kept][in_grid])
    low[in_grid], high[in_grid] = (end[cell] for end in result.interval)
    cells = (ratio, low, high)
    baseline = layout.variants.values[0]
    effects: list[Effect] = []
    for variant, entry in _by_variant(result, sides[kept], cells, samples.pairs, test):
        at = {key: value for key, value in variant.items() if key != dimension}
        entry["finding"] = (
            f"With {wording.variant_name(at)}, {wording.variant_name(variant, [dimension])} "
            f"against {wording.variant_name(baseline, [dimension])} changed "
            f"{result.metric.name} by {_figure(entry, layout.spec.alpha)}."
        )
        level, against = variant[dimension], baseline[dimension]
        effects.append(
            {**entry, "dimension": dimension, "level": level, "reference": against, "at": at}
        )
    return effects


def _interactions(result: Result) -> list[Interaction]:
    layout = result.layout
    first, second = layout.spec.by
    both = np.flatnonzero(result.sides.runs.n > 0)
    only_second, only_first = _reset(result, both, first), _reset(result, both, second)
    neither = _reset(result, only_first, first)
    kept = (np.minimum(only_second, neither) >= 0) & (only_second != both) & (only_first != both)
    count = int(kept.sum())
    # The first factor's effect where the second has changed, then its effect where it has not.
    samples, test = apply_test(
        layout,
        result.sides,
        np.concatenate([only_second[kept], neither[kept]]),
        np.concatenate([both[kept], only_first[kept]]),
        result.outside,
    )
    over = np.arange(count)
    cells = ratio_of_ratios(test, over, over + count, layout.spec.strict_alpha)
    interactions: list[Interaction] = []
    for variant, entry in _by_variant(result, both[kept], cells, samples.pairs, test, (2.0, -2.0)):
        low, high = entry["ci_low"], entry["ci_high"]
        judgement = "That is not tested."
        if low is not None and high is not None:
            judgement = "That could be noise." if low <= 1 <= high else "They do not just add up."
        names = " and ".join(wording.variant_name(variant, [key]) for key in (first, second))
        entry["finding"] = (
            f"With {names} together, {result.metric.name} differs from what the two give apart "
            f"by {_figure(entry, layout.spec.alpha)}. {judgement}"
        )
        interactions.append({**entry, "variant": variant})
    return interactions


def _by_variant(
    result: Result,
    sides: Indices,
    cells: tuple[Floats, Floats, Floats],
    pairs: Pairs,
    test: StatisticalTest,
    weights: Sequence[float] = (1.0,),
) -> list[tuple[Values, FactorRatio]]:
    """`pairs` has a block of cells for each of `weights`, which turn their mean log into ours."""
    layout, ratio = result.layout, np.where(np.isfinite(cells[0]), cells[0], np.nan)
    variant, count = layout.side_variant[sides], len(layout.variants.values)
    means = verdict.geometric_means(variant, count, ratio)
    geomeans = figures(means)
    group = np.tile(np.where(np.isnan(ratio), -1, variant), len(weights))
    weight = np.repeat(weights, len(sides))
    interval = verdict.repetition_interval(pairs, group, count, layout.spec.strict_alpha, weight)
    shares_luck = np.bincount(np.tile(variant, len(weights)), test.allows_for_batches, count) > 0
    lows, highs = map(figures, np.where(shares_luck, np.nan, _bounds(result, interval, means)))

    members: dict[int, list[Any]] = {}
    for index, place, *values in zip(
        variant.tolist(), layout.side_place[sides].tolist(), *map(figures, cells), strict=True
    ):
        names = ("row", "column", "ratio", "ci_low", "ci_high")
        cell = dict(zip(names, (*layout.places[place], *values), strict=True))
        members.setdefault(index, []).append(cell)
    entries = []
    for index, own in sorted(members.items()):
        single = own[0] if len(own) == 1 else None
        entry: FactorRatio = {
            "metric": result.metric.name,
            "ratio": single["ratio"] if single else geomeans[index],
            "ci_low": single["ci_low"] if single else lows[index],
            "ci_high": single["ci_high"] if single else highs[index],
            "cells": own,
            "finding": "",
        }
        entries.append((layout.variants.values[index], entry))
    return entries


def _figure(entry: FactorRatio, alpha: float) -> str:
    if entry["ratio"] is None:
        return "an amount that no ratio describes"
    text = wording.change(entry["ratio"])
    if len(entry["cells"]) > 1:
        text += f" over {len(entry['cells']):,} cells"
    interval = wording.interval(entry["ci_low"], entry["ci_high"])
    return text + (interval and f" ({wording.confidence(alpha)} interval {interval})")
