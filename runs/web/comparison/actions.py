"""The forms on a comparison's page. None of them changes a figure."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from runs import projects
from runs.access.rights import Right, Visitor, comparison_for, require, rights_of
from runs.compare import lifecycle, previews
from runs.compare.evidence import finished_document
from runs.models import Comparison
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.web.comparison.showing import question_url
from runs.web.outcome import go_to, text_of
from runs.web.stale_forms import changed_values

_LONGEST_TITLE, _LONGEST_NOTES = 200, 100_000


@require_POST
def save(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    preview = comparison_for(visitor, id, or_preview=True)
    title = text_of(request.POST, "title", _LONGEST_TITLE)
    require(visitor, preview.project, Right.EDIT if title else Right.READ)
    admit_comparison(request)
    is_listed = Right.EDIT in rights_of(visitor, preview.project)
    saved = previews.save(preview, visitor.user, title, listed=is_listed)
    message = "Saved. This link always shows these figures."
    if not is_listed:
        message += " Keep it: the project does not list it."
    return go_to(request, saved.get_absolute_url(), message)


@require_POST
def describe(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.EDIT)
    typed = {
        "title": text_of(request.POST, "title", _LONGEST_TITLE),
        "notes": text_of(request.POST, "notes", _LONGEST_NOTES),
    }
    with transaction.atomic():
        current = Comparison.objects.select_for_update().values(*typed).get(pk=comparison.pk)
        lifecycle.describe(comparison, **changed_values(request.POST, typed, current))
    return go_to(request, comparison.get_absolute_url(), "Saved the title and the notes.")


@require_POST
def share(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.EDIT)
    lifecycle.describe(comparison, shared=request.POST.get("shared") == "yes")
    message = "Only those who may see the project can open this link."
    if comparison.shared:
        message = "Anyone with the link can open this comparison, and nothing else of the project."
    return go_to(request, comparison.get_absolute_url(), message)


@require_POST
def pin(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.EDIT)
    if "listed" in request.POST:
        lifecycle.describe(comparison, listed=request.POST["listed"] == "yes")
        message = "The project lists it." if comparison.listed else "Only its link leads to it now."
    else:
        lifecycle.describe(comparison, pinned=request.POST.get("pinned") == "yes")
        message = "Unpinned. The project still lists it." if comparison.listed else "Unpinned."
        if comparison.pinned_at:
            message = "Pinned to the home page and the overview."
    return go_to(request, comparison.get_absolute_url(), message)


@require_POST
def expect(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.EDIT, or_preview=True)
    dimension = request.POST.get("dimension", "")
    if dimension not in {one["dimension"] for one in finished_document(comparison)["environment"]}:
        raise Refusal("invalid", "The runs of this comparison have no such dimension.")
    projects.expect_difference(comparison.project, dimension)
    message = f"New comparisons expect {dimension} to differ. The project's settings undo this."
    return go_to(request, question_url(comparison), message)


@require_POST
def delete(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.OWN)
    lifecycle.delete(comparison)
    return go_to(request, comparison.project.get_absolute_url(), "Deleted the comparison.")
