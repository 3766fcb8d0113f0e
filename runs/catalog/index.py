"""Each project's buckets and dimension sets in memory, updated from the rows that changed.

The database stays the only state. A catalogue is used, or built upon, only if the database has been
at its revision, so none outlives a restore or a rollback. See `runs.models.Revision`.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import F, QuerySet
from numpy.typing import NDArray

from runs.catalog.appending import Numbering, appended
from runs.catalog.columns import KeyColumn
from runs.catalog.experiments import Experiments
from runs.dimensions import FIELDS, is_environment, resolve
from runs.models import Bucket, DimensionSet, Layout, Project
from runs.models.project import newest_reached
from runs.models.snapshot import snapshot, snapshot_memo
from runs.models.sql import Among
from runs.problems import Refusal
from runs.stats.arrays import Indices

STATUSES = ("ok", "incomplete", "failed")
_CACHED_PROJECTS = 64
#: A reader whose snapshot is older than all of these reads the whole catalogue again.
_KEPT_REVISIONS = 4
_COLUMNS = (
    "id", "environment", "case", "layout", "status", "excluded", "count", "newest", "revision"
)  # fmt: skip

Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True, eq=False)
class Dimensions:
    """One stored set. There is one object for each, so `is` and hashing compare them quickly."""

    facts: Mapping[str, str]
    labels: Mapping[str, str]
    #: Facts and labels, merged.
    values: Mapping[str, str]


class SetTable:
    """Never changed. A set keeps its place in the tables that `extended` makes."""

    def __init__(self) -> None:
        #: Of `Dimensions`.
        self.sets: NDArray[Any] = np.empty(0, object)
        #: By id, each set's place in `sets`.
        self.places = Numbering()
        self.keys: frozenset[str] = frozenset()
        self._columns: dict[str, KeyColumn] = {}

    def extended(
        self, rows: Sequence[tuple[int, Mapping[str, str], Mapping[str, str]]]
    ) -> "SetTable":
        """A table with these sets as well: (id, facts, labels)."""
        table = SetTable()
        table.places = self.places.extended(row[0] for row in rows)
        table._columns = self._columns.copy()
        added = [
            Dimensions(facts, labels, resolve(facts, labels) if labels else facts)
            for _, facts, labels in rows
        ]
        table.sets = appended(self.sets, added)
        table.keys = self.keys.union(*(one.values for one in added))
        return table

    def column(self, key: str) -> KeyColumn:
        column = self._columns.get(key) or KeyColumn(key)
        if added := self.sets[len(column.codes) :].tolist():
            column = column.with_sets([one.values.get(key, "") for one in added])
            self._columns[key] = column
        return column


@dataclass(frozen=True, slots=True)
class Group:
    """What the runs of one bucket have in common."""

    id: int
    environment: Dimensions
    case: Dimensions
    #: The names of the numbers in each run's `values`, in order.
    metrics: tuple[str, ...]
    status: str
    excluded: bool

    @property
    def dimensions(self) -> dict[str, str]:
        return {**self.case.values, **self.environment.values}

    @property
    def facts(self) -> dict[str, str]:
        return {**self.case.facts, **self.environment.facts}

    @property
    def labels(self) -> dict[str, str]:
        return {**self.case.labels, **self.environment.labels}


@dataclass(frozen=True)
class Catalog:
    """A project's buckets at one revision, as parallel arrays in order of id. Never changed."""

    revision: int
    #: `id`; `environment`, `case` and `layout` as places in the tables below; `status` as a place
    #: in STATUSES; `excluded`; `count`; `newest`; and `revision`.
    buckets: Mapping[str, Integers]
    environments: SetTable = field(default_factory=SetTable)
    cases: SetTable = field(default_factory=SetTable)
    layouts: list[tuple[str, ...]] = field(default_factory=list)
    experiments: Experiments = field(default_factory=Experiments)
    #: By id, each layout's place in `layouts`.
    layout_places: Mapping[int, int] = field(default_factory=dict)

    @property
    def keys(self) -> frozenset[str]:
        """Every dimension that a run of the project has, or once had."""
        return self.environments.keys | self.cases.keys

    @property
    def metrics(self) -> frozenset[str]:
        return frozenset(name for layout in self.layouts for name in layout)

    @cached_property
    def occupied(self) -> NDArray[np.bool_]:
        """Whether each bucket has runs."""
        return self.buckets["count"] > 0

    @cached_property
    def is_good(self) -> NDArray[np.bool_]:
        """Whether each bucket's runs finished well and are not excluded."""
        return (self.buckets["status"] == STATUSES.index("ok")) & (self.buckets["excluded"] == 0)

    def side(self, key: str) -> tuple[SetTable, Integers]:
        """The table of sets that holds a key, and each bucket's place in that table."""
        if is_environment(key):
            return self.environments, self.buckets["environment"]
        return self.cases, self.buckets["case"]

    def codes_of(self, key: str, places: Indices) -> tuple[KeyColumn, Indices]:
        """A key's column, and the code of its value in each of these buckets."""
        table, sets = self.side(key)
        column = table.column(key)
        return column, column.codes.take(sets.take(places))

    def places_of(self, bucket_ids: Iterable[int]) -> NDArray[np.intp]:
        """Where buckets are in the arrays. KeyError if one is newer than this catalogue."""
        known, wanted = self.buckets["id"], np.fromiter(bucket_ids, np.int64)
        places = np.searchsorted(known, wanted)
        if (places >= len(known)).any() or (known[places] != wanted).any():
            raise KeyError("bucket")
        return places

    def groups_at(self, places: NDArray[np.intp]) -> dict[int, Group]:
        columns = (self.buckets[name][places].tolist() for name in _COLUMNS[:6])
        environments, cases = self.environments.sets, self.cases.sets
        return {
            bucket: Group(
                bucket,
                environments[environment],
                cases[case],
                self.layouts[layout],
                STATUSES[status],
                bool(excluded),
            )
            for bucket, environment, case, layout, status, excluded in zip(*columns, strict=True)
        }


