"""Costs per operation, ranked by the evidence that they changed where the result did."""

import re
from collections.abc import Sequence

import numpy as np

from runs.analysis.document import Cost
from runs.analysis.results import Result, results_for
from runs.metrics import OPERATION_RATES, Metric, headline
from runs.stats.arrays import Floats, Mask, counts, figures, pool
from runs.stats.verdict import adjusted, geometric_means
from runs.stats.welch import Welch

#: Added to both means before a change is sized, so that 0 to almost 0 is no infinite change.
NEGLIGIBLE_EVENTS = 0.001
NEGLIGIBLE = {"bytes/operation": 100.0, "µs/operation": 1.0}
#: Costs that follow almost any change in speed count half as much as those that name a mechanism.
_GENERAL = re.compile(r".*(_us|_cycles|_instructions|context_switches|disk_\w+)_per_op")
#: A cost must change by this share of the result's change. One that accounts for the time changes
#: at least as much as the time does. Less can be steady work spread over fewer operations.
LEAST_SHARE = 0.75
#: These count every process on the host. At a steady rate a second they change per operation by
#: just as much as the result, so their rate too must change by more than the result did.
WHOLE_MACHINE = re.compile(r"((cpu_user|cpu_system|iowait)_us|context_switches|disk_\w+)_per_op")
LEAST_SHARE_OF_BACKGROUND = 2.0
#: The same holds for a database's counter that its timers alone could account for, which is one
#: under either of these on both sides.
BACKGROUND_PER_OP, BACKGROUND_PER_S = 0.5, 100.0
#: Bytes, rows, cached pages and calls take microseconds at most, and idle servers count many.
_CHEAP = re.compile(r"bytes|log_written|tup_|handler_|blks_hit|read_requests|calls")
CHEAP_BACKGROUND_PER_S = 10_000.0


def ranked_costs(result: Result, metrics: Sequence[Metric]) -> list[Cost]:
    costs = results_for(result.layout, [metric for metric in metrics if metric != result.metric])
    if not costs:
        return []
    p = [_p(cost) for cost in costs]
    is_proven = adjusted(np.concatenate(p)) < result.layout.spec.alpha
    proven = np.split(is_proven, np.cumsum([len(own) for own in p])[:-1])
    found = [pair for both in zip(costs, proven, strict=True) for pair in _entries(result, *both)]
    return [entry for _, entry in sorted(found, key=lambda pair: pair[0])]


def _p(cost: Result) -> Floats:
    """Counts are often zero or exact, which a test of logarithms or of spread cannot judge."""
    welch = Welch.of(cost.samples)
    is_exact = welch.has_repeats & (welch.standard_error == 0) & (welch.direction != 0)
    otherwise = np.where(is_exact, 0, np.minimum(welch.p * cost.layout.spec.penalty, 1))
    return np.where(np.isnan(cost.p), otherwise, cost.p)


def _may_be_background(cost: Result) -> Mask:
    """By cell, whether the cost could tick with time, whatever work the benchmark does."""
    name, layout = cost.metric.name, cost.layout
    if WHOLE_MACHINE.fullmatch(name):
        return np.ones(len(cost.side), bool)
    if name.startswith("db.wait."):  # Only sessions at work are sampled.
        return np.zeros(len(cost.side), bool)
    events = np.array([cost.test.baseline.mean, cost.test.variant.mean])
    is_rare = events.max(axis=0) < BACKGROUND_PER_OP
    if not (operations := headline(layout.table.values.keys() & set(OPERATION_RATES))):
        return np.ones(len(cost.side), bool)
    rate = layout.table.values[operations]
    known = np.isfinite(rate)
    rates = pool(layout.side[known], len(layout.side_place), rate[known]).mean
    per_second = events * rates[[cost.baseline_side, cost.side]]
    most = CHEAP_BACKGROUND_PER_S if _CHEAP.search(name) else BACKGROUND_PER_S
    return is_rare | (per_second.max(axis=0) < most)


@np.errstate(all="ignore")
def _entries(result: Result, cost: Result, proven: Mask) -> list[tuple[tuple[float, ...], Cost]]:
    """One for each variant, after its rank."""
    layout, margin = result.layout, result.layout.spec.margin
    _, own, theirs = np.intersect1d(cost.side, result.side, return_indices=True)
    variant, count = cost.variant[own], len(layout.variants.values)
    before, after = cost.test.baseline.mean[own], cost.test.variant.mean[own]
    speedup = result.speedup[theirs]
    is_changed = np.isin(result.verdicts, ("better", "worse"))
    is_changed &= ~(np.abs(result.speedup - 1) <= margin / 2)
    changed = is_changed[theirs]
    agreeing = ((after > before) & (speedup < 1)) | ((after < before) & (speedup > 1))
    share = np.where(_may_be_background(cost)[own], LEAST_SHARE_OF_BACKGROUND, LEAST_SHARE)
    least = np.fmax(np.log1p(margin), share * np.abs(np.log(speedup)))
    supporting = changed & agreeing & proven[own] & (np.abs(np.log(after / before)) > least)
    cells, agreed, confirmed, changes, supported = (
        counts(np.bincount(variant, weights, count))
        for weights in (None, agreeing, proven[own], changed, supporting)
    )
    all_changes = np.bincount(result.variant, is_changed, count)

    def means(values: Floats, where: Mask) -> list[float | None]:
        return figures(pool(variant[where], count, values[where]).mean)

    everywhere = np.ones(len(own), bool)
    befores, afters = means(before, everywhere), means(after, everywhere)
    proven_befores, proven_afters = means(before, supporting), means(after, supporting)
    geomeans = figures(geometric_means(variant, count, cost.ratio[own]))
    floor = NEGLIGIBLE.get(cost.metric.unit, NEGLIGIBLE_EVENTS)
    size = np.abs(np.log((np.abs(after) + floor) / (np.abs(before) + floor)))
    # A cell in which the cost is not proven counts as no change.
    evidence = np.bincount(variant, np.where(supporting, size, 0), count) / np.fmax(all_changes, 1)
    sizes = means(size, everywhere)
    entries: list[tuple[tuple[float, ...], Cost]] = []
    for index in np.unique(variant).tolist():
        moved = 0 < changes[index] <= 2 * supported[index]
        entry: Cost = {
            "metric": cost.metric.name,
            "unit": cost.metric.unit,
            "variant": layout.variants.values[index],
            "cells": cells[index],
            "baseline_mean": befores[index],
            "mean": afters[index],
            "geomean": geomeans[index],
            "agreeing_count": agreed[index],
            "confirmed_count": confirmed[index],
            "changed_count": changes[index],
            "supporting_count": supported[index],
            "supporting_baseline_mean": proven_befores[index],
            "supporting_mean": proven_afters[index],
            "moved_with_result": moved,
        }
        weight = evidence[index] * (0.5 if _GENERAL.fullmatch(cost.metric.name) else 1)
        rank = (not moved, -float(weight), not confirmed[index], -(sizes[index] or 0))
        entries.append((rank, entry))
    return entries
