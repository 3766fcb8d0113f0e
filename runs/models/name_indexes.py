"""The indexes on a run's `experiment` and `batch`, which may be of any length.

A row of a PostgreSQL B-tree holds at most 2,704 bytes, so long names are indexed by project alone.
Either database uses a partial index only for a query that repeats the index's condition.
"""

from django.db.models import Index, Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan, LessThanOrEqual

#: In characters, of up to four bytes each.
LONGEST_INDEXED = 600


def has_short(field: str) -> Q:
    # With `> ''` instead, SQLite would scan all of the index.
    return ~Q(**{field: ""}) & Q(LessThanOrEqual(Length(field), LONGEST_INDEXED))


def has_long(field: str) -> Q:
    return Q(GreaterThan(Length(field), LONGEST_INDEXED))


def name_indexes(field: str) -> list[Index]:
    return [
        Index(fields=["project", field], condition=has_short(field), name=f"run_by_{field}"),
        Index(fields=["project"], condition=has_long(field), name=f"run_with_long_{field}"),
    ]
