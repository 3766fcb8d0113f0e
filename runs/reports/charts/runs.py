"""Charts of individual runs: one run's detail, the runs of a cell, and runs over a history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import median
from typing import Any

from runs import metrics
from runs.analysis import wording
from runs.analysis.document import MetricEntry
from runs.compare.evidence import FrozenRun
from runs.history.document import History, HistorySeries
from runs.history.spec import TIME
from runs.models.run import run_url
from runs.reports.charts import theme
from runs.reports.charts.theme import (
    Figure,
    Trace,
    axis,
    escape,
    value_axis,
    variant_style,
    wrapped,
)
from runs.reports.charts.thinning import kept_places, thinning_note

HEIGHT = 240
#: A line with more points than this is drawn without markers.
_MARKED_POINTS = 40
_MARKED_HISTORY_POINTS = 400
_PROCEDURE_FIGURES = ("p50_ms", "avg_ms", "p95_ms", "p99_ms")
#: Each of sysbench's 1,024 buckets between 0.001 ms and 100 s is this much wider than the last.
_BUCKET_WIDTH = 0.018
_FAULTS = ("errors_per_s", "reconnects_per_s")
_CPU = {
    "cpu_user_percent": "user",
    "cpu_system_percent": "system",
    "iowait_percent": "I/O wait",
    "steal_percent": "steal",
}
_DISK = {"disk_read_bytes_per_s": "read", "disk_write_bytes_per_s": "written"}

Columns = Mapping[str, Sequence[float | None]]


@dataclass(frozen=True, slots=True)
class RunChart:
    name: str
    title: str
    figure: Figure
    caption: str = ""


def charts_of(detail: Mapping[str, Any], results: Mapping[str, float]) -> dict[str, RunChart]:
    """By name, those that the run has the data for. `results` are its metrics."""
    charts = [
        *_of_intervals(detail.get("series", {}), results),
        *_of_latencies(detail),
        *_of_host(detail.get("host_series", {})),
    ]
    return {chart.name: chart for chart in charts}


def _of_intervals(series: Columns, results: Mapping[str, float]) -> Iterator[RunChart]:
    latencies = [name for name in series if name.startswith("latency")]
    rates = set(series) - {"seconds", *latencies, *_FAULTS}
    note = thinning_note(len(series.get("seconds", ())))
    if rate := metrics.headline(rates):
        metric = metrics.describe(rate)
        figure = _over_time(series, {rate: rate}, metric.unit if metric else rate)
        if rate in results:
            figure["data"].append(_level(series["seconds"], results[rate]) | {"name": "whole run"})
        yield RunChart("throughput", "Throughput over time", figure, note)
    if latencies:
        names = {name: _short(name) for name in latencies}
        yield RunChart("latency", "Latency over time", _over_time(series, names, "ms"), note)
    if faults := {
        name: name.removesuffix("_per_s") for name in _FAULTS if any(series.get(name, ()))
    }:
        yield RunChart("errors", "Errors over time", _over_time(series, faults, "per second"), note)


def _of_latencies(detail: Mapping[str, Any]) -> Iterator[RunChart]:
    if histogram := [pair for pair in detail.get("histogram", ()) if pair[0] > 0 and pair[1] > 0]:
        yield RunChart("histogram", "Latency histogram", _histogram(histogram))
    if procedures := detail.get("procedures"):
        bars = {
            _short(name): [figures.get(name) for figures in procedures.values()]
            for name in _PROCEDURE_FIGURES
            if any(name in figures for figures in procedures.values())
        }
        yield RunChart("procedures", "Latency by procedure", _bars(list(procedures), bars, "ms"))
    if queries := detail.get("queries"):
        figure = _bars([f"Q{number}" for number in queries], {"mean": list(queries.values())}, "s")
        yield RunChart("queries", "Time by query", figure)


def _of_host(series: Columns) -> Iterator[RunChart]:
    note = thinning_note(len(series.get("seconds", ())))
    if states := {name: text for name, text in _CPU.items() if any(series.get(name, ()))}:
        figure = _over_time(series, states, "% of all CPUs")
        for trace in figure["data"]:
            fill = theme.translucent(trace["line"]["color"], 0.3)
            trace.update(stackgroup="cpu", mode="lines", fillcolor=fill)
        figure["layout"]["yaxis"]["range"] = [0, 101]
        yield RunChart("cpu", "CPU of the database's host", figure, note)
    if any(any(series.get(name, ())) for name in _DISK):
        flows = {name: text for name, text in _DISK.items() if name in series}
        figure = _over_time(series, flows, "bytes/s")
        yield RunChart("disk", "Disks of the database's host", figure, note)


def _over_time(series: Columns, names: Mapping[str, str], unit: str) -> Figure:
    # Stacked lines, and the label that lists them all, need the same moments in each.
    kept = kept_places(len(series["seconds"]), [series[name] for name in names])
    seconds = [series["seconds"][place] for place in kept]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(seconds) <= _MARKED_POINTS else "lines",
            "name": escape(text),
            "x": seconds,
            "y": [series[name][place] for place in kept],
            "line": {"color": theme.series_colour(index), "width": 1.5},
            "marker": {"size": 5},
        }
        for index, (name, text) in enumerate(names.items())
    ]
    return theme.figure(
        traces,
        height=HEIGHT,
        showlegend=True,
        hovermode="x unified",
        xaxis=axis("seconds", showgrid=False),
        yaxis=axis(unit, rangemode="tozero", hoverformat=",.4~r"),
    )


def _level(x: Sequence[Any], value: float) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [x[0], x[-1]],
        "y": [value, value],
        "line": {"color": theme.BASELINE_COLOUR, "width": 1, "dash": "dash"},
        "hoverinfo": "skip",
    }


def _histogram(buckets: Sequence[Sequence[float]]) -> Figure:
    """sysbench's buckets are equally wide on a logarithmic axis, and it prints no empty one."""
    times, counts = zip(*sorted(map(tuple, buckets)), strict=True)
    total = sum(counts)
    trace = {
        "type": "bar",
        "x": times,
        "y": counts,
        "width": [time * _BUCKET_WIDTH for time in times],
        "customdata": [below / total for below in accumulate(counts)],
        "marker": {"color": theme.series_colour(0), "line": {"width": 0}},
        "hovertemplate": "%{x} ms: %{y:,} events<br>%{customdata:.2%} at or below<extra></extra>",
    }
    return theme.figure(
        [trace],
        height=HEIGHT,
        xaxis=axis("ms", type="log", tickformat="~g", minorloglabels="complete"),
        yaxis=axis("events"),
    )


