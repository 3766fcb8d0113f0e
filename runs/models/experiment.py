"""What an agent has said of its progress. See `runs.experiments`."""

from urllib.parse import urlencode

from django.db import models
from django.utils import timezone

from runs.models.comparison import Comparison
from runs.models.ids import new_public_id
from runs.models.project import Project


class Experiment(models.Model):
    """One plan, across its stops and reboots, or one start of `run`. Several may share a name."""

    class State(models.TextChoices):
        RUNNING = "running"
        REBOOTING = "rebooting"
        #: Never stored: `state` derives it from the time.
        SILENT = "silent"
        FINISHED = "finished"
        STOPPED = "stopped"

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments", db_index=False)
    #: The digest of the agent's id for it.
    key = models.BinaryField(unique=True)
    name = models.TextField()
    #: As the agent sent it, before any rename.
    sent_host = models.TextField(blank=True)
    #: What selects its runs, or "" while that is not known.
    filter = models.TextField(blank=True)
    #: [{"title", "text"}]: its commands and scripts, without passwords.
    plan = models.JSONField(default=list)
    #: The comparison of its variants, without a filter. Empty if it has no variants.
    question = models.JSONField(default=dict)
    comparison = models.ForeignKey(Comparison, models.SET_NULL, null=True, related_name="+")
    #: The address at which the agent reached this server, for links in messages.
    site = models.TextField(blank=True)

    reported_state = models.CharField(max_length=10, default=State.RUNNING.value)
    #: `done` includes `failed`.
    done = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    total = models.IntegerField(default=0)
    current = models.TextField(blank=True)
    #: Why it stopped.
    reason = models.TextField(blank=True)
    has_unsent_runs = models.BooleanField(default=False)
    started_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    expected_end_at = models.DateTimeField(null=True)
    #: When it is silent, unless another report comes. None once it has ended.
    silent_at = models.DateTimeField(null=True)
    #: The agent's process and its count of reports, by which a late report is known.
    process = models.CharField(max_length=32, blank=True)
    sequence = models.IntegerField(default=0)

    #: When `runs.experiments.endings` is next to look at it.
    due_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0)
    queued_at = models.DateTimeField(null=True)
    claimed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "started_at"], name="experiment_by_start"),
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="experiment_due"
            ),
        ]

    def get_absolute_url(self) -> str:
        page = f"{self.project.get_absolute_url()}experiments/"
        return f"{page}?{urlencode({'id': self.public_id} if self.pk else {'name': self.name})}"

    @property
    def state(self) -> str:
        is_overdue = self.silent_at and self.silent_at <= timezone.now()
        return self.State.SILENT.value if is_overdue else self.reported_state

    @property
    def is_under_way(self) -> bool:
        return self.state in (self.State.RUNNING, self.State.REBOOTING)

    @property
    def host(self) -> str:
        """An experiment that is only known from its runs has their host, renamed already."""
        renamed = self.project.host_names if self.pk else {}
        return renamed.get(self.sent_host, self.sent_host)

    @property
    def permalink(self) -> str:
        is_kept = self.comparison and not (self.comparison.deleted_at or self.comparison.error)
        return self.comparison.get_absolute_url() if self.comparison and is_kept else ""
