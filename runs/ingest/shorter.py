"""Recognising a shorter copy of a log that is stored, or is in the same archive.

A run is a shorter copy of another if it ends its file, the other's file starts with the whole of
that file, and both have the same place in theirs.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
from django.conf import settings
from django.db.models import F, QuerySet

from runs.catalog import details_of
from runs.catalog.index import catalog_of
from runs.ingest import merging
from runs.ingest.drafts import Draft
from runs.ingest.growth import is_from_plain_log
from runs.ingest.interpret import drafts_of
from runs.models import Project, Run, Upload, sql
from runs.models.identity import Copy
from runs.problems import Refusal

#: How many of the newest likely runs are considered, and how many uploads are read for one copy.
_RUNS_TRIED, _UPLOADS_TRIED = 1000, 50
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
    folded = {draft.position for copies in beginnings.values() for draft in copies}
    return [draft for draft in drafts if draft.position not in folded], beginnings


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
    upload = Upload.objects.filter(pk=upload_pk).first()
    try:
        stored = drafts_of(project, upload, settings.LIMITS) if upload else []
    except Refusal:
        return {}
    return {
        draft.position: run_pk
        for draft, run_pk, position in reversed(pairs)
        if position < len(stored) and _is_copy(draft, stored[position])
    }


def _may_be_short(draft: Draft) -> bool:
    return bool(draft.parsed and draft.parsed.is_open) and is_from_plain_log(draft)


def _is_copy(short: Draft, long: Draft) -> bool:
    # Before its first measurement, one run's output is like any other's: labels tell them apart.
    is_alike = short.has_measured or not merging.contradicted_labels(short, long)
    return is_alike and is_beginning(short, long)


def _candidates(project: Project, draft: Draft) -> Iterator[tuple[int, int, int]]:
    """(run, upload, position) of where its longer self may be, the likeliest first."""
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
        for some in sql.chunks(list(pks[:_RUNS_TRIED]), 50)
        for pk, detail in details_of(some).items()
        if replace(draft, detail=detail).first_interval == draft.first_interval
    ]
    return runs.filter(pk__in=same)


def _holders(runs: QuerySet[Run]) -> list[tuple[int, int, int]]:
    own = list(runs.order_by("-id").values_list("id", "upload_id", "position")[:_RUNS_TRIED])
    if not own:
        return []
    copies = Copy.objects.filter(sql.Among(F("run_id"), [pk for pk, _, _ in own]))
    return [*own, *copies.values_list("run_id", "upload_id", "position")[:_RUNS_TRIED]]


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
