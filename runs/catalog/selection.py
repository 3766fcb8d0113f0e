"""The runs that a list of filters selects, and how many have each value of each dimension."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, Expression, F, Max, Q, QuerySet
from django.utils.functional import cached_property
from numpy.typing import NDArray

from runs import dimensions
from runs.catalog.filters import ROW_FIELDS, Filter, bad_filter, condition_for_all, parse_filter
from runs.catalog.index import STATUSES, Catalog, Group, Integers, catalog_of
from runs.models import Project, Run
from runs.models.sql import Among, fetch
from runs.problems import Refusal, did_you_mean

_BUILT_IN = dimensions.CASE_FACTS | dimensions.HOST_FACTS | dimensions.DATABASE_FACTS
#: With more buckets than this, a condition on the rows is the better way to find runs.
_MOST_LISTED_BUCKETS = 2000
_BOOLEANS = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0}


@dataclass(frozen=True, slots=True)
class Facet:
    key: str
    #: (value, runs), in sort order, for the values that some selected run has.
    values: list[tuple[str, int]]
    #: Runs without the key.
    missing: int = 0


@dataclass(frozen=True)
class Selection:
    project: Project
    filters: tuple[Filter, ...]
    catalog: Catalog
    #: For each bucket of the catalogue, whether it passes. Empty buckets are included.
    passes: NDArray[np.bool_]
    #: The filters on a run's own row, which buckets cannot answer.
    row_condition: Q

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
        return int(self.catalog.buckets["count"].sum(where=self.passes))

    def count_beyond(self, narrower: "Selection") -> int:
        """How many of these runs a selection with further filters by dimension leaves out."""
        if narrower.catalog is self.catalog and narrower.at_most() == self.at_most():
            return 0
        return max(self.count() - narrower.count(), 0)

    def facets(self) -> list[Facet]:
        """Each dimension that a selected run has: the case's keys, then the environment's."""
        return self._dimension_facets()

    def facet(self, key: str) -> Facet | None:
        """One of `facets` or `state_facets`."""
        if key in ("status", "excluded"):
            return next(facet for facet in self.state_facets() if facet.key == key)
        return next(iter(self._dimension_facets(only=key)), None)

    def state_facets(self) -> list[Facet]:
        """`status` and `excluded`."""
        (places, counts), facets = self._bucket_counts, []
        for key, names in (("status", STATUSES), ("excluded", ("false", "true"))):
            totals = np.bincount(self.catalog.buckets[key][places], counts, len(names))
            counted = [(name, int(n)) for name, n in zip(names, totals, strict=True) if n]
            facets.append(Facet(key, counted))
        return facets

    def metric_counts(self) -> dict[str, int]:
        """How many of the runs have each metric."""
        places, counts = self._bucket_counts
        totals: dict[str, int] = {}
        per_layout = np.bincount(self.catalog.buckets["layout"][places], counts)
        for layout in np.flatnonzero(per_layout).tolist():
            for name in self.catalog.layouts[layout]:
                totals[name] = totals.get(name, 0) + int(per_layout[layout])
        return totals

    def field_facet(self, key: str, limit: int = 50) -> Facet:
        """The newest values of `experiment`, `batch` or `repetition`.

        It reads the selected runs, except for the experiments of a selection by dimensions alone.
        """
        if key == "experiment" and not self.row_condition:
            catalog = self.catalog
            newest = catalog.experiments.newest(
                self.project, catalog.revision, catalog.buckets, self.passes, limit
            )
            return Facet(key, newest)
        present = self.queryset().exclude(**{key: ""})
        counted = present.values_list(key).annotate(runs=Count("id"), newest=Max("id"))
        return Facet(key, [row[:2] for row in counted.order_by("-newest")[:limit]])

    def newest_by(self, key: str) -> dict[str, int]:
        """For each value of a dimension, the id of the newest run in a selected bucket."""
        table, places = self.catalog.side(key)
        column, selected = table.column(key), self._bucket_counts[0]
        newest = np.zeros(len(column.values), np.int64)
        np.maximum.at(
            newest, column.codes[places[selected]], self.catalog.buckets["newest"][selected]
        )
        return {value: pk for value, pk in zip(column.values, newest.tolist(), strict=True) if pk}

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
    def _bucket_counts(self) -> tuple[NDArray[np.intp], Integers]:
        """The places of the buckets with selected runs, and how many each has."""
        if not self.row_condition:
            return self.candidates, self.catalog.buckets["count"][self.candidates]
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

    def _dimension_facets(self, only: str = "") -> list[Facet]:
        catalog, (places, counts), facets = self.catalog, self._bucket_counts, []
        for table, name in ((catalog.cases, "case"), (catalog.environments, "environment")):
            if only and only not in table.keys:
                continue
            per_set = np.bincount(catalog.buckets[name][places], counts)
            used = np.flatnonzero(per_set)
            weights = per_set[used]
            for key in [only] if only else sorted(table.keys):
                column = table.column(key)
                totals = np.bincount(column.codes[used], weights, len(column.values))
                totals = totals.astype(np.int64)
                present = totals[:-1].nonzero()[0]
                if len(present):
                    values = [column.values[code] for code in present.tolist()]
                    counted = list(zip(values, totals[present].tolist(), strict=True))
                    facets.append(Facet(key, counted, int(totals[-1])))
        return facets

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
        is_numeric = dimensions.as_number(one.key, column.values[-2]) is not None
        if is_numeric and dimensions.as_number(one.key, one.values[0]) is None:
            raise bad_filter(one.text, f"The values of {one.key} are numbers, so give a number.")
    accepted = np.array([one.accepts(value) for value in column.values])
    return accepted[column.codes].take(places)


def _by_state(catalog: Catalog, one: Filter) -> NDArray[np.bool_]:
    codes = _BOOLEANS if one.key == "excluded" else {name: at for at, name in enumerate(STATUSES)}
    values = [value.lower() for value in one.values]
    if one.is_order or one.patterns or not set(values).issubset(codes):
        choices = "true or false" if one.key == "excluded" else "ok, incomplete or failed"
        raise bad_filter(one.text, f"{one.key} is {choices}.")
    listed = [codes[value] for value in values]
    return np.isin(catalog.buckets[one.key], listed, invert=one.operator == "!=")
