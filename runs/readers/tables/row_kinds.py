"""Rows that are not runs: totals are left out, metrics become columns, samples are refused."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from runs.problems import Refusal
from runs.readers.tables import names
from runs.readers.tables.choices import Choices
from runs.readers.tables.fields import time_of
from runs.readers.tables.names import Heading, heading_of
from runs.readers.tables.table import (
    JSON,
    Table,
    TableColumn,
    check_size,
    duration_of,
    is_missing,
    shown,
)

_RATIO = re.compile(
    r"(?<![a-z])(ratio|speed-?up|slowdown|change|diff|difference|delta|overhead|regression"
    r"|improvement|gain|loss|vs)(?![a-z])|Δ",
    re.IGNORECASE,
)
#: A quick test that a column of distinct times fails.
_WORD = re.compile(r"[A-Za-z]{2}|Δ")
_ALSO_WORKLOADS = ("sum", "min", "max", "avg", "best", "worst", "std")
_RELATIVE = re.compile(r"[-+]?[0-9][0-9.,]* ?[%x×]")


def without_computed_rows(table: Table) -> Table:
    if table.source == JSON or table.is_export:
        return table
    worded = [column for column in table.columns if not column.is_plain]
    computed = _relative_rows(table, worded)
    for column in worded:
        if not names.NOTES.fullmatch(names.key_of(column.header)):
            computed |= _named_rows(table, column, computed)
    if len(computed) == len(table.rows):
        return table
    return table.without(computed, "totals, averages and ratios are computed from the other rows")


def _relative_rows(table: Table, worded: list[TableColumn]) -> set[int]:
    """Rows of percentages or factors under columns that begin with plain figures."""
    numeric = [c for c in worded if c.is_numeric and not _RELATIVE.fullmatch(c.sample[0])]
    found = {i for c in numeric for i, cell in enumerate(c.cells) if cell[-1:] in ("%", "x", "×")}
    return {
        index
        for index in found
        if all(_RELATIVE.fullmatch(c.cells[index]) or is_missing(c.cells[index]) for c in numeric)
        and any(not c.is_numeric and _RATIO.search(c.cells[index]) for c in worded)
    }


def _names_computed(cell: str) -> bool:
    if len(cell) > 60 or not any(map(str.isalpha, cell[:3] + cell[-3:])):
        return False
    bare = names.key_of(re.sub(r"\([^()]*\)", "", cell))
    return bool(names.AGGREGATES.fullmatch(bare) or _RATIO.search(cell) or bare.endswith("_total"))


def _named_rows(table: Table, column: TableColumn, known: set[int]) -> set[int]:
    """Rows whose cell in this column says `Total` or the like, where that is not a workload."""
    words = set(filter(_names_computed, filter(_WORD.search, column.counts)))
    if not words:
        return set()
    others = [
        other
        for other in table.columns
        if other is not column
        and other.cells[0]
        and (not other.is_numeric or names.is_dimension(other.header))
    ]
    sections = next((c.cells for c in table.columns if c.header == "section"), None)
    found: set[int] = set()
    #: Words that also stand among ordinary rows, and so are ordinary themselves.
    ordinary: set[str] = set()
    closing: set[int] = set()
    is_closing = True
    for index in reversed(range(len(table.rows))):
        if sections and index + 1 < len(sections) and sections[index] != sections[index + 1]:
            is_closing = True
        cell = column.cells[index]
        if cell not in words:
            is_closing = is_closing and index in known
        elif column.is_numeric or (others and any(is_missing(c.cells[index]) for c in others)):
            found.add(index)
        elif is_closing and not (others and cell.lower() in _ALSO_WORKLOADS):
            closing.add(index)
        else:
            ordinary.add(cell)
    closing = {index for index in closing if column.cells[index] not in ordinary}
    # A workload called `sum` has a row for each thread count; a total has one, or one a part.
    places = [(column.cells[index], sections[index] if sections else "") for index in closing]
    return found | (closing if len(set(places)) == len(places) else set())


_METRIC_HEADERS = ("metric", "metrics", "measure", "measurement", "variable", "statistic", "指标")
_MOST_METRICS = 500


def with_metrics_as_columns(table: Table, choices: Choices) -> Table:
    """`metric,value` pairs, or `TPS` and `QPS` down the side with a column for each variant."""
    if any(heading_of(column.title, choices.declared).metric for column in table.columns):
        return table
    side = next((column for column in table.columns if _names_metrics(column, choices)), None)
    if side is None:
        return table
    place = table.columns.index(side)
    unknown = {
        cell for cell in set(side.cells) if not _is_metric(heading_of(cell, choices.declared))
    }
    table = table.without(
        {index for index, cell in enumerate(side.cells) if cell in unknown},
        "no known metric is named there (declare one with metric=NAME:higher or metric=NAME:lower)",
    )
    side = table.columns[place]
    units = next((c for c in table.columns if names.key_of(c.header) in ("unit", "units")), None)
    rest = [column for column in table.columns if column not in (side, units)]
    held = [column for column in rest if _holds_figures(column, choices)]
    cases = [column for column in rest if column not in held]
    metrics = list(side.cells)
    if units:
        metrics = [
            f"{metric} ({unit})" if heading_of(metric, {}).needs_unit and unit else metric
            for metric, unit in zip(metrics, units.cells, strict=True)
        ]

    #: For each run, the index of the row that holds each of its metrics.
    runs: dict[tuple[object, ...], dict[str, int]] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    case: list[str] = []
    for index, (metric, *cells) in enumerate(zip(metrics, *(c.cells for c in cases), strict=True)):
        case = cells if any(cells) or not index else case
        seen[metric, *case] += 1
        runs.setdefault((seen[metric, *case], *case), {})[metric] = index
    distinct = list(dict.fromkeys(metrics))
    check_size(len(runs), len(cases) + len(held) * len(distinct), choices.limits)

    rows = [table.rows[min(run.values())] for run in runs.values()]
    columns = [
        replace(column, cells=[str(key[place]) for key in runs], rows=rows)
        for place, column in enumerate(cases, 1)
    ]
    for column in held:
        is_bare = names.VALUES.fullmatch(names.key_of(column.title)) and len(held) == 1
        for metric in distinct:
            indexes = [run.get(metric) for run in runs.values()]
            columns.append(
                TableColumn(
                    metric if is_bare else column.title,
                    ["" if index is None else column.cells[index] for index in indexes],
                    [0 if index is None else table.rows[index] for index in indexes],
                    column.position,
                    group="" if is_bare else metric,
                )
            )
    titles = [*table.titles, side.header]
    return replace(table, columns=columns, rows=rows, titles=titles)


def _is_metric(heading: Heading) -> bool:
    return bool(heading.metric) and not heading.rest and not names.is_comparison(heading)


def _names_metrics(column: TableColumn, choices: Choices) -> bool:
    if column.is_numeric or len(distinct := set(column.cells)) > _MOST_METRICS:
        return False
    known = sum(_is_metric(heading_of(cell, choices.declared)) for cell in distinct)
    is_titled = column.header.lower() in _METRIC_HEADERS
    return known > 0 and (is_titled or 2 * known >= len(distinct))


def _holds_figures(column: TableColumn, choices: Choices) -> bool:
    name = names.usual_name(column.header)
    if not column.is_numeric or names.names_a_setting(name):
        return False
    return name == "pti" or not (names.is_known_dimension(name) or name in ("n", "started_at", ""))


_CLOCK = re.compile(
    r"(t|ts|time|sec|secs|second|seconds|elapsed|elapsed_time|interval|tick|sample|offset|epoch"
    r"|time_?stamp|date_?time|minutes?)(_(s|sec|secs|seconds|ms|min))?"
)
#: Names that no one gives to the length of a run, so that two rows are evidence enough.
_SURE_CLOCK = re.compile(r"sec|second|tick|ts")
_SECONDS = re.compile(r"\[? ?([0-9]{1,19}(?:[.,][0-9]+)?) ?s? ?\]?")
_UNIX_TIME = re.compile(r"[12][0-9]{9}(?:[0-9]{3}|[.,][0-9]+)?")
_SAMPLE_ROWS = 5000
#: Between dated rows, a step longer than this is more likely the time from one run to the next.
_LONGEST_DATED_STEP = 10


def refuse_intervals(table: Table, settled: Sequence[TableColumn]) -> None:
    """`settled` are the columns whose role the sender gave, which are not clocks."""
    for clock in table.columns:
        key = names.key_of(clock.header)
        if clock in settled or table.is_export:
            continue
        # A header that is short of a name puts a metric's above the times.
        holds_times = all(map(_UNIX_TIME.fullmatch, clock.cells[:_SAMPLE_ROWS]))
        is_misnamed = holds_times and bool(heading_of(clock.title, {}).metric)
        if not (is_misnamed or _CLOCK.fullmatch(key)):
            continue
        others = [column for column in table.columns if column is not clock]
        cases = [
            column.cells[:_SAMPLE_ROWS]
            for column in others
            if not _CLOCK.fullmatch(names.key_of(column.header))
            and (not column.is_numeric or names.is_dimension(column.header))
        ]
        has_results = any(
            column.is_numeric
            and not names.is_dimension(column.header)
            and not names.names_a_setting(names.key_of(column.header))
            and list(column.cells[:3]) != ["1", "2", "3"]
            for column in others
        )
        fewest_steps = 1 if _SURE_CLOCK.fullmatch(key) else 2
        cells = clock.cells[:_SAMPLE_ROWS]
        if is_misnamed and not _CLOCK.fullmatch(key):
            are_samples = _has_even_steps(cells, [], fewest_steps, longest_dated_step=3600)
        else:
            are_samples = has_results and _has_even_steps(cells, cases, fewest_steps)
        if are_samples:
            raise _refusal(
                f"Column {shown(clock.title)}",
                f" If each row is a whole run, add column={clock.title}:dimension:NAME, "
                f"column={clock.title}:started_at or column={clock.title}:ignore.",
            )


def refuse_unnamed_intervals(rows: Sequence[Sequence[str]]) -> None:
    """sysbench's CSV hook prints its ten columns without a header, the time first."""
    if len(rows[0]) == 10 and _has_even_steps([row[0] for row in rows[:_SAMPLE_ROWS]], [], 2):
        raise _refusal("The first column", "")


