"""The filter language: `pti=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`, `malloc=`.

A filter on a dimension tests values in memory. One on a run's own row becomes SQL.
"""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import BooleanField, ExpressionWrapper, F, Q

from runs.dimensions import LABEL_FIELDS, sort_key
from runs.models import Project, Run, Upload
from runs.models.run import LONGEST_INDEXED, has_long, has_short
from runs.models.sql import Among, chunks
from runs.problems import Refusal

_FILTER = re.compile(r"\s*([^\s=!<>]+)\s*(!=|>=|<=|==?|>|<)(.*)", re.DOTALL)
_VALUE = re.compile(
    r"""\s*(?:"((?:[^"]|"")*)"\s*|'((?:[^']|'')*)'\s*|(?![\s"'])([^,]*))(,|\Z)""", re.DOTALL
)
_ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

ROW_FIELDS = (*LABEL_FIELDS, "started_at", "upload")
#: Each takes up to eight of the 32,766 parameters that SQLite allows a statement.
MOST_CONDITIONS = 4000
#: SQLite nests each AND or OR of a chain inside the last, and stops at a depth of 1,000.
_LONGEST_CHAIN = 64


@dataclass(frozen=True, slots=True)
class Filter:
    text: str
    key: str
    operator: str
    #: The values meant literally. An empty one stands for "missing".
    values: tuple[str, ...]
    #: The values with a star in them, each split at its stars.
    patterns: tuple[tuple[str, ...], ...] = ()

    @property
    def is_order(self) -> bool:
        return self.operator in _ORDERS

    def accepts(self, value: str) -> bool:
        """Whether a run with this value passes; "" is a run without the key."""
        if self.is_order:
            # Only values of one kind are ordered: no text is "at least 8".
            ours, bound = sort_key(self.key, value), sort_key(self.key, self.values[0])
            return ours[0] == bound[0] and _ORDERS[self.operator](ours[1], bound[1])
        listed = value in self.values or (
            value != "" and any(_matches_pattern(value, pattern) for pattern in self.patterns)
        )
        return listed != (self.operator == "!=")


def parse_filter(text: str) -> Filter:
    match = _FILTER.fullmatch(text)
    if not match or "\0" in text:
        raise bad_filter(text, "Write KEY=VALUE, KEY!=VALUE or KEY>=VALUE, such as pti=on.")
    key, sign, rest = match.groups()
    values, patterns = [], []
    position, more = 0, True
    while more:
        item = _VALUE.match(rest, position)
        if not item:
            raise bad_filter(text, "A quote is not closed, or more than a comma follows it.")
        double, single, bare, comma = item.groups()
        if bare is None:
            values.append(
                single.replace("''", "'") if double is None else double.replace('""', '"')
            )
        elif "*" in bare:
            patterns.append(tuple(bare.strip().split("*")))
        elif bare.startswith(("<", ">", "=")):
            raise bad_filter(text, "The signs are =, !=, >=, <=, > and <. Quote such a value.")
        else:
            values.append(bare.strip())
        position, more = item.end(), bool(comma)
    if sign in _ORDERS and (patterns or len(values) != 1 or not values[0]):
        raise bad_filter(text, f"{sign} takes exactly one value, without a star.")
    return Filter(text, key, "=" if sign == "==" else sign, tuple(values), tuple(patterns))


def filter_for(key: str, *values: str | None) -> str:
    """The filter that matches exactly these values, whatever is in them. None is "missing"."""
    return f"{key}={','.join(_quoted(value or '') for value in values)}"


def bad_filter(text: str, remedy: str) -> Refusal:
    return Refusal("bad-filter", f"The filter {text[:200]!r} cannot be used. {remedy}")


def _quoted(value: str) -> str:
    if re.search(r"""[,*]|^[\s"'<>=]|\s$""", value):
        return '"' + value.replace('"', '""') + '"'
    return value


def _matches_pattern(value: str, pieces: tuple[str, ...]) -> bool:
    first, *middle, last = pieces
    if not value.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = value.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return value[position:].endswith(last)


