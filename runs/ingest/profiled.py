"""A run that was made under a profiler. It keeps its dimensions and its profile, and no result."""

from collections.abc import Mapping, Sequence

from runs.ingest.delivery import Delivery
from runs.ingest.drafts import Draft
from runs.limits import Limits
from runs.metrics import operations_per_second
from runs.problems import Notice, Refusal
from runs.profiles.reading import positive, read_profile


def mark_profiled(
    drafts: Sequence[Draft], delivery: Delivery, part_keys: Mapping[str, bytes], limits: Limits
) -> None:
    """Changes nothing unless the upload has a profile, or its `meta` says that perf was running."""
    stated, problem = delivery.meta.get("profile"), ""
    if not (isinstance(stated, dict) or "profile" in delivery.parts):
        return
    try:
        read_profile(delivery.parts.get("profile", b""), limits)
    except Refusal as refusal:
        if not isinstance(stated, dict):
            return  # A part may have any name, and this one is something else.
        problem = refusal.message
    if len(drafts) > 1:
        problem = "The profile covers several runs, so it is used for none. Profile one at a time."
    stated = stated if isinstance(stated, dict) else {}
    for draft in drafts:
        profile = {}
        if problem:
            draft.notices = (*draft.notices, Notice("profile-unused", problem))
        elif draft.status == "ok":
            profile = {
                "blob": part_keys["profile"].hex(),
                "frequency_hz": positive(stated.get("frequency_hz")),
                "duration_s": positive(stated.get("duration_s")),
                "rate": operations_per_second(draft.metrics),
            }
        draft.detail = {**draft.detail, "profile": profile}
        draft.apply_curation()
