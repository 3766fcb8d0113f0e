"""The final roles, settled from the table as a whole, which may have a column for each variant."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from runs.metrics import describe
from runs.problems import Notice, Refusal
from runs.readers.tables import names, roles
from runs.readers.tables.choices import RESERVED, Choices, bad_option
from runs.readers.tables.names import Heading, heading_of, is_recognised
from runs.readers.tables.roles import UNDECIDED, Use, is_setting_like, left_out
from runs.readers.tables.table import (
    JSON,
    Table,
    is_number,
    is_whole,
    not_a_table,
    shown,
    spelling_of,
)
from runs.readers.tables.values import canonical, value_of

_WORKLOAD = re.compile(r"oltp|read|write|select|insert|update|tpc|tproc", re.IGNORECASE)
_CLIENTS = re.compile(r"client|conn|user|session|terminal|concurrency|vu", re.IGNORECASE)
_JOBS = re.compile(r"thr|thd", re.IGNORECASE)
_VERSION = re.compile(r"v?[0-9]+(\.[0-9]+)+([-+_~a-z][\w.+~-]{0,40})?")


def plan(uses: list[Use], table: Table, choices: Choices, warnings: list[Notice]) -> list[Use]:
    """From each column's first use to its final one."""
    uses = [roles.without_row_numbers(use, uses) for use in uses]
    stated = heading_of(asked_metric(choices), choices.declared)
    headings = [stated, *(use.heading for use in uses if use.role == "metric")]
    has_rate = any(heading.metric and heading.direction == "higher" for heading in headings)
    uses = [roles.as_duration_setting(use, has_rate) for use in uses]
    uses = with_cells_named(uses, table, choices, warnings)
    uses = _without_summaries(uses)
    uses = with_header_values(uses, table, choices, warnings)
    uses = [_as_named_metric(use, warnings) if use.role == "metric" else use for use in uses]
    if not any(use.role == "metric" for use in uses):
        raise _no_metric(uses, table, choices)
    uses = _with_deviations(uses, table, choices, warnings)
    uses = [
        roles.resolve_unknown(use, uses, warnings) if use.role == UNDECIDED else use for use in uses
    ]
    if not table.is_export:
        uses = _with_clients_as_threads(uses, warnings)
    uses = _with_distinct_names([roles.without_notes(use, uses) for use in uses])
    for use in uses:
        if use.role == "ignore" and use.reason and not use.is_settled:
            warnings.append(use.column.notice("column-left-out", f"was left out: {use.reason}."))
    return uses


def _without_summaries(uses: list[Use]) -> list[Use]:
    """Leave out the `Average` beside `Run 1` and `Run 2`, or beside `1`, `2` and `4`."""

    def is_summary(use: Use) -> bool:
        if use.role not in ("metric", UNDECIDED) or use.is_settled or use.heading.values:
            return False
        if names.AGGREGATES.fullmatch(names.key_of(use.column.header)):
            return not use.heading.needs_unit or is_repeated
        return is_repeated and not use.heading.rest and use.heading.metric in spread

    figures = [use for use in uses if use.role == "metric"]
    is_repeated = any("repetition" in dict(use.heading.values) for use in figures)
    spread = {use.heading.metric for use in figures if use.heading.values}
    if sum(bool(u.heading.values or u.heading.rest) and not is_summary(u) for u in figures) < 2:
        return uses
    return [left_out(use, roles.COMPUTED) if is_summary(use) else use for use in uses]


def _as_named_metric(use: Use, warnings: list[Notice]) -> Use:
    column, heading = use.column, use.heading
    if heading.rest:
        rest = names.key_of(heading.rest)
        # In `tpm_index` the metric's word only qualifies another, whose direction is unknown.
        is_noun = not names.key_of(column.title).endswith(rest) or "(" in column.title
        is_metric = (
            is_noun or heading.needs_unit or column.group or names.QUALIFIERS.fullmatch(rest)
        )
        if not (is_metric and rest[:1].isalpha()):
            return Use(column, UNDECIDED, roles.measure_name(use), heading)
        stem = "time" if heading.metric == "elapsed" else heading.metric
        heading = replace(heading, metric=f"{rest}_{stem}")
    name = roles.metric_name(heading, column)
    if heading.needs_unit and name == heading.metric:
        usual = f"{name}_{'ms' if 'latency' in name else 's'}"
        remark = (
            f"states no unit, so it was stored as '{name}', apart from {usual}. Put the unit in "
            f"the header, or add column={column.title}:metric:{usual} if it is in that unit."
        )
        if not any(notice.code == "unit-unknown" and name in notice.message for notice in warnings):
            warnings.append(column.notice("unit-unknown", remark))
    return replace(use, name=name, heading=heading)


