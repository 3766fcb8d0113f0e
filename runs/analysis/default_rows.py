"""Which dimensions become rows, so that unlike runs are not averaged as repetitions."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from runs.analysis.table import RunTable
from runs.dimensions import CASE_FACTS, RESTATES, is_environment, is_inert
from runs.stats.arrays import Floats, Indices, combine, varies_within


def in_order_of_trial(keys: Iterable[str]) -> list[str]:
    """The keys that can matter, those likeliest to name a real difference first."""

    def rank(key: str) -> int:
        tests = (
            key == "workload",
            key == "threads",
            not (is_environment(key) or key in CASE_FACTS or key.startswith("param.")),
            key == "db",
            key not in RESTATES and not is_environment(key),
            key.startswith("setting."),
            key not in RESTATES and not key.startswith("client."),
            key not in RESTATES,
            True,
        )
        return tests.index(True)

    return sorted((key for key in keys if not is_inert(key)), key=lambda key: (rank(key), key))


def default_rows(
    table: RunTable,
    variant: Indices,
    stratum: Indices,
    fixed: Sequence[str],
    taken: Collection[str],
) -> list[str]:
    """The dimensions to add to the rows and columns that are `fixed`. The baseline is variant 0.

    Runs in different strata are never compared with each other, so they may differ.
    """
    place = combine(np.zeros_like(variant), *(table.column(key).codes for key in fixed))[0]
    kind, example = combine(table.environment, table.case, variant, stratum, place)
    runs = np.bincount(kind).astype(float)
    table = table[example]
    variant, stratum, place = variant[example], stratum[example], place[example]

    added = []
    side, sides = combine(place, variant, stratum)
    for key in in_order_of_trial(table.keys - {*fixed, *taken}):
        column = table.column(key)
        if len(column.values) < 2 or not varies_within(side, len(sides), column.captured).any():
            continue
        split = combine(place, column.codes)[0]
        if _is_shared(_matched(place, variant, runs), _matched(split, variant, runs)):
            added.append(key)
            place = split
            side, sides = combine(place, variant, stratum)
    return added


def _matched(place: Indices, variant: Indices, runs: Floats) -> Floats:
    """For each variant, the runs in its cells: its own in one line, the baseline's in another."""
    side, example = combine(place, variant)
    own, place, variant = np.bincount(side, runs), place[example], variant[example]
    of_baseline = np.bincount(place, own * (variant == 0))[place] * (variant > 0)
    return np.array(
        [np.bincount(variant, own * (of_baseline > 0)), np.bincount(variant, of_baseline)]
    )


def _is_shared(before: Floats, after: Floats) -> bool:
    """Whether, for every variant, one side keeps at least half of its runs in matched cells."""
    return bool((2 * after >= before).any(axis=0).all())
