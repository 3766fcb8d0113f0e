"""Selected runs a page at a time, by cursor, so that the last page costs what the first does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import F, QuerySet

from runs.catalog.records import COLUMNS, RunRecord, records_from
from runs.catalog.selection import Selection
from runs.models import Run
from runs.models.sql import Among, fetch

#: Up to this many runs, it is quicker to sort them all than to walk the project in order.
MOST_SORTED = 5000


@dataclass(frozen=True, slots=True)
class Page:
    records: list[RunRecord]
    #: What to pass as `after` for the next page, if there is one.
    next: int | None


def page_of(
    selection: Selection, *, limit: int, after: int | None = None, newest_first: bool = False
) -> Page:
    """Runs in order of arrival; one upload's runs always in file order."""
    if _is_one_upload(selection):
        column = "position"
        found = selection.queryset().filter(position__gt=-1 if after is None else after)
        found = found.order_by("position")
    else:
        column = "id"
        found = _by_arrival(selection, limit + 1, after, newest_first)
    rows = fetch(found.values_list(*COLUMNS)[: limit + 1])
    cursor = rows[limit - 1][COLUMNS.index(column)] if len(rows) > limit else None
    return Page(records_from(selection.project, rows[:limit]), cursor)


def stream(selection: Selection, size: int = 5000) -> Iterator[list[RunRecord]]:
    """Every selected run, in constant memory. Call `select` and this in one `snapshot`."""
    page = page_of(selection, limit=size)
    yield page.records
    while page.next is not None:
        page = page_of(selection, limit=size, after=page.next)
        yield page.records


def newest_before(
    found: QuerySet[Any], limit: int, cursor: int | None
) -> tuple[list[Any], int | None]:
    """A page of any other rows, newest first, and the cursor of the next."""
    found = found if cursor is None else found.filter(pk__lt=cursor)
    rows = list(found.order_by("-pk")[: limit + 1])
    return rows[:limit], rows[limit - 1].pk if len(rows) > limit else None


def _is_one_upload(selection: Selection) -> bool:
    return any(
        one.key == "upload" and one.operator == "=" and len(one.values) == 1
        for one in selection.filters
    )


def _by_arrival(
    selection: Selection, wanted: int, after: int | None, newest_first: bool
) -> QuerySet[Run]:
    found = Run.objects.filter(selection.row_condition)
    if after is not None:
        found = found.filter(id__lt=after) if newest_first else found.filter(id__gt=after)
    order = F("id") + 0
    if selection.passes.all():
        return found.filter(project=selection.project).order_by("-id" if newest_first else "id")

    buckets = selection.catalog.buckets
    useful = selection.candidates
    newest = buckets["newest"][useful]
    if not newest_first:
        useful = useful[newest > (after or 0)]
    elif not selection.row_condition:
        # Each bucket that ends before the cursor gives at least its newest run, so the page
        # cannot reach back past the newest run of the bucket that is `wanted` from the end.
        ends = newest if after is None else newest[newest < after]
        if len(ends) >= wanted:
            floor = int(np.partition(ends, -wanted)[-wanted])
            useful = useful[newest >= floor]
            found = found.filter(id__gte=floor)
    found = found.filter(Among(F("bucket_id"), buckets["id"][useful].tolist()))
    if buckets["count"][useful].sum() <= MOST_SORTED:
        # Adding zero keeps the planner from walking the whole project in order of id.
        return found.order_by(order.desc() if newest_first else order.asc())
    found = found.filter(project=selection.project, id__lte=int(buckets["newest"][useful].max()))
    return found.order_by("-id" if newest_first else "id")
