"""A project's runs: filtered, counted by facet and paged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of
from runs.analysis.wording import NO_VALUE
from runs.catalog import Facet, Filter, Page, RunRecord, Selection, page_of, select
from runs.dimensions import LABEL_FIELDS, sort_key
from runs.problems import Refusal
from runs.web.addresses import ListAddress, with_query
from runs.web.frame import in_snapshot
from runs.web.run_table import STARTED, RunRow, in_reading_order, run_table, varies
from runs.web.snippets import python_call, snippets_for
from runs.web.value_lists import MOST_VALUES, chosen_in, note_on, offered, offered_facet, only_match

_FEW_VALUES = 6
_OPEN_FACETS = 12
_PAGE = 50
#: Metrics are packed in their rows, so sorting reads every selected run.
SORTABLE_RUNS = 20_000


@dataclass(frozen=True, slots=True)
class FacetChoices:
    key: str
    #: A link for each value, to the list with it added, or taken away if it is chosen.
    items: SafeString
    hidden_count: int
    expand_url: str
    #: Only for a long list: how many values it has, what is searched for, and a note on the result.
    searchable_count: int
    search: str
    note: str


@dataclass(frozen=True, slots=True)
class FacetPanel:
    facets: list[FacetChoices]
    #: Further keys that vary, with the address that opens each.
    more_keys: list[tuple[str, str]]
    #: The dimensions on which all the runs agree.
    shared: list[tuple[str, str]]


def panel_for(selection: Selection, facets: Sequence[Facet], address: ListAddress) -> FacetPanel:
    by_key, chosen = offered(selection, facets), chosen_in(selection)
    keys = in_reading_order(
        key
        for key, facet in by_key.items()
        if varies(facet) or (facet.values and key in (*chosen, "experiment"))
    )
    opened = {*keys[:_OPEN_FACETS], *chosen, address.expand, "status", "excluded"}
    if address.search and address.expand in keys:
        by_key[address.expand] = offered_facet(selection, address.expand, address.search)
    return FacetPanel(
        [_choices(by_key[key], chosen.get(key), address) for key in keys if key in opened],
        [(key, _expand_url(address, key)) for key in keys if key not in opened],
        [(facet.key, facet.values[0][0]) for facet in facets if not varies(facet)],
    )


def _choices(facet: Facet, chosen: Filter | None, address: ListAddress) -> FacetChoices:
    key, values = facet.key, chosen.values if chosen else ()
    counted = [*facet.values, *([("", facet.missing)] if facet.missing else [])]
    is_expanded = key == address.expand
    search, most = address.search if is_expanded else "", _FEW_VALUES
    if is_expanded or len(counted) <= most + 3:
        most = len(counted)
    shown = [one for place, one in enumerate(counted) if place < most or one[0] in values]
    toggled = (
        [one for one in values if one != value] if value in values else [*values, value]
        for value, _ in shown
    )
    items, match = [], only_match(facet, search)
    for (value, count), url in zip(shown, address.narrowed_urls(key, toggled, chosen), strict=True):
        current = ' aria-current="true"' if value in values else ""
        matched = " data-match" if value == match else ""
        items.append(
            f'<li><a href="{escape(url)}" rel="nofollow"{current}{matched}>'
            f"{escape(value or NO_VALUE)} <span>{count:,}</span></a></li>"
        )
    return FacetChoices(
        key,
        mark_safe("".join(items)),
        len(counted) + facet.more - len(shown),
        "" if is_expanded else _expand_url(address, key),
        facet.value_count if search or facet.value_count > MOST_VALUES else 0,
        search,
        note_on(facet, search) if is_expanded else "",
    )


def _expand_url(address: ListAddress, key: str) -> str:
    return f"{replace(address, expand=key, search='').url}#facet-{key}"


@require_safe
@in_snapshot
def run_list(request: HttpRequest, project: str) -> HttpResponse:
    visitor = Visitor.of(request)
    found = project_for(visitor, project)
    address = ListAddress.of(request)
    context: dict[str, Any] = {
        "project": found,
        "address": address,
        "filters": [(text, address.without(text).url) for text in address.filters],
        "kept": replace(address, cursor=None).query,
        "filter_query": with_query("", address.filter_query),
        "may_edit": Right.EDIT in rights_of(visitor, found),
    }
    try:
        selection = select(found, address.filters)
    except Refusal as refusal:
        context["refusal"] = refusal.message
        return render(request, "browse/runs.html", context, status=refusal.status)
    call = python_call("runs", "runs", *address.filters)
    path = f"projects/{found.slug}/runs/"
    context["snippets"] = snippets_for(request, found, call, path, address.filter_query)
    return render(request, "browse/runs.html", context | _listing(selection, address))


def _listing(selection: Selection, address: ListAddress) -> dict[str, Any]:
    run_count, catalog = selection.count(), selection.catalog
    facets = selection.facets(MOST_VALUES)
    is_sortable = run_count <= SORTABLE_RUNS
    if address.sort and is_sortable:
        page = _sorted_page(selection, address.sort, address.cursor or 0)
    else:
        page = page_of(selection, limit=_PAGE, after=address.cursor, newest_first=True)
    keys = [*in_reading_order(facet.key for facet in facets), *LABEL_FIELDS]
    metric_names = catalog.metrics
    table = run_table(
        [RunRow.of_record(record) for record in page.records],
        selection.project.metrics,
        [name for name in address.columns if name in keys],
        [name for name in address.columns if name in metric_names],
        address if is_sortable else None,
    )
    return {
        "run_count": run_count,
        "table": table,
        "panel": panel_for(selection, facets, address),
        "kept_with_search": replace(address, expand="", search="").query,
        "dimension_ticks": _ticks(keys, table.dimensions),
        "metric_ticks": _ticks(sorted(metric_names), table.metrics),
        "kept_with_columns": replace(address, columns=(), cursor=None).query,
        "usual_columns_url": replace(address, columns=(), cursor=None).url,
        "sortable_runs": SORTABLE_RUNS if address.sort and not is_sortable else 0,
        "first_url": "" if address.cursor is None else replace(address, cursor=None).url,
        "next_url": "" if page.next is None else replace(address, cursor=page.next).url,
    }


def _ticks(names: Sequence[str], chosen: Sequence[str]) -> SafeString:
    return mark_safe(
        "".join(
            f'<label><input type="checkbox" name="column" value="{escape(name)}"'
            f"{' checked' if name in chosen else ''}>{escape(name)}</label>"
            for name in names
        )
    )


def _sorted_page(selection: Selection, sort: str, start: int) -> Page:
    """Runs without the value come last, whichever way it is sorted."""
    name = sort.removeprefix("-")
    records = page_of(selection, limit=SORTABLE_RUNS).records
    valued = [(_sort_value(record, name), record) for record in records]
    present = [pair for pair in valued if pair[0] is not None]
    present.sort(key=lambda pair: pair[0], reverse=sort != name)
    ordered = [*present, *(pair for pair in valued if pair[0] is None)]
    end = start + _PAGE
    return Page([record for _, record in ordered[start:end]], end if end < len(ordered) else None)


def _sort_value(record: RunRecord, name: str) -> Any:
    if name == STARTED:
        return record.started_at
    if name in record.metrics:
        return (0, record.metrics[name])
    group = record.group
    value = getattr(record, name) if name in LABEL_FIELDS else group.case.values.get(name)
    value = value or group.environment.values.get(name)
    return sort_key(name, value) if value else None
