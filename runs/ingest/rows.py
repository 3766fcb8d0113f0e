"""Storing: drafts written to the tables of runs, and loaded from them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from django.db import connection
from django.db.models import F

from runs import metrics
from runs.catalog import details_of
from runs.catalog.records import COLUMNS, records_from
from runs.ingest.drafts import Detail, Draft
from runs.ingest.ledger import BucketKey, Ledger
from runs.models import Alias, OpenLog, Profile, Run, RunDetail, Tombstone, sql
from runs.models.identity import Copy
from runs.models.run import pack_detail, pack_values
from runs.problems import Notice
from runs.stats.steadiness import steadiness

_WRITTEN = (
    "project_id", "key", "upload_id", "position", "bucket_id", "values", "deviations", "n",
    "started_at", "experiment", "batch", "repetition", "interval_count", "steadiness",
    "first_interval", "warnings",
)  # fmt: skip


@dataclass(slots=True)
class StoredRun:
    """A stored run, to be changed through its `draft` and written with `rewrite`."""

    pk: int
    upload_id: int
    bucket_id: int
    draft: Draft


def insert(
    ledger: Ledger,
    upload_ids: Iterable[int],
    drafts: Sequence[Draft],
    bucket_keys: Sequence[BucketKey],
) -> dict[bytes, int]:
    """Stores new runs. Returns the ids of those that have rows in other tables too, by key."""
    if not drafts:
        return {}
    buckets = _bucket_ids(ledger, bucket_keys)
    rows = _rows(ledger, drafts, upload_ids, buckets)
    richer = [draft for draft in drafts if draft.detail or draft.aliases]
    if len(drafts) == 1:
        ids = sql.insert_keyed(Run, _WRITTEN, list(rows))
    else:
        sql.insert_many(Run, _WRITTEN, rows)
        ids = dict(sql.rows_by_key(Run, '"key", id', [draft.key for draft in richer]))
    for bucket_id, added in Counter(buckets).items():
        ledger.count(bucket_id, added)
    _insert_details([(ids[draft.key], draft) for draft in richer])
    return ids


def load(ledger: Ledger, run_pks: Iterable[int]) -> dict[int, StoredRun]:
    """Those of the runs that still exist, by id, which nobody else can change until the commit."""
    pks = list(set(run_pks))
    if not pks:
        return {}
    ledger.lock()
    rows = list(Run.objects.filter(sql.Among(F("id"), pks)).values_list(*COLUMNS))
    details = details_of(pks)
    stored = {}
    for row, record in zip(rows, records_from(ledger.project, rows), strict=True):
        group = record.group
        draft = Draft(
            key=bytes.fromhex(record.id),
            position=record.position,
            status=group.status,
            facts=group.facts,
            labels=group.labels,
            fields=(record.experiment, record.batch, record.repetition),
            metrics=record.metrics,
            n=record.n,
            sd=record.sd,
            started_at=record.started_at,
            notices=[Notice.from_json(warning) for warning in record.stored_warnings],
            detail=cast(Detail, details.get(record.pk, {})),
            excluded=group.excluded,
            curation=record.curation,
        )
        stored[record.pk] = StoredRun(record.pk, row[COLUMNS.index("upload_id")], group.id, draft)
    for key, run_id, shape in aliases_of(pks):
        stored[run_id].draft.aliases |= {(key, shape)}
    return stored


def rewrite(ledger: Ledger, runs: Sequence[StoredRun]) -> None:
    if not runs:
        return
    drafts = [run.draft for run in runs]
    buckets = _bucket_ids(ledger, list(BucketKey.of_each(drafts)))
    for run, bucket_id in zip(runs, buckets, strict=True):
        ledger.count(run.bucket_id, -1)
        ledger.count(bucket_id, 1)
    written = _rows(ledger, drafts, [run.upload_id for run in runs], buckets)
    # A run's project and key never change.
    rows = [(*row[2:], run.pk) for row, run in zip(written, runs, strict=True)]
    assignments = ", ".join(f'"{column}" = %s' for column in _WRITTEN[2:])
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE runs_run SET {assignments} WHERE id = %s", rows)
    RunDetail.objects.filter(sql.Among(F("run_id"), [run.pk for run in runs])).delete()
    _insert_details([(run.pk, run.draft) for run in runs])


def move(ledger: Ledger, runs: Iterable[tuple[int, int, int, int, int]]) -> None:
    """Gives runs to other uploads. Each is (id, bucket_id, position, new upload, new position)."""
    alike: dict[tuple[int, int], list[int]] = {}
    for pk, bucket_id, position, upload_id, new_position in runs:
        alike.setdefault((upload_id, new_position - position), []).append(pk)
        ledger.count(bucket_id, 0)
    for (upload_id, shift), pks in alike.items():
        moved = Run.objects.filter(sql.Among(F("id"), pks))
        moved.update(upload=upload_id, position=F("position") + shift)


def remove(ledger: Ledger, rows: Sequence[Sequence[Any]]) -> None:
    """Deletes runs, given as `REMOVAL`, and records their keys for a re-read to leave out."""
    for some in sql.chunks(rows, 10_000):
        places = {pk: (ledger.project.pk, upload, position) for pk, _, _, upload, position in some}
        tombstones = [(key, *places[pk]) for pk, _, key, _, _ in some]
        tombstones += [(key, *places[pk]) for key, pk, _ in aliases_of(list(places))]
        columns = ("key", "project_id", "upload_id", "position")
        sql.insert(Tombstone, columns, tombstones, ignore_conflicts=True)
        for model in (Alias, Copy, OpenLog, Profile, RunDetail):
            model.objects.filter(sql.Among(F("run_id"), list(places))).delete()
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM runs_run WHERE id IN ({','.join(map(str, places))})")
        for row in some:
            ledger.count(row[1], -1)


#: The columns that `remove` takes.
REMOVAL = ("id", "bucket_id", "key", "upload_id", "position")


def _bucket_ids(ledger: Ledger, keys: Sequence[BucketKey]) -> list[int]:
    """Repetitions share one key, which is slow to hash, so each is looked up once."""
    distinct = {id(key): key for key in keys}
    found = ledger.buckets_for(distinct.values())
    ids = {place: found[key] for place, key in distinct.items()}
    return [ids[id(key)] for key in keys]


def _rows(
    ledger: Ledger, drafts: Sequence[Draft], upload_ids: Iterable[int], bucket_ids: Iterable[int]
) -> Iterator[tuple[Any, ...]]:
    """The values of `_WRITTEN`."""
    project, times = ledger.project.pk, sql.db_times([draft.started_at for draft in drafts])
    for draft, upload, bucket, time in zip(drafts, upload_ids, bucket_ids, times, strict=False):
        series, names = draft.detail.get("series"), sorted(draft.metrics)
        experiment, batch, repetition = draft.fields
        yield (
            project,
            draft.key,
            upload,
            draft.position,
            bucket,
            pack_values(map(draft.metrics.__getitem__, names)),
            pack_values([draft.sd.get(name, math.nan) for name in names]) if draft.sd else None,
            draft.n,
            time,
            experiment,
            batch,
            repetition,
            len(series["seconds"]) if series else 0,
            _steadiness(series) if series else 0,
            draft.first_interval if series else None,
            sql.db_json(draft.warnings) if draft.notices else None,
        )


def _steadiness(series: dict[str, Any]) -> int:
    # HammerDB's counter includes the ramp-up, so it trends in every healthy run.
    throughput = {name for name in series if name not in ("seconds", "tpm")}
    name = metrics.headline(throughput)
    is_rate = name and (metric := metrics.describe(name)) and metric.direction == "higher"
    return steadiness(series["seconds"], series[name]) if name and is_rate else 0


def _insert_details(runs: Sequence[tuple[int, Draft]]) -> None:
    details = [(pk, pack_detail(draft.detail)) for pk, draft in runs if draft.detail]
    sql.insert(RunDetail, ("run_id", "compressed"), details)
    aliases = [(key, pk, shape) for pk, draft in runs for key, shape in draft.aliases]
    sql.insert(Alias, ("key", "run_id", "shape"), aliases, ignore_conflicts=True)


def aliases_of(run_pks: Sequence[int]) -> Iterable[tuple[Any, int, str]]:
    found = Alias.objects.filter(sql.Among(F("run_id"), run_pks))
    return found.values_list("key", "run_id", "shape")


def record_copies(copies: Sequence[tuple[int, int, int]]) -> None:
    """Which uploads hold a run besides its own. Each is (run, upload, position)."""
    sql.insert(Copy, ("run_id", "upload_id", "position"), copies, ignore_conflicts=True)


def copies_of(run_pks: Sequence[int]) -> dict[int, dict[int, int]]:
    """By run and then by upload, the position of the copy."""
    found: dict[int, dict[int, int]] = defaultdict(dict)
    copies = Copy.objects.filter(sql.Among(F("run_id"), run_pks))
    for run_pk, upload_pk, position in copies.values_list("run_id", "upload_id", "position"):
        found[run_pk][upload_pk] = position
    return found