class ProjectGone(Refusal):
    status = 404


class _CacheEntry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        #: The one that the database was last seen at comes first.
        self.catalogs: tuple[Catalog, ...] = ()


#: By salt, the projects used most recently last.
cache: OrderedDict[str, _CacheEntry] = OrderedDict()
_cache_lock = threading.Lock()


def catalog_of(project: Project, *, fresh: bool = False) -> Catalog:
    """In a snapshot, the catalogue of just that state.

    Otherwise it is at least as new as `project` was when it was loaded, or as now if `fresh`.
    """
    with _cache_lock:
        entry = cache.get(project.salt) or cache.setdefault(project.salt, _CacheEntry())
        cache.move_to_end(project.salt)
        if len(cache) > _CACHED_PROJECTS:
            cache.popitem(last=False)
    if (memo := snapshot_memo()) is not None:
        if project.salt not in memo:
            memo[project.salt] = _current(entry, project)
        return memo[project.salt]
    kept = entry.catalogs
    if kept and kept[0].revision == project.revision and not fresh:
        return kept[0]
    with snapshot():
        return _current(entry, project)


def groups_of(project: Project, bucket_ids: Iterable[int]) -> dict[int, Group]:
    """The groups of buckets that stored runs refer to."""
    wanted = set(bucket_ids)
    catalog = catalog_of(project)
    try:
        places = catalog.places_of(wanted)
    except KeyError:
        catalog = catalog_of(project, fresh=True)
        places = catalog.places_of(wanted)
    return catalog.groups_at(places)


def changed_buckets(
    project: Project, since: int, also: Iterable[int], keys: Iterable[str]
) -> Catalog:
    """A catalogue of only the buckets changed after a revision, and those with the ids in `also`.

    It knows `keys` even if none of them has one. Call it in the snapshot that loaded `project`.
    """
    empty = Catalog(since, dict.fromkeys(_COLUMNS, np.empty(0, np.int64)))
    empty.environments.keys = frozenset(filter(is_environment, keys := set(keys)))
    empty.cases.keys = frozenset(keys - empty.environments.keys - {*FIELDS})
    return _updated(empty, project, project.revision, list(also))


