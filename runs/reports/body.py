"""The part of a comparison's page that depends only on its document and on how it is viewed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from runs.analysis import wording
from runs.analysis.document import Document
from runs.analysis.spec import Spec
from runs.reports.charts import theme
from runs.reports.charts.comparison import Chart, charts_of
from runs.reports.environment import Environment
from runs.reports.heat import STEPS
from runs.reports.sections import runs_needed, sections_of
from runs.reports.table import FLAG, MARKED_FLAGS, GridTable, grid_table
from runs.reports.view import Links, View

#: The warnings that leave the figures standing, and only say how far they go.
_MILD = ("single-run", "unmatched", "noisy", "outlier", "several-experiments")
_SHOWN = {"change": "Change", "ratio": "Ratio", "value": "Values"}
_LAYOUTS = {"across": "Side by side", "inside": "Interleaved", "stacked": "Stacked"}
_LEFT_OUT = {
    "failed": "failed",
    "incomplete": "incomplete",
    "excluded": "excluded",
    "without_variant": "in no variant",
    "without_metric": "without the metric",
}


@dataclass(frozen=True, slots=True)
class Body:
    #: The finding, the warnings and the grid.
    answer: SafeString
    #: The charts and everything after them. A page puts its notes between the two.
    evidence: SafeString


@dataclass(frozen=True, slots=True)
class Switch:
    """One choice of the view. Each option is its text, its address and whether it is chosen."""

    name: str
    label: str
    options: Sequence[tuple[str, str, bool]]


def body_of(
    document: Document, view: View, links: Links, chart_address: Callable[[str, Chart], str]
) -> Body:
    """`chart_address` says where the figure of a metric's chart is."""
    evidence = _common(document, links) | _evidence(document, view, links, chart_address)
    return Body(
        answer_of(document, view, links), render_to_string("comparison/evidence.html", evidence)
    )


def answer_of(document: Document, view: View, links: Links) -> SafeString:
    context = _common(document, links) | _answer(document, view, links)
    return render_to_string("comparison/answer.html", context)


def _common(document: Document, links: Links) -> dict[str, Any]:
    return {
        "document": document,
        "links": links,
        "baseline": document["variants"][0]["name"],
        "variants": list(_variants(document, links)),
    }


def _answer(document: Document, view: View, links: Links) -> dict[str, Any]:
    grid = grid_table(document, view, links)
    metrics = [one for one in document["metrics"] if one["name"] == view.only]
    found = {cell["verdict"] for cell in document["cells"]}
    flags = {flag for cell in document["cells"] for flag in cell["flags"]}
    counts: dict[str, Any] = dict(document["counts"])
    has_intervals = any(cell["ci_low"] is not None for cell in document["cells"])
    return {
        "warnings": [{**one, "is_mild": one["code"] in _MILD} for one in document["warnings"]],
        "grid": grid,
        "view": view,
        "whole_grid": links.page and view.address(links.page, length="all"),
        "switches": list(_switches(document, view, links, grid)) if links.page else [],
        "metrics": wording.listing(map(wording.metric_name, metrics or document["metrics"]), 8),
        "confidence": has_intervals and wording.confidence(document["spec"]["alpha"]),
        "legend": [
            (verdict, symbol, wording.VERDICTS[verdict])
            for verdict, symbol in wording.SYMBOLS.items()
            if verdict in found
        ],
        "has_proof": bool(found & {"better", "worse"}),
        "steps": [(depth, f"{100 * step:g}%") for depth, step in enumerate(STEPS, 1)],
        "flag": FLAG,
        "flags": " or ".join(flag for flag in MARKED_FLAGS if flag in flags),
        "interval_note": "inconclusive" in found and wording.INTERVAL_NOTE,
        "left_out": [f"{counts[key]:,} {text}" for key, text in _LEFT_OUT.items() if counts[key]],
    }


def _evidence(
    document: Document, view: View, links: Links, chart_address: Callable[[str, Chart], str]
) -> dict[str, Any]:
    names = [metric["name"] for metric in document["metrics"]]
    plotted = next(name for name in (view.plot, view.only, names[0]) if name in names)
    options = [(name, view.address(links.page, plot=name), name == plotted) for name in names]
    return {
        "charts": [
            (chart, chart_address(metric, chart))
            for metric in ([plotted] if links.page else names)
            for chart in charts_of(document, metric)
        ],
        "switch": len(names) > 1 and links.page and Switch("plot", "Metric to chart", options),
        "sections": sections_of(document),
        "environment": Environment.of(document),
        "suggestions": [
            (one["message"], one["spec"] and links.ask(Spec.from_json(one["spec"])))
            for one in document["suggestions"]
        ],
        "runs_needed": runs_needed(document, links),
    }


def _variants(document: Document, links: Links) -> Iterator[dict[str, Any]]:
    for index, variant in enumerate(document["variants"]):
        may_swap = index and variant["runs"]
        swap = links.vary(baseline=variant["variant"]) if may_swap else ""
        yield {**variant, "colour": theme.variant_colour(index), "swap": swap}


def _switches(document: Document, view: View, links: Links, grid: GridTable) -> Iterator[Switch]:
    def switch(name: str, label: str, texts: dict[str, str], chosen: str) -> Switch:
        options = [
            (text, view.address(links.page, **{name: value}), value == chosen)
            for value, text in texts.items()
        ]
        return Switch(name, label, options)

    yield switch("show", "Figures to show", _SHOWN, view.show)
    if len(document["rows"]) > 1:
        yield switch("order", "Order", {"name": "By name", "worst": "Worst first"}, view.order)
    if grid.has_layouts:
        yield switch("layout", "Layout", _LAYOUTS, grid.layout)
    if len(document["metrics"]) > 1:
        names = {metric["name"]: metric["name"] for metric in document["metrics"]}
        chosen = view.only if view.only in names else ""
        yield switch("only", "Metrics to show", {"": "All metrics", **names}, chosen)
