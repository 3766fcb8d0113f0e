"""Comparisons made while someone tries questions out. They have no permalink until saved."""

from collections.abc import Callable

import orjson
from django.utils import timezone

from runs.analysis.spec import Spec
from runs.compare import dispatch, lifecycle
from runs.compare.evidence import NotFinished
from runs.compare.validation import check_spec
from runs.models import Comparison, Project, User

_COPIED = (
    "request", "status", "document", "frozen_runs", "finding", "fingerprint", "revision",
    "outdated",
)  # fmt: skip


def preview_of(project: Project, spec: Spec, admit: Callable[[], None]) -> Comparison:
    """The same question of the same runs is computed once. `admit` may refuse a new one."""
    state = [spec.as_json(), project.revision, project.acknowledged, project.metrics]
    public_id = project.key_for("preview", orjson.dumps(state)).hex()[:20]
    if not (preview := find(project, public_id)):
        check_spec(project, spec)
        admit()
        preview, is_new = project.comparisons.get_or_create(
            public_id=public_id,
            defaults={"request": spec.as_json(), "saved": False, "queued_at": timezone.now()},
        )
        if is_new:
            dispatch.start(preview)
    return settled(preview)


def find(project: Project, public_id: str) -> Comparison | None:
    found = project.comparisons.filter(public_id=public_id, saved=False)
    return found.defer("frozen_runs").first()


def settled(preview: Comparison) -> Comparison:
    """Done or still pending after a short wait. A failure is raised, and may be asked again."""
    if preview.status == Comparison.Status.PENDING:
        preview = dispatch.wait(preview, 0.5)
    if preview.error:
        raise lifecycle.withdrawn(preview)
    return preview


def save(
    preview: Comparison, user: User | None, title: str = "", *, listed: bool = True
) -> Comparison:
    """A permalink to the very figures that the preview showed."""
    if preview.status != Comparison.Status.DONE:
        raise NotFinished("not-finished", "Wait for the grid, then save the comparison.")
    copied = {name: getattr(preview, name) for name in _COPIED}
    return preview.project.comparisons.create(created_by=user, title=title, listed=listed, **copied)
