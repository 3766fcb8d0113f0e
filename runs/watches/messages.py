"""What is said of an alert and of a watch's health, on the pages and to the channels."""

from statistics import median
from typing import cast

from django.conf import settings

from runs.analysis import wording
from runs.analysis.builds import TIME
from runs.analysis.findings import Finding, MovedCell, cells_of
from runs.models.watch import Alert, Watch
from runs.notification.outbox import notify
from runs.stats.series import FEWEST_POINTS
from runs.watches.progress import Outcome

EVENTS = ("suspected", "confirmed", "recovered", "better", "overdue", "failing")
USUAL_EVENTS = ("confirmed", "recovered", "overdue", "failing")
_LISTED = 5


def moved_cells(alert: Alert) -> list[MovedCell]:
    return cells_of(cast(Finding, alert.detail))


def build_name(over: str, name: str) -> str:
    return name if over == TIME else f"{over} {name[:40]}"


def headline(alert: Alert) -> str:
    """`build 1037: qps fell in 15 of 18 cells, by about 10%`."""
    cells = moved_cells(alert)
    metrics = sorted({cell["metric"] for cell in cells})
    ways = {cell["ratio"] > 1 for cell in cells}
    verbs = ("drifted down", "drifted up") if alert.kind == "drift" else ("fell", "rose")
    verb = verbs[ways.pop()] if len(ways) == 1 else f"got {alert.direction}"
    size = wording.percent(median(abs(cell["ratio"] - 1) for cell in cells))
    total = wording.count(max(alert.detail["cell_count"], len(cells)), "cell")
    return (
        f"{build_name(alert.detail['over'], alert.at)}: {wording.listing(metrics, 3)} {verb} in "
        f"{len(cells):,} of {total}, by {'about ' * (len(cells) > 1)}{size}"
    )


def health_sentence(watch: Watch) -> str:
    summary, health = watch.summary, watch.health
    if health == "error":
        return f"It cannot be judged. {watch.error}"
    if not summary:
        return "Its builds are being judged." if watch.is_pending else "It has no results yet."
    newest = build_name(summary["over"], summary["unfinished_build"] or summary["last_build"])
    if health == "failing":
        return f"{wording.count(summary['failed_runs'], 'run')} failed in {newest}."
    if health == "overdue":
        return f"No build has come within the usual interval. The last was {newest}."
    if health == "learning":
        return f"It has {summary['build_count']} of the {FEWEST_POINTS} builds that show the noise."
    return f"Judged up to {build_name(summary['over'], summary['last_build'])}."


def announce(alert: Alert, event: str) -> None:
    """Gains are sent only on request, and then not those that are another alert's recovery."""
    watch = alert.watch
    wants_gain = "better" in watch.notify and not alert.detail["is_return"]
    if event not in watch.notify or (alert.direction == "better" and not wants_gain):
        return
    if alert.triage in (Alert.Triage.EXPECTED, Alert.Triage.FALSE_ALARM):
        return
    cells = moved_cells(alert)
    lines = [f"{headline(alert)}."]
    if event == "recovered":
        lines.append("The level has come back.")
    else:
        for cell in cells[:_LISTED]:
            name = wording.place_name(cell["place"]) or "all runs"
            lines.append(f"{name[:200]}: {cell['metric']} {wording.change(cell['ratio'])}")
        changes = [
            f"{key} ({before[:60] or 'none'} to {after[:60] or 'none'})"
            for key, before, after, _ in alert.detail["changed"]
        ]
        lines += [f"Changed there: {wording.listing(changes, 12)}."] if changes else []
    key, title = f"alert/{alert.public_id}/{event}", f"{event}: {headline(alert)}"
    _send(watch, key, title, "\n".join(lines), alert.get_absolute_url())


def announce_health(watch: Watch, outcome: Outcome) -> None:
    """Once for each stretch of failures, and for each build that has no successor in time."""
    health, summary = watch.health, outcome.summary
    if health not in watch.notify or summary["newest_run"] <= watch.silent_through:
        return
    if health == "overdue":
        assert outcome.overdue_at and outcome.received_at
        if outcome.overdue_at <= outcome.received_at:  # Old results, loaded late.
            return
    since = summary["failing_since"] if health == "failing" else str(summary["newest_run"])
    key = f"watch/{watch.public_id}/{health}/{watch.project.key_for('build', since.encode()).hex()}"
    sentence = health_sentence(watch)
    _send(watch, key, f"{health}: {sentence}", sentence, watch.get_absolute_url())


def _send(watch: Watch, key: str, title: str, text: str, path: str) -> None:
    link = (settings.PUBLIC_URL or watch.site) + path
    title = f"{watch.project.slug}/{watch.name} {title}"
    notify(watch.project, watch.channels, key, title=title, text=text, link=link)
