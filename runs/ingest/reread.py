"""Reading a stored upload again, with the readers of this release."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.timezone import now

from runs.ingest import matching, rows
from runs.ingest.changes import record_change
from runs.ingest.delivery import Delivery
from runs.ingest.drafts import Draft, only, without
from runs.ingest.ledger import BucketKey, Ledger
from runs.ingest.pairing import paired
from runs.ingest.parsing import drafts_of, parse
from runs.ingest.partial_logs import without_file_text
from runs.ingest.rows import StoredRun
from runs.memory import Budget
from runs.models import Alias, Project, Run, Tombstone, Upload, sql
from runs.problems import Refusal
from runs.readers.merging import gives_way

_BY = "benchdash reread"
#: Refusals which say that what was once stored from the file never was results.
_NOT_RUNS = ("per-second-table", "no-header")


@dataclass(frozen=True, slots=True)
class RereadReport:
    """What reading one upload again changes, or would."""

    upload: Upload
    #: By run id, what differs, as "qps: 10.0 -> 12.0".
    changed: Mapping[str, list[str]] = field(default_factory=dict)
    added: int = 0
    #: Stored runs that today's readers do not find, and that are left as they are.
    not_found: Sequence[str] = ()
    #: Why today's readers refuse the upload.
    refusal: str = ""
    #: By run id, why it is no run of its own and is excluded.
    excluded: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.changed or self.added or self.not_found or self.refusal or self.excluded)


def reread(upload: Upload, *, apply: bool = False) -> RereadReport:
    project, host_names = upload.project, upload.project.host_names
    if upload.replaced_by_id:
        return RereadReport(upload)
    refused = ""
    try:
        drafts, unread_paths = _read(project, upload)
    except Refusal as refusal:
        if refusal.code not in _NOT_RUNS:
            return RereadReport(upload, refusal=refusal.message)
        drafts, unread_paths, refused = [], set(), refusal.message

    with transaction.atomic():
        ledger = Ledger(project)
        ledger.lock()
        if not Upload.objects.filter(pk=upload.pk, replaced_by=None).exists():
            return RereadReport(upload)
        if project.host_names != host_names:
            del drafts
            return reread(upload, apply=apply)
        stored = rows.load(ledger, upload.runs.values_list("id", flat=True))
        pairs, unclaimed = _paired(stored, drafts)
        if len(drafts) == upload.run_count + upload.duplicate_count:
            # No row is new, so one that has changed is a duplicate of another upload's run.
            unclaimed = [draft for draft in unclaimed if not draft.is_row]
        pairs = [(run, without_file_text(project, draft)) for run, draft in pairs]
        # Its text and its duplicates are freed before other uploads are read.
        del drafts
        sources = _sources(project, pairs)
        changed, rewritten, jobs = {}, [], []
        kept_labels = any(warning["code"] == "labels-differ" for warning in upload.warnings)
        for run, draft in pairs:
            today = _as_read_today(run.draft, draft, sources[run.pk], kept_labels)
            if differences := list(_differences(run.draft, today)):
                changed[today.key.hex()] = differences
            if "job_id" in today.detail and today.metrics:
                jobs.append(replace(run, draft=today))
            if differences or (today.aliases, today.position) != _aliases_and_position(run.draft):
                rewritten.append(replace(run, draft=today))
        new = matching.match(ledger, _not_deleted(upload, unclaimed)).new
        found = {run.pk for run, _ in pairs}
        lost = [run for pk, run in stored.items() if pk not in found]
        reason = refused or "Today's readers do not find it in its upload."
        surplus = [
            (run, reason) for run in lost if run.draft.detail.get("path") not in unread_paths
        ]
        surplus = [
            (run, why)
            for run, why in (*surplus, *_reports_of_stored_jobs(ledger, jobs))
            if not (run.draft.excluded or (run.draft.curation or {}).get("excluded_by_reread"))
        ]
        if apply:
            _rewrite_and_exclude(ledger, rewritten, surplus)
            rows.insert(ledger, repeat(upload.pk), new, [BucketKey.of(draft) for draft in new])
            if changed or new or surplus:
                pks = {run.pk for run in rewritten if run.draft.key.hex() in changed}
                pks |= {run.pk for run, _ in surplus}
                description = f"Read upload {upload.public_id} again"
                record_change(project, _BY, description, changed=pks, added=len(new))
            ledger.close()
    excluded = {run.draft.key.hex(): why for run, why in surplus}
    kept = [run.draft.key.hex() for run in lost if not run.draft.excluded]
    not_found = [key for key in kept if key not in excluded]
    return RereadReport(upload, changed, len(new), not_found, refused if kept else "", excluded)


def _reports_of_stored_jobs(
    ledger: Ledger, runs: Sequence[StoredRun]
) -> list[tuple[StoredRun, str]]:
    """HammerDB reports that were stored beside the output of their own job, with the reason."""
    jobs = {run.draft.detail.get("job_id"): run for run in runs}
    keys = [key for run in jobs.values() for key, shape in run.draft.aliases if shape]
    pks = {pk for (pk,) in sql.rows_by_key(Alias, "run_id", keys)} - {run.pk for run in runs}
    return [
        (report, f"It is the report of run {output.draft.key.hex()}.")
        for other in rows.load(ledger, pks).values()
        if (own := jobs.get(other.draft.detail.get("job_id")))
        for report, output in ((own, other), (other, own))
        if gives_way(report.draft.shapes, output.draft.shapes)
    ]


def _rewrite_and_exclude(
    ledger: Ledger, rewritten: Sequence[StoredRun], surplus: Sequence[tuple[StoredRun, str]]
) -> None:
    """The mark in `curation` lets a person include a run again for good."""
    runs, curated = {run.pk: run for run in rewritten}, []
    for run, reason in surplus:
        runs[run.pk] = replace(run, draft=replace(run.draft, excluded=True))
        noted = {"reason": reason, "excluded_by_reread": True, "by": _BY, "at": now().isoformat()}
        curated.append(Run(pk=run.pk, curation={**(run.draft.curation or {}), **noted}))
    rows.rewrite(ledger, list(runs.values()))
    Run.objects.bulk_update(curated, ["curation"], 500)


def _paired(
    stored: Mapping[int, StoredRun], drafts: Sequence[Draft]
) -> tuple[list[tuple[StoredRun, Draft]], list[Draft]]:
    """The upload's own runs with their drafts; and the drafts that are no stored run."""
    own = {key: pk for pk, run in stored.items() for key, shape in run.draft.aliases if not shape}
    known = matching.known_runs(drafts) | own
    left = dict(stored)
    pairs = [(left.pop(known[one.key]), one) for one in drafts if known.get(one.key) in left]
    changed, unclaimed = paired(left.values(), [one for one in drafts if one.key not in known])
    return pairs + changed, unclaimed


