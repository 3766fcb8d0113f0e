"""Which charts a comparison has, and each of them as a figure."""

from collections.abc import Callable
from dataclasses import dataclass

from runs.analysis import wording
from runs.analysis.document import Document, MetricEntry, reference_name
from runs.analysis.names import dimension_title, metric_noun, metric_title
from runs.problems import NotFound, Refusal, did_you_mean
from runs.reports.charts.curves import Curves
from runs.reports.charts.forest import Forest
from runs.reports.charts.theme import (
    ACROSS,
    MOST_PANELS,
    Figure,
    height_of,
)
from runs.reports.charts.trend import HEIGHT, drawn_trends, trend_figure
from runs.reports.noise import has_provisional


@dataclass(frozen=True, slots=True)
class Chart:
    #: `trend`, `means`, `change`, `forest` or `latency`.
    name: str
    title: str
    caption: str
    #: In pixels, on a wide screen.
    height: int
    #: How many stand side by side there.
    panels: int = 1


def charts_of(document: Document, metric: str = "") -> list[Chart]:
    """For one of the comparison's metrics; by default the first."""
    entry = metric_entry(document, metric)
    return _charts(Curves.of(document, entry), Forest.of(document, entry["name"]))


def figure_of(
    document: Document,
    name: str,
    metric: str = "",
    *,
    is_narrow: bool = False,
    link: Callable[[int], str] = lambda index: "",
) -> Figure:
    """`is_narrow` lays it out for a phone, and `link` gives the address of a cell."""
    entry = metric_entry(document, metric)
    curves, forest = Curves.of(document, entry), Forest.of(document, entry["name"])
    if name not in {chart.name for chart in _charts(curves, forest)}:
        raise NotFound("chart")
    if name == "trend":
        return trend_figure(document, entry["name"], is_narrow)
    if name == "forest":
        return forest.figure(is_narrow, link)
    draw = {"means": curves.means, "change": curves.change, "latency": curves.latency}[name]
    return draw(1 if is_narrow else ACROSS)


def metric_entry(document: Document, name: str = "") -> MetricEntry:
    metrics = {metric["name"]: metric for metric in document["metrics"]}
    if name and name not in metrics:
        message = f"This comparison has no metric {name[:100]!r}. {did_you_mean(name, metrics)}"
        raise Refusal("unknown-metric", message)
    return metrics[name] if name else document["metrics"][0]


def _charts(curves: Curves, forest: Forest) -> list[Chart]:
    document, name = curves.document, metric_title(curves.metric)
    key, spec = dimension_title(curves.key), document["spec"]
    level, charts = wording.confidence(spec["alpha"]), []
    if drawn_trends(document, curves.metric["name"]):
        title = f"{name} across {dimension_title(spec['by'][0])}"
        caption = (
            f"Geometric means against {document['variants'][0]['name']}, with the range of their "
            "cells. Dotted lines are the largest steps."
        )
        charts.append(Chart("trend", title, caption, HEIGHT, 2))

    def add_panels(chart: str, title: str, caption: str, count: int) -> None:
        if count > MOST_PANELS:
            caption += f" The first {MOST_PANELS} of {count:,} panels; filter to see the others."
        if count:
            height = height_of(min(count, MOST_PANELS))
            charts.append(Chart(chart, title, caption, height, min(count, ACROSS)))

    caption = f"Means; {curves.metric['direction']} is better."
    if any(cell["cv"] is not None for cell in curves.document["cells"]):
        caption += f" {'Bands' if key else 'Whiskers'} span one standard deviation either way."
    add_panels("means", f"{name} against {key}" if key else name, caption, len(curves.panels))
    if key:
        caption = f"Against {reference_name(document)}."
        if len(curves.panels) > 1:
            caption = "Faint lines are the rows, and the bold one is their geometric mean."
        if any(one["ci_low"] is not None for one in curves.document["concurrency"]["changes"]):
            caption += f" The band is its {level} interval."
        add_panels("change", f"Change against {key}", caption, len(curves.changed_variants()))
    if forest.lines:
        caption = (
            f"Worst first, with {level} intervals where runs were repeated. Only a proven change "
            f"has a filled marker. The shaded strip is the ±{100 * spec['margin']:g}% margin."
        )
        if has_provisional(curves.document):
            caption += " A dot in a marker is a provisional change."
        if len(forest.lines) < forest.place_count:
            caption += (
                f" The worst and the best {len(forest.lines) // 2} of {forest.place_count:,}."
            )
        charts.append(Chart("forest", "Change in each cell", caption, forest.height()))
    caption = f"Lower and further right is better.{key and f' Lines follow {key}.'}"
    title = f"{name} against {metric_noun(document['latency_metric'] or '')}"
    add_panels("latency", title, caption, len(curves.with_latency()))
    return charts
