"""An upload from request to commit: all of it or none, and once however often it is sent."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.dispatch import Signal

from runs.catalog.filters import upload_of
from runs.catalog.records import conflict_notices
from runs.ingest import corrections, matching, partial_logs, rows
from runs.ingest.delivery import Delivery, upload_slot
from runs.ingest.drafts import Draft
from runs.ingest.earlier_masking import use_earlier_keys
from runs.ingest.ledger import BucketKey, Ledger, LockNeeded, send_on_commit
from runs.ingest.matching import MatchResult
from runs.ingest.parsing import parse
from runs.jsontext import storable
from runs.models import Blob, Part, Project, Upload, sql
from runs.problems import Notice
from runs.readers.parsed import Reading

#: Sent with `project` and `receipt` once an upload is committed, even one with only duplicates.
upload_committed = Signal()

_WARNINGS_PER_CODE = 5


@dataclass(frozen=True, slots=True)
class Receipt:
    #: None for a dry run.
    upload: Upload | None
    #: Runs added or completed, and runs that were there already.
    run_count: int
    duplicate_count: int
    #: False if the project had all of it already.
    is_new: bool
    warnings: list[Notice]
    reading: Reading
    #: Every execution that was read, once each.
    drafts: Sequence[Draft]
    #: What became of each draft.
    matches: MatchResult = field(default_factory=MatchResult)


class _HostRenamed(Exception):
    """A host was renamed after the upload was read, so it is read again."""


def ingest(
    project: Project, delivery: Delivery, *, sender: str = "", dry_run: bool = False
) -> Receipt:
    """Returns after the commit. Raises `Refusal`, having stored nothing, for bad input."""
    with upload_slot(delivery):
        delivery = delivery.cleaned(settings.LIMITS)
        if replaces := delivery.option("replaces"):
            upload_of(project, replaces)
        receipt = None
        while not receipt:
            with suppress(_HostRenamed):
                receipt = _Ingestion(project, delivery, sender, dry_run).commit()
    if not dry_run:
        send_on_commit(upload_committed, project, receipt=receipt)
    return receipt


class _Ingestion:
    """A checked delivery, which is parsed once and then deduplicated and stored by `commit`."""

    def __init__(self, project: Project, delivery: Delivery, sender: str, dry_run: bool) -> None:
        self.project, self.delivery, self.sender, self.dry_run = project, delivery, sender, dry_run
        self.host_names = project.host_names
        self.read = parse(project, delivery, settings.LIMITS)
        use_earlier_keys(project, self.read.drafts)
        self.warnings = list(self.read.warnings)
        self.drafts = matching.without_repeats(self.read.drafts, self.warnings)
        positions = (draft.position for draft in self.drafts)
        self.bucket_keys = dict(zip(positions, BucketKey.of_each(self.drafts), strict=True))

    def commit(self) -> Receipt:
        if not self.delivery.option("replaces"):
            # Two requests with the same run both find it new. The second then finds it under the
            # exclusive lock. A project that was deleted meanwhile is reported there too.
            with suppress(LockNeeded, IntegrityError, Project.DoesNotExist):
                return self._transaction(only_adds=True)
        return self._transaction(only_adds=False)

    def _transaction(self, *, only_adds: bool) -> Receipt:
        project, revision, ledger = self.project, self.project.revision, Ledger(self.project)
        if only_adds and not self.dry_run:
            ledger.buckets_for(self.bucket_keys.values())
        try:
            with transaction.atomic():
                if not only_adds:
                    ledger.lock()
                elif not self.dry_run:
                    is_from_agent = len(self.drafts) == 1 and "execution" in self.drafts[0].detail
                    ledger.share(is_import=not is_from_agent)
                receipt = self._deduplicate_and_store(ledger)
                if project.host_names != self.host_names:
                    raise _HostRenamed
        except Exception:
            project.revision = revision
            raise
        return receipt

    def _deduplicate_and_store(self, ledger: Ledger) -> Receipt:
        project, replaces = self.project, self.delivery.option("replaces")
        # Again under the lock, since it may have been deleted meanwhile.
        replaced = project.uploads.get(pk=upload_of(project, replaces).pk) if replaces else None
        key = project.key_for("upload", self.delivery.digest_input(self.read.part_keys))
        earlier = [Upload.objects.get(pk=pk) for (pk,) in sql.rows_by_key(Upload, "id", [key])]
        if earlier and earlier[0].replaced_by:
            matches = MatchResult(warnings=[_superseded(earlier[0].replaced_by)])
        else:
            matches = matching.match(ledger, self.drafts, earlier[0] if earlier else None)
        added = len(matches.new) + len(matches.completed)
        duplicates = len(self.read.drafts) - added
        warnings = _summarised([*self.warnings, *matches.warnings, *_run_warnings(matches)])
        upload = None
        if not self.dry_run:
            upload = earlier[0] if earlier else self._store_upload(key, added, warnings)
            self._store_runs(ledger, upload, matches, is_resent=bool(earlier))
            self._store_declared_metrics()
            if replaced and not earlier:
                corrections.supersede(ledger, replaced, upload, matches)
            ledger.close()
        is_new = bool(added or not (earlier or (duplicates and not replaced)))
        return Receipt(
            upload, added, duplicates, is_new, warnings, self.read.reading, self.drafts, matches
        )

    def _store_upload(self, key: bytes, added: int, warnings: list[Notice]) -> Upload:
        project, delivery, reading = self.project, self.delivery, self.read.reading
        upload = Upload.objects.create(
            project=project,
            key=key,
            name=delivery.name,
            format=reading.format,
            size=len(delivery.content),
            labels=delivery.labels,
            options=delivery.options,
            meta=delivery.meta,
            sender=self.sender[:200],
            run_count=added,
            duplicate_count=len(self.read.drafts) - added,
            warnings=[warning.as_json() for warning in warnings],
            has_copies_recorded=True,
            files=storable([asdict(file) for file in reading.files]),
        )
        keys = self.read.part_keys
        parts = {**delivery.parts, "file": delivery.content}
        contents = {keys[name]: content for name, content in parts.items()}
        for (stored_key,) in sql.rows_by_key(Blob, '"key"', list(contents)):
            del contents[stored_key]
        blobs = [(key, project.pk, zlib.compress(contents[key], 3)) for key in sorted(contents)]
        sql.insert(Blob, ("key", "project_id", "compressed"), blobs, ignore_conflicts=True)
        named = [(upload.pk, name, key) for name, key in keys.items()]
        sql.insert(Part, ("upload_id", "name", "blob_id"), named)
        return upload

    def _store_runs(
        self, ledger: Ledger, upload: Upload, matches: MatchResult, is_resent: bool
    ) -> None:
        own = set(upload.runs.values_list("id", flat=True)) if is_resent else set()
        held = [(pk, upload.pk, at) for at, pk in matches.duplicates.items() if pk not in own]
        rows.record_copies([*matches.copies, *held])
        bucket_keys = [self.bucket_keys[draft.position] for draft in matches.new]
        ids = rows.insert(ledger, upload.pk, matches.new, bucket_keys)
        for run in matches.completed:
            run.upload_id = upload.pk
        for run, position in matches.filled.values():
            run.draft.note_source(upload.public_id, position)
        changed = {run.pk: run for run, _ in matches.filled.values()}
        changed |= matches.aliased | {run.pk: run for run in matches.completed}
        rows.rewrite(ledger, list(changed.values()))
        partial_logs.forget_open_logs([run.pk for run in matches.completed])
        arrived = [(ids[draft.key], draft) for draft in matches.new if draft.key in ids]
        arrived += [(run.pk, run.draft) for run in matches.completed]
        partial_logs.record_open_logs(self.project, arrived)

    def _store_declared_metrics(self) -> None:
        project, declared = self.project, self.read.reading.declared
        if not declared.items() <= project.metrics.items():
            row = Project.objects.filter(pk=project.pk)
            locked = row.select_for_update(no_key=connection.vendor == "postgresql")
            row.update(metrics={**locked.values_list("metrics", flat=True).get(), **declared})


def _run_warnings(matches: MatchResult) -> list[Notice]:
    drafts = [*matches.new, *(run.draft for run in matches.completed)]
    notices = [notice for draft in drafts for notice in draft.notices]
    for draft in drafts:
        if draft.facts and draft.labels:
            notices += conflict_notices(draft.facts, draft.labels)
    return notices


def _superseded(correction: Upload) -> Notice:
    return Notice(
        "superseded",
        f"This upload was replaced by {correction.public_id}, so its runs were not stored again. "
        f"To go back to it, send it with replaces={correction.public_id}.",
    )


def _summarised(warnings: list[Notice]) -> list[Notice]:
    """Each message once, and only the first few of each code: runs and files keep their own."""
    by_code: dict[str, dict[str, Notice]] = {}
    for warning in warnings:
        by_code.setdefault(warning.code, {}).setdefault(warning.message, warning)
    brief = []
    for code, by_message in by_code.items():
        brief += list(by_message.values())[:_WARNINGS_PER_CODE]
        if (more := len(by_message) - _WARNINGS_PER_CODE) > 0:
            brief.append(Notice(code, f"There are {more} more warnings like these."))
    return [Notice(*storable([one.code, one.message, dict(one.details)])) for one in brief]
