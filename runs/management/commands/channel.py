import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from runs.management.schema import migrate
from runs.notification import channels
from runs.problems import Refusal


class Command(BaseCommand):
    help = "Defines the channels that projects can send notifications to."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="add a channel, or give one a new URL")
        add.add_argument("name")
        add.add_argument("url", help="Apprise's, such as json://HOST/PATH; - reads it from stdin")
        actions.add_parser("list", help="list the channels, and how their last message went")
        actions.add_parser("test", help="send a test message now").add_argument("name")
        actions.add_parser("remove", help="remove it, with what waits for it").add_argument("name")

    def handle(self, *args: Any, **options: Any) -> str:
        migrate()
        try:
            return _act(options["action"], options.get("name", ""), options.get("url", ""))
        except Refusal as refusal:
            raise CommandError(refusal.message) from None


def _act(action: str, name: str, url: str) -> str:
    if action == "list":
        return "\n".join(map(_line, channels.listed())) or "There are no channels."
    if action == "add":
        is_new = channels.define(name, sys.stdin.readline() if url == "-" else url)
        outcome = "is added" if is_new else "has its new URL"
        return f"The channel {name} {outcome}. Try it with `benchdash channel test {name}`."
    if action == "test":
        channels.send_test(channels.named(name))
        return f"A test message was sent to {name}."
    channels.named(name).delete()
    return f"The channel {name} is removed."


def _line(channel: Any) -> str:
    if channel.last_error:
        status = f"failed {channel.last_error_at:%Y-%m-%d %H:%M} UTC: {channel.last_error}"
    elif channel.last_sent_at:
        status = f"sent {channel.last_sent_at:%Y-%m-%d %H:%M} UTC"
    else:
        status = "nothing sent yet"
    return f"{channel.name}\t{channel.service}\t{channel.waiting} waiting\t{status}"
