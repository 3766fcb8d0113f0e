from html import escape

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, comparison_for, project_for, rights_of
from runs.analysis.wording import title_of
from runs.compare import lifecycle
from runs.compare.evidence import finished_document
from runs.reports.body import answer_of
from runs.reports.charts.comparison import figure_of
from runs.reports.view import Links, View
from runs.web.browse.newest import newest_page
from runs.web.comparison.showing import shown
from runs.web.figures import figure_response
from runs.web.frame import site_url
from runs.web.snippets import python_call, snippets_for, with_query

_EXPORTS = {"csv": "CSV", "md": "Markdown", "txt": "Aligned text", "html": "One HTML file"}
_FRAME = '<iframe src="{}" title="{}" width="100%" height="640" style="border: 0"></iframe>'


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
def embedded(request: HttpRequest, id: str) -> HttpResponse:
    """Any site may frame it, so it shows only what someone who has not signed in may see."""
    comparison = comparison_for(Visitor(), id)
    context = {
        "comparison": comparison,
        "title": title_of(comparison.title, comparison.request["by"]),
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
    titled = [(one, title_of(one.title, one.request["by"])) for one in page["rows"]]
    call, path = python_call("saved", "comparisons"), f"projects/{found.slug}/comparisons/"
    context = {
        **page,
        "project": found,
        "comparisons": titled,
        "snippets": snippets_for(request, found, call, path),
    }
    return render(request, "comparison/saved.html", context)
