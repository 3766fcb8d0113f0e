"""Runs as the rows of a table. They are written here, since a template takes five times as long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from html import escape
from typing import Self

from django.utils.safestring import SafeString, mark_safe

from runs import metrics
from runs.analysis.wording import NO_FIGURE, count, number
from runs.catalog import RunRecord
from runs.dimensions import LABEL_FIELDS, as_number
from runs.ingest.drafts import Draft
from runs.metrics import Direction
from runs.models.run import run_url
from runs.web.browse.address import ListAddress
from runs.web.browse.columns import usual_dimensions, usual_metrics

STARTED = "started_at"


@dataclass(frozen=True, slots=True)
class Line:
    """A stored run, or one that an import would store."""

    #: With `experiment`, `batch` and `repetition`, where it has them.
    dimensions: Mapping[str, str]
    metrics: Mapping[str, float]
    status: str
    started_at: datetime | None
    warning_count: int
    excluded: bool = False
    id: str = ""

    @classmethod
    def of_record(cls, run: RunRecord) -> Self:
        group = run.group
        dimensions = group.dimensions | _fields(run.experiment, run.batch, run.repetition)
        return cls(
            dimensions, run.metrics, group.status, run.started_at, len(run.warnings),
            group.excluded, run.id,
        )  # fmt: skip

    @classmethod
    def of_draft(cls, run: Draft) -> Self:
        dimensions = run.dimensions | _fields(*run.fields)
        return cls(dimensions, run.metrics, run.status, run.started_at, len(run.warnings))


@dataclass(frozen=True, slots=True)
class Heading:
    name: str
    unit: str
    is_number: bool
    sort_url: str
    #: The value of `aria-sort`, if the table is sorted by this column.
    order: str


@dataclass(frozen=True, slots=True)
class RunTable:
    """What `browse/run_table.html` shows."""

    headings: list[Heading]
    rows: SafeString
    dimensions: Sequence[str]
    metrics: Sequence[str]


def run_table(
    lines: Sequence[Line],
    declared: Mapping[str, Direction],
    dimensions: Sequence[str] = (),
    metric_names: Sequence[str] = (),
    sortable: ListAddress | None = None,
) -> RunTable:
    """Without `dimensions` or `metric_names`, it shows the usual ones."""
    if not (dimensions or metric_names):
        dimensions = usual_dimensions([_without_fields(line.dimensions) for line in lines])
        metric_names = usual_metrics(line.metrics for line in lines)
    numeric = {key for key in dimensions if _is_numeric(key, lines)}
    is_timed = any(line.started_at for line in lines)
    headings = [_heading(key, "", key in numeric, sortable) for key in dimensions]
    for name in metric_names:
        metric = metrics.describe(name, declared)
        headings.append(_heading(name, metric.unit if metric else "", True, sortable))
    if is_timed:
        headings.append(_heading(STARTED, "", False, sortable))

    rows = []
    for place, line in enumerate(lines, 1):
        name = f'<a href="{run_url(line.id)}">{line.id[:7]}</a>' if line.id else str(place)
        cells = [f'<th scope="row"><span class="mono">{name}</span>{_badges(line)}</th>']
        cells += [_dimension(line.dimensions.get(key), key in numeric) for key in dimensions]
        cells += [f'<td class="number">{number(line.metrics.get(n))}</td>' for n in metric_names]
        if is_timed:
            started = f"{line.started_at:%Y-%m-%d %H:%M}" if line.started_at else NO_FIGURE
            cells.append(f'<td class="muted nowrap">{started}</td>')
        opening = '<tr class="excluded">' if line.excluded else "<tr>"
        rows.append(f"{opening}{''.join(cells)}</tr>")
    return RunTable(headings, mark_safe("\n".join(rows)), dimensions, metric_names)


def _heading(name: str, unit: str, is_number: bool, address: ListAddress | None) -> Heading:
    if not address:
        return Heading(name, unit, is_number, "", "")
    order = {name: "ascending", f"-{name}": "descending"}.get(address.sort, "")
    following = {"": name, "ascending": f"-{name}", "descending": ""}[order]
    return Heading(name, unit, is_number, replace(address, sort=following, cursor=None).url, order)


def _dimension(value: str | None, is_number: bool) -> str:
    kind = "number" if is_number else "value"
    if not value:
        return f'<td class="{kind} muted">{NO_FIGURE}</td>'
    text = escape(value)
    return f'<td class="{kind}" title="{text}">{text}</td>'


def _badges(line: Line) -> str:
    badges = [] if line.status == "ok" else [(line.status, line.status)]
    if line.excluded:
        badges.append(("", "excluded"))
    if line.warning_count:
        badges.append(("warning", count(line.warning_count, "warning")))
    return "".join(f' <span class="badge {kind}">{text}</span>' for kind, text in badges)


def _is_numeric(key: str, lines: Sequence[Line]) -> bool:
    values = {line.dimensions[key] for line in lines if key in line.dimensions}
    return all(as_number(key, value) is not None for value in values)


def _fields(*values: str) -> dict[str, str]:
    return {key: value for key, value in zip(LABEL_FIELDS, values, strict=True) if value}


def _without_fields(dimensions: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in dimensions.items() if key not in LABEL_FIELDS}
