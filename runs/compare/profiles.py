"""The profiles behind a comparison's cells: finding them, freezing them, and who may see them.

They are kept apart from the document, which everyone with a shared link can read.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, TypedDict

import numpy as np
import orjson

from runs.access.rights import Right, Visitor, rights_of
from runs.analysis.document import Document, Values, reference_of
from runs.analysis.table import RunTable, State
from runs.catalog.records import details_of
from runs.compare.loading import Stored
from runs.ingest.profiles import attached_stacks, recorded_stacks
from runs.metrics import OPERATION_RATES, THROUGHPUTS, operations_per_second
from runs.models import Comparison
from runs.models.sql import chunks, query
from runs.profiles.difference import Difference, Recording, Side, difference

#: The newest profiles of a side that are averaged, and the differences that a comparison keeps.
MOST_PER_SIDE, MOST_DIFFERENCES = 5, 100


class CellProfile(TypedDict):
    #: Places in the document's `cells`: one for each metric.
    cells: list[int]
    difference: Difference


@dataclass(frozen=True, slots=True)
class Sources:
    """The profiles of the selected runs, found but not yet read."""

    #: The runs that have one, oldest first, and for each how to read it.
    runs: RunTable | None = None
    readers: Sequence[Callable[[], Recording | None]] = ()
    #: The ids of the runs that were made under a profiler.
    profiled: list[bytes] = field(default_factory=list)

    @classmethod
    def of(cls, stored: Stored) -> "Sources":
        pks, project = stored.columns["id"], stored.selection.project
        attached = defaultdict(list)
        statement = "SELECT run_id, id FROM runs_profile WHERE project_id = %s ORDER BY id"
        for run, pk in query(statement, [project.pk]):
            attached[run].append(pk)
        recorded = dict(_recorded(stored))
        if not (attached or recorded):
            return cls()
        table = stored.table({*OPERATION_RATES, *THROUGHPUTS, "elapsed_s"})
        places: list[int] = []
        readers: list[Callable[[], Recording | None]] = []
        for place in np.flatnonzero(np.isin(pks, [*attached, *recorded])).tolist():
            profile, own = recorded.get(pks[place]), []
            if profile:
                own.append(partial(_read_recorded, profile))
            if profile or table.state[place] == State.OK:
                values = {k: float(v[place]) for k, v in table.values.items() if v[place] > 0}
                rate = profile["rate"] if profile else operations_per_second(values)
                for pk in attached.get(pks[place], ()):
                    own.append(partial(_read_attached, pk, rate))
            places += [place] * len(own)
            readers += own
        profiled = [row.tobytes() for row in table.ids[np.isin(pks, list(recorded))]]
        return cls(table[np.array(places, np.int64)], readers, profiled)

    def samples_in(self, table: RunTable) -> RunTable:
        """Without the runs that were made under a profiler, so that not even a count has them."""
        if not self.profiled:
            return table
        kind = f"S{table.ids.shape[1]}"
        ids = np.ascontiguousarray(table.ids).view(kind).ravel()
        return table[~np.isin(ids, np.array(self.profiled, kind))]

    def differences(self, document: Document) -> list[CellProfile]:
        """For the cells with a profile on both sides, those whose result changed most first."""
        if not (self.runs and document["cells"]):
            return []
        cells, variants = document["cells"], document["variants"]
        keys = list(cells[0]["variant"] | cells[0]["row"] | cells[0]["column"])
        readers = defaultdict(list)
        sides = zip(*(self.runs.column(key).texts() for key in keys), strict=True)
        for values, reader in zip(sides, self.readers, strict=True):
            readers[values].append(reader)

        def address(variant: Values, index: int) -> tuple[str, ...]:
            values = variant | cells[index]["row"] | cells[index]["column"]
            return tuple(values[key] for key in keys)

        @lru_cache(maxsize=4)
        def side(values: tuple[str, ...], name: str) -> Side | None:
            found = [one for read in readers[values][-MOST_PER_SIDE:] if (one := read())]
            return Side(name, found) if found else None

        pairs = defaultdict(list)
        for index in sorted(range(len(cells)), key=lambda at: -abs((cells[at]["ratio"] or 1) - 1)):
            baseline = variants[reference_of(document, cells[index]["variant"])]
            pair = address(baseline["variant"], index), address(cells[index]["variant"], index)
            if pair[0] in readers and pair[1] in readers:
                pairs[pair].append(index)
        profiles: list[CellProfile] = []
        for (before, after), indices in list(pairs.items())[:MOST_DIFFERENCES]:
            variant = cells[indices[0]]["variant"]
            baseline = variants[reference_of(document, variant)]
            name = next(one["name"] for one in variants if one["variant"] == variant)
            if (old := side(before, baseline["name"])) and (new := side(after, name)):
                profiles.append({"cells": sorted(indices), "difference": difference(old, new)})
        return profiles


def _recorded(stored: Stored) -> Iterator[tuple[int, dict[str, Any]]]:
    """A run that was made under a profiler has no metrics, as few others have."""
    rows = zip(stored.columns["id"], stored.columns["values"], strict=True)
    for some in chunks([pk for pk, values in rows if not values], 500):
        for pk, detail in details_of(some).items():
            if "profile" in detail:
                yield pk, detail["profile"]


def _read_recorded(profile: dict[str, Any]) -> Recording | None:
    stacks = recorded_stacks(profile)
    return Recording.of(stacks, profile["rate"]) if stacks else None


def _read_attached(pk: int, rate: float | None) -> Recording | None:
    return Recording.of(attached_stacks(pk), rate)


def freeze_profiles(profiles: Sequence[CellProfile]) -> dict[str, Any]:
    """The comparison's fields. The differences are a zlib stream, with a line of JSON for each."""
    lines = b"\n".join(orjson.dumps(one["difference"]) for one in profiles)
    return {
        "profiled_cells": [one["cells"] for one in profiles] or None,
        "frozen_profiles": zlib.compress(lines, 3) if profiles else None,
    }


def profiles_for(
    visitor: Visitor, comparison: Comparison, cell: int | None = None
) -> Iterator[CellProfile]:
    """All that it froze, or that of one cell. Nothing, unless the visitor may see them."""
    index = comparison.profiled_cells or []
    wanted = [at for at, cells in enumerate(index) if cell is None or cell in cells]
    if wanted and may_see_profiles(comparison, rights_of(visitor, comparison.project)):
        lines = zlib.decompress(comparison.frozen_profiles or b"").split(b"\n")
        for at in wanted:
            yield {"cells": index[at], "difference": orjson.loads(lines[at])}


def may_see_profiles(comparison: Comparison, rights: Right) -> bool:
    return Right.READ in rights or (comparison.shared and comparison.shares_profiles)
