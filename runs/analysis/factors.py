"""Two compared dimensions: each one's effect at each level of the other, and their interaction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from runs.analysis import wording
from runs.analysis.document import Effect, FactorRatio, Factors, Interaction, Values
from runs.analysis.results import Result, contrast_of
from runs.stats import overall
from runs.stats.arrays import Floats, Indices, figures
from runs.stats.estimate import ratio_of_ratios
from runs.stats.samples import Pairs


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
    contrast = contrast_of(layout, result.sides, reference[kept], sides[kept])
    estimate = contrast.estimate
    cells = (estimate.ratio, *estimate.interval(layout.spec.alpha))
    baseline = layout.variants.values[0]
    effects: list[Effect] = []
    for variant, entry in _by_variant(result, sides[kept], cells, contrast.pairs):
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
    contrast = contrast_of(
        layout,
        result.sides,
        np.concatenate([only_second[kept], neither[kept]]),
        np.concatenate([both[kept], only_first[kept]]),
    )
    over = np.arange(count)
    cells = ratio_of_ratios(contrast.estimate, over, over + count, layout.spec.alpha)
    interactions: list[Interaction] = []
    for variant, entry in _by_variant(result, both[kept], cells, contrast.pairs, (2.0, -2.0)):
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
    weights: Sequence[float] = (1.0,),
) -> list[tuple[Values, FactorRatio]]:
    """`pairs` has a block of cells for each of `weights`, which turn their mean log into ours."""
    layout, ratio = result.layout, np.where(np.isfinite(cells[0]), cells[0], np.nan)
    variant, count = layout.side_variant[sides], len(layout.variants.values)
    geomeans = figures(overall.geometric_means(variant, count, ratio))
    group = np.tile(np.where(np.isnan(ratio), -1, variant), len(weights))
    weight = np.repeat(weights, len(sides))
    interval = overall.repetition_interval(pairs, group, count, layout.spec.alpha, weight)
    lows, highs = figures(interval.low), figures(interval.high)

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
