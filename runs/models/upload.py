import zlib

from django.db import models

from runs.models.ids import new_public_id
from runs.models.project import Project
from runs.models.sql import JSONField


class Blob(models.Model):
    """Raw bytes, less any passwords. Equal bytes are stored once in a project."""

    key = models.BinaryField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    compressed = models.BinaryField()

    @property
    def content(self) -> bytes:
        return zlib.decompress(self.compressed)


class Upload(models.Model):
    """What one request brought. It holds zero or more runs."""

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads", db_index=False)
    #: The digest of everything sent, which makes a retry the same upload.
    key = models.BinaryField(unique=True)
    name = models.TextField(blank=True)
    format = models.CharField(max_length=20)
    size = models.BigIntegerField()
    labels = JSONField(default=dict)
    #: The query parameters that say how to read it, and the agent's account of the execution.
    options = JSONField(default=dict)
    meta = JSONField(default=dict)
    sender = models.CharField(max_length=200, blank=True)
    received_at = models.DateTimeField(auto_now_add=True)

    #: What it added when it arrived.
    run_count = models.IntegerField(default=0)
    duplicate_count = models.IntegerField(default=0)
    warnings = JSONField(default=list)
    files = JSONField(default=list)
    replaced_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    #: False for an upload stored by 0.1.0, until `runs.ingest.undo` has read it again.
    has_copies_recorded = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["project", "id"], name="upload_by_project"),
            models.Index(
                fields=["project"],
                condition=models.Q(has_copies_recorded=False),
                name="upload_without_copies",
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/u/{self.public_id}"

    @property
    def title(self) -> str:
        """An agent gives every file the same name, so what it measured stands in."""
        if not (command := self.meta.get("command")):
            return self.name or f"{self.format} upload"
        labels = {**(self.meta.get("labels") or {}), **self.labels}
        words = [word.rpartition("/")[2] for word in command if not word.startswith("-")][:2]
        if workload := labels.pop("workload", None):
            words = [workload]
        if variant := labels.pop("variant", None):
            words.append(variant)
        if threads := self.meta.get("threads"):
            # Before the labels, since lists cut a long title short.
            labels = {"threads": threads, **labels}
        return " ".join(map(str, [*words, *(f"{key}={value}" for key, value in labels.items())]))


class Part(models.Model):
    """One named piece of an upload: `file`, `snapshot`, `db`, or any other that was sent."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts", db_index=False)
    name = models.CharField(max_length=200)
    blob = models.ForeignKey(Blob, models.RESTRICT, related_name="parts")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "name"], name="one_part_per_name")]
