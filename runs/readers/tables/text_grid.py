"""Text as rows of cells: CSV, TSV, Markdown, SQL shell output, or columns aligned by spaces."""

import csv
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from runs.problems import LimitExceeded, Refusal
from runs.readers.collecting import PER_ROW
from runs.readers.tables.aligned import aligned_grid
from runs.readers.tables.barred import RULE, barred_rows
from runs.readers.tables.choices import Choices
from runs.readers.tables.layout import HEAD_ROWS, header_index
from runs.readers.tables.names import is_recognised
from runs.readers.tables.table import (
    ESCAPE_CODE,
    PER_CELL,
    PER_LINE,
    CellRows,
    check_size,
    is_number,
    not_a_table,
    tidy,
)

FENCE = re.compile(r"^ {0,3}(```|~~~)[\w+-]* *$", re.MULTILINE)
_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?[,;\t]*$', re.IGNORECASE)

_RECENT_CELLS = 4096
_BARS = str.maketrans("│┃║", "|||")


def text_grid(text: str, choices: Choices) -> CellRows:
    choices.memory.take(2 * sys.getsizeof(text) + PER_LINE * text.count("\n"))
    if "```" in text or "~~~" in text:
        text = FENCE.sub("", text)
    text = ESCAPE_CODE.sub("", text).replace("\0", "")
    lines = (text if text.isascii() else text.translate(_BARS)).split("\n")
    check_size(len(lines) - lines.count("") - HEAD_ROWS, 1, choices.limits)
    if max(map(len, lines)) > choices.limits.line_length:
        raise LimitExceeded("line_length", choices.limits.line_length, "The length of a line")
    separator = choices.separator
    if hint := _EXCEL_HINT.match(lines[0]):
        lines[0], separator = "", separator or hint[1]
    separator = separator or _likeliest_separator(lines, choices)
    rows = len(lines) - lines.count("")
    if separator == " ":
        cells = sum(len(line.split()) for line in lines)
    else:
        cells = rows + sum(line.count(separator) for line in lines)
    choices.memory.take(PER_CELL * cells)
    # Each row is about to be a run: better to refuse now than after reading them all.
    choices.memory.check(PER_ROW * rows)
    if separator == " ":
        if grid := aligned_grid(lines, choices):
            return grid
        raise not_a_table("no row of column names with rows of numbers under it was found")
    clean = tidy if _needs_tidying(text, separator) else str.strip
    # Cells that repeat are then one object, which makes each later pass over a column quicker.
    return _split(lines, separator, lru_cache(_RECENT_CELLS)(clean))


def _needs_tidying(text: str, separator: str) -> bool:
    has_stray_tabs = separator != "\t" and "\t" in text
    return has_stray_tabs or not text.isascii() or any(mark in text for mark in (*'*`<"', "  "))


def _likeliest_separator(lines: Sequence[str], choices: Choices) -> str:
    """The separator under which the start of the text looks most like a header and its rows."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    head = [line[:20_000] for line in lines[: first + 2 * HEAD_ROWS]]
    scores = {}
    for separator in "\t|;,":
        if any(separator in line for line in head):
            grid = _split(head, separator, tidy, is_trial=True)
            scores[separator] = _score(grid, choices)
    best = max(scores, key=lambda separator: scores[separator], default=",")
    has_names, rows = scores.get(best, (False, 0))
    # A comma is also a mark inside numbers and prose, so it has to do as well as spaces do.
    if best == "," or not rows:
        spaced = aligned_grid(head, choices, is_trial=True)
        if spaced and _score(spaced, choices) > (has_names, rows):
            return " "
    return best


def _score(grid: CellRows, choices: Choices) -> tuple[bool, int]:
    index = header_index(grid, choices)
    if index is None or len(header := grid.rows[index]) < 2:
        return False, 0
    if any(cell.count("(") != cell.count(")") for cell in header) and grid.source == ",":
        return False, 0
    rows = sum(len(row) > 1 and any(map(is_number, row)) for row in grid.rows[index + 1 :])
    return any(is_recognised(cell, choices.declared) for cell in header), rows


def _split(
    lines: Sequence[str], separator: str, clean: Callable[[str], str], is_trial: bool = False
) -> CellRows:
    if separator == "|":
        numbered = barred_rows(lines)
    else:
        numbered = _quoted_rows(lines, separator, clean, is_trial)
    rows: list[list[str]] = []
    numbers = []
    for number, row in numbered:
        if any(row):
            rows.append(_rejoined(row) if separator == "," and len(rows) < HEAD_ROWS else row)
            numbers.append(number)
    return CellRows(_without_padding(rows) if separator == "\t" else rows, numbers, separator)


def _rejoined(row: list[str]) -> list[str]:
    """Scripts write the header `Latency (ms,95%)` without the quotes that it needs."""
    if any(map(is_number, row)) or "".join(row).count("(") != "".join(row).count(")"):
        return row
    cells: list[str] = []
    for cell in row:
        if cells and len(cells[-1]) < 100 and cells[-1].count("(") > cells[-1].count(")"):
            cells[-1] += f", {cell}"
        else:
            cells.append(cell)
    return cells


def _quoted_rows(
    lines: Sequence[str], separator: str, clean: Callable[[str], str], is_trial: bool
) -> Iterator[tuple[int, list[str]]]:
    # The extra line shows whether the last quote was closed: if not, it ends up inside a cell.
    ended = (f"{line}\n" for line in (*lines, "\0"))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            if reader.line_num > len(lines):
                if number <= len(lines):
                    raise csv.Error
            elif row and not (row[0].startswith(("--", "==")) and RULE.fullmatch(" ".join(row))):
                yield number, list(map(clean, row))
            number = reader.line_num + 1
    except csv.Error:
        if not is_trial:
            raise Refusal(
                "bad-row",
                f"Row {number} has a quote that is never closed, or a cell of over "
                f"{csv.field_size_limit():,} characters. Close the quote or shorten the cell.",
                row=number,
            ) from None


def _without_padding(rows: list[list[str]]) -> list[list[str]]:
    """People line columns up with as many tabs as it takes; a program writes one a cell."""
    if len({len(row) for row in rows if len(row) > 1}) < 2:
        return rows
    packed = [list(filter(None, row)) for row in rows]
    return packed if len({len(row) for row in packed if len(row) > 1}) == 1 else rows
