"""Making, changing and deleting watches."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from runs.analysis.builds import TIME
from runs.catalog import catalog_of, parse_filter, select
from runs.compare.spec import (
    NameField,
    NamesField,
    NumberField,
    StrictSerializer,
    TextsField,
    check_keys,
    check_metrics,
)
from runs.ingest.changes import record_change
from runs.models import Project
from runs.models.watch import Watch
from runs.notification import channels
from runs.problems import Forbidden, NotFound, Refusal
from runs.watches.judging import JUDGING
from runs.watches.messages import EVENTS, USUAL_EVENTS
from runs.watches.reading import newest_run_of

MOST_WATCHES = 100
#: Changing one of these has every build judged again.
QUESTION = ("filter", "over", "metric", "split", "margin")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


class WatchSpecSerializer(StrictSerializer):
    name = serializers.CharField(required=False, allow_blank=True)
    filter = TextsField(required=False)
    over = NameField(required=False)
    metric = NamesField(required=False)
    split = NamesField(required=False)
    margin = NumberField(0, 0.99, "0.02 for 2%")
    quiet_s = NumberField(0, 30 * 86_400, "7200")
    channels = TextsField(required=False)
    notify = NamesField(required=False)

    def validate_notify(self, events: tuple[str, ...]) -> tuple[str, ...]:
        if set(events).difference(EVENTS):
            raise ValidationError(f"takes any of: {', '.join(EVENTS)}.")
        return events


def watches_of(project: Project) -> QuerySet[Watch]:
    return project.watches.defer("progress").order_by("name")


def watch_named(project: Project, name: str) -> Watch:
    if _NAME.fullmatch(name) and (watch := watches_of(project).filter(name=name).first()):
        return watch
    raise NotFound("watch")


def create_watch(
    project: Project,
    given: Mapping[str, Any],
    *,
    by: str = "",
    site: str = "",
    is_owner: bool = False,
    judge_now: bool = False,
) -> Watch:
    """`given` is the API's object. It is judged in the background, unless `judge_now`."""
    watch = Watch(project=project, site=site, notify=list(USUAL_EVENTS), due_at=timezone.now())
    if project.watches.count() >= MOST_WATCHES:
        raise Refusal("too-many-watches", f"A project has at most {MOST_WATCHES} watches.")
    _save(watch, _changes(watch, given), is_owner, by, "Made")
    if judge_now:
        JUDGING.work_on(watch.pk)
    return _started(watch)


def edit_watch(watch: Watch, given: Mapping[str, Any], *, by: str, is_owner: bool) -> Watch:
    if changes := _changes(watch, given):
        _save(watch, changes, is_owner, by, "Changed")
    return _started(watch)


@transaction.atomic
def delete_watch(watch: Watch, by: str) -> None:
    """With its alerts. Their permalinks stay."""
    # The lock waits for a judging that is storing alerts.
    if list(Watch.objects.select_for_update().filter(pk=watch.pk).values("pk")):
        record_change(watch.project, by, f"Deleted the watch {watch.name}")
        watch.delete()


def _changes(watch: Watch, given: Mapping[str, Any]) -> dict[str, Any]:
    values = {
        name: list(value) if isinstance(value, tuple) else "" if value is None else value
        for name, value in WatchSpecSerializer.read(given).items()
    }
    return {name: value for name, value in values.items() if value != getattr(watch, name)}


def _check(watch: Watch, changes: Mapping[str, Any]) -> None:
    if not _NAME.fullmatch(watch.name):
        message = "'name' is up to 64 letters, digits, dots, dashes and underscores, as in nightly."
        raise Refusal("invalid-field", message, field="name")
    if watch.over in watch.split:
        raise Refusal("invalid-field", f"'split' names '{watch.over}', which is 'over' too.")
    for text in watch.filter:
        parse_filter(text)
    # A watch may be made before the project's first run.
    if changes.keys() & set(QUESTION) and (catalog := catalog_of(watch.project)).occupied.any():
        select(watch.project, watch.filter)
        over = [watch.over] if watch.over not in ("", TIME) else []
        check_keys(catalog, {"over": over, "split": watch.split})
        check_metrics(catalog, watch.metric)


def _save(watch: Watch, changes: dict[str, Any], is_owner: bool, by: str, verb: str) -> None:
    project = watch.project
    new_channels = sorted(set(changes.get("channels", ())) - {*watch.channels})
    for name, value in changes.items():
        setattr(watch, name, value)
    _check(watch, changes)
    if not is_owner and set(new_channels).difference(picked := channels.picked(project)):
        raise Forbidden(
            "forbidden",
            f"An owner picks the project's channels, which are: {', '.join(picked) or 'none yet'}.",
        )
    description = f"{verb} the watch {watch.name}"
    try:
        with transaction.atomic():
            channels.pick(project, new_channels)
            if watch.pk:
                description += f" ({', '.join(changes)})"
                if changes.keys() & set(QUESTION):
                    changes |= {"progress": None, "silent_through": newest_run_of(watch)}
                Watch.objects.filter(pk=watch.pk).update(
                    **changes, edition=F("edition") + 1, due_at=timezone.now(), attempts=0,
                    claimed_at=None, queued_at=None,
                )  # fmt: skip
            else:
                watch.silent_through = newest_run_of(watch)
                watch.save()
            if by:
                record_change(project, by, description)
    except IntegrityError:
        message = f"There is a watch named {watch.name} already. Change it, or choose another name."
        raise Refusal("name-taken", message) from None


def _started(watch: Watch) -> Watch:
    JUDGING.start(watch.pk)
    return watch_named(watch.project, watch.name)
