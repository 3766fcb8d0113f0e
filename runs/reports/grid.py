"""A comparison's document laid out as a table, for the page and the text exports to render."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from runs.analysis import wording
from runs.analysis.document import Cell, Document, Unmatched, Values

Show = Literal["change", "ratio", "value"]
Key = tuple[str, ...]
ALL = "all"


@dataclass(frozen=True, slots=True)
class Column:
    metric: str
    #: An index into the document's `variants`; 0, the baseline, holds its means.
    variant: int
    #: The column's values, or None for the geometric mean across the columns.
    values: Key | None


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    span: int


@dataclass(frozen=True, slots=True)
class Entry:
    kind: Literal["cell", "unmatched", "baseline", "geomean", "empty"]
    ratio: float | None = None
    #: Below 1 is worse. Only a `cell` has a verdict; the rest must not look proven.
    speedup: float | None = None
    mean: float | None = None
    cell: Cell | None = None
    #: The cell's place in the document's `cells`.
    index: int | None = None
    unmatched: Unmatched | None = None

    def text(self, show: Show = "change") -> str:
        if self.kind == "empty" or (self.kind == "geomean" and show == "value"):
            return ""
        if self.unmatched and (show != "value" or self.mean is None):
            if self.unmatched["missing"] == "baseline":
                return "no baseline"
            return "failed" if self.unmatched["failed"] else "no runs"
        if self.kind == "baseline" or show == "value":
            return wording.number(self.mean)
        return wording.ratio(self.ratio) if show == "ratio" else wording.change(self.ratio)


@dataclass(frozen=True, slots=True)
class Row:
    kind: Literal["cells", "subtotal", "total"]
    #: One for each of the grid's `row_keys`.
    labels: Key
    #: One for each of the grid's `columns`.
    entries: Sequence[Entry]


@dataclass(frozen=True, slots=True)
class Grid:
    #: The headings of the label columns: always at least one.
    row_keys: Key
    columns: Sequence[Column]
    #: Lines of headings above `columns`, outermost first. Metrics have a line only if several.
    header: Sequence[Sequence[Heading]]
    rows: Sequence[Row]

    def titles(self) -> list[str]:
        """One heading a column, for formats whose cells cannot span."""
        lines = [[item.text for item in line for _ in range(item.span)] for line in self.header]
        return [" / ".join(parts) for parts in zip(*lines, strict=True)]


_EMPTY = Entry("empty")
_Entries = dict[Key, dict[Column, Entry]]


def lay_out(
    document: Document,
    *,
    metrics: Collection[str] | None = None,
    with_baseline: bool = False,
    with_totals: bool = True,
    worst_first: bool = False,
    variants_inside: bool = False,
) -> Grid:
    """Columns nest as metric, variant, column; `variants_inside` swaps the last two.

    `with_baseline` adds the baseline's own means, which a table of absolute values needs.
    `with_totals` adds geometric means: across the columns, by subtotal, and over all rows.
    """
    spec = document["spec"]
    row_keys, column_keys = tuple(spec["rows"] or ()), tuple(spec["columns"] or ())
    higher = {
        metric["name"]: metric["direction"] == "higher"
        for metric in document["metrics"]
        if metrics is None or metric["name"] in metrics
    }
    entries = _entries(document, higher, with_baseline)
    places = [_key(values, column_keys) for values in document["columns"]]
    columns = _columns(entries, list(higher), places, with_totals, variants_inside)

    keys = [key for values in document["rows"] if (key := _key(values, row_keys)) in entries]
    subtotal = row_keys.index(spec["subtotal"]) if spec["subtotal"] else None
    groups: dict[str, list[Key]] = defaultdict(list)
    for key in keys:
        groups["" if subtotal is None else key[subtotal]].append(key)

    rows = []
    width = max(len(row_keys), 1)
    for level, members in groups.items():
        if worst_first:
            members.sort(key=lambda key: _worst(entries[key].values()))
        for key in members:
            across = _geomeans([entries[key]], [c for c in columns if c.values is None], higher)
            found = {**entries[key], **across}
            labels = tuple(value or wording.NO_VALUE for value in key) or (ALL,)
            rows.append(Row("cells", labels, [found.get(column, _EMPTY) for column in columns]))
        if with_totals and subtotal is not None and len(groups) > 1 and len(members) > 1:
            labels = tuple(
                level or wording.NO_VALUE if i == subtotal else ALL for i in range(width)
            )
            found = _geomeans([entries[key] for key in members], columns, higher)
            rows.append(Row("subtotal", labels, list(found.values())))
    if with_totals and len(keys) > 1:
        found = _geomeans(entries.values(), columns, higher)
        rows.append(Row("total", ("geomean", *[""] * (width - 1)), list(found.values())))
    header = _header(document, columns, len(higher) > 1, variants_inside)
    return Grid(row_keys or ("",), columns, header, rows)


def _key(values: Values, keys: Sequence[str]) -> Key:
    return tuple([values[key] for key in keys])


def _entries(document: Document, metrics: Collection[str], with_baseline: bool) -> _Entries:
    spec = document["spec"]
    variants = {_key(v["variant"], spec["by"]): i for i, v in enumerate(document["variants"])}
    entries: _Entries = defaultdict(dict)

    def put(place: Cell | Unmatched, entry: Entry, baseline_mean: float | None) -> None:
        if place["metric"] not in metrics:
            return
        row = entries[_key(place["row"], spec["rows"] or ())]
        values = _key(place["column"], spec["columns"] or ())
        row[Column(place["metric"], variants[_key(place["variant"], spec["by"])], values)] = entry
        if with_baseline and baseline_mean is not None:
            row[Column(place["metric"], 0, values)] = Entry("baseline", mean=baseline_mean)

    for index, cell in enumerate(document["cells"]):
        entry = Entry("cell", cell["ratio"], cell["speedup"], cell["mean"], cell, index)
        put(cell, entry, cell["baseline_mean"])
    for lone in document["unmatched"]:
        if lone["missing"] == "baseline":
            put(lone, Entry("unmatched", mean=lone["mean"], unmatched=lone), None)
        else:
            put(lone, Entry("unmatched", unmatched=lone), lone["mean"])
    return entries


def _columns(
    entries: _Entries, metrics: list[str], places: list[Key], totals: bool, variants_inside: bool
) -> list[Column]:
    columns = {column for row in entries.values() for column in row}
    if totals and len(places) > 1:
        columns |= {Column(c.metric, c.variant, None) for c in columns if c.variant}
    order: dict[Key | None, int] = {key: index for index, key in enumerate([*places, None])}

    def position(column: Column) -> tuple[int, ...]:
        inner = (column.variant, order[column.values])
        return (metrics.index(column.metric), *(reversed(inner) if variants_inside else inner))

    return sorted(columns, key=position)


def _geomeans(
    rows: Iterable[dict[Column, Entry]], columns: Sequence[Column], higher: dict[str, bool]
) -> dict[Column, Entry]:
    if not columns:
        return {}
    ratios: dict[tuple[str, int, Key | None], list[float]] = defaultdict(list)
    for row in rows:
        for column, entry in row.items():
            if entry.ratio is not None:
                ratios[column.metric, column.variant, column.values].append(entry.ratio)
                ratios[column.metric, column.variant, None].append(entry.ratio)
    found = dict.fromkeys(columns, _EMPTY)
    for column in columns:
        values = ratios.get((column.metric, column.variant, column.values))
        if values and min(values) > 0:
            mean = math.exp(math.fsum(map(math.log, values)) / len(values))
            found[column] = Entry("geomean", mean, mean if higher[column.metric] else 1 / mean)
    return found


def _worst(entries: Iterable[Entry]) -> float:
    return min((entry.speedup for entry in entries if entry.speedup is not None), default=math.inf)


def _header(
    document: Document, columns: Sequence[Column], several_metrics: bool, variants_inside: bool
) -> list[list[Heading]]:
    keys = document["spec"]["columns"] or []

    def path(column: Column) -> Key:
        variant = document["variants"][column.variant]["name"]
        place = "geomean"
        if column.values is not None:
            place = wording.place_name(dict(zip(keys, column.values, strict=True)))
        inner = (
            (variant,) if not keys else (place, variant) if variants_inside else (variant, place)
        )
        return (column.metric, *inner) if several_metrics else inner

    paths = [path(column) for column in columns]
    return [
        [
            Heading(prefix[-1], len(list(run)))
            for prefix, run in groupby(path[: depth + 1] for path in paths)
        ]
        for depth in range(len(paths[0]) if paths else 0)
    ]
