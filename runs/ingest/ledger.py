"""Every change to a project's runs goes through here, to keep buckets, counts and revision."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from django.db import connection, transaction
from django.db.models import Model
from django.dispatch import Signal

from runs.dimensions import is_environment
from runs.jsontext import storable
from runs.models import Bucket, DimensionSet, Layout, Project, locks, sql
from runs.models.project import raise_revision
from runs.problems import NotFound

Pairs = tuple[tuple[str, str], ...]

# A range and not MAX(id), for which PostgreSQL may walk the whole primary key backwards.
_NEWEST = """COALESCE((
    SELECT id FROM runs_run WHERE bucket_id BETWEEN runs_bucket.id AND runs_bucket.id
    ORDER BY bucket_id DESC, id DESC LIMIT 1
), 0)"""


#: Sent with `project` once any change to its runs is committed: by an upload, curation, a host's
#: rename, the deletion of an upload or a re-read.
runs_changed = Signal()


def send_on_commit(signal: Signal, project: Project, **arguments: Any) -> None:
    """Never after a rollback. A listener's exception is logged, and the other listeners run."""
    transaction.on_commit(lambda: signal.send_robust(Project, project=project, **arguments))


class BucketKey(NamedTuple):
    """What the runs of a bucket have in common, in a form that can be a dictionary's key."""

    facts: Pairs
    labels: Pairs
    #: In any order.
    metrics: tuple[str, ...]
    status: str
    excluded: bool

    @classmethod
    def of(cls, run: Any) -> "BucketKey":
        """The key of a `Draft` or of a `Group`."""
        facts, labels = tuple(run.facts.items()), tuple(run.labels.items())
        return cls(facts, labels, tuple(run.metrics), run.status, run.excluded)

    @classmethod
    def of_each(cls, runs: Iterable[Any]) -> Iterator["BucketKey"]:
        """Repetitions share one object, which takes less memory and compares at once."""
        known: dict[tuple[Any, ...], BucketKey] = {}
        for run in runs:
            if run.facts:
                yield cls.of(run)
            else:
                key = (*run.labels, *run.labels.values(), run.status, run.excluded, *run.metrics)
                yield known.get(key) or known.setdefault(key, cls.of(run))


class LockNeeded(Exception):
    """A transaction that was only to add runs must change some. Start it again with `lock`."""


