"""The runs that a list of filters selects, and how many have each value of each dimension."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db.models import BooleanField, Count, Expression, ExpressionWrapper, F, Max, Q, QuerySet
from django.utils.functional import cached_property
from numpy.typing import NDArray

from runs import dimensions
from runs.catalog.columns import MISSING, KeyColumn
from runs.catalog.filters import ROW_FIELDS, Filter, bad_filter, condition_for_all, parse_filter
from runs.catalog.index import STATUSES, Catalog, Group, Integers, catalog_of
from runs.models import Project, Run
from runs.models.sql import Among, fetch
from runs.problems import Refusal, did_you_mean
from runs.stats.arrays import Floats, Indices

_BUILT_IN = dimensions.CASE_FACTS | dimensions.HOST_FACTS | dimensions.DATABASE_FACTS
#: With more buckets than this, a condition on the rows is the better way to find runs.
_MOST_LISTED_BUCKETS = 2000
_BOOLEANS = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0}


@dataclass(frozen=True, slots=True)
class Facet:
    key: str
    #: (value, runs) for the values that some selected run has, in sort order. Where they were
    #: searched or cut to a limit, the best matches come first, and then those with the newest runs.
    values: list[tuple[str, int]]
    #: Runs without the key.
    missing: int = 0
    #: How many values the selected runs have besides those listed.
    more: int = 0

    @property
    def value_count(self) -> int:
        return len(self.values) + self.more


@dataclass(frozen=True)
class Selection:
    project: Project
    filters: tuple[Filter, ...]
    catalog: Catalog
    #: For each bucket of the catalogue, whether it passes. Empty buckets are included.
    passes: NDArray[np.bool_]
    #: The filters on a run's own row, which buckets cannot answer.
    row_condition: Q
    #: What `_selected` has returned, by name.
    _selected_arrays: dict[str, Integers] = field(default_factory=dict, init=False, repr=False)

    def queryset(self) -> QuerySet[Run]:
        """The runs, in no order. Each is in one of `groups`."""
        is_broad = len(self.candidates) > _MOST_LISTED_BUCKETS
        return self._within(self._bucket_counts[0] if is_broad else self.candidates)

    def rows(self, *columns: str | Expression) -> list[tuple[Any, ...]]:
        """Plain tuples of `Run`'s columns, such as `key` and `values`, in order of arrival."""
        # Adding zero keeps the planner from walking the whole table in order of id.
        ordered = self.queryset().order_by(F("id") + 0)
        return fetch(ordered.values_list(*columns)) if len(self.candidates) else []

    def groups(self, bucket_ids: Iterable[int] | None = None) -> dict[int, Group]:
        """By bucket id: what the selected runs have in common, or those of the buckets named."""
        places = (
            self._bucket_counts[0]
            if bucket_ids is None
            else self.catalog.places_of(set(bucket_ids))
        )
        return self.catalog.groups_at(places)

    def count(self) -> int:
        return int(self._bucket_counts[1].sum())

    def at_most(self) -> int:
        """An upper bound on `count` that needs no query."""
        if self.passes.all():  # Far quicker than listing every bucket as a candidate.
            return int(self.catalog.buckets["count"].sum())
        return int(self._candidate_counts.sum())

    def count_beyond(self, narrower: "Selection") -> int:
        """How many of these runs a selection with further filters by dimension leaves out."""
        if narrower.catalog is self.catalog and narrower.at_most() == self.at_most():
            return 0
        return max(self.count() - narrower.count(), 0)

    def facets(self, limit: int | None = None, search: str = "") -> list[Facet]:
        """Each dimension that a selected run has: the case's keys, then the environment's.

        Each lists at most `limit` values, of those that contain `search` in either case.
        """
        keys = [*sorted(self.catalog.cases.keys), *sorted(self.catalog.environments.keys)]
        return [facet for key in keys if (facet := self.facet(key, limit, search))]

    def facet(
        self, key: str, limit: int | None = None, search: str = "", also: Collection[str] = ()
    ) -> Facet | None:
        """One of `facets` or `state_facets`. The values in `also` are listed in any case."""
        if key in ("status", "excluded"):
            return next(facet for facet in self.state_facets() if facet.key == key)
        table = self.catalog.side(key)[0]
        if key not in table.keys:
            return None
        column, is_environment = table.column(key), dimensions.is_environment(key)
        used, weights = self._environment_counts if is_environment else self._case_counts
        totals = np.bincount(column.codes[used], weights, len(column.values))
        is_listed = totals > 0
        is_listed[MISSING] = False
        if not (present := int(np.count_nonzero(is_listed))):
            return None
        if search or (limit is not None and present > limit):
            newest = self._newest(key)[1]
            newest[MISSING] = 0
            codes = column.best(newest, search, limit or present).tolist()
        else:
            codes = column.in_order(np.flatnonzero(is_listed)).tolist()
        further = dict.fromkeys(code for code in map(column.code_of, also) if code and totals[code])
        listed = [*(code for code in further if code not in codes), *codes]
        counts = totals[listed].astype(np.int64).tolist()
        counted = [(column.values[code], runs) for code, runs in zip(listed, counts, strict=True)]
        return Facet(key, counted, int(totals[MISSING]), present - len(counted))

    def state_facets(self) -> list[Facet]:
        """`status` and `excluded`."""
        facets = []
        for key, names in (("status", STATUSES), ("excluded", ("false", "true"))):
            totals = self._runs_by(key, len(names))
            counted = [(name, int(n)) for name, n in zip(names, totals, strict=True) if n]
            facets.append(Facet(key, counted))
        return facets

    def metric_counts(self) -> dict[str, int]:
        """How many of the runs have each metric."""
        totals: dict[str, int] = {}
        per_layout = self._runs_by("layout")
        for layout in np.flatnonzero(per_layout).tolist():
            for name in self.catalog.layouts[layout]:
                totals[name] = totals.get(name, 0) + int(per_layout[layout])
        return totals

    def field_facet(self, key: str, limit: int = 50, search: str = "") -> Facet:
        """The newest values of `experiment`, `batch` or `repetition` that contain `search`.

        It reads the selected runs, except for the experiments of a selection by dimensions alone.
        """
        if key == "experiment" and not self.row_condition:
            catalog = self.catalog
            newest, present = catalog.experiments.newest(
                self.project, catalog.revision, catalog.buckets, self.passes, limit, search
            )
        else:
            named = self.queryset().exclude(**{key: ""}).values_list(key)
            found = named.filter(**{f"{key}__icontains": search}) if search else named
            counted = found.annotate(runs=Count("id"), newest=Max("id"))
            likeness = [Q(**{f"{key}__{how}": search}) for how in ("exact", "istartswith")]
            first = [ExpressionWrapper(one, BooleanField()).desc() for one in likeness if search]
            counted = counted.order_by(*first, "-newest")
            newest = [row[:2] for row in counted[:limit]]
            present = named.distinct().count() if search or len(newest) == limit else len(newest)
        return Facet(key, newest, more=present - len(newest))

    def newest_by(self, key: str) -> dict[str, int]:
        """For each value of a dimension, the id of the newest run in a selected bucket."""
        column, newest = self._newest(key)
        codes = column.in_order(np.flatnonzero(newest))
        return dict(zip(column.texts(codes), newest[codes].tolist(), strict=True))

    def suggestion(self, key: str, mistyped: str) -> str:
        """A sentence that offers a value that the selected runs have. "" if they have none."""
        column, codes = self._codes(key)
        is_used = np.zeros(len(column.values), bool)
        is_used[codes] = True
        is_used[MISSING] = False
        alike = column.texts(column.resembling(mistyped, is_used))
        begun = [one for one in alike if one.casefold().startswith(mistyped.casefold())]
        if len(begun) == 1:
            return f"Did you mean '{begun[0]}'?"
        has_more = len(alike) < np.count_nonzero(is_used)
        return did_you_mean(mistyped, alike, has_more=bool(has_more)) if alike else ""

    def changed_since(self, revision: int) -> bool:
        """False if no run that these filters could select was added, removed or changed since."""
        return bool((self.catalog.buckets["revision"][self.passes] > revision).any())

    @property
    def places(self) -> NDArray[np.intp]:
        """The places of the buckets with selected runs."""
        return self._bucket_counts[0]

    @cached_property
    def candidates(self) -> NDArray[np.intp]:
        """The places of the buckets that pass and have runs, before any filter on rows."""
        return np.flatnonzero(self.passes & self.catalog.occupied)

    @cached_property
    def _candidate_counts(self) -> Integers:
        return self.catalog.buckets["count"].take(self.candidates)

    @cached_property
    def _bucket_counts(self) -> tuple[NDArray[np.intp], Integers]:
        """The places of the buckets with selected runs, and how many each has."""
        if not self.row_condition:
            return self.candidates, self._candidate_counts
        if len(self.candidates) > _MOST_LISTED_BUCKETS:
            found = Run.objects.filter(self.row_condition, project=self.project)
        else:
            found = self._within(self.candidates)
        counted = fetch(found.values_list("bucket_id").annotate(Count("id")))
        ids, counts = np.array(counted, np.int64).reshape(-1, 2).T
        known = self.catalog.buckets["id"]
        places = np.searchsorted(known, ids).clip(max=max(len(known) - 1, 0))
        # A bucket that is newer than the catalogue is not yet part of any selection.
        wanted = (known[places] == ids) & self.passes[places]
        return places[wanted], counts[wanted]

    @cached_property
    def _case_counts(self) -> tuple[Indices | slice, Floats]:
        return self._set_counts("case")

    @cached_property
    def _environment_counts(self) -> tuple[Indices | slice, Floats]:
        return self._set_counts("environment")

    def _set_counts(self, name: str) -> tuple[Indices | slice, Floats]:
        """The sets with selected runs, and how many each has."""
        per_set = self._runs_by(name)
        is_used = per_set > 0
        is_dense = 2 * np.count_nonzero(is_used) > len(per_set)
        used = slice(len(per_set)) if is_dense else np.flatnonzero(is_used)
        return used, per_set[used]

    @cached_property
    def _weights(self) -> Floats:
        return self._bucket_counts[1].astype(float)

    def _selected(self, name: str) -> Integers:
        """One of the catalogue's arrays, for the buckets with selected runs."""
        column = self.catalog.buckets[name]
        if not self.row_condition and len(self.places) == len(column):
            return column
        if name not in self._selected_arrays:
            self._selected_arrays[name] = column.take(self.places)
        return self._selected_arrays[name]

    def _runs_by(self, name: str, at_least: int = 0) -> Floats:
        return np.bincount(self._selected(name), self._weights, at_least).astype(float, copy=False)

    def _codes(self, key: str) -> tuple[KeyColumn, Indices]:
        column = self.catalog.side(key)[0].column(key)
        sets = self._selected("environment" if dimensions.is_environment(key) else "case")
        return column, column.codes.take(sets)

    def _newest(self, key: str) -> tuple[KeyColumn, Integers]:
        """By code: the id of the newest run in a selected bucket, or 0."""
        column, codes = self._codes(key)
        newest = np.zeros(len(column.values), np.int64)
        np.maximum.at(newest, codes, self._selected("newest"))
        return column, newest

    def _within(self, places: NDArray[np.intp]) -> QuerySet[Run]:
        found = Run.objects.filter(
            Among(F("bucket_id"), self.catalog.buckets["id"][places].tolist())
        )
        if not self.row_condition:
            return found
        return found.filter(self.row_condition, project=self.project)