def _no_metric(uses: Sequence[Use], table: Table, choices: Choices) -> Refusal:
    numeric = [use for use in uses if use.role == UNDECIDED]
    is_familiar = any(is_recognised(use.column.title, choices.declared) for use in uses)
    if not numeric and not is_familiar:
        return not_a_table("it has no column of numbers")
    if not is_familiar and table.source in (" ", JSON):
        return not_a_table("no column has the name of a metric, such as qps, or of a declared one")
    message = "No column holds a known metric, such as qps, tps, nopm or latency_p95_ms."
    if not numeric:
        return Refusal("no-metric", f"{message} Add a column of results.", option="column")
    plain = [use for use in numeric if not use.heading.is_sd and use.name != "n"] or numeric
    name = roles.measure_name(plain[-1])
    message += f" Declare one with metric={name}:higher or metric={name}:lower."
    if len(plain) > 1:
        message += " If the columns are variants, name what they hold: wide_metric=qps."
    return Refusal("no-metric", message, option="column")


def _with_deviations(
    uses: list[Use], table: Table, choices: Choices, warnings: list[Notice]
) -> list[Use]:
    """Tie each standard deviation to its metric, and find the `n` that gives it meaning."""
    has_sd = any(use.role == "sd" for use in uses)
    count = next((use for use in uses if use.role == "n"), None)
    if count is None:
        counts = [u for u in uses if u.role == UNDECIDED and names.RUN_COUNTS.fullmatch(u.name)]
        count = min(counts, key=lambda use: use.name != "n", default=None)
        count = count if count and (has_sd or count.name == "n") else None
    if count and not has_sd and set(count.column.sample) - {"1", "1.0"}:
        _question_lone_count(count, uses, table, warnings)
    result = []
    for index, use in enumerate(uses):
        if use is count:
            use = replace(use, role="n", name="n")
        elif use.role == "sd":
            use = _tied(use, uses[:index], uses, choices)
            if use.role == "sd" and count is None:
                use = left_out(use, "a standard deviation needs a column n, the number of runs")
        result.append(use)
    return result


def _question_lone_count(
    count: Use, uses: Sequence[Use], table: Table, warnings: list[Notice]
) -> None:
    title = count.column.title
    if count.role != "n" and not table.is_export and roles.rows_collide(uses, count):
        raise Refusal(
            "ambiguous-column",
            f"Column {shown(title)} may be the number of runs that a row stands for, or a setting. "
            f"Add column={title}:n for the first or column={title}:dimension:NAME for the second.",
            option="column",
        )
    remark = (
        "was read as the number of runs that a row stands for. Without a standard deviation, in "
        "a column such as qps_sd, no difference can be tested."
    )
    warnings.append(count.column.notice("no-deviation", remark))


def _tied(sd: Use, before: Sequence[Use], uses: Sequence[Use], choices: Choices) -> Use:
    heading = sd.heading
    if heading.metric:
        stem = roles.metric_name(heading, sd.column) if heading.metric != "elapsed" else "elapsed"
        owners = [
            use
            for use in uses
            if use.role == "metric"
            and use.values == sd.values
            and not heading.rest
            and (use.name == stem or use.heading.metric == heading.metric)
        ]
    else:
        # A bare `stddev` belongs to the metric on its left.
        owners = [use for use in before if use.role == "metric" and not heading.rest][-1:]
    if not owners or "%" in sd.column.title or any("%" in cell for cell in sd.column.sample):
        return left_out(sd, "it is not the standard deviation of a metric here, in its unit")
    owner = owners[0]
    # The header tells the unit, whatever name the sender gave the column.
    own = heading_of(sd.column.title, choices.declared)
    unit = own.unit if own.is_exact else own.unit or owner.heading.unit
    scale = own.scale if own.metric else owner.heading.scale
    tied = replace(owner.heading, unit=unit, scale=scale)
    return replace(sd, name=owner.name, values=owner.values, heading=tied)


def _with_clients_as_threads(uses: list[Use], warnings: list[Notice]) -> list[Use]:
    """Beside a count of clients, `threads` are the load generator's own, as pgbench's -j."""
    counts = [use for use in uses if use.role == "dimension" and use.name == "threads"]
    clients = [use for use in counts if _CLIENTS.search(use.column.header)]
    jobs = [use for use in counts if _JOBS.search(use.column.header) and not use.is_settled]
    if (len(counts), len(clients), len(jobs)) != (2, 1, 1) or clients[0] is jobs[0]:
        return uses
    title = jobs[0].column.title
    remark = (
        f"was read as param.jobs, and {shown(clients[0].column.title)} as threads, the "
        f"concurrency. If that is wrong, add column={title}:dimension:threads."
    )
    warnings.append(jobs[0].column.notice("dimension-assumed", remark))
    return [replace(use, name="param.jobs") if use is jobs[0] else use for use in uses]