def _current(entry: _CacheEntry, project: Project) -> Catalog:
    kept = {catalog.revision: catalog for catalog in entry.catalogs}
    revision, reached = _newest_reached(project, kept)
    if revision in kept and entry.catalogs[0] is kept[revision]:
        return kept[revision]
    with entry.lock:
        if built_meanwhile := {c.revision: c for c in entry.catalogs if c.revision not in kept}:
            kept |= built_meanwhile
            revision, reached = _newest_reached(project, kept)
        catalog = kept.get(reached) or Catalog(0, dict.fromkeys(_COLUMNS, np.empty(0, np.int64)))
        if reached != revision:
            catalog = _updated(catalog, project, revision)
            if catalog.buckets["revision"].max(initial=0) != catalog.revision:
                # Every revision marks a bucket. pg_restore has not yet filled that table.
                return catalog
        others = [one for one in entry.catalogs if one.revision != catalog.revision]
        entry.catalogs = (catalog, *others)[:_KEPT_REVISIONS]
    return catalog


def _newest_reached(project: Project, revisions: Iterable[int]) -> tuple[int, int]:
    if found := newest_reached(project, list(revisions)):
        return found
    raise ProjectGone("not-found", "This project has just been deleted.")


def _updated(old: Catalog, project: Project, revision: int, also: Sequence[int] = ()) -> Catalog:
    # Revisions are committed in order, so one statement sees all of them up to the newest it sees.
    table = _as_numbers(Bucket.objects.filter(project=project, revision__gt=old.revision))
    if also:
        table = np.vstack([table, _as_numbers(Bucket.objects.filter(Among(F("id"), also)))])
    in_order = np.unique(table[:, 0], return_index=True)[1]
    changed = {name: table[in_order, place] for place, name in enumerate(_COLUMNS)}
    environments, cases, layouts = (np.unique(changed[name]).tolist() for name in _COLUMNS[1:4])
    layout_places, names = dict(old.layout_places), list(old.layouts)
    if missing := list(set(layouts).difference(layout_places)):
        found = Layout.objects.filter(Among(F("id"), missing))
        for pk, metrics in found.values_list("id", "metrics"):
            layout_places[pk] = len(names)
            names.append(tuple(metrics.split()))
    environment_sets = _with_sets(old.environments, environments)
    case_sets = _with_sets(old.cases, cases)
    for name, ids, places in [
        ("environment", environments, environment_sets.places.of_each(environments)),
        ("case", cases, case_sets.places.of_each(cases)),
        ("layout", layouts, [layout_places[layout] for layout in layouts]),
    ]:
        changed[name] = np.array(places, np.int64)[np.searchsorted(ids, changed[name])]
    return Catalog(
        int(changed["revision"].max(initial=revision)),
        _merged(old.buckets, changed),
        environment_sets,
        case_sets,
        names,
        old.experiments.successor(),
        layout_places,
    )


def _as_numbers(buckets: QuerySet[Bucket]) -> Integers:
    """A line of `_COLUMNS` for each. The rows are never all held as Python objects."""
    stored = ["run_count" if name == "count" else name for name in _COLUMNS]
    rows = buckets.values_list(*stored).iterator()
    lines = ((*row[:4], STATUSES.index(row[4]), *row[5:]) for row in rows)
    return np.fromiter(lines, np.dtype((np.int64, len(_COLUMNS))))


def _merged(old: Mapping[str, Integers], changed: Mapping[str, Integers]) -> dict[str, Integers]:
    """New arrays, with the rows (in order of id) put in or written over those with their ids."""
    places = np.searchsorted(old["id"], changed["id"])
    is_new = np.searchsorted(old["id"], changed["id"], side="right") == places
    merged = dict(old)
    if not is_new.all():
        for name in ("count", "newest", "revision"):
            merged[name] = old[name].copy()
            merged[name][places[~is_new]] = changed[name][~is_new]
    if is_new.any() and places[is_new][0] == len(old["id"]):
        merged = {name: appended(column, changed[name][is_new]) for name, column in merged.items()}
    elif is_new.any():
        merged = {
            name: np.insert(column, places[is_new], changed[name][is_new])
            for name, column in merged.items()
        }
    return merged


def _with_sets(table: SetTable, set_ids: Iterable[int]) -> SetTable:
    if missing := [set_id for set_id in set(set_ids) if table.places.get(set_id) is None]:
        found = DimensionSet.objects.filter(Among(F("id"), missing))
        return table.extended(list(found.values_list("id", "facts", "labels")))
    return table
