"""Small multiples: panels in lines, with one legend, sized in pixels however many there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from runs.reports.charts import theme
from runs.reports.charts.theme import Figure, escape

Trace = dict[str, Any]

#: Plotly holds up the page for as long as it draws.
MOST_PANELS = 48
ACROSS = 4
_TITLE, _PLOT, _TALL_PLOT, _TICKS = 36, 140, 220, 30
_TOP, _BOTTOM, _LEFT = 30, 50, 68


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
            is_new = "name" in trace and trace["name"] not in named
            named.add(trace.get("name"))
            traces.append(
                {**trace, "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": is_new}
            )
    return theme.figure(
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
        "fillcolor": theme.translucent(colour),
        "hoverinfo": "skip",
    }


def _shape(count: int, across: int) -> tuple[int, int, int]:
    """Lines, panels in a line, and a panel's height."""
    width = max(min(count, across), 1)
    lines = math.ceil(count / width)
    width = math.ceil(count / lines) if lines else width
    return lines, width, _TALL_PLOT if count <= across else _PLOT


def _title(text: str, left: float, top: float, letters: int) -> dict[str, Any]:
    return {
        "text": wrapped(text, letters),
        "font": {"color": theme.INK, "size": 12},
        "showarrow": False,
        "align": "left",
        "xref": "paper",
        "x": left,
        "xanchor": "left",
        "yref": "paper",
        "y": top,
        "yanchor": "bottom",
    }
