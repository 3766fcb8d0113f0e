"""A comparison's cells arranged as a table, and the colour scale of every writer's grid."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from runs.analysis import wording
from runs.analysis.document import Cell, Document, Unmatched, Values, Verdict
from runs.reports.noise import marked_change

Show = Literal["change", "ratio", "value"]
Key = tuple[str, ...]
ALL = "all"
#: Where each deeper shade begins. They are fixed, so a shade means the same in every grid.
STEPS = (0.005, 0.02, 0.05, 0.10, 0.20)
#: With more variants than this, figures lose their decimal and their symbol.
ROOMY_VARIANTS = 14


class Shade(NamedTuple):
    #: Only `proven` is filled; a `hint` is measured but not tested.
    kind: Literal["", "proven", "hint", "equivalent", "inconclusive"] = ""
    hue: Literal["", "gain", "loss"] = ""
    #: How many of `STEPS` the change has reached.
    depth: int = 0

    def __str__(self) -> str:
        """Its classes in `grid.css`."""
        return f"{self.kind} {self.hue} d{self.depth}" if self.hue else self.kind


def shade_of(speedup: float | None, verdict: Verdict = "untested") -> Shade:
    if verdict == "equivalent" or verdict == "inconclusive":  # Narrows its type.
        return Shade(verdict)
    if speedup is None:
        return Shade()
    depth = bisect_right(STEPS, abs(speedup - 1))
    if verdict != "untested":
        return Shade("proven", "gain" if verdict == "better" else "loss", max(depth, 1))
    return Shade("hint", "gain" if speedup > 1 else "loss", depth) if depth else Shade("hint")


class GridColumn(NamedTuple):
    metric: str
    #: An index into the document's `variants`; 0, the baseline, holds its means.
    variant: int
    #: The column's values, or None for the geometric mean across the columns.
    values: Key | None


@dataclass(frozen=True, slots=True)
class GridHeading:
    text: str
    span: int


@dataclass(slots=True)  # A frozen one takes four times as long to make.
class GridEntry:
    kind: Literal["cell", "unmatched", "baseline", "geomean", "empty"]
    ratio: float | None = None
    #: Below 1 is worse. Only a `cell` has a verdict; the rest must not look proven.
    speedup: float | None = None
    mean: float | None = None
    cell: Cell | None = None
    #: The cell's place in the document's `cells`.
    index: int | None = None
    unmatched: Unmatched | None = None

    @property
    def shade(self) -> Shade:
        return shade_of(self.speedup, self.cell["verdict"] if self.cell else "untested")

    def with_symbol(self) -> str:
        """Its change and its verdict, for formats that have one line for both."""
        return marked_change(self.cell) if self.cell else self.text()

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

    def short_text(self, show: Show = "change") -> str:
        """For a narrow column: a change is in whole percent, without the sign for percent."""
        if self.ratio is None:
            return "" if self.kind == "empty" else wording.NO_FIGURE
        if self.ratio >= 10:
            return f"{self.ratio:.0f}×"
        if show == "ratio":
            return f"{self.ratio:.2f}"
        percent = round(100 * (self.ratio - 1))
        return f"{percent:+}" if percent else "0"


@dataclass(frozen=True, slots=True)
class GridRow:
    kind: Literal["cells", "subtotal", "total"]
    #: One for each of the grid's `row_keys`.
    labels: Key
    #: One for each of the grid's `columns`.
    entries: Sequence[GridEntry]


@dataclass(frozen=True, slots=True)
class Grid:
    #: The headings of the label columns: always at least one.
    row_keys: Key
    columns: Sequence[GridColumn]
    #: Lines of headings above `columns`, outermost first. Metrics have a line only if several.
    header: Sequence[Sequence[GridHeading]]
    rows: Sequence[GridRow]


EMPTY = GridEntry("empty")
_Entries = dict[Key, dict[GridColumn, GridEntry]]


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
    `with_totals` adds the document's geometric means: of each row, subtotal and column.
    """
    spec = document["spec"]
    row_keys, column_keys = tuple(spec["rows"] or ()), tuple(spec["columns"] or ())
    names = [one["name"] for one in document["metrics"]]
    names = [name for name in names if metrics is None or name in metrics]
    entries = _entries(document, names, with_baseline)
    places = [_key(values, column_keys) for values in document["columns"]]
    columns = _columns(entries, names, places, with_totals, variants_inside)

    keys = [key for values in document["rows"] if (key := _key(values, row_keys)) in entries]
    subtotal = row_keys.index(spec["subtotal"]) if spec["subtotal"] else None
    groups: dict[str, list[Key]] = defaultdict(list)
    for key in keys:
        groups["" if subtotal is None else key[subtotal]].append(key)

    geomeans = geomeans_of(document) if with_totals else {}

    def geomean(column: GridColumn, at: Values) -> GridEntry:
        at = at | dict(zip(column_keys, column.values or (), strict=False))
        return geomeans.get((column.metric, column.variant, frozenset(at.items())), EMPTY)

    rows = []
    width = max(len(row_keys), 1)
    for level, members in groups.items():
        if worst_first:
            members.sort(key=lambda key: _worst(entries[key].values()))
        for key in members:
            at = dict(zip(row_keys, key, strict=True))
            found = [
                geomean(column, at) if column.values is None else entries[key].get(column, EMPTY)
                for column in columns
            ]
            rows.append(
                GridRow("cells", tuple(one or wording.NO_VALUE for one in key) or (ALL,), found)
            )
        if with_totals and subtotal is not None and len(groups) > 1 and len(members) > 1:
            labels = tuple(
                level or wording.NO_VALUE if i == subtotal else ALL for i in range(width)
            )
            at = {row_keys[subtotal]: level}
            rows.append(GridRow("subtotal", labels, [geomean(column, at) for column in columns]))
    if with_totals and len(keys) > 1:
        labels = ("geomean", *[""] * (width - 1))
        rows.append(GridRow("total", labels, [geomean(column, {}) for column in columns]))
    header = _header(document, columns, len(names) > 1, variants_inside)
    return Grid(row_keys or ("",), columns, header, rows)


