"""What every figure shares: colours, axes, labels, and panels in lines with one legend.

`static/charts.js` adds the font and the colours of the axes. A figure may name a variable of the
stylesheet as a colour, as `INK` does: the page puts in the value for its light or dark theme.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

import numpy as np

from runs.analysis.document import Document, MetricEntry
from runs.analysis.names import metric_title
from runs.analysis.series_text import has_many_variants

Figure = dict[str, Any]
Trace = dict[str, Any]

INK = "var(--text)"
MUTED = "var(--muted)"
RULE = "var(--line-strong)"
SURFACE = "var(--surface)"
BETTER = "var(--better)"
WORSE = "var(--worse)"

BASELINE_COLOUR = "#7d8796"
# Legible on both themes, and none is the blue or the orange that mean better and worse.
_COLOURS = ("#8b5cf6", "#0d9f8f", "#e0529c", "#a38b00", "#4d9e2f", "#a86a52", "#b45fd1", "#3d9bb8")
#: From the oldest of many ordered variants to the newest, light to dark.
_SEQUENCE = ("#c2cc3a", "#2fb07e", "#2a8aa0", "#7a4fd0")
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "triangle-down", "x", "star")

# Plotly reads a subset of HTML in every label, "$...$" as TeX and "%{...}" in templates. It decodes
# numeric entities only after it has looked for those.
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "&<>$%"}

#: The page does not respond while Plotly draws.
MOST_PANELS = 48
ACROSS = 4
_TITLE, _PLOT, _TALL_PLOT, _TICKS = 36, 140, 220, 30
_TOP, _BOTTOM, _LEFT = 30, 50, 68


def escape(text: str) -> str:
    """A user's text for a name, a title, a tick or a hover label."""
    return text.translate(_ENTITIES)


def series_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def variant_colours(document: Document) -> list[str]:
    """One for each of its `variants`. Many that have an order get a sequential scale."""
    others = range(1, len(document["variants"]))
    if not (document["order"] and has_many_variants(document)):
        return [BASELINE_COLOUR, *(series_colour(index - 1) for index in others)]
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in _SEQUENCE])
    places = np.argsort(document["order"])[1:] / len(others) * (len(stops) - 1)
    channels = (np.interp(places, range(len(stops)), one).astype(int).tolist() for one in stops.T)
    return [BASELINE_COLOUR, *(f"#{bytes(one).hex()}" for one in zip(*channels, strict=True))]


