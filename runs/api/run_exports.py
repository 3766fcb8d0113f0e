"""Any selection of runs as one streamed file of CSV or JSON Lines."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import orjson
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from runs.api import base
from runs.api.base import operation
from runs.api.runs import SELECTING, run_document, selection_for
from runs.catalog import Group, RunRecord, Selection, select, stream
from runs.models import Project
from runs.models.snapshot import snapshot
from runs.reports.spreadsheet import dimension_header, text_field

_FIELDS = (
    "id", "url", "status", "started_at", "excluded", "experiment", "batch", "repetition", "upload",
    "n",
)  # fmt: skip
PAGE = 2000
#: Its quote is never closed, so that a parser of CSV or of JSON fails on it.
CUT_SHORT = b'"benchdash: this export failed here and is incomplete. Download it again.\n'


def json_lines(selection: Selection, site: str) -> Iterator[bytes]:
    options = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    for records in _pages(selection):
        yield b"".join([orjson.dumps(run_document(run, site), option=options) for run in records])


def csv_lines(selection: Selection, site: str) -> Iterator[bytes]:
    """`csv.writer` would leave semicolons unquoted, and make the export twice as slow."""
    keys = [facet.key for facet in selection.facets(limit=1)]
    metrics, with_sd = sorted(selection.metric_counts()), _metrics_with_sd(selection)
    numbers = [*metrics, *(f"{name}_sd" for name in with_sd)]
    headers = [dimension_header(key, (*_FIELDS, *numbers)) for key in keys]
    lines = [",".join([*_FIELDS, *headers, *numbers])]
    for records in _pages(selection):
        groups = {run.group.id: run.group for run in records}
        text = cache(text_field)
        dimensions = {pk: _dimension_fields(group, keys, text) for pk, group in groups.items()}
        for run in records:
            group, started_at = run.group, run.started_at
            # Always with microseconds: pandas infers one format for a whole column.
            time = f"{started_at.isoformat(timespec='microseconds')[:26]}Z" if started_at else ""
            figures = [*map(run.metrics.get, metrics), *map(run.sd.get, with_sd)]
            lines.append(
                f"{run.id},{site}{run.url},{group.status},{time},"
                f"{'true' if group.excluded else 'false'},"
                f"{text(run.experiment)},{text(run.batch)},{text(run.repetition)},"
                f"{run.upload},{run.n}{dimensions[group.id]}{_number_fields(figures)}"
            )
        yield "\n".join([*lines, ""]).encode()
        lines = []


def _number_fields(figures: list[float | None]) -> str:
    """Each after a comma. orjson writes a float several times as fast as `repr` does."""
    if figures and None not in figures:
        return "," + orjson.dumps(figures).decode()[1:-1]
    return b",".join([b"", *[b"" if n is None else orjson.dumps(n) for n in figures]]).decode()


def _pages(selection: Selection) -> Iterator[list[RunRecord]]:
    """Raises unless they hold as many runs as were counted, so that no short file ends well."""
    expected, sent = selection.count(), 0
    for records in stream(selection, PAGE):
        sent += len(records)
        yield records
    if sent != expected:
        raise RuntimeError(f"An export found {sent:,} runs where {expected:,} had been counted.")


def _metrics_with_sd(selection: Selection) -> list[str]:
    summaries = selection.queryset().filter(deviations__isnull=False)
    groups = selection.groups(summaries.values_list("bucket_id", flat=True).distinct())
    return sorted({name for group in groups.values() for name in group.metrics})


def _dimension_fields(group: Group, keys: Sequence[str], text: Callable[[str], str]) -> str:
    """Its values for `keys`, each after a comma."""
    dimensions = group.dimensions
    return "".join([f",{text(dimensions.get(key, ''))}" for key in keys])


class RunsAsCSV(base.ProjectView):
    @operation("export_runs_csv", {(200, "text/csv"): OpenApiTypes.STR}, SELECTING)
    def get(self, request: Request, project: Project) -> StreamingHttpResponse:
        """A row for each run: its fields, then its dimensions, then its metrics."""
        return _streamed(self, project, csv_lines, "text/csv; charset=utf-8", "csv")


class RunsAsJSONLines(base.ProjectView):
    @operation("export_runs_jsonl", {(200, "application/x-ndjson"): OpenApiTypes.BINARY}, SELECTING)
    def get(self, request: Request, project: Project) -> StreamingHttpResponse:
        """A line for each run, as in the list of runs."""
        return _streamed(self, project, json_lines, "application/x-ndjson", "jsonl")


def _streamed(
    view: base.ProjectView,
    project: Project,
    lines: Callable[[Selection, str], Iterator[bytes]],
    content_type: str,
    extension: str,
) -> StreamingHttpResponse:
    checked, site = selection_for(view.request, project), view.site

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
    name = f"{view.kwargs['project']}-runs.{extension}"
    disposition = content_disposition_header(True, name) or "attachment"
    return StreamingHttpResponse(
        content, content_type, headers={"Content-Disposition": disposition}
    )
