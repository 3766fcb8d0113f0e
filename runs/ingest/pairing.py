"""Which of an upload's stored runs each draft is, when a newer reader gives it another identity."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence

from runs.ingest.drafts import Draft
from runs.ingest.rows import StoredRun


def paired(
    stored: Iterable[StoredRun], drafts: Sequence[Draft]
) -> tuple[list[tuple[StoredRun, Draft]], list[Draft]]:
    """The runs with their drafts, and the drafts left. None of them is known by its key."""
    left = {run.pk: run for run in sorted(stored, key=lambda run: run.draft.position)}
    pairs = []
    signs: tuple[Callable[[Draft], Hashable], ...] = (_figures, _place)
    for sign in signs:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for pk, run in left.items():
            waiting[sign(run.draft)].append(pk)
        unclaimed = []
        for draft in drafts:
            if (draft.is_row or sign is _place) and (same := waiting.get(sign(draft))):
                pairs.append((left.pop(same.popleft()), draft))
            else:
                unclaimed.append(draft)
        drafts = unclaimed
    # A reader that sees a run's bounds differently still finds it among the same lines.
    for draft in [draft for draft in unclaimed if not draft.is_row]:
        if found := next((run for run in left.values() if _overlap(run.draft, draft)), None):
            pairs.append((left.pop(found.pk), draft))
            unclaimed.remove(draft)
    return pairs, unclaimed


def _figures(draft: Draft) -> Hashable:
    """A row whose labels have changed keeps these, even if rows before it were found or lost."""
    return draft.detail.get("path", ""), frozenset(draft.metrics.items())


def _place(draft: Draft) -> Hashable:
    return draft.detail.get("path", ""), draft.detail.get("lines", [draft.position])[0]


def _overlap(one: Draft, other: Draft) -> bool:
    ours, theirs = one.detail.get("lines"), other.detail.get("lines")
    is_same_file = one.detail.get("path") == other.detail.get("path")
    return bool(is_same_file and ours and theirs and ours[0] <= theirs[1] and theirs[0] <= ours[1])