def _bars(categories: Sequence[str], bars: Columns, unit: str) -> Figure:
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": [escape(category) for category in categories],
            "y": values,
            "marker": {"color": theme.series_colour(index)},
        }
        for index, (name, values) in enumerate(bars.items())
    ]
    return theme.figure(traces, height=HEIGHT, xaxis=axis(type="category"), yaxis=axis(unit))


def _short(name: str) -> str:
    return name.removeprefix("latency_").removesuffix("_ms")


@dataclass(frozen=True, slots=True)
class CellSide:
    #: Its place among the comparison's variants.
    variant: int
    name: str
    mean: float
    runs: Sequence[FrozenRun]
    #: Empty for the colour of its place among a few variants.
    colour: str = ""


def dots_figure(sides: Sequence[CellSide], metric: MetricEntry, *, with_links: bool) -> Figure:
    traces, means = [], []
    for line, side in enumerate(sides):
        style, count = variant_style(side.variant, side.name, side.colour), len(side.runs)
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
        yaxis=axis(
            tickvals=[0, 1], ticktext=labels, range=[1.5, -0.5], zeroline=False, showgrid=False
        ),
    )


def series_figure(
    sides: Sequence[CellSide],
    series: Mapping[str, Mapping[str, Sequence[Any]]],
    metric: MetricEntry,
    warmup_s: float | None,
) -> Figure:
    """`series` has, by run id, `seconds` and a column named for the metric."""
    traces: list[Trace] = []
    for side in sides:
        style = variant_style(side.variant, side.name, side.colour)
        for index, run in enumerate(run for run in side.runs if run["id"] in series):
            seconds, values = series[run["id"]]["seconds"], series[run["id"]][metric["name"]]
            kept = kept_places(len(seconds), [values])
            traces.append(
                {
                    **style,
                    "mode": "lines",
                    "opacity": 0.7,
                    "showlegend": not index,
                    "line": {**style["line"], "width": 1.25},
                    "x": [seconds[place] for place in kept],
                    "y": [values[place] for place in kept],
                    "connectgaps": True,
                    "hoverinfo": "x+y+text",
                    "hovertext": escape(f"{side.name}, run {run['id'][:8]}"),
                }
            )
    label = {"text": "warm-up", "textposition": "bottom center"}
    grey = theme.translucent(theme.BASELINE_COLOUR)
    return theme.figure(
        traces,
        height=280,
        shapes=[theme.stripe(0, warmup_s, fillcolor=grey, label=label)] if warmup_s else [],
        xaxis=axis("seconds"),
        yaxis=value_axis(metric),
    )


