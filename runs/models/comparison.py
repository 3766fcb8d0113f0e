from typing import Literal

from django.db import models
from django.db.models import Q

from runs.models import sql
from runs.models.access import User
from runs.models.ids import new_public_id
from runs.models.project import Project

#: These columns may be large, and are read only when they are asked for.
_LARGE = ("frozen_profiles", "frozen_procedure", "switched_document")


class _Comparisons(models.Manager["Comparison"]):
    def get_queryset(self) -> models.QuerySet["Comparison"]:
        return super().get_queryset().defer(*_LARGE)

    def find(self, column: Literal["id", "public_id"], value: int | str) -> "Comparison | None":
        """With its project and without its runs. The ORM would take a third of a page's time."""
        deferred = (*_LARGE, "frozen_runs")
        rows = sql.query(
            f"SELECT {sql.columns_of(Comparison, deferred)}, {sql.columns_of(Project)} "
            "FROM runs_comparison JOIN runs_project ON runs_project.id = project_id "
            f"WHERE runs_comparison.{column} = %s",
            [value],
        )
        if not rows:
            return None
        values = iter(rows[0])
        comparison = sql.instance_from(Comparison, values, deferred)
        comparison.project = sql.instance_from(Project, values)
        return comparison


class Comparison(models.Model):
    """A question and, once computed, its frozen answer."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="comparisons")
    #: The spec as it was asked for. The document holds it with every default filled in.
    request = models.JSONField()
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    # The work, which `runs.background.dispatch` manages.
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    attempts = models.SmallIntegerField(default=0)
    queued_at = models.DateTimeField(null=True)
    #: The last sign of life from the worker that is computing it.
    claimed_at = models.DateTimeField(null=True)
    #: {"code", "message"} of a failure.
    error = models.JSONField(null=True)

    # The frozen value, written once.
    document = models.BinaryField(null=True)
    #: As `runs.compare.switched` writes it.
    switched_document = models.BinaryField(null=True)
    #: The runs' ids, values and dimensions.
    frozen_runs = models.BinaryField(null=True)
    #: A `runs.compare.procedure.Procedure`. Release 0.1.0 kept none.
    frozen_procedure = models.JSONField(null=True)
    #: As `runs.compare.profiles` writes them.
    frozen_profiles = models.BinaryField(null=True)
    #: For each of those, the places in the document's `cells` that it serves.
    profiled_cells = models.JSONField(null=True)
    finding = models.TextField(blank=True)
    #: For lists, which load no documents. Release 0.1.0 stored neither.
    headline = models.TextField(blank=True, default="")
    thumbnail = models.JSONField(null=True)
    #: A digest of the selected runs, and the project's revision when it last held.
    fingerprint = models.CharField(max_length=64, blank=True)
    revision = models.BigIntegerField(default=0)
    outdated = models.BooleanField(default=False)

    # Outside the frozen value.
    #: False for a preview, which has no permalink and is cleared away in time.
    saved = models.BooleanField(default=True)
    title = models.CharField(max_length=200, blank=True)
    notes = models.TextField(blank=True)
    #: Whether anyone with the link may see it, though its project is private.
    shared = models.BooleanField(default=False)
    #: Whether a shared link shows the profiles too.
    shares_profiles = models.BooleanField(default=False)
    #: Whether the project's lists show it. A link saved without the right to edit is not listed.
    listed = models.BooleanField(default=True)
    #: The comparison pinned last is the project's headline.
    pinned_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)

    objects = _Comparisons()

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=Q(status="pending"), name="comparison_pending"),
            models.Index(
                fields=["created_at"], condition=Q(saved=False), name="comparison_preview"
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/c/{self.public_id}"
