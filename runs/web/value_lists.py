"""A dimension's values as a page offers them. A long list shows the newest, and is searched."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.http import QueryDict

from runs.analysis.wording import NO_VALUE, count, listing
from runs.catalog import Facet, Filter, Selection, select
from runs.jsontext import storable

#: A dimension with more values than this has a long list.
MOST_VALUES = 40
#: The names of the controls that choose among values.
PICK, BASELINE = "pick", "baseline"
#: Under a filter on time or upload, counting experiments reads the runs, so only so many.
_COUNTABLE_RUNS = 10_000


@dataclass(frozen=True, slots=True)
class FormOption:
    value: str
    text: str
    note: str
    is_chosen: bool

    @property
    def digest(self) -> str:
        """For an id by which the focus stays with a value while its list changes."""
        return hashlib.sha256(self.value.encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class ValueList:
    control: str
    key: str
    options: list[FormOption]
    value_count: int
    search: str
    note: str
    #: The option that Enter in the search box picks.
    match: str | None

    @classmethod
    def of(cls, control: str, facet: Facet, chosen: Sequence[str], search: str) -> "ValueList":
        """Each option's value is `key=value`. Those chosen stay, whatever is searched for."""
        counts = dict(facet.values)
        if "" in chosen or (control == PICK and facet.missing):
            counts[""] = facet.missing
        options = [
            FormOption(
                f"{facet.key}={value}",
                value or NO_VALUE,
                f"{runs:,}" if control == PICK else count(runs, "run") if runs else "",
                value in chosen,
            )
            for value, runs in (counts | {one: counts.get(one, 0) for one in chosen}).items()
        ]
        note, match = note_on(facet, search), only_match(facet, search)
        match = match and f"{facet.key}={match}"
        return cls(control, facet.key, options, facet.value_count, search, note, match)

    @property
    def is_long(self) -> bool:
        return self.value_count > MOST_VALUES or bool(self.search)

    @property
    def id(self) -> str:
        return f"value-{self.key}" if self.control == PICK else f"baseline-value-{self.key}"

    @property
    def label(self) -> str:
        return self.key if self.control == PICK else f"baseline {self.key}"

    @property
    def input_type(self) -> str:
        return "checkbox" if self.control == PICK else "radio"

    @property
    def search_name(self) -> str:
        return _search_name(self.control, self.key)

    @property
    def summary(self) -> str:
        chosen = [option.text for option in self.options if option.is_chosen]
        total = self.value_count + any(one.value == f"{self.key}=" for one in self.options)
        return listing(chosen, 2) or count(total, "value")


def search_in(form: QueryDict, control: str, key: str) -> str:
    return storable(form.get(_search_name(control, key), "")).strip()


def note_on(facet: Facet, search: str) -> str:
    """What a long list leaves out."""
    if not search:
        return "These are the newest. Search for the others." if facet.more else ""
    found = sum(search.casefold() in value.casefold() for value, _ in facet.values)
    if found >= MOST_VALUES and facet.more:
        return "These are the best matches. Type more to narrow them."
    return f"{count(found, 'value matches', 'values match')}." if found else "No value matches."


def only_match(facet: Facet, search: str) -> str | None:
    """The value that equals what is searched for, or else the only one that contains it."""
    found = [value for value, _ in facet.values if search and search.casefold() in value.casefold()]
    return search if search in found else found[0] if len(found) == 1 else None


def chosen_in(selection: Selection) -> dict[str, Filter]:
    """By key, the filter that ticks some of its values."""
    return {one.key: one for one in selection.filters if one.operator == "=" and not one.patterns}


def own_facet(selection: Selection, key: str, search: str, also: Collection[str] = ()) -> Facet:
    """The values that the selected runs have."""
    empty = Facet(key, [])
    if key != "experiment":
        return selection.facet(key, MOST_VALUES, search, also) or empty
    return selection.field_facet(key, MOST_VALUES, search) if _is_countable(selection) else empty


def offered_facet(selection: Selection, key: str, search: str = "") -> Facet:
    """A key that is filtered on still offers its other values; `experiment` only to a search."""
    if not (chosen := chosen_in(selection).get(key)) or (key == "experiment" and not search):
        return own_facet(selection, key, search)
    others = [other.text for other in selection.filters if other is not chosen]
    wider = own_facet(select(selection.project, others), key, search, chosen.values)
    if key != "experiment":
        return wider
    values = list(dict.fromkeys([*wider.values, *own_facet(selection, key, "").values]))
    return Facet(key, values, more=wider.value_count - len(values))


def offered(selection: Selection, facets: Iterable[Facet]) -> dict[str, Facet]:
    """By key, the values to offer. `facets` are the selection's own."""
    by_key = {facet.key: facet for facet in (*facets, *selection.state_facets())}
    keys = [key for key in chosen_in(selection) if key in by_key]
    keys += ["experiment"] if _is_countable(selection) else []
    return by_key | {key: offered_facet(selection, key) for key in keys}


def _is_countable(selection: Selection) -> bool:
    return not selection.row_condition or selection.count() <= _COUNTABLE_RUNS


def _search_name(control: str, key: str) -> str:
    return f"search.{control}.{key}"
