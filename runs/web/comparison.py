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
from django.views.decorators.http import require_POST, require_safe

from runs import projects
from runs.access.rights import Right, Visitor, comparison_for, project_for, require, rights_of
from runs.analysis.geomeans import parse_document
from runs.analysis.wording import title_of
from runs.compare import lifecycle
from runs.compare.evidence import finished_document
from runs.compare.spec import read_spec
from runs.models import Comparison
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.reports.charts.comparison import figure_of
from runs.reports.page import answer_of, body_of
from runs.reports.view import Links, View, builder_query
from runs.web.addresses import builder_url, newest_page, with_query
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


def shown(comparison: Comparison, view: View, page: str, rights: Right) -> dict[str, Any]:
    """What `comparison/result.html` takes. `page` is the address that the view is added to."""
    builder = builder_url(comparison.project) if Right.READ in rights else ""
    may_edit = Right.EDIT in rights
    context: dict[str, Any] = {"comparison": comparison, "may_edit": may_edit}
    if comparison.document is None:
        return context | {"question_url": builder and question_url(comparison)}
    links = Links(page, comparison.get_absolute_url(), builder, may_acknowledge=may_edit)
    render = _kept if len(comparison.document) <= _KEPT_BYTES else _rendered
    return context | render(
        bytes(comparison.document), orjson.dumps(comparison.request), view, links
    )


def _rendered(frozen: bytes, request: bytes, view: View, links: Links) -> dict[str, Any]:
    """It depends on its arguments alone, so what is kept can be neither stale nor another's."""
    document = parse_document(frozen)
    question = lifecycle.as_answered(read_spec(orjson.loads(request)), document)
    body = body_of(
        document,
        view,
        replace(links, question=question) if links.builder else links,
        lambda metric, chart: with_query(
            f"{links.comparison}/charts/{chart.name}.json", [("metric", metric)]
        ),
    )
    answered = read_spec(document["spec"])
    return {"body": body, "question_url": links.ask(question), "answered": answered}


_kept = lru_cache(maxsize=32)(_rendered)


@require_safe
def permalink(request: HttpRequest, id: str) -> HttpResponse:
    visitor, view = Visitor.of(request), View.from_query(request.GET)
    comparison = comparison_for(visitor, id)
    project, page = comparison.project, comparison.get_absolute_url()
    rights = rights_of(visitor, project)
    is_member = Right.READ in rights
    title, url = title_of(comparison.title, comparison.request["by"]), site_url(request) + page
    call = python_call("comparison", "comparison", url)
    context = {
        **shown(comparison, view, page, rights),
        "project": project if is_member else None,
        "title": title,
        "url": view.address(url),
        "poll_url": view.address(page),
        "is_outdated": lifecycle.is_outdated(comparison),
        "is_open": comparison.shared or project.is_public,
        "may_own": Right.OWN in rights,
        "exports": _EXPORTS.items(),
        "frame": _FRAME.format(escape(view.address(f"{url}/embed/")), escape(title)),
        "snippets": snippets_for(
            request, project if is_member else None, call, f"comparisons/{id}/"
        ),
    }
    return render(request, "comparison/permalink.html", context)


@require_safe
def without_slash(request: HttpRequest, id: str) -> HttpResponse:
    page = comparison_for(Visitor.of(request), id).get_absolute_url()
    return redirect(with_query(page, View.from_query(request.GET).pairs()))


@require_safe
@xframe_options_exempt
@csp_replace({"frame-ancestors": None})  # type: ignore[arg-type]
def embedded(request: HttpRequest, id: str) -> HttpResponse:
    """Any site may frame it, so it shows only what someone who has not signed in may see."""
    comparison = comparison_for(Visitor(), id)
    context = {
        "comparison": comparison,
        "title": title_of(comparison.title, comparison.request["by"]),
        "is_outdated": lifecycle.is_outdated(comparison),
        "answer": answer_of(finished_document(comparison), View.from_query(request.GET), Links()),
    }
    return render(None, "comparison/embedded.html", context)


@require_safe
def chart(request: HttpRequest, id: str, name: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, or_preview=True)
    figure = figure_of(
        finished_document(comparison),
        name,
        request.GET.get("metric", ""),
        is_narrow="narrow" in request.GET,
        link=Links(comparison=comparison.get_absolute_url()).cell,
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
