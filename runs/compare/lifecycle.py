"""Creating, previewing, saving, describing, refreshing, listing and deleting comparisons."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson
from django.db.models import F, OuterRef, Q, QuerySet
from django.utils import timezone

from runs.analysis.document import METHOD_VERSION, Document
from runs.analysis.spec import Spec
from runs.background.dispatch import FAULTS
from runs.catalog.index import catalog_of
from runs.compare import compute
from runs.compare.evidence import NotFinished, document_of
from runs.compare.loading import Stored
from runs.compare.recent_baseline import recent_baseline
from runs.compare.spec import check_spec, read_spec, selection_for
from runs.models import Comparison, Project, User
from runs.models.project import has_reached
from runs.models.snapshot import snapshot, snapshot_memo
from runs.models.writes import without_waiting
from runs.problems import LimitExceeded, Refusal

#: This is done while a visitor waits.
_MOST_RUNS_TO_JUDGE_AGAIN = 2000


def create(
    project: Project,
    spec: Spec,
    *,
    user: User | None = None,
    title: str = "",
    notes: str = "",
    listed: bool = True,
    wait_s: float = 1.0,
) -> Comparison:
    """Checks the spec, queues the work and waits a little. It may come back pending or failed.

    Raises a Refusal for a spec that cannot be answered.
    """
    check_spec(project, spec)
    comparison = Comparison.objects.create(
        project=project,
        request=spec.as_json(),
        created_by=user,
        queued_at=timezone.now(),
        title=title,
        notes=notes,
        listed=listed,
    )
    compute.start(comparison)
    comparison = compute.wait(comparison, wait_s)
    if comparison.error and comparison.error["code"] not in FAULTS:
        # Nobody has its link yet, so a mistake that the worker found is refused like any other.
        raise delete_failed(comparison)
    return comparison


def delete_failed(failed: Comparison) -> Refusal:
    """Deletes a failed comparison that nobody has a link to, and returns the reason."""
    assert failed.error
    Comparison.objects.filter(pk=failed.pk).delete()
    refusal = Refusal(**failed.error)
    refusal.status = LimitExceeded.status if "limit" in refusal.details else Refusal.status
    return refusal


def spec_of(comparison: Comparison) -> Spec:
    """The same question, to ask again or to vary."""
    spec, document = read_spec(comparison.request), document_of(comparison)
    return as_answered(spec, document) if document else spec


def as_answered(spec: Spec, document: Document) -> Spec:
    """The question as it was put, but with the baseline and the metrics that it got. Default rows
    stay default, so that new kinds of run are not pooled."""
    answered = read_spec(document["spec"])
    return replace(spec, baseline=answered.baseline, metric=answered.metric)


def refresh(
    comparison: Comparison,
    *,
    user: User | None = None,
    with_title: bool = False,
    listed: bool = True,
) -> Comparison:
    """A new comparison of today's runs. Notes describe the old figures, so they are not copied."""
    title = comparison.title if with_title else ""
    return create(comparison.project, spec_of(comparison), user=user, title=title, listed=listed)


def is_outdated(comparison: Comparison) -> bool:
    """Whether the runs that it selects have changed, or the history that gave it its noise has
    changed enough to alter a verdict. No query, unless the project's runs have changed."""
    project = comparison.project
    if comparison.status != Comparison.Status.DONE or comparison.revision >= project.revision:
        return comparison.outdated
    with snapshot():
        revision = catalog_of(project).revision
        try:
            comparison.outdated = _has_changed(comparison)
        except Refusal:  # A filter names an upload that has been deleted.
            comparison.outdated = True
    comparison.revision = revision
    if snapshot_memo() is None:  # A caller's own snapshot cannot be written in.
        row = Comparison.objects.filter(has_reached(revision), public_id=comparison.public_id)
        found = {"revision": revision, "outdated": comparison.outdated}
        without_waiting(lambda: row.filter(revision__lt=revision).update(**found))
    return comparison.outdated


def _has_changed(comparison: Comparison) -> bool:
    spec = read_spec(comparison.request)
    selection = selection_for(comparison.project, spec)
    fingerprint = comparison.fingerprint.removesuffix(compute.USED_HISTORY)
    used_history = fingerprint != comparison.fingerprint
    if not (used_history or selection.changed_since(comparison.revision)):
        return comparison.outdated
    read = recent_baseline(selection, spec)
    if not fingerprint.startswith(f"{(count := read.count())}:"):
        return True
    if Stored.read(read).fingerprint() != fingerprint:
        return True
    if not used_history or count > _MOST_RUNS_TO_JUDGE_AGAIN:
        return False
    # Every nightly adds to the history. That matters only if it would now give another verdict.
    then = Comparison.objects.values_list("document", flat=True).filter(pk=comparison.pk).first()
    now = compute.compute(spec, selection)["document"]
    return then is not None and _verdicts(then) != _verdicts(now)


def _verdicts(document: bytes | memoryview) -> list[str]:
    return [cell["verdict"] for cell in orjson.loads(document)["cells"]]


