"""The role of one column, from the sender's options or from its own header and cells."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any

from runs.metrics import NAME, Direction, describe
from runs.problems import Notice, did_you_mean
from runs.readers.parsed import Column
from runs.readers.tables import names
from runs.readers.tables.choices import (
    RESERVED,
    Choices,
    ColumnChoice,
    bad_option,
    check_dimension_name,
)
from runs.readers.tables.fields import STATUSES, time_of, word_in
from runs.readers.tables.layout import is_series
from runs.readers.tables.names import Heading, Values, heading_of
from runs.readers.tables.table import (
    SECONDS,
    Table,
    TableColumn,
    duration_of,
    is_whole,
    shown,
    spelling_of,
)

#: The role of a column of numbers until the rest of the table shows what it is.
UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True)
class Use:
    column: TableColumn
    #: `dimension`, `metric`, `sd`, `n`, `status`, `started_at`, `excluded`, `ignore` or UNDECIDED.
    role: str
    name: str = ""
    heading: Heading = field(default_factory=Heading)
    #: In a wide table, the values of dimensions that this column's runs have.
    values: Values = ()
    #: The sender or the file gave the role, so it is never changed.
    is_settled: bool = False
    #: Why the column is left out, for the warning. It continues "was left out: ".
    reason: str = ""

    def described(self) -> Column:
        """In the words of the `column` option, so that sending it back changes nothing."""
        role, name = self.role, self.name
        if role in (UNDECIDED, "excluded"):
            role = "dimension" if role == UNDECIDED else "ignore"
        elif role == "metric" and self.values:
            role = "wide"
        elif role == "metric" and not describe(name):
            role = self.heading.direction
        for key, value in self.values:
            name += f' {key}="{value}"' if re.search(r"[\s,;()\[\]]", value) else f" {key}={value}"
        examples = islice(dict.fromkeys(self.column.sample), 3)
        return Column(self.column.title, role, name, [cell[:80] for cell in map(str, examples)])


def left_out(use: Use, reason: str) -> Use:
    return Use(use.column, "ignore", reason=reason)


def rows_collide(uses: Sequence[Use], without: Use) -> bool:
    """Whether two rows would be repetitions of each other but for this column."""
    others = [use.column.cells for use in uses if use.role == "dimension" and use is not without]
    cases = set(zip(*others, strict=True)) or {()}
    return len(set(zip(without.column.cells, *others, strict=True))) > len(cases)


def described_as_json(uses: Sequence[Use]) -> list[dict[str, Any]]:
    return [asdict(use.described()) for use in uses]


COMPUTED = (
    "it seems to be computed from other columns, and benchdash computes its own ratios. If it is "
    "not, give it a role with the option column"
)

_EXPORT_ONLY = ("id", "url", "upload", "interval_count", "warnings")
_RELATIVE = re.compile(r"[-+].*[%x×]|.*\.\d+[x×]|0(\.0+)?%")
_SECRET = re.compile(r"(^|[._])(password|passwd|pwd|secret)$")


def chosen_columns(table: Table, choices: Choices) -> dict[TableColumn, ColumnChoice]:
    """The columns that the sender named, by header or as `#3`."""
    chosen = {}
    for choice in choices.columns:
        key = names.key_of(choice.header)
        found = (
            [c for c in table.columns if choice.header in (c.title, f"#{c.position}")]
            or [c for c in table.columns if key and key == names.key_of(c.title)]
        )  # fmt: skip
        if not found:
            titles = [column.title for column in table.columns]
            message = f"The table has no column {shown(choice.header)}."
            raise bad_option("column", f"{message} {did_you_mean(choice.header, titles)}")
        chosen.update(dict.fromkeys(found, choice))
    return chosen


def chosen_use(column: TableColumn, choice: ColumnChoice, table: Table, choices: Choices) -> Use:
    """The sender gives the role and the name. The unit remains the one that the table states."""
    role = choice.role
    if role == "dimension":
        name = choice.name or dimension_name(column)
        check_dimension_name("column", name)
        return Use(column, role, name, is_settled=True)
    if role in ("n", "status", "started_at", "ignore"):
        if role == "ignore" and names.key_of(column.header) == "excluded":
            return Use(column, "excluded", is_settled=True)
        if role == "ignore":
            reason = first_use(column, table, choices).reason
            return Use(_hidden_if_secret(column), role, is_settled=True, reason=reason)
        return Use(column, role, role, is_settled=True)
    own = heading_of(column.title, choices.declared)
    if not own.metric and role != "sd":
        own = _in_unit_of_table(own, choice, table, choices)
    if role == "wide":
        return Use(column, "metric", heading=_wide_heading(column, choice, own, choices))
    named = heading_of(choice.name, choices.declared) if role == "sd" and choice.name else own
    if role == "sd":
        return Use(column, role, heading=replace(named, is_sd=True))
    name = choice.name or (metric_name(own, column) if own.metric and not own.rest else "")
    name = name or names.key_of(column.title)
    if not NAME.fullmatch(name):
        raise bad_option(
            "column",
            f"{shown(name)} cannot name a metric. Add a name of lower-case letters, digits and "
            f"'_': column={column.title}:{role}:NAME.",
        )
    direction = _direction(name, role, choices)
    heading = Heading(name, direction, is_exact=True, unit=own.unit, scale=own.scale)
    if role == "metric" and not describe(name, choices.declared):
        heading = replace(heading, is_exact=False)
    return Use(column, "metric", heading=replace(heading, values=own.values), is_settled=True)


def _in_unit_of_table(
    own: Heading, choice: ColumnChoice, table: Table, choices: Choices
) -> Heading:
    """Under the title `kQPS`, a column that is said to hold qps holds thousands of them."""
    name = heading_of(choice.name, choices.declared).metric
    for text in (table.columns[0].header, *table.titles[-3:], choices.wide_metric):
        stated = heading_of(text, choices.declared)
        if stated.metric and name.startswith(stated.metric) and not names.is_comparison(stated):
            own = replace(own, unit=own.unit or stated.unit, scale=max(own.scale, stated.scale))
    return own


def _hidden_if_secret(column: TableColumn) -> TableColumn:
    is_secret = _SECRET.search(names.key_of(column.header))
    return replace(column, cells=[""] * len(column.cells)) if is_secret else column


def _wide_heading(
    column: TableColumn, choice: ColumnChoice, own: Heading, choices: Choices
) -> Heading:
    if not choice.name:
        return own if own.values or own.rest else Heading(rest=column.title)
    named = heading_of(choice.name, choices.declared)
    if not named.values:
        return replace(own, values=(), rest=choice.name)
    if not named.metric:
        return replace(own, values=named.values, rest="")
    return replace(named, unit=own.unit, scale=own.scale)


def _direction(name: str, role: str, choices: Choices) -> Direction:
    known = describe(name)
    if role in ("higher", "lower"):
        if known and known.direction != role:
            message = f"{name} is built in, and {known.direction} is better. Choose another name."
            raise bad_option("column", message)
        return "higher" if role == "higher" else "lower"
    if (usual := heading_of(name, choices.declared)).metric:
        return usual.direction
    raise bad_option(
        "column",
        f"The metric '{name}' is not known. Say which way is better, with the role higher or "
        "lower in place of metric.",
    )


def dimension_name(column: TableColumn) -> str:
    name = names.usual_name(column.header)
    if name in RESERVED:
        return f"{name}_label"
    return name if name[:1].isalpha() else f"column_{name or column.position}"


def metric_name(heading: Heading, column: TableColumn) -> str:
    """A time whose unit is stated nowhere gets a name without one, rather than a guess."""
    if not heading.needs_unit or not (heading.unit or any(map(_has_time_unit, column.sample))):
        return heading.metric
    return heading.metric + ("_ms" if "latency" in heading.metric else "_s")


def _has_time_unit(cell: str) -> bool:
    if spelling := spelling_of(cell):
        return (spelling.unit or spelling.aside.strip(" ()")).lower() in SECONDS
    return duration_of(cell) is not None


def first_use(column: TableColumn, table: Table, choices: Choices) -> Use:
    """What a column is, as far as can be told without looking at the others."""
    key, name = names.key_of(column.header), names.usual_name(column.header)
    if column.stated_role == "ignore":
        return Use(column, "ignore", reason="it holds lists" if column.sample else "")
    if column.stated_role == "dimension":
        is_usable = key[:1].isalpha() and key not in RESERVED
        return Use(
            column, "dimension", key if is_usable else dimension_name(column), is_settled=True
        )
    if not any(column.cells) or (table.is_export and key in _EXPORT_ONLY):
        return Use(column, "ignore")
    if (hidden := _hidden_if_secret(column)) is not column:
        return Use(hidden, "ignore", reason="passwords do not belong in results")
    if field := _field_use(column, key, name):
        return field
    heading = heading_of(column.title, choices.declared)
    if heading.metric and _is_corner(column, table, heading, choices):
        return Use(column, "dimension", "threads" if column.is_numeric else "")
    if heading.is_exact:
        return Use(column, "sd" if heading.is_sd else "metric", heading=heading)
    if table.is_export and column.stated_role != "metric" and not key.endswith("_sd"):
        role = UNDECIDED if column.is_numeric and not names.is_known_dimension(key) else "dimension"
        return Use(column, role, key if key[:1].isalpha() else dimension_name(column))
    is_figures = column.is_numeric or not column.sample
    # Under a metric's name, words are bad cells; but `Latency` may also be `low` and `high`.
    may_be_words = heading.needs_unit and not any(re.search(r"\d", cell) for cell in column.sample)
    if not is_figures and heading.metric and not heading.rest and not may_be_words:
        return Use(column, "metric", heading=heading)
    if not is_figures or (
        names.is_known_dimension(name) and not _only_shares_the_name(column, name)
    ):
        return Use(column, "dimension", dimension_name(column))
    return _numeric_use(column, heading)


def _is_corner(column: TableColumn, table: Table, heading: Heading, choices: Choices) -> bool:
    """Whether a metric's name stands above the rows' labels and names the rest of the table."""
    first, *others = table.columns
    if column is not first or len(others) < 2 or not all(other.is_numeric for other in others):
        return False
    for other in others:
        name = names.usual_name(other.header)
        if heading_of(other.title, choices.declared).metric or names.names_a_setting(name):
            return False
        if name in ("threads", "repetition", "n"):
            return False
    if not column.is_numeric:
        return True
    return heading.direction == "higher" and is_series(column.cells) and len(column.cells[0]) < 3


def _field_use(column: TableColumn, key: str, name: str) -> Use | None:
    if key in ("excluded", "upload"):
        is_flag = key == "excluded"
        return Use(column, key) if is_flag else Use(column, "ignore", reason="benchdash sets it")
    if name == "status" and any(word_in(cell) in STATUSES for cell in column.sample):
        return Use(column, "status", name)
    is_dated = any(":" in cell and time_of(cell) for cell in column.sample[:3])
    if key == "started_at" or (key == "time" and is_dated):
        return Use(column, "started_at", "started_at")
    if name == "started_at" and any(time_of(c) or time_of(c, "mdy") for c in column.sample[:3]):
        return Use(column, "started_at", name)
    return None


def _only_shares_the_name(column: TableColumn, name: str) -> bool:
    """Whether a header such as `pti` or `cpu`, with figures under it, heads results."""
    sample = column.sample
    if name in ("pti", "pcid"):
        return not set(sample) <= {"0", "1"}
    if name in ("cpu", "host", "container", "hypervisor", "smt", "thp"):
        return not is_setting_like(sample) or any("%" in cell for cell in sample)
    return bool(column.group)


def _numeric_use(column: TableColumn, heading: Heading) -> Use:
    name = dimension_name(column)
    if heading.is_sd:
        return Use(column, "sd", heading=heading)
    is_relative = bool(column.sample) and all(map(_RELATIVE.fullmatch, column.sample))
    if names.is_comparison(heading) or is_relative:
        return Use(column, "ignore", reason=COMPUTED)
    if names.names_a_setting(names.key_of(heading.rest)) and is_setting_like(column.sample):
        return Use(column, "dimension", name) if not heading.values else _undecided(column, heading)
    return Use(column, "metric", heading=heading) if heading.metric else _undecided(column, heading)


def _undecided(column: TableColumn, heading: Heading) -> Use:
    return Use(column, UNDECIDED, dimension_name(column), heading)


def is_setting_like(cells: Sequence[str]) -> bool:
    """Whether numbers look chosen rather than measured: short, round, or powers of two."""
    return all(map(_is_round, cells))


def _is_round(cell: str) -> bool:
    spelling = spelling_of(cell)
    digits = re.sub(r"\D", "", re.sub(r"[.,]0{1,2}$", "", spelling.digits)) if spelling else ""
    if len(digits.strip("0")) <= 2:
        return True
    return is_whole(digits) and (int(digits) % 64 == 0 or int(digits) % 125 == 0)


_VERSION = re.compile(r"[0-9]{1,2}([.,][0-9]{1,2})?")
#: With its attempt, as in 1009.2.
_BUILD_NUMBER = re.compile(r"[0-9]+(\.[0-9])?")
#: A fraction, as against the `1,024` and `8.0` that are whole numbers.
_FRACTION = re.compile(r"\.(?!0+$)[0-9]|,(?![0-9]{3}\b|0+$)[0-9]|^0,")
_MANY_VALUES = 12


def measure_name(use: Use) -> str:
    key = names.key_of(use.column.title)
    return key if key[:1].isalpha() else f"column_{key or use.column.position}"


def without_row_numbers(use: Use, uses: Sequence[Use]) -> Use:
    column = use.column
    key = names.key_of(column.header)
    if use.role != UNDECIDED or not (column.header.isascii() and names.ROW_NUMBERS.fullmatch(key)):
        return use
    if not column.header and use is not uses[0]:
        return left_out(use, f"it has no name. Name it, or add column={column.title}:ROLE:NAME")
    if not column.sample or not all(map(is_whole, column.sample)):
        return use
    numbers = sorted(map(int, filter(is_whole, column.cells)))
    if numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[0] < 2:
        return left_out(use, "")
    # The 1, 8, 64 down the side of a pivot table may have lost their name.
    if not column.header and is_setting_like(column.sample) and rows_collide(uses, use):
        is_doubling = all(number & (number - 1) == 0 for number in numbers)
        if is_doubling or not any(other.role == "dimension" for other in uses):
            return replace(use, role="dimension")
    return left_out(use, f"it seems to number the rows. {_how_to_keep(use)}")


def as_duration_setting(use: Use, has_rate: bool) -> Use:
    """Beside a throughput, a round time is how long the run was told to last."""
    heading, sample = use.heading, use.column.sample
    is_time = use.role == "metric" and heading.metric == "elapsed" and not heading.values
    if is_time and has_rate and is_setting_like(sample) and "." not in "".join(sample):
        return Use(use.column, "dimension", dimension_name(use.column))
    return use


def _how_to_keep(use: Use) -> str:
    return f"To keep it as a dimension, add column={use.column.title}:dimension"


def resolve_unknown(use: Use, uses: Sequence[Use], warnings: list[Notice]) -> Use:
    """An unknown column of numbers is a dimension, unless it plainly holds measurements."""
    column, sample, heading = use.column, use.column.sample, use.heading
    name = measure_name(use)
    advice = f"If it is a metric, declare it: metric={name}:higher or metric={name}:lower"
    is_round = is_setting_like(sample)
    if column.stated_role == "metric" or heading.values or (heading.metric and not is_round):
        return left_out(use, f"it is not a known metric. {advice}")
    if names.names_a_release(use.name) and all(map(_VERSION.fullmatch, sample)):
        return replace(use, role="dimension")
    if names.BUILDS.fullmatch(use.name) and all(map(_BUILD_NUMBER.fullmatch, sample)):
        return replace(use, role="dimension")
    distinct = len(set(sample))
    is_distinct = distinct >= 0.8 * len(sample) or distinct > _MANY_VALUES
    has_fractions = any(map(_FRACTION.search, sample))
    is_reading = names.AGGREGATES.fullmatch(use.name) or names.READINGS.fullmatch(use.name)
    if is_reading or (is_distinct and has_fractions and not is_round and distinct > 1):
        return left_out(use, f"it looks like a measurement. {advice}. {_how_to_keep(use)}")
    is_doubtful = (has_fractions or not is_round) and (is_distinct or not is_round)
    if not names.names_a_setting(use.name) and (is_doubtful or _varies_among_results(use, uses)):
        remark = f"was read as a dimension, so rows that differ in it are not compared. {advice}."
        warnings.append(column.notice("dimension-assumed", remark))
    return replace(use, role="dimension")


def _varies_among_results(use: Use, uses: Sequence[Use]) -> bool:
    first_metric = min(other.column.position for other in uses if other.role == "metric")
    return use.column.position > first_metric and len(set(use.column.sample)) > 1


def without_notes(use: Use, uses: Sequence[Use]) -> Use:
    column = use.column
    if use.role != "dimension" or use.is_settled:
        return use
    is_sparse = "" in column.counts
    is_aside = not column.header and is_sparse and column.position > 1
    if (names.NOTES.fullmatch(use.name) or is_aside) and (is_sparse or not rows_collide(uses, use)):
        return left_out(use, f"it holds notes. {_how_to_keep(use)}")
    if (
        names.IDENTIFIERS.fullmatch(use.name)
        and len(column.counts) == len(column.cells)
        and sum(other.role == "dimension" for other in uses) > 1
    ):
        return left_out(use, f"it would set every run apart from the others. {_how_to_keep(use)}")
    return use
