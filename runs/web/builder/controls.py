"""The controls of a question's form, filled from the values that the runs have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runs.analysis.wording import NO_VALUE, count, listing
from runs.catalog import Facet, Selection
from runs.web.browse.columns import in_reading_order, varies
from runs.web.browse.facet_panel import offered

#: Further values of a dimension are reached by typing a filter.
_MOST_VALUES = 40


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    text: str
    note: str
    is_chosen: bool


@dataclass(frozen=True, slots=True)
class Picker:
    """Several choices at once. Those chosen come first, in their order."""

    name: str
    label: str
    options: list[Option]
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
    options: list[Option]
    hidden_count: int

    @property
    def summary(self) -> str:
        chosen = [option.text for option in self.options if option.is_chosen]
        return listing(chosen, 2) or count(len(self.options) + self.hidden_count, "value")


@dataclass(frozen=True, slots=True)
class Offer:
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
    def of(cls, selection: Selection) -> "Offer":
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

    def values_of(self, key: str, chosen: str | None) -> list[Option]:
        """Every value of a dimension, as `key=value`."""
        counts = dict(self.facets[key].values) if key in self.facets else {}
        if chosen is not None:
            counts.setdefault(chosen, self.facets[key].missing if key in self.facets else 0)
        return [
            Option(
                f"{key}={value}", value or NO_VALUE, count(n, "run") if n else "", value == chosen
            )
            for value, n in counts.items()
        ]


def options_of(notes: Mapping[str, str], chosen: Sequence[str]) -> list[Option]:
    names = dict.fromkeys([*chosen, *notes])
    return [Option(name, name, notes.get(name, ""), name in chosen) for name in names]


def _value_list(facet: Facet, chosen: Sequence[str]) -> ValueList:
    counts = dict(facet.values) | ({"": facet.missing} if facet.missing else {})
    shown = dict.fromkeys([*list(counts)[:_MOST_VALUES], *chosen])
    options = [
        Option(
            f"{facet.key}={value}", value or NO_VALUE, f"{counts.get(value, 0):,}", value in chosen
        )
        for value in shown
    ]
    return ValueList(facet.key, options, len(counts.keys() - shown.keys()))
