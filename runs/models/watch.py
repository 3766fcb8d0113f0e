"""Watches and their alerts. See `runs.watches`."""

from django.db import models
from django.utils import timezone

from runs.models.comparison import Comparison
from runs.models.ids import new_public_id
from runs.models.project import Project
from runs.models.sql import JSONField


class Watch(models.Model):
    """Which runs to judge build by build, whom to tell, and how far the judging has got."""

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="watches", db_index=False)
    name = models.CharField(max_length=64)
    filter = models.JSONField(default=list)
    #: Left empty, these three are chosen from the runs.
    over = models.TextField(blank=True)
    metric = models.JSONField(default=list)
    split = models.JSONField(default=list)
    margin = models.FloatField(default=0.02)
    #: A build that lacks cells is finished once no run has come for so long.
    quiet_s = models.FloatField(default=7200.0)
    channels = models.JSONField(default=list)
    #: The events that are sent to the channels.
    notify = models.JSONField(default=list)
    #: The address at which its maker reached this server, for links in messages.
    site = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    #: Nothing is sent about what the runs up to this id show: they were there before it.
    silent_through = models.BigIntegerField(default=0)
    #: Rises with each edit, which outdates any judging that is under way.
    edition = models.IntegerField(default=0)

    #: The project's revision when it was last judged.
    revision = models.BigIntegerField(default=0)
    #: A `runs.watches.progress.Progress`. Without one, all builds are judged again.
    progress = models.BinaryField(null=True)
    #: What the pages and the API say of its builds: see `runs.watches.progress.Summary`.
    summary = JSONField(default=dict)
    overdue_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    #: When it is to be judged even if no run changes.
    due_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0)
    queued_at = models.DateTimeField(null=True)
    claimed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="watch_name_is_unique")
        ]

    def get_absolute_url(self) -> str:
        return f"{self.project.get_absolute_url()}watches/{self.name}/"

    @property
    def is_pending(self) -> bool:
        is_due = self.due_at is not None and self.due_at <= timezone.now()
        return is_due or self.revision != self.project.revision

    @property
    def health(self) -> str:
        if self.error:
            return "error"
        if self.summary.get("failed_runs") or self.summary.get("missing_cells"):
            return "failing"
        if self.overdue_at and self.overdue_at <= timezone.now() and not self.project.demo:
            return "overdue"
        return "ok" if self.summary.get("is_testable") else "learning"


class Alert(models.Model):
    """The cells that moved one way at one build. Judging writes all but its triage."""

    class Triage(models.TextChoices):
        OPEN = "open"
        EXPECTED = "expected"
        FIXED = "fixed"
        FALSE_ALARM = "false-alarm"

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="alerts")
    watch = models.ForeignKey(Watch, models.CASCADE, related_name="alerts")
    created_at = models.DateTimeField(auto_now_add=True)
    kind = models.CharField(max_length=5)
    at = models.TextField()
    previous = models.TextField()
    direction = models.CharField(max_length=6)
    state = models.CharField(max_length=9)
    #: The rest of its `runs.analysis.level_change.Finding`.
    detail = JSONField(default=dict)
    #: The runs, as they are now, no longer show it. It is then `cleared`.
    is_withdrawn = models.BooleanField(default=False)
    #: Its states that have had their message, or were not to have one.
    announced = models.JSONField(default=list)
    comparison = models.ForeignKey(Comparison, models.SET_NULL, null=True, related_name="+")

    triage = models.CharField(max_length=11, default=Triage.OPEN.value)
    note = models.TextField(blank=True)
    link = models.TextField(blank=True)

    def get_absolute_url(self) -> str:
        return f"/a/{self.public_id}"

    @property
    def permalink(self) -> str:
        is_kept = self.comparison and not (self.comparison.deleted_at or self.comparison.error)
        return self.comparison.get_absolute_url() if self.comparison and is_kept else ""
