"""A table on its way from a file to runs: first rows of cells, then named columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any

from runs.limits import Limits
from runs.memory import Budget
from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers.tables.cells import is_missing, is_number, shown

#: The `source` of a table is one of these, or else the character that separates its cells.
WORKBOOK = "xlsx"
JSON = "json"

#: The bytes that a row and a cell take while a table is read, besides their text.
PER_LINE, PER_CELL = 200, 80

_PLAIN = re.compile(r"[0-9.,\n]*")
_SAMPLE_SIZE = 150


@dataclass(frozen=True, slots=True)
class Grid:
    """Rows of tidied cells with the number that each has in the file; titles and all."""

    rows: Sequence[list[str]]
    numbers: Sequence[int]
    source: str


@dataclass(frozen=True, eq=False)
class TableColumn:
    header: str
    cells: Sequence[str]
    #: The number of each cell's row, for messages.
    rows: Sequence[int]
    #: Counted from 1.
    position: int
    #: The cell above the header, where a header has two rows.
    group: str = ""
    #: The role that the file itself gives the column, as benchdash's own JSON does.
    stated_role: str = ""

    @property
    def title(self) -> str:
        """What messages and the `column` option call it."""
        return f"{self.group} {self.header}".strip() or f"#{self.position}"

    @cached_property
    def text(self) -> str:
        """All the cells, one a line: one pass over this is far quicker than one over them."""
        return "\n".join(self.cells)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it holds only digits, points and commas, which allows short cuts."""
        return bool(_PLAIN.fullmatch(self.text))

    @cached_property
    def sample(self) -> list[str]:
        """Cells that hold something, from all along the column."""
        filled = list(islice(filter(None, self.cells), _SAMPLE_SIZE))
        if len(filled) == _SAMPLE_SIZE:
            filled += self.cells[_SAMPLE_SIZE :: len(self.cells) // _SAMPLE_SIZE]
        return [cell for cell in filled if not is_missing(cell)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it mostly holds numbers: one mistyped cell must not turn it into text."""
        return bool(self.sample) and 2 * sum(map(is_number, self.sample)) >= len(self.sample)

    def row_of(self, cell: str) -> int:
        return self.rows[self.cells.index(cell)]

    def refusal(self, cell: str, problem: str, code: str = "bad-row", **details: Any) -> Refusal:
        """`problem` continues a sentence that begins with the cell."""
        row = self.row_of(cell)
        message = f"Row {row}, column {shown(self.title)}: {shown(cell)} {problem}"
        return Refusal(code, message, row=row, column=self.title, **details)

    def notice(self, code: str, remark: str) -> Notice:
        """`remark` continues a sentence that begins with the column."""
        return Notice(code, f"Column {shown(self.title)} {remark}", {"column": self.title})


@dataclass(frozen=True, slots=True)
class Table:
    columns: Sequence[TableColumn]
    rows: Sequence[int]
    source: str
    #: The lines above the header.
    titles: Sequence[str] = ()
    warnings: Sequence[Notice] = ()
    #: Written by benchdash itself, so that names and labels are to be taken as they are.
    is_export: bool = False

    def without(self, indexes: set[int], reason: str) -> "Table":
        """The table less some rows, with a warning that says so."""
        if not indexes:
            return self
        keep = [index not in indexes for index in range(len(self.rows))]
        rows = list(compress(self.rows, keep))
        columns = [
            replace(column, cells=list(compress(column.cells, keep)), rows=rows)
            for column in self.columns
        ]
        notice = rows_left_out((self.rows[index] for index in indexes), reason)
        return replace(self, columns=columns, rows=rows, warnings=[*self.warnings, notice])


def extent(row: Sequence[str]) -> int:
    """The width of a row without the blank cells at its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return end


def rows_left_out(numbers: Iterable[int], reason: str) -> Notice:
    rows = sorted(numbers)
    listed = ", ".join(map(str, rows[:10]))
    more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    subject = f"Row {listed} was" if len(rows) == 1 else f"Rows {listed}{more} were"
    return Notice("rows-left-out", f"{subject} left out: {reason}.", {"rows": rows[:100]})


def not_a_table(reason: str) -> Refusal:
    return Refusal(
        "not-a-table",
        f"This is not a table of results: {reason}. A table has a row of column names, such as "
        "workload,threads,qps, and then a row for each run.",
    )


def check_size(rows: int, columns: int, limits: Limits) -> None:
    if rows > limits.runs_per_upload:
        raise LimitExceeded("runs_per_upload", limits.runs_per_upload, "The number of rows")
    if columns > limits.dimensions_per_run + 2 * limits.metrics_per_run:
        raise LimitExceeded("metrics_per_run", limits.metrics_per_run, "The number of columns")
    # A sparse file is small, but each of its blank cells takes memory once it is laid out.
    Budget(limits).check(rows * columns * PER_CELL)
