import zlib
from collections.abc import Iterable

import numpy as np
from django.db import models
from numpy.typing import NDArray

from runs.models.project import Project


class Change(models.Model):
    """One act of curation: who did what, to which runs, and when. See `runs.ingest.changes`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="changes")
    #: A user's name or a token's, as text, so that the record outlives either.
    by = models.CharField(max_length=200)
    at = models.DateTimeField(auto_now_add=True)
    description = models.TextField()
    filter = models.JSONField(default=list)
    #: The public id of the run, where the change was made to just one.
    run = models.CharField(max_length=32, blank=True, db_index=True)
    #: How many runs it changed or deleted.
    run_count = models.IntegerField()
    #: The primary keys of the runs that it changed, from `pack_ids`, and the range that they span.
    run_ids = models.BinaryField(null=True)
    first_run_id = models.BigIntegerField(default=0)
    last_run_id = models.BigIntegerField(default=0)
    #: What the deleted runs were: `run_count`, and the first few `runs`, `uploads` and values of
    #: their `dimensions`.
    deleted = models.JSONField(null=True)
    #: What undoing a host's rename needs: see `runs.ingest.host_names`.
    rename = models.JSONField(null=True)

    @property
    def can_be_undone(self) -> bool:
        return bool(self.rename and not self.rename.get("undone"))

    @property
    def new_host_name(self) -> str | None:
        return self.rename["name"] if self.rename else None

    @property
    def deleted_dimensions(self) -> list[tuple[str, list[str]]]:
        return sorted(self.deleted["dimensions"].items()) if self.deleted else []

    def changed_ids(self) -> NDArray[np.int64]:
        steps = zlib.decompress(self.run_ids) if self.run_ids else b""
        return np.frombuffer(steps, "<i8").cumsum()


def pack_ids(ids: Iterable[int]) -> bytes:
    """The steps between the sorted ids, compressed, since an upload's runs have consecutive ids."""
    return zlib.compress(np.diff(sorted(ids), prepend=0).astype("<i8").tobytes())
