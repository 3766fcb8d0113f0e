"""How throughput, and the change in it, depend on the number of threads."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from runs.analysis.document import Concurrency, Scaling, ScalingPoint
from runs.analysis.results import Result
from runs.analysis.summaries import by_level
from runs.dimensions import as_number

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
    if layout.spec.test != "paired":
        # Where samples are batch means, the curve shows the same means as the cells.
        estimate = result.contrast.estimate
        means[result.baseline_side], means[result.side] = (
            estimate.baseline.mean,
            estimate.variant.mean,
        )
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