def _with_distinct_names(uses: list[Use]) -> list[Use]:
    in_headers = {key for use in uses for key, _ in use.values}
    wanted = Counter(use.name for use in uses if use.role == "dimension")
    named = []
    for use in uses:
        if use.role == "dimension" and not use.is_settled:
            own = names.key_of(use.column.header)
            if not use.name or not (use.column.header or use.column.is_numeric):
                use = replace(use, name=_name_for_labels(use, {*wanted, *in_headers}))
            elif wanted[use.name] > 1 and own[:1].isalpha():
                # Beside `threads`, `workers` is something else, and keeps its own name.
                use = replace(use, name=own)
        named.append(use)
    _refuse_duplicate_columns(named, in_headers)
    return named


def _name_for_labels(use: Use, taken: set[str]) -> str:
    is_workload = all(map(_WORKLOAD.search, use.column.sample))
    choices = ("workload", "variant") if is_workload else ("variant", "case")
    return next((name for name in choices if name not in taken), f"column_{use.column.position}")


def _refuse_duplicate_columns(uses: Sequence[Use], in_headers: set[str]) -> None:
    seen: dict[tuple[object, ...], Use] = {}
    for use in uses:
        if use.role == "ignore":
            continue
        first = seen.setdefault((use.role, use.name, use.values), use)
        if first is not use:
            clash = f"so is column {first.column.position}, {shown(first.column.title)}"
        elif use.role == "dimension" and use.name in in_headers:
            clash = "the headers of the results give that too"
        else:
            continue
        place = use.column.position
        raise Refusal(
            "duplicate-column",
            f"Column {place}, {shown(use.column.title)}, is {use.name or use.role}, but {clash}. "
            f"Rename one, or add column=#{place}:ROLE:NAME or column=#{place}:ignore.",
            option="column",
        )


_SWITCHED = re.compile(r"(.+?)[ _:-]+(on|off|enabled|disabled|absent|yes|no)", re.IGNORECASE)
_THREAD_WORD = re.compile(rf"(?<![a-z])({names.THREAD_WORDS})(?![a-z])", re.IGNORECASE)
_MOST_THREADS_TO_START_WITH = 256


def with_cells_named(
    uses: list[Use], table: Table, choices: Choices, warnings: list[Notice]
) -> list[Use]:
    """Give a metric to the columns whose headers name only a variant or a thread count."""
    cells = [use for use in uses if use.role == "metric" and not use.heading.metric]
    has_metrics = any(use.role == "metric" and use.heading.metric for use in uses)
    undecided = [use for use in uses if use.role == UNDECIDED]
    self_evident = [use for use in undecided if _names_a_variant(use)]
    is_plainly_wide = bool(cells or self_evident or choices.wide_dimension)
    if not cells and (choices.wide_metric or not has_metrics or len(self_evident) > 1):
        cells = self_evident or _measured(undecided)
    elif cells or any(_names_a_variant(use) for use in uses if use.role == "metric"):
        # To give one of the columns its role leaves the others as they were.
        is_first = len(cells) == 1 and not has_metrics and not self_evident
        peers = [use for use in uses if use in cells or use.role == UNDECIDED]
        cells += [use for use in _measured(peers) if use not in cells] if is_first else []
        cells += [use for use in self_evident if _has_version(use) or cells]
    if not cells:
        return uses
    stated = _stated_metric(uses, table, choices, is_plainly_wide, warnings)
    if stated is None:
        if not is_plainly_wide:
            return uses
        raise Refusal(
            "no-metric",
            f"Columns such as {shown(cells[0].column.title)} hold results, but the table does not "
            "say of which metric. Add wide_metric=NAME, such as qps.",
            option="wide_metric",
        )

    def named(use: Use) -> Use:
        own = use.heading
        is_bare = names.VALUES.fullmatch(names.key_of(own.rest)) and own.rest.isascii()
        is_lone = len(cells) == 1 and not (
            own.values or choices.wide_dimension or _has_version(use)
        )
        heading = replace(
            stated,
            values=own.values,
            rest="" if is_bare or is_lone else own.rest,
            scale=max(own.scale, stated.scale),
        )
        return replace(use, role="metric", heading=heading)

    if len(cells) == 1 and not is_plainly_wide:
        remark = f"was read as {stated.metric}, since no column has that name."
        warnings.append(cells[0].column.notice("metric-assumed", remark))
    return [named(use) if use in cells else use for use in uses]


