from django.db import models

from runs.models.project import Project
from runs.models.run import Run


class Profile(models.Model):
    """A CPU profile that someone attached to a run. The agent's are parts of their uploads."""

    #: The digest of its run and its stacks: what finds a duplicate, and, in hex, its public id.
    key = models.BinaryField(unique=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    run = models.ForeignKey(Run, models.CASCADE, related_name="profiles")
    #: Folded stacks with their times, as `runs.profiles.reading.Stacks.folded` writes them.
    compressed = models.BinaryField()
    stack_count = models.IntegerField()
    cpu_s = models.FloatField(null=True)
    duration_s = models.FloatField(null=True)
    sender = models.CharField(max_length=200, blank=True)
    received_at = models.DateTimeField(auto_now_add=True)

    @property
    def public_id(self) -> str:
        return bytes(self.key).hex()
