"""A finished comparison as a file, and its charts and the evidence for its cells as JSON."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypedDict

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right, Visitor, rights_of
from runs.analysis.document import Cell
from runs.api.base import ComparisonView, flag, operation, site_url
from runs.api.schema import component
from runs.compare import lifecycle
from runs.compare.evidence import FrozenRun, cell_evidence, finished_document
from runs.compare.profiles import profiles_for
from runs.compare.switched import seen_against
from runs.models import Comparison
from runs.problems import Refusal, did_you_mean
from runs.reports import fragment, markdown, page, picture, spreadsheet, text
from runs.reports.charts.comparison import charts_of, figure_of
from runs.reports.outline import Report
from runs.reports.stylesheet import light_theme

_BRIEF = OpenApiParameter(
    "brief", bool, description="Only the finding, the filters, the warnings and the grid."
)
_FRAGMENT = OpenApiParameter(
    "fragment", bool, description="Only the finding, the warnings and the grid, for another page."
)
_AGAINST = OpenApiParameter(
    "against",
    str,
    enum=["baseline", "previous"],
    description="For ordered variants: what each is compared with. By default as in the spec.",
)
_MOST_RUNS = 1000
_METRIC = OpenApiParameter(
    "metric", str, description="One of those compared. By default the first."
)


class AsCSV(ComparisonView):
    @operation("export_comparison_csv", {(200, "text/csv"): OpenApiTypes.STR}, [_AGAINST])
    def get(self, request: Request, comparison: Comparison) -> HttpResponse:
        """A row for each cell, with its figures at full precision."""
        return _file(request, comparison, spreadsheet.write, "text/csv", "csv")


class AsMarkdown(ComparisonView):
    @operation(
        "export_comparison_markdown", {(200, "text/markdown"): OpenApiTypes.STR}, [_BRIEF, _AGAINST]
    )
    def get(self, request: Request, comparison: Comparison) -> HttpResponse:
        """A report for a pull request."""
        return _file(request, comparison, markdown.write, "text/markdown", "md")


class AsText(ComparisonView):
    @operation(
        "export_comparison_text", {(200, "text/plain"): OpenApiTypes.STR}, [_BRIEF, _AGAINST]
    )
    def get(self, request: Request, comparison: Comparison) -> HttpResponse:
        """A report in aligned columns, for a mailing list or a terminal."""
        return _file(request, comparison, text.write, "text/plain", "txt")


class AsSVG(ComparisonView):
    @operation("export_comparison_svg", {(200, "image/svg+xml"): OpenApiTypes.STR}, [_AGAINST])
    def get(self, request: Request, comparison: Comparison) -> HttpResponse:
        """The grid as a picture, with its title, headline and legend."""
        return _file(request, comparison, picture.write, "image/svg+xml", "svg")


class AsHTML(ComparisonView):
    @operation(
        "export_comparison_html", {(200, "text/html"): OpenApiTypes.STR}, [_FRAGMENT, _AGAINST]
    )
    def get(self, request: Request, comparison: Comparison) -> HttpResponse:
        """The page as one file, with its charts. It needs no server and no network."""

        def write(report: Report) -> str:
            if flag(request, "fragment"):
                return fragment.write(report)
            return page.write(report, profiles_for(self.visitor, _seen(request, comparison)))

        return _file(request, comparison, write, "text/html", "html")


def _seen(request: Request, comparison: Comparison) -> Comparison:
    return seen_against(comparison, request.query_params.get("against"))


def _file(
    request: Request,
    comparison: Comparison,
    write: Callable[[Report], str],
    media_type: str,
    extension: str,
) -> HttpResponse:
    seen = _seen(request, comparison)
    document = finished_document(seen)
    url = site_url(request) + comparison.get_absolute_url()
    url += f"?against={document['spec']['against']}" * (seen is not comparison)
    outdated, brief = lifecycle.is_outdated(comparison), flag(request, "brief")
    may_see = Right.READ in rights_of(Visitor.of(request), comparison.project)
    procedure = comparison.frozen_procedure if may_see and not brief else None
    words = comparison.title, comparison.notes
    body = write(Report(document, url, *words, outdated, brief, procedure, may_see))
    name = slugify(comparison.title)[:60].strip("-") or f"comparison-{comparison.public_id[:8]}"
    disposition = content_disposition_header(extension != "txt", f"{name}.{extension}")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(body, content_type=f"{media_type}; charset=utf-8", headers=headers)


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


class Charts(ComparisonView):
    @operation("list_comparison_charts", {200: component("Charts", _Charts)}, [_METRIC])
    def get(self, request: Request, comparison: Comparison) -> Response:
        """The charts that suit this comparison, in the order of its page."""
        document = finished_document(comparison)
        charts = charts_of(document, request.query_params.get("metric", ""))
        keys = _Chart.__annotations__
        return Response({"results": [{key: getattr(one, key) for key in keys} for one in charts]})


class OneChart(ComparisonView):
    @operation(
        "get_comparison_chart",
        {200: component("Figure", _Figure)},
        [
            OpenApiParameter("name", str, "path", description="From the list of charts."),
            _METRIC,
        ],
    )
    def get(self, request: Request, comparison: Comparison, name: str) -> Response:
        """One chart as a Plotly figure, coloured for a white background."""
        document = finished_document(comparison)
        metric = request.query_params.get("metric", "")
        if name not in (names := [chart.name for chart in charts_of(document, metric)]):
            message = f"This comparison has no chart {name[:100]!r}. {did_you_mean(name, names)}"
            raise Refusal("unknown-chart", message)
        return Response(_with_colours(figure_of(document, name, metric)))


class OneCell(ComparisonView):
    @operation(
        "get_comparison_cell",
        {200: component("Evidence", _Evidence)},
        [OpenApiParameter("index", int, "path", description="Its place in `cells`, from 0.")],
    )
    def get(self, request: Request, comparison: Comparison, index: int) -> Response:
        """A cell's test in plain words, and the first 1,000 runs of each side."""
        finished_document(comparison)
        return Response(asdict(cell_evidence(comparison, index, _MOST_RUNS)))


def _with_colours(value: Any, key: str = "") -> Any:
    """A figure names variables of the site's stylesheet, which no other page has."""
    if isinstance(value, dict):
        return {name: _with_colours(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_colours(item, key) for item in value]
    return light_theme().get(value, value) if key.endswith("color") else value
