"""A project's uploads: the list, one upload with its raw text, and its deletion."""

import shlex
from dataclasses import dataclass
from itertools import islice

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of, upload_for
from runs.analysis.wording import count
from runs.catalog import filter_for, page_of, select
from runs.ingest import curation
from runs.ingest.delivery import Delivery, upload_slot
from runs.ingest.undo import Undone, undo_upload
from runs.memory import Budget, decoded_size
from runs.models import Upload
from runs.problems import Refusal
from runs.readers.archives import Allowance, is_packed
from runs.readers.folders import files_in
from runs.readers.sqlite_file import is_sqlite
from runs.readers.tables import is_workbook
from runs.readers.text import decode, lines_of, normalise
from runs.web.addresses import newest_page, runs_url
from runs.web.editing import go_to
from runs.web.frame import in_snapshot
from runs.web.overview import listed_uploads, questions_for
from runs.web.run_table import RunRow, run_table
from runs.web.snippets import python_call, snippets_for

#: A larger upload is unpacked only for someone who asks to see it.
SHOWN_AT_ONCE_BYTES = 2_000_000
_FIRST_LINES, _LAST_LINES, _LINE_LENGTH = 150, 250, 500
_RUNS = 20


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The start of a text and its end, where a tool prints its summary."""

    text: str
    is_whole: bool


def text_of(upload: Upload, path: str = "", lines: list[int] | None = None) -> str:
    """The file, or the one at `path` inside it, from and to these lines. Empty if it is no text."""
    data = upload.parts.select_related("blob").get(name="file").blob.content
    with upload_slot(Delivery(data)):
        try:
            text = _decoded(data, path)
        except Refusal:
            return ""
        if lines:
            return "\n".join(islice(lines_of(text), lines[0] - 1, lines[1]))
        return text.rstrip()


def _decoded(data: bytes, path: str) -> str:
    memory = Budget(settings.LIMITS, len(data))
    if is_packed(data) and not is_workbook(data):
        files = files_in(data, Allowance(settings.LIMITS, memory))
        data = next((file.data for file in files if file.path == path), b"")
    if is_workbook(data) or is_sqlite(data):
        return ""
    memory.check(4 * decoded_size(data))
    return normalise(decode(data), settings.LIMITS)


def excerpt_of(text: str) -> Excerpt | None:
    rest = lines_of(text)
    lines = list(islice(rest, _FIRST_LINES))
    if (left_out := text.count("\n") + 1 - _FIRST_LINES - _LAST_LINES) > 1:
        lines += [f"… {left_out:,} lines are not shown …", *islice(rest, left_out, None)]
    else:
        lines += rest
    shown = "\n".join(
        line if len(line) <= _LINE_LENGTH else f"{line[:_LINE_LENGTH]}…" for line in lines
    )
    return Excerpt(shown, shown == text) if text else None


@require_safe
def upload_list(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(Visitor.of(request), project)
    context = {"project": found, **newest_page(request, listed_uploads(found))}
    call, path = python_call("uploads", "uploads"), f"projects/{found.slug}/uploads/"
    context["snippets"] = snippets_for(request, found, call, path)
    return render(request, "browse/uploads.html", context)


@require_safe
@in_snapshot
def upload_page(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    upload = upload_for(visitor, id)
    project = upload.project
    selection = select(project, [filter_for("upload", id)])
    lines = [RunRow.of_record(record) for record in page_of(selection, limit=_RUNS).records]
    is_shown = upload.size <= SHOWN_AT_ONCE_BYTES and upload.format != "archive"
    call, path = python_call("runs", "runs", upload=id), f"projects/{project.slug}/runs/"
    context = {
        "project": project,
        "upload": upload,
        "may_edit": Right.EDIT in rights_of(visitor, project),
        "command": command_of(upload),
        "labels": sorted({**(upload.meta.get("labels") or {}), **upload.labels}.items()),
        "options": [f"{name}={one}" for name, values in upload.options.items() for one in values],
        "parts": upload.parts.order_by("name").values_list("name", flat=True),
        "run_count": selection.count(),
        "listed_count": len(lines),
        "runs_url": runs_url(project, "upload", id),
        "table": run_table(lines, project.metrics),
        "questions": questions_for(project) if lines else [],
        "output": is_shown and excerpt_of(text_of(upload)),
        "snippets": snippets_for(request, project, call, path, [("upload", id)]),
    }
    return render(request, "browse/upload.html", context)


def command_of(upload: Upload) -> str:
    return shlex.join(upload.meta.get("command") or ())


@require_http_methods(["GET", "HEAD", "POST"])
def delete_upload(request: HttpRequest, id: str) -> HttpResponse:
    """Says which runs the deletion touches, and makes it only if those counts still hold."""
    visitor = Visitor.of(request)
    upload = upload_for(visitor, id, Right.EDIT)
    if request.method != "POST":
        undone = undo_upload(upload, visitor.name, dry_run=True)
        context = {"project": upload.project, "upload": upload, "effect": _effect_of(undone)}
        return render(request, "curate/delete_upload.html", context)
    with transaction.atomic():
        effect = _effect_of(undo_upload(upload, visitor.name))
        if request.POST.get("effect") != effect:
            raise curation.CountChanged(
                "count-changed",
                f"Nothing was deleted, because the effect is now another: {effect}. "
                "Reload the page to confirm that.",
            )
    url = f"{upload.project.get_absolute_url()}uploads/"
    return go_to(request, url, f"Deleted the upload: {effect}.")


def _effect_of(undone: Undone) -> str:
    counts = {
        "deleted": undone.deleted,
        "kept, without what this upload gave": undone.changed,
        "brought back from the upload that it replaced": undone.restored,
    }
    effects = [f"{count(runs, 'run')} {fate}" for fate, runs in counts.items() if runs]
    return ", ".join(effects) or "no run changed"
