"""Which dimensions changed from one build to another, those that rarely change first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.table import RunTable
from runs.stats.arrays import Indices, combine


@dataclass(frozen=True, slots=True)
class BuildChange:
    dimension: str
    #: A build whose runs differ in it has all their values, with commas between.
    before: str
    after: str
    #: How often it changes in the builds looked at.
    times: int


@dataclass(frozen=True, slots=True)
class _Values:
    """The values that one dimension takes at each build."""

    texts: Sequence[str]
    #: Those of build `b` are at `codes[starts[b] : starts[b + 1]]`.
    codes: Indices
    starts: Indices
    #: The builds that differ from the one before, where both have a value.
    switches: Indices

    def at(self, build: int) -> str:
        own = self.codes[self.starts[build] : self.starts[build + 1]]
        return ", ".join(self.texts[code] for code in own.tolist())


class BuildChanges:
    def __init__(
        self, table: RunTable, build: Indices, builds: int, ignored: Collection[str] = ()
    ) -> None:
        """`build` has each run's place among so many `builds`, or -1. Ignore the keys that tell
        cells apart, or a build that lacks a cell would seem to change them."""
        table, build = table[build >= 0], build[build >= 0]
        example = combine(build, table.environment, table.case)[1]
        table, build = table[example], build[example]
        self._builds = builds
        self._values: dict[str, _Values] = {}
        for key in in_order_of_trial(table.keys.difference(ignored)):
            if (size := len((column := table.column(key)).values)) < 2:
                continue
            known = column.captured >= 0
            owner, codes = np.divmod(np.unique(build[known] * size + column.codes[known]), size)
            # Sums of random weights are equal only for equal sets.
            sums = np.bincount(owner, 1 + np.random.default_rng(0).random(size)[codes], builds)
            switches = np.flatnonzero((np.diff(sums) != 0) & (sums[1:] * sums[:-1] > 0)) + 1
            starts = np.searchsorted(owner, np.arange(builds + 1))
            self._values[key] = _Values(column.values, codes, starts, switches)

    def between(self, before: int, after: int, among: range | None = None) -> list[BuildChange]:
        """All of them. How rare one is, is counted `among` these builds, by default all. A value
        that is missing or unknown differs from nothing."""
        among = among or range(self._builds)
        changes = []
        for key, values in self._values.items():
            old, new = values.at(before), values.at(after)
            if old and new and old != new:
                first, last = np.searchsorted(values.switches, [among.start + 1, among.stop])
                changes.append(BuildChange(key, old, new, int(last - first)))
        return sorted(changes, key=lambda change: change.times)
