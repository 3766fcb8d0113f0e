"""The form of the builder and of history: its controls, and the query string for what it sent.

A form arrives with one control just changed, so the others may no longer fit it: a baseline of
the dimension compared before, or a row that has become a column. Those are dropped. A baseline
that the filters leave out is kept, since another in its place would change every sign.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.http import QueryDict

from runs.analysis.wording import NO_VALUE, count, listing
from runs.catalog import Facet, Selection, filter_for
from runs.web.addresses import filters_of
from runs.web.run_list import offered
from runs.web.run_table import in_reading_order, varies

#: Further values of a dimension are reached by typing a filter.
_MOST_VALUES = 40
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
class FormOption:
    value: str
    text: str
    note: str
    is_chosen: bool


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
class ValueList:
    key: str
    options: list[FormOption]
    hidden_count: int

    @property
    def summary(self) -> str:
        chosen = [option.text for option in self.options if option.is_chosen]
        return listing(chosen, 2) or count(len(self.options) + self.hidden_count, "value")


@dataclass(frozen=True, slots=True)
class FormChoices:
    """What the selected runs let a person choose."""

    run_count: int
    facets: dict[str, Facet]
    #: The dimensions that vary and the metrics, each with a count to show beside it.
    dimensions: dict[str, str]
    metrics: dict[str, str]
    value_lists: list[ValueList]
    #: The filters that no tick box stands for.
    typed_filters: list[str]

    @classmethod
    def of(cls, selection: Selection) -> "FormChoices":
        facets = selection.facets()
        own = {facet.key: facet for facet in facets}
        wider, chosen = offered(selection, facets)
        keys = in_reading_order(wider.keys() - {"status", "excluded"})
        listed = [key for key in keys if varies(wider[key]) or key in chosen]
        if "experiment" in wider:
            own["experiment"] = wider["experiment"]
        ticked = {chosen[key].text for key in listed if key in chosen}
        return cls(
            selection.count(),
            own,
            {k: count(len(own[k].values), "value") for k in keys if k in own and varies(own[k])},
            {name: count(runs, "run") for name, runs in sorted(selection.metric_counts().items())},
            [_value_list(wider[k], chosen[k].values if k in chosen else ()) for k in listed],
            [one.text for one in selection.filters if one.text not in ticked],
        )

    def values_of(self, key: str, chosen: str | None) -> list[FormOption]:
        """Every value of a dimension, as `key=value`."""
        counts = dict(self.facets[key].values) if key in self.facets else {}
        if chosen is not None:
            counts.setdefault(chosen, self.facets[key].missing if key in self.facets else 0)
        return [
            FormOption(
                f"{key}={value}", value or NO_VALUE, count(n, "run") if n else "", value == chosen
            )
            for value, n in counts.items()
        ]


def options_of(notes: Mapping[str, str], chosen: Sequence[str]) -> list[FormOption]:
    names = dict.fromkeys([*chosen, *notes])
    return [FormOption(name, name, notes.get(name, ""), name in chosen) for name in names]


def _value_list(facet: Facet, chosen: Sequence[str]) -> ValueList:
    counts = dict(facet.values) | ({"": facet.missing} if facet.missing else {})
    shown = dict.fromkeys([*list(counts)[:_MOST_VALUES], *chosen])
    options = [
        FormOption(
            f"{facet.key}={value}", value or NO_VALUE, f"{counts.get(value, 0):,}", value in chosen
        )
        for value in shown
    ]
    return ValueList(facet.key, options, len(counts.keys() - shown.keys()))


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
