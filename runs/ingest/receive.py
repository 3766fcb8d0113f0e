"""Storing an upload: all of it or none, and once however often it is sent."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from runs.catalog.fields import upload_of
from runs.catalog.records import conflict_notices
from runs.ingest import copies, corrections, growth, matching, merging, rows
from runs.ingest.delivery import Delivery
from runs.ingest.drafts import Draft
from runs.ingest.interpret import Interpretation, interpret
from runs.ingest.ledger import Kind, Ledger, LockNeeded
from runs.ingest.matching import Sorting
from runs.ingest.turns import turn_for
from runs.jsontext import storable
from runs.models import Blob, Part, Project, Upload, sql
from runs.problems import Notice
from runs.readers.parsed import Reading

_WARNINGS_OF_A_KIND = 5


@dataclass(frozen=True, slots=True)
class Receipt:
    #: None for a dry run.
    upload: Upload | None
    #: Runs added or completed, and runs that were there already.
    run_count: int
    duplicate_count: int
    #: False if it told the project nothing that it did not have.
    is_new: bool
    warnings: list[Notice]
    reading: Reading
    #: Every execution that was read, once each.
    drafts: Sequence[Draft]


class _HostRenamed(Exception):
    """A host was renamed after the upload was read, so it is read again."""


def ingest(
    project: Project, delivery: Delivery, *, sender: str = "", dry_run: bool = False
) -> Receipt:
    """Returns after the commit. Raises `Refusal`, having stored nothing, for bad input."""
    with turn_for(delivery):
        cleaned = delivery.cleaned(settings.LIMITS)
        while True:
            with suppress(_HostRenamed):
                return _ingest(project, cleaned, sender, dry_run)


def _ingest(project: Project, delivery: Delivery, sender: str, dry_run: bool) -> Receipt:
    replaces = delivery.option("replaces")
    if replaces:
        upload_of(project, replaces)
    host_names = project.host_names
    read = interpret(project, delivery, settings.LIMITS)
    drafts = matching.folded(read.drafts)
    kinds = dict(zip((draft.position for draft in drafts), Kind.of_each(drafts), strict=True))
    revision = project.revision

    is_import = not (len(drafts) == 1 and "execution" in drafts[0].detail)

    def attempt(only_adds: bool) -> Receipt:
        project.revision = revision
        ledger = Ledger(project)
        if only_adds and not dry_run:
            ledger.buckets_for(kinds.values())
        with transaction.atomic():
            if not only_adds:
                ledger.lock()
            elif not dry_run:
                ledger.share(is_import=is_import)
            # Again under the lock, since it may have been deleted meanwhile.
            replaced = project.uploads.get(pk=upload_of(project, replaces).pk) if replaces else None
            receipt = _Storing(ledger, delivery, read, drafts, kinds).run(sender, replaced, dry_run)
            if not dry_run:
                ledger.close()
            if project.host_names != host_names:
                project.revision = revision
                raise _HostRenamed
        return receipt

    if not replaces:
        # Two requests with the same run both find it new. The second then finds it under the lock.
        # A project that was deleted meanwhile is reported there too.
        with suppress(LockNeeded, IntegrityError, Project.DoesNotExist):
            return attempt(only_adds=True)
    return attempt(only_adds=False)


@dataclass(frozen=True, slots=True)
class _Storing:
    ledger: Ledger
    delivery: Delivery
    read: Interpretation
    drafts: list[Draft]
    kinds: dict[int, Kind]

    def run(self, sender: str, replaced: Upload | None, dry_run: bool) -> Receipt:
        key = self.ledger.project.key_for("upload", self.delivery.digest_input(self.read.part_keys))
        earlier = [Upload.objects.get(pk=pk) for (pk,) in sql.rows_by_key(Upload, "id", [key])]
        if earlier and earlier[0].replaced_by:
            sorting = Sorting(warnings=[_superseded(earlier[0].replaced_by)])
        else:
            sorting = matching.sort_drafts(self.ledger, self.drafts)
        added = len(sorting.new) + len(sorting.completed)
        duplicates = len(self.read.drafts) - added
        warnings = _brief([*self.read.warnings, *sorting.warnings, *self._run_warnings(sorting)])
        upload = None
        if not dry_run:
            upload = earlier[0] if earlier else self._new_upload(key, sender, added, warnings)
            self._write(upload, sorting, is_resent=bool(earlier))
            if replaced and not earlier:
                corrections.supersede(self.ledger, replaced, upload, sorting)
        is_new = bool(added or not (earlier or (duplicates and not replaced)))
        return Receipt(upload, added, duplicates, is_new, warnings, self.read.reading, self.drafts)

    def _run_warnings(self, sorting: Sorting) -> list[Notice]:
        drafts = [*sorting.new, *(run.draft for run in sorting.completed)]
        notices = [Notice.from_json(warning) for draft in drafts for warning in draft.warnings]
        for draft in drafts:
            if draft.facts and draft.labels:
                notices += conflict_notices(draft.facts, draft.labels)
        return notices

    def _new_upload(self, key: bytes, sender: str, added: int, warnings: list[Notice]) -> Upload:
        project, delivery, reading = self.ledger.project, self.delivery, self.read.reading
        upload = Upload(
            project=project,
            key=key,
            name=delivery.name,
            format=reading.format,
            size=len(delivery.content),
            labels=delivery.labels,
            options=delivery.options,
            meta=delivery.meta,
            sender=sender[:200],
            received_at=timezone.now(),
            run_count=added,
            duplicate_count=len(self.read.drafts) - added,
            warnings=[warning.as_json() for warning in warnings],
            has_copies_recorded=True,
            files=storable([asdict(file) for file in reading.files]),
        )
        sql.save_new(upload)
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

    def _write(self, upload: Upload, sorting: Sorting, is_resent: bool) -> None:
        own = set(upload.runs.values_list("id", flat=True)) if is_resent else set()
        held = [(pk, upload.pk, at) for at, pk in sorting.duplicates.items() if pk not in own]
        copies.record([*sorting.copies, *held])
        kinds = [self.kinds[draft.position] for draft in sorting.new]
        ids = rows.insert(self.ledger, upload.pk, sorting.new, kinds)
        for run in sorting.completed:
            run.upload_id = upload.pk
        for run, position in sorting.filled.values():
            merging.note_source(run.draft, upload.public_id, position)
        changed = {run.pk: run for run, _ in sorting.filled.values()}
        changed |= sorting.aliased | {run.pk: run for run in sorting.completed}
        rows.rewrite(self.ledger, list(changed.values()))
        growth.forget([run.pk for run in sorting.completed])
        arrived = [(ids[draft.key], draft) for draft in sorting.new if draft.key in ids]
        arrived += [(run.pk, run.draft) for run in sorting.completed]
        growth.remember(self.ledger.project, arrived)
        self._declare_metrics()

    def _declare_metrics(self) -> None:
        project, declared = self.ledger.project, self.read.reading.declared
        if not declared.items() <= project.metrics.items():
            row = Project.objects.filter(pk=project.pk)
            locked = row.select_for_update(no_key=connection.vendor == "postgresql")
            row.update(metrics={**locked.values_list("metrics", flat=True).get(), **declared})


def _superseded(correction: Upload) -> Notice:
    return Notice(
        "superseded",
        f"This upload was replaced by {correction.public_id}, so its runs were not stored again. "
        f"To go back to it, send it with replaces={correction.public_id}.",
    )


def _brief(warnings: list[Notice]) -> list[Notice]:
    """Each message once, and only the first few of each code: runs and files keep their own."""
    by_code: dict[str, dict[str, Notice]] = {}
    for warning in warnings:
        by_code.setdefault(warning.code, {}).setdefault(warning.message, warning)
    brief = []
    for code, by_message in by_code.items():
        brief += list(by_message.values())[:_WARNINGS_OF_A_KIND]
        if (more := len(by_message) - _WARNINGS_OF_A_KIND) > 0:
            brief.append(Notice(code, f"There are {more} more warnings like these."))
    return [Notice.from_json(storable(warning.as_json())) for warning in brief]
