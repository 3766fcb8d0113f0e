"""Cells as values, the same however the table was saved: decimal separator, metrics, labels."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

import orjson

from runs.metrics import describe
from runs.problems import Notice, Refusal
from runs.readers.tables import names
from runs.readers.tables.choices import Choices
from runs.readers.tables.fields import read_times
from runs.readers.tables.names import heading_of
from runs.readers.tables.roles import Use
from runs.readers.tables.table import (
    JSON,
    SECONDS,
    Exact,
    Spelling,
    Table,
    TableColumn,
    duration_of,
    is_missing,
    shown,
    spelling_of,
)

OTHER_MARK = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_SPACING = str.maketrans("", "", " '’_")
#: Groups of three, or India's groups of two before the last.
_WELL_FORMED = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}})(?:[{mark}][0-9]*)?"
    )
    for mark, group in OTHER_MARK.items()
}


def value_of(spelling: Spelling, mark: str) -> Decimal | None:
    """The number, or None if it cannot have been written with that decimal mark."""
    digits = spelling.digits.translate(_SPACING)
    if not _WELL_FORMED[mark].fullmatch(digits):
        return None
    plain = digits.replace(OTHER_MARK[mark], "").replace(mark, ".")
    return Decimal(f"{spelling.sign}{plain}{spelling.exponent}")


def _possible_marks(cell: str) -> str:
    """The marks that a cell allows; none if it has no mark in it, or is no number."""
    if ("." not in cell and "," not in cell) or isinstance(cell, Exact):
        return ""
    if (spelling := spelling_of(cell)) is None or spelling.digits.translate(_SPACING).isdigit():
        return ""
    marks = "".join(mark for mark in ".," if value_of(spelling, mark) is not None)
    if len(marks) == 2 and (spelling.exponent or spelling.digits[-4] not in ".,"):
        return "." if "." in spelling.digits else ","
    return marks


@dataclass(frozen=True, slots=True)
class _SeparatorEvidence:
    #: For each mark, the first cell that allows only that one.
    proofs: dict[str, str]
    #: The first cell, such as `1,234`, that allows both.
    doubtful: str


def _evidence(column: TableColumn) -> _SeparatorEvidence:
    proofs: dict[str, str] = {}
    doubtful = ""
    # With only one kind of mark in the column, the first proof is enough.
    text = column.text
    is_uniform = column.is_plain and not ("." in text and "," in text)
    for cell in column.cells if "." in text or "," in text else ():
        marks = _possible_marks(cell)
        if len(marks) == 2:
            doubtful = doubtful or cell
        elif marks:
            proofs.setdefault(marks, cell)
            if is_uniform:
                break
    return _SeparatorEvidence(proofs, doubtful)


class DecimalSeparators:
    """Decides by the option, else a column's own cells, else the other columns, else convention."""

    def __init__(
        self,
        chosen: str,
        source: str,
        numbers: Sequence[TableColumn],
        counts: Sequence[TableColumn],
    ) -> None:
        self._chosen = chosen
        self._source = source
        self._evidence = {} if chosen else {column: _evidence(column) for column in numbers}
        proven = {mark for evidence in self._evidence.values() for mark in evidence.proofs}
        if not proven:
            # A count has no fraction, so the mark in 1,024 threads parts thousands.
            cells = {cell for column in counts for cell in column.counts}
            proven = {
                OTHER_MARK[cell[-4]]
                for cell in cells
                if re.fullmatch(r"[1-9][0-9]{0,2}[.,](?!000)[0-9]{3}", cell)
            }
        #: The mark of the table as a whole, if it is known.
        self.of_table = chosen or (proven.pop() if len(proven) == 1 else "")
        self.warnings: list[Notice] = []

    def of(self, column: TableColumn, is_rate: bool) -> str:
        if self._chosen:
            return self._chosen
        evidence = self._evidence[column]
        if len(evidence.proofs) == 2:
            first, second = evidence.proofs.values()
            raise column.refusal(
                second,
                f"has another decimal mark than {shown(first)} in row {column.row_of(first)}. "
                "Write them alike.",
            )
        if evidence.proofs:
            return next(iter(evidence.proofs))
        if not evidence.doubtful:
            return "."
        return self.of_table or self._by_convention(column, evidence.doubtful, is_rate)

    def _by_convention(self, column: TableColumn, cell: str, is_rate: bool) -> str:
        spelling = spelling_of(cell)
        assert spelling is not None
        written = spelling.digits[-4]
        whole = [other for other in column.cells if other.isdigit()]
        # If 1500 has no thousands separator, the point in 1.234 is not one.
        if written == "." and (self._source == "," or any(len(other) > 3 for other in whole)):
            return "."
        # Semicolons are usual where the comma is the decimal mark, but not only there.
        if self._source != ";":
            if written == "." and (spelling.unit or not (is_rate or whole)):
                return "."
            if written == "," and is_rate and spelling.unit.lower() not in ("k", "m"):
                remark = (
                    f"has {shown(cell)}, which was read as {value_of(spelling, '.')}. If the comma "
                    "is a decimal mark, upload again with decimal=comma."
                )
                if not self.warnings:
                    self.warnings.append(column.notice("decimal-assumed", remark))
                return "."
        raise column.refusal(
            cell,
            f"may be {value_of(spelling, '.')} or {value_of(spelling, ',')}. Add decimal=point "
            "for the first or decimal=comma for the second.",
            code="ambiguous-number",
            option="decimal",
        )


