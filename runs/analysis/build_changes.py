"""Which dimensions changed from one build to another, those that rarely change first."""

from collections.abc import Collection, Mapping

import numpy as np

from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.table import RunTable
from runs.dimensions import UNKNOWN
from runs.stats.arrays import Indices

#: (key, before, after, at how many builds so far it has changed)
Changed = tuple[str, str, str, int]


def dimensions_of(table: RunTable, runs: Indices, split: Collection[str]) -> dict[str, str]:
    """What these runs had, beside what tells their cells apart. Where they differ, a dimension has
    all their values, with commas between."""
    sets = [table.environments.sets[at] for at in np.unique(table.environment[runs]).tolist()]
    sets += [table.cases.sets[at] for at in np.unique(table.case[runs]).tolist()]
    values: dict[str, set[str]] = {}
    for key, value in {pair for one in sets for pair in one.items() if pair[1] != UNKNOWN}:
        values.setdefault(key, set()).add(value)
    return {key: ", ".join(sorted(values[key])) for key in in_order_of_trial(values.keys() - split)}


def differing(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [key for key in {*before, *after} if before.get(key) != after.get(key)]


def changes_between(
    before: Mapping[str, str], after: Mapping[str, str], times: Mapping[str, int]
) -> list[Changed]:
    keys = sorted(differing(before, after), key=lambda key: (times.get(key, 0), key))
    return [(key, before.get(key, ""), after.get(key, ""), times.get(key, 0)) for key in keys]
