"""The plain tables below the grid: text on the left, figures on the right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape

from django.utils.safestring import SafeString, mark_safe

from runs.analysis import wording
from runs.reports.heat import heat

MOST_ROWS = 300
MOST_COLUMNS = 40


@dataclass(frozen=True, slots=True)
class Figure:
    text: str
    #: In small print after it: an interval, a unit, a place.
    note: str = ""
    css: str = ""


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    #: Without one, it is only text.
    address: str


Item = str | Figure | Link


@dataclass(frozen=True, slots=True)
class Sheet:
    """A table whose rows and columns appear as figures are put into it."""

    label_headings: Sequence[str]
    rows: dict[tuple[str, ...], dict[str, Figure]] = field(default_factory=dict)

    def put(self, labels: Iterable[str], column: str, figure: Figure) -> None:
        self.rows.setdefault(tuple(labels), {})[column] = figure

    def html(self, label: str, in_order: Iterable[str] = ()) -> SafeString:
        found = {column: None for row in self.rows.values() for column in row}
        columns = [one for one in dict.fromkeys([*in_order, *found]) if one in found][:MOST_COLUMNS]
        rows: Iterable[list[Item]] = (
            [*labels, *(row.get(column, Figure("")) for column in columns)]
            for labels, row in self.rows.items()
        )
        left_out = len(found) - len(columns)
        return sheet(label, [*self.label_headings, *columns], rows, more_columns=left_out)


def change_figure(
    ratio: float | None, direction: str, low: float | None = None, high: float | None = None
) -> Figure:
    """A ratio that describes and has no verdict, so it is only ever tinted."""
    speedup = ratio if direction == "higher" or not ratio else 1 / ratio
    if ratio == 0 and direction == "lower":
        speedup = float("inf")
    return Figure(wording.change(ratio), wording.interval(low, high), heat(speedup))


def sheet(
    label: str, headings: Sequence[str], rows: Iterable[Sequence[Item]], more_columns: int = 0
) -> SafeString:
    """A table that scrolls by itself on a narrow screen; "" if there are no rows."""
    lines = list(rows)
    if not lines:
        return mark_safe("")
    head = "".join(
        f'<th scope="col"{" class=number" if isinstance(item, Figure) else ""}>{escape(text)}</th>'
        for text, item in zip(headings, lines[0], strict=True)
    )
    body = "".join(f"<tr>{''.join(map(_item, line))}</tr>" for line in lines[:MOST_ROWS])
    left_out = [
        wording.count(amount, f"more {noun}")
        for amount, noun in ((len(lines) - MOST_ROWS, "row"), (more_columns, "column"))
        if amount > 0
    ]
    rest = f'<p class="help">The JSON has {wording.listing(left_out)}.</p>' if left_out else ""
    return mark_safe(
        f'<div class="table-wrap sheet" tabindex="0" role="group" aria-label="{escape(label)}">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>{rest}"
    )


def _item(item: Item) -> str:
    if isinstance(item, Figure):
        note = f" <small>{escape(item.note)}</small>" if item.note else ""
        return f'<td class="number {item.css}">{escape(item.text)}{note}</td>'
    if isinstance(item, Link) and item.address:
        return f'<td><a href="{escape(item.address)}">{escape(item.text)}</a></td>'
    return f"<td>{escape(item if isinstance(item, str) else item.text)}</td>"
