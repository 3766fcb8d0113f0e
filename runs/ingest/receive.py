"""An upload from request to commit: all of it or none, and once however often it is sent."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import repeat

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.dispatch import Signal

from runs.catalog.filters import upload_of
from runs.catalog.records import conflict_notices
from runs.ingest import corrections, matching, originals, partial_logs, rows
from runs.ingest.delivery import Delivery, upload_slot
from runs.ingest.drafts import Draft
from runs.ingest.earlier_masking import use_earlier_keys
from runs.ingest.ledger import BucketKey, Ledger, LockNeeded, send_on_commit
from runs.ingest.matching import MatchResult
from runs.ingest.originals import Original
from runs.ingest.parsing import parse
from runs.jsontext import storable
from runs.models import Alias, Blob, Project, Upload, sql, writes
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
        return Ingestion(project, delivery, sender, dry_run).receipt()


class Ingestion:
    """A checked delivery, which is parsed once and then deduplicated and stored by `receipt`."""

    def __init__(self, project: Project, delivery: Delivery, sender: str, dry_run: bool) -> None:
        self.project, self.sender, self.dry_run = project, sender, dry_run
        self.delivery = delivery.cleaned(settings.LIMITS)
        if replaces := self.delivery.option("replaces"):
            upload_of(project, replaces)
        self._parse()

    def _parse(self) -> None:
        project = self.project
        self.host_names = project.host_names
        self.read = parse(project, self.delivery, settings.LIMITS)
        self.key = project.key_for("upload", self.delivery.digest_input(self.read.part_keys))
        use_earlier_keys(project, self.read.drafts)
        self.warnings = list(self.read.warnings)
        self.drafts = matching.without_repeats(self.read.drafts, self.warnings)
        positions = (draft.position for draft in self.drafts)
        self.bucket_keys = dict(zip(positions, BucketKey.of_each(self.drafts), strict=True))

    @property
    def is_one_execution(self) -> bool:
        """Whether it only adds one run from an agent, which nothing but its key can match."""
        drafts = self.read.drafts
        is_plain = not (self.dry_run or self.delivery.option("replaces"))
        is_plain &= not self.read.reading.declared and len(drafts) == 1
        return is_plain and "execution" in drafts[0].detail and not drafts[0].shapes

    def receipt(self) -> Receipt:
        if self.is_one_execution and (receipts := store_if_new([self])):
            return receipts[0]
        while True:
            try:
                receipt = self._commit()
                break
            except _HostRenamed:
                self._parse()
        if not self.dry_run:
            send_on_commit(upload_committed, self.project, receipt=receipt)
        return receipt

    def _commit(self) -> Receipt:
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
        found = sql.rows_by_key(Upload, "id", [self.key])
        earlier = next((Upload.objects.get(pk=pk) for (pk,) in found), None)
        if earlier and earlier.replaced_by:
            matches = MatchResult(warnings=[_superseded(earlier.replaced_by)])
        else:
            matches = matching.match(ledger, self.drafts, earlier)
        receipt = self.outcome(matches, is_resent=bool(earlier))
        if self.dry_run:
            return receipt
        upload = earlier or self._store_original(receipt)
        self._store_runs(ledger, upload, matches, is_resent=bool(earlier))
        self._store_declared_metrics()
        if replaced and not earlier:
            corrections.supersede(ledger, replaced, upload, matches)
        ledger.close()
        return replace(receipt, upload=upload)

    def outcome(self, matches: MatchResult, is_resent: bool = False) -> Receipt:
        """The receipt, without its upload."""
        added = len(matches.new) + len(matches.completed)
        duplicates = len(self.read.drafts) - added
        warnings = _summarised([*self.warnings, *matches.warnings, *_run_warnings(matches)])
        is_known = is_resent or (duplicates and not self.delivery.option("replaces"))
        is_new = bool(added or not is_known)
        return Receipt(
            None, added, duplicates, is_new, warnings, self.read.reading, self.drafts, matches
        )

    def original(self, receipt: Receipt) -> Original:
        delivery, reading = self.delivery, self.read.reading
        upload = Upload(
            project=self.project,
            key=self.key,
            name=delivery.name,
            format=reading.format,
            size=len(delivery.content),
            labels=delivery.labels,
            options=delivery.options,
            meta=delivery.meta,
            sender=self.sender[:200],
            run_count=receipt.run_count,
            duplicate_count=receipt.duplicate_count,
            warnings=[warning.as_json() for warning in receipt.warnings],
            has_copies_recorded=True,
            files=storable([asdict(file) for file in reading.files]),
        )
        parts = {**delivery.parts, "file": delivery.content}
        return Original(
            upload, {name: (key, parts[name]) for name, key in self.read.part_keys.items()}
        )

    def _store_original(self, receipt: Receipt) -> Upload:
        original = self.original(receipt)
        originals.store([original], sql.stored_keys({Blob: list(self.read.part_keys.values())}))
        return original.upload

    def _store_runs(
        self, ledger: Ledger, upload: Upload, matches: MatchResult, is_resent: bool
    ) -> None:
        own = set(upload.runs.values_list("id", flat=True)) if is_resent else set()
        held = [(pk, upload.pk, at) for at, pk in matches.duplicates.items() if pk not in own]
        rows.record_copies([*matches.copies, *held])
        bucket_keys = [self.bucket_keys[draft.position] for draft in matches.new]
        ids = rows.insert(ledger, repeat(upload.pk), matches.new, bucket_keys)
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


def store_if_new(ingestions: Sequence[Ingestion]) -> list[Receipt]:
    """Stores agents' executions with few statements; or none, if any is not simply new."""
    project = ingestions[0].project
    drafts = [one.drafts[0] for one in ingestions]
    bucket_keys = [key for one in ingestions for key in one.bucket_keys.values()]
    upload_keys, run_keys = [one.key for one in ingestions], [draft.key for draft in drafts]
    blob_keys = list({key for one in ingestions for key in one.read.part_keys.values()})
    receipts = [one.outcome(MatchResult(new=one.drafts)) for one in ingestions]
    received = list(map(Ingestion.original, ingestions, receipts))
    ledger, revision = Ledger(project), project.revision
    try:
        ledger.buckets_for(bucket_keys)
        with writes.in_turn(), transaction.atomic(), writes.combined():
            ledger.share(is_import=len(ingestions) > 1)
            # The unique index finds a run that came in another upload, which is rare.
            stored = sql.stored_keys({Upload: upload_keys, Alias: run_keys, Blob: blob_keys})
            if not stored.issubset(blob_keys):
                return []
            originals.store(received, stored)
            rows.insert(ledger, [one.upload.pk for one in received], drafts, bucket_keys)
            ledger.close()
            if any(one.host_names != project.host_names for one in ingestions):
                raise _HostRenamed
    except (IntegrityError, Project.DoesNotExist, _HostRenamed):
        project.revision = revision
        return []
    receipts = [
        replace(receipt, upload=one.upload) for receipt, one in zip(receipts, received, strict=True)
    ]
    for receipt in receipts:
        send_on_commit(upload_committed, project, receipt=receipt)
    return receipts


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
