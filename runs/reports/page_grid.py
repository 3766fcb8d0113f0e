"""The page's grid as an HTML table, built in Python since a template takes five times as long."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape

from django.utils.safestring import SafeString, mark_safe

from runs.analysis import wording
from runs.analysis.document import Cell, Document
from runs.analysis.names import dimension_title
from runs.reports.grid import EMPTY, Grid, GridColumn, GridEntry, GridRow, Show, lay_out
from runs.reports.noise import PROVISIONAL, is_provisional, noise_of, verdict_of
from runs.reports.view import Layout, Links, View
from runs.stats.estimate import REASONABLE_RUNS

#: More columns than this do not fit a screen, so variants are stacked.
WIDEST = 14
#: The same where the cells also show their intervals.
WIDEST_WITH_INTERVALS = 10
#: A browser lays out this many entries at once; further rows wait to be asked for.
MOST_ENTRIES = 3000
FLAG = "*"
#: The page puts the symbol before the figure, where a dot would read as a minus sign.
PAGE_SYMBOLS = wording.SYMBOLS | {"untested": ""}
#: The flags that point at a cell's own runs. The others tend to hold for a whole variant.
MARKED_FLAGS = ("mixed", "outlier", "unstable")


@dataclass(frozen=True, slots=True)
class GridTable:
    html: SafeString
    #: What `auto` came to.
    layout: Layout
    #: Whether there is more than one way to lay it out.
    has_layouts: bool
    hidden_rows: int


def grid_table(document: Document, view: View, links: Links) -> GridTable:
    names = [metric["name"] for metric in document["metrics"]]
    is_values = view.show == "value"
    grid = lay_out(
        document,
        metrics=[view.only] if view.only in names else None,
        with_baseline=is_values,
        with_totals=not is_values,
        worst_first=view.order == "worst",
        variants_inside=view.layout == "inside",
    )
    blocks = list(dict.fromkeys((column.metric, column.variant) for column in grid.columns))
    has_layouts = len(blocks) > 1 and bool(document["spec"]["columns"])
    layout = view.layout if has_layouts else "across"
    if layout in ("auto", "map"):
        has_intervals = any(cell["ci_low"] is not None for cell in document["cells"])
        widest = WIDEST_WITH_INTERVALS if has_intervals and not is_values else WIDEST
        layout = "stacked" if len(grid.columns) > widest else "across"

    ordinary = [row for row in grid.rows if row.kind != "total"]
    room = max(MOST_ENTRIES // max(len(grid.columns), 1), 1)
    hidden = ordinary[room:] if view.length == "auto" else []
    if hidden:
        grid = replace(grid, rows=[*ordinary[:room], *grid.rows[len(ordinary) :]])
    writer = _GridWriter(document, grid, view.show, links)
    body = writer.stacked(sorted(blocks, key=lambda b: (names.index(b[0]), b[1])))
    html = "".join(body if layout == "stacked" else writer.across()) if grid.columns else ""
    return GridTable(
        mark_safe(html), layout, has_layouts, sum(row.kind == "cells" for row in hidden)
    )


@dataclass(frozen=True, slots=True)
class _GridWriter:
    document: Document
    grid: Grid
    show: Show
    links: Links

    def across(self) -> Iterator[str]:
        grid = self.grid
        # A rule stands where the line of headings above the innermost one starts anew.
        starts, place = {0}, 0
        for heading in grid.header[-2] if len(grid.header) > 1 else ():
            starts.add(place := place + heading.span)
        edges = [_edge(column, index in starts) for index, column in enumerate(grid.columns)]

        yield self._opening("across")
        for depth, line in enumerate(grid.header):
            yield "<tr>" + (self._corner(grid.row_keys, len(grid.header)) if not depth else "")
            place = 0
            for heading in line:
                if depth == len(grid.header) - 1:
                    text = _breakable(heading.text)
                    yield f'<th scope="col" class="{edges[place]}">{text}</th>'
                else:
                    text = f"<span>{escape(heading.text)}</span>"
                    yield f'<th colspan="{heading.span}" class="group">{text}</th>'
                place += heading.span
            yield "</tr>"
        yield "</thead><tbody>"
        for row in grid.rows:
            entries = "".join(map(self._entry, row.entries, edges))
            yield f'<tr class="{row.kind}">{_labels(row)}{entries}</tr>'
        yield "</tbody></table>"

    def stacked(self, blocks: Sequence[tuple[str, int]]) -> Iterator[str]:
        """A line for each metric and variant within each row."""
        grid, keys = self.grid, self.document["spec"]["columns"] or []
        present = {column.values for column in grid.columns}
        in_order = (tuple(values[key] for key in keys) for values in self.document["columns"])
        places = [place for place in (*in_order, None) if place in present]
        edges = [_edge(GridColumn("", 0, place), not index) for index, place in enumerate(places)]
        several = len({metric for metric, _ in blocks}) > 1

        yield self._opening("stacked") + "<tr>" + self._corner(grid.row_keys, 1)
        yield '<th scope="col" class="variant">variant</th>'
        for place, edge in zip(places, edges, strict=True):
            title = wording.place_name(dict(zip(keys, place, strict=True))) if place else "geomean"
            yield f'<th scope="col" class="{edge}">{_breakable(title)}</th>'
        yield "</tr></thead>"
        for row in grid.rows:
            found = dict(zip(grid.columns, row.entries, strict=True))
            yield "<tbody>"
            for line, (metric, variant) in enumerate(blocks):
                name = self.document["variants"][variant]["name"]
                name = _breakable(f"{metric}: {name}" if several else name)
                entries = (found.get(GridColumn(metric, variant, place), EMPTY) for place in places)
                yield (
                    f'<tr class="{row.kind}">{"" if line else _labels(row, len(blocks))}'
                    f'<th scope="row" class="variant"><span>{name}</span></th>'
                    f"{''.join(map(self._entry, entries, edges))}</tr>"
                )
            yield "</tbody>"
        yield "</table>"

    def _opening(self, layout: str) -> str:
        return f'<table class="heatmap {layout}" aria-describedby="grid-caption"><thead>'

    def _corner(self, keys: Sequence[str], lines: int) -> str:
        return _label_cells(
            [dimension_title(key) or "runs" for key in keys], f'scope="col" rowspan="{lines}"'
        )

    def _entry(self, entry: GridEntry, edge: str) -> str:
        text = escape(entry.text(self.show))
        if entry.cell is None or entry.index is None:
            return f'<td class="{entry.kind} {entry.shade} {edge}"><span>{text}</span></td>'
        cell, verdict = entry.cell, entry.cell["verdict"]
        flag = f"<sup>{FLAG}</sup>" if any(one in MARKED_FLAGS for one in cell["flags"]) else ""
        if is_provisional(cell):
            flag, edge = f"<sup>{PROVISIONAL}</sup>{flag}", f"{edge} provisional"
        inside = (
            f'<i role="img" aria-label="{verdict_of(cell)}">{PAGE_SYMBOLS[verdict]}</i>'
            f"{flag} <b>{text}</b> {self._second_line(cell)}"
        )
        address, title = self.links.cell(entry.index), escape(tooltip(cell))
        tag, href = ("a", f' href="{escape(address)}"') if address else ("span", "")
        return (
            f'<td class="cell {entry.shade} {edge}" data-verdict="{verdict}">'
            f'<{tag}{href} title="{title}">{inside}</{tag}></td>'
        )

    def _second_line(self, cell: Cell) -> str:
        if self.show == "value":
            text = wording.change(cell["ratio"])
        else:
            as_change = self.show == "change"
            text = wording.interval(cell["ci_low"], cell["ci_high"], as_change=as_change)
            text = text.replace("% to", " to")
        return f"<small>{escape(text)}</small>" if text else ""


def _edge(column: GridColumn, starts_group: bool) -> str:
    return "edge" if starts_group else "summary" if column.values is None else ""


def _breakable(text: str) -> str:
    """A heading such as `8 threads` or `table_rows=512` may break between its parts."""
    return escape(text).replace("=", "=<wbr>").replace("_", "_<wbr>")


def _labels(row: GridRow, lines: int = 1) -> str:
    span = f' rowspan="{lines}"' if lines > 1 else ""
    return _label_cells(row.labels, f'scope="row"{span}')


def _label_cells(labels: Sequence[str], attributes: str) -> str:
    """A phone shows only the first cell, with the other labels under its own."""
    others = escape("\n".join(filter(None, labels[1:])))
    first = f'<span data-others="{others}">' if others else "<span>"
    return "".join(
        f'<th {attributes} class="label k{index}">{"<span>" if index else first}'
        f"{_breakable(label)}</span></th>"
        for index, label in enumerate(labels)
    )


def tooltip(cell: Cell) -> str:
    flags = f" ({', '.join(cell['flags'])})" if cell["flags"] else ""
    noise = f"; noise {noise_of(cell)}" if cell["noise_from"] else ""
    noise += f" ({cell['noise_origin']})" if cell["noise_origin"] else ""
    needs = f"; needs about {cell['runs_needed']:,} a side" if cell["runs_needed"] else ""
    if (cell["runs_needed"] or 0) > REASONABLE_RUNS:
        needs = f"; too noisy: {wording.QUIETEN.lower()}"
    return (
        f"{wording.number(cell['baseline_mean'])} → {wording.number(cell['mean'])} "
        f"{cell['metric']}, n = {cell['baseline_n']} and {cell['n']}: "
        f"{cell['verdict']}{flags}{noise}{needs}"
    )
