"""Recognising a log that has grown since it was last uploaded. `shorter` does the reverse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

from django.db.models import F

from runs.ingest.drafts import Draft
from runs.models import OpenLog, Project, sql
from runs.models.ids import KEY_BYTES

# An open log is filed under the digest of its first so many bytes, rounded down by these steps,
# so that a new file need only look up its own digests at the same few lengths. They are stored.
_FINE_STEP, _FINE_UNTIL, _COARSE_STEP = 64, 2048, 2048


def predecessors(project: Project, drafts: Iterable[Draft]) -> dict[int, int]:
    """By a draft's position, the stored run that is its beginning, from a shorter file."""
    files: dict[str, dict[int, Draft]] = defaultdict(dict)
    for draft in drafts:
        if is_from_plain_log(draft) and draft.parsed:
            files[draft.parsed.file_text][draft.parsed.index_in_file] = draft
    found = {}
    for file_text, by_index in files.items():
        text = _encoded(file_text)
        starts = list(_digests(project, text, _round_lengths(len(text))))
        columns = "length, run_id, index_in_file, digest"
        for length, run_id, index, digest in sorted(sql.rows_by_key(OpenLog, columns, starts)):
            if index in by_index and digest == next(_digests(project, text, [length])):
                found[by_index[index].position] = run_id
    return found


def forget(run_pks: Sequence[int]) -> None:
    if run_pks:
        OpenLog.objects.filter(sql.Among(F("run_id"), run_pks)).delete()


def remember(project: Project, runs: Iterable[tuple[int, Draft]]) -> None:
    rows = []
    for pk, draft in runs:
        if is_from_plain_log(draft) and draft.parsed and draft.parsed.is_open:
            text = _encoded(draft.parsed.file_text)
            start, whole = _digests(project, text, [_round_lengths(len(text))[-1], len(text)])
            rows.append((pk, project.pk, draft.parsed.index_in_file, start, len(text), whole))
    columns = ("run_id", "project_id", "index_in_file", "key", "length", "digest")
    sql.insert(OpenLog, columns, rows, ignore_conflicts=True)


def is_from_plain_log(draft: Draft) -> bool:
    return bool(draft.parsed and draft.parsed.file_text) and "execution" not in draft.detail


def _encoded(file_text: str) -> bytes:
    return file_text.rstrip().encode(errors="replace")


def _round_lengths(length: int) -> list[int]:
    fine = range(0, min(length + 1, _FINE_UNTIL), _FINE_STEP)
    return [*fine, *range(_FINE_UNTIL, length + 1, _COARSE_STEP)]


def _digests(project: Project, text: bytes, lengths: Iterable[int]) -> Iterator[bytes]:
    """The digest of the text up to each of these rising lengths."""
    running = blake2b(digest_size=KEY_BYTES, salt=bytes.fromhex(project.salt), person=b"open log")
    done = 0
    for length in lengths:
        running.update(memoryview(text)[done:length])
        done = length
        yield running.digest()
