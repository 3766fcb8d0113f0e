"""What follows when an experiment ends or goes silent: its permalink, and a message."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from runs.analysis.wording import count
from runs.background.dispatch import WorkKind
from runs.catalog import select
from runs.compare import compute
from runs.compare.spec import check_spec
from runs.experiments.results import stated_question
from runs.models import Comparison
from runs.models.experiment import Experiment
from runs.models.snapshot import snapshot
from runs.notification import channels
from runs.notification.outbox import notify
from runs.problems import Refusal

#: How long the permalink waits for runs that are still in the agent's spool.
AWAIT_RUNS = timedelta(days=30)


class Endings(WorkKind):
    def pending(self) -> QuerySet[Any]:
        return Experiment.objects.filter(due_at__lte=timezone.now())

    def row_of(self, item: Any) -> QuerySet[Any]:
        # A report that comes meanwhile outdates this work.
        return super().row_of(item).filter(last_seen_at=item.last_seen_at)

    def perform(self, item: Experiment, row: QuerySet[Any]) -> bool:
        now, due_at, spec = timezone.now(), None, None
        if item.state == Experiment.State.FINISHED and item.question and not item.comparison:
            with snapshot(), suppress(Refusal):  # Every run failed, or they have been deleted.
                if item.has_unsent_runs and select(item.project, [item.filter]).count() < item.done:
                    waited = now - item.last_seen_at
                    pause = min(max(waited / 10, settings.RECOVER_AFTER), timedelta(minutes=10))
                    due_at = now + pause if waited < AWAIT_RUNS else None
                else:
                    check_spec(item.project, question := stated_question(item))
                    spec = question
        with transaction.atomic():
            if not row.update(due_at=due_at, claimed_at=None, attempts=0):
                return True
            if spec:
                item.comparison = Comparison.objects.create(
                    project=item.project, request=spec.as_json(), queued_at=now
                )
                item.save(update_fields=["comparison"])
            _tell(item)
        if spec and item.comparison:
            compute.start(item.comparison)
        return True

    def fail(self, row: QuerySet[Any], reason: Refusal) -> None:
        row.update(due_at=None)


def _tell(experiment: Experiment) -> None:
    state, site = experiment.state, settings.PUBLIC_URL or experiment.site
    lines = [f"{experiment.done} of {count(experiment.total, 'run')} made"]
    lines[0] += f" on {experiment.host}" * bool(experiment.host)
    lines[0] += f", of which {experiment.failed} failed." if experiment.failed else "."
    if state == Experiment.State.SILENT:
        lines.append(f"Its agent last reported at {experiment.last_seen_at:%Y-%m-%d %H:%M} UTC.")
    if experiment.reason:
        lines.append(experiment.reason)
    if experiment.permalink:
        lines.append(f"The comparison: {site}{experiment.permalink}")
    verb = "has gone" if state == Experiment.State.SILENT else "has"
    notify(
        experiment.project,
        channels.picked(experiment.project, for_experiments=True),
        f"experiment/{experiment.public_id}/{state}/{experiment.done}/{experiment.failed}",
        title=f"{experiment.project.slug}: {experiment.name[:100]} {verb} {state}",
        text="\n".join(lines),
        link=site + experiment.get_absolute_url(),
    )


ENDINGS = Endings("benchdash.end_experiment")
