"""What may explain a result: costs per operation, and the price of a system call."""

import math
from collections.abc import Sequence

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement
from runs.analysis.document import Cost, Prediction, SyscallCost, Why
from runs.analysis.results import Result, results_for
from runs.dimensions import as_number
from runs.metrics import OPERATION_RATES, Metric, headline
from runs.stats.arrays import counts, figures, pool, varies_within
from runs.stats.verdict import geometric_means

CALLS_PER_EVENT = "param.syscalls_per_event"
CALL_COSTS = ("db_read_calls_per_op", "db_write_calls_per_op")
#: A cost moved with the result if they agree in this share of the cells.
AGREEMENT = 0.75
MOST_PREDICTIONS = 50


def why_of(results: Sequence[Result], costs: Sequence[Metric]) -> Why:
    first = results[0]
    others = [metric for metric in costs if metric != first.metric]
    found = [entry for cost in results_for(first.layout, others) for entry in _costs(first, cost)]
    found.sort(
        key=lambda cost: (not cost["moved_with_result"], -abs(math.log(cost["geomean"] or 1)))
    )
    events = [result for result in results if result.metric.name == "eps"]
    return {"costs": found, "syscalls": _syscalls(events[0]) if events else []}


def _costs(result: Result, cost: Result) -> list[Cost]:
    layout = result.layout
    _, own, theirs = np.intersect1d(cost.side, result.side, return_indices=True)
    variant, count = cost.variant[own], len(layout.variants.values)
    test = cost.test
    before, after = test.baseline.mean[own], test.variant.mean[own]
    speedup = result.speedup[theirs]
    agreeing = ((after > before) & (speedup < 1)) | ((after < before) & (speedup > 1))
    cells, agreed, confirmed = (
        counts(np.bincount(variant, weights, count))
        for weights in (None, agreeing, cost.q[own] < layout.spec.alpha)
    )
    geomeans = figures(geometric_means(variant, count, cost.ratio[own]))
    speedups = figures(geometric_means(variant, count, speedup))
    befores, afters = (figures(pool(variant, count, means).mean) for means in (before, after))
    entries: list[Cost] = []
    for index in np.unique(variant).tolist():
        geomean, margin = geomeans[index], layout.spec.margin
        # A cost that starts from nothing has no ratio, but it has moved.
        moved = befores[index] != afters[index] if geomean is None else abs(geomean - 1) > margin
        entries.append(
            {
                "metric": cost.metric.name,
                "unit": cost.metric.unit,
                "variant": layout.variants.values[index],
                "cells": cells[index],
                "baseline_mean": befores[index],
                "mean": afters[index],
                "geomean": geomean,
                "agreeing_count": agreed[index],
                "confirmed_count": confirmed[index],
                "moved_with_result": moved
                and abs((speedups[index] or 1) - 1) > margin / 2
                and agreed[index] >= AGREEMENT * cells[index],
            }
        )
    return entries


def _syscalls(events: Result) -> list[SyscallCost]:
    layout = events.layout
    if CALLS_PER_EVENT not in layout.table.keys:
        return []
    calls, threads = _side_numbers(layout, CALLS_PER_EVENT, 0), _side_numbers(layout, "threads", 1)
    rates = _rates(layout)
    entries: list[SyscallCost] = []
    for cell, (baseline, side) in enumerate(zip(events.baseline_side, events.side, strict=True)):
        alike = calls[side] == calls[baseline] > 0 and threads[side] == threads[baseline] > 0
        if not (alike and events.ratio[cell] > 0):
            continue
        # Each thread makes its calls one after another, so this is the baseline's time per call.
        with np.errstate(all="ignore"):
            call_ns = 1e9 * threads[side] / events.test.baseline.mean[cell] / calls[side]
            ratios = np.array([events.ratio[cell], *(end[cell] for end in events.interval[::-1])])
            added, low, high = figures(np.where(ratios > 0, call_ns * (1 / ratios - 1), np.nan))
        if added is None:
            continue
        row, column = layout.places[events.place[cell]]
        entry: SyscallCost = {
            "row": row,
            "column": column,
            "variant": layout.variants.values[events.variant[cell]],
            "added_ns": added,
            "ci_low": low,
            "ci_high": high,
            "predictions": [
                {**rate, "overhead": figures(np.array([added / 1e9 * rate["syscalls_per_s"]]))[0]}
                for rate in rates
            ],
            "finding": "",
        }
        entries.append({**entry, "finding": _syscall_finding(entry)})
    return entries


def _side_numbers(layout: Arrangement, key: str, missing: float) -> np.ndarray:
    """Each side's value of a dimension; 0 where it has several, or is no number."""
    column, count = layout.table.column(key), len(layout.side_place)
    numbers = np.array([*(as_number(key, value) or 0 for value in column.values), missing], float)
    of_side = np.zeros(count)
    of_side[layout.side] = numbers[column.codes]
    return np.where(varies_within(layout.side, count, column.codes + 1), 0, of_side)


def _rates(layout: Arrangement) -> list[Prediction]:
    """The rate given, then the baseline's own rates of read and write calls, highest first."""
    rates: list[Prediction] = []
    if (given := layout.spec.syscalls_per_s) is not None:
        rates.append(
            {"syscalls_per_s": given, "source": "given", "row": {}, "column": {}, "overhead": None}
        )
    values = layout.table.values
    operations = headline({name for name in values if name in OPERATION_RATES})
    if not operations or not all(name in values for name in CALL_COSTS):
        return rates
    with np.errstate(all="ignore"):
        rate = np.sum([values[name] for name in CALL_COSTS], axis=0) * values[operations]
    known = np.isfinite(rate) & (layout.variants.codes == 0)
    means = pool(layout.side_place[layout.side[known]], len(layout.places), rate[known]).mean
    for place in np.argsort(-means)[: min(MOST_PREDICTIONS, np.isfinite(means).sum())].tolist():
        row, column = layout.places[place]
        rates.append(
            {
                "syscalls_per_s": float(means[place]),
                "source": "measured",
                "row": row,
                "column": column,
                "overhead": None,
            }
        )
    return rates


def _syscall_finding(cost: SyscallCost) -> str:
    added = cost["added_ns"]
    text = (
        f"{wording.variant_name(cost['variant'])} measured {wording.number(abs(added))} ns "
        f"{'more' if added >= 0 else 'less'} per system call"
    )
    if cost["predictions"] and (overhead := cost["predictions"][0]["overhead"]) is not None:
        first = cost["predictions"][0]
        text += (
            f", which is {wording.percent(abs(overhead))} of one core at "
            f"{wording.number(first['syscalls_per_s'])} calls a second"
        )
        if first["source"] == "measured":
            text += f" (measured at {wording.place_name(first['row'] | first['column'])})"
    return text + "."
