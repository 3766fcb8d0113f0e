"""The charts of one cell: each run as a dot, and the runs' interval series laid over each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runs.analysis import wording
from runs.analysis.document import MetricEntry
from runs.compare.frozen import FrozenRun
from runs.models.run import run_url
from runs.reports.charts import theme
from runs.reports.charts.curves import value_axis, variant_style
from runs.reports.charts.panels import Trace, wrapped
from runs.reports.charts.theme import Figure, escape

#: A longer series is drawn as the extremes of this many stretches, so that a stall stays visible.
_STRETCHES = 400


@dataclass(frozen=True, slots=True)
class Side:
    #: Its place among the comparison's variants.
    variant: int
    name: str
    mean: float
    runs: Sequence[FrozenRun]


def dots_figure(sides: Sequence[Side], metric: MetricEntry, *, with_links: bool) -> Figure:
    traces, means = [], []
    for line, side in enumerate(sides):
        style, count = variant_style(side.variant, side.name), len(side.runs)
        trace = {
            **style,
            "mode": "markers",
            "marker": {**style["marker"], "size": 9, "opacity": 0.8},
            "x": [run["metrics"][metric["name"]] for run in side.runs],
            "y": [line + 0.5 * ((index + 0.5) / count - 0.5) for index in range(count)],
            "hovertext": [escape(_describe(run, metric["name"])) for run in side.runs],
            "customdata": [run_url(run["id"]) if with_links else "" for run in side.runs],
        }
        if any(spread := [run["sd"].get(metric["name"], 0) for run in side.runs]):
            trace["error_x"] = {"type": "data", "array": spread, "color": style["line"]["color"]}
        traces.append(trace)
        means.append(
            {
                "type": "line",
                "x0": side.mean,
                "x1": side.mean,
                "layer": "below",
                "y0": line - 0.38,
                "y1": line + 0.38,
                "line": style["line"],
            }
        )
    labels = [wrapped(side.name, 18, 3) for side in sides]
    return theme.figure(
        traces,
        height=200,
        showlegend=False,
        shapes=means,
        xaxis={**value_axis(metric), "rangemode": "normal"},
        yaxis=theme.axis(
            tickvals=[0, 1], ticktext=labels, range=[1.5, -0.5], zeroline=False, showgrid=False
        ),
    )


def series_figure(
    sides: Sequence[Side],
    series: Mapping[str, Mapping[str, Sequence[Any]]],
    metric: MetricEntry,
    warmup_s: float | None,
) -> Figure:
    """`series` has, by run id, `seconds` and a column named for the metric."""
    traces: list[Trace] = []
    for side in sides:
        style = variant_style(side.variant, side.name)
        for index, run in enumerate(run for run in side.runs if run["id"] in series):
            points = _thinned(series[run["id"]]["seconds"], series[run["id"]][metric["name"]])
            traces.append(
                {
                    **style,
                    "mode": "lines",
                    "opacity": 0.7,
                    "showlegend": not index,
                    "line": {**style["line"], "width": 1.25},
                    "x": [second for second, _ in points],
                    "y": [value for _, value in points],
                    "hoverinfo": "x+y+text",
                    "hovertext": escape(f"{side.name}, run {run['id'][:8]}"),
                }
            )
    warmup = {
        "type": "rect",
        "x0": 0,
        "x1": warmup_s,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": theme.translucent(theme.BASELINE_COLOUR),
        "line": {"width": 0},
        "label": {"text": "warm-up", "textposition": "bottom center"},
    }
    return theme.figure(
        traces,
        height=280,
        shapes=[warmup] if warmup_s else [],
        xaxis=theme.axis("seconds"),
        yaxis=value_axis(metric),
    )


def _describe(run: FrozenRun, metric: str) -> str:
    parts = [
        f"{wording.number(run['metrics'][metric])} {metric}",
        run["repetition"] and f"repetition {run['repetition']}",
        f"the mean of {run['n']:,} runs" if run["n"] > 1 else "",
    ]
    return ", ".join(filter(None, parts))


def _thinned(seconds: Sequence[float], values: Sequence[Any]) -> list[tuple[float, float]]:
    points = [point for point in zip(seconds, values, strict=False) if point[1] is not None]
    if len(points) <= 2 * _STRETCHES:
        return points
    size, kept = len(points) // _STRETCHES, set()
    for start in range(0, len(points), size):
        stretch = sorted(points[start : start + size], key=lambda point: point[1])
        kept |= {stretch[0], stretch[-1]}
    return sorted(kept)
