"""Ordered variants: the step from each to the next, and each group's course across them all.

Shapes describe the measured ratios. Only the verdicts of cells are tests.
"""

import math
from collections.abc import Sequence

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement, Axis, in_order_of_trial
from runs.analysis.document import Shape, Step, Trend, TrendPoint, Values
from runs.analysis.results import Result, against
from runs.analysis.series_text import GRADUAL
from runs.stats import verdict
from runs.stats.arrays import Floats, Indices, figures, varies_within

FEWEST_VARIANTS = 3
#: More lines than this cannot be told apart in a chart.
MOST_GROUPS = 8
#: An abrupt step is at least this share, and so many times the median of the others in its series.
ABRUPT_SHARE, ABRUPT_TIMES = 0.05, 4
#: In a gradual change at least this share of the steps go its way, and none makes up more of it.
GRADUAL_SHARE = 2 / 3
#: A spike is two steps that do not last, so each ranks like one of half its size.
SPIKE_WEIGHT = 0.25


def series_of(results: Sequence[Result]) -> tuple[list[Step], list[Trend]]:
    layout = results[0].layout
    if len(layout.order) < FEWEST_VARIANTS:
        return [], []
    groups = _groups(layout)
    stepwise, overall = against(results, "previous"), against(results, "baseline")
    return (
        [step for result in stepwise for step in _steps(result)],
        [trend for result in overall for trend in _trends(result, *groups)],
    )


def shape_of(steps: Floats, margin: float) -> Shape:
    """`steps` has the logarithm of each step's speedup, oldest first."""
    if not len(steps):
        return "flat"
    largest, total = int(np.argmax(np.abs(steps))), float(steps.sum())
    if abrupt := _abrupt(steps, largest, margin):
        return abrupt
    if (np.abs(np.expm1(np.cumsum(steps))) <= margin).all():
        return "flat"
    is_steady = np.mean(steps * total > 0) >= GRADUAL_SHARE >= abs(steps[largest] / (total or 1))
    if is_steady and abs(math.expm1(total)) > margin:
        return "gradual-decline" if total < 0 else "gradual-rise"
    return "uneven"


def shape_besides(steps: Floats, margin: float) -> Shape | None:
    """The gradual change that one cliff or jump would hide."""
    if shape_of(steps, margin) not in ("cliff", "jump"):
        return None
    rest = shape_of(np.delete(steps, np.argmax(np.abs(steps))), margin)
    return rest if rest in GRADUAL else None


def _abrupt(steps: Floats, at: int, margin: float) -> Shape | None:
    size, others = steps[at], np.abs(np.delete(steps, at))
    if not len(others) or abs(math.expm1(size)) < max(ABRUPT_SHARE, margin):
        return None
    if abs(size) < ABRUPT_TIMES * np.median(others):
        return None
    # One variant that stands apart from both of its neighbours is no lasting change.
    if (steps[max(at - 1, 0) : at + 2] / size < -GRADUAL_SHARE).any():
        return "spike"
    return "cliff" if size < 0 else "jump"


@np.errstate(all="ignore")
def _steps(result: Result) -> list[Step]:
    """`result` has each variant against the previous one."""
    layout, margin = result.layout, result.layout.spec.margin
    values, position = layout.variants.values, np.argsort(layout.order)[result.variant]
    size = np.log(result.speedup)
    known = np.isfinite(size)
    moved = known & (np.abs(result.ratio - 1) > margin)
    moved &= np.isin(result.verdicts, ("better", "worse", "untested"))
    geomeans = figures(verdict.geometric_means(result.variant, len(values), result.ratio))
    lows, highs = map(figures, result.interval)
    steps: list[Step] = []
    weights = []
    for variant in layout.order:
        if not len(cells := np.flatnonzero(known & (result.variant == variant))):
            continue
        among = cells[moved[cells]] if moved[cells].any() else cells
        cell = among[np.argmax(np.abs(size[among]))]
        own = np.flatnonzero(known & (result.place == result.place[cell]))
        own = own[np.argsort(position[own])]
        row, column = layout.places[result.place[cell]]
        shape = _abrupt(size[own], own.tolist().index(cell), margin)
        # With squares, one cell that halves outranks many that each move a little.
        weight = float(np.sum(size[cells] ** 2, where=moved[cells]))
        weights.append(weight * (SPIKE_WEIGHT if shape == "spike" else 1))
        steps.append(
            {
                "metric": result.metric.name,
                "variant": values[variant],
                "previous": values[layout.reference[variant]],
                "rank": None,
                "cells": len(cells),
                "geomean": geomeans[variant],
                "worse": int((result.verdicts[cells] == "worse").sum()),
                "better": int((result.verdicts[cells] == "better").sum()),
                "row": row,
                "column": column,
                "ratio": float(result.ratio[cell]),
                "speedup": float(result.speedup[cell]),
                "ci_low": lows[cell],
                "ci_high": highs[cell],
                "verdict": str(result.verdicts[cell]),  # type: ignore[typeddict-item]
                "is_provisional": bool(result.test.is_provisional[cells].any()),
                "shape": shape,
            }
        )
    for rank, index in enumerate(np.argsort(-np.array(weights), kind="stable").tolist(), 1):
        steps[index]["rank"] = rank if weights[index] else None
    return steps


