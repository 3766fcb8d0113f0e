"""The sheets of an Excel workbook, as grids."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

from runs.limits import Limits
from runs.memory import Budget
from runs.problems import LimitExceeded, Refusal, did_you_mean
from runs.readers.tables.choices import LAST_ROW, Choices, bad_option
from runs.readers.tables.table import (
    PER_CELL,
    PER_LINE,
    WORKBOOK,
    CellRows,
    Exact,
    check_size,
    tidy,
)

_OLD_EXCEL = bytes.fromhex("d0cf11e0a1b11ae1")
_OPEN_DOCUMENT = b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet"
_FIXED_DECIMALS = re.compile(r"[#,0]*0\.(0{1,15})")
#: What a number format shows as it is: quoted text, an escaped character, padding, a colour.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_BLOCK, _ROW_GROWTH = 64 * 1024, 150
#: How many times its size a part takes in memory. openpyxl loads all but the sheets whole.
_GROWTH = {"worksheets/": 2, "sharedStrings": 15, "styles": 60, "workbook": 60, "Content_Types": 60}


def is_workbook(data: bytes) -> bool:
    """Whether the bytes are a spreadsheet's own file, of a kind that can be read or not."""
    if data.startswith(_OLD_EXCEL):
        return True
    if not data.startswith(b"PK\x03\x04"):
        return False
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return data[30:].startswith((b"[Content_Types].xml", b"docProps/", b"xl/", b"_rels/"))
    return bool(members & {"xl/workbook.xml", "xl/workbook.bin"}) or _OPEN_DOCUMENT in data[:200]


def sheet_grids(data: bytes, choices: Choices) -> dict[str, CellRows]:
    """The chosen sheets by name, or else all that are visible."""
    if data.startswith(_OLD_EXCEL) or _OPEN_DOCUMENT in data[:200]:
        raise Refusal(
            "unsupported-workbook",
            "This is an old Excel file (.xls), a workbook with a password, or an OpenDocument "
            "sheet (.ods). Save it as .xlsx without a password, or as CSV.",
        )
    try:
        _check_archive(data, choices.limits, choices.memory)
        return dict(_read(data, choices))
    except Refusal:
        raise
    # openpyxl lets through whatever its zip, XML and type checks raise on a damaged file.
    except Exception as error:
        raise Refusal(
            "bad-workbook",
            "The workbook is damaged, cut off, or not in the .xlsx format. Open it in a "
            "spreadsheet and save it again as .xlsx or CSV.",
        ) from error


def _check_archive(data: bytes, limits: Limits, memory: Budget) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if len(members) > limits.archive_files:
        raise LimitExceeded("archive_files", limits.archive_files, "The number of workbook parts")
    # zipfile stops at a member's stated size, so a false one gains nothing.
    if sum(member.file_size for member in members) > limits.unpacked_bytes:
        raise LimitExceeded("unpacked_bytes", limits.unpacked_bytes, "The unpacked workbook")
    for member in members:
        growth = next((times for name, times in _GROWTH.items() if name in member.filename), 0)
        memory.take(growth * member.file_size)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in members:
            if "worksheets/" in member.filename and member.filename.endswith(".xml"):
                with archive.open(member) as sheet:
                    _check_rows(sheet, memory)


def _check_rows(sheet: IO[bytes], memory: Budget) -> None:
    """openpyxl loads a row whole, and likewise all that follows the last one."""
    unended = 0
    while block := sheet.read(_BLOCK):
        unended = 0 if b"row>" in block else unended + len(block)
        memory.check(_ROW_GROWTH * unended)


def _open(data: bytes, values: bool) -> Any:
    import openpyxl  # It takes a fifth of a second to import, and most processes never need it.

    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    book = openpyxl.load_workbook(
        io.BytesIO(data), read_only=True, data_only=values, keep_links=False
    )
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would hide rows.
    return book


def _read(data: bytes, choices: Choices) -> Iterator[tuple[str, CellRows]]:
    with closing(_open(data, values=True)) as book:
        titles = [sheet.title for sheet in book.worksheets]
        for name in set(choices.sheets) - {"*", *titles}:
            raise bad_option("sheet", f"There is no sheet '{name}'. {did_you_mean(name, titles)}")
        takes_visible = not choices.sheets or "*" in choices.sheets
        for sheet in book.worksheets:
            if sheet.title in choices.sheets or (takes_visible and sheet.sheet_state == "visible"):
                rows: dict[int, Any] = {}
                for number, cells in enumerate(sheet.iter_rows(), 1):
                    choices.memory.take(PER_LINE + PER_CELL * len(cells))
                    check_size(len(rows), 1, choices.limits)
                    if number > LAST_ROW:
                        raise LimitExceeded(
                            "unpacked_bytes", choices.limits.unpacked_bytes, "The workbook"
                        )
                    if cells:
                        rows[number] = [_text(cell) for cell in cells]
                if any("" in row for row in rows.values()):
                    _show_uncomputed_formulas(data, sheet.title, rows)
                if within := choices.range:
                    rows = {
                        at: row[within.columns] for at, row in rows.items() if at in within.rows
                    }
                yield tidy(sheet.title), _grid(rows)


def _show_uncomputed_formulas(data: bytes, title: str, rows: dict[int, list[str]]) -> None:
    """A script's workbook has formulas but not their values, which must not pass for blanks."""
    with closing(_open(data, values=False)) as book, closing(_open(data, values=True)) as computed:
        pairs = zip(book[title].iter_rows(), computed[title].iter_rows(), strict=True)
        for number, (cells, results) in enumerate(pairs, 1):
            for place, (cell, result) in enumerate(zip(cells, results, strict=True)):
                if cell.data_type == "f" and result.value is None and result.data_type == "n":
                    rows[number][place] = tidy(str(cell.value))


def _grid(rows: dict[int, list[str]]) -> CellRows:
    filled = {number: row for number, row in rows.items() if any(row)}
    spans = [[place for place, cell in enumerate(row) if cell] for row in filled.values()]
    left = min((span[0] for span in spans), default=0)
    right = max((span[-1] + 1 for span in spans), default=0)
    # Only the rows where a header can be are widened, since one stray cell may lie far out.
    padded = [
        (row + [""] * (right - len(row) if index < 200 else 0))[left:right]
        for index, row in enumerate(filled.values())
    ]
    return CellRows(padded, list(filled), WORKBOOK)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, timedelta):
        return Exact(f"{value.total_seconds()} s")
    return tidy(str(value))


def _number(value: float, number_format: str) -> Exact:
    # A format has a section each for positive numbers, negative ones and zero.
    sections = _LITERAL.sub("", number_format).split(";")
    if "%" in sections[1 if value < 0 and sections[1:] else 0]:
        return Exact(f"{(Decimal(repr(value)) * 100).normalize():f}%")
    # A version typed as 5.10 is stored as 5.1; only its format keeps the zero.
    if match := _FIXED_DECIMALS.fullmatch(number_format):
        displayed = f"{value:.{len(match[1])}f}"
        if float(displayed) == value:
            return Exact(displayed)
    return Exact(repr(value).removesuffix(".0"))
