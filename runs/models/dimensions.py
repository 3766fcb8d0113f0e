from django.db import models

from runs.models.project import Project


class DimensionSet(models.Model):
    """Dimensions that many runs share, stored once, addressed by content and never changed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    key = models.BinaryField(unique=True)
    facts = models.JSONField()
    labels = models.JSONField()


class Layout(models.Model):
    """What the numbers in a run's `values` are. Like a set, it is stored once and never changed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    key = models.BinaryField(unique=True)
    #: Their names, sorted and joined by spaces.
    metrics = models.TextField()


class Bucket(models.Model):
    """The runs of a project that agree in dimensions, metric names, status and exclusion.

    Filters and facets are answered from buckets, whose number does not grow with repetitions.
    To relabel or exclude a run is to move it to another bucket.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    key = models.BinaryField(unique=True)
    #: The machines and the database; and the case run on them.
    #: Like a run's bucket, they only ever go with the whole project, and so need no constraint.
    environment = models.ForeignKey(
        DimensionSet, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    case = models.ForeignKey(
        DimensionSet, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    layout = models.ForeignKey(
        Layout, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    status = models.CharField(max_length=10)
    excluded = models.BooleanField()

    run_count = models.IntegerField(default=0)
    #: The project's revision when a run here last came, went or changed.
    revision = models.BigIntegerField(default=0)
    #: The id of its newest run, or 0.
    newest = models.BigIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["project", "revision"], name="bucket_by_revision")]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(status__in=["ok", "incomplete", "failed"]),
                name="bucket_status_is_known",
            ),
            models.CheckConstraint(
                condition=models.Q(run_count__gte=0), name="bucket_count_is_not_negative"
            ),
        ]