def _read(project: Project, upload: Upload) -> tuple[list[Draft], set[str]]:
    """The drafts, and the paths of an archive's files that may hold runs but cannot be read."""
    read = parse(project, Delivery.of(upload), settings.LIMITS)
    # The stored runs are loaded beside the new ones.
    Budget(settings.LIMITS).check(read.reading.memory * 7 // 5)
    unread = {file.path for file in read.reading.files if file.outcome == "refused"}
    return matching.without_repeats(read.drafts), unread


def _sources(
    project: Project, pairs: Sequence[tuple[StoredRun, Draft]]
) -> dict[int, dict[tuple[str, int], Draft]]:
    """By run and entry of its `filled_from`, that duplicate. Uploads are read one at a time."""
    wanted = defaultdict(list)
    for run, draft in pairs:
        for public_id, position in run.draft.detail.get("filled_from", ()):
            aliases = run.draft.aliases | draft.as_run(run.draft).aliases
            keys = {run.draft.key, *(key for key, shape in aliases if not shape)}
            wanted[public_id].append((run.pk, position, keys))
    sources: dict[int, dict[tuple[str, int], Draft]] = defaultdict(dict)
    for public_id, asked in wanted.items():
        for pk, position, draft in _found_in(project, public_id, asked):
            sources[pk][public_id, position] = draft
    return sources


def _found_in(
    project: Project, public_id: str, asked: Sequence[tuple[int, int, set[bytes]]]
) -> list[tuple[int, int, Draft]]:
    """For each (run, position, keys), the first draft with one of the keys, or else that one."""
    drafts = drafts_of(project, project.uploads.filter(public_id=public_id).first())
    first = {draft.key: draft.position for draft in reversed(drafts)}
    return [
        (pk, position, without_file_text(project, drafts[at]))
        for pk, position, keys in asked
        if (at := min((first[key] for key in keys if key in first), default=position)) < len(drafts)
    ]


def _aliases_and_position(run: Draft) -> tuple[Any, int]:
    return run.aliases, run.position


def _not_deleted(upload: Upload, drafts: Sequence[Draft]) -> list[Draft]:
    keys_of = {one.position: {one.key, *(key for key, _ in one.aliases)} for one in drafts}
    every_key = [key for keys in keys_of.values() for key in keys]
    deleted_keys = {key for (key,) in sql.rows_by_key(Tombstone, '"key"', every_key)}
    # A deleted run whose key no draft has is recognised by its position.
    tombstones = list(Tombstone.objects.filter(upload=upload).values_list("position", "key"))
    positions = {at for at, _ in tombstones} - {at for at, key in tombstones if key in deleted_keys}
    return [
        one
        for one in drafts
        if deleted_keys.isdisjoint(keys_of[one.position]) and one.position not in positions
    ]


def _as_read_today(
    run: Draft, draft: Draft, duplicates: Mapping[tuple[str, int], Draft], kept_labels: bool
) -> Draft:
    """With `kept_labels`, a shorter copy of the log came first, and its labels stood."""
    today = draft.as_run(run)
    sources = run.detail.get("filled_from", [])
    for public_id, position in sources:
        today.fill(duplicates.get((public_id, position), run))
    today.aliases |= run.aliases
    if "snapshot" in run.detail and "snapshot" not in today.detail:
        # It came with the upload that first held the run, before the log grew.
        today.facts = {**run.facts, **today.facts}
        today.detail = {**today.detail, "snapshot": run.detail["snapshot"]}
    today.started_at = today.started_at or run.started_at
    if sources:
        today.detail = {**today.detail, "filled_from": sources}
    if not (draft.parsed and draft.parsed.from_table):
        from_path = draft.parsed.labels if draft.parsed and not kept_labels else {}
        corrected = {key: value for key, value in draft.all_labels.items() if key in from_path}
        today.all_labels = {**today.all_labels, **run.all_labels, **corrected}
    today.apply_curation()
    if today.dimensions.get("host") == run.dimensions.get("host"):
        today.detail = without(today.detail, "sent_host") | only(run.detail, "sent_host")
    return today


def _differences(old: Draft, new: Draft) -> Iterator[str]:
    before, after = old.content_as_json(), new.content_as_json()
    for part, was in before.items():
        now = after[part]
        if isinstance(was, dict):
            for key in sorted(was.keys() | now.keys()):
                if was.get(key) != now.get(key):
                    yield key if part == "detail" else f"{key}: {was.get(key)} -> {now.get(key)}"
        elif was != now:
            yield part if part == "warnings" else f"{part}: {was} -> {now}"
