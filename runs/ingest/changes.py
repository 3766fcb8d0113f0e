"""The change log: writing to it, and finding one run's history in it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from django.db.models import Q

from runs.catalog.index import groups_of
from runs.dimensions import sort_key
from runs.jsontext import storable
from runs.models import Change, Project, Run, Upload
from runs.models.change import pack_ids

#: How many ids, uploads and values of each dimension the record of a deletion keeps.
_LISTED = 20
#: The captured facts by which people know a run. Labels are recorded too.
_IDENTIFYING_FACTS = ("workload", "threads", "host", "db", "db_version", "kernel")


def record_change(
    project: Project,
    by: str,
    description: str,
    *,
    changed: Collection[int] = (),
    deleted: Sequence[Sequence[Any]] = (),
    added: int = 0,
    filters: Sequence[str] = (),
    run: str = "",
    rename: dict[str, Any] | None = None,
) -> Change:
    """Call it in the transaction that makes the change, and before any upload is deleted.

    `changed` has the primary keys of the runs in whose history it belongs. `deleted` has rows that
    start with (id, bucket_id, key, upload_id). `added` counts new runs that are in neither.
    """
    return Change.objects.create(
        project=project,
        by=by[:200],
        description=storable(description),
        filter=storable(list(filters)),
        run=run,
        run_count=len(changed) + len(deleted) + added,
        run_ids=pack_ids(changed) if changed else None,
        first_run_id=min(changed, default=0),
        last_run_id=max(changed, default=0),
        deleted=_summary_of(project, deleted) if deleted else None,
        rename=rename,
    )


def history_of(run: Run, limit: int) -> list[Change]:
    """The newest changes to a run, whether it was changed alone or with others."""
    spans_it = Q(first_run_id__lte=run.pk, last_run_id__gte=run.pk)
    candidates = run.project.changes.filter(spans_it | Q(run=run.public_id)).order_by("-id")
    found = (one for one in candidates if one.run == run.public_id or run.pk in one.changed_ids())
    return list(islice(found, limit))


def _summary_of(project: Project, rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    values = defaultdict(set)
    for group in groups_of(project, {row[1] for row in rows}).values():
        for key, value in group.dimensions.items():
            if key in _IDENTIFYING_FACTS or key in group.labels:
                values[key].add(value)
    counts = Counter(row[3] for row in rows)
    uploads = Upload.objects.filter(pk__in=sorted(counts)[:_LISTED]).defer("files").order_by("id")
    return {
        "run_count": len(rows),
        "runs": [bytes(row[2]).hex() for row in rows[:_LISTED]],
        "uploads": [
            {"id": one.public_id, "name": one.title, "run_count": counts[one.pk]} for one in uploads
        ],
        "dimensions": {
            key: sorted(values[key], key=lambda value: sort_key(key, value))[:_LISTED]
            for key in sorted(values)
        },
    }
