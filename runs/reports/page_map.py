"""Many variants as one heat map: a line for each case and a narrow column for each variant."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from django.utils.safestring import mark_safe

from runs.analysis import wording
from runs.analysis.document import Document, Step, Values, reference_name
from runs.analysis.names import dimension_title, metric_title
from runs.analysis.series_text import is_broad, largest_steps, varying_keys
from runs.reports.grid import EMPTY, ROOMY_VARIANTS, GridColumn, GridEntry, lay_out, variant_index
from runs.reports.noise import PROVISIONAL, is_provisional, verdict_of
from runs.reports.page_grid import (
    FLAG,
    MARKED_FLAGS,
    MOST_ENTRIES,
    PAGE_SYMBOLS,
    GridTable,
    tooltip,
)
from runs.reports.view import Links, View

#: More letters than this in all the variants' names do not fit across, so the names stand upright.
_HEADING_LETTERS = 130


@dataclass(frozen=True, slots=True)
class _Line:
    metric: str
    #: The values of its row and column; None for the geometric mean of the metric's cells.
    place: Values | None
    #: By variant, in the order shown.
    entries: list[GridEntry]


def map_table(document: Document, view: View, links: Links) -> GridTable:
    variants = document["order"] or list(range(len(document["variants"])))
    lines = list(_lines(document, view, variants))
    room = len(lines) if view.length == "all" else max(MOST_ENTRIES // len(variants), 1)
    writer = _MapWriter(document, view, links, variants, varying_keys(document))
    html = "".join(writer.table(lines[:room])) if lines else ""
    hidden = sum(line.place is not None for line in lines[room:])
    return GridTable(mark_safe(html), "map", bool(document["spec"]["columns"]), hidden)


def _lines(document: Document, view: View, variants: list[int]) -> Iterator[_Line]:
    spec, names = document["spec"], [metric["name"] for metric in document["metrics"]]
    keys = spec["columns"] or ()
    places = [tuple(values[key] for key in keys) for values in document["columns"]]
    for metric in [view.only] if view.only in names else names:
        grid, count = lay_out(document, metrics=[metric], worst_first=view.order == "worst"), 0
        for row in grid.rows:
            found = dict(zip(grid.columns, row.entries, strict=True))
            for place in places if row.kind == "cells" else ():
                entries = [found.get(GridColumn(metric, one, place), EMPTY) for one in variants]
                if any(entry is not EMPTY for entry in entries):
                    values = dict(zip(spec["rows"] or (), row.labels, strict=False))
                    yield _Line(metric, values | dict(zip(keys, place, strict=True)), entries)
                    count += 1
        if count > 1:
            # The last row has the means of the columns, or is the only row.
            total = None if len(places) > 1 else places[0]
            entries = [found.get(GridColumn(metric, one, total), EMPTY) for one in variants]
            yield _Line(metric, None, entries)


@dataclass(frozen=True, slots=True)
class _MapWriter:
    document: Document
    view: View
    links: Links
    variants: list[int]
    keys: list[str]

    @property
    def is_dense(self) -> bool:
        return len(self.variants) > ROOMY_VARIANTS

    def table(self, lines: list[_Line]) -> Iterator[str]:
        document, by = self.document, self.document["spec"]["by"]
        names = [
            ", ".join(document["variants"][one]["variant"][key] or wording.NO_VALUE for key in by)
            for one in self.variants
        ]
        is_upright = max(map(len, names)) * len(names) > _HEADING_LETTERS
        classes = "heatmap map" + " dense" * self.is_dense + " upright" * is_upright
        yield (
            f'<table class="{classes}" style="--variants: {len(names)}" '
            'aria-describedby="grid-caption"><thead><tr><th scope="col" class="case">'
            f"{escape(', '.join(map(dimension_title, by)))} →</th>"
        )
        place = variant_index(document)
        steps = {
            one["name"]: {
                place(step["variant"]): step for step in largest_steps(document, one["name"])
            }
            for one in document["metrics"]
            if any(one["name"] == line.metric for line in lines)
        }
        # A phone has room for the figures of these, however many variants there are.
        chief = {self.variants[-1]}.union(*list(steps.values())[:1])
        for variant, name in zip(self.variants, map(escape, names), strict=True):
            kind = "chief" if variant in chief else "" if variant else "reference"
            yield f'<th scope="col" class="{kind}" title="{name}"><span>{name}</span></th>'
        yield "</tr></thead>"
        metrics = [one for one in document["metrics"] if one["name"] in steps]
        for metric in metrics:
            yield "<tbody>"
            if len(metrics) > 1:
                title = escape(metric_title(metric))
                yield f'<tr><th scope="rowgroup" colspan="{len(names) + 1}">{title}</th></tr>'
            for line in lines:
                if line.metric == metric["name"]:
                    yield from self._line(line, steps[line.metric], chief)
            yield "</tbody>"
        yield "</table>"

    def _line(self, line: _Line, steps: dict[int, Step], chief: set[int]) -> Iterator[str]:
        label = "geomean" if line.place is None else wording.place_name(line.place, self.keys)
        label = escape(label or "all runs")
        yield (
            f'<tr class="{"total" if line.place is None else "cells"}">'
            f'<th scope="row" class="case" title="{label}"><span>{label}</span></th>'
        )
        for variant, entry in zip(self.variants, line.entries, strict=True):
            edge = "chief" * (variant in chief)
            if step := steps.get(variant):
                edge += " step" * is_broad(step)
                edge += " largest" * (line.place == step["row"] | step["column"])
            yield self._entry(variant, entry, edge)
        yield "</tr>"

    def _entry(self, variant: int, entry: GridEntry, edge: str) -> str:
        if not variant:
            return '<td class="reference" title="The baseline"></td>'
        short, cell = entry.short_text(self.view.show), entry.cell
        figure = f"<b>{short if self.is_dense else escape(entry.text(self.view.show))}</b>"
        for_phone = "" if self.is_dense else f' data-short="{short}"'
        if cell is None or entry.index is None:
            title = escape(entry.text(self.view.show))
            inside = f'<span title="{title}"{for_phone}>{figure}</span>'
            return f'<td class="{entry.kind} {entry.shade} {edge}">{inside}</td>'
        marks = PROVISIONAL * is_provisional(cell)
        marks += FLAG * any(one in MARKED_FLAGS for one in cell["flags"])
        interval = wording.interval(cell["ci_low"], cell["ci_high"])
        title = escape(
            f"{self.document['variants'][variant]['name']} against "
            f"{reference_name(self.document, variant)}: {wording.change(cell['ratio'])}"
            f"{interval and f' ({interval})'}. {tooltip(cell)}"
        )
        symbol = "" if self.is_dense else PAGE_SYMBOLS[cell["verdict"]]
        address = self.links.cell(entry.index)
        tag, href = ("a", f' href="{escape(address)}"') if address else ("span", "")
        return (
            f'<td class="cell {entry.shade} {edge}{" provisional" * is_provisional(cell)}" '
            f'data-verdict="{cell["verdict"]}"><{tag}{href} title="{title}"{for_phone}>'
            f'<i role="img" aria-label="{verdict_of(cell)}">{symbol}</i>'
            f"{marks and f'<sup>{marks}</sup>'}{figure}</{tag}></td>"
        )
