"""Runs from columns whose uses are settled."""

import json
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import compress, repeat
from sys import getsizeof
from typing import Any, TypeVar

import orjson

from runs.dimensions import LABEL_FIELDS
from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers.collecting import PER_DIMENSION, PER_METRIC, PER_ROW, bucket_size
from runs.readers.parsed import ParsedRun, RowLabels, Status
from runs.readers.tables import fields
from runs.readers.tables.choices import Choices
from runs.readers.tables.fields import read_times
from runs.readers.tables.names import Values
from runs.readers.tables.roles import COMPUTED, Use
from runs.readers.tables.table import Table, rows_left_out, shown
from runs.readers.tables.values import (
    COUNTS,
    DecimalSeparators,
    fill_blanks,
    is_rate,
    read_labels,
    read_measures,
)

Figures = dict[str, float]
#: Values by name, without the blank ones; and all of them in order.
_Named = tuple[dict[str, str], tuple[str, ...]]
T = TypeVar("T")
#: One for all runs, whose mappings are never changed.
_NONE: dict[str, Any] = {}
#: The bytes that a row's figures for one variant take, be there any or not.
_PER_PART = 200


@dataclass(frozen=True, slots=True)
class _Variant:
    """The runs that one variant's columns give; in a tidy table, all of them."""

    values: Values
    metrics: Sequence[Figures]
    deviations: Sequence[Figures]


