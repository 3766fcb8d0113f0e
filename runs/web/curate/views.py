from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of, run_for, upload_for
from runs.analysis.wording import count
from runs.catalog import page_of, select
from runs.ingest import curation
from runs.ingest.undo import Undone, undo_upload
from runs.models import Project
from runs.problems import Notice, Refusal
from runs.web.browse.address import ListAddress, filters_of
from runs.web.browse.newest import newest_page
from runs.web.browse.run_table import Line, run_table
from runs.web.curate.actions import Action
from runs.web.outcome import go_to
from runs.web.snapshot import in_snapshot
from runs.web.snippets import python_call, snippets_for

_EXAMPLES = 8


@require_POST
def edit_run(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    run = run_for(visitor, id, Right.EDIT)
    action = Action.of(request.POST)
    url = run.get_absolute_url() if action.edit else _runs(run.project).url
    return _report(request, url, *action.apply_to_run(run, visitor.name, request.POST))


@require_http_methods(["GET", "HEAD", "POST"])
def edit_runs(request: HttpRequest, project: str) -> HttpResponse:
    """Shows which runs the filters match, and changes them only if that count still holds."""
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.EDIT)
    address = _runs(found, *filters_of(request.GET))
    if request.method == "POST":
        target = curation.Target(found, address.filters, expected_count=_expected_count(request))
        message, warnings = Action.of(request.POST).apply(target, visitor.name)
        is_emptied = not select(found, address.filters).count()
        return _report(request, address.path if is_emptied else address.url, message, warnings)
    return _preview(request, found=found, address=address)


@in_snapshot
def _preview(request: HttpRequest, found: Project, address: ListAddress) -> HttpResponse:
    selection = select(found, address.filters)
    examples = page_of(selection, limit=_EXAMPLES, newest_first=True).records
    states = {facet.key: dict(facet.values) for facet in selection.state_facets()}
    context = {
        "project": found,
        "address": address,
        "run_count": selection.count(),
        "excluded_count": states["excluded"].get("true", 0),
        "listed_count": len(examples),
        "table": run_table([Line.of_record(record) for record in examples], found.metrics),
    }
    return render(request, "curate/runs.html", context)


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


@require_safe
def changes(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(Visitor.of(request), project)
    page = newest_page(request, found.changes.defer("run_ids"))
    rows = [(change, _runs(found, *change.filter).url) for change in page["rows"]]
    call, path = python_call("changes", "changes"), f"projects/{found.slug}/changes/"
    page["may_edit"] = Right.EDIT in rights_of(Visitor.of(request), found)
    page |= {"project": found, "rows": rows, "snippets": snippets_for(request, found, call, path)}
    return render(request, "curate/changes.html", page)


def _effect_of(undone: Undone) -> str:
    counts = {
        "deleted": undone.deleted,
        "kept, without what this upload gave": undone.changed,
        "brought back from the upload that it replaced": undone.restored,
    }
    effects = [f"{count(runs, 'run')} {fate}" for fate, runs in counts.items() if runs]
    return ", ".join(effects) or "no run changed"


def _report(request: HttpRequest, url: str, message: str, warnings: list[Notice]) -> HttpResponse:
    response = go_to(request, url, message)
    for warning in warnings:
        messages.warning(request, warning.message)
    return response


def _runs(project: Project, *filters: str) -> ListAddress:
    return ListAddress(f"{project.get_absolute_url()}runs/", filters)


def _expected_count(request: HttpRequest) -> int:
    try:
        return int(request.POST.get("expected_count", ""))
    except ValueError:
        message = "The form lacks the count that its preview showed. Reload the page."
        raise Refusal("invalid", message) from None
