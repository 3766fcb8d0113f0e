"""The forms that change stored runs, and the list of changes."""

from dataclasses import dataclass, replace

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of, run_for
from runs.analysis.wording import count
from runs.catalog import RunRecord, page_of, record_of, select
from runs.ingest import curation
from runs.ingest.curation import Edit
from runs.ingest.delivery import parse_labels
from runs.ingest.ledger import Ledger
from runs.models import Project, Run
from runs.problems import NotFound, Notice, Refusal
from runs.web.addresses import ListAddress, filters_of, newest_page
from runs.web.editing import changed_values, go_to, posted_text
from runs.web.frame import in_snapshot
from runs.web.run_table import RunRow, run_table
from runs.web.snippets import python_call, snippets_for

_LONGEST_REASON, _LONGEST_NOTES = 2000, 20_000
_UNCHANGED = "There was nothing to change."
_PAST = {
    "exclude": "Excluded {}. New comparisons leave excluded runs out.",
    "include": "Included {} again.",
    "relabel": "Relabelled {}.",
    "notes": "Saved the notes of {}.",
    "detach": "Detached the snapshot from {}.",
    "delete": "Deleted {}. Sending the same file again brings deleted runs back.",
}
_EXAMPLES = 8


@dataclass(frozen=True, slots=True)
class CurationAction:
    name: str
    #: None deletes.
    edit: Edit | None

    @classmethod
    def of(cls, form: QueryDict) -> "CurationAction":
        name = form.get("action", "")
        if name not in _PAST:
            raise Refusal("invalid", f"The action must be one of: {', '.join(_PAST)}.")
        return cls(name, _edit(name, form))

    def apply(self, target: curation.Target, by: str) -> tuple[str, list[Notice]]:
        """Returns a sentence on what was done, and the warnings."""
        done = curation.change_runs(target, by, self.edit)
        if not done.run_count:
            return _UNCHANGED, done.warnings
        which = "the run" if target.run else count(done.run_count, "run")
        if done.run_count < done.matched_count:
            which = f"{done.run_count:,} of the {done.matched_count:,} runs"
        return _PAST[self.name].format(which), done.warnings

    def apply_to_run(self, run: Run, by: str, form: QueryDict) -> tuple[str, list[Notice]]:
        """Raises `EditConflict` if it would overwrite what was saved after the form was drawn."""
        with transaction.atomic():
            Ledger(run.project).lock()
            if not (now := Run.objects.filter(pk=run.pk).first()):
                raise NotFound("run")
            typed = self._overwritten()
            if typed and not changed_values(form, typed, form_values_of(record_of(now))):
                return _UNCHANGED, []
            edit = self.edit and replace(self.edit, replaces_reason=True)
            return replace(self, edit=edit).apply(curation.Target.of(run), by)

    def _overwritten(self) -> dict[str, str]:
        """Its own `form_values_of`. Labels are merged, so their form overwrites no others."""
        if self.edit and self.edit.notes is not None:
            return {"notes": self.edit.notes}
        if self.edit and self.edit.excluded is not None:
            return {"exclusion": _exclusion(self.edit.excluded, self.edit.reason)}
        return {}


def form_values_of(run: RunRecord) -> dict[str, str]:
    """What the forms of a run's page overwrite."""
    exclusion = _exclusion(run.group.excluded, run.curation.get("reason"))
    return {"notes": run.curation.get("notes", ""), "exclusion": exclusion}


def _exclusion(is_excluded: bool, reason: str | None) -> str:
    return f"Excluded: {reason or 'no reason given'}" if is_excluded else "Included"


def _edit(name: str, form: QueryDict) -> Edit | None:
    match name:
        case "exclude":
            if not (reason := posted_text(form, "reason", _LONGEST_REASON)):
                raise Refusal("invalid", "Give a reason, so that others can judge the exclusion.")
            return Edit(excluded=True, reason=reason)
        case "include":
            return Edit(excluded=False)
        case "relabel":
            lines = [line for line in form.get("labels", "").splitlines() if line.strip()]
            if not lines:
                raise Refusal("bad-label", "Write a label as KEY=VALUE, or KEY= to remove one.")
            return Edit(labels={key: value or None for key, value in parse_labels(lines).items()})
        case "notes":
            return Edit(notes=posted_text(form, "notes", _LONGEST_NOTES))
        case "detach":
            return Edit(detach_snapshot=True)
    return None


@require_POST
def edit_run(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    run = run_for(visitor, id, Right.EDIT)
    action = CurationAction.of(request.POST)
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
        message, warnings = CurationAction.of(request.POST).apply(target, visitor.name)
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
        "table": run_table([RunRow.of_record(record) for record in examples], found.metrics),
    }
    return render(request, "curate/runs.html", context)


@require_safe
def changes(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(Visitor.of(request), project)
    page = newest_page(request, found.changes.defer("run_ids"))
    rows = [(change, _runs(found, *change.filter).url) for change in page["rows"]]
    call, path = python_call("changes", "changes"), f"projects/{found.slug}/changes/"
    page["may_edit"] = Right.EDIT in rights_of(Visitor.of(request), found)
    page |= {"project": found, "rows": rows, "snippets": snippets_for(request, found, call, path)}
    return render(request, "curate/changes.html", page)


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
