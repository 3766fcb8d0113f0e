"""The forest plot of a comparison's cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from runs.analysis import wording
from runs.analysis.document import Cell, Document, place_keys
from runs.analysis.names import metric_noun
from runs.reports.charts import theme
from runs.reports.charts.theme import (
    Figure,
    Trace,
    change_axis,
    escape,
    variant_style,
    wrapped,
)
from runs.reports.grid import variant_index
from runs.reports.noise import is_provisional, verdict_of

MOST_LINES = 48


@dataclass(frozen=True, slots=True)
class Forest:
    """The forest plot: a line for each cell, with its change and its interval."""

    document: Document
    metric: str
    #: By place, worst first: its cells with their addresses. Of too many, both ends are kept.
    lines: dict[str, list[tuple[int, Cell]]]
    place_count: int

    @classmethod
    def of(cls, document: Document, metric: str) -> "Forest":
        keys = place_keys(document)
        places: dict[str, list[tuple[int, Cell]]] = {}
        for index, cell in enumerate(document["cells"]):
            if cell["metric"] == metric and cell["ratio"] is not None:
                name = wording.place_name(cell["row"] | cell["column"], keys) or "all runs"
                places.setdefault(name, []).append((index, cell))
        names = sorted(places, key=lambda name: min(_speedup(cell) for _, cell in places[name]))
        if len(names) > MOST_LINES:
            names = names[: MOST_LINES // 2] + names[-MOST_LINES // 2 :]
        return cls(document, metric, {name: places[name] for name in names}, len(places))

    def height(self, is_narrow: bool = False) -> int:
        variants = min(len(self.document["variants"]) - 1, 6)
        return 110 + len(self.lines) * max(30 if is_narrow else 20, 6 + 7 * variants)

    def figure(self, is_narrow: bool, link: Callable[[int], str]) -> Figure:
        place, count = variant_index(self.document), len(self.document["variants"])
        points: dict[int, list[tuple[float, str, int, Cell]]] = {}
        for line, (name, cells) in enumerate(self.lines.items()):
            for index, cell in cells:
                variant = place(cell["variant"])
                offset = 0.7 * ((variant - 0.5) / (count - 1) - 0.5)
                points.setdefault(variant, []).append((line + offset, name, index, cell))
        margin = self.document["spec"]["margin"]
        grey = theme.translucent(theme.BASELINE_COLOUR, 0.14)
        labels = [wrapped(name, *((24, 2) if is_narrow else (70, 1))) for name in self.lines]
        return theme.figure(
            [self._trace(variant, points[variant], link) for variant in sorted(points)],
            height=self.height(is_narrow),
            showlegend=True,
            # Against the container in both directions, or its width is taken from the plot's.
            legend={
                "orientation": "h",
                "x": 0,
                "xref": "container",
                "y": 1,
                "yref": "container",
                "yanchor": "top",
            },
            xaxis=change_axis(f"change in {metric_noun(self.metric)}", rangemode="tozero"),
            yaxis=theme.axis(
                tickvals=list(range(len(labels))),
                ticktext=labels,
                range=[len(labels) - 0.5, -0.5],
                zeroline=False,
                ticklabelstandoff=6,
            ),
            shapes=[theme.stripe(-margin, margin, layer="below", fillcolor=grey)],
        )

    def _trace(
        self,
        variant: int,
        points: Sequence[tuple[float, str, int, Cell]],
        link: Callable[[int], str],
    ) -> Trace:
        name = self.document["variants"][variant]["name"]
        cells = [point[3] for point in points]
        style = variant_style(variant, name, theme.variant_colours(self.document)[variant])
        symbol, colour = style["marker"]["symbol"], style["marker"]["color"]
        return {
            **style,
            "mode": "markers",
            "x": [(cell["ratio"] or 0) - 1 for cell in cells],
            "y": [point[0] for point in points],
            "customdata": [link(point[2]) for point in points],
            "hovertext": [_hover(name, place, cell) for _, place, _, cell in points],
            "marker": {
                "color": colour,
                "size": 8,
                "line": {"width": 1.5, "color": colour},
                "symbol": [symbol + _filling(cell) for cell in cells],
            },
            "error_x": {
                "type": "data",
                "symmetric": False,
                "color": colour,
                "width": 0,
                "thickness": 1.5,
                "array": [_distance(cell, cell["ci_high"]) for cell in cells],
                "arrayminus": [_distance(cell, cell["ci_low"]) for cell in cells],
            },
        }


def _filling(cell: Cell) -> str:
    """The ending of a marker's name in Plotly."""
    if cell["verdict"] not in ("better", "worse"):
        return "-open"
    return "-open-dot" if is_provisional(cell) else ""


def _speedup(cell: Cell) -> float:
    return 1 if cell["speedup"] is None else cell["speedup"]


def _distance(cell: Cell, end: float | None) -> float:
    return 0 if end is None or cell["ratio"] is None else abs(end - cell["ratio"])


def _hover(variant: str, place: str, cell: Cell) -> str:
    interval = wording.interval(cell["ci_low"], cell["ci_high"])
    figures = f"{wording.change(cell['ratio'])}{interval and f' ({interval})'}: {verdict_of(cell)}"
    return "<br>".join(map(escape, (variant, place, figures)))
