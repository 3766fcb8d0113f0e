"""What lets one execution be recognised when it arrives again in another form."""

from django.db import models

from runs.models.project import Project
from runs.models.run import Run
from runs.models.sql import JSONField
from runs.models.upload import Upload


class Alias(models.Model):
    """A further identity of a run. With a `shape`, it is a result that other shapes can match."""

    id = models.BigAutoField(primary_key=True)
    key = models.BinaryField()
    run = models.ForeignKey(Run, models.CASCADE, related_name="aliases")
    shape = models.CharField(max_length=40, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "run", "shape"], name="one_alias_per_shape")
        ]


class Copy(models.Model):
    """An upload that holds a run without being the run's own: as a duplicate, shorter, or before
    a correction. When an upload is deleted, its runs are made again from these."""

    id = models.BigAutoField(primary_key=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="+")
    #: Its place among the runs read from the upload.
    position = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "upload"], name="one_copy_per_upload")
        ]


class Superseded(models.Model):
    """A run that a correction removed, which comes back if the correction is deleted."""

    id = models.BigAutoField(primary_key=True)
    #: The upload that was corrected.
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="+")
    #: The run's key, and its further identities in hex.
    key = models.BinaryField()
    aliases = JSONField(default=list)
    excluded = models.BooleanField(default=False)
    curation = JSONField(null=True)
    #: [[upload's primary key, position], ...] of its copies.
    copies = JSONField(default=list)


class OpenLog(models.Model):
    """A log that ended in the middle of a run. A later file that starts the same has grown."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    index_in_file = models.IntegerField()
    #: The digest of the file's start, up to a round length: what a longer file looks up.
    key = models.BinaryField(db_index=True)
    #: The length and digest of the file's normalised text, in UTF-8.
    length = models.BigIntegerField()
    digest = models.BinaryField()


class Tombstone(models.Model):
    """A deleted run, which re-reading its upload must not bring back."""

    key = models.BinaryField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="+")
    position = models.IntegerField()
