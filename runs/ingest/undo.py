"""Deleting an upload, which leaves the runs as if it had never been sent.

A run that other uploads hold is made again from those, in the order in which they came. It keeps
its id and what people did to it. Only uploads that share a run with the deleted one are read.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction
from django.db.models import Count, F, Q

from runs.ingest import matching, partial_logs, rows
from runs.ingest.changes import record_change
from runs.ingest.corrections import Reversal
from runs.ingest.drafts import Draft, without
from runs.ingest.ledger import Ledger
from runs.ingest.rows import StoredRun
from runs.models import Alias, Blob, Project, Upload, sql
from runs.models.identity import Copy, Superseded
from runs.problems import NotFound


@dataclass(frozen=True, slots=True)
class Undone:
    #: Runs that no other upload holds.
    deleted: int
    #: Runs that move to another upload, or lose what this one added to them.
    changed: int
    #: Runs that come back, because this upload had replaced theirs.
    restored: int


@dataclass(slots=True)
class _UndoPlan:
    reversal: Reversal
    #: As `rows.REMOVAL`.
    deleted: list[tuple[Any, ...]] = field(default_factory=list)
    #: Runs whose content changes.
    rewritten: list[StoredRun] = field(default_factory=list)
    #: Runs that only change their upload, as `rows.move` takes them.
    moved: list[tuple[int, int, int, int, int]] = field(default_factory=list)
    #: The ids of the runs whose content or upload changes.
    changed: list[int] = field(default_factory=list)
    #: (run, upload, position) of where changed runs were, in uploads that stay.
    left: list[tuple[int, int, int]] = field(default_factory=list)


def undo_upload(upload: Upload, by: str, *, dry_run: bool = False) -> Undone:
    """Deletes the upload, those of its raw bytes that no other has, and its effect on runs."""
    project = upload.project
    _record_copies_of_0_1(project)
    with transaction.atomic():
        ledger = Ledger(project)
        ledger.lock()
        if not (current := Upload.objects.filter(pk=upload.pk).first()):
            raise NotFound("upload")
        plan = _plan(ledger, current)
        undone = Undone(len(plan.deleted), len(plan.changed), len(plan.reversal.restored))
        if not dry_run:
            record_change(
                project,
                by,
                f"Deleted the upload {current.title} ({current.public_id})",
                changed=plan.changed,
                deleted=plan.deleted,
                added=undone.restored,
            )
            _write(ledger, current, plan)
            ledger.close()
    return undone


def _plan(ledger: Ledger, upload: Upload) -> _UndoPlan:
    plan = _UndoPlan(Reversal.of(ledger, upload))
    own = list(upload.runs.values_list(*rows.REMOVAL))
    copied = Copy.objects.filter(upload=upload)
    if upload.format == "table":
        # A row that comes again adds nothing to its run.
        copied = copied.filter(run__upload__gt=upload.pk)
    pks = list({*(row[0] for row in own), *copied.values_list("run_id", flat=True)})
    held, affected = rows.copies_of(pks), set(pks)
    for pk, holder, position in plan.reversal.held:
        if pk in affected:
            held[pk][holder] = position
    for holders in held.values():
        holders.pop(upload.pk, None)
    others = list({holder for holders in held.values() for holder in holders})
    standing = Upload.objects.filter(sql.Among(F("id"), others), replaced_by=None)
    live = {*standing.values_list("id", flat=True), *plan.reversal.reinstated}
    plan.deleted = [row for row in own if live.isdisjoint(held.get(row[0], ()))]

    staying = rows.load(ledger, affected.difference(row[0] for row in plan.deleted))
    runs = [run for _, run in sorted(staying.items()) if _may_depend_on(run, upload)]
    for run in runs:
        if run.upload_id != upload.pk:
            held[run.pk][run.upload_id] = run.draft.position
            live.add(run.upload_id)
    remade = _remade(ledger, runs, held)
    for run in runs:
        _add_to_plan(plan, run, remade.get(run.pk), upload, held[run.pk], live)
    return plan


def _may_depend_on(run: StoredRun, upload: Upload) -> bool:
    """False where the upload came later as a duplicate, and added nothing."""
    sources = [public_id for public_id, _ in run.draft.detail.get("filled_from", ())]
    return upload.pk <= run.upload_id or upload.public_id in sources


def _add_to_plan(
    plan: _UndoPlan,
    run: StoredRun,
    remade: StoredRun | None,
    upload: Upload,
    holders: Mapping[int, int],
    live: Collection[int],
) -> None:
    # What today's readers cannot find again is kept as it is.
    new = remade or replace(run, draft=replace(run.draft))
    if new.upload_id not in live:
        standing = [holder for holder in holders if holder in live]
        new.upload_id = run.upload_id if run.upload_id in standing else min(standing)
        new.draft.position = holders[new.upload_id]
    has_moved = new.upload_id != run.upload_id
    if has_moved and run.upload_id != upload.pk:
        plan.left.append((run.pk, run.upload_id, run.draft.position))
    differs = _visible(new.draft) != _visible(run.draft)
    if differs or new.draft.detail or run.draft.detail:
        plan.rewritten.append(new)
    elif has_moved:
        place = (new.upload_id, new.draft.position)
        plan.moved.append((run.pk, run.bucket_id, run.draft.position, *place))
    if differs or has_moved:
        plan.changed.append(run.pk)


def _visible(run: Draft) -> Any:
    detail = without(run.detail, "filled_from", "sent_host")
    return replace(run, detail=detail).content_as_json()


def _remade(
    ledger: Ledger, runs: list[StoredRun], held: Mapping[int, Mapping[int, int]]
) -> dict[int, StoredRun]:
    """By id, the runs as their holders give them. The holders are read one at a time."""
    by_upload = defaultdict(list)
    for run in runs:
        for holder, position in held[run.pk].items():
            by_upload[holder].append((run, position))
    remade: dict[int, StoredRun] = {}
    for holder, wanted in sorted(by_upload.items()):
        upload = Upload.objects.get(pk=holder)
        for run, draft in _found_in(ledger.project, upload, wanted):
            if run.pk in remade:
                _merge(remade[run.pk], draft, upload)
            else:
                remade[run.pk] = replace(run, upload_id=holder, draft=draft.as_run(run.draft))
                remade[run.pk].draft.apply_curation()
    return remade


def _found_in(
    project: Project, upload: Upload, wanted: list[tuple[StoredRun, int]]
) -> list[tuple[StoredRun, Draft]]:
    """The upload's draft of each (run, position). The rest of the upload is freed on return."""
    drafts = matching.runs_in(project, upload)
    by_key = {draft.key: draft for draft in drafts}
    by_position = {draft.position: draft for draft in drafts}
    found = []
    for run, position in wanted:
        keys = [run.draft.key, *sorted(key for key, shape in run.draft.aliases if not shape)]
        same = [by_key[key] for key in keys if key in by_key]
        if draft := max(same, key=_length, default=by_position.get(position)):
            found.append((run, partial_logs.without_file_text(project, draft)))
    return found


