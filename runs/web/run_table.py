"""A table of runs: which dimensions and metrics it shows, and its rows.

The rows are written here, since a template takes five times as long.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from html import escape
from typing import Self

from django.utils.safestring import SafeString, mark_safe

from runs import metrics
from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.wording import NO_FIGURE, count, number
from runs.catalog import Facet, RunRecord
from runs.dimensions import LABEL_FIELDS, RESTATES, as_number, is_inert
from runs.ingest.drafts import Draft
from runs.metrics import Direction
from runs.models.run import run_url
from runs.web.addresses import ListAddress

_FIRST = ("status", "excluded", "workload", "threads", "experiment", "pti", "host", "db", "kernel")
_USUAL_METRICS = ("nopm", "qps", "tps", "eps", "tpm", "latency_avg_ms", "latency_p95_ms")
_MOST_DIMENSIONS, _MOST_METRICS = 5, 3
_LEAST_FILLED = 0.5
STARTED = "started_at"


def varies(facet: Facet) -> bool:
    return facet.value_count + bool(facet.missing) > 1


def in_reading_order(keys: Iterable[str]) -> list[str]:
    """Those that people ask about first, and the inert ones last."""
    given = set(keys)
    first = [key for key in _FIRST if key in given]
    return list(dict.fromkeys([*first, *in_order_of_trial(given), *sorted(given)]))


def usual_dimensions(runs: Sequence[Mapping[str, str]]) -> list[str]:
    """Workload and concurrency, then what tells these runs apart, then what they all share.

    A parameter or setting that most runs lack is left out, since its column would be nearly empty.
    """
    keys = [key for key in in_reading_order(set().union(*runs)) if not is_inert(key)]

    def rank(key: str) -> int:
        values = {run.get(key) for run in runs}
        if "." in key and sum(key in run for run in runs) < _LEAST_FILLED * len(runs):
            return 5
        tests = (
            key in ("workload", "threads"),
            len(values - {None}) > 1 and key not in RESTATES,
            key in _FIRST,
            len(values) > 1 and key not in RESTATES,
            "." not in key and not key.startswith("tool"),
            True,
        )
        return tests.index(True)

    ranks = {key: rank(key) for key in keys}
    best = sorted(keys, key=ranks.__getitem__)[:_MOST_DIMENSIONS]
    return [key for key in keys if key in best and ranks[key] < 5]


def usual_metrics(runs: Iterable[Collection[str]], most: int = _MOST_METRICS) -> list[str]:
    """Each run's headline metric first, so that no row is left without a figure."""
    layouts = Counter(tuple(names) for names in runs)
    present = set().union(*layouts)
    headlines = {metrics.headline(names) for names, _ in layouts.most_common(most)}
    # For a database, sysbench's events are its transactions.
    usual = [name for name in _USUAL_METRICS if name != "eps" or "tps" not in present]
    ordered = dict.fromkeys(name for name in (*usual, *sorted(present)) if name in present)
    if "tps" in present and "eps" in ordered and "eps" not in headlines:
        del ordered["eps"]
    return sorted(ordered, key=lambda name: name not in headlines)[:most]


@dataclass(frozen=True, slots=True)
class RunRow:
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
class ColumnHeading:
    name: str
    unit: str
    is_number: bool
    sort_url: str
    #: The value of `aria-sort`, if the table is sorted by this column.
    order: str


@dataclass(frozen=True, slots=True)
class RenderedRunTable:
    """What `browse/run_table.html` shows."""

    headings: list[ColumnHeading]
    rows: SafeString
    dimensions: Sequence[str]
    metrics: Sequence[str]


def run_table(
    lines: Sequence[RunRow],
    declared: Mapping[str, Direction],
    dimensions: Sequence[str] = (),
    metric_names: Sequence[str] = (),
    sortable: ListAddress | None = None,
) -> RenderedRunTable:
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
    return RenderedRunTable(headings, mark_safe("\n".join(rows)), dimensions, metric_names)


def _heading(name: str, unit: str, is_number: bool, address: ListAddress | None) -> ColumnHeading:
    if not address:
        return ColumnHeading(name, unit, is_number, "", "")
    order = {name: "ascending", f"-{name}": "descending"}.get(address.sort, "")
    following = {"": name, "ascending": f"-{name}", "descending": ""}[order]
    return ColumnHeading(
        name, unit, is_number, replace(address, sort=following, cursor=None).url, order
    )


def _dimension(value: str | None, is_number: bool) -> str:
    kind = "number" if is_number else "value"
    if not value:
        return f'<td class="{kind} muted">{NO_FIGURE}</td>'
    text = escape(value)
    return f'<td class="{kind}" title="{text}">{text}</td>'


def _badges(line: RunRow) -> str:
    badges = [] if line.status == "ok" else [(line.status, line.status)]
    if line.excluded:
        badges.append(("", "excluded"))
    if line.warning_count:
        badges.append(("warning", count(line.warning_count, "warning")))
    return "".join(f' <span class="badge {kind}">{text}</span>' for kind, text in badges)


def _is_numeric(key: str, lines: Sequence[RunRow]) -> bool:
    values = {line.dimensions[key] for line in lines if key in line.dimensions}
    return all(as_number(key, value) is not None for value in values)


def _fields(*values: str) -> dict[str, str]:
    return {key: value for key, value in zip(LABEL_FIELDS, values, strict=True) if value}


def _without_fields(dimensions: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in dimensions.items() if key not in LABEL_FIELDS}
