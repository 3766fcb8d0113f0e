"""Runs from columns whose uses are settled."""

import json
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import repeat
from operator import getitem
from typing import Any

from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers.collecting import PER_METRIC, PER_ROW, counted
from runs.readers.parsed import ParsedRun, Status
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
_SORTED_JSON = json.JSONEncoder(sort_keys=True)
#: One for all runs, whose mappings are never changed.
_NONE: dict[str, Any] = {}
#: The bytes that a row's figures for one variant take, be there any or not.
_PER_PART = 200


@dataclass(frozen=True, slots=True)
class _Variant:
    """The runs that one variant's columns give; in a tidy table, all of them."""

    values: Values
    metrics: Sequence[Figures]
    deviations: Sequence[Figures] | None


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
        self.runs += counted(self._runs_of(table, uses, given, warnings), self._memory)

    def _runs_of(
        self, table: Table, uses: Sequence[Use], given: Mapping[str, str], warnings: list[Notice]
    ) -> Iterator[ParsedRun]:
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
        cases = _Cases(by_name, len(table.rows))
        excluded = {i for u in uses if u.role == "excluded" for i in fields.excluded_rows(u.column)}
        if excluded:
            numbers = (table.rows[index] for index in excluded)
            warnings.append(rows_left_out(numbers, "excluded runs are not imported"))

        rows = zip(table.rows, self._fields(uses), strict=False)
        for index, (number, (status, started_at, n)) in enumerate(rows):
            if index in excluded:
                continue
            filled = [place for place, part in enumerate(parts) if part.metrics[index]]
            if not filled and status == "ok":
                raise _no_result(number, index, uses)
            for place in filled or [0]:
                part = parts[place]
                run_labels, case = cases.of(index, part.values)
                metrics = part.metrics[index]
                sd = part.deviations[index] if part.deviations and n > 1 else _NONE
                sd = sd and {name: value for name, value in sd.items() if name in metrics}
                yield (
                    ParsedRun(
                        status,
                        self._identity(case, metrics, sd, n, status, started_at),
                        metrics,
                        facts=_NONE,
                        labels=run_labels,
                        from_table=True,
                        started_at=started_at,
                        n=n,
                        sd=sd,
                        details=_NONE,
                        index_in_file=len(self.runs),
                        lines=(number, number),
                    )
                )

    def _fields(self, uses: Sequence[Use]) -> Iterator[tuple[Status, datetime | None, int]]:
        columns = {use.role: use.column for use in uses}
        status, time, count = columns.get("status"), columns.get("started_at"), columns.get("n")
        return zip(
            fields.read_statuses(status) if status else repeat("ok"),
            read_times(time, self._choices.date_order) if time else repeat(None),
            fields.read_counts(count) if count else repeat(1),
            strict=False,
        )

    def _identity(
        self,
        case: str,
        metrics: Figures,
        sd: Figures,
        n: int,
        status: Status,
        time: datetime | None,
    ) -> str:
        """Stored identities depend on this very text: it must never change."""
        when = time.isoformat() if time else ""
        cells = f"{case}|{_packed(metrics)}|{_packed(sd) if sd else ''}|{n}|{status}|{when}"
        occurrence = self._occurrences[cells] = self._occurrences.get(cells, 0) + 1
        return f"{cells}#{occurrence}"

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


class _Cases:
    """The labels of each row and variant, and their JSON with sorted keys."""

    def __init__(self, columns: Mapping[str, Sequence[str]], count: int) -> None:
        self._names = sorted(columns)
        ordered = [columns[name] for name in self._names]
        self._rows = list(zip(*ordered, strict=True)) or [()] * count
        # Encoding each distinct label once is many times quicker than encoding each row.
        self._members = [
            {value: _member(name, value) for value in set(columns[name])} for name in self._names
        ]

    def of(self, index: int, variant: Values) -> tuple[dict[str, str], str]:
        row = self._rows[index]
        run_labels = dict(zip(self._names, row, strict=True))
        if not variant and all(row):
            return run_labels, f"{{{', '.join(map(getitem, self._members, row))}}}"
        run_labels = {key: value for key, value in (*run_labels.items(), *variant) if value}
        return run_labels, _SORTED_JSON.encode(run_labels)


def _member(name: str, value: str) -> str:
    return _SORTED_JSON.encode({name: value})[1:-1]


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
    return [
        _Variant(each, figures("metric", each), figures("sd", each) or None) for each in variants
    ]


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
