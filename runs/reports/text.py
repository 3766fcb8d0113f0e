"""A comparison as aligned plain text, for a mailing list or a terminal."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence

from runs.analysis import wording
from runs.analysis.document import Document
from runs.reports.blocks import Block, Bullets, Paragraph, Table, Verbatim
from runs.reports.outline import Cover, outline_of

_WIDTH = 72
#: A table wider than this goes on below, with its labels repeated.
_TABLE_WIDTH = 100
_MARKS = tuple(f" {symbol}" for symbol in wording.SYMBOLS.values())


def as_text(document: Document, cover: Cover, *, brief: bool = False) -> str:
    parts = []
    for index, section in enumerate(outline_of(document, cover, brief=brief)):
        heading = one_line(section.heading)
        parts.append(f"{heading}\n{('-' if index else '=') * min(_width(heading), _WIDTH)}")
        parts += map(_block, section.blocks)
    return "\n\n".join([*parts, cover.url]) + "\n"


def one_line(text: str) -> str:
    return _printable(" ".join(text.split()))


def indented(block: Verbatim, indent: str) -> str:
    return "\n".join((indent + _printable(line.expandtabs())).rstrip() for line in block.lines)


def _printable(text: str) -> str:
    """Without what could drive a terminal or reverse a line."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _wrapped(block.text)
    if isinstance(block, Bullets):
        return "\n".join(_wrapped(item, "* ") for item in block.items)
    return indented(block, "    ") if isinstance(block, Verbatim) else _table(block)


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        one_line(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table) -> str:
    columns = [
        _column(list(map(one_line, cells)), is_label=index < table.labels)
        for index, cells in enumerate(zip(table.header, *table.rows, strict=True))
    ]
    labels, figures = columns[: table.labels], columns[table.labels :]
    # However long the labels are, each part keeps room for several figures.
    room = max(_TABLE_WIDTH - _span(labels), _WIDTH)
    size = math.ceil(len(figures) / math.ceil(_span(figures) / room)) if figures else 1
    parts = [labels + figures[start : start + size] for start in range(0, len(figures) or 1, size)]
    return "\n\n".join(
        "\n".join("  ".join(line).rstrip() for line in zip(*part, strict=True)) for part in parts
    )


def _span(columns: Sequence[Sequence[str]]) -> int:
    return sum(_width(column[0]) + 2 for column in columns)


def _column(cells: Sequence[str], *, is_label: bool) -> list[str]:
    """Its heading, a rule and its cells, all of one width."""
    heading, *body = cells
    if not is_label and any(cell.endswith(_MARKS) for cell in body):
        # A geometric mean has no verdict, but its digits belong under those of the cells.
        body = [cell if cell.endswith(_MARKS) else f"{cell}  " for cell in body]
    width = max(map(_width, [heading, *body]))
    padded = [
        cell + " " * (width - _width(cell)) if is_label else " " * (width - _width(cell)) + cell
        for cell in (heading, *body)
    ]
    return [padded[0], "-" * width, *padded[1:]]


def _width(text: str) -> int:
    """In the columns of a fixed-width font."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )
