"""A comparison as aligned plain text, for a mailing list or a terminal."""

import math
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from runs.analysis import wording
from runs.reports.blocks import (
    Block,
    Bullets,
    Environment,
    Paragraph,
    Subsection,
    Tabular,
    Verbatim,
)
from runs.reports.outline import Report

_WIDTH = 72
#: A table wider than this goes on below, with its labels repeated.
_TABLE_WIDTH = 160
_MARKS = tuple(f" {symbol}" for symbol in wording.SYMBOLS.values())


def write(report: Report) -> str:
    parts = []
    for index, section in enumerate(report.sections()):
        heading = one_line(section.heading)
        parts.append(f"{heading}\n{('-' if index else '=') * min(width_of(heading), _WIDTH)}")
        parts += _blocks(section.blocks)
    return "\n\n".join([*parts, report.url]) + "\n"


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def indented(block: Verbatim, indent: str) -> str:
    return "\n".join((indent + printable(line.expandtabs())).rstrip() for line in block.lines)


def printable(text: str) -> str:
    """Without control characters, which a terminal would act on."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph():
                yield _wrapped(block.text)
            case Bullets():
                yield "\n".join(_wrapped(str(item), "* ") for item in block.items)
            case Verbatim():
                yield indented(block, "" if block.is_markdown else "    ")
            case Tabular():
                yield _table(block)
            case Environment():
                yield from _blocks([block.as_bullets()])
            case Subsection():
                if block.heading:
                    yield f"{one_line(block.heading)}:"
                yield from _blocks(block.blocks)


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        one_line(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Tabular) -> str:
    kinds = table.figure_columns
    columns = [
        _column([one_line(str(item)) for item in items], is_label=not is_figure)
        for is_figure, *items in zip(kinds, table.header, *table.rows, strict=True)
    ]
    first = [*kinds, True].index(True)
    labels, figures = columns[:first], columns[first:]
    # However long the labels are, each part keeps room for several figures.
    room = max(_TABLE_WIDTH - _span(labels), _WIDTH)
    size = math.ceil(len(figures) / math.ceil(_span(figures) / room)) if figures else 1
    parts = [labels + figures[start : start + size] for start in range(0, len(figures) or 1, size)]
    return "\n\n".join(
        "\n".join("  ".join(line).rstrip() for line in zip(*part, strict=True)) for part in parts
    )


def _span(columns: Sequence[Sequence[str]]) -> int:
    return sum(width_of(column[0]) + 2 for column in columns)


def _column(cells: Sequence[str], *, is_label: bool) -> list[str]:
    """Its heading, a rule and its cells, all of one width."""
    heading, *body = cells
    if not is_label and any(cell.endswith(_MARKS) for cell in body):
        # A geometric mean has no verdict, but its digits belong under those of the cells.
        body = [cell if cell.endswith(_MARKS) else f"{cell}  " for cell in body]
    width = max(map(width_of, [heading, *body]))
    padded = [
        cell + " " * (width - width_of(cell)) if is_label else " " * (width - width_of(cell)) + cell
        for cell in (heading, *body)
    ]
    return [padded[0], "-" * width, *padded[1:]]


def width_of(text: str) -> int:
    """In the columns of a fixed-width font."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )
