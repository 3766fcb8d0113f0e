"""Reading a stored upload again, with the readers of this release."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.conf import settings
from django.db import transaction

from runs.ingest import matching, rows
from runs.ingest.changes import record_change
from runs.ingest.delivery import Delivery
from runs.ingest.drafts import Draft, only, without
from runs.ingest.ledger import BucketKey, Ledger
from runs.ingest.parsing import drafts_of, parse
from runs.ingest.partial_logs import without_file_text
from runs.ingest.rows import StoredRun
from runs.memory import Budget
from runs.models import Project, Tombstone, Upload, sql
from runs.problems import Refusal


@dataclass(frozen=True, slots=True)
class RereadReport:
    """What reading one upload again changes, or would."""

    upload: Upload
    #: By run id, what differs, as "qps: 10.0 -> 12.0".
    changed: Mapping[str, list[str]] = field(default_factory=dict)
    added: int = 0
    #: Stored runs that today's readers do not find. They are left as they are.
    not_found: Sequence[str] = ()
    #: Why today's readers refuse the upload, whose runs are then left as they are.
    refusal: str = ""

    def __bool__(self) -> bool:
        return bool(self.changed or self.added or self.not_found or self.refusal)


def reread(upload: Upload, *, apply: bool = False) -> RereadReport:
    project, host_names = upload.project, upload.project.host_names
    if upload.replaced_by_id:
        return RereadReport(upload)
    try:
        drafts = _read(project, upload)
    except Refusal as refusal:
        return RereadReport(upload, refusal=refusal.message)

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
        pairs = [(run, without_file_text(project, draft)) for run, draft in pairs]
        # Its text and its duplicates are freed before other uploads are read.
        del drafts
        sources = _sources(project, pairs)
        changed, rewritten = {}, []
        for run, draft in pairs:
            today = _as_read_today(run.draft, draft, sources[run.pk])
            if differences := list(_differences(run.draft, today)):
                changed[today.key.hex()] = differences
            if differences or (today.aliases, today.position) != _aliases_and_position(run.draft):
                rewritten.append(replace(run, draft=today))
        new = matching.match(ledger, _not_deleted(upload, unclaimed)).new
        if apply:
            rows.rewrite(ledger, rewritten)
            rows.insert(ledger, upload.pk, new, [BucketKey.of(draft) for draft in new])
            if changed or new:
                pks = [run.pk for run in rewritten if run.draft.key.hex() in changed]
                description = f"Read upload {upload.public_id} again"
                record_change(project, "benchdash reread", description, changed=pks, added=len(new))
            ledger.close()
    found = {run.pk for run, _ in pairs}
    not_found = [run.draft.key.hex() for pk, run in stored.items() if pk not in found]
    return RereadReport(upload, changed, len(new), not_found)


def _read(project: Project, upload: Upload) -> list[Draft]:
    read = parse(project, Delivery.of(upload), settings.LIMITS)
    # The stored runs are loaded beside the new ones.
    Budget(settings.LIMITS).check(read.reading.memory * 7 // 5)
    return matching.without_repeats(read.drafts)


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


def _paired(
    stored: Mapping[int, StoredRun], drafts: Sequence[Draft]
) -> tuple[list[tuple[StoredRun, Draft]], list[Draft]]:
    """The upload's own runs with their drafts; and the drafts that are no stored run."""
    own = {key: pk for pk, run in stored.items() for key, shape in run.draft.aliases if not shape}
    known = matching.known_runs(drafts) | own
    left = dict(stored)
    pairs = [(left.pop(known[one.key]), one) for one in drafts if known.get(one.key) in left]
    # A reader that now sees a run's bounds differently gives it a new identity at the same place.
    by_place = {_place(run.draft): run for run in left.values()}
    unclaimed = []
    for draft in drafts:
        if draft.key not in known:
            if run := by_place.pop(_place(draft), None):
                pairs.append((run, draft))
            else:
                unclaimed.append(draft)
    # Where runs before it were found or lost, its position has moved, but not its lines.
    for draft in list(unclaimed):
        if run := next((run for run in by_place.values() if _overlap(run.draft, draft)), None):
            pairs.append((by_place.pop(_place(run.draft)), draft))
            unclaimed.remove(draft)
    return pairs, unclaimed


def _place(draft: Draft) -> tuple[str, int]:
    first_line = draft.detail.get("lines", [draft.position])[0]
    return draft.detail.get("path", ""), first_line


def _overlap(one: Draft, other: Draft) -> bool:
    ours, theirs = one.detail.get("lines"), other.detail.get("lines")
    is_same_file = one.detail.get("path") == other.detail.get("path")
    return bool(is_same_file and ours and theirs and ours[0] <= theirs[1] and theirs[0] <= ours[1])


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


def _as_read_today(run: Draft, draft: Draft, duplicates: Mapping[tuple[str, int], Draft]) -> Draft:
    today = draft.as_run(run)
    today.aliases |= run.aliases
    sources = run.detail.get("filled_from", [])
    for public_id, position in sources:
        today.fill(duplicates.get((public_id, position), run))
    if "snapshot" in run.detail and "snapshot" not in today.detail:
        # It came with the upload that first held the run, before the log grew.
        today.facts = {**run.facts, **today.facts}
        today.detail = {**today.detail, "snapshot": run.detail["snapshot"]}
    today.started_at = today.started_at or run.started_at
    if sources:
        today.detail = {**today.detail, "filled_from": sources}
    if not (draft.parsed and draft.parsed.from_table):
        today.all_labels = {**today.all_labels, **run.all_labels}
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
