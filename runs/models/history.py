from django.db import models

from runs.models.project import Project


class HistoryJob(models.Model):
    """A history that was asked for and, once computed, its answer. It is kept for a short time."""

    #: A digest of the question and of the state of the project's runs.
    key = models.CharField(max_length=20, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    request = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    # The work, which `runs.background.dispatch` manages.
    attempts = models.SmallIntegerField(default=0)
    queued_at = models.DateTimeField(null=True)
    claimed_at = models.DateTimeField(null=True)
    is_finished = models.BooleanField(default=False)
    #: {"code", "message"} of a failure.
    error = models.JSONField(null=True)
    #: As `runs.history.jobs` writes it.
    document = models.BinaryField(null=True)