def _names_a_variant(use: Use) -> bool:
    return bool(use.heading.values) or is_number(use.column.header) or _has_version(use)


def _has_version(use: Use) -> bool:
    return bool(_VERSION.fullmatch(use.column.header))


def _measured(undecided: list[Use]) -> list[Use]:
    """The columns of numbers that are not settings. Those stand to the left, and are round."""
    candidates = [
        use
        for use in undecided
        if not names.RUN_COUNTS.fullmatch(use.name)
        and (use.column.header or use is not undecided[0])
    ]
    while len(candidates) > 1 and _is_chosen(candidates[0], candidates[-1]):
        candidates.pop(0)
    return candidates


def _is_chosen(use: Use, result: Use) -> bool:
    """Whether a column holds round numbers that have nothing to do with the results."""
    sample = use.column.sample
    if names.VALUES.fullmatch(result.name):
        return not names.AGGREGATES.fullmatch(use.name) and is_setting_like(sample)
    if len(sample) < 2 or not is_setting_like(sample) or is_setting_like(result.column.sample):
        return False
    sizes = zip(map(_size, sample), map(_size, result.column.sample), strict=False)
    return any(own > 3 * other or other > 3 * own for own, other in sizes)


def _size(cell: str) -> Decimal:
    spelling = spelling_of(cell)
    size = spelling and (value_of(spelling, ".") or value_of(spelling, ","))
    return abs(size or Decimal(0))


def asked_metric(choices: Choices) -> str:
    """The one metric that the sender named, if any."""
    # A project never declares a built-in metric, so this upload did.
    asked = choices.named or [name for name in choices.declared if describe(name)]
    return choices.wide_metric or (asked[0] if len(asked) == 1 else "")


def _stated_metric(
    uses: Sequence[Use], table: Table, choices: Choices, is_wide: bool, warnings: list[Notice]
) -> Heading | None:
    titles = [use.column.header for use in uses if use.role == "dimension"][:1]
    titles += table.titles[-3:]
    headings = [heading_of(title, choices.declared) for title in titles]
    in_titles = [
        heading for heading in headings if heading.metric and not names.is_comparison(heading)
    ]
    if name := asked_metric(choices):
        heading = heading_of(name, choices.declared)
        if not heading.metric or heading.rest:
            raise bad_option(
                "wide_metric",
                f"The metric '{name}' is not known. Declare it too, with metric={name}:higher or "
                f"metric={name}:lower.",
            )
        # "QPS (thousands)" above the table still says what unit the cells are in.
        for title in in_titles[-1:]:
            heading = replace(heading, unit=heading.unit or title.unit, scale=title.scale)
        return heading
    if len({heading.metric for heading in in_titles}) == 1:
        heading = in_titles[-1]
        if not heading_of(heading.rest, choices.declared).metric:
            if heading.rest and not _THREAD_WORD.search(heading.rest):
                warnings.append(_assumed(heading.metric, "the title names it"))
            return heading
    in_cells = {
        heading_of(re.sub(r"^[\d.,\s]+", "", cell), {}).metric
        for use in uses
        if use.role == UNDECIDED and not use.column.is_plain
        for cell in use.column.sample[:1]
    } - {""}
    if len(in_cells) == 1 and describe(name := in_cells.pop()):
        return heading_of(name, {})
    if is_wide and choices.named is None and len(choices.declared) == 1:
        [name] = choices.declared
        warnings.append(_assumed(name, "it is the one metric declared"))
        return heading_of(name, choices.declared)
    return None


def _assumed(metric: str, why: str) -> Notice:
    return Notice(
        "metric-assumed",
        f"The cells were read as {metric}, because {why}. If they are something else, upload "
        "again with wide_metric=NAME.",
    )


