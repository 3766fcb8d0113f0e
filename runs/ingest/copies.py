"""Which uploads hold a run besides its own."""

from collections import defaultdict
from collections.abc import Sequence

from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, Q

from runs.ingest import matching
from runs.ingest.drafts import Draft
from runs.ingest.interpret import drafts_of
from runs.ingest.ledger import Ledger
from runs.models import Project, Upload, sql
from runs.models.identity import Copy, Superseded
from runs.problems import Refusal


def record(copies: Sequence[tuple[int, int, int]]) -> None:
    """Each is (run, upload, position)."""
    sql.insert(Copy, ("run_id", "upload_id", "position"), copies, ignore_conflicts=True)


def of_runs(run_pks: Sequence[int]) -> dict[int, dict[int, int]]:
    """By run and then by upload, the position of the copy."""
    found: dict[int, dict[int, int]] = defaultdict(dict)
    copies = Copy.objects.filter(sql.Among(F("run_id"), run_pks))
    for run_pk, upload_pk, position in copies.values_list("run_id", "upload_id", "position"):
        found[run_pk][upload_pk] = position
    return found


def runs_in(project: Project, upload: Upload) -> list[Draft]:
    """Each execution in a stored upload, once. Empty if today's readers refuse it."""
    try:
        return matching.folded(drafts_of(project, upload, settings.LIMITS))
    except Refusal:
        return []


def record_those_of_0_1(project: Project) -> None:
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
    drafts = runs_in(project, upload)
    corrected = runs_in(project, upload.replaced_by) if upload.replaced_by else None
    with transaction.atomic():
        Ledger(project).lock()
        row = Upload.objects.filter(pk=upload.pk, has_copies_recorded=False)
        if not row.update(has_copies_recorded=True):
            return
        known, own = matching.known_runs(drafts), set(upload.runs.values_list("id", flat=True))
        held = [(known[one.key], upload.pk, one.position) for one in drafts if one.key in known]
        record([copy for copy in held if copy[0] not in own])
        if corrected is not None:
            kept = {*known, *(draft.key for draft in corrected)}
            removed = [
                Superseded(upload=upload, key=one.key) for one in drafts if one.key not in kept
            ]
            Superseded.objects.bulk_create(removed, 1000)
