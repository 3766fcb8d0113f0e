"""Defining channels, which is for administrators, and picking them for a project."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from runs.models.notification import Channel, Message, ProjectChannel, validate_channel_name
from runs.models.project import Project
from runs.notification import transport
from runs.problems import Refusal, did_you_mean

MAX_URL = 4000


def define(name: str, url: str) -> bool:
    """False if the name was there already. It then gets the new URL, and keeps its messages."""
    try:
        validate_channel_name(name)
    except ValidationError as error:
        raise Refusal("bad-channel", error.messages[0]) from None
    url = url.strip()
    if len(url) > MAX_URL or not url.isprintable():
        raise Refusal("bad-channel", f"A channel's URL is one line of up to {MAX_URL} characters.")
    values = {"url": url, "service": transport.service_of(url), "last_sent_at": None}
    with transaction.atomic():
        channel, is_new = Channel.objects.update_or_create(name=name, defaults=values)
        _resume(channel)
    return is_new


def named(name: str) -> Channel:
    known = {channel.name: channel for channel in Channel.objects.all()}
    if name not in known:
        raise Refusal(
            "unknown-channel",
            f"There is no such channel. {did_you_mean(name[:100], known)} "
            "An administrator adds one with `benchdash channel add NAME URL`.",
        )
    return known[name]


def listed() -> QuerySet[Channel]:
    """All of them, each with the number of messages `waiting` and `abandoned`."""
    counts = {
        state.value: Count("messages", filter=Q(messages__state=state))
        for state in (Message.State.WAITING, Message.State.ABANDONED)
    }
    return Channel.objects.defer("url").annotate(**counts).order_by("name")


def send_test(channel: Channel) -> None:
    """Sends at once. If that works, the messages that were waiting follow."""
    text = f"This is a test of the channel {channel.name}. It works."
    if error := send_now(channel, "A test from benchdash", text):
        raise Refusal("channel-failed", f"The test did not reach {channel.name}. {error}")
    _resume(channel)


def send_now(channel: Channel, title: str, body: str) -> str:
    """Records the outcome in the channel. Returns the error, or ""."""
    error = transport.send(channel.url, title, body)
    row, now = Channel.objects.filter(pk=channel.pk, url=channel.url), timezone.now()
    if error:
        failures = F("failures_in_a_row") + 1
        row.update(last_error=error, last_error_at=now, failures_in_a_row=failures)
    else:
        row.update(last_sent_at=now, last_error="", last_error_at=None, failures_in_a_row=0)
    return error


def pick(project: Project, names: Iterable[str]) -> None:
    """Lets the project's editors use these channels. Call it only for an owner."""
    for name in names:
        ProjectChannel.objects.get_or_create(project=project, channel=named(name))


def picked(project: Project, **having: bool) -> list[str]:
    """The names of the project's channels."""
    picks = ProjectChannel.objects.filter(project=project, **having).order_by("channel__name")
    return list(picks.values_list("channel__name", flat=True))


def _resume(channel: Channel) -> None:
    now = timezone.now()
    Channel.objects.filter(pk=channel.pk).update(
        paused_until=now, failures_in_a_row=0, last_error="", last_error_at=None
    )
    channel.messages.filter(state=Message.State.WAITING).update(due_at=now)
