"""The options that settle what a table leaves open."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runs.dimensions import FIELDS, KEY, LABEL_FIELDS
from runs.limits import Limits
from runs.memory import Budget
from runs.metrics import Direction
from runs.problems import Refusal, did_you_mean
from runs.readers.parsed import ReadOptions

#: `higher` and `lower` declare a metric. A `wide` column's header is a value of some dimension.
ROLES = (
    "dimension", "metric", "higher", "lower", "wide", "sd", "n", "status", "started_at", "ignore",
)  # fmt: skip

OPTIONS: Mapping[str, str] = {
    "decimal": "The decimal mark: point or comma.",
    "separator": "What separates cells: comma, semicolon, tab, pipe or space.",
    "sheet": "The sheet of a workbook to read. Repeat it, or give *, to read several.",
    "range": "The cells of a workbook's sheet to read, such as B3:F20, or whole columns: B:F.",
    "header_row": "The number of the row that names the columns, counted from 1.",
    "date_order": "The order of a date such as 01/02/2026: dmy, mdy or ymd.",
    "blanks": "What a blank cell of a dimension means: above (the same as above) or missing.",
    "column": f"HEADER:ROLE[:NAME] gives a column its role ({', '.join(ROLES)}) and its name.",
    "wide_dimension": "The dimension that the headers of a wide table are values of.",
    "wide_metric": "The metric that the cells of a wide table hold, such as qps.",
}

LAST_ROW = 1_048_576
SEPARATORS = {"tab": "\t", "pipe": "|", "semicolon": ";", "comma": ",", "space": " "}
#: Fields of a run that no label may be named after.
RESERVED = frozenset(FIELDS) - frozenset(LABEL_FIELDS)

_COLUMN = re.compile(rf"(.*?):({'|'.join(ROLES)})(?::(.*))?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ColumnChoice:
    header: str
    role: str
    name: str


@dataclass(frozen=True, slots=True)
class CellRange:
    #: Rows are counted from 1, as a sheet shows them.
    rows: range
    columns: slice


@dataclass(frozen=True, slots=True)
class Choices:
    """The sender's options, checked, and the upload's limits. What is empty is inferred."""

    declared: Mapping[str, Direction]
    #: The metrics that this very upload names, if they can be told from the project's.
    named: Sequence[str] | None
    #: The decimal mark and the separator, as characters.
    decimal: str
    separator: str
    sheets: Sequence[str]
    range: CellRange | None
    header_row: int
    date_order: str
    blanks: str
    columns: Sequence[ColumnChoice]
    wide_dimension: str
    wide_metric: str
    limits: Limits
    memory: Budget


def choices_from(options: ReadOptions) -> Choices:
    given = {name: [value for value in values if value] for name, values in options.table.items()}
    for name in given.keys() - OPTIONS.keys() - {"metric"}:
        raise bad_option(name, f"There is no option '{name}'. {did_you_mean(name, OPTIONS)}")

    def single(name: str) -> str:
        values = set(given.get(name, ()))
        if len(values) > 1:
            raise bad_option(name, f"The option {name} has several values. Give it once.")
        return values.pop() if values else ""

    def one_of(name: str, meanings: Mapping[str, str]) -> str:
        value = single(name).lower()
        if value and value not in meanings and value not in meanings.values():
            raise bad_option(name, f"{name}={value} is not known. Use {' or '.join(meanings)}.")
        return meanings.get(value, value)

    # Not an option of its own: the upload's `metric=` values, apart from the project's.
    sent = given.get("metric")
    header_row = single("header_row")
    if header_row and not re.fullmatch(r"[1-9][0-9]{0,8}", header_row):
        raise bad_option("header_row", f"header_row={header_row} is not a row number such as 3.")
    if wide_dimension := single("wide_dimension"):
        check_dimension_name("wide_dimension", wide_dimension)
    return Choices(
        declared=options.metrics,
        named=None if sent is None else [text.rpartition(":")[0].strip() for text in sent],
        decimal=one_of("decimal", {"point": ".", "comma": ","}),
        separator=one_of("separator", SEPARATORS),
        sheets=given.get("sheet", ()),
        range=_cell_range(single("range")),
        header_row=int(header_row or 0),
        date_order=one_of("date_order", {order: order for order in ("dmy", "mdy", "ymd")}),
        blanks=one_of("blanks", {"above": "above", "missing": "missing"}),
        columns=[_column_choice(text) for text in given.get("column", ())],
        wide_dimension=wide_dimension,
        wide_metric=single("wide_metric"),
        limits=options.limits,
        memory=options.memory,
    )


def _cell_range(text: str) -> CellRange | None:
    if not text:
        return None
    from openpyxl.utils import range_boundaries  # It is slow to import, and seldom needed.

    try:
        left, top, right, bottom = range_boundaries(text.replace(" ", "").upper())
    except ValueError:
        left = top = right = bottom = 0
    cells = CellRange(range(top or 1, (bottom or LAST_ROW) + 1), slice((left or 1) - 1, right))
    if ":" not in text or not (left or top) or not cells.rows or (left or 0) > (right or 0):
        raise bad_option(
            "range",
            f"range={text[:100]} is not a range such as B3:F20, from top left to bottom right. "
            "Name its sheet with sheet=NAME.",
        )
    return cells


def _column_choice(text: str) -> ColumnChoice:
    if match := _COLUMN.fullmatch(text):
        return ColumnChoice(match[1].strip(), match[2], (match[3] or "").strip())
    raise bad_option(
        "column",
        f"column={text} is not HEADER:ROLE or HEADER:ROLE:NAME. The roles are {', '.join(ROLES)}.",
    )


def check_dimension_name(option: str, name: str) -> None:
    if not KEY.fullmatch(name) or name in RESERVED:
        raise bad_option(
            option,
            f"'{name}' cannot name a dimension. Use lower-case letters, digits, '_' and '.', start "
            f"with a letter, and avoid {', '.join(sorted(RESERVED))}.",
        )


def bad_option(option: str, message: str) -> Refusal:
    return Refusal("bad-option", message, option=option)
