"""Uploading from the browser, after a preview of what was understood.

The browser sends the whole form for each preview, so the server keeps nothing.
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from runs.access.rights import Right, Visitor, project_for
from runs.analysis.wording import count
from runs.catalog.filters import upload_of
from runs.ingest import Delivery, ingest
from runs.ingest.delivery import parse_labels
from runs.jsontext import storable
from runs.problems import LimitExceeded, Refusal
from runs.web.double_submit import saves_nothing
from runs.web.editing import go_to
from runs.web.import_preview import in_page_words, understood

ROLE_NAMES = {
    "dimension": "dimension",
    "metric": "known metric",
    "higher": "metric, higher is better",
    "lower": "metric, lower is better",
    "wide": "results of one variant",
    "sd": "standard deviation",
    "n": "number of runs",
    "status": "status",
    "started_at": "start time",
    "ignore": "left out",
}
#: Django takes 1,000 fields in a form, and each column has four.
_MOST_COLUMNS = 200


@dataclass(frozen=True, slots=True)
class TableOption:
    """A control for one of `runs.ingest.delivery.OPTIONS`."""

    name: str
    label: str
    choices: tuple[str, ...] = ()
    example: str = ""


TABLE_OPTIONS = (
    TableOption("wide_metric", "The cells hold the metric", example="qps"),
    TableOption("wide_dimension", "The headers are values of", example="kernel"),
    TableOption("header_row", "Row of the headers", example="3"),
    TableOption("sheet", "Sheet", example="a name, or * for all"),
    TableOption("range", "Cells of the sheet", example="B3:F20"),
    TableOption("separator", "Separator", ("comma", "semicolon", "tab", "pipe", "space")),
    TableOption("decimal", "Decimal mark", ("point", "comma")),
    TableOption("date_order", "Order of dates", ("dmy", "mdy", "ymd")),
    TableOption("blanks", "A blank cell is", ("above", "missing")),
)
_PLAIN_OPTIONS = (*(option.name for option in TABLE_OPTIONS), "tables", "replaces")
_advice = partial(
    in_page_words, controls={one.name: one.label for one in TABLE_OPTIONS}, roles=ROLE_NAMES
)


@dataclass(frozen=True, slots=True)
class ColumnRow:
    """A table's column: how it was read, and what the person chose, which is empty until then."""

    header: str
    read_role: str
    role: str = ""
    name: str = ""
    read_name: str = ""
    examples: Sequence[str] = ()

    @property
    def read_as(self) -> str:
        return ROLE_NAMES.get(self.read_role, self.read_role)


def delivery_from(request: HttpRequest) -> Delivery:
    form, files = request.POST, request.FILES.getlist("file")
    if sum(file.size or 0 for file in files) > (most := settings.LIMITS.upload_bytes):
        raise LimitExceeded("upload_bytes", most, "The upload's size in bytes")
    if len(files) == 1:
        content, name = files[0].read(), files[0].name or ""
    elif files:
        content, name = _as_archive(files), f"{len(files)} files"
    elif (text := form.get("text", "")).strip():
        content, name = text.replace("\r\n", "\n").encode(), "pasted text"
    else:
        raise Refusal("nothing-sent", "Choose a file, or paste a table or a log.")
    options = {name: [value] for name in _PLAIN_OPTIONS if (value := form.get(name, "").strip())}
    for key in ("pattern", "labels_from"):
        options[key] = [line.strip() for line in form.get(key, "").splitlines() if line.strip()]
    options["column"] = [
        f"{row.header}:{row.role or row.read_role}" + (f":{row.name}" if row.name else "")
        for row in _sent_columns(form)
        if row.role or row.name
    ]
    snapshot = request.FILES.get("snapshot")
    return Delivery(
        content,
        name,
        parse_labels(line for line in form.get("labels", "").splitlines() if line.strip()),
        options,
        parts={"snapshot": snapshot.read()} if isinstance(snapshot, UploadedFile) else {},
    )


def column_rows(form: QueryDict, read: Sequence[Mapping[str, Any]]) -> list[ColumnRow]:
    """Where a choice kept the columns from being read, they stay as sent, to be put right."""
    sent = {row.header: row for row in _sent_columns(form)}
    rows = []
    for column in read[:_MOST_COLUMNS]:
        header = column["header"]
        role, name = (sent[header].role, sent[header].name) if header in sent else ("", "")
        rows.append(
            ColumnRow(header, column["role"], role, name, column["name"], column["examples"])
        )
    return rows or list(sent.values())


def _sent_columns(form: QueryDict) -> list[ColumnRow]:
    fields = (form.getlist(f"column_{name}") for name in ("header", "read_role", "role", "name"))
    return [
        ColumnRow(header.replace("\r\n", "\n"), read_role, role, name.strip())
        for header, read_role, role, name in zip(*fields, strict=False)
    ]


def _as_archive(files: Sequence[UploadedFile]) -> bytes:
    """The same files always give the same bytes, so sending them again stores nothing."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in sorted(files, key=lambda file: file.name or ""):
            archive.writestr(zipfile.ZipInfo(file.name or "file"), file.read())
    return packed.getvalue()


@saves_nothing
@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: HttpRequest, project: str) -> HttpResponse:
    """A file that is refused is an ordinary outcome here: the preview says how to put it right."""
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.UPLOAD)
    # A replacement that was ticked in the preview can be unticked there.
    replaces = request.GET.get("replaces")
    context: dict[str, Any] = {
        "project": found,
        "replaced": replaces and upload_of(found, replaces),
        "sent": request.POST,
        "table_options": [(one, request.POST.get(one.name, "")) for one in TABLE_OPTIONS],
        "roles": ROLE_NAMES.items(),
        "most_bytes": settings.LIMITS.upload_bytes,
    }
    if request.method == "POST":
        try:
            receipt = ingest(found, delivery_from(request), dry_run=True)
        except Refusal as refusal:
            columns = refusal.details.get("columns", [])
            context["advice"] = _advice(refusal.message)
            context |= {"refusal": refusal, "asked_option": refusal.details.get("option")}
        else:
            columns = [asdict(column) for column in receipt.reading.columns]
            context |= understood(found, receipt, has_pattern=bool(request.POST.get("pattern")))
            context["warnings"] = [_advice(warning.message) for warning in receipt.warnings]
            for file in context["files"]:
                file["reason"] = _advice(file["reason"])
        context["columns"] = column_rows(request.POST, storable(columns))
        context["has_table_options"] = any(
            value or option.name == context.get("asked_option")
            for option, value in context["table_options"]
        )
    is_fragment = "HX-Request" in request.headers
    return render(request, f"importing/{'preview' if is_fragment else 'import'}.html", context)


@require_POST
def confirm(request: HttpRequest, project: str) -> HttpResponse:
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.UPLOAD)
    receipt = ingest(found, delivery_from(request), sender=visitor.name)
    assert receipt.upload
    message = f"Imported {count(receipt.run_count, 'run')}."
    if receipt.matches.filled:
        updated = count(len(receipt.matches.filled), "stored run")
        message = f"{message} Updated {updated}." if receipt.run_count else f"Updated {updated}."
    elif receipt.duplicate_count:
        message += f" The project already had {count(receipt.duplicate_count, 'run')} of the file."
    return go_to(request, receipt.upload.get_absolute_url(), message)
