"""What a second arrival of an execution may do to the first."""

from collections.abc import Mapping
from typing import Any

import orjson

from runs.ingest.drafts import Draft, without_host_facts

#: Details that say where in its own upload a run was found.
_PLACE = ("path", "lines")


def fill(run: Draft, duplicate: Draft) -> bool:
    """Adds to `run` what it lacks and the duplicate has. Whether there was anything."""
    before = content_of(run)
    facts, detail = duplicate.facts, dict(duplicate.detail)
    if "snapshot" in run.detail:
        # Two snapshots may be of two hosts, and half of each describes neither.
        facts = without_host_facts(facts)
    for key in _PLACE:
        detail.pop(key, None)
    if "host" in run.labels:
        detail.pop("sent_host", None)
    if run.status == "ok" and _is_cut_off(duplicate):
        # A log that ends just after an error looks failed, though its run went on.
        detail.pop("error", None)
    elif duplicate.status == "failed" and run.status == "ok":
        # Some of HammerDB's shapes do not show that virtual users died.
        run.status = "failed"
    run.facts = {**facts, **run.facts}
    run.all_labels = {**duplicate.all_labels, **run.all_labels}
    run.metrics = {**duplicate.metrics, **run.metrics}
    run.detail = {**detail, **run.detail}
    run.started_at = run.started_at or duplicate.started_at
    run.aliases |= duplicate.aliases | ({(duplicate.key, "")} - {(run.key, "")})
    run.honour_curation()
    return content_of(run) != before


def _is_cut_off(draft: Draft) -> bool:
    is_open = draft.parsed and draft.parsed.is_open and not draft.parsed.result_key
    return bool(is_open) and "execution" not in draft.detail


def complete(run: Draft, longer: Draft) -> None:
    """Gives `run` the results of its longer self. Its id, labels and curation stay."""
    kept = {key: value for key, value in run.detail.items() if key.endswith("snapshot")}
    log_facts = without_host_facts(longer.facts) if "snapshot" in kept else longer.facts
    run.facts = {**run.facts, **log_facts}
    sent_host = {key: value for key, value in run.detail.items() if key == "sent_host"}
    results = {key: value for key, value in longer.detail.items() if key != "sent_host"}
    run.detail = {**results, **kept, **sent_host}
    run.status, run.metrics, run.warnings = longer.status, longer.metrics, longer.warnings
    run.position, run.parsed = longer.position, longer.parsed
    fill(run, longer)


def note_source(run: Draft, upload_id: str, position: int) -> None:
    """Records the duplicate that added to the run, for a re-read to take from it again."""
    sources = [*run.detail.get("filled_from", ()), [upload_id, position]]
    run.detail = {**run.detail, "filled_from": sources}


def goes_further(new: Draft, stored: Draft) -> bool:
    """Whether the same execution has been sent again with more of its output."""
    if stored.status == "failed" and "execution" not in stored.detail:
        return new.status == "ok" and not stored.metrics
    return stored.status == "incomplete" and (
        new.status != "incomplete" or new.interval_count > stored.interval_count
    )


def contradicted_labels(run: Draft, other: Draft) -> dict[str, str]:
    """Those of `run`'s labels to which the other gives a different value."""
    theirs = other.all_labels
    return {key: value for key, value in run.all_labels.items() if theirs.get(key, value) != value}


def plain_content(run: Draft) -> dict[str, Any]:
    """`content_of` as JSON gives it back, in which a run as read and as stored compare equal."""
    return orjson.loads(orjson.dumps(content_of(run), option=orjson.OPT_NON_STR_KEYS))


def content_of(run: Draft) -> Mapping[str, Any]:
    """All that a reader or a duplicate can change about a run."""
    return {
        "status": run.status,
        "facts": run.facts,
        "labels": run.all_labels,
        "metrics": run.metrics,
        "n": run.n,
        "sd": run.sd,
        "started_at": run.started_at,
        "warnings": run.warnings,
        "detail": run.detail,
    }