def geomeans_of(document: Document) -> dict[tuple[str, int, frozenset[tuple[str, str]]], GridEntry]:
    """The document's geometric means, by metric, variant and the values that their cells share."""
    variant = variant_index(document)
    return {
        (one["metric"], variant(one["variant"]), frozenset(one["at"].items())): GridEntry(
            "geomean", one["ratio"], one["speedup"]
        )
        for one in document["geomeans"]
    }


def variant_index(document: Document) -> Callable[[Values], int]:
    """A function that gives a variant's place in the document's `variants`."""
    by = document["spec"]["by"]
    places = {_key(one["variant"], by): index for index, one in enumerate(document["variants"])}
    return lambda values: places[_key(values, by)]


def _key(values: Values, keys: Sequence[str]) -> Key:
    return tuple(map(values.__getitem__, keys))


def _entries(document: Document, metrics: Collection[str], with_baseline: bool) -> _Entries:
    spec, variant = document["spec"], variant_index(document)
    entries: _Entries = defaultdict(dict)

    def put(place: Cell | Unmatched, entry: GridEntry, baseline_mean: float | None) -> None:
        if place["metric"] not in metrics:
            return
        row = entries[_key(place["row"], spec["rows"] or ())]
        values = _key(place["column"], spec["columns"] or ())
        row[GridColumn(place["metric"], variant(place["variant"]), values)] = entry
        if with_baseline and baseline_mean is not None:
            row[GridColumn(place["metric"], 0, values)] = GridEntry("baseline", mean=baseline_mean)

    for index, cell in enumerate(document["cells"]):
        entry = GridEntry("cell", cell["ratio"], cell["speedup"], cell["mean"], cell, index)
        put(cell, entry, cell["baseline_mean"])
    for lone in document["unmatched"]:
        if lone["missing"] == "baseline":
            put(lone, GridEntry("unmatched", mean=lone["mean"], unmatched=lone), None)
        else:
            put(lone, GridEntry("unmatched", unmatched=lone), lone["mean"])
    return entries


def _columns(
    entries: _Entries, metrics: list[str], places: list[Key], totals: bool, variants_inside: bool
) -> list[GridColumn]:
    columns = {column for row in entries.values() for column in row}
    if totals and len(places) > 1:
        columns |= {GridColumn(c.metric, c.variant, None) for c in columns if c.variant}
    order: dict[Key | None, int] = {key: index for index, key in enumerate([*places, None])}

    def position(column: GridColumn) -> tuple[int, ...]:
        inner = (column.variant, order[column.values])
        return (metrics.index(column.metric), *(reversed(inner) if variants_inside else inner))

    return sorted(columns, key=position)


def _worst(entries: Iterable[GridEntry]) -> float:
    return min((entry.speedup for entry in entries if entry.speedup is not None), default=math.inf)


def _header(
    document: Document, columns: Sequence[GridColumn], several_metrics: bool, variants_inside: bool
) -> list[list[GridHeading]]:
    keys = document["spec"]["columns"] or []

    def path(column: GridColumn) -> Key:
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
            GridHeading(prefix[-1], len(list(run)))
            for prefix, run in groupby(path[: depth + 1] for path in paths)
        ]
        for depth in range(len(paths[0]) if paths else 0)
    ]
