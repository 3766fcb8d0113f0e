"""A comparison's means, changes and latencies as lines, usually against concurrency."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from runs.analysis import wording
from runs.analysis.document import Document, MetricEntry, Values, place_keys
from runs.analysis.names import metric_noun
from runs.dimensions import as_number, sort_key
from runs.reports.charts import theme
from runs.reports.charts.theme import (
    MOST_PANELS,
    Figure,
    Panel,
    Trace,
    band,
    change_axis,
    escape,
    multiples,
    value_axis,
    variant_style,
    wrapped,
)
from runs.reports.grid import GridEntry, geomeans_of, variant_index

#: The legend of a sequential scale names about so many of its variants.
_MOST_NAMED = 8


class _Point(NamedTuple):
    mean: float
    cv: float | None
    latency_ms: float | None = None
    ratio: float | None = None


@dataclass(frozen=True, slots=True)
class Curves:
    """One metric as a panel for each row, with a line for each variant."""

    document: Document
    metric: MetricEntry
    #: The dimension along the x axis; "" if every row has one cell.
    key: str
    #: Where each of its values lies on that axis, in order.
    positions: dict[str, float]
    is_numeric: bool
    #: By panel's name, variant and value of `key`.
    panels: dict[str, dict[int, dict[str, _Point]]]
    colours: list[str]

    @classmethod
    def of(cls, document: Document, metric: MetricEntry) -> "Curves":
        key = _x_key(document)
        others = [k for k in place_keys(document) if k != key]
        panels: dict[str, dict[int, dict[str, _Point]]] = {}
        for place, variant, point in _points(document, metric["name"]):
            name = wording.place_name(place, others) if others else ""
            line = panels.setdefault(name, {}).setdefault(variant, {})
            # Against the previous, a variant comes both as a cell and as its neighbour's baseline.
            if point.ratio is not None or place.get(key, "") not in line:
                line[place.get(key, "")] = point
        found = {value for lines in panels.values() for line in lines.values() for value in line}
        values = sorted(found, key=lambda value: sort_key(key, value))
        numbers = {value: as_number(key, value) or 0.0 for value in values}
        is_numeric = all(number > 0 for number in numbers.values())
        positions = numbers if is_numeric else {value: float(i) for i, value in enumerate(values)}
        return cls(
            document, metric, key, positions, is_numeric, panels, theme.variant_colours(document)
        )

    def with_latency(self) -> list[str]:
        """The panels that can show throughput against latency."""
        if self.metric["direction"] != "higher":
            return []
        return [
            name
            for name, lines in self.panels.items()
            if any(
                point.latency_ms is not None for line in lines.values() for point in line.values()
            )
        ]

    def changed_variants(self) -> list[int]:
        return sorted(
            {
                variant
                for lines in self.panels.values()
                for variant, line in lines.items()
                if any(point.ratio for point in line.values())
            }
        )

    def means(self, across: int) -> Figure:
        draw = self._line_with_band if self.key else self._bar
        panels = [
            Panel(name, [trace for one in sorted(lines) for trace in draw(one, lines[one])])
            for name, lines in list(self.panels.items())[:MOST_PANELS]
        ]
        x = self._x_axis() if self.key else theme.axis(visible=False)
        return multiples(panels, x, value_axis(self.metric), across)

    def latency(self, across: int) -> Figure:
        panels = [
            Panel(name, [self._latency_line(*one) for one in sorted(self.panels[name].items())])
            for name in self.with_latency()[:MOST_PANELS]
        ]
        y = theme.axis(
            f"{metric_noun(self.document['latency_metric'] or '')} (ms)", rangemode="tozero"
        )
        return multiples(panels, {**value_axis(self.metric), "nticks": 5}, y, across)

    def change(self, across: int) -> Figure:
        variants, geomeans = self.changed_variants()[:MOST_PANELS], geomeans_of(self.document)
        # The legend names a lone variant. A title would stand on the line of no change.
        titles = [self.document["variants"][one]["name"] * (len(variants) > 1) for one in variants]
        panels = [
            Panel(title, list(self._changes(one, geomeans)))
            for title, one in zip(titles, variants, strict=True)
        ]
        y = change_axis(f"change in {metric_noun(self.metric['name'])}", rangemode="tozero")
        drawn = multiples(panels, self._x_axis(), y, across)
        for index in range(2, len(panels) + 1):
            drawn["layout"][f"yaxis{index}"]["matches"] = "y"
        return drawn

    def _x_axis(self) -> dict[str, Any]:
        if self.is_numeric:
            return theme.concurrency_axis(self.positions.values(), self.key)
        ticks = [wrapped(value or wording.NO_VALUE, 14) for value in self.positions]
        return theme.axis(
            self.key, tickvals=[*self.positions.values()], ticktext=ticks, zeroline=False
        )

    def _in_order(self, line: dict[str, _Point]) -> list[tuple[str, float, _Point]]:
        """Each point with its name and its place on the axis."""
        return [
            (wording.place_name({self.key: value}) if self.key else "", x, line[value])
            for value, x in self.positions.items()
            if value in line
        ]

    def _trace(self, variant: int, points: Sequence[tuple[float, Any, str]]) -> Trace:
        name = self.document["variants"][variant]["name"]
        order = self.document["order"]
        every = math.ceil(len(order) / _MOST_NAMED)
        return {
            **variant_style(variant, name, self.colours[variant]),
            **({"name": escape(name)} if len(self.colours) == 1 else {}),
            "showlegend": not order or variant in (0, *order[::every], order[-1]),
            "mode": "lines+markers",
            "x": [x for x, _, _ in points],
            "y": [y for _, y, _ in points],
            "hovertext": [f"{escape(name)}<br>{escape(text)}" for _, _, text in points],
        }

    def _measured(self, place: str, point: _Point) -> str:
        return f"{place and place + ': '}{wording.number(point.mean)} {self.metric['name']}"

    def _line_with_band(self, variant: int, line: dict[str, _Point]) -> Iterator[Trace]:
        points = self._in_order(line)
        spread = [(x, p.mean, abs(p.mean * p.cv)) for _, x, p in points if p.cv is not None]
        if len(spread) > 1:
            low, high = ([mean + sign * sd for _, mean, sd in spread] for sign in (-1, 1))
            drawn = band([x for x, _, _ in spread], low, high, self.colours[variant])
            yield {**drawn, "legendgroup": str(variant)}
        yield self._trace(variant, [(x, p.mean, self._measured(at, p)) for at, x, p in points])

    def _bar(self, variant: int, line: dict[str, _Point]) -> Iterator[Trace]:
        point = line[""]
        trace = self._trace(variant, [(variant, point.mean, self._measured("", point))])
        del trace["mode"], trace["line"]
        trace |= {"type": "bar", "width": 0.7, "marker": {"color": self.colours[variant]}}
        if point.cv is not None:
            spread = [abs(point.mean * point.cv)]
            trace["error_y"] = {"type": "data", "array": spread, "color": theme.INK, "thickness": 1}
        yield trace

    def _latency_line(self, variant: int, line: dict[str, _Point]) -> Trace:
        points = [
            (p.mean, p.latency_ms, f"{self._measured(at, p)}, {wording.number(p.latency_ms)} ms")
            for at, _, p in self._in_order(line)
            if p.latency_ms is not None
        ]
        return self._trace(variant, points)

    def _changes(self, variant: int, geomeans: Mapping[Any, GridEntry]) -> Iterator[Trace]:
        """Every row as one faint trace with gaps, and their geometric mean over it."""
        colour = self.colours[variant]
        faint: list[tuple[float | None, float | None, str]] = []
        for name, lines in self.panels.items():
            for at, x, point in self._in_order(lines.get(variant, {})):
                if point.ratio:
                    text = f"{name and name + ', '}{at}: {wording.change(point.ratio)}"
                    faint.append((x, point.ratio - 1, escape(text)))
            faint.append((None, None, ""))
        if 1 < len(self.panels) <= 4 * MOST_PANELS:
            columns = zip(("x", "y", "hovertext"), map(list, zip(*faint, strict=True)), strict=True)
            yield {
                "type": "scatter",
                "mode": "lines",
                "hoverinfo": "text",
                **dict(columns),
                "line": {"color": theme.translucent(colour, 0.35), "width": 1},
                "legendgroup": str(variant),
            }
        if len(bounds := self._intervals(variant)) > 1:
            xs, lows, highs = zip(*bounds, strict=True)
            yield {**band(xs, lows, highs, colour), "legendgroup": str(variant)}
        found = (
            (x, geomeans.get((self.metric["name"], variant, frozenset([(self.key, value)]))))
            for value, x in self.positions.items()
        )
        means = [(x, entry.ratio) for x, entry in found if entry and entry.ratio]
        trace = self._trace(variant, [(x, m - 1, f"geomean {wording.change(m)}") for x, m in means])
        yield {**trace, "line": {"color": colour, "width": 3}}

    def _intervals(self, variant: int) -> list[tuple[float, float, float]]:
        wanted = (self.metric["name"], self.document["variants"][variant]["variant"])
        return [
            (self.positions[one["threads"]], one["ci_low"] - 1, one["ci_high"] - 1)
            for one in self.document["concurrency"]["changes"]
            if (one["metric"], one["variant"]) == wanted and self.key == "threads"
            if one["ci_low"] is not None and one["ci_high"] is not None
        ]


def _x_key(document: Document) -> str:
    """Concurrency wherever it is; otherwise the innermost column that has several values."""
    for key in ("threads", *reversed(document["spec"]["columns"] or ())):
        for places in (document["columns"], document["rows"]):
            if len({place.get(key) for place in places}) > 1:
                return key
    return ""


def _points(document: Document, metric: str) -> Iterator[tuple[Values, int, _Point]]:
    index, references = variant_index(document), [one or 0 for one in document["compared_with"]]
    for curve in document["concurrency"]["scaling"] if len(references) == 1 else ():
        for one in curve["points"] if curve["metric"] == metric else ():
            yield curve["row"] | {"threads": one["threads"]}, 0, _Point(one["mean"], None)
    for cell in document["cells"]:
        if cell["metric"] == metric:
            place = cell["row"] | cell["column"]
            point = _Point(cell["mean"], cell["cv"], cell["latency_ms"], cell["ratio"])
            before = _Point(cell["baseline_mean"], cell["baseline_cv"], cell["baseline_latency_ms"])
            variant = index(cell["variant"])
            yield place, references[variant], before
            yield place, variant, point
    for lone in document["unmatched"]:
        if lone["metric"] == metric:
            variant = index(lone["variant"])
            side = variant if lone["missing"] == "baseline" else references[variant]
            yield lone["row"] | lone["column"], side, _Point(lone["mean"], lone["cv"])