def _length(draft: Draft) -> int:
    return len(draft.parsed.identity) if draft.parsed else 0


def _merge(run: StoredRun, draft: Draft, upload: Upload) -> None:
    if _is_longer(draft, run.draft):
        run.draft.complete(draft)
        run.upload_id = upload.pk
    elif run.draft.fill(draft):
        run.draft.note_source(upload.public_id, draft.position)


def _is_longer(draft: Draft, run: Draft) -> bool:
    if "execution" in draft.detail:
        return draft.goes_further(run)
    if "execution" in run.detail or not (draft.parsed and run.parsed and run.parsed.is_open):
        return False
    return draft.parsed.shape == run.parsed.shape and _length(draft) > _length(run)


def _write(ledger: Ledger, upload: Upload, plan: _UndoPlan) -> None:
    rows.remove(ledger, plan.deleted)
    rows.move(ledger, plan.moved)
    rows.record_copies(plan.left)
    read_again = [run for run in plan.rewritten if run.draft.parsed]
    pks = [run.pk for run in read_again]
    Alias.objects.filter(sql.Among(F("run_id"), pks)).delete()
    rows.rewrite(ledger, plan.rewritten)
    partial_logs.forget_open_logs(pks)
    partial_logs.record_open_logs(ledger.project, [(run.pk, run.draft) for run in read_again])
    plan.reversal.write(ledger)
    blobs = list(upload.parts.values_list("blob", flat=True))
    upload.delete()
    Blob.objects.filter(key__in=blobs, parts__isnull=True).only("key").delete()


def _record_copies_of_0_1(project: Project) -> None:
    """Release 0.1.0 recorded no copies, so its uploads that can hold any are read, once for all.

    Each has a transaction of its own, so that uploads go on and an interruption loses nothing.
    """
    unrecorded = project.uploads.filter(has_copies_recorded=False)
    if not unrecorded.exists():
        return
    lost_runs = Q(owned__lt=F("run_count")) | Q(replaced_by__isnull=False)
    holding = unrecorded.annotate(owned=Count("runs")).filter(Q(duplicate_count__gt=0) | lost_runs)
    for pk in list(holding.values_list("pk", flat=True)):
        if upload := unrecorded.filter(pk=pk).first():
            _record_late(project, upload)
    with transaction.atomic():
        Ledger(project).lock()
        unrecorded.update(has_copies_recorded=True)


def _record_late(project: Project, upload: Upload) -> None:
    correction = upload.replaced_by
    corrected = {one.key for one in matching.runs_in(project, correction)} if correction else None
    drafts = matching.runs_in(project, upload)
    with transaction.atomic():
        Ledger(project).lock()
        row = Upload.objects.filter(pk=upload.pk, has_copies_recorded=False)
        if not row.update(has_copies_recorded=True):
            return
        known, own = matching.known_runs(drafts), set(upload.runs.values_list("id", flat=True))
        held = [(known[one.key], upload.pk, one.position) for one in drafts if one.key in known]
        rows.record_copies([copy for copy in held if copy[0] not in own])
        if corrected is not None:
            kept = {*known, *corrected}
            removed = [
                Superseded(upload=upload, key=one.key) for one in drafts if one.key not in kept
            ]
            Superseded.objects.bulk_create(removed, 1000)
