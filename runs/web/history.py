"""A metric over time, or over an ordered dimension, with its steps and drifts."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import push_url

from runs.access.rights import Visitor, project_for
from runs.catalog import select
from runs.history import jobs
from runs.history.document import History
from runs.history.spec import PARAMETERS, TIME, HistorySpec, read_history_spec
from runs.models.snapshot import snapshot
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.reports.charts.runs import history_figure
from runs.web import question_form
from runs.web.addresses import with_query
from runs.web.figures import figure_text
from runs.web.question_form import FormChoices, Picker, options_of
from runs.web.snippets import python_call, snippets_for

_SERIES = 24
#: The newest so many changes are listed before the others are asked for.
_CHANGES = 12
PAGE_WAIT_S = 2.0


@require_safe
def history(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(Visitor.of(request), project)
    is_form = question_form.is_from_form(request.GET)
    query = {name: values for name, values in request.GET.lists() if name in PARAMETERS}
    if is_form:
        query = question_form.history_query(request.GET)
    pairs = [(name, value) for name, values in query.items() for value in values]
    if is_form and "HX-Request" not in request.headers:
        return redirect(with_query(request.path, pairs))
    spec = read_history_spec(query)
    with snapshot():
        offer = FormChoices.of(select(found, spec.filter), request.GET)
    context: dict[str, Any] = {"project": found}
    answer, status = None, 200
    try:
        job = jobs.start(found, spec, lambda: admit_comparison(request), request.GET.get("job", ""))
        page = spec if "limit" in query else replace(spec, limit=_SERIES)
        if answer := jobs.wait(job, page, PAGE_WAIT_S):
            context |= _outcome(answer, page, request.path, pairs)
        else:
            context["poll_url"] = with_query(request.path, [*pairs, ("job", job.key)])
    except Refusal as refusal:
        is_swapped = is_form or "HX-Request" in request.headers
        context["refusal"], status = refusal.message, 200 if is_swapped else refusal.status
    context |= _form(offer, spec, answer)
    context["filters"] = [
        (text, with_query(request.path, [one for one in pairs if one != ("filter", text)]))
        for text in spec.filter
    ]
    context["snippets"] = snippets_for(
        request, found, _call(spec), f"projects/{found.slug}/history/", pairs
    )
    response = render(request, "builder/history.html", context, status=status)
    return push_url(response, with_query(request.path, pairs)) if is_form else response


def _outcome(
    answer: History, page: HistorySpec, path: str, pairs: list[tuple[str, str]]
) -> dict[str, Any]:
    def url_from(offset: int) -> str:
        kept = [pair for pair in pairs if pair[0] != "offset"]
        return with_query(path, [*kept, ("offset", str(offset))] if offset > 0 else kept)

    end = page.offset + len(answer["series"])
    return {
        "history": answer,
        "warnings": [one for one in answer["warnings"] if one["code"] != "more-series"],
        "changes": answer["changes"][:_CHANGES],
        "earlier_changes": answer["changes"][_CHANGES:],
        "charts": [(one, figure_text(history_figure(answer, one))) for one in answer["series"]],
        "shown": (page.offset + 1, end),
        "previous_url": url_from(min(answer["series_count"], page.offset) - page.limit)
        if page.offset
        else "",
        "next_url": url_from(end) if end < answer["series_count"] else "",
    }


def _form(offer: FormChoices, spec: HistorySpec, answer: History | None) -> dict[str, Any]:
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
