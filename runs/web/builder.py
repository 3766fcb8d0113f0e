"""The comparison builder. Its address holds the whole question and the view."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import push_url

from runs.access.rights import Right, Visitor, project_for, rights_of
from runs.analysis.spec import FIELDS, Spec
from runs.analysis.wording import listing, percent, variant_name
from runs.catalog import select
from runs.compare import lifecycle
from runs.compare.spec import check_spec, read_spec_query, variants_beyond
from runs.history.spec import TIME
from runs.jsontext import storable
from runs.models import Comparison, Project
from runs.models.snapshot import snapshot
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.reports.view import Links, View, builder_query
from runs.web import default_baseline, question_form
from runs.web.addresses import builder_url, filters_of, with_query
from runs.web.comparison import shown
from runs.web.overview import questions_for
from runs.web.question_form import FormChoices, Picker, baseline_list, options_of
from runs.web.run_table import varies
from runs.web.snippets import python_call, snippets_for
from runs.web.value_lists import FormOption

_MOST_FACTORS = 3
#: A page of more variants than this takes seconds and megabytes, and nobody can read it.
_MOST_VARIANTS = 1000
#: What a lone variant is named after: the first of these in which all its runs agree.
_SHARED_KEYS = ("db", "host", "tool", "workload")
_TESTS = {"auto": "auto", "welch": "Welch", "paired": "paired"}


@require_safe
def builder(request: HttpRequest, project: str) -> HttpResponse:
    visitor, view = Visitor.of(request), View.from_query(request.GET)
    found = project_for(visitor, project)
    rights, is_form = rights_of(visitor, found), question_form.is_from_form(request.GET)
    spec = _spec(request)
    if defaults := default_baseline.defaults_in(request.GET, spec):
        spec = default_baseline.with_defaults(found, spec, defaults)
    carried = default_baseline.query_of(defaults)
    page = f"{builder_url(found)}?{builder_query(spec)}".rstrip("?")
    has_no_metric = question_form.has_no_metric(request.GET)
    if is_form and "HX-Request" not in request.headers and not has_no_metric:
        return redirect(with_query(view.address(page), carried))
    context: dict[str, Any] = {"project": found, "may_edit": Right.EDIT in rights}
    status, answered = 200, spec
    try:
        if spec.by and has_no_metric:
            context["prompt"] = "Tick a metric to compare."
        elif spec.by and (variants := variants_beyond(found, spec, _MOST_VARIANTS)):
            check_spec(found, spec)
            context["prompt"] = (
                f"These runs have {variants:,} variants of {listing(spec.by)}, and this page "
                f"compares up to {_MOST_VARIANTS:,}. Choose some under “Only”, or see them all "
                "in History."
            )
        elif spec.by:
            preview = _preview(request, found, spec)
            context |= shown(
                preview, view, Links(page, preview.get_absolute_url()), rights
            ) | _snippets(request, found, spec)
            context["poll_url"] = with_query(
                view.address(page), [*carried, ("preview", preview.public_id)]
            )
            answered = context.get("answered", spec)
            context["baseline_notice"] = default_baseline.change_notice(defaults, answered)
        else:
            context["questions"] = questions_for(found, spec.filter)
            if not context["questions"] and (alone := _one_variant(found, spec)):
                preview = _preview(request, found, alone)
                context |= shown(preview, view, Links(page, preview.get_absolute_url()), rights)
                context["poll_url"] = with_query(
                    view.address(page), [("preview", preview.public_id)]
                )
    except Refusal as refusal:
        # The form stays, so that the question can be put right.
        is_awaited = "preview" in request.GET and "HX-Request" in request.headers
        context["refusal"] = refusal.message
        status = 200 if is_form or is_awaited else refusal.status
        if is_form and refusal.code == "unknown-baseline":
            context["prompt"] = (
                f"The baseline, {variant_name(spec.baseline)}, has no run to compare among those "
                "chosen. Include it under “Only”, or choose another baseline."
            )
    context |= _form(found, spec, answered, view, request.GET)
    context["baseline_fields"] = default_baseline.hidden_fields(
        spec, defaults, context["baselines"]
    )
    response = render(request, "builder/compare.html", context, status=status)
    return push_url(response, view.address(page)) if is_form else response


def _spec(request: HttpRequest) -> Spec:
    """Its `by` is empty while nothing has been chosen to compare."""
    query = {name: values for name, values in request.GET.lists() if name in FIELDS}
    filters = filters_of(request.GET)
    if question_form.is_from_form(request.GET):
        query = question_form.comparison_query(request.GET)
        filters = tuple(query["filter"])
    if not any(query.get("test", ())) and not any(query.get("pair_by", ())):
        query["test"] = ["auto"]
    return read_spec_query(query) if any(query.get("by", ())) else Spec((), filter=filters)


@snapshot()
def _one_variant(project: Project, spec: Spec) -> Spec | None:
    """For runs that differ in concurrency but have no variants: the question that draws them."""
    facets = {facet.key: facet for facet in select(project, spec.filter).facets(limit=1)}
    if "threads" not in facets or facets["threads"].value_count < 2:
        return None
    shared = (key for key in _SHARED_KEYS if key in facets and not varies(facets[key]))
    key = next(shared, None)
    return replace(spec, by=(key,), test="auto") if key else None


def _preview(request: HttpRequest, project: Project, spec: Spec) -> Comparison:
    # A page that waits names its preview, or each new upload would start the wait again.
    if (awaited := request.GET.get("preview")) and (
        preview := lifecycle.find_preview(project, storable(awaited))
    ):
        return lifecycle.wait_for_preview(preview)
    return lifecycle.preview_of(project, spec, partial(admit_comparison, request))


@snapshot()
def _form(
    project: Project, spec: Spec, answered: Spec, view: View, form: QueryDict
) -> dict[str, Any]:
    selection = select(project, spec.filter)
    offer = FormChoices.of(selection, form)
    free = {key: note for key, note in offer.dimensions.items() if key not in spec.by}
    factors = [options_of(free | {key: offer.dimensions.get(key, "")}, [key]) for key in spec.by]
    if len(spec.by) < _MOST_FACTORS and (free or not spec.by):
        factors.append(options_of(free, ()))
    address = builder_url(project)
    metrics = () if question_form.has_no_metric(form) else spec.metric or None

    def without(text: str) -> str:
        others = tuple(one for one in spec.filter if one != text)
        rest = replace(spec, filter=others, baseline=answered.baseline)
        return view.address(f"{address}?{builder_query(rest)}")

    return {
        "spec": spec,
        "offer": offer,
        "factors": factors,
        "baselines": [baseline_list(selection, k, form, answered.baseline.get(k)) for k in spec.by],
        "pickers": [
            Picker.of("metric", "Metric", offer.metrics, metrics, answered.metric),
            Picker.of("rows", "Rows", free, spec.rows, answered.rows or ()),
            Picker.of("columns", "Columns", free, spec.columns, answered.columns or ()),
        ],
        "subtotals": options_of(free, [spec.subtotal] if spec.subtotal else []),
        "tests": [FormOption(name, text, "", name == spec.test) for name, text in _TESTS.items()],
        "method": _method(spec),
        "build_keys": options_of(free, [spec.over] if spec.over and spec.over != TIME else []),
        "filters": [(text, without(text)) for text in spec.filter],
        "view_pairs": view.pairs(),
        "reset_url": with_query(address, [("by", key) for key in spec.by]),
    }


def _method(spec: Spec) -> str:
    parts = (
        _TESTS[spec.test],
        spec.last and f"last {spec.last}",
        spec.noise and f"noise {percent(spec.noise)}",
        spec.warmup_s is not None and "steady state",
    )
    return ", ".join(part for part in parts if isinstance(part, str))


def _snippets(request: HttpRequest, project: Project, spec: Spec) -> dict[str, Any]:
    defaults = Spec(()).as_json()
    body = {key: value for key, value in spec.as_json().items() if value != dict(defaults)[key]}
    call, path = (
        python_call("comparison", "compare", **body),
        f"projects/{project.slug}/comparisons/",
    )
    return {"snippets": snippets_for(request, project, call, path, body=body)}