_MULTIPLES = {"k": 1000, "K": 1000, "M": 1_000_000, "万": 10_000}
_BOUND = re.compile(r"[<>≤≥]=? ?[0-9.,]+ ?\w*")


def time_unit_of(metric: str) -> Decimal | None:
    """The seconds in the unit that ends a metric's name, as `_ms` does."""
    match = re.search(r"(?<!_per)_(ns|us|ms|s)(_per_op)?$", metric)
    return SECONDS[match[1]] if match else None


def is_rate(use: Use) -> bool:
    return use.heading.direction == "higher"


def read_measures(use: Use, mark: str, warnings: list[Notice]) -> list[float | None]:
    """A number for each cell, or None where there is none."""
    column, heading = use.column, use.heading
    target = time_unit_of(use.name)
    factor = heading.scale * (heading.unit / target if heading.unit and target else Decimal(1))
    if column.is_plain and factor == 1 and (plain := _plain_numbers(column, mark)):
        return plain
    reader = _CellReader(use, mark, factor, target)
    # A stored number and the same characters as text can differ: 1.234 among decimal commas.
    known: dict[tuple[type, str], float | None] = {}
    numbers: list[float | None] = []
    for cell in column.cells:
        if (key := (type(cell), cell)) not in known:
            known[key] = reader.read(cell)
        numbers.append(known[key])
    warnings.extend(reader.warnings.values())
    return numbers


def _plain_numbers(column: TableColumn, mark: str) -> list[float | None] | None:
    """The short way, for a column of digits and decimal marks and nothing else."""
    text = column.text.replace(mark, ".")
    if OTHER_MARK[mark] in column.text or text.count("\n") + 1 != len(column.cells):
        return None
    with suppress(ValueError):
        # Four times as quick as `float`, but it takes no blank, `.5` or `05`.
        if listed := orjson.loads("[" + text.replace("\n", ",") + "]"):
            return list(map(float, listed))
    with suppress(ValueError):
        numbers = [float(cell) if cell else None for cell in text.split("\n")]
        return None if math.inf in numbers else numbers
    return None


class _CellReader:
    def __init__(self, use: Use, mark: str, factor: Decimal, target: Decimal | None) -> None:
        self._use, self._column = use, use.column
        self._mark, self._factor, self._target = mark, factor, target
        self._first_unit = ""
        self.warnings: dict[str, Notice] = {}

    def read(self, cell: str) -> float | None:
        if is_missing(cell) or _BOUND.fullmatch(cell):
            if cell:
                self._warn("cells-left-out", cell, "which is no figure, and was left out")
            return None
        number = float(self._exact_value(cell)) + 0.0  # The sum turns -0.0 into 0.0.
        if not math.isfinite(number):
            raise self._column.refusal(cell, "is too large to be a result. Correct it.")
        may_be_negative = self._use.role != "sd" and self._use.heading.is_exact
        if number < 0 and (describe(self._use.name) or not may_be_negative):
            raise self._column.refusal(
                cell,
                f"is negative, which {self._use.name} cannot be. Correct it or leave it blank.",
            )
        return number

    def _exact_value(self, cell: str) -> Decimal:
        if self._target and (seconds := duration_of(cell)) is not None:
            return seconds / self._target
        if (spelling := spelling_of(cell)) is None:
            raise self._column.refusal(
                cell,
                "is a formula with no saved value. Open the workbook in a spreadsheet and save it."
                if cell.startswith("=")
                else "is not a finite number. Correct it, leave it blank or remove the row.",
            )
        mark = "." if isinstance(cell, Exact) else self._mark
        if (value := value_of(spelling, mark)) is None:
            raise self._column.refusal(
                cell,
                f"is not a number with a decimal {_NAMES[mark]}. Correct it, or set the "
                "option decimal to point or comma.",
                option="decimal",
            )
        if spelling.aside:
            if self._target and spelling.aside.strip(" ()").lower() in SECONDS:
                return value * self._factor_of(cell, spelling.aside.strip(" ()"))
            self._warn(
                "asides-left-out", cell, f"of which {shown(spelling.aside.strip())} was left out"
            )
        return value * self._factor_of(cell, spelling.unit)

    def _factor_of(self, cell: str, unit: str) -> Decimal:
        name, heading = self._use.name, self._use.heading
        if not unit:
            if self._target and heading.needs_unit and not heading.unit:
                raise self._column.refusal(cell, "has no unit, unlike other cells. Add its unit.")
            return self._factor
        if self._target and (seconds := SECONDS.get("min" if unit == "m" else unit.lower())):
            return seconds / self._target
        if unit in _MULTIPLES and not self._target:
            return Decimal(_MULTIPLES[unit])
        stated = heading_of(unit.removeprefix("M "), {})
        if stated.metric == name and not stated.rest:
            return Decimal(1_000_000 if unit.startswith("M ") else stated.scale)
        if unit.lower() in ("/s", "/sec") and re.search(r"([qte]ps|_per_s)$", name):
            return self._factor
        # A metric of the project's own may be in any unit, as long as it is always the same.
        is_own = not describe(name) and not self._target and (heading.is_exact or unit != "%")
        if (is_own or (unit == "%" and name.endswith("_percent"))) and self._first_unit in (
            "",
            unit,
        ):
            self._first_unit = unit
            return self._factor
        raise self._column.refusal(
            cell, f"is in {shown(unit)}, which is not the unit of {name}. Correct it or the header."
        )

    def _warn(self, code: str, cell: str, remark: str) -> None:
        if code not in self.warnings:
            place = f"has {shown(cell)} in row {self._column.row_of(cell)}"
            self.warnings[code] = self._column.notice(
                code, f"{place}, {remark}, as were any like it."
            )


