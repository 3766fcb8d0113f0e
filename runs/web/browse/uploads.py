"""What was sent to a project, and what became of it."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of, upload_for
from runs.catalog import filter_for, page_of, select
from runs.models import Project, Upload
from runs.web.browse import raw
from runs.web.browse.newest import newest_page
from runs.web.browse.run_facts import runs_url
from runs.web.browse.run_page import command_of
from runs.web.browse.run_table import Line, run_table
from runs.web.overview.questions import questions_for
from runs.web.snapshot import in_snapshot
from runs.web.snippets import python_call, snippets_for

_RUNS = 20


def listed_uploads(project: Project) -> QuerySet[Upload]:
    return project.uploads.defer("files", "options")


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
    lines = [Line.of_record(record) for record in page_of(selection, limit=_RUNS).records]
    is_shown = upload.size <= raw.SHOWN_AT_ONCE_BYTES and upload.format != "archive"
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
        "output": is_shown and raw.excerpt_of(raw.text_of(upload)),
        "snippets": snippets_for(request, project, call, path, [("upload", id)]),
    }
    return render(request, "browse/upload.html", context)
