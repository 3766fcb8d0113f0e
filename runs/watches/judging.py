"""Judging as background work. A watch is pending while its project's revision is not its own."""

from contextlib import nullcontext
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.dispatch import receiver
from django.utils import timezone

from runs.background.dispatch import WorkKind, slot_for_long_work
from runs.compare import compute
from runs.ingest import runs_changed
from runs.models import Project
from runs.models.project import has_reached
from runs.models.snapshot import snapshot
from runs.models.watch import Watch
from runs.problems import Refusal
from runs.watches import alerts, messages
from runs.watches.progress import judge_all, judge_new
from runs.watches.reading import selection_of

_PROJECT = Project.objects.filter(pk=OuterRef("project"))


class Judging(WorkKind):
    remedy = "If it ran out of memory, watch fewer runs, as with started_at>=DATE."

    def pending(self) -> QuerySet[Any]:
        # No join, with which PostgreSQL would let two workers claim the same row.
        is_current = Exists(_PROJECT.filter(revision=OuterRef("revision")))
        return Watch.objects.filter(Q(due_at__lte=timezone.now()) | ~is_current)

    def row_of(self, item: Watch) -> QuerySet[Any]:
        return Watch.objects.filter(
            public_id=item.public_id, edition=item.edition, revision=item.revision
        )

    def perform(self, item: Watch, row: QuerySet[Any]) -> bool:
        with snapshot():
            item.project = Project.objects.get(pk=item.project_id)
            if not (outcome := judge_new(item)):
                is_long = selection_of(item).at_most() > compute.LONG_FROM_RUNS
                with slot_for_long_work() if is_long else nullcontext(True) as has_slot:
                    if not has_slot:
                        return False
                    outcome = judge_all(item)
        now = timezone.now()
        is_ahead = outcome.overdue_at is not None and outcome.overdue_at > now
        times = [outcome.quiet_at, outcome.overdue_at if is_ahead else None]
        columns = {
            "revision": outcome.revision,
            "progress": outcome.progress and outcome.progress.pack(),
            "summary": outcome.summary,
            "overdue_at": outcome.overdue_at,
            "due_at": min(filter(None, times), default=None),
            "error": "",
        }
        with transaction.atomic():
            still_true = row.filter(has_reached(outcome.revision))
            if not still_true.update(**columns, claimed_at=None, queued_at=None, attempts=0):
                return False
            for name, value in columns.items():
                setattr(item, name, value)
            for comparison in alerts.reconcile(item, outcome):
                transaction.on_commit(partial(compute.start, comparison))
            messages.announce_health(item, outcome)
        self.start(item.pk)  # For runs that came meanwhile.
        return True

    def fail(self, row: QuerySet[Any], reason: Refusal) -> None:
        row.update(
            error=reason.message, revision=Subquery(_PROJECT.values("revision")), progress=None,
            due_at=None, claimed_at=None, queued_at=None, attempts=0,
        )  # fmt: skip

    def start(self, pk: int) -> None:
        """Queues it if it is pending, unless a message is on its way."""
        if self.pending().filter(pk=pk, queued_at=None).update(queued_at=timezone.now()):
            if settings.COMPARE_INLINE:
                self.work_on(pk)
            else:
                self.queue(pk)


JUDGING = Judging("benchdash.judge_watch")


@receiver(runs_changed)
def start_watches(project: Project, **_: Any) -> None:
    """Only for promptness: recovery finds a pending watch without it."""
    with connection.cursor() as cursor:
        # Every upload pays for this query, and the ORM takes several times as long over it.
        cursor.execute(
            "SELECT id FROM runs_watch WHERE project_id = %s AND queued_at IS NULL", [project.pk]
        )
        waiting = cursor.fetchall()
    for (pk,) in waiting:
        JUDGING.start(pk)
