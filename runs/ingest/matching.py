"""Deduplicating: which of an upload's drafts are new runs, and which are stored already."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from runs.ingest import partial_logs, rows
from runs.ingest.drafts import Draft
from runs.ingest.ledger import Ledger
from runs.ingest.pairing import paired
from runs.ingest.parsing import drafts_of
from runs.ingest.rows import StoredRun
from runs.models import Alias, Project, Run, Upload, sql
from runs.problems import Notice


@dataclass(slots=True)
class MatchResult:
    new: list[Draft] = field(default_factory=list)
    #: Stored runs that this upload takes further, and which now belong to it.
    completed: list[StoredRun] = field(default_factory=list)
    #: By id, stored runs to which a duplicate added something, with that duplicate's position.
    filled: dict[int, tuple[StoredRun, int]] = field(default_factory=dict)
    #: Stored runs that only gained a further identity.
    aliased: dict[int, StoredRun] = field(default_factory=dict)
    #: By position, the id of the stored run that a duplicate is.
    duplicates: dict[int, int] = field(default_factory=dict)
    #: (run, upload, position) of the completed runs, as they were.
    copies: list[tuple[int, int, int]] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def known_runs(drafts: Sequence[Draft]) -> dict[bytes, int]:
    """The ids of the stored runs that have these drafts' identities, by key."""
    keys = [draft.key for draft in drafts]
    if len(keys) == 1:
        # One statement for what an agent sends.
        return sql.run_with_key(keys[0])
    known = dict(sql.rows_by_key(Run, '"key", id', keys))
    unknown = [one.key for one in drafts if one.key not in known]
    return {**dict(sql.rows_by_key(Alias, '"key", run_id', unknown)), **known}


def without_repeats(drafts: Sequence[Draft], warnings: list[Notice] | None = None) -> list[Draft]:
    """The drafts, with each further arrival of one execution merged into its first.

    `warnings` gains one for each arrival whose labels contradict those that stand.
    """
    kept: dict[bytes, Draft] = {}
    by_result: dict[bytes, list[Draft]] = defaultdict(list)
    drafts, beginnings = partial_logs.split_off(drafts)
    for draft in drafts:
        first = kept.get(draft.key)
        if draft.aliases and not first:
            results = [by_result[result] for result, _ in _results_of(draft)]
            first = next(
                (one for same in results for one in same if _is_other_shape(one, draft)), None
            )
            for same in results:
                same.append(first or draft)
        repeats = [draft] if first else []
        if not first:
            first = kept[draft.key] = draft
        for repeat in (*repeats, *beginnings.get(draft.position, ())):
            first.fill(repeat)
            if warnings is not None and not repeat.all_labels.items() <= first.all_labels.items():
                paths = [one.detail["path"] for one in (first, repeat) if "path" in one.detail]
                where = f" ({' and '.join(dict.fromkeys(paths))})" if paths else ""
                cause = f"One execution is in this upload twice{where}, so it is one run, which has"
                warnings.append(_labels_differ(first, f"{cause} the first one's labels."))
    return list(kept.values())


def _results_of(draft: Draft) -> list[tuple[bytes, str]]:
    return [(key, shape) for key, shape in draft.aliases if shape]


def match(ledger: Ledger, drafts: Sequence[Draft], earlier: Upload | None = None) -> MatchResult:
    """Changes the stored runs' drafts in memory, and writes nothing.

    `earlier` is this very upload, if it was sent before.
    """
    matches = MatchResult()
    result_keys = [key for draft in drafts if draft.aliases for key, _ in _results_of(draft)]
    if result_keys:
        # No constraint stops two shapes of one result that arrive together, so lock.
        ledger.lock()
    known = known_runs(drafts)
    logs = []
    for draft in drafts:
        if not draft.is_row:
            logs.append(draft)
        elif draft.key in known:
            matches.duplicates[draft.position] = known[draft.key]
        else:
            matches.new.append(draft)
    unknown = [one for one in logs if one.key not in known]
    grown = partial_logs.shorter_runs(ledger.project, unknown)
    by_result = defaultdict(list)
    for key, run_id in sorted(sql.rows_by_key(Alias, '"key", run_id', result_keys)):
        by_result[key].append(run_id)
    same = [known[draft.key] for draft in logs if draft.key in known]
    others = [run_id for run_ids in by_result.values() for run_id in run_ids]
    longer = partial_logs.longer_runs(ledger.project, unknown, same)
    stored = rows.load(ledger, [*same, *grown.values(), *longer.values(), *others])
    # A run that is in this upload as it stands is not the beginning of another one in it.
    taken = set(same)

    for draft in logs:
        if run := stored.get(known.get(draft.key, 0)):
            # A run keeps its key when it goes back to a shorter copy, as its upload is deleted.
            has_own_key = draft.key == run.draft.key and "execution" not in run.draft.detail
            may_go_further = has_own_key or "execution" in draft.detail
            is_longer = may_go_further and draft.goes_further(run.draft)
        elif run := stored.get(longer.get(draft.position, 0)):
            is_longer = False
        elif (
            (run := stored.get(grown.get(draft.position, 0)))
            and run.pk not in taken
            and run.draft.may_be_start_of(draft)
        ):
            is_longer = True
        else:
            candidates = [stored[pk] for key, _ in _results_of(draft) for pk in by_result[key]]
            run = next((one for one in candidates if _is_other_shape(one.draft, draft)), None)
            is_longer = False
        if run:
            taken.add(run.pk)
            _merge(matches, run, draft, is_longer)
        else:
            matches.new.append(draft)
    if earlier and matches.new:
        # An earlier release's readers may have given its runs other identities.
        own = set(earlier.runs.values_list("id", flat=True))
        unmatched = rows.load(ledger, own - taken - set(matches.duplicates.values()))
        pairs, matches.new = paired(unmatched.values(), matches.new)
        matches.duplicates.update((draft.position, run.pk) for run, draft in pairs)
    matches.new.sort(key=lambda draft: draft.position)
    return matches


def _is_other_shape(run: Draft, draft: Draft) -> bool:
    are_two_executions = "execution" in run.detail and "execution" in draft.detail
    return not are_two_executions and run.aliases.isdisjoint(_results_of(draft))


def _merge(matches: MatchResult, run: StoredRun, draft: Draft, is_longer: bool) -> None:
    labels_before, aliases_before = run.draft.all_labels, run.draft.aliases
    if is_longer:
        matches.copies.append((run.pk, run.upload_id, run.draft.position))
        run.draft.complete(draft)
        matches.completed.append(run)
    else:
        matches.duplicates[draft.position] = run.pk
        if run.draft.fill(draft):
            matches.filled[run.pk] = (run, draft.position)
        elif run.draft.aliases != aliases_before:
            matches.aliased[run.pk] = run
    if not draft.all_labels.items() <= labels_before.items():
        cause = (
            "This execution was stored before with other labels. Those stand, and only keys that "
            "it lacked were added."
        )
        matches.warnings.append(_labels_differ(run.draft, cause))


def _labels_differ(run: Draft, cause: str) -> Notice:
    labels = run.all_labels
    standing = ", ".join(f"{key}={value}" for key, value in sorted(labels.items())) or "none"
    return Notice(
        "labels-differ",
        f"{cause} Its labels are: {standing}. To change them, relabel the run.",
        {"run": run.key.hex(), "labels": labels},
    )


def runs_in(project: Project, upload: Upload) -> list[Draft]:
    """Each execution in a stored upload, once. Empty if today's readers refuse it."""
    return without_repeats(drafts_of(project, upload))
