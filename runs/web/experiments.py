"""The list of a project's experiments, and the page of one. Both keep themselves up to date."""

from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Visitor, project_for
from runs.catalog import select
from runs.compare import lifecycle
from runs.compare.evidence import document_of
from runs.experiments import listing, results
from runs.jsontext import storable
from runs.models import Comparison, Project
from runs.models.experiment import Experiment
from runs.models.snapshot import snapshot
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.reports.page import answer_of
from runs.reports.view import Links, View
from runs.web.addresses import builder_url, cursor_of, with_query
from runs.web.snippets import python_call, snippets_for

_ROWS_PER_PAGE = 50


@require_safe
def experiments(request: HttpRequest, project: str) -> HttpResponse:
    """A name may hold any character, so one experiment's page is this one with `?id` or `?name`.

    A page asks again with `seen`, and gets no content while that is still what it would show.
    """
    found = project_for(Visitor.of(request), project)
    public_id, name, host = (storable(request.GET.get(key, "")) for key in ("id", "name", "host"))
    if public_id or name:
        return _experiment_page(request, listing.find(found, public_id, name))
    if "active" in request.GET:
        context = active_experiments(found, host)
        return _unless_seen(request, "experiments/active.html", context)
    cursor = cursor_of(request)
    rows, following = listing.page_of(found, _ROWS_PER_PAGE, cursor or 0)
    call, path = python_call("experiments", "experiments"), f"projects/{found.slug}/experiments/"
    context = {
        "project": found,
        "rows": rows,
        "seen": _digest(rows),
        "cursor": cursor or 0,
        "first_url": "" if cursor is None else request.path,
        "next_url": "" if following is None else f"{request.path}?cursor={following}",
        "snippets": snippets_for(request, found, call, path),
    }
    return _unless_seen(request, "experiments/list.html", context)


def active_experiments(project: Project, host: str = "") -> dict[str, Any]:
    """What `experiments/active.html` takes."""
    rows = listing.active(project, host)
    return {"project": project, "rows": rows, "host": host, "seen": _digest(rows)}


def _experiment_page(request: HttpRequest, experiment: Experiment) -> HttpResponse:
    project, address = experiment.project, experiment.get_absolute_url()
    with snapshot():
        run_count = select(project, [experiment.filter]).count() if experiment.filter else 0
        seen = _digest([experiment], run_count)
        if request.GET.get("seen") == seen:
            return HttpResponse(status=204)
        failures = results.failures_of(experiment) if run_count else []
        question = results.question_of(experiment) if run_count else None
    context: dict[str, Any] = {
        "project": project,
        "experiment": experiment,
        "run_count": run_count,
        "failures": failures,
        "runs_url": with_query(
            f"{project.get_absolute_url()}runs/", [("filter", experiment.filter)]
        ),
        "poll_url": f"{address}&seen={seen}",
        "builder_url": question and f"{builder_url(project)}?{question.as_query()}",
    }
    comparison = Comparison.objects.filter(pk=experiment.comparison_id or 0).first()
    try:
        if not experiment.permalink:
            # A page that waits names its preview, or each new upload would start the wait again.
            awaited = lifecycle.find_preview(project, storable(request.GET.get("preview", "")))
            admit = partial(admit_comparison, request)
            if awaited:
                comparison = lifecycle.wait_for_preview(awaited)
                context["poll_url"] = address
            else:
                comparison = lifecycle.preview_of(project, question, admit) if question else None
    except Refusal as refusal:
        comparison, context["refusal"] = None, refusal.message
    if comparison and (document := document_of(comparison)):
        links = Links(comparison=comparison.get_absolute_url())
        context["answer"] = answer_of(document, View(), links)
    elif comparison:
        context["is_computing"] = True
        context["poll_url"] = f"{address}&preview={comparison.public_id}"
    return render(request, "experiments/experiment.html", context)


def _unless_seen(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    if request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)
    return render(request, template, context)


def _digest(rows: Iterable[Experiment], *more: object) -> str:
    states = [(one.name, one.state, one.done, one.last_seen_at, one.permalink) for one in rows]
    return blake2b(repr([states, more]).encode(), digest_size=8).hexdigest()
