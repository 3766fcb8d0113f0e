"""Changes that people make to stored runs. Each is recorded, and none alters a permalink.

Counts and the change log tell only of the runs that really changed, so doing a thing twice is
the same as doing it once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet

from runs.catalog import select
from runs.catalog.index import groups_of
from runs.dimensions import HOST_FACTS, LABEL_FIELDS
from runs.ingest import rows
from runs.ingest.changes import record_change
from runs.ingest.edit import Edit
from runs.ingest.ledger import Kind, Ledger
from runs.ingest.undo import undo_upload
from runs.models import Project, Run, Upload, sql
from runs.problems import Notice, Refusal

#: The columns that `apply_edit` takes.
EDITED = ("id", "bucket_id", "curation", *LABEL_FIELDS)


class Conflict(Refusal):
    """The request is well formed, but the stored runs are not as it assumes."""

    status = 409


class CountChanged(Conflict):
    pass


@dataclass(frozen=True, slots=True)
class Target:
    """One run, or all of a project's runs that pass the filters."""

    project: Project
    filters: Sequence[str] = ()
    run: Run | None = None
    #: The count that a preview showed. If it is no longer true, nothing is changed.
    expected_count: int | None = None

    @classmethod
    def of(cls, run: Run) -> "Target":
        return cls(run.project, run=run)

    def runs(self) -> QuerySet[Run]:
        if self.run:
            return Run.objects.filter(pk=self.run.pk)
        return select(self.project, self.filters).queryset()

    def record(self, by: str, description: str, **runs: Any) -> None:
        run = self.run.public_id if self.run else ""
        record_change(self.project, by, description, filters=self.filters, run=run, **runs)


@dataclass(frozen=True, slots=True)
class Outcome:
    matched_count: int
    #: How many of them changed.
    run_count: int
    #: What was left as it was, and why.
    warnings: list[Notice] = field(default_factory=list)


def change_runs(target: Target, by: str, edit: Edit | None) -> Outcome:
    """Edits the runs, or with None deletes them.

    Refuses a label against which a captured fact stands in every one of the runs.
    """
    if edit is None:
        deleted = delete_runs(target, by)
        return Outcome(deleted, deleted)
    edit = edit.checked(settings.LIMITS)
    with _locked(target, EDITED) as (ledger, found):
        warnings = [*_overruled_labels(target.project, found, edit), *_kept_reasons(found, edit)]
        if changed := apply_edit(ledger, found, edit):
            target.record(by, edit.description(), changed=changed)
    return Outcome(len(found), len(changed), warnings)


def edit_runs(target: Target, by: str, edit: Edit) -> int:
    return change_runs(target, by, edit).run_count


def delete_runs(target: Target, by: str) -> int:
    """Their uploads keep the raw output, so sending a file again brings its runs back."""
    with _locked(target, rows.REMOVAL) as (ledger, found):
        if found:
            target.record(by, "Deleted", deleted=found)
            rows.remove(ledger, found)
    return len(found)


def delete_upload(upload: Upload, by: str) -> int:
    """Returns how many runs went with it. `undo_upload` tells of the others too."""
    return undo_upload(upload, by).deleted


def rename_host(project: Project, by: str, old: str, new: str) -> int:
    """Merges without asking. `host_names.rename_host`, which builds on this module, can refuse."""
    from runs.ingest import host_names

    return host_names.rename_host(project, by, old, new, may_merge=True).run_count


