"""What a report is made of. All text here is plain: each writer escapes it for its format."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from runs.analysis import wording
from runs.analysis.document import Document, Values, place_keys
from runs.reports.grid import Shade, shade_of

MOST_ROWS = 300
MOST_COLUMNS = 40


@dataclass(slots=True)
class Figure:
    text: str
    #: In small print after it: an interval, a unit, a place.
    note: str = ""
    shade: Shade | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text


@dataclass(frozen=True, slots=True)
class Linked:
    text: str
    #: Without one, it is only text.
    address: str

    def __str__(self) -> str:
        return self.text


Item = str | Figure | Linked


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    #: `help` is small print, and `prose` has short lines.
    style: Literal["", "help", "prose"] = ""


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[str | Linked]


@dataclass(frozen=True, slots=True)
class Verbatim:
    lines: Sequence[str]
    #: People's notes, which Markdown keeps as Markdown.
    is_markdown: bool = False


@dataclass(frozen=True, slots=True)
class Tabular:
    header: Sequence[str]
    rows: Sequence[Sequence[Item]]
    #: Its name, for a screen reader, where that is not its subsection's heading.
    label: str = ""

    @property
    def figure_columns(self) -> list[bool]:
        """Whether each column holds figures, which are aligned right."""
        return [isinstance(item, Figure) for item in (self.rows[0] if self.rows else self.header)]


@dataclass(frozen=True, slots=True)
class DimensionLine:
    dimension: str
    role: str
    #: Whether it could account for a result, and the project has not said that it expects it.
    is_suspect: bool
    #: For each variant, or just one where they all agree.
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class Environment:
    """The variants' dimensions, differences first."""

    variants: Sequence[str]
    lines: Sequence[DimensionLine]

    def as_bullets(self) -> Bullets:
        """For text, which has no room for a column for each variant."""
        return Bullets([self._sentence(line) for line in self.lines])

    def _sentence(self, line: DimensionLine) -> str:
        sharing: dict[str, list[str]] = {}
        for name, value in zip(self.variants, line.values, strict=False):
            sharing.setdefault(value, []).append(name)
        text = "; ".join(f"{value} with {' and '.join(names)}" for value, names in sharing.items())
        if line.role == "compared" or len(sharing) < 2:
            text = ", ".join(sharing)
        return f"{line.dimension} ({line.role}): {text}"


@dataclass(frozen=True, slots=True)
class Subsection:
    heading: str
    blocks: "Sequence[Block]"
    is_folded: bool = False
    #: The page leaves it out, since it says the same beside its grid.
    is_text_only: bool = False


Block = Paragraph | Bullets | Verbatim | Tabular | Environment | Subsection


@dataclass(frozen=True, slots=True)
class ReportSection:
    anchor: str
    heading: str
    blocks: Sequence[Block]
    #: Markdown folds it away.
    is_detail: bool = False


def limited_table(
    header: Sequence[str], rows: Sequence[Sequence[Item]], label: str = "", more_columns: int = 0
) -> list[Block]:
    """The first rows, and a note of what is left out. Nothing if there are no rows."""
    left_out = wording.listing(
        wording.count(amount, f"more {noun}")
        for amount, noun in ((len(rows) - MOST_ROWS, "row"), (more_columns, "column"))
        if amount > 0
    )
    note = [Paragraph(f"The JSON has {left_out}.", "help")] if left_out else []
    return [Tabular(header, rows[:MOST_ROWS], label), *note] if rows else []


def part(
    heading: str,
    table: Sequence[Block],
    note: str = "",
    findings: Sequence[str] = (),
    is_folded: bool = False,
) -> Iterator[Block]:
    """A table between its findings and its note; nothing if the table has no rows."""
    if table:
        after = [Paragraph(note, "help")] if note else []
        yield Subsection(heading, [*map(Paragraph, findings), *table, *after], is_folded)


def change_figure(ratio: float | None, direction: str, *interval: float | None) -> Figure:
    """A ratio that has no verdict, so its shade is never filled."""
    speedup = ratio
    if direction == "lower" and ratio is not None:
        speedup = 1 / ratio if ratio else math.inf
    note = wording.interval(*interval) if interval else ""
    return Figure(wording.change(ratio), note, shade_of(speedup))


def place_name(document: Document, values: Values) -> str:
    return wording.place_name(values, place_keys(document)) or "all runs"


@dataclass(frozen=True, slots=True)
class Pivot:
    """A table whose rows and columns appear as figures are put into it."""

    label_headings: Sequence[str]
    rows: dict[tuple[str, ...], dict[str, Figure]] = field(default_factory=dict)

    def put(self, labels: Iterable[str], column: str, figure: Figure) -> None:
        self.rows.setdefault(tuple(labels), {})[column] = figure

    def table(self, label: str = "", in_order: Iterable[str] = ()) -> list[Block]:
        found = {column: None for row in self.rows.values() for column in row}
        columns = [one for one in dict.fromkeys([*in_order, *found]) if one in found][:MOST_COLUMNS]
        rows: list[list[Item]] = [
            [*labels, *(row.get(column, Figure("")) for column in columns)]
            for labels, row in self.rows.items()
        ]
        header = [*self.label_headings, *columns]
        return limited_table(header, rows, label, len(found) - len(columns))
