"""Reading a selection of runs from the database into a table."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
from django.db.models import F, TextField
from django.db.models.functions import Cast
from django.utils.functional import cached_property

from runs.analysis.builds import builds_of, default_over
from runs.analysis.table import Coded, RunTable, Sets, State
from runs.catalog.records import details_of
from runs.catalog.selection import Selection
from runs.dimensions import EARLIER, LABEL_FIELDS, NEWEST, RECENCY
from runs.metrics import THROUGHPUTS
from runs.models import Run, Upload
from runs.models.ids import KEY_BYTES
from runs.models.sql import Among, chunks, fetch
from runs.stats.arrays import Floats, Indices, Mask, distinct
from runs.stats.steadiness import mean_after

#: The day (UTC) on which a run started, for projects with no label of this name.
DATE = "date"
#: What a spec may name as if it were a dimension.
FIELDS = (*LABEL_FIELDS, "upload", DATE, RECENCY)

_COLUMNS = (
    "id",
    "bucket_id",
    "key",
    "values",
    "deviations",
    "n",
    "steadiness",
    "warnings",
    *LABEL_FIELDS,
)
#: By the catalogue's code for a status.
_STATES = np.array([State.OK, State.INCOMPLETE, State.FAILED])
#: What `read_newest` aims at: in all, and the least and the most for one series.
NEWEST_RUNS = 30_000
NEWEST_OF_A_SERIES = (45, 600)


def _selected(names: Sequence[str]) -> list[str | Cast]:
    """With a column to convert, Django would copy every row. Few runs have warnings."""
    return [Cast(name, TextField()) if name == "warnings" else name for name in names]


def _as_columns(names: Sequence[str], rows: list[tuple[Any, ...]]) -> dict[str, list[Any]]:
    """Empties `rows`, so that the values are not held three times over."""
    flat = list(chain.from_iterable(rows))
    rows.clear()
    return {name: flat[place :: len(names)] for place, name in enumerate(names)}


@dataclass(frozen=True)
class Stored:
    """A selection's rows as columns, in the order in which the runs were stored."""

    selection: Selection
    columns: Mapping[str, Sequence[Any]]
    #: Whether its table has the field `upload`, which takes a query.
    names_uploads: bool = False

    @classmethod
    def read(cls, selection: Selection, keys: Collection[str] = ()) -> "Stored":
        """`keys` are those that will be asked for; some fields are read only then."""
        names = list(_COLUMNS)
        if "started_at" in keys or (DATE in keys and DATE not in selection.catalog.keys):
            names.append("started_at")
        if "upload" in keys or "upload_id" in keys:
            names.append("upload_id")
        return cls(
            selection, _as_columns(names, selection.rows(*_selected(names))), "upload" in keys
        )

    @classmethod
    def read_newest(cls, selection: Selection, series: Indices) -> "Stored":
        """About the last runs stored of each series, with their times, at a cost that does not grow
        with their number. `series` has a number for each bucket of the catalogue, or -1."""
        buckets, names = selection.catalog.buckets, (*_COLUMNS, "started_at")
        places = selection.candidates[series[selection.candidates] >= 0]
        places = places[np.lexsort((-buckets["newest"][places], series[places]))]
        _, first, of_place = np.unique(series[places], return_index=True, return_inverse=True)
        most = int(np.clip(NEWEST_RUNS // max(len(first), 1), *NEWEST_OF_A_SERIES))
        # A large bucket must leave room for those that were filled beside it.
        weight = np.minimum(buckets["count"][places], most // 3)
        newer = np.cumsum(weight) - weight
        places = places[newer - newer[first][of_place] < most]
        is_large = buckets["count"][places] > most
        passes = np.zeros_like(selection.passes)
        passes[places[~is_large]] = True
        rows = replace(selection, passes=passes).rows(*_selected(names))
        for bucket in buckets["id"][places[is_large]].tolist():
            newest = Run.objects.filter(bucket=bucket).order_by("-id")
            rows += fetch(newest.values_list(*_selected(names))[:most])
        rows.sort(key=itemgetter(0))
        return cls(selection, _as_columns(names, rows))

    @cached_property
    def bucket_places(self) -> Indices:
        return self.selection.catalog.places_of(self.columns["bucket_id"])

    def _bucket(self, column: str) -> Indices:
        return self.selection.catalog.buckets[column][self.bucket_places]

    @cached_property
    def state(self) -> Indices:
        return np.where(self._bucket("excluded"), State.EXCLUDED, _STATES[self._bucket("status")])

    @cached_property
    def started(self) -> Floats:
        """In seconds since 1970, or NaN. It must have been read with the key `started_at`."""
        starts = self.columns["started_at"]
        return np.array([start.timestamp() if start else np.nan for start in starts], float)

    @cached_property
    def metrics(self) -> set[str]:
        """Those that a good run has."""
        layouts = distinct(self._bucket("layout")[self.state == State.OK])[0].tolist()
        return {name for layout in layouts for name in self.selection.catalog.layouts[layout]}

    @cached_property
    def _sets(self) -> tuple[Sets, Indices, Sets, Indices]:
        catalog = self.selection.catalog
        found: list[Any] = []
        for table, column in ((catalog.environments, "environment"), (catalog.cases, "case")):
            used, codes = distinct(self._bucket(column))
            found += [Sets([table.sets[place].values for place in used.tolist()]), codes]
        return tuple(found)

    def table(self, metrics: Iterable[str]) -> RunTable:
        names = list(metrics)
        columns = self.columns
        sd: dict[str, Floats] = {}
        if any(columns["deviations"]):
            packed = zip(columns["deviations"], columns["values"], strict=True)
            # A double with every bit set is NaN.
            sd = self._unpack([given or b"\xff" * len(values) for given, values in packed], names)
        environments, environment, cases, case = self._sets
        return RunTable(
            ids=np.frombuffer(b"".join(columns["key"]), np.uint8).reshape(-1, KEY_BYTES),
            environments=environments,
            environment=environment,
            cases=cases,
            case=case,
            fields={key: Coded.of(key, texts) for key, texts in self._fields().items()},
            state=self.state,
            steadiness=np.array(columns["steadiness"], np.int64),
            n=np.array(columns["n"], float),
            values=self._unpack(columns["values"], names),
            sd=sd,
            warned=self._warned(),
        )

    def with_recency(self, table: RunTable, over: str | None) -> RunTable:
        """A project's own label of that name is left as it is."""
        if RECENCY in self.selection.catalog.keys:
            return table
        build = builds_of(table, over or default_over(table, self.started), self.started).of_run
        newest = build[table.state == State.OK].max(initial=0)
        codes = np.where((build < 0) | (build > newest), -1, build == newest)
        return replace(table, fields={**table.fields, RECENCY: Coded([EARLIER, NEWEST], codes)})

    def _warned(self) -> dict[str, Mask]:
        stored = self.columns["warnings"]
        warned: dict[str, Mask] = defaultdict(lambda: np.zeros(len(stored), bool))
        for run, warnings in compress(enumerate(stored), stored):
            for warning in orjson.loads(warnings):
                warned[warning["code"]][run] = True
        return dict(warned)

    def _fields(self) -> dict[str, Sequence[str]]:
        columns = self.columns
        fields = {key: columns[key] for key in LABEL_FIELDS}
        if "started_at" in columns and DATE not in self.selection.catalog.keys:
            fields[DATE] = [str(start.date()) if start else "" for start in columns["started_at"]]
        if self.names_uploads:
            found = Upload.objects.filter(Among(F("id"), list(set(columns["upload_id"]))))
            public_ids = dict(found.values_list("id", "public_id"))
            fields["upload"] = [public_ids.get(upload, "") for upload in columns["upload_id"]]
        return fields

    def _unpack(self, packed: Sequence[bytes], metrics: Sequence[str]) -> dict[str, Floats]:
        used, layout = distinct(self._bucket("layout"))
        layouts = [self.selection.catalog.layouts[place] for place in used.tolist()]
        sizes = np.array([len(names) for names in layouts], np.int64)[layout]
        starts = np.cumsum(sizes) - sizes
        numbers = np.append(np.frombuffer(b"".join(packed), "<f8"), np.nan)
        found = {}
        for metric in metrics:
            offsets = [names.index(metric) if metric in names else -1 for names in layouts]
            offset = np.array(offsets, np.int64)[layout]
            found[metric] = numbers[np.where(offset < 0, -1, starts + offset)]
        return found

    def fingerprint(self) -> str:
        """The number of runs, and a digest of all that is known of them, without database ids."""
        columns = self.columns
        digest = hashlib.sha256(self.state.astype("u1").tobytes())
        for name in ("key", "values"):
            digest.update(b"".join(columns[name]))
        digest.update(b"".join(filter(None, columns["deviations"])))
        digest.update(orjson.dumps([columns[name] for name in ("n", *LABEL_FIELDS)]))
        for sets, codes in (self._sets[:2], self._sets[2:]):
            texts = (orjson.dumps(one, option=orjson.OPT_SORT_KEYS) for one in sets.sets)
            digests = np.array([hashlib.sha256(text).digest()[:8] for text in texts], "S8")
            digest.update(digests[codes].tobytes())
        return f"{len(self.state)}:{digest.hexdigest()[:40]}"

    def after_warmup(
        self, table: RunTable, metrics: Sequence[str], warmup_s: float
    ) -> tuple[RunTable, int]:
        """The table with these metrics taken from interval series, and how many runs lost them."""
        wanted = np.flatnonzero((table.state == State.OK) & table.has_any(metrics)).tolist()
        values = {name: np.full(len(table), np.nan) for name in metrics}
        flags, pks = np.zeros(len(table), np.int64), self.columns["id"]
        for some in chunks(wanted, 500):
            details = details_of([pks[run] for run in some])
            for run in some:
                series = details.get(pks[run], {}).get("series", {})
                for name in filter(series.__contains__, metrics):
                    values[name][run], found = mean_after(series["seconds"], series[name], warmup_s)
                    # Only throughput stalls; a latency or an error rate may well be zero.
                    flags[run] |= found if name in THROUGHPUTS else 0
        steady = replace(table, values={**table.values, **values}, steadiness=flags, sd={})
        return steady, len(wanted) - int(steady.has_any(metrics).sum())
