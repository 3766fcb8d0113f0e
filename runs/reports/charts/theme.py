"""What every figure shares. `static/charts.js` adds the font and the colours of the axes.

Wherever a colour is expected, a figure may name a variable of the stylesheet, as `INK` does: the
page puts in the value for its light or dark theme.
"""

from collections.abc import Iterable, Sequence
from typing import Any

Figure = dict[str, Any]

INK = "var(--text)"
MUTED = "var(--muted)"
RULE = "var(--line-strong)"
SURFACE = "var(--surface)"
BETTER = "var(--better)"
WORSE = "var(--worse)"

BASELINE_COLOUR = "#7d8796"
# Legible on both themes, and none is the blue or the orange that mean better and worse.
_COLOURS = ("#8b5cf6", "#0d9f8f", "#e0529c", "#a38b00", "#4d9e2f", "#a86a52", "#b45fd1", "#3d9bb8")
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "triangle-down", "x", "star")

# Plotly reads a subset of HTML in every label, "$...$" as TeX and "%{...}" in templates. It decodes
# numeric entities only after it has looked for those.
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "&<>$%"}


def escape(text: str) -> str:
    """A user's text for a name, a title, a tick or a hover label."""
    return text.translate(_ENTITIES)


def series_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def variant_colour(index: int, baseline: int = 0) -> str:
    """The colour of a comparison's variant, by its place and the baseline's among the variants."""
    return BASELINE_COLOUR if index == baseline else series_colour(index - (index > baseline))


def variant_symbol(index: int) -> str:
    """A marker that repeats the colour."""
    return _SYMBOLS[index % len(_SYMBOLS)]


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


def figure(traces: Sequence[dict[str, Any]], *, height: int = 300, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 28, "b": 8},
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": list(traces), "layout": shared | layout}