COUNTS = frozenset({"threads", "repetition", "sockets", "cores", "logical_cpus", "numa_nodes"})

_DITTO = frozenset({'"', "''", "〃", "”", "ditto"})
_GUARDED = re.compile(r"'+[=+\-@\t\r]")
_COUNTED = re.compile(rf"([0-9][0-9.,]*) ?(?:{names.THREAD_WORDS})", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_NOT_A_NUMBER = re.compile(r"nan|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_SWITCH = {"on": "on", "off": "off", "enabled": "on", "disabled": "off", "absent": "absent"}


def fill_blanks(
    uses: Sequence[Use], table: Table, choices: Choices, warnings: list[Notice]
) -> list[Use]:
    """Dimensions, with the blanks that mean "as above" filled in.

    They mean that in the leftmost columns only, and only where no value is ever written twice
    running: in a column that repeats values, a blank means that there is none.
    """
    is_from_a_program = table.source == JSON or table.is_export
    if choices.blanks == "missing" or (is_from_a_program and not choices.blanks):
        return list(uses)
    filled = []
    to_the_left: list[Sequence[str]] = []
    for use in uses:
        cells = use.column.cells
        distinct = use.column.counts.keys()
        fills_blanks = choices.blanks == "above"
        if "" in distinct and not fills_blanks:
            blanks = [index for index, cell in enumerate(cells) if not cell]
            is_leftmost = not any(other[index] for other in to_the_left for index in blanks)
            fills_blanks = bool(cells[0]) and is_leftmost and _never_repeats(cells)
            meaning, other = ("the same as above", "missing") if fills_blanks else ("none", "above")
            remark = (
                f"has blank cells, first in row {use.column.row_of('')}, which were taken to mean "
                f"{meaning}. If that is wrong, upload again with blanks={other}."
            )
            warnings.append(use.column.notice("blanks-assumed", remark))
        to_the_left.append(cells)
        if (fills_blanks and "" in distinct) or not distinct.isdisjoint(_DITTO):
            carried = _carried(cells, _DITTO | {""} if fills_blanks else _DITTO)
            use = replace(use, column=replace(use.column, cells=carried))
        filled.append(use)
    return filled


def _never_repeats(cells: Sequence[str]) -> bool:
    return not any(above and above == cell for above, cell in pairwise(cells))


def _carried(cells: Sequence[str], stand_ins: frozenset[str]) -> list[str]:
    carried, last = [], ""
    for cell in cells:
        last = last if cell in stand_ins else cell
        carried.append(last)
    return carried


def read_labels(
    use: Use, table: Table, mark: str, choices: Choices, warnings: list[Notice]
) -> list[str]:
    column = use.column
    counts = column.counts.copy()
    del counts[""]
    limit = choices.limits.value_length
    if len(longest := max(counts, key=len, default="")) > limit:
        raise column.refusal(
            longest,
            f"is over {limit:,} characters long (BENCHDASH_MAX_VALUE_LENGTH). "
            f"Shorten it, or add column={column.title}:ignore.",
        )
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    guarded = () if table.source == JSON else filter(_GUARDED.match, counts)
    labels = {cell: cell for cell in counts} | {cell: cell[1:] for cell in guarded}
    if column.is_numeric and not (use.is_settled or table.is_export):
        _check_numbers(use, counts, table.source, mark)
    if not table.is_export or use.name in COUNTS:
        if use.name == "date":
            labels |= _as_dates(column, choices.date_order, warnings)
        else:
            labels = dict(zip(labels, canonical(use.name, labels.values(), mark), strict=True))
            labels = _in_one_spelling(column, labels, counts, warnings)
    plain = {cell: str(label) for cell, label in labels.items()} | {"": ""}
    return list(map(plain.__getitem__, column.cells))


def _check_numbers(use: Use, cells: Iterable[str], source: str, mark: str) -> None:
    """A mistyped number would be a value of its own, and so be compared with nothing."""
    column = use.column
    is_count = use.name in COUNTS
    for cell in cells:
        is_wrong = is_count and not (_whole(cell, mark, True) or _COUNTED.fullmatch(cell))
        if is_wrong or _NOT_A_NUMBER.fullmatch(cell):
            raise column.refusal(
                cell,
                f"is not a {'count' if is_count else 'number'} like the others. Correct it, or "
                f"add column={column.title}:dimension to keep it as text.",
                option="column",
            )
        if mark or source == "," or isinstance(cell, Exact) or names.names_a_release(use.name):
            continue
        if _GROUPED.fullmatch(cell) and (cell.endswith(".000") or (source == ";" and not is_count)):
            raise column.refusal(
                cell,
                "may have a decimal mark or a thousands separator. Add decimal=point or "
                "decimal=comma.",
                code="ambiguous-number",
                option="decimal",
            )


def canonical(name: str, cells: Iterable[str], mark: str) -> list[str]:
    """Values of one dimension, with whole numbers as plain digits and the rest as written."""
    values = list(cells)
    if name == "pti":
        return [_SWITCH.get(value.lower(), value) for value in values]
    if name == "threads":
        values = [match[1] if (match := _COUNTED.fullmatch(value)) else value for value in values]
    if names.names_a_release(name) or name in ("experiment", "batch"):
        return [_with_point(value) if mark == "," else value for value in values]
    wholes = [_whole(value, mark, name in COUNTS) for value in values]
    # Beside 5.7, 8.0 is a version. Beside 1.0 and 2.0 it is a count that became a float.
    has_fractions = name not in COUNTS and any(
        whole is None and value[:1].isdigit() and "." in _with_point(value)
        for value, whole in zip(values, wholes, strict=True)
    )
    return [
        (_with_point(value) if mark == "," else value) if whole is None or has_fractions else whole
        for value, whole in zip(values, wholes, strict=True)
    ]


def _with_point(value: str) -> str:
    return value.replace(",", ".") if re.fullmatch(r"-?[0-9]+,[0-9]+", value) else value


def _whole(value: str, mark: str, is_count: bool) -> str | None:
    if value.isascii() and value.isdigit():
        return value.lstrip("0") or "0" if is_count else value
    spelling = spelling_of(value)
    if spelling is None or spelling.unit or spelling.aside or not value[0].isdigit():
        return None
    # 12e3 may be a commit, and 1_000 a name.
    if "_" in value or (spelling.exponent[1:].isdigit() and spelling.digits.isdigit()):
        return None
    first = "." if isinstance(value, Exact) else mark or "."
    for each in (first, OTHER_MARK[first]):
        number = value_of(spelling, each)
        if number is not None and number == number.to_integral_value() and number < 10**18:
            return str(int(number))
        if number is not None and not is_count:
            break
    return None


def _as_dates(column: TableColumn, order: str, warnings: list[Notice]) -> dict[str, str]:
    try:
        times = read_times(column, order)
    except Refusal as refusal:
        if refusal.code == "ambiguous-date":
            warnings.append(Notice(refusal.code, f"{refusal.message} It was kept as written."))
        return {}
    return {
        cell: time.isoformat().removesuffix("T00:00:00+00:00").replace("+00:00", "Z")
        for cell, time in dict(zip(column.cells, times, strict=True)).items()
        if time
    }


def _in_one_spelling(
    column: TableColumn, labels: dict[str, str], counts: Counter[str], warnings: list[Notice]
) -> dict[str, str]:
    """A stray `TCP` or `tcp.` among many `tcp` would be a variant of its own."""
    usual: dict[str, str] = {}
    strays = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], len(cell), cell.swapcase())):
        label = labels[cell]
        if re.search(r"[^\W\d_]{2}", label):
            spelling = usual.setdefault(label.casefold().removesuffix("."), label)
            if spelling != label:
                strays[cell] = spelling
    if strays:
        cell, spelling = next(iter(strays.items()))
        remark = (
            f"has {shown(cell)} in row {column.row_of(cell)}, which was read as {shown(spelling)}. "
            "If they are different things, name them differently."
        )
        warnings.append(column.notice("spellings-merged", remark))
    return labels | strays
