"""A cell's series around an alert."""

from runs.analysis import wording
from runs.analysis.builds import TIME
from runs.analysis.level_change import Series
from runs.reports.charts import theme
from runs.reports.charts.theme import Figure, axis, escape


def alert_figure(series: Series, over: str, at: str, direction: str) -> Figure:
    names, values = zip(*series["points"], strict=True)
    colour = theme.BETTER if direction == "better" else theme.WORSE
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [escape(name) for name in names],
        "y": values,
        "hoverinfo": "x+text",
        "hovertext": [wording.number(value) for value in values],
        "line": {"color": theme.series_colour(0), "width": 1},
        "marker": {"size": 5},
    }
    x = at if over == TIME else names.index(at) if at in names else None
    line = {"color": colour, "width": 1.5, "dash": "dot"}
    return theme.figure(
        [trace],
        height=220,
        showlegend=False,
        shapes=[] if x is None else [theme.stripe(x, x, type="line", line=line)],
        xaxis=axis(type="date") if over == TIME else axis(over, type="category", nticks=8),
        yaxis=axis(series["metric"]),
    )
