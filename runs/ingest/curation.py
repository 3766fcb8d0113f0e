"""Changes that people make to stored runs. Each is recorded, and none alters a permalink.

Counts and the change log include only the runs that really changed, so doing a thing twice is
the same as doing it once.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import orjson
from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet

from runs.catalog import select
from runs.catalog.index import groups_of
from runs.dimensions import HOST_FACTS, LABEL_FIELDS, conflicts
from runs.ingest import rows
from runs.ingest.changes import record_change
from runs.ingest.delivery import checked_key, checked_labels
from runs.ingest.drafts import edited, without_host_facts
from runs.ingest.ledger import BucketKey, Ledger
from runs.jsontext import storable
from runs.limits import Limits
from runs.models import Project, Run, sql
from runs.problems import LimitExceeded, Notice, Refusal


@dataclass(frozen=True, slots=True)
class Edit:
    """What is None stays as it is."""

    excluded: bool | None = None
    reason: str | None = None
    #: Merged into the run's own; a value of None removes the label.
    labels: Mapping[str, Any] = field(default_factory=dict)
    notes: str | None = None
    #: Removes the facts that came from the snapshot of the database's host.
    detach_snapshot: bool = False
    #: Whether a run that is excluded already gets this reason in place of its own.
    replaces_reason: bool = False
    #: The label `host` follows `Project.host_names`, and is not recorded as a person's edit.
    renames_host: bool = False

    def checked(self, limits: Limits) -> "Edit":
        if self.reason and self.excluded is None:
            raise Refusal("invalid", 'A reason goes with an exclusion: send "excluded": true too.')
        given = {key: value for key, value in self.labels.items() if value is not None}
        labels = {**dict.fromkeys(map(checked_key, self.labels)), **checked_labels(given, limits)}
        reason = storable(self.reason or "").strip()
        return replace(self, labels=labels, reason=reason, notes=storable(self.notes))

    def description(self) -> str:
        """Empty for an edit that changes nothing."""
        acts = []
        if self.excluded is not None:
            act = "Excluded" if self.excluded else "Included again"
            acts.append(f"{act}: {self.reason}" if self.reason else act)
        if self.labels:
            words = [
                f"{key}={value}" if value else f"no {key}" for key, value in self.labels.items()
            ]
            acts.append(f"Relabelled: {', '.join(words)}")
        if self.notes is not None:
            acts.append("Changed the notes")
        if self.detach_snapshot:
            acts.append("Detached the snapshot")
        return ". ".join(acts)

    def overruled_in(self, bucket: BucketKey) -> dict[str, str]:
        """The captured facts that would stand against its labels, or outlast their removal."""
        facts, labels = self._facts_of(bucket), dict(bucket.labels)
        given = {key: value for key, value in self.labels.items() if value}
        removed = [key for key in self.labels.keys() - given.keys() if key not in labels]
        return {key: facts[key] for key in (*conflicts(facts, given), *removed) if key in facts}

    def fitted_to(self, bucket: BucketKey) -> "Edit":
        """Without the parts that would have no effect on such runs."""
        overruled = self.overruled_in(bucket)
        labels = {key: value for key, value in self.labels.items() if key not in overruled}
        has_host_facts = self._facts_of(bucket) != dict(bucket.facts)
        return replace(self, labels=labels, detach_snapshot=has_host_facts)

    def applied_to(self, bucket: BucketKey, limits: Limits) -> BucketKey:
        dimensions = {key: value for key, value in self.labels.items() if key not in LABEL_FIELDS}
        labels, facts = edited(dict(bucket.labels), dimensions), self._facts_of(bucket)
        if self.renames_host and labels["host"] == facts.get("host"):
            del labels["host"]
        if len(labels) + len(facts) > limits.dimensions_per_run:
            what = "A run's number of dimensions"
            raise LimitExceeded("dimensions_per_run", limits.dimensions_per_run, what)
        excluded = bucket.excluded if self.excluded is None else self.excluded
        return bucket._replace(
            facts=tuple(facts.items()), labels=tuple(labels.items()), excluded=excluded
        )

    def fields(self) -> dict[str, str]:
        """The run's own columns that it sets."""
        return {key: self.labels[key] or "" for key in LABEL_FIELDS if key in self.labels}

    def noted_in(self, curation: Mapping[str, Any], present: Collection[str]) -> dict[str, Any]:
        """A run's `curation` after the edit. `present` has the keys of the labels that it had."""
        labels = dict(curation.get("labels", {}))
        if "host" in labels or not self.renames_host:
            labels |= {key: value for key, value in self.labels.items() if value or key in present}
        noted = {**curation, "labels": labels}
        if self.excluded is False:
            noted["reason"] = ""
        elif self.reason and (self.replaces_reason or not curation.get("reason")):
            noted["reason"] = self.reason
        if self.notes is not None:
            noted["notes"] = self.notes
        if self.detach_snapshot:
            noted["detached"] = True
        return {key: value for key, value in noted.items() if value}

    def _facts_of(self, bucket: BucketKey) -> dict[str, str]:
        facts = dict(bucket.facts)
        return without_host_facts(facts) if self.detach_snapshot else facts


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


def delete_runs(target: Target, by: str) -> int:
    """Their uploads keep the raw output, so sending a file again brings its runs back."""
    with _locked(target, rows.REMOVAL) as (ledger, found):
        if found:
            target.record(by, "Deleted", deleted=found)
            rows.remove(ledger, found)
    return len(found)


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
    before = _bucket_keys_of(ledger.project, found)
    edits = {pk: edit.fitted_to(bucket) for pk, bucket in before.items()}
    after = {pk: edits[pk].applied_to(bucket, settings.LIMITS) for pk, bucket in before.items()}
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


def _bucket_keys_of(project: Project, found: Sequence[Sequence[Any]]) -> dict[int, BucketKey]:
    groups = groups_of(project, {row[1] for row in found})
    return {pk: BucketKey.of(group) for pk, group in groups.items()}


def _overruled_labels(project: Project, found: Sequence[Sequence[Any]], edit: Edit) -> list[Notice]:
    if not edit.labels:
        return []
    sizes = Counter(row[1] for row in found)
    captured: dict[str, Counter[str]] = defaultdict(Counter)
    for pk, bucket in _bucket_keys_of(project, found).items():
        for key, fact in edit.overruled_in(bucket).items():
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
