"""Tables in JSON: records, JSON Lines, what pandas writes, and benchdash's own runs."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from runs.limits import Limits
from runs.problems import LimitExceeded, Refusal
from runs.readers.tables.choices import Choices
from runs.readers.tables.names import is_recognised
from runs.readers.tables.table import (
    JSON,
    Exact,
    Table,
    TableColumn,
    check_size,
    not_a_table,
    storable,
    tidy,
)

START = re.compile(r'(?:\s*\n)?(?:[ \t]*//.*\n\s*)?[ \t]*(?=\[\s*[\[{\]"]|\{\s*["}])')

_BETWEEN = re.compile(r"[\s,]*")
_ROW_LISTS = ("results", "runs", "data", "rows", "records")
#: The parts of a run as the API gives it that hold columns, and the role of those columns.
_PARTS = {"dimensions": "dimension", "labels": "dimension", "metrics": "metric", "sd": "sd"}
_RUN_FIELDS = ("status", "started_at", "excluded", "experiment", "batch", "repetition", "n")

Record = dict[str, Any]


def json_table(text: str, start: int, choices: Choices) -> Table:
    documents = list(_documents(text, start, choices.limits))
    if len(documents) > 1 and all(
        isinstance(each, list) and _all(dict, each) for each in documents
    ):
        documents = [[record for document in documents for record in document]]
    records = _records(documents[0] if len(documents) == 1 else documents, choices)
    if not records:
        raise not_a_table("this JSON holds no list of rows")
    is_export = isinstance(records[0].get("metrics"), dict) and "dimensions" in records[0]
    cells: dict[tuple[str, str], list[str]] = {}
    clean = cache(storable if is_export else tidy)
    for index, record in enumerate(records):
        for key, value in _fields(record, is_export, choices.limits.json_depth, choices.limits):
            if (column := cells.get(key)) is None:
                check_size(len(records), len(cells) + 1, choices.limits)
                column = cells[key] = [""] * len(records)
            if type(value) is Exact:
                column[index] = value
            elif value is not None:
                column[index] = clean(value if isinstance(value, str) else str(value).lower())
    rows = range(1, len(records) + 1)
    columns = [
        TableColumn(tidy(name), column, rows, position, stated_role=role)
        for position, ((name, role), column) in enumerate(cells.items(), 1)
    ]
    return Table(columns, rows, JSON, is_export=is_export)


def _documents(text: str, position: int, limits: Limits) -> Iterator[Any]:
    # Numbers stay as they were written, so that a version 5.10 does not become 5.1.
    decoder = json.JSONDecoder(parse_float=Exact, parse_int=Exact, parse_constant=str, strict=False)
    while position < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except RecursionError:
            raise _too_deep(limits) from None
        except json.JSONDecodeError as error:
            raise Refusal(
                "bad-json",
                f"The JSON breaks at line {error.lineno}, column {error.colno}: {error.msg}. Look "
                "there for a stray comma or comment, or see whether the file was cut off.",
                row=error.lineno,
            ) from None
        yield document
        if gap := _BETWEEN.match(text, position):
            position = gap.end()


def _too_deep(limits: Limits) -> Refusal:
    return LimitExceeded("json_depth", limits.json_depth, "The nesting of the JSON")


def _all(kind: type, values: Any) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _records(document: Any, choices: Choices) -> list[Record]:
    if isinstance(document, list):
        if _all(list, document):
            return _zipped(document[0], document[1:])
        if document and isinstance(document[0], dict):
            for number, record in enumerate(document, 1):
                if not isinstance(record, dict):
                    message = f"Row {number} is not a JSON object like the others. Remove it."
                    raise Refusal("bad-row", message, row=number)
            return document
        return []
    if _all(str, document.get("columns") if isinstance(document.get("columns"), list) else ()):
        rows = document.get("data", document.get("rows"))
        if isinstance(rows, list) and _all(list, rows):
            return _zipped(document["columns"], rows)
    if isinstance(document.get("metrics"), dict) and "dimensions" in document:
        return [document]
    lists = [
        key for key, value in document.items() if isinstance(value, list) and _all(dict, value)
    ]
    named = [key for key in _ROW_LISTS if key in lists]
    is_wrapper = len(lists) == 1 and not any(isinstance(v, dict) for v in document.values())
    if named or is_wrapper:
        key = (named or lists)[0]
        # What stands beside the rows holds for all of them, where it is plainly about the runs.
        shared = {
            name: value
            for name, value in document.items()
            if isinstance(value, str) and is_recognised(name, choices.declared)
        }
        return [shared | record for record in document[key]] if shared else document[key]
    if _all(list, document.values()):
        if len(set(map(len, document.values()))) > 1:
            return []
        return _zipped(list(document), list(map(list, zip(*document.values(), strict=True))))
    if _all(dict, document.values()):
        return _from_nested(document, choices)
    return [] if any(isinstance(value, dict | list) for value in document.values()) else [document]


def _zipped(header: list[Any], rows: list[list[Any]]) -> list[Record]:
    if not _all(str, header) or _all(Exact, header) or len(set(header)) < len(header):
        return []
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            message = f"Row {number} has {len(row)} values for {len(header)} columns. Correct it."
            raise Refusal("bad-row", message, row=number)
    return [dict(zip(header, row, strict=True)) for row in rows]


def _from_nested(document: dict[str, Record], choices: Choices) -> list[Record]:
    """pandas writes {column: {index: value}} by default, or else {index: {column: value}}."""
    if len(document) < 2 and not any(all(map(str.isdigit, inner)) for inner in document.values()):
        return []
    if not any(is_recognised(key, choices.declared) and "=" not in key for key in document):
        return [{"": index, **record} for index, record in document.items()]
    records: dict[str, Record] = {}
    for name, column in document.items():
        for index, value in column.items():
            records.setdefault(index, {"": index})[name] = value
    return list(records.values())


def _fields(
    record: Record, is_export: bool, depth: int, limits: Limits, prefix: str = ""
) -> Iterator[tuple[tuple[str, str], Any]]:
    """Each value of a record under its column's name and stated role."""
    if depth < 1:
        raise _too_deep(limits)
    for name, value in record.items():
        if isinstance(value, dict) and name in _PARTS and not prefix:
            role = _PARTS[name] if is_export or name == "sd" else ""
            for (key, _), inner in _fields(value, False, depth - 1, limits):
                yield (f"{key}_sd" if name == "sd" else key, role), inner
        elif is_export and name not in _RUN_FIELDS and not name.endswith("_sd"):
            continue
        elif isinstance(value, dict):
            yield from _fields(value, False, depth - 1, limits, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield (prefix + name, "ignore"), "[...]" if value else None
        else:
            yield (prefix + name, ""), value
