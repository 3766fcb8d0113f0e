"""A project's dimension sets in memory, with one array of value codes for each key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from runs.dimensions import resolve, sort_key


@dataclass(frozen=True, slots=True, eq=False)
class Dimensions:
    """One stored set. There is one object for each, so `is` and hashing compare them quickly."""

    facts: Mapping[str, str]
    labels: Mapping[str, str]
    #: What facts and labels come to together.
    values: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class KeyColumn:
    #: The values that the key takes, in sort order. The last is "", for sets without the key.
    values: tuple[str, ...]
    #: For each set, its place in `values`.
    codes: NDArray[np.intp]


class SetTable:
    """Never changed. A set keeps its place in the tables that `extended` makes."""

    def __init__(self) -> None:
        self.sets: list[Dimensions] = []
        self.places: dict[int, int] = {}
        self.keys: frozenset[str] = frozenset()
        self._columns: dict[str, KeyColumn] = {}

    def extended(
        self, rows: Iterable[tuple[int, Mapping[str, str], Mapping[str, str]]]
    ) -> "SetTable":
        """A table with these sets as well: (id, facts, labels)."""
        table = SetTable()
        table.sets, table.places = self.sets.copy(), self.places.copy()
        table._columns = self._columns.copy()
        keys = set(self.keys)
        for set_id, facts, labels in rows:
            values = resolve(facts, labels) if labels else facts
            table.places[set_id] = len(table.sets)
            table.sets.append(Dimensions(facts, labels, values))
            keys.update(values)
        table.keys = frozenset(keys)
        return table

    def column(self, key: str) -> KeyColumn:
        column = self._columns.get(key)
        if column is None or len(column.codes) < len(self.sets):
            column = self._columns[key] = self._completed(key, column)
        return column

    def _completed(self, key: str, old: KeyColumn | None) -> KeyColumn:
        old = old or KeyColumn(("",), np.empty(0, np.intp))
        added = [one.values.get(key, "") for one in self.sets[len(old.codes) :]]
        values = tuple(sorted({*old.values, *added}, key=lambda value: sort_key(key, value)))
        place = {value: index for index, value in enumerate(values)}
        moved = np.array([place[value] for value in old.values], np.intp)
        new_codes = np.array([place[value] for value in added], np.intp)
        return KeyColumn(values, np.concatenate([moved[old.codes], new_codes]))
