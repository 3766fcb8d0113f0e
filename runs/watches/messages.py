"""What is said of an alert and of a watch's health, on the pages and to the channels."""

from collections.abc import Sequence
from typing import cast

from django.conf import settings

from runs.analysis import wording
from runs.analysis.build_changes import Changed
from runs.analysis.change_text import build_title, size_of
from runs.analysis.level_change import Finding, MovedCell, cells_of
from runs.models.watch import Alert, Watch
from runs.notification.outbox import notify
from runs.stats.series import FEWEST_POINTS
from runs.watches.progress import Outcome

EVENTS = ("suspected", "confirmed", "recovered", "better", "overdue", "failing")
USUAL_EVENTS = ("confirmed", "recovered", "overdue", "failing")
#: Nothing is sent about an alert with one of these.
MUTED = (Alert.Triage.EXPECTED, Alert.Triage.FALSE_ALARM)
_LISTED = 5


def moved_cells(alert: Alert) -> list[MovedCell]:
    return cells_of(cast(Finding, alert.detail))


def headline(alert: Alert) -> str:
    """`build 1037: qps fell in 15 of 18 cells, by about 10%`."""
    cells = moved_cells(alert)
    metrics = sorted({cell["metric"] for cell in cells})
    ways = {cell["ratio"] > 1 for cell in cells}
    verbs = ("drifted down", "drifted up") if alert.kind == "drift" else ("fell", "rose")
    verb = verbs[ways.pop()] if len(ways) == 1 else f"got {alert.direction}"
    total = wording.count(max(alert.detail["cell_count"], len(cells)), "cell")
    changed = alert.detail["changed"] if alert.kind == "step" else ()
    return (
        f"{build_title(alert.detail['over'], alert.at, changed)}: {wording.listing(metrics, 3)} "
        f"{verb} in {len(cells):,} of {total}, by {size_of([cell['ratio'] for cell in cells])}"
    )


def recovery(alert: Alert) -> str:
    """`back at build 1040`, or nothing."""
    back = alert.detail["back_at"]
    return f"back at {build_title(alert.detail['over'], *back)}" if back else ""


def health_sentence(watch: Watch) -> str:
    summary, health = watch.summary, watch.health
    if health == "error":
        return f"It cannot be judged. {watch.error}"
    if not summary:
        return "Its builds are being judged." if watch.is_pending else "It has no results yet."
    newest = build_title(summary["over"], summary["unfinished_build"] or summary["last_build"])
    if health == "failing" and not summary["failed_runs"]:
        since = build_title(summary["over"], summary["missing_since"])
        cells = wording.count(summary["missing_cells"], "cell has", "cells have")
        names = summary.get("missing_names", [])
        if names and (more := summary["missing_cells"] - len(names)):
            names = [*names, f"and {more:,} more"]
        named = f": {'; '.join(names)}" if names else ""
        return f"{cells} had no result from {since} on{named}."
    if health == "failing":
        return f"{wording.count(summary['failed_runs'], 'run')} failed in {newest}."
    if health == "overdue":
        return f"No build has come within the usual interval. The last was {newest}."
    if health == "learning":
        return f"It has {summary['build_count']} of the {FEWEST_POINTS} builds that show the noise."
    return f"Judged up to {build_title(summary['over'], summary['last_build'])}."


def announce(alert: Alert, event: str) -> None:
    """Gains are sent only on request."""
    watch = alert.watch
    if event not in watch.notify or (alert.direction == "better" and "better" not in watch.notify):
        return
    if alert.triage in MUTED:
        return
    title, lines = f"{event}: {headline(alert)}", [f"{headline(alert)}."]
    if event == "recovered" and (back := recovery(alert)):
        title = f"{event}, {back} (was {headline(alert)})"
        lines = [f"The level is {back}.", *_changed_there(alert.detail["back_at"][1])]
        lines.append(f"The alert was {headline(alert)}.")
    else:
        for cell in moved_cells(alert)[:_LISTED]:
            name = wording.place_name(cell["place"]) or "all runs"
            lines.append(f"{name[:200]}: {cell['metric']} {wording.change(cell['ratio'])}")
        lines += _changed_there(alert.detail["changed"])
    key = f"alert/{alert.public_id}/{event}"
    _send(watch, key, title, "\n".join(lines), alert.get_absolute_url())


def _changed_there(changed: Sequence[Changed]) -> list[str]:
    named = [
        f"{key} ({before[:60] or 'none'} to {after[:60] or 'none'})"
        for key, before, after, _ in changed
    ]
    return [f"Changed there: {wording.listing(named, 12)}."] if named else []


def announce_health(watch: Watch, outcome: Outcome) -> None:
    """Once for each stretch of failures, and for each build that has no successor in time."""
    health, summary = watch.health, outcome.summary
    if health not in watch.notify or summary["newest_run"] <= watch.silent_through:
        return
    if health == "overdue":
        assert outcome.overdue_at and outcome.received_at
        if outcome.overdue_at <= outcome.received_at:  # Old results, loaded late.
            return
    since = str(summary["newest_run"])
    if health == "failing":
        since = summary["failing_since"] if summary["failed_runs"] else summary["missing_since"]
    key = f"watch/{watch.public_id}/{health}/{watch.project.key_for('build', since.encode()).hex()}"
    sentence = health_sentence(watch)
    _send(watch, key, f"{health}: {sentence}", sentence, watch.get_absolute_url())


def _send(watch: Watch, key: str, title: str, text: str, path: str) -> None:
    link = (settings.PUBLIC_URL or watch.site) + path
    title = f"{watch.project.slug}/{watch.name} {title}"
    notify(watch.project, watch.channels, key, title=title, text=text, link=link)
