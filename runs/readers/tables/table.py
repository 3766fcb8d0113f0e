"""A table on its way from a file to runs: the text of a cell, rows of cells, named columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress, islice
from typing import Any

from runs.limits import Limits
from runs.memory import Budget
from runs.problems import LimitExceeded, Notice, Refusal


class Exact(str):
    """A number that its file stores as a number, so that a point in it is a decimal point."""

    __slots__ = ()


#: What people and programs write where there is no value.
MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "n/a", "n.a.", "na", "<na>", "null", "none", "\\n"}
)

_PLAIN_FORMS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
    **dict.fromkeys((0x00, 0x200B, 0xFEFF, *range(0xD800, 0xE000))),
    0x2212: ord("-"),
}
ESCAPE_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_IS_TIDY = re.compile(r"[A-Za-z0-9_.,=-]*").fullmatch
_MARKED = re.compile(r"(\*\*|`)([^*`]+)\1|<(b|strong|em|code)>([^<]*)</\3>")
_EMPHASIS = re.compile(r"(\*|__|_)([^*_]+)\1")
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()]*\)")
_BREAK = re.compile(r"<br ?/?>|&nbsp;|</?(?:span|font)\b[^<>]{0,200}>")


def storable(text: str) -> str:
    """Text without the characters that a database or an encoder refuses."""
    return text.replace("\0", "").encode(errors="replace").decode()


def tidy(cell: str) -> str:
    """A cell without odd spaces or escape codes, and a number without its bold marks."""
    if _IS_TIDY(cell):
        return cell
    cell = unicodedata.normalize("NFC", ESCAPE_CODE.sub("", cell).translate(_PLAIN_FORMS))
    cell = " ".join(cell.split())
    return bare if (bare := _unmarked(cell)) != cell and is_number(bare) else cell


def _unmarked(cell: str) -> str:
    return " ".join(_MARKED.sub(lambda match: match[2] or match[4] or "", cell).split())


def tidy_markdown(cell: str) -> str:
    if _IS_TIDY(cell := cell.strip()) and not cell.startswith("_"):
        return cell
    cell = tidy(_LINK.sub(r"\1", _BREAK.sub(" ", cell)).replace("\\_", "_").replace("\\|", "|"))
    cell = _unmarked(cell)
    return match[2] if (match := _EMPHASIS.fullmatch(cell)) else cell


#: Seconds in each unit of time.
SECONDS = {
    spelling: Decimal(seconds)
    for seconds, spellings in (
        ("1e-9", "ns nsec nanoseconds"),
        ("1e-6", "us µs μs usec usecs microseconds"),
        ("1e-3", "ms msec msecs millis milliseconds 毫秒"),
        ("1", "s sec secs second seconds 秒"),
        ("60", "min mins minute minutes"),
        ("3600", "h hr hrs hour hours"),
    )
    for spelling in spellings.split()
}

_NUMBER = re.compile(
    r"""[~≈]?\ ?(?P<sign>[-+]?)
    (?P<digits>[0-9]{1,3}(?:[ '’_][0-9]{3})+(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*\.?|[.,][0-9]+)
    (?P<exponent>[eE][-+]?[0-9]{1,3})?
    \ ?(?P<unit>[%×]|[^\W\d_]{1,12}(?:[ /][^\W\d_]{1,12}){0,3}|/[a-z]{1,6})?
    (?P<aside>\ ?(?:
        (?:±|\+/-|\+-)\ ?[0-9][0-9.,]*\ ?[^\s\d]{0,7}
        | \([^()]*\)
        | \[[0-9]\]
        | [*†‡↑↓\u25b2-\u27bf\u2b50\ufe0f\U0001f000-\U0001faff]+  # stars, ticks and medals
    ))?""",
    re.VERBOSE,
)
_IS_PLAIN_NUMBER = re.compile(r"[0-9]{1,30}(?:[.,][0-9]{1,30})?").fullmatch
_CLOCK = re.compile(r"(?:([0-9]{1,4}):)?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]+)?)")
_SPELLED_DURATION = re.compile(
    r"(?:([0-9]{1,4}) ?h[a-z]* ?)?(?:([0-9]{1,4}) ?m(?:in[a-z]*)? ?)?"
    r"(?:([0-9]{1,2}(?:[.,][0-9]+)?) ?s(?:ec[a-z]*)?)?"
)
_USUAL_UNIT = re.compile(
    r"[%×xkm]|([kmg] ?)?([qter]ps|tpmc?|nopm|iops|ops|[a-z]*/[a-z]+)|[kmgt]i?b", re.IGNORECASE
)
_LONGEST_NUMBER = 80


@dataclass(frozen=True, slots=True)
class Spelling:
    """A number as written, before it is known which mark is the decimal one."""

    sign: str
    digits: str
    exponent: str
    unit: str
    #: What follows the number: `± 12`, `(+5%)`, a footnote's star.
    aside: str


def spelling_of(cell: str) -> Spelling | None:
    match = _NUMBER.fullmatch(cell) if len(cell) <= _LONGEST_NUMBER else None
    return Spelling(*match.groups("")) if match else None


def duration_of(cell: str) -> Decimal | None:
    """The seconds in `1:02:03`, `2:03.5` or `2m3.5s`."""
    match = _CLOCK.fullmatch(cell) or _SPELLED_DURATION.fullmatch(cell)
    if not match or sum(map(bool, match.groups())) < 2:
        return None
    hours, minutes, seconds = (Decimal(part.replace(",", ".")) for part in match.groups("0"))
    return hours * 3600 + minutes * 60 + seconds


def is_unit(text: str) -> bool:
    return text.lower() in SECONDS or bool(_USUAL_UNIT.fullmatch(text))


def is_number(cell: str) -> bool:
    """Whether a cell is a quantity: `1,200` and `3 ms` are, `8 threads` and `5.7.20` are not."""
    if _IS_PLAIN_NUMBER(cell):
        return True
    if (spelling := spelling_of(cell)) is None:
        return duration_of(cell) is not None
    if spelling.digits.count(".") > 1 and not re.search(r"\.[0-9]{3}\.[0-9]{3}", spelling.digits):
        return False
    return not spelling.unit or is_unit(spelling.unit)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_whole(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 19


def shown(cell: str) -> str:
    """A cell, quoted and short enough for a message."""
    return f"'{cell}'" if len(cell) <= 60 else f"'{cell[:57]}...'"


#: The `source` of a table is one of these, or else the character that separates its cells.
WORKBOOK = "xlsx"
JSON = "json"

#: The bytes that a row and a cell take while a table is read, besides their text.
PER_LINE, PER_CELL = 200, 80

_PLAIN = re.compile(r"[0-9.,\n]*")
_SAMPLE_SIZE = 150


@dataclass(frozen=True, slots=True)
class CellRows:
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
    def counts(self) -> Counter[str]:
        """How often each cell is there, in the order of their first rows."""
        return Counter(self.cells)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it holds only digits, points and commas, which allows short cuts."""
        return bool(_PLAIN.fullmatch("".join(self.cells[:1])) and _PLAIN.fullmatch(self.text))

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
