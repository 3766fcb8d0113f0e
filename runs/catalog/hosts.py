"""A project's hosts, and how each has changed."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models.functions import Coalesce

from runs.catalog.filters import filter_for
from runs.catalog.selection import select
from runs.dimensions import HOST_FACTS, sort_key
from runs.models import Project, Run
from runs.models.snapshot import snapshot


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
    facts = {pk: _host_facts(group.dimensions) for pk, group in selection.groups().items()}
    timed = selection.queryset().annotate(at=Coalesce("started_at", "upload__received_at"))
    stretches: list[list[tuple[datetime, int]]] = []
    for row in timed.order_by("at", "id").values_list("at", "bucket_id"):
        if not stretches or facts[stretches[-1][0][1]] != facts[row[1]]:
            stretches.append([])
        stretches[-1].append(row)
    periods: list[Period] = []
    before: dict[str, str] = {}
    for rows in stretches:
        now = facts[rows[0][1]]
        changes = {
            key: (before[key], now[key]) for key in now if before.get(key, now[key]) != now[key]
        }
        periods.append(Period(rows[0][0], rows[-1][0], len(rows), now, changes))
        before = {**before, **now}
    return periods


def _host_facts(dimensions: dict[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in sorted(dimensions.items())
        if key in HOST_FACTS or key.startswith("mitigation.")
    }