def _describe(run: FrozenRun, metric: str) -> str:
    parts = [
        f"{wording.number(run['metrics'][metric])} {metric}",
        run["repetition"] and f"repetition {run['repetition']}",
        f"the mean of {run['n']:,} runs" if run["n"] > 1 else "",
    ]
    return ", ".join(filter(None, parts))


def history_figure(history: History, series: HistorySeries) -> Figure:
    """One series: its points, its levels and where they change."""
    points, is_timed = series["points"], history["over"] == TIME
    places = [point["at"] if is_timed else escape(point["at"]) for point in points]
    traces: list[Trace] = [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(points) <= _MARKED_HISTORY_POINTS else "lines",
            "x": places,
            "y": [point["mean"] for point in points],
            "customdata": [run_url(point["run"]) for point in points],
            "hoverinfo": "x+text",
            "hovertext": [
                f"{wording.number(point['mean'])}, from {wording.count(point['n'], 'run')}"
                for point in points
            ],
            "line": {"color": theme.series_colour(0), "width": 1},
            "marker": {"size": 5},
        }
    ]
    shapes, annotations = [], []
    for change in filter(None, [*series["change_points"], series["suspected"]]):
        colour = theme.BETTER if change["verdict"] == "better" else theme.WORSE
        x = places[change["index"]] if is_timed else change["index"]
        line = {"color": colour, "width": 1.5, "dash": "dot"}
        shapes.append(theme.stripe(x, x, type="line", line=line))
        symbol = "?" if change["state"] == "suspected" else wording.SYMBOLS[change["verdict"]]
        text = f"{symbol} {wording.change(change['ratio'])}"
        annotations.append(
            {
                "x": x,
                "y": 1,
                "yref": "paper",
                "yanchor": "bottom",
                "showarrow": False,
                "text": escape(text),
                "font": {"color": colour},
            }
        )
    starts = [0, *(change["index"] for change in series["change_points"]), len(points)]
    for start, end in pairwise(starts) if series["change_points"] else ():
        if not any(start <= drift["first"] < end for drift in series["drifts"]):
            level = median(point["mean"] for point in points[start:end])
            traces.append(_level(places[start:end], level))
    for drift in series["drifts"]:
        ends = _level(places[drift["first"] : drift["last"] + 1], drift["before"])
        traces.append({**ends, "y": [drift["before"], drift["after"]]})
    return theme.figure(
        traces,
        height=260,
        showlegend=False,
        shapes=shapes,
        annotations=annotations,
        xaxis=axis(type="date") if is_timed else axis(history["over"], type="category"),
        yaxis={**value_axis(history["metric"]), "rangemode": "normal"},
    )
