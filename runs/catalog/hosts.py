"""A project's hosts, and how each has changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast, Coalesce

from runs.catalog.filters import filter_for
from runs.catalog.selection import select
from runs.dimensions import HOST_FACTS, sort_key
from runs.models import Project, Run
from runs.models.snapshot import snapshot
from runs.models.sql import fetch


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    run_count: int
    #: When its newest run was uploaded, and its facts in that run.
    last_reported_at: datetime
    facts: dict[str, str]


@dataclass(frozen=True, slots=True)
class Period:
    """A stretch of a host's runs, in order of time, that share its facts."""

    first_at: datetime
    last_at: datetime
    run_count: int
    facts: dict[str, str]
    #: {key: (before, after)} against the period before, for facts captured in both.
    changes: dict[str, tuple[str, str]]


@snapshot()
def hosts_of(project: Project) -> list[Host]:
    selection = select(project, ["host!="])
    counts = dict(facet.values) if (facet := selection.facet("host")) else {}
    newest = selection.newest_by("host")
    arrivals = Run.objects.filter(pk__in=newest.values()).values_list(
        "id", "bucket_id", "upload__received_at"
    )
    rows = {pk: (bucket_id, received_at) for pk, bucket_id, received_at in arrivals}
    groups = selection.groups(bucket_id for bucket_id, _ in rows.values())
    hosts = [
        Host(name, counts[name], rows[pk][1], _host_facts(groups[rows[pk][0]].dimensions))
        for name, pk in newest.items()
        if pk in rows
    ]
    return sorted(hosts, key=lambda host: sort_key("host", host.name))


@snapshot()
def periods_of(project: Project, host: str) -> list[Period]:
    """Oldest first. A run whose start is not known is placed at the time of its upload."""
    selection = select(project, [filter_for("host", host)])
    catalog = selection.catalog
    timed = selection.queryset().annotate(at=Coalesce("started_at", "upload__received_at"))
    # As text, since few of the times are needed and Django is slow to convert them on SQLite.
    rows = fetch(timed.order_by("at", "id").values_list("bucket_id", Cast("at", TextField())))
    of_run = catalog.buckets["environment"][catalog.places_of(row[0] for row in rows)]
    used, environment = np.unique(of_run, return_inverse=True)
    facts = [_host_facts(catalog.environments.sets[place].values) for place in used.tolist()]
    kind = np.unique([repr(one) for one in facts], return_inverse=True)[1][environment]
    starts = np.flatnonzero(np.diff(kind, prepend=-1)).tolist()
    periods: list[Period] = []
    before: dict[str, str] = {}
    for start, end in pairwise([*starts, len(rows)]):
        now = facts[environment[start]]
        changes = {
            key: (before[key], now[key]) for key in now if before.get(key, now[key]) != now[key]
        }
        first_at, last_at = _time(rows[start][1]), _time(rows[end - 1][1])
        periods.append(Period(first_at, last_at, end - start, now, changes))
        before = {**before, **now}
    return periods


def _time(text: str) -> datetime:
    """Both databases write it in UTC."""
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _host_facts(dimensions: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in sorted(dimensions.items())
        if key in HOST_FACTS or key.startswith("mitigation.")
    }
