"""The columns that fill a run's own fields: status, `n`, whether it is excluded, and its start."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

from runs.readers.parsed import Status
from runs.readers.tables.table import TableColumn, is_missing

_WORDS: dict[Status, str] = {
    "ok": "ok pass passed success successful succeeded done complete completed finished ✅ ✓ ✔",
    "incomplete": "incomplete partial aborted killed cancelled canceled interrupted timeout",
    "failed": "failed fail failure error crash crashed oom ❌ ✗ ✘",
}
STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_COUNT = re.compile(r"([1-9][0-9]{0,8})([.,]0{1,2})?")


def word_in(cell: str) -> str:
    """The word of a cell such as `OK.` or `✅ Passed`."""
    return re.sub(r"[\W_]+", "", cell).lower() or cell[:1]


def read_statuses(column: TableColumn) -> list[Status]:
    statuses = {cell: STATUSES.get(word_in(cell or "ok")) for cell in dict.fromkeys(column.cells)}
    return _looked_up(column, statuses, "ok, incomplete or failed")


def read_counts(column: TableColumn) -> list[int]:
    counts = {}
    for cell in dict.fromkeys(column.cells):
        match = _COUNT.fullmatch(re.sub(r"[, ](?=[0-9]{3}$)", "", cell))
        counts[cell] = int(match[1]) if match else 1 if is_missing(cell) else None
    return _looked_up(column, counts, "a number of runs, such as 10")


def _looked_up(column: TableColumn, values: dict[str, Any], expected: str) -> list[Any]:
    for cell, value in values.items():
        if value is None:
            raise column.refusal(
                cell,
                f"is not {expected}. Correct it, or, if the column means something else, add "
                f"column={column.title}:dimension:NAME.",
                option="column",
            )
    return [values[cell] for cell in column.cells]


def excluded_rows(column: TableColumn) -> set[int]:
    for cell in dict.fromkeys(column.cells):
        if not is_missing(cell) and cell.lower() not in _FLAGS:
            raise column.refusal(cell, "is not true or false. Correct it.")
    return {index for index, cell in enumerate(column.cells) if _FLAGS.get(cell.lower())}


_NUMERIC_DATE = re.compile(r"([0-9]{1,2})([/.-])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|(19|20)[0-9]{6}(T|$)")
#: As programs write a column of times, which allows a short cut.
_ALL_IN_UTC = re.compile(r"(?:[0-9-]{10}T[0-9:.]{8,15}Z\n?)++")
_NUMBER = re.compile(r"[0-9]{5,19}(\.[0-9]+)?")
#: Spreadsheets count days from here.
_SERIAL_ORIGIN = datetime(1899, 12, 30, tzinfo=UTC)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_times(column: TableColumn, order: str) -> list[datetime | None]:
    """Each cell as a time in UTC, which is also what a time with no zone is taken to be in."""
    if _ALL_IN_UTC.fullmatch(column.text):
        with suppress(ValueError):
            return list(map(datetime.fromisoformat, column.cells))
    cells = [cell for cell in dict.fromkeys(column.cells) if not is_missing(cell)]
    order = order or _order_of(column, cells)
    times = {}
    for cell in cells:
        if (time := time_of(cell, order)) is None:
            raise column.refusal(
                cell,
                "is not a whole date, or its time zone is not UTC or an offset. Write it as "
                "2026-01-31T14:05:00+01:00, or leave it blank.",
            )
        times[cell] = time
    return list(map(times.get, column.cells))


def _order_of(column: TableColumn, cells: list[str]) -> str:
    matches = [match for cell in cells if (match := _NUMERIC_DATE.match(cell))]
    for match in matches:
        if int(match[1]) > 31:
            return "ymd"
        if int(match[1]) > 12 or match[2] == ".":
            return "dmy"
        if int(match[3]) > 12:
            return "mdy"
    for match in matches:
        if int(match[1]) != int(match[3]):
            raise column.refusal(
                match.string,
                "may have the day or the month first. Add date_order=dmy or date_order=mdy.",
                code="ambiguous-date",
                option="date_order",
            )
    return "dmy"


def time_of(cell: str, order: str = "dmy") -> datetime | None:
    try:
        time = _parse(cell, order) if len(cell) < 60 else None
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
    except (ValueError, ArithmeticError):
        return None


def _parse(cell: str, order: str) -> datetime | None:
    if _ISO.match(cell):
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            pass
    if _NUMBER.fullmatch(cell):
        return _from_number(float(cell))
    if match := _NUMERIC_DATE.match(cell):
        parts = dict(zip(order, (match[1], match[3], match[4]), strict=True))
        year = int(parts["y"]) + (2000 if len(parts["y"]) < 3 else 0)
        cell = f"{datetime(year, int(parts['m']), int(parts['d'])).date()}{cell[match.end() :]}"
    # dateutil reads UTC+2 in the POSIX way, as two hours behind; people mean two ahead.
    cell = re.sub(r"(UTC|GMT)(?=[-+][0-9])", "", cell)
    # It also fills in whatever is missing, which two different defaults bring to light.
    first, second = (
        parser.parse(cell, default=default, tzinfos=_zone)
        for default in (datetime(2001, 1, 1), datetime(2002, 3, 3))
    )
    return first if first == second else None


def _zone(name: str | None, offset: int | None) -> Any:
    if name and offset is None:
        raise ValueError(f"{name} names more than one time zone")
    return offset


def _from_number(number: float) -> datetime | None:
    if 30_000 < number < 80_000:
        return _SERIAL_ORIGIN + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 6e8 < number / per_second < 5e9:
            return _EPOCH + timedelta(seconds=number / per_second)
    return None
