"""The queue of messages. A channel gets one at a time, and is left alone after a failure."""

from collections.abc import Iterable
from contextlib import nullcontext
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from runs.background.dispatch import WorkKind, slot_for_long_work
from runs.models.notification import Channel, Message
from runs.models.project import Project
from runs.notification import channels, transport
from runs.problems import Refusal

GIVE_UP_AFTER = timedelta(days=3)
_LONGEST_PAUSE = timedelta(minutes=15)


def notify(
    project: Project, names: Iterable[str], key: str, *, title: str, text: str, link: str = ""
) -> None:
    """Queues a message, as part of the caller's transaction, and once for each `key`.

    Channels that the project has not picked, or no longer has, are left out. `title` and `text`
    are plain text. A `link` that is only a path gets BENCHDASH_PUBLIC_URL before it.
    """
    content = {
        "title": " ".join(title.split())[:200],
        "text": text[:4000],
        "link": settings.PUBLIC_URL + link if link.startswith("/") else link,
        "queued_at": timezone.now(),
    }
    for channel in Channel.objects.filter(name__in=list(names), picks__project=project):
        message, is_new = Message.objects.get_or_create(
            project=project, channel=channel, key=key, defaults=content
        )
        if is_new:
            transaction.on_commit(partial(SENDING.queue, message.pk))


class Sending(WorkKind):
    def pending(self) -> QuerySet[Any]:
        now = timezone.now()
        free = Channel.objects.filter(paused_until__lte=now)
        return _waiting().filter(due_at__lte=now, channel__in=free)

    def row_of(self, item: Any) -> QuerySet[Any]:
        return _waiting().filter(pk=item.pk)

    def perform(self, item: Message, row: QuerySet[Any]) -> bool:
        channel, now = item.channel, timezone.now()
        channel_row = Channel.objects.filter(pk=channel.pk)
        # Channels that are failing may hang, so together they never take the last free worker.
        with slot_for_long_work() if channel.failures_in_a_row else nullcontext(True) as has_slot:
            busy_until = now + timedelta(seconds=2 * transport.TIMEOUT_S)
            free = channel_row.filter(paused_until__lte=now)
            if not (has_slot and free.update(paused_until=busy_until)):
                return False
            error = channels.send_now(channel, item.title, f"{item.text}\n\n{item.link}".strip())
        now = timezone.now()
        if not error:
            row.update(state=Message.State.SENT)
            channel_row.update(paused_until=now)
            if following := self.pending().filter(channel=channel).order_by("pk").first():
                self.queue(following.pk)
            return True
        channel_row.update(paused_until=now + _pause(channel.failures_in_a_row))
        # Longer than the channel's pause, so that a message which it refuses holds up no other.
        due_at = now + 2 * _pause(item.failures)
        is_old = now - item.created_at > GIVE_UP_AFTER
        state = Message.State.ABANDONED if is_old else Message.State.WAITING
        row.update(
            state=state, due_at=due_at, failures=item.failures + 1, claimed_at=None, attempts=0
        )
        return True

    def fail(self, row: QuerySet[Any], reason: Refusal) -> None:
        Channel.objects.filter(pk__in=row.values("channel")).update(
            last_error=reason.message, last_error_at=timezone.now()
        )
        row.update(state=Message.State.ABANDONED)


def _waiting() -> QuerySet[Message]:
    return Message.objects.filter(state=Message.State.WAITING)


def _pause(earlier_failures: int) -> timedelta:
    return min(settings.RECOVER_AFTER / 4 * 2 ** min(earlier_failures, 20), _LONGEST_PAUSE)


SENDING = Sending("benchdash.send_message")
