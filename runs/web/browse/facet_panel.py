"""The values by which a list of runs can be narrowed, each with its count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape

from django.utils.safestring import SafeString, mark_safe

from runs.analysis.wording import NO_VALUE
from runs.catalog import Facet, Filter, Selection, select
from runs.web.browse.address import ListAddress
from runs.web.browse.columns import in_reading_order, varies

_FEW_VALUES, _ALL_VALUES = 6, 2000
_OPEN_FACETS = 12
#: Under a filter on time or upload, counting experiments reads the runs, so only so many.
_COUNTABLE_RUNS = 10_000


@dataclass(frozen=True, slots=True)
class Choices:
    key: str
    #: A link for each value, to the list with it added, or taken away if it is chosen.
    items: SafeString
    hidden_count: int
    expand_url: str


@dataclass(frozen=True, slots=True)
class Panel:
    facets: list[Choices]
    #: Further keys that vary, with the address that opens each.
    more_keys: list[tuple[str, str]]
    #: The dimensions on which all the runs agree.
    shared: list[tuple[str, str]]


def offered(
    selection: Selection, facets: Sequence[Facet]
) -> tuple[dict[str, Facet], dict[str, Filter]]:
    """By key: the values to offer, and the filter that has chosen some of them.

    `facets` are the selection's own. A key that is filtered on still offers its other values.
    """
    by_key = {facet.key: facet for facet in (*facets, *selection.state_facets())}
    if not selection.row_condition or selection.count() <= _COUNTABLE_RUNS:
        by_key["experiment"] = selection.field_facet("experiment")
    chosen = {one.key: one for one in selection.filters if one.operator == "=" and not one.patterns}
    for key, one in chosen.items():
        if key in by_key and key != "experiment":
            others = [other.text for other in selection.filters if other is not one]
            by_key[key] = select(selection.project, others).facet(key) or by_key[key]
    return by_key, chosen


def panel_for(selection: Selection, facets: Sequence[Facet], address: ListAddress) -> Panel:
    by_key, chosen = offered(selection, facets)
    keys = in_reading_order(
        key
        for key, facet in by_key.items()
        if varies(facet) or (facet.values and key in (*chosen, "experiment"))
    )
    opened = {*keys[:_OPEN_FACETS], *chosen, address.expand, "status", "excluded"}
    return Panel(
        [_choices(by_key[key], chosen.get(key), address) for key in keys if key in opened],
        [(key, _expand_url(address, key)) for key in keys if key not in opened],
        [(facet.key, facet.values[0][0]) for facet in facets if not varies(facet)],
    )


def _choices(facet: Facet, chosen: Filter | None, address: ListAddress) -> Choices:
    key, values = facet.key, chosen.values if chosen else ()
    counted = [*facet.values, *([("", facet.missing)] if facet.missing else [])]
    most = _ALL_VALUES if key == address.expand else _FEW_VALUES
    if len(counted) <= most + 3:
        most = len(counted)
    shown = []
    for place, (value, count) in enumerate(counted):
        if place < most or value in values:
            toggled = (
                [one for one in values if one != value] if value in values else [*values, value]
            )
            url = address.narrowed(key, *toggled, instead_of=chosen).url
            current = ' aria-current="true"' if value in values else ""
            shown.append(
                f'<li><a href="{escape(url)}" rel="nofollow"{current}>'
                f"{escape(value or NO_VALUE)} <span>{count:,}</span></a></li>"
            )
    expand_url = "" if key == address.expand else _expand_url(address, key)
    return Choices(key, mark_safe("".join(shown)), len(counted) - len(shown), expand_url)


def _expand_url(address: ListAddress, key: str) -> str:
    return f"{replace(address, expand=key).url}#facet-{key}"
