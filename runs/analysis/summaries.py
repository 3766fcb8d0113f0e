"""Variants as a whole, and by the values of one dimension."""

import numpy as np

from runs.analysis.document import Overall, Reason, Subtotal
from runs.analysis.results import Result
from runs.stats import overall
from runs.stats.arrays import Indices, combine, counts, figures


def describe(result: Result, group: Indices, variants: Indices) -> list[Overall]:
    """One entry for each group of cells; `variants` has each group's variant."""
    count, layout = len(variants), result.layout
    has_ratio = np.isfinite(result.ratio)
    geomeans = figures(overall.geometric_means(group, count, result.ratio))
    lows, medians, highs = map(figures, overall.ranges(group, count, result.ratio))
    interval = overall.repetition_interval(
        result.contrast.pairs, np.where(has_ratio, group, -1), count, layout.spec.alpha
    )
    ci_lows, ci_highs = figures(interval.low), figures(interval.high)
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
