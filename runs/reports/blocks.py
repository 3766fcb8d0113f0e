"""The parts of a written report. All their text is plain."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: How many columns hold labels. The rest hold figures, and are aligned right.
    labels: int


@dataclass(frozen=True, slots=True)
class Verbatim:
    lines: Sequence[str]


Block = Paragraph | Bullets | Table | Verbatim


@dataclass(frozen=True, slots=True)
class Section:
    heading: str
    blocks: Sequence[Block]
    #: Evidence, which a format may fold away.
    is_detail: bool = False