def _refusal(subject: str, escape: str) -> Refusal:
    return Refusal(
        "per-second-table",
        f"{subject} counts time in even steps, so the rows are samples from within a run, not "
        f"runs. Upload the tool's own log, or a table with one row for each run.{escape}",
    )


def _seconds(cell: str) -> float | None:
    if match := _SECONDS.fullmatch(cell):
        number = float(match[1].replace(",", "."))
        return number / 1000 if number > 1e11 else number
    if (duration := duration_of(cell)) is not None:
        return float(duration)
    return time.timestamp() if ":" in cell and (time := time_of(cell)) else None


def _has_even_steps(
    cells: Sequence[str],
    cases: Sequence[Sequence[str]],
    fewest_steps: int,
    longest_dated_step: int = _LONGEST_DATED_STEP,
) -> bool:
    """Whether, within each case, most rows come one same step after the row before."""
    series = defaultdict(list)
    for cell, *case in zip(cells, *cases, strict=True):
        if (seconds := _seconds(cell)) is not None:
            series[tuple(case)].append(seconds)
    steps = Counter(
        round(later - earlier, 0 if later - earlier > 0.75 else 1)
        for times in series.values()
        for earlier, later in pairwise(times)
    )
    if not steps:
        return False
    [(step, count)] = steps.most_common(1)
    start = min(times[0] for times in series.values())
    if step <= 0 or count < fewest_steps or count < 0.6 * steps.total():
        return False
    if start > 1e8:
        return step <= longest_dated_step
    return start <= 2 * step or (step >= 1 and count >= 4)
