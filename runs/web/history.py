"""A metric over time, or over an ordered dimension, with its change points."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import push_url

from runs.access.rights import Visitor, project_for
from runs.catalog import select
from runs.history.document import History
from runs.history.spec import PARAMETERS, TIME, HistorySpec, read_history_spec
from runs.models import Project
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.reports.charts.runs import history_figure
from runs.web import question_form
from runs.web.addresses import with_query
from runs.web.figures import figure_text
from runs.web.frame import in_snapshot
from runs.web.question_form import FormChoices, Picker, options_of
from runs.web.snippets import python_call, snippets_for

_SERIES = 24


@require_safe
@in_snapshot
def history(request: HttpRequest, project: str) -> HttpResponse:
    # Imported here because ruptures takes a second, which no other request should pay.
    from runs.history.build import history_of

    found = project_for(Visitor.of(request), project)
    is_form = question_form.is_from_form(request.GET)
    query = {name: values for name, values in request.GET.lists() if name in PARAMETERS}
    if is_form:
        query = question_form.history_query(request.GET)
    pairs = [(name, value) for name, values in query.items() for value in values]
    if is_form and "HX-Request" not in request.headers:
        return redirect(with_query(request.path, pairs))
    spec = read_history_spec(query)
    context: dict[str, Any] = {"project": found}
    answer, status = None, 200
    try:
        admit_comparison(request)
        answer = history_of(found, spec if "limit" in query else replace(spec, limit=_SERIES))
        context["history"] = answer
        context["charts"] = [(s, figure_text(history_figure(answer, s))) for s in answer["series"]]
    except Refusal as refusal:
        context["refusal"], status = refusal.message, 200 if is_form else refusal.status
    context |= _form(found, spec, answer)
    context["filters"] = [
        (text, with_query(request.path, [one for one in pairs if one != ("filter", text)]))
        for text in spec.filter
    ]
    context["snippets"] = snippets_for(
        request, found, _call(spec), f"projects/{found.slug}/history/", pairs
    )
    response = render(request, "builder/history.html", context, status=status)
    return push_url(response, with_query(request.path, pairs)) if is_form else response


def _form(project: Project, spec: HistorySpec, answer: History | None) -> dict[str, Any]:
    offer = FormChoices.of(select(project, spec.filter))
    metric = answer["metric"]["name"] if answer else spec.metric
    free = {key: note for key, note in offer.dimensions.items() if key != spec.over}
    return {
        "spec": spec,
        "offer": offer,
        "metrics": options_of(offer.metrics, [metric] if metric else []),
        "axes": options_of({TIME: "", **offer.dimensions}, [spec.over]),
        "picker": Picker.of(
            "split", "A series for each", free, spec.split, answer["split"] if answer else ()
        ),
    }


def _call(spec: HistorySpec) -> str:
    given = {
        name: list(value) if isinstance(value, tuple) else value
        for name in PARAMETERS
        if (value := getattr(spec, name)) != getattr(HistorySpec(), name)
    }
    return python_call("history", "history", **given)
