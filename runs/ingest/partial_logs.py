"""Recognising two copies of one log, of which one was taken before the log was finished.

A run is a shorter copy of another if it ends its file, the other's file starts with the whole of
that file, and both have the same place in theirs. Either may arrive first, or both in one archive.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import cast

import numpy as np
from django.db.models import F, QuerySet

from runs.catalog import details_of
from runs.catalog.index import catalog_of
from runs.ingest.drafts import Detail, Draft
from runs.ingest.parsing import drafts_of
from runs.models import OpenLog, Project, Run, Upload, sql
from runs.models.identity import Copy
from runs.models.ids import KEY_BYTES

# An open log is filed under the digest of its first so many bytes, rounded down by these steps,
# so that a new file need only look up its own digests at the same few lengths. They are stored.
_FINE_STEP, _FINE_UNTIL, _COARSE_STEP = 64, 2048, 2048


def shorter_runs(project: Project, drafts: Iterable[Draft]) -> dict[int, int]:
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


def forget_open_logs(run_pks: Sequence[int]) -> None:
    if run_pks:
        OpenLog.objects.filter(sql.Among(F("run_id"), run_pks)).delete()


def record_open_logs(project: Project, runs: Iterable[tuple[int, Draft]]) -> None:
    rows = []
    for pk, draft in runs:
        if draft.parsed and "execution" not in draft.detail and (log := _open_log(project, draft)):
            rows.append((pk, project.pk, draft.parsed.index_in_file, *log))
    columns = ("run_id", "project_id", "index_in_file", "key", "length", "digest")
    sql.insert(OpenLog, columns, rows, ignore_conflicts=True)


def without_file_text(project: Project, draft: Draft) -> Draft:
    """A draft to keep while other uploads are read. It can still be merged and stored."""
    if not (draft.parsed and draft.parsed.file_text):
        return draft
    parsed = replace(draft.parsed, file_text="")
    return replace(draft, parsed=parsed, open_log=_open_log(project, draft))


def _open_log(project: Project, draft: Draft) -> tuple[bytes, int, bytes] | None:
    if not (draft.parsed and draft.parsed.is_open and draft.parsed.file_text):
        return draft.open_log
    text = _encoded(draft.parsed.file_text)
    start, whole = _digests(project, text, [_round_lengths(len(text))[-1], len(text)])
    return start, len(text), whole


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


#: How many of the newest likely runs are considered, and how many uploads are read for one copy.
RUNS_TRIED, _UPLOADS_TRIED = 1000, 50
#: Facts that a log states near its start, and that its end cannot change.
_EARLY_FACTS = ("tool", "tool_version", "threads")


def is_beginning(short: Draft, long: Draft) -> bool:
    if not (short.parsed and long.parsed and short.parsed.is_open and short.parsed.file_text):
        return False
    start, text = short.parsed.file_text.rstrip(), long.parsed.file_text.rstrip()
    is_same_place = short.parsed.index_in_file == long.parsed.index_in_file
    return is_same_place and len(text) > len(start) and text.startswith(start)


def split_off(drafts: Sequence[Draft]) -> tuple[Sequence[Draft], dict[int, list[Draft]]]:
    """The drafts less the shorter copies among them; and those, by their longest's position.

    A run that measured nothing stays, since every repetition in a folder begins like it.
    """
    if not any(_may_be_short(draft) and draft.has_measured for draft in drafts):
        return drafts, {}
    by_index = defaultdict(list)
    for draft in drafts:
        if draft.parsed and is_from_plain_log(draft):
            by_index[draft.parsed.index_in_file].append((draft.parsed.file_text, draft))
    beginnings = defaultdict(list)
    for files in by_index.values():
        # In this order, a text comes just after those that start with it.
        files.sort(key=lambda file: file[0], reverse=True)
        longest = files[0][1]
        for _, draft in files[1:]:
            if draft.has_measured and is_beginning(draft, longest):
                beginnings[longest.position].append(draft)
            else:
                longest = draft
    copied = {draft.position for copies in beginnings.values() for draft in copies}
    return [draft for draft in drafts if draft.position not in copied], beginnings


def longer_runs(project: Project, drafts: Sequence[Draft], sent: Collection[int]) -> dict[int, int]:
    """By a draft's position, the stored run that it is the beginning of.

    `sent` are the stored runs that came with the drafts, as they stand.
    """
    asked: dict[int, list[tuple[Draft, int, int]]] = defaultdict(list)
    for draft in filter(_may_be_short, drafts):
        tried = set()
        for run_pk, upload_pk, position in _candidates(project, draft):
            if draft.has_measured or run_pk not in sent:
                tried.add(upload_pk)
                if len(tried) > _UPLOADS_TRIED:
                    break
                asked[upload_pk].append((draft, run_pk, position))
    found: dict[int, int] = {}
    for upload_pk, pairs in asked.items():
        if left := [pair for pair in pairs if pair[0].position not in found]:
            found |= _copies_in(project, upload_pk, left)
    return found


def _copies_in(
    project: Project, upload_pk: int, pairs: Sequence[tuple[Draft, int, int]]
) -> dict[int, int]:
    """Compares each (draft, run, position) with a stored upload. Only one is in memory at once."""
    # A dry run holds no lock, so the upload may be gone.
    stored = drafts_of(project, Upload.objects.filter(pk=upload_pk).first())
    return {
        draft.position: run_pk
        for draft, run_pk, position in reversed(pairs)
        if position < len(stored)
        and draft.may_be_start_of(stored[position])
        and is_beginning(draft, stored[position])
    }


def _may_be_short(draft: Draft) -> bool:
    return bool(draft.parsed and draft.parsed.is_open) and is_from_plain_log(draft)


def _candidates(project: Project, draft: Draft) -> Iterator[tuple[int, int, int]]:
    """(run, upload, position) of the outputs that it may be the start of, the likeliest first."""
    runs = Run.objects.filter(project=project, interval_count__gte=draft.interval_count)
    if draft.interval_count:
        yield from _holders(runs.filter(first_interval=draft.first_interval))
        yield from _holders(_stored_by_0_1(project, draft, runs))
    else:
        logs = runs.exclude(upload__format="table")
        yield from _holders(logs.filter(sql.Among(F("bucket_id"), _buckets_like(project, draft))))


def _stored_by_0_1(project: Project, draft: Draft, runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those runs have no `first_interval`, so their series are looked at."""
    alike = runs.filter(sql.Among(F("bucket_id"), _buckets_like(project, draft)))
    pks = alike.filter(first_interval=None).order_by("-id").values_list("id", flat=True)
    same = [
        pk
        for some in sql.chunks(list(pks[:RUNS_TRIED]), 50)
        for pk, detail in details_of(some).items()
        if replace(draft, detail=cast(Detail, detail)).first_interval == draft.first_interval
    ]
    return runs.filter(pk__in=same)


def _holders(runs: QuerySet[Run]) -> list[tuple[int, int, int]]:
    own = list(runs.order_by("-id").values_list("id", "upload_id", "position")[:RUNS_TRIED])
    if not own:
        return []
    copies = Copy.objects.filter(sql.Among(F("run_id"), [pk for pk, _, _ in own]))
    return [*own, *copies.values_list("run_id", "upload_id", "position")[:RUNS_TRIED]]


def _buckets_like(project: Project, draft: Draft) -> list[int]:
    catalog = catalog_of(project, fresh=True)
    wanted = {key: draft.facts[key] for key in _EARLY_FACTS if key in draft.facts}.items()
    is_alike = np.array([wanted <= one.facts.items() for one in catalog.cases.sets], bool)
    chosen = catalog.occupied & is_alike[catalog.buckets["case"]]
    if not draft.has_measured:
        for key, value in draft.labels.items():
            table, places = catalog.side(key)
            agrees = [one.labels.get(key, value) == value for one in table.sets]
            chosen &= np.array(agrees, bool)[places]
    return catalog.buckets["id"][chosen].tolist()