def select(
    project: Project, filters: Iterable[str] = (), catalog: Catalog | None = None
) -> Selection:
    """The runs that pass every filter, whatever their status. Refuses a key that is not known."""
    parsed = tuple(parse_filter(text) for text in filters if text.strip())
    catalog = catalog or catalog_of(project)
    passes = np.ones(len(catalog.buckets["id"]), np.bool_)
    row_condition = condition_for_all(project, [one for one in parsed if one.key in ROW_FIELDS])
    for one in parsed:
        if one.key in ("status", "excluded"):
            passes &= _by_state(catalog, one)
        elif one.key not in ROW_FIELDS:
            passes &= _by_dimension(catalog, one)
    return Selection(project, parsed, catalog, passes, row_condition)


def _by_dimension(catalog: Catalog, one: Filter) -> NDArray[np.bool_]:
    table, places = catalog.side(one.key)
    if one.key not in table.keys and one.key not in _BUILT_IN:
        remedy = did_you_mean(one.key, {*catalog.keys, *dimensions.FIELDS})
        if one.key in catalog.metrics:
            remedy = "It is a metric, and filters select by dimension."
        message = f"No run of this project has a dimension {one.key[:100]!r}. {remedy}"
        raise Refusal("unknown-key", message, key=one.key[:100])
    column = table.column(one.key)
    if one.is_order and len(column.values) > 1:
        # Numbers sort first, so if the last value is a number, they all are.
        is_numeric = dimensions.as_number(one.key, column.values[column.order()[-2]]) is not None
        if is_numeric and dimensions.as_number(one.key, one.values[0]) is None:
            raise bad_filter(one.text, f"The values of {one.key} are numbers, so give a number.")
    return column.passing(one)[column.codes].take(places)


def _by_state(catalog: Catalog, one: Filter) -> NDArray[np.bool_]:
    codes = _BOOLEANS if one.key == "excluded" else {name: at for at, name in enumerate(STATUSES)}
    values = [value.lower() for value in one.values]
    if one.is_order or one.patterns or not set(values).issubset(codes):
        choices = "true or false" if one.key == "excluded" else "ok, incomplete or failed"
        raise bad_filter(one.text, f"{one.key} is {choices}.")
    listed = [codes[value] for value in values]
    return np.isin(catalog.buckets[one.key], listed, invert=one.operator == "!=")
