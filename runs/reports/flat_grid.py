"""One metric's grid with one line of headings, for formats that cannot nest or scroll."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runs.analysis import wording
from runs.analysis.document import Document, MetricEntry, reference_name
from runs.analysis.series_text import is_broad, is_series, largest_steps
from runs.reports.grid import ALL, EMPTY, Grid, GridColumn, GridRow, lay_out, variant_index

#: From so many variants, the grid is a report's only table that grows with both them and the cases.
MANY_VARIANTS = 5


@dataclass(frozen=True, slots=True)
class FlatGrid:
    caption: str
    label_headings: Sequence[str]
    headings: Sequence[str]
    rows: Sequence[GridRow]
    #: Whether each column is a variant, and the columns that large, broad steps lead to.
    has_variants_across: bool = False
    steps: Sequence[int] = ()


def flat_grids(document: Document) -> Iterator[FlatGrid]:
    """Two variants have the page's columns. More have cases down and variants across."""
    for metric in document["metrics"]:
        if not (grid := lay_out(document, metrics=[metric["name"]])).columns:
            continue
        if len(document["variants"]) > 2:
            yield _variants_across(document, metric, grid)
            continue
        headings = [heading.text for heading in grid.header[-1] for _ in range(heading.span)]
        caption = caption_of(document, metric, document["variants"][-1]["name"])
        yield FlatGrid(caption, grid.row_keys, headings, grid.rows)


def caption_of(document: Document, metric: MetricEntry, subject: str) -> str:
    return f"{subject} against {reference_name(document)}: {wording.metric_name(metric)}"


def short_names(document: Document) -> list[str]:
    """The variants' values without their keys."""
    by = document["spec"]["by"]
    return [
        ", ".join(one["variant"][key] or wording.NO_VALUE for key in by)
        for one in document["variants"]
    ]


def _variants_across(document: Document, metric: MetricEntry, grid: Grid) -> FlatGrid:
    column_keys = document["spec"]["columns"] or []
    variants = list(dict.fromkeys(column.variant for column in grid.columns))
    variants = [one for one in document["order"] if one in variants] or variants
    found = {column.values for column in grid.columns}
    in_order = (tuple(values[key] for key in column_keys) for values in document["columns"])
    places = [place for place in (*in_order, None) if place in found]
    # Without rows, the grid's one label is only `all`.
    kept = slice(None if document["spec"]["rows"] or not column_keys else 0)
    # Many variants have the means of whole groups only, which would else outnumber the cells.
    is_plain = len(document["variants"]) >= MANY_VARIANTS and None in found and len(grid.rows) > 1
    rows = []
    for row in grid.rows:
        by_column = dict(zip(grid.columns, row.entries, strict=True))
        for place in places:
            if is_plain and (place is None) == (row.kind == "cells"):
                continue
            entries = [by_column.get(GridColumn(metric["name"], v, place), EMPTY) for v in variants]
            if all(entry is EMPTY for entry in entries):
                continue
            across = "geomean" if row.kind == "cells" else ALL
            values = [across] * len(column_keys) if place is None else place
            labels = (*row.labels[kept], *(value or wording.NO_VALUE for value in values))
            kind = "subtotal" if place is None and row.kind == "cells" else row.kind
            rows.append(GridRow(kind, labels, entries))
    names, index = short_names(document), variant_index(document)
    largest = largest_steps(document, metric["name"]) if is_series(document) else ()
    steps = {index(step["variant"]) for step in largest if is_broad(step)}
    return FlatGrid(
        caption_of(document, metric, f"Each {', '.join(document['spec']['by'])}"),
        [*grid.row_keys[kept], *column_keys],
        [names[variant] for variant in variants],
        rows,
        has_variants_across=True,
        steps=[column for column, variant in enumerate(variants) if variant in steps],
    )
