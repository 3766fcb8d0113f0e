"""The form of the builder and of history: its controls, and the query string for what it sent.

A form arrives with one control just changed, so the others may no longer fit it: a baseline of
the dimension compared before, or a row that has become a column. Those are dropped. A baseline
that was chosen is kept even if the filters leave it out, since another would change every sign.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Visitor, project_for
from runs.analysis.wording import count
from runs.catalog import Facet, Selection, filter_for, select
from runs.jsontext import storable
from runs.web.addresses import filters_of
from runs.web.frame import in_snapshot
from runs.web.run_table import in_reading_order, varies
from runs.web.value_lists import (
    BASELINE,
    MOST_VALUES,
    PICK,
    FormOption,
    ValueList,
    chosen_in,
    offered,
    offered_facet,
    own_facet,
    search_in,
)

_AS_SENT = (
    "alpha",
    "margin",
    "test",
    "sample",
    "subtotal",
    "warmup_s",
    "syscalls_per_s",
    "sequential",
)
Query = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Picker:
    """Several choices at once. Those chosen come first, in their order."""

    name: str
    label: str
    options: list[FormOption]
    #: Nothing was asked for, and what is ticked is what the default came to.
    is_automatic: bool

    @classmethod
    def of(
        cls,
        name: str,
        label: str,
        notes: Mapping[str, str],
        asked: Sequence[str] | None,
        answered: Sequence[str] = (),
    ) -> "Picker":
        chosen = answered if asked is None else asked
        return cls(name, label, options_of(notes, chosen), asked is None)

    @property
    def chosen(self) -> list[str]:
        return [option.value for option in self.options if option.is_chosen]

    @property
    def summary(self) -> str:
        return ", ".join(self.chosen) or ("automatic" if self.is_automatic else "none")


@dataclass(frozen=True, slots=True)
class FormChoices:
    """What the selected runs let a person choose."""

    run_count: int
    #: The dimensions that vary and the metrics, each with a count to show beside it.
    dimensions: dict[str, str]
    metrics: dict[str, str]
    value_lists: list[ValueList]
    #: The filters that no tick box stands for.
    typed_filters: list[str]

    @classmethod
    def of(cls, selection: Selection, form: QueryDict) -> "FormChoices":
        """`form` has what is typed in the search boxes."""
        facets = selection.facets(MOST_VALUES)
        wider, chosen = offered(selection, facets), chosen_in(selection)
        own = {facet.key: facet for facet in facets}
        if "experiment" in wider:
            own["experiment"] = wider["experiment"]
        keys = in_reading_order(wider.keys() - {"status", "excluded"})
        listed = [key for key in keys if varies(wider[key]) or key in chosen]
        ticked = {chosen[key].text for key in listed if key in chosen}
        return cls(
            selection.count(),
            {k: count(own[k].value_count, "value") for k in keys if k in own and varies(own[k])},
            {name: count(runs, "run") for name, runs in sorted(selection.metric_counts().items())},
            [_pick_list(selection, key, form, wider[key]) for key in listed],
            [one.text for one in selection.filters if one.text not in ticked],
        )


def options_of(notes: Mapping[str, str], chosen: Sequence[str]) -> list[FormOption]:
    names = dict.fromkeys([*chosen, *notes])
    return [FormOption(name, name, notes.get(name, ""), name in chosen) for name in names]


def baseline_list(selection: Selection, key: str, form: QueryDict, chosen: str | None) -> ValueList:
    search, kept = search_in(form, BASELINE, key), [] if chosen is None else [chosen]
    facet = own_facet(selection, key, search, kept)
    if search and facet.value_count <= MOST_VALUES:  # Filters have since made the list short.
        facet, search = own_facet(selection, key, ""), ""
    return ValueList.of(BASELINE, facet, kept, search)


def _pick_list(
    selection: Selection, key: str, form: QueryDict, facet: Facet | None = None
) -> ValueList:
    """`facet` is what is offered when nothing is searched for."""
    search, chosen = search_in(form, PICK, key), chosen_in(selection).get(key)
    if search or not facet:
        facet = offered_facet(selection, key, search)
    return ValueList.of(PICK, facet, chosen.values if chosen else (), search)


@require_safe
@in_snapshot
def searched_values(request: HttpRequest, project: str) -> HttpResponse:
    """One list of the form again, for what is typed in its search box. It is sent the form."""
    form, key = request.GET, storable(request.GET.get("key", ""))
    selection = select(project_for(Visitor.of(request), project), _picked_filters(form))
    if form.get("control") == BASELINE:
        chosen = dict(storable(one).partition("=")[::2] for one in form.getlist(BASELINE))
        found = baseline_list(selection, key, form, chosen.get(key))
    else:
        found = _pick_list(selection, key, form)
    return render(request, "builder/values.html", {"list": found})


def is_from_form(query: QueryDict) -> bool:
    return "form" in query


def comparison_query(form: QueryDict) -> Query:
    by = list(dict.fromkeys(filter(None, form.getlist("by"))))
    query = {name: form.getlist(name) for name in _AS_SENT if form.get(name)}
    query |= {"by": by, "filter": _picked_filters(form)}
    for name, other in (("rows", "columns"), ("columns", "rows")):
        moved = set(form.getlist(other)) - set(form.getlist(f"shown_{other}"))
        if (ticked := _ticked(form, name)) is not None:
            query[name] = [key for key in ticked if key not in {*by, *moved}] or [""]
    query["metric"] = _ticked(form, "metric") or []
    if form.get("test") == "paired":
        query["pair_by"] = form.getlist("pair_by")
    if form.get("test", "auto") == "auto":
        query |= {name: form.getlist(name) for name in ("noise", "last")}
        if form.get("last", "").strip() and form.get("over") not in by:
            query["over"] = form.getlist("over")
    if len(by) == 1 and not form.get("last", "").strip() and form.get("against_by") == by[0]:
        query["against"] = form.getlist("against")
    if form.get("subtotal") in (*by, *query.get("columns", ())):
        query.pop("subtotal", None)
    query["baseline"] = [one for one in form.getlist("baseline") if one.partition("=")[0] in by]
    return query


def has_no_metric(form: QueryDict) -> bool:
    """Whether the last metric was unticked, as people do before they tick another."""
    return "shown_metric" in form and _ticked(form, "metric") == []


def history_query(form: QueryDict) -> Query:
    query = {name: form.getlist(name) for name in ("metric", "over", "per") if form.get(name)}
    if (ticked := _ticked(form, "split")) is not None:
        query["split"] = [key for key in ticked if key != form.get("over")] or [""]
    return query | {"filter": _picked_filters(form)}


def _ticked(form: QueryDict, name: str) -> list[str] | None:
    """None if the picker was automatic and nobody has touched it."""
    is_untouched = form.getlist(name) == form.getlist(f"shown_{name}")
    return None if is_untouched and name in form.getlist("automatic") else form.getlist(name)


def _picked_filters(form: QueryDict) -> list[str]:
    picked = defaultdict(list)
    for entry in form.getlist("pick"):
        key, _, value = entry.partition("=")
        picked[key].append(value)
    return [*(filter_for(key, *values) for key, values in picked.items()), *filters_of(form)]
