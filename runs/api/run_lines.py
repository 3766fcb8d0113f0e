"""Selected runs as CSV or JSON Lines, a page at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import orjson

from runs.api.documents import run_document
from runs.catalog import Group, RunRecord, Selection, stream
from runs.reports.spreadsheet import dimension_header, text_field

_FIELDS = (
    "id", "url", "status", "started_at", "excluded", "experiment", "batch", "repetition", "upload",
    "n",
)  # fmt: skip
PAGE = 2000


def json_lines(selection: Selection, site: str) -> Iterator[bytes]:
    options = orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    for records in _pages(selection):
        yield b"".join([orjson.dumps(run_document(run, site), option=options) for run in records])


def csv_lines(selection: Selection, site: str) -> Iterator[bytes]:
    keys = [facet.key for facet in selection.facets()]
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
    """Each after a comma. orjson writes all of them in one call."""
    return "," + orjson.dumps(figures)[1:-1].decode().replace("null", "") if figures else ""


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
