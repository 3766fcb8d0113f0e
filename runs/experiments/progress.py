"""Storing an agent's report of its progress. Most are one UPDATE."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.utils import timezone

from benchdash_agent.passwords import remove_passwords
from runs.catalog import filter_for
from runs.experiments.endings import ENDINGS
from runs.models import Project
from runs.models.experiment import Experiment

#: An experiment is silent after this many reports have not come.
MISSED_REPORTS = 3
_ENDED = (Experiment.State.FINISHED, Experiment.State.STOPPED)


def record(project: Project, report: Mapping[str, Any], site: str) -> Experiment | None:
    """Returns the experiment if the report describes it or is the first; None for the others."""
    key, values = project.key_for("experiment", report["id"].encode()), _columns(project, report)
    row = Experiment.objects.filter(key=key)
    # A request that timed out may be served after the next one.
    current = row.exclude(process=report["process"], sequence__gte=report["sequence"])
    has_ended = report["state"] in _ENDED
    if "plan" in report:
        values["plan"] = [
            {"title": part["title"], "text": remove_passwords(part["text"])}
            for part in report["plan"]
        ]
        values |= {"question": report.get("question", {}), "site": site}
    if has_ended:
        # It made further runs while the server was away, so its permalink lacks them.
        current.exclude(done=report["done"], failed=report["failed"]).update(comparison=None)
    is_updated = current.update(**values)
    if is_updated and not (has_ended or "plan" in report):
        return None
    now = timezone.now()
    first = {"project": project, "started_at": min(report.get("started_at", now), now)}
    experiment, _ = Experiment.objects.get_or_create(
        key=key, defaults={"site": site, **first, **values}
    )
    if has_ended:
        ENDINGS.queue(experiment.pk)
    return experiment


def _columns(project: Project, report: Mapping[str, Any]) -> dict[str, Any]:
    now, state = timezone.now(), report["state"]
    has_ended = state in _ENDED
    # Half an interval more, so that the third report may be a little late.
    quiet_s = report["interval_s"] * (MISSED_REPORTS + 0.5)
    if state == Experiment.State.REBOOTING:
        quiet_s += report["reboot_timeout_s"]
    silent_at = None if has_ended else now + timedelta(seconds=quiet_s)
    left_s = None if has_ended else report["seconds_left"]
    selected_by = ("experiment", report["name"]) if report["is_named"] else ()
    selected_by = selected_by or (report["batches"] and ("batch", *report["batches"]))
    values = {
        **{name: report[name] for name in ("done", "failed", "total", "process", "sequence")},
        "name": report["name"] if report["is_named"] else remove_passwords(report["name"]),
        "filter": filter_for(*selected_by) if selected_by else "",
        "reported_state": state,
        "current": "" if state == Experiment.State.FINISHED else report["current"],
        "reason": remove_passwords(report["reason"]),
        "has_unsent_runs": report["has_unsent_runs"],
        "last_seen_at": now,
        "expected_end_at": None if left_s is None else now + timedelta(seconds=left_s),
        "silent_at": silent_at,
        "due_at": silent_at or now,
        "queued_at": now if has_ended else None,
        "claimed_at": None,
        "attempts": 0,
    }
    if report["host"]:
        values["sent_host"] = report["host"]
    if state != Experiment.State.FINISHED:
        values["comparison"] = None
    elif report["comparison"]:
        own = project.comparisons.filter(public_id=report["comparison"], saved=True)
        values["comparison"] = own.only("pk").first()
    return values
