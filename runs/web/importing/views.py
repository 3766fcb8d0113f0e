from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from runs.access.rights import Right, Visitor, project_for
from runs.analysis.wording import count, listing
from runs.catalog.fields import upload_of
from runs.dimensions import sort_key
from runs.ingest import Receipt, ingest
from runs.ingest.drafts import Draft
from runs.jsontext import storable
from runs.models import Project
from runs.problems import Refusal
from runs.web.browse.columns import in_reading_order
from runs.web.browse.run_table import Line, run_table
from runs.web.double_submit import saves_nothing
from runs.web.importing import form
from runs.web.outcome import go_to

_EXAMPLES, _SURVEYED = 10, 20_000


@saves_nothing
@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: HttpRequest, project: str) -> HttpResponse:
    """A file that is refused is an ordinary outcome here: the preview says how to put it right."""
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.UPLOAD)
    replaces = request.POST.get("replaces") or request.GET.get("replaces")
    context: dict[str, Any] = {
        "project": found,
        "replaced": replaces and upload_of(found, replaces),
        "sent": request.POST,
        "table_options": [(one, request.POST.get(one.name, "")) for one in form.TABLE_OPTIONS],
        "roles": form.ROLE_NAMES.items(),
        "most_bytes": settings.LIMITS.upload_bytes,
    }
    if request.method == "POST":
        try:
            receipt = ingest(found, form.delivery_from(request), dry_run=True)
        except Refusal as refusal:
            columns = refusal.details.get("columns", [])
            context |= {"refusal": refusal, "asked_option": refusal.details.get("option")}
        else:
            columns = [asdict(column) for column in receipt.reading.columns]
            context |= _understood(found, receipt)
        context["columns"] = form.column_rows(request.POST, storable(columns))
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
    receipt = ingest(found, form.delivery_from(request), sender=visitor.name)
    assert receipt.upload
    message = f"Imported {count(receipt.run_count, 'run')}."
    if receipt.duplicate_count:
        message += f" The project already had {count(receipt.duplicate_count, 'run')} of the file."
    return go_to(request, receipt.upload.get_absolute_url(), message)


def _understood(project: Project, receipt: Receipt) -> dict[str, Any]:
    drafts, reading = receipt.drafts[:_SURVEYED], receipt.reading
    lines = [Line.of_draft(draft) for draft in drafts[:_EXAMPLES]]
    return {
        "receipt": receipt,
        "files": storable([asdict(file) for file in reading.files]),
        "dimensions": _values_by_key(drafts),
        "metric_names": sorted({name for draft in drafts for name in draft.metrics}),
        "listed_count": len(lines),
        "table": run_table(lines, {**project.metrics, **reading.declared}),
    }


def _values_by_key(drafts: Sequence[Draft]) -> list[tuple[str, str]]:
    values = defaultdict(set)
    for draft in drafts:
        for key, value in draft.dimensions.items():
            values[key].add(value)
    return [
        (key, storable(listing(sorted(values[key], key=partial(sort_key, key)), 8)))
        for key in in_reading_order(values)
    ]
