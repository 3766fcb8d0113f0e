"""A Plotly figure on its way to `static/charts.js`."""

import orjson
from django.http import HttpResponse

from runs.reports.charts.theme import Figure


def figure_response(figure: Figure) -> HttpResponse:
    return HttpResponse(figure_text(figure), content_type="application/json")


def figure_text(figure: Figure) -> str:
    return orjson.dumps(figure).decode()
