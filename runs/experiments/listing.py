"""A project's experiments: those that agents report, and those known only from their runs.

The latter are unsaved `Experiment`s, so they follow every edit and deletion of runs.
"""

import heapq
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db.models import Count, F, Max, Min, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from runs.catalog import filter_for, select
from runs.models import Project, Run
from runs.models.experiment import Experiment
from runs.models.run import has_long, has_short
from runs.models.snapshot import snapshot
from runs.models.sql import Among
from runs.problems import NotFound

#: For so long a silent experiment stays among the active ones.
_SILENCE_SHOWN = timedelta(days=1)


@snapshot()
def page_of(project: Project, limit: int, offset: int) -> tuple[list[Experiment], int | None]:
    """Newest first, with the offset of the next page."""
    wanted = min(offset + limit + 1, 2**31)
    taken = set(Experiment.objects.filter(project=project).values_list("name", flat=True))
    named = select(project).field_facet("experiment", wanted + len(taken)).values
    merged = heapq.merge(
        _reported(project).defer("plan")[:wanted],
        _from_runs(project, [name for name, _ in named if name not in taken][:wanted]),
        key=lambda one: one.started_at if one.pk else one.last_seen_at,
        reverse=True,
    )
    rows = list(islice(merged, min(offset, wanted), wanted))
    return rows[:limit], offset + limit if len(rows) > limit else None


def active(project: Project, host: str = "") -> list[Experiment]:
    """Those that are under way, or have lately gone silent."""
    found = _reported(project).filter(silent_at__gt=timezone.now() - _SILENCE_SHOWN).defer("plan")
    return [one for one in found if host in ("", one.host)]


@snapshot()
def find(project: Project, public_id: str, name: str) -> Experiment:
    """By its id, or else the newest of that name."""
    lookup = {"public_id": public_id} if public_id else {"name": name}
    found = list(_reported(project).filter(**lookup)[:1]) or _from_runs(project, [name])
    if not found:
        raise NotFound("experiment")
    return found[0]


def api_document(experiment: Experiment, site: str) -> dict[str, Any]:
    is_under_way = experiment.is_under_way
    return {
        "name": experiment.name,
        "url": site + experiment.get_absolute_url(),
        "host": experiment.host or None,
        "state": experiment.state,
        "reported": bool(experiment.pk),
        "done": experiment.done,
        "failed": experiment.failed,
        "total": experiment.total,
        "current": experiment.current or None,
        "reason": experiment.reason or None,
        "started_at": experiment.started_at,
        "last_seen_at": experiment.last_seen_at,
        "expected_end_at": experiment.expected_end_at if is_under_way else None,
        "comparison": site + experiment.permalink if experiment.permalink else None,
    }


def _reported(project: Project) -> QuerySet[Experiment]:
    found = Experiment.objects.filter(project=project).select_related("project", "comparison")
    found = found.defer("comparison__document", "comparison__frozen_runs")
    return found.order_by("-started_at", "-pk")


def _from_runs(project: Project, names: Sequence[str]) -> list[Experiment]:
    """In the order of `names`, leaving out any that has no runs."""
    rows = [
        row
        for is_in_index in (has_short, has_long)
        for row in Run.objects.filter(
            is_in_index("experiment"), Among(F("experiment"), names), project=project
        )
        .values_list("experiment", "bucket_id")
        .annotate(
            runs=Count("id"),
            first=Min(Coalesce("started_at", "upload__received_at")),
            last=Max("upload__received_at"),
        )
        .order_by("last")
    ]
    groups = select(project).groups(row[1] for row in rows)
    found: dict[str, Experiment] = {}
    for name, bucket_id, runs, first, last in rows:
        if name not in found:
            found[name] = Experiment(
                project=project,
                name=name,
                filter=filter_for("experiment", name),
                reported_state=Experiment.State.FINISHED.value,
                started_at=first,
            )
        one, group = found[name], groups[bucket_id]
        one.done = one.total = one.done + runs
        one.failed += runs * (group.status == "failed")
        one.started_at, one.last_seen_at = min(one.started_at, first), last
        one.sent_host = group.dimensions.get("host", one.sent_host)
    return [found[name] for name in names if name in found]
