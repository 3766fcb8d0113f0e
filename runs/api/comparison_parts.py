"""What a comparison's page shows beside its grid: the charts, and the evidence for a cell."""

import re
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from django.contrib.staticfiles import finders
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.analysis.document import Cell
from runs.api.base import ERRORS
from runs.api.comparison_exports import finished
from runs.api.typed import component
from runs.compare.evidence import cell_evidence
from runs.compare.frozen import FrozenRun
from runs.problems import Refusal, did_you_mean
from runs.reports.charts.comparison import charts_of, figure_of

_MOST_RUNS = 1000
_METRIC = OpenApiParameter(
    "metric", str, description="One of those compared. By default the first."
)


class _Chart(TypedDict):
    name: str
    title: str
    caption: str


class _Charts(TypedDict):
    results: list[_Chart]


class _Figure(TypedDict):
    """What plotly.js and Python's `plotly.graph_objects.Figure` take."""

    data: list[dict[str, Any]]
    layout: dict[str, Any]


class _Evidence(TypedDict):
    cell: Cell
    baseline_runs: list[FrozenRun]
    runs: list[FrozenRun]
    explanation: list[str]


class Charts(APIView):
    @extend_schema(
        operation_id="list_comparison_charts",
        parameters=[_METRIC],
        responses={200: component("Charts", _Charts), **ERRORS},
    )
    def get(self, request: Request, id: str) -> Response:
        """The charts that suit this comparison, in the order of its page."""
        _, document = finished(request, id, "metric")
        charts = charts_of(document, request.query_params.get("metric", ""))
        keys = _Chart.__annotations__
        return Response({"results": [{key: getattr(one, key) for key in keys} for one in charts]})


class OneChart(APIView):
    @extend_schema(
        operation_id="get_comparison_chart",
        parameters=[
            OpenApiParameter("name", str, "path", description="From the list of charts."),
            _METRIC,
        ],
        responses={200: component("Figure", _Figure), **ERRORS},
    )
    def get(self, request: Request, id: str, name: str) -> Response:
        """One chart as a Plotly figure, coloured for a white background."""
        _, document = finished(request, id, "metric")
        metric = request.query_params.get("metric", "")
        if name not in (names := [chart.name for chart in charts_of(document, metric)]):
            message = f"This comparison has no chart {name[:100]!r}. {did_you_mean(name, names)}"
            raise Refusal("unknown-chart", message)
        return Response(_with_colours(figure_of(document, name, metric)))


class OneCell(APIView):
    @extend_schema(
        operation_id="get_comparison_cell",
        parameters=[
            OpenApiParameter("index", int, "path", description="Its place in `cells`, from 0.")
        ],
        responses={200: component("Evidence", _Evidence), **ERRORS},
    )
    def get(self, request: Request, id: str, index: int) -> Response:
        """A cell's test in plain words, and the first 1,000 runs of each side."""
        comparison, _ = finished(request, id)
        return Response(asdict(cell_evidence(comparison, index, _MOST_RUNS)))


def _with_colours(value: Any, key: str = "") -> Any:
    """A figure names variables of the site's stylesheet, which no other page has."""
    if isinstance(value, dict):
        return {name: _with_colours(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_colours(item, key) for item in value]
    return _light_theme().get(value, value) if key.endswith("color") else value


@cache
def _light_theme() -> dict[str, str]:
    stylesheet = Path(str(finders.find("benchdash.css"))).read_text()
    variables = re.findall(r"(--[\w-]+):\s*([^;]+);", stylesheet.partition("}")[0])
    return {f"var({name})": value for name, value in variables}
