"""One series of a history: its points, its levels and where they change."""

from itertools import pairwise
from statistics import fmean

from runs.analysis import wording
from runs.history.document import History, Series
from runs.history.spec import TIME
from runs.models.run import run_url
from runs.reports.charts import theme
from runs.reports.charts.curves import value_axis
from runs.reports.charts.theme import Figure, escape

HEIGHT = 260


def history_figure(history: History, series: Series) -> Figure:
    points, is_timed = series["points"], history["over"] == TIME
    places = [point["at"] if is_timed else escape(point["at"]) for point in points]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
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
    for change in series["change_points"]:
        colour = theme.BETTER if change["verdict"] == "better" else theme.WORSE
        x = places[change["index"]] if is_timed else change["index"]
        line = {"color": colour, "width": 1.5, "dash": "dot"}
        shapes.append(
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}
        )
        text = f"{wording.SYMBOLS[change['verdict']]} {wording.change(change['ratio'])}"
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
    for start, end in pairwise(starts) if shapes else ():
        level = fmean(point["mean"] for point in points[start:end])
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "x": [places[start], places[end - 1]],
                "y": [level, level],
                "hoverinfo": "skip",
                "line": {"color": theme.BASELINE_COLOUR, "width": 1, "dash": "dash"},
            }
        )
    return theme.figure(
        traces,
        height=HEIGHT,
        showlegend=False,
        shapes=shapes,
        annotations=annotations,
        xaxis=theme.axis(type="date") if is_timed else theme.axis(history["over"], type="category"),
        yaxis={**value_axis(history["metric"]), "rangemode": "normal"},
    )