def describe(
    comparison: Comparison,
    *,
    title: str | None = None,
    notes: str | None = None,
    shared: bool | None = None,
    shares_profiles: bool | None = None,
    listed: bool | None = None,
    pinned: bool | None = None,
) -> None:
    """Changes what lies outside the frozen value. What is pinned is also listed."""
    given = {"title": title, "notes": notes, "shared": shared, "listed": listed}
    given["shares_profiles"] = False if shared is False else shares_profiles
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if pinned:
        if listed is False:
            raise Refusal("invalid", "A pinned comparison is listed. Leave out one of the two.")
        changes |= {"pinned_at": timezone.now(), "listed": True}
    elif pinned is False or listed is False:
        changes["pinned_at"] = None
    row = Comparison.objects.filter(pk=comparison.pk, deleted_at__isnull=True)
    if not (shares_profiles and shared is None):
        row.update(**changes)
    elif not row.filter(shared=True).update(**changes):
        # Whoever shared it later would show the profiles without having chosen to.
        raise Refusal("invalid", "The comparison is not shared. Share it, then its profiles.")
    for name, value in changes.items():
        setattr(comparison, name, value)


def delete(comparison: Comparison) -> None:
    """Removes its content. The row stays, so that its link can answer 410."""
    Comparison.objects.filter(pk=comparison.pk).update(
        deleted_at=timezone.now(), request={}, document=None, frozen_runs=None, error=None,
        finding="", title="", notes="", pinned_at=None, frozen_profiles=None,
        headline="", thumbnail=None, frozen_procedure=None, switched_document=None,
        profiled_cells=None,
    )  # fmt: skip


def saved_comparisons(project: Project) -> QuerySet[Comparison]:
    """Newest first, without their documents."""
    found = project.comparisons.filter(saved=True, deleted_at__isnull=True)
    return found.defer("document", "frozen_runs").order_by("-id")


def listed_comparisons(project: Project) -> QuerySet[Comparison]:
    return saved_comparisons(project).filter(listed=True)


def pinned_first(found: QuerySet[Comparison]) -> QuerySet[Comparison]:
    return found.order_by(F("pinned_at").desc(nulls_last=True), "-id")


def headlines(project: Project | OuterRef) -> QuerySet[Comparison]:
    """The first is what the project shows: the one pinned last, or else the newest with a title.

    Only an editor can give a title, even to a comparison whose maker is not recorded.
    """
    chosen = Q(pinned_at__isnull=False) | ~Q(title="")
    found = Comparison.objects.filter(chosen, Q(project=project), saved=True, listed=True)
    return pinned_first(found.exclude(finding="").defer("document", "frozen_runs"))


def heading_of(comparison: Comparison, site_url: str) -> dict[str, Any]:
    """What the API says of a comparison in a list."""
    return {
        "id": comparison.public_id,
        "url": site_url + comparison.get_absolute_url(),
        "project": comparison.project.slug,
        "status": comparison.status,
        "error": comparison.error,
        "created_at": comparison.created_at,
        "title": comparison.title,
        "shared": comparison.shared,
        "shares_profiles": comparison.shares_profiles,
        "listed": comparison.listed,
        "pinned": comparison.pinned_at is not None,
        "finding": comparison.finding,
    }


def api_document(comparison: Comparison, site_url: str) -> dict[str, Any]:
    """The frozen document with what lies around it. Until it is done, its lists are empty."""
    unfinished = {"method_version": METHOD_VERSION, "spec": comparison.request}
    return {
        **heading_of(comparison, site_url),
        "notes": comparison.notes,
        "outdated": is_outdated(comparison),
        **(document_of(comparison) or {**unfinished, "cells": [], "summaries": [], "warnings": []}),
    }


_COPIED = (
    "request", "status", "document", "frozen_runs", "finding", "fingerprint", "revision",
    "outdated", "frozen_profiles", "headline", "thumbnail", "frozen_procedure", "switched_document",
    "profiled_cells",
)  # fmt: skip


def preview_of(project: Project, spec: Spec, admit: Callable[[], None]) -> Comparison:
    """A comparison with no permalink until it is saved.

    The same question of the same runs is computed once. `admit` may refuse a new one.
    """
    state = [spec.as_json(), project.revision, project.acknowledged, project.metrics]
    public_id = project.key_for("preview", orjson.dumps(state)).hex()[:20]
    if not (preview := find_preview(project, public_id)):
        check_spec(project, spec)
        admit()
        preview, is_new = project.comparisons.get_or_create(
            public_id=public_id,
            defaults={"request": spec.as_json(), "saved": False, "queued_at": timezone.now()},
        )
        if is_new:
            compute.start(preview)
    return wait_for_preview(preview)


def find_preview(project: Project, public_id: str) -> Comparison | None:
    found = project.comparisons.filter(public_id=public_id, saved=False)
    return found.defer("frozen_runs").first()


def wait_for_preview(preview: Comparison) -> Comparison:
    """Done or still pending after a short wait. A failure is raised, and may be asked again."""
    if preview.status == Comparison.Status.PENDING:
        preview = compute.wait(preview, 0.5)
    if preview.error:
        raise delete_failed(preview)
    return preview


def save_preview(
    preview: Comparison, user: User | None, title: str = "", *, listed: bool = True
) -> Comparison:
    """A permalink to the very figures that the preview showed."""
    if preview.status != Comparison.Status.DONE:
        raise NotFinished("not-finished", "Wait for the grid, then save the comparison.")
    copied = {name: getattr(preview, name) for name in _COPIED}
    return preview.project.comparisons.create(created_by=user, title=title, listed=listed, **copied)
