"""Selected runs as columns of numbers, so that nothing is done run by run in Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from runs.dimensions import UNKNOWN, sort_key
from runs.stats.arrays import Floats, Indices, Mask

#: The field that has each run's build, with `last`. No dimension can have this name.
BUILD = "(build)"


class State(IntEnum):
    OK = 0
    FAILED = 1
    INCOMPLETE = 2
    EXCLUDED = 3


@dataclass(frozen=True, slots=True)
class Coded:
    """Text as places among its distinct `values`, which are in sort order. -1 is no value."""

    values: Sequence[str]
    codes: Indices

    @classmethod
    def of(cls, key: str, texts: Sequence[str]) -> "Coded":
        values = sorted(set(texts) - {""}, key=lambda value: sort_key(key, value))
        if not values:
            return cls(values, np.full(len(texts), -1))
        places = {"": -1} | {value: place for place, value in enumerate(values)}
        return cls(values, np.fromiter(map(places.__getitem__, texts), np.int64, len(texts)))

    def __getitem__(self, index: Indices | Mask) -> "Coded":
        return Coded(self.values, self.codes[index])

    @property
    def sorting(self) -> Indices:
        """Codes in which "no value" comes last."""
        return np.where(self.codes < 0, len(self.values), self.codes)

    @property
    def captured(self) -> Indices:
        """Codes in which `unknown` is no value either, for it differs from nothing."""
        if UNKNOWN not in self.values:
            return self.codes
        return np.where(self.codes == self.values.index(UNKNOWN), -1, self.codes)

    def texts(self) -> list[str]:
        values = [*self.values, ""]
        return [values[code] for code in self.codes.tolist()]

    def present(self) -> list[str]:
        return [self.values[code] for code in np.unique(self.codes).tolist() if code >= 0]


class Sets:
    """Distinct sets of dimensions, with each key coded when it is first asked for."""

    def __init__(self, sets: Sequence[Mapping[str, str]]) -> None:
        self.sets = sets
        self.keys: set[str] = set().union(*sets)
        self._columns: dict[str, Coded] = {}

    def column(self, key: str) -> Coded:
        if key not in self._columns:
            self._columns[key] = Coded.of(key, [one.get(key, "") for one in self.sets])
        return self._columns[key]


@dataclass(frozen=True, slots=True)
class RunTable:
    """Every array has one entry a run, in the order in which the runs were stored."""

    #: Public ids, as rows of bytes.
    ids: np.ndarray
    #: Each run's dimensions are the union of one of `environments` and one of `cases`.
    environments: Sets
    environment: Indices
    cases: Sets
    case: Indices
    #: `experiment`, `batch`, `repetition`, and whichever other fields the spec names.
    fields: Mapping[str, Coded]
    state: Indices
    steadiness: Indices
    #: How many runs a summary row stands for.
    n: Floats
    #: By metric; NaN where a run lacks it. `sd` has only the metrics of summary rows.
    values: Mapping[str, Floats]
    sd: Mapping[str, Floats] = field(default_factory=dict)
    #: By the code of a warning that some run has, the runs that have it.
    warned: Mapping[str, Mask] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.state)

    def __getitem__(self, index: Indices | Mask) -> "RunTable":
        return replace(
            self,
            ids=self.ids[index],
            environment=self.environment[index],
            case=self.case[index],
            fields={key: coded[index] for key, coded in self.fields.items()},
            state=self.state[index],
            steadiness=self.steadiness[index],
            n=self.n[index],
            values={name: values[index] for name, values in self.values.items()},
            sd={name: values[index] for name, values in self.sd.items()},
            warned={code: runs[index] for code, runs in self.warned.items()},
        )

    @property
    def keys(self) -> set[str]:
        return self.environments.keys | self.cases.keys

    def column(self, key: str) -> Coded:
        if key in self.fields:
            return self.fields[key]
        if key in self.environments.keys:
            return self.environments.column(key)[self.environment]
        return self.cases.column(key)[self.case]

    def has(self, key: str) -> bool:
        return bool((self.column(key).codes >= 0).any())

    def has_any(self, metrics: Iterable[str]) -> Mask:
        return np.logical_or.reduce([np.isfinite(self.values[name]) for name in metrics])

    def public_ids(self, index: Indices) -> list[str]:
        return [row.tobytes().hex() for row in self.ids[index]]

    def samples_of(self, metric: str) -> tuple[Floats, Floats]:
        """`n` and `sd` for a metric. A summary row that gives no spread for it is one sample."""
        sd = self.sd.get(metric, np.full(len(self), np.nan))
        summarised = np.isfinite(sd) & (self.n > 1)
        return np.where(summarised, self.n, 1.0), np.where(summarised, sd, 0.0)
