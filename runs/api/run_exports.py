"""Any selection of runs as one streamed file."""

from collections.abc import Callable, Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from runs.api.base import ERRORS, site_url
from runs.api.run_lines import PAGE, csv_lines, json_lines
from runs.api.runs import SELECTING, selection_for
from runs.catalog import Selection, select
from runs.models.snapshot import snapshot

#: Its quote is never closed, so that a parser of CSV or of JSON fails on it.
CUT_SHORT = b'"benchdash: this export failed here and is incomplete. Download it again.\n'


class RunsAsCSV(APIView):
    @extend_schema(
        operation_id="export_runs_csv",
        parameters=SELECTING,
        responses={(200, "text/csv"): OpenApiTypes.STR, **ERRORS},
    )
    def get(self, request: Request, project: str) -> StreamingHttpResponse:
        """A row for each run: its fields, then its dimensions, then its metrics."""
        return _streamed(request, project, csv_lines, "text/csv; charset=utf-8", "csv")


class RunsAsJSONLines(APIView):
    @extend_schema(
        operation_id="export_runs_jsonl",
        parameters=SELECTING,
        responses={(200, "application/x-ndjson"): OpenApiTypes.BINARY, **ERRORS},
    )
    def get(self, request: Request, project: str) -> StreamingHttpResponse:
        """A line for each run, as in the list of runs."""
        return _streamed(request, project, json_lines, "application/x-ndjson", "jsonl")


def _streamed(
    request: Request,
    project: str,
    lines: Callable[[Selection, str], Iterator[bytes]],
    content_type: str,
    extension: str,
) -> StreamingHttpResponse:
    checked, site = selection_for(request, project), site_url(request)

    def pages() -> Iterator[bytes]:
        """The response closes this, and so ends the snapshot, also when the client goes away."""
        with snapshot():
            yield from lines(select(checked.project, [one.text for one in checked.filters]), site)

    def body() -> Iterator[bytes]:
        try:
            yield from pages()
        except Exception:
            # Raising drops the connection short of the last chunk. A proxy that speaks HTTP/1.0
            # hides that, so the file has to say it too.
            yield CUT_SHORT
            raise

    # One page is read at once, so that a failure gets a status of its own. More are not begun
    # here: middleware would then run inside the snapshot, and might drop the response unclosed.
    content = list(pages()) if checked.at_most() <= PAGE else body()
    disposition = content_disposition_header(True, f"{project}-runs.{extension}") or "attachment"
    return StreamingHttpResponse(
        content, content_type, headers={"Content-Disposition": disposition}
    )