class Ledger:
    """Collects a transaction's effect on the counts, and writes it at the very end.

    The project's row is locked from `close` to the commit, so revisions become visible in order
    while an agent's uploads go on beside a long import. Start the transaction with `lock` or
    `share`: `runs.models.locks` gives the order of all locks.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self._buckets: dict[BucketKey, int] = {}
        self._changes: Counter[int] = Counter()
        self._is_locked = self._is_shared = False

    def share(self, *, is_import: bool) -> None:
        """Keeps others from changing stored runs, for a transaction that only adds new ones."""
        locks.share_runs(self.project)
        if is_import:
            locks.lock_imports(self.project)
        self._is_shared = True

    def lock(self) -> None:
        """Keeps others from adding or changing runs. Call it before reading any, or writing."""
        if self._is_shared:
            raise LockNeeded
        if not self._is_locked:
            locks.lock_runs(self.project)
            locking = Project.objects.select_for_update(no_key=connection.vendor == "postgresql")
            try:
                row = locking.values_list("revision", "host_names").get(pk=self.project.pk)
            except Project.DoesNotExist:
                raise NotFound("project") from None
            self.project.revision, self.project.host_names = row
            self._is_locked = True

    def buckets_for(self, bucket_keys: Iterable[BucketKey]) -> Mapping[BucketKey, int]:
        """The id of each key's bucket, made if it is new.

        An empty bucket is invisible, so this may be called before the transaction, where it
        cannot make another upload wait.
        """
        sets: dict[bytes, tuple[str, str]] = {}
        unknown = set({id(key): key for key in bucket_keys}.values()).difference(self._buckets)
        wanted = {bucket: self._row(bucket, sets) for bucket in unknown}
        ids = _ids(Bucket, [row[0] for row in wanted.values()])
        if missing := sorted({row for row in wanted.values() if row[0] not in ids}):
            with transaction.atomic(savepoint=False):
                if not (self._is_locked or self._is_shared):
                    locks.share_runs(self.project)
                ids.update(self._create(missing, sets))
        self._buckets.update({bucket: ids[row[0]] for bucket, row in wanted.items()})
        return self._buckets

    def count(self, bucket_id: int, change: int) -> None:
        """Notes that runs came or went; with 0, that one changed where it is."""
        self._changes[bucket_id] += change

    def close(self) -> None:
        if not self._changes:
            return
        by_change = defaultdict(list)
        for bucket_id, change in self._changes.items():
            by_change[change].append(bucket_id)
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql" and self._changes.total() > 1000:
                # Foreign keys are checked at the commit by default, which is under the lock.
                cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
            raise_revision(self.project)
            for change, bucket_ids in by_change.items():
                for some in sql.chunks(bucket_ids, 10_000):
                    cursor.execute(
                        "UPDATE runs_bucket SET run_count = run_count + %s, revision = %s, "
                        f"newest = {_NEWEST} WHERE id IN ({','.join(map(str, some))})",
                        [change, self.project.revision],
                    )
        self._changes.clear()
        send_on_commit(runs_changed, self.project)

    def _row(self, bucket: BucketKey, sets: dict[bytes, tuple[str, str]]) -> tuple[Any, ...]:
        """(key, environment's key, case's key, metrics, status, excluded); fills in `sets`."""
        set_keys = []
        for facts, labels in zip(
            _environment_and_case(bucket.facts), _environment_and_case(bucket.labels), strict=True
        ):
            set_keys.append(self.project.key_for("dimensions", facts + labels))
            sets[set_keys[-1]] = (facts.decode(), labels.decode())
        rest = (" ".join(sorted(bucket.metrics)), bucket.status, bucket.excluded)
        key = self.project.key_for("bucket", b"".join(set_keys) + orjson.dumps(rest))
        return (key, *set_keys, *rest)

    def _create(
        self, rows: Sequence[tuple[Any, ...]], sets: Mapping[bytes, tuple[str, str]]
    ) -> dict[bytes, int]:
        used = {key: sets[key] for row in rows for key in row[1:3]}
        ids = self._stored(DimensionSet, ("facts", "labels"), used)
        keys = {one: self.project.key_for("layout", one.encode()) for one in {r[3] for r in rows}}
        layouts = self._stored(Layout, ("metrics",), {key: (one,) for one, key in keys.items()})
        project = self.project.pk
        buckets = [
            (project, key, ids[environment], ids[case], layouts[keys[names]], *rest, 0, 0, 0)
            for key, environment, case, names, *rest in rows
        ]
        columns = ["project_id", "key", "environment_id", "case_id", "layout_id", "status"]
        columns += ["excluded", "run_count", "newest", "revision"]
        sql.insert(Bucket, columns, buckets, ignore_conflicts=True)
        return _ids(Bucket, [row[0] for row in rows])

    def _stored(
        self, model: type[Model], columns: Sequence[str], rows: Mapping[bytes, Sequence[str]]
    ) -> dict[bytes, int]:
        """The ids of rows that are addressed by content, which are inserted where they are new."""
        ids = _ids(model, list(rows))
        # In order of key, like buckets, so that two uploads cannot wait for each other.
        if new_keys := sorted(key for key in rows if key not in ids):
            new_rows = [(self.project.pk, key, *rows[key]) for key in new_keys]
            sql.insert(model, ["project_id", "key", *columns], new_rows, ignore_conflicts=True)
            ids.update(_ids(model, new_keys))
        return ids


def _environment_and_case(pairs: Pairs) -> list[bytes]:
    """The JSON of the environment's dimensions and of the case's."""
    environment: dict[str, str] = {}
    case: dict[str, str] = {}
    for key, value in pairs:
        if value:
            half = environment if is_environment(key) else case
            half[key] = value if value.isprintable() else storable(value)
    return [orjson.dumps(half, option=orjson.OPT_SORT_KEYS) for half in (environment, case)]


def _ids(model: type[Model], keys: Sequence[bytes]) -> dict[bytes, int]:
    return dict(sql.rows_by_key(model, '"key", id', keys))
