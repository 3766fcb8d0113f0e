"""A finished comparison as a file."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from runs.access.rights import Visitor, comparison_for
from runs.analysis.document import Document
from runs.api.base import ERRORS, check_query, flag, site_url
from runs.compare import lifecycle
from runs.compare.evidence import finished_document
from runs.models import Comparison
from runs.reports.fragment import as_fragment
from runs.reports.markdown import as_markdown
from runs.reports.outline import Cover
from runs.reports.page import report_html
from runs.reports.text import as_text
from runs.reports.tidy import as_csv
from runs.web.markdown import render_markdown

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
        comparison, document = finished(request, id)
        return _file(comparison, as_csv(document), "text/csv", "csv")


class AsMarkdown(APIView):
    @extend_schema(
        operation_id="export_comparison_markdown",
        parameters=[_BRIEF],
        responses={(200, "text/markdown"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """A report for a pull request."""
        comparison, document = finished(request, id, "brief")
        text = as_markdown(document, _cover(request, comparison), brief=flag(request, "brief"))
        return _file(comparison, text, "text/markdown", "md")


class AsText(APIView):
    @extend_schema(
        operation_id="export_comparison_text",
        parameters=[_BRIEF],
        responses={(200, "text/plain"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """A report in aligned columns, for a mailing list or a terminal."""
        comparison, document = finished(request, id, "brief")
        text = as_text(document, _cover(request, comparison), brief=flag(request, "brief"))
        return _file(comparison, text, "text/plain", "txt")


class AsHTML(APIView):
    @extend_schema(
        operation_id="export_comparison_html",
        parameters=[_FRAGMENT],
        responses={(200, "text/html"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """The page as one file, with its charts. It needs no server and no network."""
        comparison, document = finished(request, id, "fragment")
        cover = _cover(request, comparison)
        if flag(request, "fragment"):
            html = as_fragment(document, cover)
        else:
            notes = render_markdown(cover.notes)
            html = report_html(
                document, url=cover.url, title=cover.title, notes=notes, outdated=cover.outdated
            )
        return _file(comparison, html, "text/html", "html")


def finished(request: Request, id: str, *parameters: str) -> tuple[Comparison, Document]:
    """The comparison that a request names, which must be done."""
    comparison = comparison_for(Visitor.of(request), id)
    check_query(request, *parameters)
    return comparison, finished_document(comparison)


def _cover(request: Request, comparison: Comparison) -> Cover:
    url = site_url(request) + comparison.get_absolute_url()
    return Cover(url, comparison.title, comparison.notes, lifecycle.is_outdated(comparison))


def _file(comparison: Comparison, text: str, media_type: str, extension: str) -> HttpResponse:
    name = slugify(comparison.title)[:60].strip("-") or f"comparison-{comparison.public_id[:8]}"
    disposition = content_disposition_header(extension != "txt", f"{name}.{extension}")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8", headers=headers)
