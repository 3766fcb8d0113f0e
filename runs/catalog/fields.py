"""Filters on what is stored in a run's own row, which become SQL."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from django.db.models import BooleanField, ExpressionWrapper, F, Q

from runs.catalog.filters import Filter, bad_filter
from runs.dimensions import LABEL_FIELDS
from runs.models import Project, Run, Upload
from runs.models.name_indexes import LONGEST_INDEXED, has_long, has_short
from runs.models.sql import Among, chunks
from runs.problems import Refusal

ROW_FIELDS = (*LABEL_FIELDS, "started_at", "upload")
#: Each takes up to eight of the 32,766 parameters that SQLite allows a statement.
MOST_CONDITIONS = 4000
#: SQLite nests each AND or OR of a chain inside the last, and stops at a depth of 1,000.
_LONGEST_CHAIN = 64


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
        return _text(project, one)
    if one.patterns or (one.key == "upload" and one.is_order):
        raise bad_filter(one.text, f"Give {one.key} whole values.")
    if one.key == "upload":
        condition = _uploads(project, one.values)
        return ~condition if one.operator == "!=" else condition
    times = [_time(one, value) for value in one.values]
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


def _text(project: Project, one: Filter) -> Q:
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


def _time(one: Filter, value: str) -> Q:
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
