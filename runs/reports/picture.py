"""A comparison's grid as an SVG picture, for a blog or a bug report.

It has no script, stylesheet or link, since sites that show pictures remove those. The reader's
font is not known, so text is given generous room.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from runs.analysis import wording
from runs.reports import noise
from runs.reports.flat_grid import FlatGrid, flat_grids
from runs.reports.grid import ROOMY_VARIANTS, STEPS, GridEntry, GridRow, Shade
from runs.reports.outline import OUTDATED, Report, verdicts_of
from runs.reports.stylesheet import light_theme
from runs.reports.text import one_line, width_of

MOST_ROWS, MOST_COLUMNS = 200, 40
_MOST_WARNINGS = 3
_LONGEST_LABEL, _LONGEST_HEADING = 48, 32
_LONGEST_LINE = 900
_MARGIN, _LEAST_WIDTH, _ROW, _PADDING, _SIZE = 24, 680, 22, 6, 12
#: A letter's width, as a share of the font's size.
_LETTER = 0.63
#: The length of an untested change's bar at each depth, as on the page.
_BAR = (0, 0.12, 0.3, 0.52, 0.76, 1)
#: The key of a grid that has no room for symbols.
_FILLS = {
    "better": "blue: better beyond the noise",
    "worse": "orange: worse beyond the noise",
    "equivalent": "grey: within the margin",
    "inconclusive": "hatched: inconclusive",
}
_FONTS = "Inter, 'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', sans-serif"


def write(report: Report) -> str:
    document = report.document
    tables = [_Table.of(grid) for grid in flat_grids(document)]
    canvas = _Canvas(max([_LEAST_WIDTH, *(table.width for table in tables)]))
    canvas.paragraph(report.title, 20, "text", is_bold=True)
    canvas.paragraph(document["headline"], 15, "text")
    for table in tables:
        canvas.y += 14
        table.draw(canvas)
    canvas.y += 14
    _draw_legend(canvas, report, [table.grid for table in tables])
    warnings = [one["message"] for one in document["warnings"]]
    if (more := len(warnings) - _MOST_WARNINGS) > 0:
        warnings[_MOST_WARNINGS:] = [f"The page has {wording.count(more, 'more warning')}."]
    for warning in warnings + [OUTDATED] * report.is_outdated:
        canvas.paragraph(warning, 11, "warning")
    for remark in filter(None, (noise.noise_summary(document), report.filters, report.url)):
        canvas.paragraph(remark, 11)
    return canvas.document(report.title, document["headline"])


def _colour(name: str) -> str:
    return light_theme()[f"var(--{name})"]


def _span(text: str) -> int:
    return round(width_of(text) * _SIZE * _LETTER)


def _shortened(text: str, longest: int) -> str:
    """A long name loses its middle, since names differ at their ends."""
    text, half = one_line(text), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


@dataclass(slots=True)
class _Canvas:
    #: Without the margins, as all positions are.
    width: int
    y: int = 0
    elements: list[str] = field(default_factory=list)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str = "text",
        is_bold: bool = False,
        **more: str,
    ) -> None:
        more |= {"font_weight": "600"} if is_bold else {}
        others = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in more.items())
        start = f'<text x="{x:g}" y="{y:g}" fill="{_colour(colour)}"{others}>'
        self.elements += [f"{start}{escape(one_line(text))}</text>"] * bool(text)

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        place = f'x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}"'
        self.elements.append(f'<rect {place} fill="{fill}"/>')

    def paragraph(self, text: str, size: int, colour: str = "muted", is_bold: bool = False) -> None:
        text = one_line(text)
        wideness = max(width_of(text) / (len(text) or 1), 1)
        letter = size * _LETTER * wideness * (1 if is_bold else 0.9)
        letters = int(min(self.width, _LONGEST_LINE) / letter)
        for line in textwrap.wrap(text, letters, max_lines=6, placeholder=" …"):
            self.y += round(size * 1.35)
            self.text(0, self.y - size / 4, line, colour, is_bold, font_size=str(size))
        self.y += 4

    def shade(self, x: float, width: float, shade: Shade) -> None:
        """The background of a cell in the row that starts at `y`."""
        if shade.kind == "hint" and shade.hue:
            length = (width - 1) * _BAR[shade.depth]
            self.box(x + width - length, self.y + _ROW - 4, length, 3, _colour(f"{shade.hue}-bar"))
        elif shade.kind == "inconclusive":
            self.box(x + 1, self.y, width - 1, _ROW - 1, "url(#inconclusive)")
        elif shade.kind in ("proven", "equivalent"):
            name = f"{shade.hue}-{shade.depth}" if shade.hue else "sunken"
            self.box(x + 1, self.y, width - 1, _ROW - 1, _colour(name))

    def document(self, title: str, description: str) -> str:
        width, height = self.width + 2 * _MARGIN, self.y + 2 * _MARGIN
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" font-size="{_SIZE}">',
            f"<title>{escape(one_line(title))}</title>",
            f"<desc>{escape(one_line(description))}</desc>",
            '<defs><pattern id="inconclusive" width="7" height="7" patternUnits="userSpaceOnUse" '
            f'patternTransform="rotate(45)"><rect width="2" height="7" fill="{_colour("line")}"/>'
            "</pattern></defs>",
            f'<rect width="{width}" height="{height}" fill="{_colour("surface")}"/>',
            f'<g transform="translate({_MARGIN} {_MARGIN})">',
            *self.elements,
            "</g></svg>\n",
        ]
        return "\n".join(lines)


def _is_dense(grid: FlatGrid) -> bool:
    return grid.has_variants_across and len(grid.headings) >= ROOMY_VARIANTS


def _figure(entry: GridEntry, is_dense: bool) -> str:
    """An untested cell has no symbol, since a dot would read as a minus sign."""
    if is_dense:
        is_provisional = bool(entry.cell and noise.is_provisional(entry.cell))
        return entry.short_text() + noise.PROVISIONAL * is_provisional
    is_tested = entry.cell and entry.cell["verdict"] != "untested"
    return entry.with_symbol() if is_tested else entry.text()


@dataclass(frozen=True, slots=True)
class _Table:
    grid: FlatGrid
    rows: Sequence[GridRow]
    headings: Sequence[str]
    label_widths: Sequence[int]
    column_width: int
    #: How far slanted headings reach up and to the right; 0 if they are level.
    slant: int

    @classmethod
    def of(cls, grid: FlatGrid) -> "_Table":
        ordinary = [row for row in grid.rows if row.kind != "total"]
        rows = [*ordinary[:MOST_ROWS], *grid.rows[len(ordinary) :][-MOST_COLUMNS:]]
        headings = [_shortened(text, _LONGEST_HEADING) for text in grid.headings[:MOST_COLUMNS]]
        label_widths = [
            max(_span(_shortened(text, _LONGEST_LABEL)) for text in column) + 2 * _PADDING
            for column in zip(grid.label_headings, *(row.labels for row in rows), strict=True)
        ]
        is_dense = _is_dense(grid)
        texts = (_figure(one, is_dense) for row in rows for one in row.entries)
        figures = max(map(_span, texts), default=0) - _PADDING * is_dense
        widest = max(map(_span, headings))
        is_slanted = widest > figures + _PADDING and len(headings) * widest > 800
        width = (figures if is_slanted else max(figures, widest)) + 2 * _PADDING
        if not is_slanted:
            width = max(width, min((_LEAST_WIDTH - sum(label_widths)) // len(headings), 120))
        return cls(grid, rows, headings, label_widths, width, round(widest * 0.71) * is_slanted)

    @property
    def right(self) -> int:
        return sum(self.label_widths) + len(self.headings) * self.column_width

    @property
    def width(self) -> int:
        return self.right + max(self.slant - self.column_width // 2, 0)

    def draw(self, canvas: _Canvas) -> None:
        is_dense = _is_dense(self.grid)
        canvas.paragraph(self.grid.caption + ", in percent" * is_dense, _SIZE)
        canvas.y += max(self.slant - 10, 0)
        starts = range(sum(self.label_widths), self.right, self.column_width)
        self._labels(canvas, self.grid.label_headings, "muted", is_bold=False)
        for x, heading in zip(starts, self.headings, strict=True):
            y = canvas.y + 15
            if self.slant:
                x += self.column_width // 2
                canvas.text(x, y, heading, is_bold=True, transform=f"rotate(-45 {x} {y})")
            else:
                x += self.column_width - _PADDING
                canvas.text(x, y, heading, is_bold=True, text_anchor="end")
        canvas.y += _ROW
        canvas.box(0, canvas.y - 1, self.right, 1, _colour("line-strong"))
        top = canvas.y
        for row in self.rows:
            self._labels(canvas, row.labels, "text", is_bold=row.kind != "cells")
            for x, entry in zip(starts, row.entries, strict=False):
                canvas.shade(x, self.column_width, entry.shade)
                colour = "muted" if entry.shade.kind in ("", "inconclusive") else "text"
                end, is_proven = x + self.column_width - _PADDING, entry.shade.kind == "proven"
                style = {"font_style": "italic"} if entry.kind == "geomean" else {}
                style["text_anchor"] = "end"
                if is_dense:
                    end, is_proven = x + self.column_width // 2, False
                    style |= {"text_anchor": "middle", "font_size": "11"}
                canvas.text(
                    end, canvas.y + 14, _figure(entry, is_dense), colour, is_proven, **style
                )
            canvas.y += _ROW
            rule = "line" if row.kind == "cells" else "line-strong"
            canvas.box(0, canvas.y - 1, self.right, 1, _colour(rule))
        for column in self.grid.steps:
            if column < len(starts):
                canvas.box(starts[column] - 1, top, 2, canvas.y - top, _colour("text"))
        amounts = {"more row": len(self.grid.rows) - len(self.rows)}
        amounts["more column"] = len(self.grid.headings) - len(self.headings)
        if left_out := wording.listing(wording.count(n, noun) for noun, n in amounts.items() if n):
            canvas.paragraph(f"The page has {left_out}.", 11)

    def _labels(self, canvas: _Canvas, labels: Sequence[str], colour: str, is_bold: bool) -> None:
        x = 0
        for label, width in zip(labels, self.label_widths, strict=True):
            canvas.text(x, canvas.y + 14, _shortened(label, _LONGEST_LABEL), colour, is_bold)
            x += width


def _draw_legend(canvas: _Canvas, report: Report, grids: Sequence[FlatGrid]) -> None:
    verdicts = verdicts_of(report.document)
    if not verdicts:
        return
    is_proven = any(verdict in ("better", "worse") for verdict, _, _ in verdicts)
    steps, step_width, x = list(enumerate(STEPS, 1)), 48, 44
    canvas.text(0, canvas.y + 14, "worse", "muted")
    for is_gain, ordered in ((False, steps[::-1]), (True, steps)):
        for depth, step in ordered:
            shade = Shade("proven" if is_proven else "hint", "gain" if is_gain else "loss", depth)
            canvas.shade(x, step_width, shade)
            label = f"≥{100 * step:g}%"
            canvas.text(
                x + step_width / 2, canvas.y + 14, label, text_anchor="middle", font_size="10"
            )
            x += step_width
    canvas.text(x + 8, canvas.y + 14, "better", "muted")
    canvas.y += _ROW + 6
    key = [f"{symbol} {text}" for verdict, symbol, text in verdicts if verdict != "untested"]
    if key and all(map(_is_dense, grids)):
        key = [_FILLS[verdict] for verdict, _, _ in verdicts if verdict != "untested"]
    if noise.has_provisional(report.document):
        key.append(f"{noise.PROVISIONAL} {noise.PROVISIONAL_MEANING}")
    bars = "A bar marks a change that is measured but not tested."
    rules = " An upright line is a large step in several cells." * any(grid.steps for grid in grids)
    canvas.paragraph(f"Key: {'; '.join(key)}. " * bool(key) + bars + rules, 11)
