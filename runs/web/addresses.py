"""The addresses of pages, and the filters and cursors that their query strings hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from runs.catalog import Filter, filter_for
from runs.catalog.paging import newest_before
from runs.jsontext import storable
from runs.models import Project
from runs.problems import Refusal

_ROWS_PER_PAGE = 50


@dataclass(frozen=True, slots=True)
class ListAddress:
    path: str
    filters: tuple[str, ...] = ()
    #: The dimensions and metrics chosen as columns. None chosen means the usual ones.
    columns: tuple[str, ...] = ()
    #: A column's name, after a minus sign for the largest first.
    sort: str = ""
    #: The facet that lists more of its values, and what those must contain.
    expand: str = ""
    cursor: int | None = None
    search: str = ""

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        query = request.GET
        return cls(
            request.path,
            filters_of(query),
            tuple(dict.fromkeys(query.getlist("column"))),
            query.get("sort", ""),
            query.get("expand", ""),
            cursor_of(request),
            storable(query.get("search", "")).strip(),
        )

    @property
    def query(self) -> list[tuple[str, str]]:
        cursor = "" if self.cursor is None else str(self.cursor)
        single = {"sort": self.sort, "expand": self.expand, "search": self.search, "cursor": cursor}
        return [
            *self.filter_query,
            *(("column", name) for name in self.columns),
            *((name, value) for name, value in single.items() if value),
        ]

    @property
    def filter_query(self) -> list[tuple[str, str]]:
        return [("filter", text) for text in self.filters]

    @property
    def url(self) -> str:
        return with_query(self.path, self.query)

    def narrowed_urls(
        self, key: str, choices: Iterable[Sequence[str]], instead_of: Filter | None
    ) -> Iterator[str]:
        """For each choice of values: the first page, with a filter for them if there are any."""
        kept = [pair for pair in self.filter_query if not instead_of or pair[1] != instead_of.text]
        rest = replace(self, filters=(), cursor=None).query
        for values in choices:
            added = [("filter", filter_for(key, *values))] if values else []
            yield with_query(self.path, [*kept, *added, *rest])

    def without(self, text: str) -> Self:
        return replace(self, filters=tuple(one for one in self.filters if one != text), cursor=None)


def filters_of(query: QueryDict) -> tuple[str, ...]:
    texts = (storable(text).strip() for text in query.getlist("filter"))
    return tuple(dict.fromkeys(text for text in texts if text))


def cursor_of(request: HttpRequest) -> int | None:
    text = request.GET.get("cursor", "")
    if text and not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise Refusal("invalid", "The cursor in this address is not a whole number. Remove it.")
    return int(text) if text else None


def with_query(address: str, query: Iterable[tuple[str, str]]) -> str:
    """The signs of filters stay legible, since people read and edit these addresses."""
    encoded = "&".join(map(_encoded, query))
    return f"{address}{'&' if '?' in address else '?'}{encoded}" if encoded else address


@lru_cache(maxsize=2048)
def _encoded(pair: tuple[str, str]) -> str:
    """A list of runs repeats its filters in every facet's link."""
    return urlencode([pair], safe="=,:/")


def builder_url(project: Project) -> str:
    return f"{project.get_absolute_url()}compare/"


def runs_url(project: Project, key: str, value: str) -> str:
    return with_query(f"{project.get_absolute_url()}runs/", [("filter", filter_for(key, value))])


def newest_page(request: HttpRequest, found: QuerySet[Any]) -> dict[str, Any]:
    """`rows`, with what `browse/pager.html` takes."""
    cursor = cursor_of(request)
    rows, following = newest_before(found, _ROWS_PER_PAGE, cursor)
    return {
        "rows": rows,
        "first_url": "" if cursor is None else request.path,
        "next_url": "" if following is None else f"{request.path}?cursor={following}",
    }
