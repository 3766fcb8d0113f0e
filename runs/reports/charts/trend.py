"""Each group of cells across the ordered variants, relative to the baseline."""

import math

from runs.analysis import wording
from runs.analysis.document import Document, Trend
from runs.analysis.names import dimension_title, metric_noun
from runs.analysis.series_text import course_of, largest_steps, level, trends_of
from runs.reports.charts import theme
from runs.reports.charts.theme import Figure, Trace, escape, wrapped

HEIGHT = 380
_MOST_TICKS, _MOST_NARROW_TICKS = 32, 12
#: Ratios whose changes are round numbers, for a wide range.
_ROUND_RATIOS = (0.01, 0.1, 0.25, 0.5, 0.65, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 5, 10, 100)


def drawn_trends(document: Document, metric: str) -> list[Trend]:
    """The groups, without the line for all the cells unless that is the only one."""
    trends = trends_of(document, metric)
    return trends[1:] or trends


def trend_figure(document: Document, metric: str, is_narrow: bool) -> Figure:
    names = [level(document["variants"][index]["variant"]) for index in document["order"]]
    position = {name: place for place, name in enumerate(names)}
    trends = drawn_trends(document, metric)
    drawn = [_traces(trend, theme.series_colour(i), position) for i, trend in enumerate(trends)]
    ends = [point[end] for trend in trends for point in trend["points"] for end in ("min", "max")]
    every = math.ceil(len(names) / (_MOST_NARROW_TICKS if is_narrow else _MOST_TICKS))
    ticks = range(0, len(names), every)
    ratios = _ratio_ticks(min(ends), max(ends))
    rule = {
        "type": "line",
        "layer": "below",
        "line": {"color": theme.MUTED, "width": 1, "dash": "dot"},
    }
    steps = [position[level(step["variant"])] for step in largest_steps(document, metric)]
    return theme.figure(
        [band for band, _ in drawn] + [line for _, line in drawn],
        height=HEIGHT + 80 * is_narrow,
        showlegend=len(trends) > 1,
        xaxis=theme.axis(
            dimension_title(document["spec"]["by"][0]),
            tickvals=list(ticks),
            ticktext=[wrapped(names[place], 24, 1) for place in ticks],
            range=[-0.3, len(names) - 0.7],
            showgrid=False,
            **({"tickangle": -90} if is_narrow or len(names) > _MOST_NARROW_TICKS else {}),
            zeroline=False,
        ),
        # Logarithmic, so that a halving is as large as a doubling.
        yaxis=theme.axis(
            f"change in {metric_noun(metric)}",
            type="log",
            tickvals=ratios,
            ticktext=[f"{100 * (ratio - 1):+.4g}%" if ratio != 1 else "0%" for ratio in ratios],
        ),
        shapes=[theme.stripe(place, place, **rule) for place in steps],
    )


def _ratio_ticks(low: float, high: float) -> list[float]:
    if high / low > 2:
        return list(_ROUND_RATIOS)
    step = next(one for one in (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if high - low <= 7 * one)
    first, last = math.floor((low - 1) / step), math.ceil((high - 1) / step)
    return [1 + step * count for count in range(first, last + 1)]


def _traces(trend: Trend, colour: str, position: dict[str, int]) -> tuple[Trace, Trace]:
    points, name = trend["points"], escape(trend["name"])
    xs = [position[level(point["variant"])] for point in points]
    band = theme.band(xs, [one["min"] for one in points], [one["max"] for one in points], colour)
    band |= {"fillcolor": theme.translucent(colour, 0.1), "legendgroup": name, "showlegend": False}
    shape = f": {course_of(trend)}" if trend["shape"] else ""
    return band, {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "legendgroup": name,
        "x": xs,
        "y": [point["ratio"] for point in points],
        "line": {"color": colour, "width": 2},
        "marker": {"color": colour, "size": 4},
        "hoverinfo": "text",
        "hovertext": [
            f"{name}{shape}<br>{escape(level(one['variant']))}: {wording.change(one['ratio'])} "
            f"({wording.interval(one['min'], one['max'])} in {wording.count(one['cells'], 'cell')})"
            for one in points
        ],
    }
