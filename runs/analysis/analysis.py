"""From a table of runs to a comparison's document. No database and no I/O."""

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement, Axis, arrange, has_variant
from runs.analysis.audit import Audit
from runs.analysis.cells import cells_of, unmatched_of
from runs.analysis.context import Context
from runs.analysis.differences import environment, find_differences
from runs.analysis.document import METHOD_VERSION, Counts, Document, VariantEntry
from runs.analysis.finding import doubts_of, finding_of, method_of, statements_of
from runs.analysis.geomeans import geomeans_v1
from runs.analysis.headline import headline_of
from runs.analysis.results import refuse_too_many_cells, results_for
from runs.analysis.series import series_of
from runs.analysis.series_text import is_series, series_finding
from runs.analysis.spec import Spec
from runs.analysis.suggestions import suggestions_for
from runs.analysis.summaries import concurrency_of, factors_of, subtotals_of
from runs.analysis.table import RunTable, State
from runs.analysis.why import why_of
from runs.problems import Refusal
from runs.stats.arrays import counts


def analyse(selected: RunTable, spec: Spec, context: Context) -> tuple[Document, Arrangement]:
    """`spec` must name its metrics; its other defaults are filled in here."""
    runs = selected[has_variant(selected, spec)]
    if not ((runs.state == State.OK) & runs.has_any(spec.metric)).any():
        raise _no_runs(spec, context)
    layout = arrange(runs, spec, context.order_in_time)
    refuse_too_many_cells(layout, context.limits.cells)
    results = results_for(layout, [context.metrics[name] for name in spec.metric], context)
    differences = find_differences(layout, context.acknowledged, context.settings)
    unmatched = [entry for result in results for entry in unmatched_of(result)]
    warnings = Audit(layout, results, differences, unmatched, context.without_series).warnings()
    why = why_of(results, [one for one in context.metrics.values() if one.is_cost], differences)
    statements = [
        statements_of(result, differences, why["explanations"] if result is results[0] else ())
        for result in results
    ]
    latency = np.full(len(layout.side_place), np.nan)
    if context.latency_metric:
        latency = layout.sides_of(context.latency_metric).runs.mean
    without_variant = context.without_variant + len(selected) - len(runs)
    steps, trends = series_of(results)
    document: Document = {
        "method_version": METHOD_VERSION,
        "spec": layout.spec.as_json(),
        "headline": "",
        "finding": finding_of(layout, statements),
        "method": method_of(layout, results, differences),
        "metrics": [
            {"name": metric.name, "unit": metric.unit, "direction": metric.direction}
            for metric in (result.metric for result in results)
        ],
        "latency_metric": context.latency_metric,
        "variants": _variants(layout, runs),
        "compared_with": [one if one >= 0 else None for one in layout.reference.tolist()],
        "order": list(layout.order),
        "baseline_builds": list(context.baseline_builds),
        "rows": list(layout.rows.values),
        "columns": list(layout.columns.values),
        "counts": _counts(layout, runs, without_variant),
        "cells": [cell for result in results for cell in cells_of(result, differences, latency)],
        "unmatched": unmatched,
        "summaries": [one.summary for of_metric in statements for one in of_metric],
        "subtotals": [entry for result in results for entry in subtotals_of(result)],
        "geomeans": [],
        "steps": steps,
        "trends": trends,
        "concurrency": concurrency_of(results),
        "factors": factors_of(results),
        "why": why,
        "environment": environment(layout, differences),
        "warnings": warnings,
        "suggestions": suggestions_for(spec, results, warnings),
    }
    document["geomeans"] = geomeans_v1(document)
    document["headline"] = headline_of(document)
    if is_series(document):
        document["finding"] = f"{series_finding(document)} {doubts_of(statements[0])}".strip()
    return document, layout


def _no_runs(spec: Spec, context: Context) -> Refusal:
    metrics = wording.listing(spec.metric)
    if context.without_series:
        return Refusal(
            "no-series",
            f"No run has interval reports of {metrics} after a warm-up of {spec.warmup_s:g} s. "
            "Shorten the warm-up or leave it out; sysbench reports with --report-interval=1.",
        )
    return Refusal(
        "no-runs",
        f"No good run has both {metrics} and a value for {wording.listing(spec.by)}. "
        "Loosen the filters, or choose another metric.",
    )


def _counts(layout: Arrangement, runs: RunTable, without_variant: int) -> Counts:
    states = counts(np.bincount(runs.state, minlength=len(State)))
    return {
        "runs": len(layout.table),
        "failed": states[State.FAILED],
        "incomplete": states[State.INCOMPLETE],
        "excluded": states[State.EXCLUDED],
        "without_variant": without_variant,
        "without_metric": states[State.OK] - len(layout.table),
    }


def _variants(layout: Arrangement, runs: RunTable) -> list[VariantEntry]:
    size = len(layout.variants.values)
    good = counts(np.bincount(layout.variants.codes, minlength=size))
    failed, incomplete = (
        counts(np.bincount(layout.spoiled_variant, layout.spoiled.state == state, size))
        for state in (State.FAILED, State.INCOMPLETE)
    )
    left_out = Axis.of(runs[runs.state == State.EXCLUDED], layout.spec.by)
    names = [tuple(values.values()) for values in left_out.values]
    excluded = dict(zip(names, counts(np.bincount(left_out.codes)), strict=True))
    return [
        {
            "variant": values,
            "name": wording.variant_name(values),
            "is_baseline": index == 0,
            "runs": good[index],
            "failed": failed[index],
            "incomplete": incomplete[index],
            "excluded": excluded.get(tuple(values.values()), 0),
        }
        for index, values in enumerate(layout.variants.values)
    ]
