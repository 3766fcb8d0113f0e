"""Runs, and the buckets that hold what runs have in common."""

import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson
from django.db import models
from django.db.models import Q
from django.db.models.functions import Length
from django.db.models.lookups import GreaterThan, LessThanOrEqual

from runs.models.project import Project
from runs.models.sql import JSONField
from runs.models.upload import Upload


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
    #: Like a run's bucket, they are only deleted with the whole project, and so need no constraint.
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
    #: The project's revision when a run here was last added, removed or changed.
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


# A run's `experiment` and `batch` may be of any length, but a row of a PostgreSQL B-tree holds at
# most 2,704 bytes, so long names are indexed by project alone. Either database uses a partial
# index only for a query that repeats the index's condition.

#: In characters, of up to four bytes each.
LONGEST_INDEXED = 600


def has_short(field: str) -> Q:
    # With `> ''` instead, SQLite would scan all of the index.
    return ~Q(**{field: ""}) & Q(LessThanOrEqual(Length(field), LONGEST_INDEXED))


def has_long(field: str) -> Q:
    return Q(GreaterThan(Length(field), LONGEST_INDEXED))


def name_indexes(field: str) -> list[models.Index]:
    return [
        models.Index(fields=["project", field], condition=has_short(field), name=f"run_by_{field}"),
        models.Index(fields=["project"], condition=has_long(field), name=f"run_with_long_{field}"),
    ]


class Run(models.Model):
    """One execution, as one narrow row. Read runs through `runs.catalog`, change them through
    `runs.ingest`: their dimensions and status are their bucket's, and buckets keep counts."""

    id = models.BigAutoField(primary_key=True)
    started_at = models.DateTimeField(null=True)
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="runs", db_index=False)
    # These two are only deleted with the whole project, which the constraint on `upload` guards.
    # Checking them for each row would slow an import and protect nothing more.
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="runs", db_index=False, db_constraint=False
    )
    bucket = models.ForeignKey(
        Bucket, models.CASCADE, related_name="runs", db_index=False, db_constraint=False
    )
    #: Its place among the runs read from the upload.
    position = models.IntegerField()
    #: How many runs a summary row stands for.
    n = models.IntegerField(default=1)
    interval_count = models.IntegerField(default=0)
    #: The flags of `runs.stats.steadiness` for its interval series.
    steadiness = models.SmallIntegerField(default=0)
    #: A digest of its first interval report, by which a shorter copy of its log finds it.
    first_interval = models.BigIntegerField(null=True)
    #: The salted digest of its identity: what finds a duplicate, and, in hex, its public id.
    key = models.BinaryField(unique=True)
    #: Little-endian doubles, in the order of the bucket's metric names.
    values = models.BinaryField()
    #: A summary row's standard deviations, packed in the same way, with NaN where none was given.
    deviations = models.BinaryField(null=True)
    experiment = models.TextField(blank=True)
    batch = models.TextField(blank=True)
    repetition = models.TextField(blank=True)
    warnings = JSONField(null=True)
    #: What people did to it: `reason`, `notes`, `labels`, `detached`, and the last `by` and `at`.
    curation = JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "id"], name="run_by_project"),
            models.Index(fields=["bucket", "id"], name="run_by_bucket"),
            models.Index(fields=["upload", "position"], name="run_by_upload"),
            *name_indexes("experiment"),
            *name_indexes("batch"),
            models.Index(
                fields=["project", "started_at"],
                condition=Q(started_at__isnull=False),
                name="run_by_start",
            ),
            models.Index(
                fields=["project", "first_interval"],
                condition=Q(first_interval__isnull=False),
                name="run_by_first_interval",
            ),
        ]

    def get_absolute_url(self) -> str:
        return run_url(self.public_id)

    @property
    def public_id(self) -> str:
        return bytes(self.key).hex()


class RunDetail(models.Model):
    """What only a run's own page needs, as one compressed JSON value apart from the row.

    Its keys, each present only where there is something to say:

    - `series`, `host_series`: {"seconds": [...], name: [...]}, from the tool and from /proc
    - `histogram`, `procedures`, `queries`, `error`, `path`, `lines`: as in `ParsedRun`
    - `counters`: how far the database's status counters moved
    - `snapshot`, `client_snapshot`: the blobs that its host facts came from, in hex
    - `evidence`: {fact: sentence} for the facts that came from the database server
    - `execution`: the agent's id for it
    - `profile`: marks a run made under a profiler: `blob`, `frequency_hz`, `duration_s` and its
      operations a second, `rate`; or nothing, where the profile cannot be used
    - `sent_host`: the name that its host was sent with, where the project had renamed that
    - `filled_from`: [[upload id, position], ...] of the duplicates that added to it
    """

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="detail")
    compressed = models.BinaryField()

    @property
    def content(self) -> dict[str, Any]:
        return unpack_detail(self.compressed)


def run_url(public_id: str) -> str:
    return f"/r/{public_id}"


def pack_values(numbers: Iterable[float]) -> bytes:
    listed = tuple(numbers)
    return struct.pack(f"<{len(listed)}d", *listed)


def unpack_values(names: Sequence[str], packed: bytes | memoryview) -> dict[str, float]:
    return dict(zip(names, struct.unpack(f"<{len(names)}d", packed), strict=True))


def pack_detail(content: Mapping[str, Any]) -> bytes:
    return zlib.compress(orjson.dumps(content, option=orjson.OPT_NON_STR_KEYS), 1)


def unpack_detail(compressed: bytes | memoryview) -> dict[str, Any]:
    return orjson.loads(zlib.decompress(compressed))