def condition_for_all(project: Project, filters: Sequence[Filter]) -> Q:
    """What a run's row must meet to pass these filters, which are all on `ROW_FIELDS`."""
    count = sum(len(one.values) if one.key == "started_at" else 1 for one in filters)
    if count > MOST_CONDITIONS:
        raise Refusal(
            "bad-filter",
            f"The filters list {count:,} times and other conditions on a run's fields, and the "
            f"limit is {MOST_CONDITIONS:,}. Give a range, such as started_at>=2026-01-31.",
        )
    return _joined([condition_for(project, one) for one in filters], Q.AND)


def condition_for(project: Project, one: Filter) -> Q:
    if one.key in LABEL_FIELDS:
        return _text_condition(project, one)
    if one.patterns or (one.key == "upload" and one.is_order):
        raise bad_filter(one.text, f"Give {one.key} whole values.")
    if one.key == "upload":
        condition = _uploads(project, one.values)
        return ~condition if one.operator == "!=" else condition
    times = [_time_condition(one, value) for value in one.values]
    if one.operator == "!=":
        # One by one, since Django lets a run without a time pass only a negation that it can see.
        return _joined([~time for time in times], Q.AND)
    return _joined(times, Q.OR)


def upload_of(project: Project, public_id: str) -> Upload:
    found = Upload.objects.filter(project=project, public_id=public_id.replace("\0", ""))
    if upload := found.only("public_id", "project", "replaced_by").first():
        return upload
    raise _unknown_upload(public_id)


def _joined(conditions: Sequence[Q], connector: str) -> Q:
    while len(conditions) > _LONGEST_CHAIN:
        # Django would take the brackets off a bare Q.
        conditions = [
            Q(ExpressionWrapper(Q(*some, _connector=connector), BooleanField()))
            for some in chunks(conditions, _LONGEST_CHAIN)
        ]
    return Q(*conditions, _connector=connector)


def _uploads(project: Project, public_ids: Sequence[str]) -> Q:
    found = Upload.objects.filter(Among(F("public_id"), public_ids), project=project)
    ids = dict(found.values_list("public_id", "pk"))
    for public_id in public_ids:
        if public_id not in ids:
            raise _unknown_upload(public_id)
    if len(ids) == 1:
        # Only then does the index give its runs in order of position.
        return Q(upload=ids[public_ids[0]])
    return Q(Among(F("upload_id"), list(ids.values())))


def _unknown_upload(public_id: str) -> Refusal:
    return Refusal(
        "unknown-upload",
        f"The project has no upload {public_id[:100]!r}. Use the id from an upload's reply.",
    )


def _text_condition(project: Project, one: Filter) -> Q:
    if one.operator == "!=" and not one.patterns:
        return ~Q(Among(F(one.key), one.values))
    if one.patterns or one.is_order:
        stored = Run.objects.filter(project=project).values_list(one.key, flat=True)
        names = stored.filter(has_short(one.key)).distinct()
        names = names.union(stored.filter(has_long(one.key)).distinct(), all=True)
        values = [name for name in names if one.accepts(name)]
    else:
        values = [value for value in one.values if value]
    condition = Q(Among(F(one.key), values))
    if all(len(value) <= LONGEST_INDEXED for value in values):
        condition &= has_short(one.key)
    return condition | Q(**{one.key: ""}) if one.accepts("") else condition


def _time_condition(one: Filter, value: str) -> Q:
    if not value:
        return Q(started_at__isnull=True)
    # A plus sign that was not escaped in a URL arrives as a space.
    written = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$", r"\1+\2", value)
    try:
        start = datetime.fromisoformat(written)
        start = start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC)
        # A date alone means all of that day.
        end = start + (timedelta(days=1) if len(value) <= 10 else timedelta(microseconds=1))
    except (ValueError, OverflowError):
        raise bad_filter(one.text, "Write times as 2026-01-31 or 2026-01-31T14:00:00Z.") from None
    return {
        ">=": Q(started_at__gte=start),
        ">": Q(started_at__gte=end),
        "<": Q(started_at__lt=start),
        "<=": Q(started_at__lt=end),
    }.get(one.operator, Q(started_at__gte=start, started_at__lt=end))
