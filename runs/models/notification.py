"""Where messages go, and the messages themselves. See `runs.notification`."""

from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone

from runs.models.project import Project

validate_channel_name = RegexValidator(
    r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,63}\Z",
    "A channel's name is up to 64 letters, digits, dots, dashes and underscores, "
    "and starts with a letter or a digit.",
)


class Channel(models.Model):
    """An address that the server sends messages to. Only administrators define one."""

    name = models.CharField(max_length=64, unique=True, validators=[validate_channel_name])
    #: Apprise's URL. It holds the secrets, so it is never shown or logged.
    url = models.TextField()
    #: Such as "Slack".
    service = models.CharField(max_length=100)
    last_sent_at = models.DateTimeField(null=True)
    #: Of the latest try, so both are cleared by one that succeeds.
    last_error = models.TextField(blank=True)
    last_error_at = models.DateTimeField(null=True)
    failures_in_a_row = models.IntegerField(default=0)
    #: Nothing is sent before this: another message is on its way, or the last one failed.
    paused_until = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class ProjectChannel(models.Model):
    """A channel that an owner has picked for a project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="channels", db_index=False)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="picks")
    #: Whether it is told when an experiment ends or goes silent.
    for_experiments = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "channel"], name="channel_is_picked_once")
        ]


class Message(models.Model):
    """One message to one channel. It is kept after it is sent, so that its key stays taken."""

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        ABANDONED = "abandoned"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="messages")
    key = models.CharField(max_length=200)
    title = models.TextField()
    text = models.TextField()
    link = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State.choices, default=State.WAITING.value)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    failures = models.IntegerField(default=0)

    attempts = models.IntegerField(default=0)
    queued_at = models.DateTimeField(null=True)
    claimed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "key", "channel"], name="message_is_unique")
        ]
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(state="waiting"), name="message_waiting"
            )
        ]