def translucent(colour: str, opacity: float = 0.16) -> str:
    """A `#rrggbb` colour for an error band."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """`title` is plain text."""
    return {"title": {"text": escape(title), "standoff": 8}, "automargin": True, **settings}


def concurrency_axis(values: Iterable[float], title: str = "threads") -> dict[str, Any]:
    """Logarithmic, with ticks at the values measured."""
    ticks = sorted(set(values))
    return axis(
        title,
        type="log" if ticks and ticks[0] > 0 else "linear",
        tickmode="array",
        tickvals=ticks,
        ticktext=[f"{tick:g}" for tick in ticks],
    )


def variant_style(index: int, name: str, colour: str = "") -> Trace:
    """What makes a variant look the same in every chart."""
    colour = colour or (series_colour(index - 1) if index else BASELINE_COLOUR)
    return {
        "type": "scatter",
        "name": escape(name) + ("" if index else " (baseline)"),
        "legendgroup": str(index),
        "legendrank": index,
        "hoverinfo": "text",
        "line": {"color": colour, "width": 2},
        "marker": {"color": colour, "symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 6},
    }


def value_axis(metric: MetricEntry) -> dict[str, Any]:
    title = metric["unit"] if "/" in metric["unit"] else metric_title(metric)
    return axis(title, rangemode="tozero")


def change_axis(title: str, **settings: Any) -> dict[str, Any]:
    return axis(title, tickformat="+.1~%", zerolinecolor=MUTED, **settings)


def figure(traces: Sequence[dict[str, Any]], *, height: int = 300, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 28, "b": 8},
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": list(traces), "layout": shared | layout}


@dataclass(frozen=True, slots=True)
class Panel:
    #: Plain text.
    title: str
    traces: Sequence[Trace]


def height_of(count: int, across: int = ACROSS) -> int:
    lines, _, plot = _shape(count, across)
    return _TOP + lines * (_TITLE + plot + _TICKS) - _TICKS + _BOTTOM


def multiples(
    panels: Sequence[Panel], x: dict[str, Any], y: dict[str, Any], across: int = ACROSS
) -> Figure:
    """Only the outer panels repeat the axes' titles. Traces of one name share a legend entry."""
    _, width, plot = _shape(len(panels), across)
    height = height_of(len(panels), across)
    inner, gap = height - _TOP - _BOTTOM, 0.18 / across
    layout: dict[str, Any] = {"annotations": []}
    traces, named = [], set()
    # Fitting the margins to each axis makes drawing four times as slow. Numbers need no fitting.
    is_fitted = len(panels) <= across
    y = {**y, "automargin": is_fitted}
    x = {**x, "automargin": is_fitted or (x.get("type") != "log" and "ticktext" in x)}
    for index, panel in enumerate(panels):
        line, place = divmod(index, width)
        left, right = place * (1 + gap) / width, (place + 1) * (1 + gap) / width - gap
        top = 1 - (line * (_TITLE + plot + _TICKS) + _TITLE) / inner
        suffix = str(index + 1) if index else ""
        layout[f"xaxis{suffix}"] = {
            **x,
            **({} if index + width >= len(panels) else {"title": None}),
            "domain": [left, min(right, 1)],
            "anchor": f"y{suffix}",
        }
        layout[f"yaxis{suffix}"] = {
            **y,
            **({"title": None} if place else {}),
            "domain": [max(top - plot / inner, 0), top],
            "anchor": f"x{suffix}",
            "nticks": 5,
        }
        if panel.title:
            letters = 36 * across // width if across > 2 else 44 // width
            layout["annotations"].append(_title(panel.title, left, top, letters))
        for trace in panel.traces:
            is_new = (
                "name" in trace and trace["name"] not in named and trace.get("showlegend", True)
            )
            named.add(trace.get("name"))
            traces.append(
                {**trace, "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": is_new}
            )
    return figure(
        traces,
        height=height,
        margin={"l": 8 if is_fitted else _LEFT, "r": 12, "t": _TOP, "b": _BOTTOM},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        showlegend=True,
        **layout,
    )


def wrapped(text: str, letters: int, lines: int = 2) -> str:
    """A user's text as a label. A long one loses its middle, since names differ at their ends."""
    room = letters * lines - 6
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[-(room // 2) :]}"
    return "<br>".join(map(escape, wrap(text, letters)))


def band(x: Sequence[float], low: Sequence[float], high: Sequence[float], colour: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "none",
        "x": [*x, *reversed(x)],
        "y": [*high, *reversed(low)],
        "fill": "toself",
        "fillcolor": translucent(colour),
        "hoverinfo": "skip",
    }


def stripe(x0: Any, x1: Any, **style: Any) -> dict[str, Any]:
    """A shape of the plot's whole height: a rectangle with no outline, unless `style` says so."""
    extent = {"x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "rect", **extent, "line": {"width": 0}, **style}


def _shape(count: int, across: int) -> tuple[int, int, int]:
    """Lines, panels in a line, and a panel's height."""
    width = max(min(count, across), 1)
    lines = math.ceil(count / width)
    width = math.ceil(count / lines) if lines else width
    return lines, width, _TALL_PLOT if count <= across else _PLOT


def _title(text: str, left: float, top: float, letters: int) -> dict[str, Any]:
    return {
        "text": wrapped(text, letters),
        "font": {"color": INK, "size": 12},
        "showarrow": False,
        "align": "left",
        "xref": "paper",
        "x": left,
        "xanchor": "left",
        "yref": "paper",
        "y": top,
        "yanchor": "bottom",
    }
