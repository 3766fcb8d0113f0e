"""Keeping a watch's alerts in step with its findings, and people's triage of them."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers

from runs.access.rights import Right, Visitor, require
from runs.analysis.builds import TIME
from runs.analysis.change_text import build_title
from runs.analysis.level_change import Finding, is_recovery, state_of
from runs.analysis.spec import Spec
from runs.catalog import filter_for
from runs.compare.loading import FIELDS
from runs.dimensions import EARLIER, RECENCY, is_version
from runs.ingest.changes import record_change
from runs.models import Comparison, Project
from runs.models.watch import Alert, Watch
from runs.problems import NotFound
from runs.stats.series import NOISE_POINTS
from runs.stats.watch_rule import LEVEL_POINTS
from runs.watches import messages
from runs.watches.progress import Outcome

#: One judging makes permalinks for its newest so many alerts.
MOST_PERMALINKS = 50
#: While the runs of its build are still coming, an alert gets a new permalink at most this often.
_PERMALINK_PAUSE = timedelta(minutes=30)
#: By kind: how many builds a late or a removed run may move an alert by.
_REACH = {"step": 2, "drift": NOISE_POINTS}


def _check_link(text: str) -> None:
    if not re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        raise serializers.ValidationError("Give an address that starts with http:// or https://.")


class TriageSerializer(serializers.Serializer):
    triage = serializers.ChoiceField(Alert.Triage.values, required=False)
    note = serializers.CharField(max_length=2000, allow_blank=True, required=False)
    link = serializers.CharField(
        validators=[_check_link],
        max_length=2000,
        allow_blank=True,
        required=False,
        help_text="An address that starts with http:// or https://.",
    )


def alerts_of(project: Project) -> QuerySet[Alert]:
    found = project.alerts.select_related("watch", "comparison")
    unused = ("document", "frozen_runs", "frozen_profiles")
    return found.defer("watch__progress", *(f"comparison__{name}" for name in unused))


def open_alerts(project: Project) -> QuerySet[Alert]:
    """Those that await someone: losses first, then the newest."""
    found = alerts_of(project).filter(triage="open", state__in=["suspected", "confirmed"])
    return found.order_by("-direction", "-id")


def alert_for(visitor: Visitor, public_id: str, right: Right = Right.READ) -> Alert:
    found = Alert.objects.select_related("project")
    if not (public_id.isalnum() and (alert := found.filter(public_id=public_id).first())):
        raise NotFound("alert")
    require(visitor, alert.project, right, "alert")
    return alert


@transaction.atomic
def triage(alert: Alert, by: str, changes: Mapping[str, str]) -> None:
    """Sets any of `triage`, `note` and `link`, and records that in the change log."""
    row = Alert.objects.filter(pk=alert.pk)
    current = row.select_for_update().values("triage", "note", "link").first() or changes
    if changed := {name: value for name, value in changes.items() if dict(current)[name] != value}:
        row.update(**changed)
        said = "; ".join(f"{name}: {value or 'none'}" for name, value in changed.items())
        record_change(alert.project, by, f"Triaged {alert.watch.name} at {alert.at} ({said})")
    for name, value in changes.items():
        setattr(alert, name, value)
    # A confirmation that its triage kept quiet is sent when it is opened again.
    was_muted = dict(current).get("triage") in messages.MUTED
    is_reopened = was_muted and changed.get("triage") == "open" and alert.state == "confirmed"
    if is_reopened and alert.detail["reached"]["confirmed"] > alert.watch.silent_through:
        messages.announce(alert, "confirmed")


def reconcile(watch: Watch, outcome: Outcome) -> list[Comparison]:
    """Stores the findings and queues their messages. Returns the comparisons to start."""
    stored = watch.alerts.all()
    if outcome.in_doubt is not None:
        keys = [*outcome.findings, *outcome.in_doubt]
        stored = stored.filter(at__in={*outcome.names, *(key.split(" ", 2)[2] for key in keys)})
    by_key = {one.detail["key"]: one for one in stored.order_by("id")}
    # A recovery is told by the alert that it ends.
    findings = {key: one for key, one in outcome.findings.items() if not is_recovery(one)}
    in_doubt = None if outcome.in_doubt is None else {*outcome.in_doubt, *outcome.findings}
    gone = [
        alert
        for key, alert in by_key.items()
        if key not in findings and (alert.is_withdrawn or in_doubt is None or key in in_doubt)
    ]
    position = {name: at for at, name in enumerate(outcome.names)}
    changed = []
    for key, finding in findings.items():
        alert = by_key.get(key)
        if state_of(finding) != "cleared" and not (alert and _has_record(alert)):
            heir = _moved(finding, gone, position, must_have_record=bool(alert))
            if heir and alert:
                alert.delete()
            alert = heir or alert
        alert = alert or Alert(project=watch.project, watch=watch)
        is_open = bool(outcome.progress and key in outcome.progress.tentative)
        if _store(watch, alert, finding, is_open):
            changed.append(alert)
    Alert.objects.filter(pk__in=[alert.pk for alert in gone if not alert.is_withdrawn]).update(
        is_withdrawn=True, state="cleared"
    )
    return [_compare(watch, alert) for alert in changed[-MOST_PERMALINKS:]]


def _has_record(alert: Alert) -> bool:
    """Whether people have said something of it, or may have been told of it."""
    return alert.triage != "open" or bool(
        alert.note or alert.link or "confirmed" in alert.announced
    )


def _moved(
    finding: Finding, gone: list[Alert], position: Mapping[str, int], *, must_have_record: bool
) -> Alert | None:
    """Takes from `gone` the alert that was this finding at a neighbouring or a renamed build."""

    def cells(moves: Mapping[str, Any]) -> set[tuple[str, ...]]:
        return {(move["metric"], *move["place"].values()) for move in moves.values()}

    def distance(alert: Alert) -> float:
        own = position.get(finding["at"], -1e9)
        if alert.at in position:
            return abs(position[alert.at] - own)
        if alert.previous in position:
            return abs(position[alert.previous] + 1 - own)
        return 0 if alert.detail["reached"] == finding["reached"] else 1e9

    alike = [
        alert
        for alert in gone
        if alert.direction == finding["direction"]
        and distance(alert) <= min(_REACH[alert.kind], _REACH[finding["kind"]])
        and cells(alert.detail["moves"]) & cells(finding["moves"])
        and (_has_record(alert) or not must_have_record)
    ]
    if found := min(alike, key=lambda one: (not _has_record(one), distance(one)), default=None):
        gone.remove(found)
    return found


def _store(watch: Watch, alert: Alert, finding: Finding, is_open: bool) -> bool:
    """Whether it needs a new permalink: it is new, or the figures of its own build have changed."""
    detail = orjson.loads(orjson.dumps(finding))
    detail["over"] = watch.summary["over"]
    is_altered = (
        alert.detail.get("compared") != finding["checksum"] or alert.kind != finding["kind"]
    )
    if is_altered and is_open and alert.comparison and alert.at == finding["at"]:
        is_altered = timezone.now() - alert.comparison.created_at > _PERMALINK_PAUSE
    detail["compared"] = finding["checksum"] if is_altered else alert.detail["compared"]
    columns = {name: detail[name] for name in ("kind", "at", "previous", "direction")}
    columns |= {"state": state_of(finding), "detail": detail, "is_withdrawn": False}
    if alert.pk and all(getattr(alert, name) == value for name, value in columns.items()):
        return False
    for name, value in columns.items():
        setattr(alert, name, value)
    events = [state for state in finding["reached"] if state not in alert.announced]
    alert.announced = [*alert.announced, *events]
    if is_altered:
        alert.comparison = None
    # Not its triage, which someone may be changing.
    alert.save(update_fields=[*columns, "announced", "comparison"] if alert.pk else None)
    alert.watch = watch
    for event in events:
        if finding["reached"][event] > watch.silent_through:
            messages.announce(alert, event)
    return is_altered


def _compare(watch: Watch, alert: Alert) -> Comparison:
    """Its build against the last ones of its window."""
    over, split = watch.summary["over"], watch.summary["split"]
    spec = Spec(
        by=(RECENCY,),
        baseline={RECENCY: EARLIER},
        metric=tuple(watch.summary["metric"]),
        rows=tuple(key for key in split if key != "threads"),
        columns=("threads",) if "threads" in split else (),
        filter=(*watch.filter, *_window(over, alert.detail["window"], alert.detail["span"])),
        margin=watch.margin,
        test="auto",
        last=LEVEL_POINTS if alert.kind == "step" else NOISE_POINTS,
        over=over,
    )
    alert.comparison = Comparison.objects.create(
        project=watch.project,
        request=spec.as_json(),
        queued_at=timezone.now(),
        title=f"{watch.name}: {build_title(over, alert.at)} against the builds before it"[:200],
        listed=False,
    )
    alert.save(update_fields=["comparison"])
    return alert.comparison


def _window(over: str, names: Sequence[str], span: Sequence[float]) -> list[str]:
    if over == TIME or (over == "date" and span):
        first, last = (datetime.fromtimestamp(time, UTC) for time in span)
        return [f"{TIME}>={first:%Y-%m-%dT%H:%M:%S.%fZ}", f"{TIME}<={last:%Y-%m-%dT%H:%M:%S.%fZ}"]
    if not is_version(over) and all(name.isdecimal() for name in names) and over not in FIELDS:
        return [f"{over}>={names[0]}", f"{over}<={names[-1]}"]
    return [filter_for(over, *names)]