def _groups(layout: Arrangement) -> tuple[Sequence[Values], Indices]:
    """The groups, and each place's: the first way to divide the grid that gives few enough."""
    spec, table = layout.spec, layout.table
    rows, place = tuple(spec.rows or ()), layout.side_place[layout.side]
    ways: list[tuple[str, ...]] = []
    if spec.subtotal and spec.subtotal != rows[0]:
        ways.append((spec.subtotal,))
    ways += [rows, *((key,) for key in rows)]
    # A label such as `group`, which sorts the rows into kinds and so is no row itself.
    ways += [
        (key,)
        for key in in_order_of_trial(table.cases.keys - {*rows, *spec.by, *(spec.columns or ())})
        if not key.startswith("param.") and len(table.column(key).values) > 1
        if not varies_within(place, len(layout.place_row), table.column(key).codes).any()
    ]
    of_place = np.zeros(len(layout.place_row), np.int64)
    for keys in (*ways, spec.columns or ()):
        if 1 < len((axis := Axis.of(table, keys)).values) <= MOST_GROUPS:
            of_place[place] = axis.codes
            return axis.values, of_place
    return [{}], of_place


def _trends(result: Result, groups: Sequence[Values], of_place: Indices) -> list[Trend]:
    """`result` has each variant against the baseline. Several groups follow one for all cells."""
    members = [(values, of_place[result.place] == index) for index, values in enumerate(groups)]
    whole: list[tuple[Values, np.ndarray]] = [({}, np.ones(len(result.place), bool))]
    found = (_trend(result, *one) for one in whole * (len(groups) > 1) + members)
    return [trend for trend in found if trend]


def _trend(result: Result, group: Values, cells: np.ndarray) -> Trend | None:
    layout, count = result.layout, len(result.layout.variants.values)
    cells = cells & (result.ratio > 0) & np.isfinite(result.speedup)
    variant, ratio = result.variant[cells], result.ratio[cells]
    if not len(variant):
        return None
    means = verdict.geometric_means(variant, count, ratio)
    lows, _, highs = verdict.ranges(variant, count, ratio)
    sizes = np.bincount(variant, minlength=count)
    means[0] = lows[0] = highs[0] = 1
    sizes[0] = len(np.unique(result.place[cells]))
    measured = [index for index in layout.order if sizes[index]]
    points: list[TrendPoint] = [
        {
            "variant": layout.variants.values[index],
            "cells": int(sizes[index]),
            "ratio": float(means[index]),
            "min": float(lows[index]),
            "max": float(highs[index]),
        }
        for index in measured
    ]
    # A variant that lacks some cells would make a step out of which cells it has.
    whole = [index for index in measured if sizes[index] == sizes[0]]
    logs = np.log(means[whole]) * (1 if result.higher_is_better else -1)
    is_known = len(whole) >= FEWEST_VARIANTS
    return {
        "metric": result.metric.name,
        "group": group,
        "name": wording.place_name(group) or "all cells",
        "shape": shape_of(np.diff(logs), layout.spec.margin) if is_known else None,
        "besides": shape_besides(np.diff(logs), layout.spec.margin) if is_known else None,
        "first": layout.variants.values[whole[0]],
        "last": layout.variants.values[whole[-1]],
        "ratio": float(means[whole[-1]] / means[whole[0]]) if len(whole) > 1 else None,
        "points": points,
    }
