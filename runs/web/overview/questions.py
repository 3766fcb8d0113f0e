"""The comparisons that a project's runs invite: one for each dimension that varies."""

from dataclasses import dataclass, replace

import numpy as np

from runs.analysis.default_rows import in_order_of_trial
from runs.analysis.wording import listing
from runs.catalog import Catalog, catalog_of
from runs.catalog.index import STATUSES
from runs.dimensions import UNKNOWN
from runs.models import Project
from runs.stats.arrays import Indices, combine, varies_within
from runs.web.comparison.showing import builder_url
from runs.web.snippets import with_query

_MOST = 6
#: With more values than this, a dimension is a history or a list of machines, not a choice.
_MOST_VARIANTS = 8
_CELL_KEYS = ("workload", "threads")
#: Changes that people make on purpose. They stand for whatever else changes along with them.
_DELIBERATE = ("pti", "db", "db_version", "kernel", "hypervisor", "malloc", "host")
#: The newest buckets say what is being studied, and bound the work in a very large project.
_NEWEST_BUCKETS = 20_000


@dataclass(frozen=True, slots=True)
class Question:
    key: str
    values: list[str]
    url: str
    #: The other dimensions that divide the runs in just the same way.
    along_with: tuple[str, ...] = ()

    @property
    def companions(self) -> str:
        return listing(self.along_with, 3)


def questions_for(project: Project) -> list[Question]:
    """Only those with a cell: some workload and concurrency that two variants were measured at."""
    catalog = catalog_of(project)
    buckets = catalog.buckets
    is_good = (buckets["status"] == STATUSES.index("ok")) & (buckets["excluded"] == 0)
    places = np.flatnonzero(is_good & catalog.occupied)[-_NEWEST_BUCKETS:]
    cell, cells = combine(*(_codes(catalog, key, places) for key in _CELL_KEYS))
    keys = in_order_of_trial(catalog.keys - {*_CELL_KEYS, "tool"})
    by_division: dict[bytes, Question] = {}
    for key in dict.fromkeys([*(key for key in _DELIBERATE if key in keys), *keys]):
        codes = _codes(catalog, key, places)
        present, first, variant = np.unique(codes, return_index=True, return_inverse=True)
        column = catalog.side(key)[0].column(key)
        values = [column.values[code] for code in present.tolist() if code >= 0]
        if len(values) > _MOST_VARIANTS or not varies_within(cell, len(cells), codes).any():
            continue
        division = first[variant].tobytes()
        if same := by_division.get(division):
            by_division[division] = replace(same, along_with=(*same.along_with, key))
        else:
            url = with_query(builder_url(project), [("by", key)])
            by_division[division] = Question(key, values, url)
    return list(by_division.values())[:_MOST]


def _codes(catalog: Catalog, key: str, places: Indices) -> Indices:
    """Each bucket's value of a key, with -1 where it is missing or unknown."""
    table, sets = catalog.side(key)
    column = table.column(key)
    known = [-1 if value in ("", UNKNOWN) else code for code, value in enumerate(column.values)]
    return np.array(known)[column.codes[sets[places]]]