class RunMaker:
    """Makes the runs of one upload, which may have several sheets."""

    def __init__(self, choices: Choices) -> None:
        self._choices, self._limits, self._memory = choices, choices.limits, choices.memory
        self._occurrences: dict[str, int] = {}
        self.runs: list[ParsedRun] = []

    def add(
        self, table: Table, uses: Sequence[Use], given: Mapping[str, str], warnings: list[Notice]
    ) -> None:
        """`given` are labels for all of the table's runs."""
        variants = len({use.values for use in uses if use.role == "metric"})
        self._memory.check(
            len(table.rows) * (PER_ROW + _PER_PART * variants + PER_METRIC * len(uses))
        )
        marks = DecimalSeparators(
            self._choices.decimal,
            table.source,
            [use.column for use in uses if use.role in ("metric", "sd") or use.reason == COMPUTED],
            [use.column for use in uses if use.role == "dimension" and use.name in COUNTS],
        )
        parts = _parts(uses, marks, warnings)
        warnings.extend(marks.warnings)
        dimensions = [use for use in uses if use.role == "dimension"]
        self._check_limits(table, dimensions, parts)
        dimensions = fill_blanks(dimensions, table, self._choices, warnings)
        columns = [
            read_labels(use, table, marks.of_table, self._choices, warnings) for use in dimensions
        ]
        by_name = {name: [value] * len(table.rows) for name, value in given.items()}
        by_name.update(zip((use.name for use in dimensions), columns, strict=True))
        excluded = {i for u in uses if u.role == "excluded" for i in fields.excluded_rows(u.column)}
        if excluded:
            numbers = (table.rows[index] for index in excluded)
            warnings.append(rows_left_out(numbers, "excluded runs are not imported"))

        statuses, times, counts = self._fields(uses, len(table.rows))
        cells = _Cells.of(table.rows, parts, statuses, excluded, uses)
        by_run = (statuses, times, _written(times), counts, table.rows)
        self._make(
            zip(*cells.labels(by_name), *cells.figures(), *map(cells.spread, by_run), strict=True)
        )

    def _make(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Each run is taken from the budget before the next is made."""
        runs, occurrences, take = self.runs, self._occurrences, self._memory.take
        buckets = set()
        for labels, members, metrics, deviations, status, time, when, n, number in rows:
            sd = _NONE
            if deviations and n > 1:
                sd = {name: value for name, value in deviations.items() if name in metrics}
            # Stored identities depend on this very text: it must never change.
            first = identity = (
                f"{{{members[2:]}}}|{_packed(metrics)}|{_packed(sd) if sd else ''}|{n}|{status}"
                f"|{when or ''}#1"
            )
            if (occurrence := occurrences.get(first, 0) + 1) > 1:
                identity = f"{first[:-1]}{occurrence}"
            occurrences[first] = occurrence
            size = PER_ROW + 2 * getsizeof(identity) + PER_DIMENSION * len(labels)
            if (bucket := hash((id(labels.case), *metrics))) not in buckets:
                buckets.add(bucket)
                size += bucket_size(len(labels), labels.case.values())
            take(size + PER_METRIC * (len(metrics) + len(sd)))
            runs.append(
                ParsedRun(
                    status,
                    identity,
                    metrics,
                    facts=_NONE,
                    labels=labels,
                    from_table=True,
                    started_at=time,
                    n=n,
                    sd=sd,
                    details=_NONE,
                    index_in_file=len(runs),
                    lines=(number, number),
                )
            )

    def _fields(
        self, uses: Sequence[Use], rows: int
    ) -> tuple[Sequence[Status], Sequence[datetime | None], Sequence[int]]:
        columns = {use.role: use.column for use in uses}
        status, time, count = columns.get("status"), columns.get("started_at"), columns.get("n")
        return (
            fields.read_statuses(status) if status else ["ok"] * rows,
            read_times(time, self._choices.date_order) if time else [None] * rows,
            fields.read_counts(count) if count else [1] * rows,
        )

    def _check_limits(self, table: Table, dimensions: Sequence[Use], parts: list[_Variant]) -> None:
        limits = self._limits
        count = len(self.runs) + sum(sum(map(bool, part.metrics)) for part in parts)
        for limit, amount, what in (
            ("runs_per_upload", max(count, len(table.rows)), "The number of runs"),
            ("dimensions_per_run", len(dimensions) + len(parts[0].values), "A row's dimensions"),
            ("metrics_per_run", max(max(map(len, p.metrics)) for p in parts), "A row's metrics"),
        ):
            if amount > getattr(limits, limit):
                raise LimitExceeded(limit, getattr(limits, limit), what)


@dataclass(frozen=True, slots=True)
class _Cells:
    """Where the runs are in a table. It turns columns by row into columns by run."""

    parts: Sequence[_Variant]
    #: For each run, the index of its row and that of its variant.
    rows: Sequence[int]
    places: Sequence[int]

    @classmethod
    def of(
        cls,
        numbers: Sequence[int],
        parts: Sequence[_Variant],
        statuses: Sequence[Status],
        excluded: set[int],
        uses: Sequence[Use],
    ) -> "_Cells":
        if len(parts) == 1 and not excluded and all(parts[0].metrics):
            return cls(parts, range(len(statuses)), [0] * len(statuses))
        rows, places = [], []
        for index, status in enumerate(statuses):
            if index not in excluded:
                filled = [place for place, part in enumerate(parts) if part.metrics[index]]
                if not filled and status == "ok":
                    raise _no_result(numbers[index], index, uses)
                places += filled or [0]
                rows += [index] * (len(filled) or 1)
        return cls(parts, rows, places)

    def spread(self, column: Sequence[T]) -> Iterable[T]:
        return column if isinstance(self.rows, range) else map(column.__getitem__, self.rows)

    def figures(self) -> tuple[Iterable[Figures], Iterable[Figures]]:
        """The metrics and the standard deviations."""
        return (
            self._by_variant([part.metrics for part in self.parts]),
            self._by_variant([part.deviations for part in self.parts]),
        )

    def labels(
        self, columns: Mapping[str, Sequence[str]]
    ) -> tuple[Iterable[RowLabels], Iterable[str]]:
        """The labels, and their members in JSON by sorted key, each after a comma and a space."""
        variants = [dict(part.values) for part in self.parts]
        in_headers = {key: None for values in variants for key in values}

        def values_of(name: str) -> Iterable[str]:
            own = self.spread(columns[name]) if name in columns else repeat("", len(self.rows))
            if name not in in_headers:
                return own
            return (variants[at].get(name) or one for at, one in zip(self.places, own, strict=True))

        def named(keys: Sequence[str]) -> Iterator[_Named]:
            """One dictionary for each distinct combination of values."""
            rows = zip(*map(values_of, keys), strict=True) if keys else repeat(())
            return map(cache(partial(_named, keys)), rows)

        # The fields are always among them, so that there is a column.
        names = dict.fromkeys([*sorted(columns), *in_headers, *LABEL_FIELDS])
        cases = named([name for name in names if name not in LABEL_FIELDS])
        members = (map(cache(partial(_member, name)), values_of(name)) for name in sorted(names))
        return (
            map(_row_labels, cases, named(LABEL_FIELDS)),
            map("".join, zip(*members, strict=True)),
        )

    def _by_variant(self, columns: Sequence[Sequence[Figures]]) -> Iterable[Figures]:
        if len(columns) == 1:
            return self.spread(columns[0]) if columns[0] else repeat(_NONE, len(self.rows))
        cells = zip(self.rows, map(columns.__getitem__, self.places), strict=True)
        return (column[row] if column else _NONE for row, column in cells)


def _named(keys: Sequence[str], row: tuple[str, ...]) -> _Named:
    return dict(compress(zip(keys, row, strict=True), row)), row


def _row_labels(case: _Named, fields: _Named) -> RowLabels:
    labels = RowLabels(case[0])
    labels.update(fields[0])
    labels.case, labels.fields = case[0], fields[1]
    return labels


def _member(name: str, value: str) -> str:
    return f", {json.dumps(name)}: {json.dumps(value)}" if value else ""


def _written(times: Sequence[datetime | None]) -> list[str | None]:
    """As `isoformat` writes each, in a fraction of its time."""
    return orjson.loads(orjson.dumps(times))


def _packed(figures: Figures) -> str:
    """Names, which come sorted, and the numbers' bits: many times quicker than their digits."""
    return f"{','.join(figures)}={_doubles(len(figures))(*figures.values()).hex()}"


@cache
def _doubles(count: int) -> Callable[..., bytes]:
    return struct.Struct(f">{count}d").pack


def _parts(uses: Sequence[Use], marks: DecimalSeparators, warnings: list[Notice]) -> list[_Variant]:
    def figures(role: str, values: Values) -> list[Figures]:
        own = sorted(
            (u for u in uses if (u.role, u.values) == (role, values)), key=lambda u: u.name
        )
        columns = [read_measures(use, marks.of(use.column, is_rate(use)), warnings) for use in own]
        names = [use.name for use in own]
        rows = zip(*columns, strict=True)
        if all(map(all, columns)) or not any(None in column for column in columns):
            return list(map(dict, map(zip, repeat(names), rows)))
        return [
            {name: value for name, value in zip(names, row, strict=True) if value is not None}
            for row in rows
        ]

    variants = dict.fromkeys(use.values for use in uses if use.role == "metric")
    return [_Variant(each, figures("metric", each), figures("sd", each)) for each in variants]


def _no_result(number: int, index: int, uses: Sequence[Use]) -> Refusal:
    column = next(use.column for use in uses if use.role == "metric")
    cell = column.cells[index]
    return Refusal(
        "bad-row",
        f"Row {number} has no result: column {shown(column.title)} "
        f"{f'holds {shown(cell)}' if cell else 'is blank'}. Fill it in, remove the row, or mark "
        "it as failed in a column named status.",
        row=number,
        column=column.title,
    )