def apply_edit(ledger: Ledger, found: Sequence[Sequence[Any]], edit: Edit) -> list[int]:
    """Moves runs to the buckets that the edit gives. Returns the ids of those that changed.

    A label that a run has already is still noted as a person's, so that it outlasts the upload
    that brought it.
    """
    fields = edit.fields()
    alike = defaultdict(list)
    for pk, bucket_id, curation, *values in found:
        own = dict(zip(LABEL_FIELDS, values, strict=True)) if fields else {}
        filled = tuple(key for key in fields if own[key])
        are_set = fields.items() <= own.items()
        alike[bucket_id, orjson.dumps(curation or {}), filled, are_set].append(pk)
    before = _kinds_of(ledger.project, found)
    edits = {pk: edit.fitted_to(kind) for pk, kind in before.items()}
    after = {pk: edits[pk].applied_to(kind, settings.LIMITS) for pk, kind in before.items()}
    buckets = ledger.buckets_for(after.values())
    changed = []
    for (old, packed, filled, are_set), pks in alike.items():
        new, earlier = buckets[after[old]], orjson.loads(packed)
        noted = edits[old].noted_in(earlier, {*filled, *dict(before[old].labels)})
        is_same = new == old and are_set and _texts(noted) == _texts(earlier)
        if not is_same or noted != earlier:
            runs = Run.objects.filter(sql.Among(F("id"), pks))
            runs.update(bucket=new, curation=noted or None, **fields)
        if not is_same:
            ledger.count(old, -len(pks))
            ledger.count(new, len(pks))
            changed += pks
    return changed


def _texts(curation: Mapping[str, Any]) -> tuple[str | None, str | None]:
    return curation.get("reason"), curation.get("notes")


def _kinds_of(project: Project, found: Sequence[Sequence[Any]]) -> dict[int, Kind]:
    groups = groups_of(project, {row[1] for row in found})
    return {pk: Kind.of(group) for pk, group in groups.items()}


def _overruled_labels(project: Project, found: Sequence[Sequence[Any]], edit: Edit) -> list[Notice]:
    if not edit.labels:
        return []
    sizes = Counter(row[1] for row in found)
    captured: dict[str, Counter[str]] = defaultdict(Counter)
    for pk, kind in _kinds_of(project, found).items():
        for key, fact in edit.overruled_in(kind).items():
            captured[key][fact] += sizes[pk]
    warnings = []
    for key, facts in sorted(captured.items()):
        count, value = facts.total(), edit.labels[key]
        which = "this run" if len(found) == 1 else f"{count:,} of the {len(found):,} runs"
        remedy = "Use a label with another key"
        if key in HOST_FACTS or key.startswith("mitigation."):
            remedy += ", or detach the snapshot if it is of another machine or another boot"
        cause = (
            f"{key} was captured in {which}, as {' or '.join(sorted(facts)[:5])}, and a label "
            f"cannot {'replace' if value else 'remove'} a captured fact"
        )
        if value and count == len(found):
            raise Conflict("captured-fact", f"{cause}, so nothing was changed. {remedy}.", key=key)
        details = {"key": key, "run_count": count}
        warnings.append(Notice("captured-fact", f"{cause}, so it stands. {remedy}.", details))
    return warnings


def _kept_reasons(found: Sequence[Sequence[Any]], edit: Edit) -> list[Notice]:
    if not (edit.excluded and edit.reason) or edit.replaces_reason:
        return []
    reasons = [(row[2] or {}).get("reason") for row in found]
    if not (kept := [reason for reason in reasons if reason and reason != edit.reason]):
        return []
    if len(kept) == 1:
        message = f"One run was excluded already, and keeps its reason: {kept[0]}"
    else:
        message = f"{len(kept):,} runs were excluded already, and keep their reasons."
    return [Notice("already-excluded", message, {"run_count": len(kept)})]


@contextmanager
def _locked(target: Target, columns: Sequence[str]) -> Iterator[tuple[Ledger, list[Any]]]:
    with transaction.atomic():
        ledger = Ledger(target.project)
        ledger.lock()
        found = list(target.runs().values_list(*columns))
        if target.expected_count not in (None, len(found)):
            raise CountChanged(
                "count-changed",
                f"The filter now matches {len(found):,} runs, not {target.expected_count:,}, "
                "so nothing was changed. Check the new count and try again.",
            )
        yield ledger, found
        ledger.close()
