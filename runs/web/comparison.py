"""A comparison's permalink, charts and forms, and the list of saved ones."""

from dataclasses import replace
from functools import lru_cache
from html import escape
from typing import Any

import orjson
from csp.decorators import csp_replace
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_POST, require_safe

from runs import projects
from runs.access.rights import Right, Visitor, comparison_for, project_for, require, rights_of
from runs.analysis.geomeans import parse_document
from runs.analysis.wording import title_of
from runs.compare import lifecycle
from runs.compare.evidence import finished_document
from runs.compare.procedure import stored_procedure
from runs.compare.profiles import may_see_profiles
from runs.compare.spec import read_spec
from runs.compare.switched import asked_against, seen_against
from runs.models import Comparison
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.reports.charts.comparison import figure_of
from runs.reports.page import answer_of, body_of
from runs.reports.view import Links, View, builder_query
from runs.web.addresses import builder_url, newest_page
from runs.web.cards import cards_of
from runs.web.editing import changed_values, go_to, posted_text
from runs.web.figures import figure_response
from runs.web.frame import site_url
from runs.web.snippets import python_call, snippets_for

#: The pages of documents up to this size are kept, which bounds the memory that they take.
_KEPT_BYTES = 500_000
_EXPORTS = {"csv": "CSV", "md": "Markdown", "txt": "Aligned text", "html": "One HTML file"}
_EXPORTS |= {"svg": "Picture of the grid (SVG)"}
_FRAME = '<iframe src="{}" title="{}" width="100%" height="640" style="border: 0"></iframe>'
_LONGEST_TITLE, _LONGEST_NOTES = 200, 100_000


def question_url(comparison: Comparison) -> str:
    """The builder, asking the same of today's runs."""
    return f"{builder_url(comparison.project)}?{builder_query(lifecycle.spec_of(comparison))}"


def as_requested(request: HttpRequest, comparison: Comparison) -> tuple[Comparison, Links]:
    """With the one of its two documents that the address names, and links that keep to it."""
    seen = seen_against(comparison, against := request.GET.get("against", ""))
    links = Links(
        comparison=comparison.get_absolute_url(),
        asked_against=asked_against(comparison),
        switched_to="" if seen is comparison else against,
    )
    return seen, replace(links, page=links.under(""))


def shown(comparison: Comparison, view: View, links: Links, rights: Right) -> dict[str, Any]:
    """What `comparison/result.html` takes."""
    builder = builder_url(comparison.project) if Right.READ in rights else ""
    may_edit = Right.EDIT in rights
    context: dict[str, Any] = {"comparison": comparison, "may_edit": may_edit}
    if may_see_profiles(comparison, rights):
        context["profiled"] = comparison.profiled_cells
    if comparison.document is None:
        return context | {"question_url": builder and question_url(comparison)}
    links = replace(links, builder=builder, may_acknowledge=may_edit)
    render = _kept if len(comparison.document) <= _KEPT_BYTES else _rendered
    frozen, request = bytes(comparison.document), orjson.dumps(comparison.request)
    return context | render(comparison.public_id, frozen, request, view, links)


def _rendered(id: str, frozen: bytes, request: bytes, view: View, links: Links) -> dict[str, Any]:
    """It depends on its arguments and on what is frozen, so what is kept can be neither stale nor
    another's. Only those who may read the project have a builder, or see the procedure."""
    document = parse_document(frozen)
    question = lifecycle.as_answered(read_spec(orjson.loads(request)), document)
    question = replace(question, against=document["spec"]["against"])
    body = body_of(
        document,
        view,
        replace(links, question=question) if links.builder else links,
        lambda metric, chart: links.under(f"/charts/{chart.name}.json", metric=metric),
        stored_procedure(id) if links.builder else None,
        may_see_procedure=bool(links.builder),
    )
    answered = read_spec(document["spec"])
    return {"body": body, "question_url": links.ask(question), "answered": answered}


_kept = lru_cache(maxsize=32)(_rendered)


@require_safe
def permalink(request: HttpRequest, id: str) -> HttpResponse:
    visitor, view = Visitor.of(request), View.from_query(request.GET)
    comparison = comparison_for(visitor, id)
    seen, links = as_requested(request, comparison)
    project, page = comparison.project, links.page
    rights = rights_of(visitor, project)
    is_member = Right.READ in rights
    title, url = title_of(comparison.title, comparison.request["by"]), site_url(request) + page
    call = python_call("comparison", "comparison", site_url(request) + links.comparison)
    embed = view.address(site_url(request) + links.under("/embed/"))
    context = {
        **shown(seen, view, links, rights),
        "project": project if is_member else None,
        "title": title,
        "url": view.address(url),
        "poll_url": view.address(page),
        "is_outdated": lifecycle.is_outdated(comparison),
        "is_open": comparison.shared or project.is_public,
        "may_own": Right.OWN in rights,
        "exports": _EXPORTS.items(),
        "switched_to": links.switched_to,
        "frame": _FRAME.format(escape(embed), escape(title)),
        "snippets": snippets_for(
            request, project if is_member else None, call, f"comparisons/{id}/"
        ),
    }
    return render(request, "comparison/permalink.html", context)


@require_safe
def without_slash(request: HttpRequest, id: str) -> HttpResponse:
    _, links = as_requested(request, comparison_for(Visitor.of(request), id))
    return redirect(View.from_query(request.GET).address(links.page))


@require_safe
@xframe_options_exempt
@csp_replace({"frame-ancestors": None})  # type: ignore[arg-type]
def embedded(request: HttpRequest, id: str) -> HttpResponse:
    """Any site may frame it, so it shows only what someone who has not signed in may see."""
    comparison = comparison_for(Visitor(), id)
    seen, links = as_requested(request, comparison)
    context = {
        "comparison": comparison,
        "title": title_of(comparison.title, comparison.request["by"]),
        "is_outdated": lifecycle.is_outdated(comparison),
        "page": links.page,
        "answer": answer_of(finished_document(seen), View.from_query(request.GET), Links()),
    }
    return render(None, "comparison/embedded.html", context)


@require_safe
@gzip_page
def chart(request: HttpRequest, id: str, name: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, or_preview=True)
    seen, links = as_requested(request, comparison)
    figure = figure_of(
        finished_document(seen),
        name,
        request.GET.get("metric", ""),
        is_narrow="narrow" in request.GET,
        link=links.cell,
    )
    return figure_response(figure)


@require_safe
def saved(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(Visitor.of(request), project)
    page = newest_page(request, lifecycle.listed_comparisons(found))
    call, path = python_call("saved", "comparisons"), f"projects/{found.slug}/comparisons/"
    context = {
        **page,
        "project": found,
        "comparisons": cards_of(page["rows"]),
        "snippets": snippets_for(request, found, call, path),
    }
    return render(request, "comparison/saved.html", context)


@require_POST
def save(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    preview = comparison_for(visitor, id, or_preview=True)
    title = posted_text(request.POST, "title", _LONGEST_TITLE)
    require(visitor, preview.project, Right.EDIT if title else Right.READ)
    admit_comparison(request)
    is_listed = Right.EDIT in rights_of(visitor, preview.project)
    saved = lifecycle.save_preview(preview, visitor.user, title, listed=is_listed)
    message = "Saved. This link always shows these figures."
    if not is_listed:
        message += " Keep it: the project does not list it."
    return go_to(request, saved.get_absolute_url(), message)


@require_POST
def describe(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.EDIT)
    typed = {
        "title": posted_text(request.POST, "title", _LONGEST_TITLE),
        "notes": posted_text(request.POST, "notes", _LONGEST_NOTES),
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
