"""Tables of results as runs: CSV and TSV, pasted text, JSON and Excel workbooks.

`text_grid` and `workbook` give rows of cells, in which `layout` finds named columns; `json_rows`
gives those directly. `row_kinds` leaves one row for each run, `roles` and `plan` decide what each
column is for, and `assembly` makes the runs, with `values` and `fields` reading the cells.
"""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace

from runs.memory import parsed_json_size
from runs.metrics import describe
from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers.parsed import Reading, ReadOptions
from runs.readers.tables import json_rows, roles
from runs.readers.tables.assembly import RunMaker
from runs.readers.tables.choices import OPTIONS, ROLES, Choices, bad_option, choices_from
from runs.readers.tables.layout import table_of
from runs.readers.tables.names import key_of
from runs.readers.tables.plan import plan
from runs.readers.tables.roles import Use, described_as_json
from runs.readers.tables.row_kinds import (
    refuse_intervals,
    with_metrics_as_columns,
    without_computed_rows,
)
from runs.readers.tables.table import Table, not_a_table
from runs.readers.tables.text_grid import FENCE, text_grid
from runs.readers.tables.workbook import is_workbook, sheet_grids
from runs.readers.text import decode

__all__ = ["OPTIONS", "ROLES", "is_workbook", "looks_like_table", "read"]

_HEAD_BYTES = 16_384
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\ufffd]")
_MARKUP = re.compile(r"\s*<(!doctype|\?xml|html|head|body|table|div|svg|p>|h[1-6]>)", re.IGNORECASE)
_EXPORT_HEADERS = {"id", "url", "status", "excluded"}
#: Refusals which say that a sheet holds something other than results.
_NOT_RESULTS = ("not-a-table", "no-header", "no-rows", "no-metric", "per-second-table")


@dataclass(frozen=True, slots=True)
class _Planned:
    table: Table
    uses: list[Use]
    warnings: list[Notice]


def read(data: bytes, options: ReadOptions) -> Reading:
    """The runs of a table. A Refusal names the row, the column and the remedy."""
    choices = choices_from(options)
    if is_workbook(data):
        sheets = _planned_sheets(data, choices)
    elif choices.range:
        raise bad_option("range", "The option range is for a workbook, and this file is text.")
    else:
        sheets = {"": _planned(_text_table(decode(data), choices), choices)}
    maker = RunMaker(choices)
    for name, sheet in sheets.items():
        given = {"sheet": name} if len(sheets) > 1 else {}
        try:
            maker.add(sheet.table, sheet.uses, given, sheet.warnings)
        except Refusal as refusal:
            raise _in_sheet(name, _with_columns(refusal, sheet.uses)) from None
    uses = [use for sheet in sheets.values() for use in sheet.uses]
    return Reading(
        "table",
        maker.runs,
        warnings=[notice for sheet in sheets.values() for notice in sheet.warnings],
        columns=list({column.header: column for column in map(Use.described, uses)}.values())
        if len(sheets) > 1
        else [use.described() for use in uses],
        declared={
            use.name: use.heading.direction
            for use in uses
            if use.role == "metric" and not describe(use.name)
        },
    )


def looks_like_table(data: bytes) -> bool:
    """Whether the start of a file is a header with numbers under it. `read` may still refuse."""
    if is_workbook(data):
        return True
    head = data[:_HEAD_BYTES]
    text = decode(head)
    if json_rows.START.match(text):
        return True
    whole_lines = text if len(data) == len(head) else text.rpartition("\n")[0]
    try:
        table = _text_table(whole_lines, choices_from(ReadOptions()))
    except Refusal as refusal:
        return refusal.code != "not-a-table"
    return any(column.is_numeric for column in table.columns)


def _text_table(text: str, choices: Choices) -> Table:
    head = text[:_HEAD_BYTES]
    if len(_CONTROL.findall(head)) > len(head) / 50:
        raise not_a_table("it is not text")
    if _MARKUP.match(head):
        raise not_a_table("it is HTML or XML (copy the table from the page and paste it as text)")
    unfenced = FENCE.sub("", text) if head.lstrip().startswith(("```", "~~~")) else text
    if start := json_rows.START.match(unfenced):
        choices.memory.take(2 * sys.getsizeof(text) + parsed_json_size(text))
        return json_rows.json_table(unfenced, start.end(), choices)
    return table_of(text_grid(text, choices), choices)


def _planned(table: Table, choices: Choices) -> _Planned:
    if {key_of(column.header) for column in table.columns} >= _EXPORT_HEADERS:
        table = replace(table, is_export=True)
    table = with_metrics_as_columns(without_computed_rows(table), choices)
    chosen = roles.chosen_columns(table, choices)
    uses = [
        roles.chosen_use(column, chosen[column], table, choices)
        if column in chosen
        else roles.first_use(column, table, choices)
        for column in table.columns
    ]
    warnings = list(table.warnings)
    try:
        refuse_intervals(table, list(chosen))
        return _Planned(table, plan(uses, table, choices, warnings), warnings)
    except Refusal as refusal:
        raise _with_columns(refusal, uses) from None


def _planned_sheets(data: bytes, choices: Choices) -> Mapping[str, _Planned]:
    sheets: dict[str, _Planned] = {}
    refusals: dict[str, Refusal] = {}
    for name, grid in sheet_grids(data, choices).items():
        try:
            if grid.rows or name in choices.sheets:
                sheets[name] = _planned(table_of(grid, choices), choices)
        except LimitExceeded:
            raise
        except Refusal as refusal:
            # An option that names a column cannot fit the sheet of notes too.
            is_other = refusal.code in (*_NOT_RESULTS, "bad-option")
            if name in choices.sheets or not is_other:
                raise _in_sheet(name, refusal) from None
            refusals[name] = refusal
    if not sheets:
        if not refusals:
            raise not_a_table(f"the {'range' if choices.range else 'workbook'} is empty")
        raise _in_sheet(*min(refusals.items(), key=lambda item: item[1].code == "not-a-table"))
    if len(sheets) > 1 and not choices.sheets:
        raise Refusal(
            "ambiguous-sheet",
            f"The sheets {', '.join(map(repr, sheets))} all hold results. Choose with sheet=NAME, "
            "or add sheet=* to read them all, each with its name as the label 'sheet'.",
            option="sheet",
            sheets=list(sheets),
        )
    next(iter(sheets.values())).warnings.extend(
        Notice("sheet-left-out", f"Sheet '{name}' was left out. {refusal.message}", {"sheet": name})
        for name, refusal in refusals.items()
    )
    return sheets


def _with_columns(refusal: Refusal, uses: list[Use]) -> Refusal:
    """The import page shows the columns, so that their roles can be put right."""
    refusal.details.setdefault("columns", described_as_json(uses))
    return refusal


def _in_sheet(name: str, refusal: Refusal) -> Refusal:
    if not name or isinstance(refusal, LimitExceeded):
        return refusal
    return Refusal(
        refusal.code, f"Sheet '{name}': {refusal.message}", sheet=name, **refusal.details
    )