def with_header_values(
    uses: list[Use], table: Table, choices: Choices, warnings: list[Notice]
) -> list[Use]:
    """Turn the words that tell columns of one metric apart into values of a dimension."""
    metrics = [use for use in uses if use.role == "metric"]
    worded = [use for use in metrics if use.heading.rest]
    per_metric = Counter(
        metric for metric, _ in {(u.heading.metric, u.heading.rest) for u in worded}
    )
    is_wide = (
        bool(choices.wide_dimension)
        or any(map(_has_version, worded))
        or (
            max(per_metric.values(), default=0) > 1
            and len(worded) == len(metrics)
            and not any(names.QUALIFIERS.fullmatch(use.heading.rest.lower()) for use in worded)
        )
    )
    if not (is_wide and worded):
        return [replace(use, values=_checked(use, use.heading.values)) for use in uses]
    words = list(dict.fromkeys(use.heading.rest for use in worded))
    uses, dimension, values = _dimension_of(words, uses, table, choices, warnings)
    value_by_word = dict(zip(words, values, strict=True))

    def placed(use: Use) -> Use:
        pairs = dict(use.heading.values)
        if use.role in ("metric", "sd") and use.heading.rest in value_by_word:
            pairs[dimension] = value_by_word[use.heading.rest]
            use = replace(use, heading=replace(use.heading, rest=""))
        return replace(use, values=_checked(use, tuple(sorted(pairs.items()))))

    return list(map(placed, uses))


def _checked(use: Use, values: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    if use.role not in ("metric", "sd"):
        return ()
    for key, _ in values:
        if key in RESERVED or not key[:1].isalpha():
            message = f"Column {shown(use.column.title)} cannot set '{key}'. Rename the column."
            raise Refusal("bad-header", message, option="column")
    return tuple((key, canonical(key, [value], "")[0]) for key, value in values)


def _dimension_of(
    words: list[str], uses: list[Use], table: Table, choices: Choices, warnings: list[Notice]
) -> tuple[list[Use], str, list[str]]:
    """The uses again, the dimension that the words are values of, and those values."""
    key, values = _shared_key(words)
    if choices.wide_dimension:
        key = choices.wide_dimension
        values = values if names.key_of(words[0]).startswith(key) else words
        warnings += _doubts_about_header(words, uses, choices)
    is_counts = all(is_whole(word.replace(",", "")) for word in words)
    corner = next((use for use in uses if _is_corner(use)), None) if is_counts else None
    if corner:
        before, slash, _ = re.split(r"([\\/]|$)", corner.column.header, maxsplit=1)
        name = names.usual_name(before) if slash and names.key_of(before)[:1].isalpha() else ""
        name = name if name not in ("threads", *RESERVED) else ""
        uses = [replace(use, name=name) if use is corner else use for use in uses]
    taken = {use.name for use in uses if use.role == "dimension"}
    if key:
        return uses, key, values
    if is_counts and "threads" not in taken:
        if corner or any(map(_THREAD_WORD.search, table.titles[-3:])):
            return uses, "threads", words
        if int(words[0].replace(",", "")) <= _MOST_THREADS_TO_START_WITH:
            key = "threads"
    key = key or ("variant" if "variant" not in taken else "column")
    listed = ", ".join(map(shown, words[:6])) + (", ..." if len(words) > 6 else "")
    message = (
        f"The headers {listed} were read as values of '{key}'. To name that dimension, upload "
        "again with wide_dimension=NAME."
    )
    warnings.append(Notice("dimension-assumed", message, {"dimension": key}))
    return uses, key, words


def _doubts_about_header(words: list[str], uses: list[Use], choices: Choices) -> list[Notice]:
    """`bench,1009,1011` may name two builds, or be the first results of a table with no header."""
    is_named = any(names.is_recognised(use.column.header, choices.declared) for use in uses)
    is_blank = not uses[0].column.header
    if choices.header_row or is_named or is_blank or not all(map(is_number, words)):
        return []
    message = (
        f"The numbers {', '.join(map(shown, words[:6]))} were read as values of "
        f"'{choices.wide_dimension}'. If they are results, the table has no header: put a row of "
        "column names above them and upload again. If they are right, header_row says so."
    )
    return [Notice("header-assumed", message)]


def _is_corner(use: Use) -> bool:
    """Whether the cell above the rows' labels names the other headers: `Engine \\ Threads`."""
    is_labels = use.role == "dimension" and not use.is_settled and not use.column.is_numeric
    return is_labels and bool(_THREAD_WORD.search(use.column.header))


def _shared_key(words: list[str]) -> tuple[str, list[str]]:
    """`pti on` and `pti off`, or `kernel 4.4` and `kernel 4.9`, as a key and its values."""
    matches = [
        _SWITCHED.fullmatch(word) or re.fullmatch(r"(\w+?)[ _:]+(.+)", word) for word in words
    ]
    keys = {names.usual_name(match[1]) if match else "" for match in matches}
    key = keys.pop()
    is_switch = all(map(_SWITCHED.fullmatch, words))
    if keys or not key[:1].isalpha() or not (is_switch or names.is_known_dimension(key)):
        return "", words
    return key, [match[2].lower() if is_switch else match[2] for match in matches if match]
