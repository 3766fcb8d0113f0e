"""From rows of cells to named columns: find the header, then the rows of results under it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest

from runs.problems import Refusal
from runs.readers.tables import names
from runs.readers.tables.barred import with_parent_headings
from runs.readers.tables.choices import Choices, bad_option
from runs.readers.tables.names import heading_of, is_recognised
from runs.readers.tables.row_kinds import refuse_unnamed_intervals
from runs.readers.tables.table import (
    WORKBOOK,
    CellRows,
    Table,
    TableColumn,
    check_size,
    extent,
    is_missing,
    is_number,
    is_unit,
    is_whole,
    not_a_table,
    rows_left_out,
    shown,
)

#: The header is looked for among this many rows.
HEAD_ROWS = 100


@dataclass(frozen=True, slots=True)
class Header:
    #: The indexes in the grid of its first row, and of the first row after it.
    start: int
    end: int
    cells: list[str]
    #: For each cell, the one above it that spans several, or nothing.
    groups: list[str]


def is_series(row: Sequence[str]) -> bool:
    """Whether a row reads like `workload 1 2 4 8`: small, round, rising counts."""
    numbers = [cell for cell in row if is_number(cell)]
    if len(numbers) < 2 or not all(map(is_whole, numbers)):
        return False
    counts = list(map(int, numbers))
    if counts[0] > 64 and not all(count % 50 == 0 or count % 64 == 0 for count in counts):
        return False
    return all(low < high <= 16 * low for low, high in pairwise(counts)) and all(
        count <= 16 or count % 4 == 0 or count % 5 == 0 for count in counts
    )


def is_units_row(row: Sequence[str]) -> bool:
    units = [cell.strip("()[]") for cell in row if not is_missing(cell)]
    known = [unit for unit in units if is_unit(unit) or unit.lower() in ("count", "#", "1/s")]
    if not units:
        return all(cell in ("", "-", "–", "—") for cell in row)
    return len(known) == len(units) or (2 * len(known) > len(units) and not _has_number(row))


def _has_number(row: Sequence[str]) -> bool:
    return any(map(is_number, row))


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_narrower(earlier: Sequence[str], row: Sequence[str]) -> bool:
    """Whether an earlier row is too short to be the header of this one."""
    return 3 * _filled(earlier) < 2 * _filled(row) or _filled(earlier) <= 2 < _filled(row) - 1


def header_index(grid: CellRows, choices: Choices) -> int | None:
    """The row that has the most known names; failing that, the first that is about full."""
    if choices.header_row:
        return (
            grid.numbers.index(choices.header_row) if choices.header_row in grid.numbers else None
        )
    head = grid.rows[:HEAD_ROWS]
    widths = sorted(_filled(row) for row in head if _has_number(row)) or [2]
    full = widths[len(widths) * 3 // 4]
    best, best_score, is_sure, rows_of_numbers = None, (0, False), False, 0
    for index, row in enumerate(head):
        is_full = 3 * _filled(row) >= 2 * full and _filled(row) >= min(2, full)
        if _filled(row) < 2 and not (is_full and index + 1 < len(head)):
            continue
        known = sum(is_recognised(cell, choices.declared) for cell in row[:200])
        has_number = _has_number(row)
        if has_number and rows_of_numbers:
            known = 0
        elif is_full and is_series(row) and (best is None or _is_narrower(head[best], row)):
            known += 1
        elif has_number and known < 2 and (best_score[1] or not is_full):
            known = 0
        score = (known if is_full or known > 1 else 0, is_full)
        if score > best_score:
            best, best_score = index, score
            is_sure = known > 1 or any(heading_of(cell, choices.declared).metric for cell in row)
        # Pairs of settings above a header (`Warehouses,10`) look like rows of results.
        rows_of_numbers += is_full and has_number and (is_sure or _filled(row) > 2)
        if rows_of_numbers and (best_score[0] or rows_of_numbers > 10):
            break
    return best


def header_of(grid: CellRows, index: int, choices: Choices) -> Header:
    """The header around that row, with the row of groups above it and of units below it."""
    rows = grid.rows
    start, end = index, index + 1
    cells, upper = list(rows[index]), []
    cells[0] = re.sub(r"^# ?(?=[A-Za-z])", "", cells[0])
    if end + 1 < len(rows) and _is_lower_row(cells, rows[end], choices):
        upper, cells, end = cells, list(rows[end]), end + 1
    elif index and grid.numbers[index] - grid.numbers[index - 1] < 3 and any(rows[index - 1][1:]):
        upper = list(rows[index - 1]) if len(rows[index - 1]) <= len(cells) else []
    groups = _spread(upper, cells)
    cells += [""] * (len(groups) - len(cells))
    for place, (group, cell) in enumerate(zip(groups, cells, strict=True)):
        if not cell or cell == group:
            cells[place], groups[place] = upper[place] if place < len(upper) else "", ""
    groups = _that_matter(groups, cells, choices)
    if upper and end == index + 1 and (any(groups) or cells[1:] != rows[index][1:]):
        start -= 1
    if end + 1 < len(rows) and is_units_row(rows[end]):
        for place, unit in enumerate(rows[end][: len(cells)]):
            unit = unit.strip("()[]")
            if is_unit(unit) and not names.key_of(cells[place]).endswith(f"_{names.key_of(unit)}"):
                cells[place] += f" ({unit})"
        end += 1
    return Header(start, end, cells, groups)


def _is_lower_row(upper: list[str], row: list[str], choices: Choices) -> bool:
    """Whether `row` names the columns that `upper` only groups: `Latency,,` over `avg,p95`."""
    first = next(place for place, cell in enumerate(upper) if cell) if any(upper) else 0
    unnamed = [
        cell
        for place, (above, cell) in enumerate(zip_longest(upper, row, fillvalue=""))
        if cell and first < place < len(upper) and (not above or above == upper[place - 1])
    ]
    if not unnamed or is_units_row(row) or any(cell and is_missing(cell) for cell in row):
        return False
    if not _has_number(row):
        return True
    lead = row[0]
    return not lead or lead == upper[0] or names.is_dimension(lead)


def _spread(upper: list[str], cells: list[str]) -> list[str]:
    """A merged cell is saved as its text and then blanks."""
    groups, group = [], ""
    for above, _ in zip_longest(upper, cells, fillvalue=""):
        group = above or group
        groups.append(group)
    return groups


def _that_matter(groups: list[str], cells: list[str], choices: Choices) -> list[str]:
    """The groups that add something, unlike `Settings` and `Results`."""
    repeated = {cell for cell in cells if cell and cells.count(cell) > 1}
    needed = {group for group, cell in zip(groups, cells, strict=True) if cell in repeated}
    return [
        group
        if group
        and not (names.is_dimension(cell) and cell not in repeated)
        and (group in needed or is_recognised(group, choices.declared))
        and (heading_of(group, choices.declared).metric or group in needed or _is_open(group, cell))
        else ""
        for group, cell in zip(groups, cells, strict=True)
    ]


def _is_open(group: str, cell: str) -> bool:
    """Whether the group gives a value (`pti=on`), or names what the cell is a value of."""
    return bool(heading_of(group, {}).values) or not heading_of(cell, {}).metric


_CODE = re.compile(r"""^[:=\\]|[{}]|[=(]["'\[]| = .*\(""")
_LOG_OR_PROSE = re.compile(r"[:,;]$|[a-z0-9]: ?[A-Z0-9]")


def find_header(grid: CellRows, choices: Choices) -> Header:
    index = header_index(grid, choices)
    if index is None:
        if choices.header_row:
            raise bad_option("header_row", f"Row {choices.header_row} is empty. Name another.")
        raise not_a_table("no row of column names was found" if grid.rows else "it is empty")
    header = header_of(grid, index, choices)
    if not choices.header_row:
        _check_names(grid, index, choices)
        _check_rows(grid, header, choices)
    return header


def _check_names(grid: CellRows, index: int, choices: Choices) -> None:
    row, number = grid.rows[index], grid.numbers[index]
    escape = f"(if it is the header, add header_row={number})"
    texts = [cell for cell in row if cell and not is_number(cell)]
    if not texts and row[0]:
        refuse_unnamed_intervals(grid.rows[index:])
    if index + 1 < len(grid.rows) and _is_like_next(row, grid.rows[index + 1], choices):
        raise Refusal(
            "no-header",
            f"The table has no header: row {number} holds results like those under it {escape}. "
            "Put a row of column names above it.",
            option="header_row",
        )
    if len(texts) < sum(map(bool, row)) and not is_series(row) and not choices.wide_dimension:
        leads = [other[0] for other in grid.rows[index + 1 : index + 3]]
        is_named = any(is_recognised(cell, choices.declared) for cell in texts)
        # `Metric,5.7,8.0` over rows that begin with `TPS` and `QPS`.
        has_metrics_below = not is_number(row[0]) and any(
            heading_of(lead, choices.declared).metric for lead in leads if lead != row[0]
        )
        if row[0] and not (is_named or has_metrics_below):
            raise not_a_table(f"row {number} holds numbers where names were expected {escape}")
    for cell in texts:
        is_unbalanced = cell.count("(") != cell.count(")") and grid.source in (" ", ",")
        is_worded = grid.source == " " and _LOG_OR_PROSE.search(cell)
        if is_unbalanced or is_worded or _CODE.search(cell):
            raise not_a_table(f"row {number} does not read like column names {escape}")


def _is_like_next(row: list[str], below: list[str], choices: Choices) -> bool:
    """Whether a row that seems to hold names, as `range=100,52000` does, is one of a kind."""

    def kind(cell: str) -> str:
        heading = heading_of(cell, choices.declared)
        named = "metric" if heading.metric else "values" if heading.values else "text"
        return "number" if is_number(cell) else named

    kinds = list(map(kind, row[:200]))
    is_alike = kinds == list(map(kind, below[:200]))
    return is_alike and "number" in kinds and not {"metric", "values"}.isdisjoint(kinds)


def _check_rows(grid: CellRows, header: Header, choices: Choices) -> None:
    cells = [cell for cell in header.cells if cell]
    known = sum(is_recognised(cell, choices.declared) for cell in cells)
    # A plain header at the top is a table, whatever is wrong with the rows under it.
    if known > 1 and 2 * known >= len(cells) and header.start < 3:
        return
    below = grid.rows[header.end : header.end + 6]
    if grid.source != " ":
        below = [row for row in below if any(row[1:])] or below
    fitting = sum(len(row) >= extent(header.cells) and any(map(is_number, row)) for row in below)
    # Any text has spaces, so columns aligned by them need more evidence.
    is_convincing = grid.source != " " or 2 * known >= len(cells) or fitting > 1 or len(below) == 1
    is_lone_metric = known == len(cells) == 1 and header.start == 0
    if not (fitting and 3 * fitting >= len(below) and is_convincing) and not is_lone_metric:
        number = grid.numbers[header.end - 1]
        raise not_a_table(f"the rows under row {number} are not numbers in its columns")


_FOOTNOTE = re.compile(r"(source|notes?|exported|generated)\b[\w ]{0,20}:", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![0-9]|[A-Z/0]+[!?]|N/A|$)|// ")


@dataclass(slots=True)
class _ResultRows:
    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    #: The heading under which each row stands, in a table of several parts.
    sections: list[str] = field(default_factory=list)
    #: The numbers of the rows that are only text.
    notes: list[int] = field(default_factory=list)


def table_of(grid: CellRows, choices: Choices) -> Table:
    check_size(0, max(map(extent, grid.rows[:200]), default=0), choices.limits)
    header = find_header(grid, choices)
    check_size(len(grid.rows) - header.end, len(header.cells), choices.limits)
    if _lacks_row_number_name(grid, header):
        header = replace(header, cells=["", *header.cells], groups=["", *header.groups])
        header = replace(header, cells=header.cells[:-1]) if not header.cells[-1] else header
    titles = [" ".join(filter(None, row)) for row in grid.rows[: header.start]]
    body = _body_of(grid, header, choices)
    if not body.rows:
        raise Refusal("no-rows", "The table has a header but no rows. Add a row for each run.")
    _pad_rows(body, header, grid.source, choices)
    columns = [
        TableColumn(text, cells, body.numbers, position, group)
        for position, (text, group, cells) in enumerate(
            zip(header.cells, header.groups, zip(*body.rows, strict=True), strict=False), 1
        )
        if text or any(cells)
    ]
    notes = [*grid.numbers[: header.start], *body.notes]
    if grid.source == "|":
        body.sections = with_parent_headings(grid, body.numbers, body.sections)
    if len(set(body.sections)) > 1:
        columns.append(TableColumn("section", body.sections, body.numbers, len(header.cells) + 1))
        used = {name for section in set(body.sections) for name in (section, *section.split(" / "))}
        text_of = dict(zip(grid.numbers, grid.rows, strict=True))
        notes = [number for number in notes if _section_name(text_of[number]) not in used]
    warnings = [rows_left_out(notes, "titles and notes are not results")] if notes else []
    return Table(columns, body.numbers, grid.source, titles, warnings)


def _lacks_row_number_name(grid: CellRows, header: Header) -> bool:
    """R prints a number before each row but no name for it, so the header starts a cell early."""
    rows = grid.rows[header.end : header.end + 50]
    return (
        grid.source in ("|", "\t")
        and bool(rows and header.cells[0])
        and all(extent(row) == extent(header.cells) + 1 for row in rows)
        and all(is_whole(row[0]) and not is_number(row[1]) and is_number(row[-1]) for row in rows)
        and names.usual_name(header.cells[0]) not in ("threads", "repetition")
        and not names.ROW_NUMBERS.fullmatch(names.key_of(header.cells[0]))
    )


def _section_name(row: list[str]) -> str:
    return next(filter(None, row)).strip("#*-: ")


def _body_of(grid: CellRows, header: Header, choices: Choices) -> _ResultRows:
    body = _ResultRows()
    header_rows = grid.rows[header.start : header.end]
    leads = {row[0] for row in header_rows}
    has_series = any(map(is_number, header.cells))
    is_narrow = sum(map(bool, header.cells)) < 2
    above = grid.rows[header.start - 1] if header.start else []
    section = _section_name(above) if sum(map(bool, above)) == 1 else ""
    has_subheadings = False
    #: The latest row of lone text, until what follows shows whether it is a heading.
    pending: tuple[int, list[str]] | None = None
    end = _end_of_results(grid, header)
    body.notes.extend(grid.numbers[end:])
    for index in range(header.end, end):
        row, number = grid.rows[index], grid.numbers[index]
        if row[0] in leads and row in header_rows:
            if pending:
                section, pending = _section_name(pending[1]), None
            continue
        is_lone = not (is_narrow or (len(row) > 1 and row[0] and row[1])) and _is_lone_text(row)
        if is_lone or (row[0].startswith(("#", "/")) and _COMMENT.match(row[0])):
            body.notes.append(number)
            pending = (number, row) if is_lone else pending
            continue
        after_break = bool(pending) or number > grid.numbers[index - 1] + 1
        if has_series or after_break:
            _refuse_second_header(row, number, header, after_break and bool(body.rows), choices)
        if pending:
            has_subheadings = has_subheadings or not body.rows
            if has_subheadings:
                section = _section_name(pending[1])
            elif not _COMMENT.match(max(pending[1])):
                raise _stray_text(*pending)
            pending = None
        body.rows.append(row)
        body.numbers.append(number)
        body.sections.append(section)
    if pending and body.rows:
        raise _stray_text(*pending)
    return body


def _is_lone_text(row: list[str]) -> bool:
    return len(row) - row.count("") == 1 and not is_number(max(row))


def _end_of_results(grid: CellRows, header: Header) -> int:
    """Where the notes under the table begin. A row that was cut off is not a note."""
    end, width = len(grid.rows), sum(map(bool, header.cells))
    leads: set[str] | None = None
    while end > header.end:
        row = grid.rows[end - 1]
        filled = [cell for cell in row if cell]
        if _FOOTNOTE.match(filled[0]):
            end -= 1
            continue
        if len(filled) >= min(width, 3) and len(row) >= width:
            break
        if any(map(is_number, filled)) and not filled[0].endswith(":"):
            break
        if leads is None:
            leads = {other[0] for other in grid.rows[header.end : end] if any(other[1:])}
        is_cut_off = len(row) < width and any(lead.startswith(row[0]) for lead in leads)
        if row[0] and (is_cut_off or (len(filled) > 1 and len(row) >= width and row[0] in leads)):
            break
        if len(filled) > 1 and len(row) >= width and any(map(is_missing, filled)):
            break
        end -= 1
    return end


def _stray_text(number: int, row: list[str]) -> Refusal:
    return Refusal(
        "bad-row",
        f"Row {number} has only {shown(max(row))} and no result. Complete it, remove it, or, if "
        "it is a heading, put one above the first group of rows too.",
        row=number,
    )


def _refuse_second_header(
    row: list[str], number: int, header: Header, after_break: bool, choices: Choices
) -> None:
    labels = [(a, b) for a, b in zip(header.cells, row, strict=False) if not is_number(a)]
    same_labels = all(a == b for a, b in labels) and (after_break or any(a for a, _ in labels))
    is_words = after_break and not any(map(is_number, row))
    has_names = is_words and sum(is_recognised(cell, choices.declared) for cell in row) > 1
    if has_names or (same_labels and len(labels) < len(row) and is_series(row)):
        raise Refusal(
            "several-tables",
            f"Row {number} starts a second table with other columns. Upload each table by itself.",
            row=number,
        )


def _pad_rows(body: _ResultRows, header: Header, source: str, choices: Choices) -> None:
    """Make each row as wide as the header; one that is not may have its cells out of place."""
    width, named = len(header.cells), extent(header.cells)
    needed = named
    while needed and names.NOTES.fullmatch(names.key_of(header.cells[needed - 1])):
        needed -= 1
    for index, row in enumerate(body.rows):
        if len(row) == width:
            continue
        if source != WORKBOOK and (len(row) < needed or (len(row) > width and any(row[named:]))):
            number = body.numbers[index]
            _refuse_second_header(row, number, header, True, choices)
            raise Refusal(
                "bad-row",
                f"Row {number} has {len(row)} cells, but the header has {named}. "
                + _remedy(row, header, source),
                row=number,
            )
        body.rows[index] = (row + [""] * width)[:width]


def _remedy(row: list[str], header: Header, source: str) -> str:
    if source == " ":
        return "Put two spaces between cells, and '-' in those that are blank."
    if len(row) < len(header.cells):
        return f"Column {shown(header.cells[len(row)])} has none: complete the row or remove it."
    return f"Put quotes around a cell that holds '{source}', or name the extra column."
