"""The charts of one run, from its `RunDetail`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from runs import metrics
from runs.reports.charts import theme
from runs.reports.charts.theme import Figure, axis, escape

HEIGHT = 240
#: A line with more points than this is drawn without markers.
_MARKED_POINTS = 40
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
    if rate := metrics.headline(rates):
        metric = metrics.describe(rate)
        figure = _over_time(series, {rate: rate}, metric.unit if metric else rate)
        if rate in results:
            figure["data"].append(_level(series["seconds"], results[rate]))
        yield RunChart("throughput", "Throughput over time", figure)
    if latencies:
        names = {name: _short(name) for name in latencies}
        yield RunChart("latency", "Latency over time", _over_time(series, names, "ms"))
    if faults := {
        name: name.removesuffix("_per_s") for name in _FAULTS if any(series.get(name, ()))
    }:
        yield RunChart("errors", "Errors over time", _over_time(series, faults, "per second"))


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
    if states := {name: text for name, text in _CPU.items() if any(series.get(name, ()))}:
        figure = _over_time(series, states, "% of all CPUs")
        for trace in figure["data"]:
            fill = theme.translucent(trace["line"]["color"], 0.3)
            trace.update(stackgroup="cpu", mode="lines", fillcolor=fill)
        figure["layout"]["yaxis"]["range"] = [0, 101]
        yield RunChart("cpu", "CPU of the database's host", figure)
    if any(any(series.get(name, ())) for name in _DISK):
        flows = {name: text for name, text in _DISK.items() if name in series}
        yield RunChart("disk", "Disks of the database's host", _over_time(series, flows, "bytes/s"))


def _over_time(series: Columns, names: Mapping[str, str], unit: str) -> Figure:
    seconds = series["seconds"]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(seconds) <= _MARKED_POINTS else "lines",
            "name": escape(text),
            "x": seconds,
            "y": series[name],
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


def _level(seconds: Sequence[float | None], value: float) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": "whole run",
        "x": [seconds[0], seconds[-1]],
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
