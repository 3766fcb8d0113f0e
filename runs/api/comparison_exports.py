"""A finished comparison as a file, and its charts and the evidence for its cells as JSON."""

import re
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Visitor, comparison_for
from runs.analysis.document import Cell, Document
from runs.api.base import ERRORS, check_query, flag, site_url
from runs.api.schema import component
from runs.compare import lifecycle
from runs.compare.evidence import FrozenRun, cell_evidence, finished_document
from runs.models import Comparison
from runs.problems import Refusal, did_you_mean
from runs.reports import fragment, markdown, page, spreadsheet, text
from runs.reports.charts.comparison import charts_of, figure_of
from runs.reports.outline import Report

_BRIEF = OpenApiParameter("brief", bool, description="Only the finding, the warnings and the grid.")
_FRAGMENT = OpenApiParameter(
    "fragment", bool, description="Only the finding, the warnings and the grid, for another page."
)


class AsCSV(APIView):
    @extend_schema(
        operation_id="export_comparison_csv",
        responses={(200, "text/csv"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """A row for each cell, with its figures at full precision."""
        return _file(request, id, spreadsheet.write, "text/csv", "csv")


class AsMarkdown(APIView):
    @extend_schema(
        operation_id="export_comparison_markdown",
        parameters=[_BRIEF],
        responses={(200, "text/markdown"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """A report for a pull request."""
        return _file(request, id, markdown.write, "text/markdown", "md", "brief")


class AsText(APIView):
    @extend_schema(
        operation_id="export_comparison_text",
        parameters=[_BRIEF],
        responses={(200, "text/plain"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """A report in aligned columns, for a mailing list or a terminal."""
        return _file(request, id, text.write, "text/plain", "txt", "brief")


class AsHTML(APIView):
    @extend_schema(
        operation_id="export_comparison_html",
        parameters=[_FRAGMENT],
        responses={(200, "text/html"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """The page as one file, with its charts. It needs no server and no network."""
        write = fragment.write if flag(request, "fragment") else page.write
        return _file(request, id, write, "text/html", "html", "fragment")


def finished(request: Request, id: str, *parameters: str) -> tuple[Comparison, Document]:
    """The comparison that a request names, which must be done."""
    comparison = comparison_for(Visitor.of(request), id)
    check_query(request, *parameters)
    return comparison, finished_document(comparison)


def _file(
    request: Request,
    id: str,
    write: Callable[[Report], str],
    media_type: str,
    extension: str,
    *parameters: str,
) -> HttpResponse:
    comparison, document = finished(request, id, *parameters)
    url = site_url(request) + comparison.get_absolute_url()
    outdated, brief = lifecycle.is_outdated(comparison), flag(request, "brief")
    body = write(Report(document, url, comparison.title, comparison.notes, outdated, brief))
    name = slugify(comparison.title)[:60].strip("-") or f"comparison-{comparison.public_id[:8]}"
    disposition = content_disposition_header(extension != "txt", f"{name}.{extension}")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(body, content_type=f"{media_type}; charset=utf-8", headers=headers)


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
