"""Finds runs that release 0.1.0 stored with a password that is now masked.

A run's identity is its text, so the same file would otherwise give a second run.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from runs.ingest.delivery import Delivery
from runs.ingest.drafts import Draft
from runs.ingest.matching import known_runs
from runs.ingest.parsing import parse
from runs.models import Project, Upload
from runs.problems import Refusal
from runs.readers.scrub import scrub

_NEWLY_MASKED = re.compile(r"(?:-p|\[pass\]:|option p with value) *['\"]?\*\*\*")


def use_earlier_keys(project: Project, drafts: Sequence[Draft]) -> None:
    """Gives each such draft the key of its stored run."""
    masked = [
        draft
        for draft in drafts
        if draft.parsed and "***" in draft.parsed.identity and "execution" not in draft.detail
        if _NEWLY_MASKED.search(draft.parsed.identity)
    ]
    if not masked:
        return
    known = known_runs(masked)
    if not (unknown := [draft for draft in masked if draft.key not in known]):
        return
    upgrades = MigrationRecorder(connection).migration_qs.filter(
        app="runs", name__startswith="0003"
    )
    earlier = project.uploads.filter(received_at__lt=upgrades.values("applied")[:1])
    keys: dict[bytes, bytes] = {}
    for upload in earlier.iterator():
        keys |= _changed_keys(project, upload)
    for draft in unknown:
        draft.key = keys.get(draft.key, draft.key)


def _changed_keys(project: Project, upload: Upload) -> dict[bytes, bytes]:
    """The keys of an upload's runs as it was stored, by their keys once it is masked again."""
    stored = Delivery.of(upload)
    try:
        if (content := scrub(stored.content, settings.LIMITS)) == stored.content:
            return {}
        before = parse(project, stored, settings.LIMITS).drafts
        after = parse(project, replace(stored, content=content), settings.LIMITS).drafts
    except Refusal:
        return {}
    if len(before) != len(after):
        return {}
    return {new.key: old.key for new, old in zip(after, before, strict=True)}
