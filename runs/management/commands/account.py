from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from runs.access import accounts, tokens
from runs.access.accounts import administrators, first_administrator_link, sign_in_link
from runs.management.schema import migrate
from runs.models import User
from runs.problems import Refusal

_STANDINGS = {
    "promote": ("make an administrator", {"administrator": True}),
    "demote": ("make an ordinary account", {"administrator": False}),
    "disable": ("sign out, and keep from signing in", {"enabled": False}),
    "enable": ("let a disabled account sign in again", {"enabled": True}),
}


class Command(BaseCommand):
    help = "Lists and changes accounts, and prints links that sign in without a password."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("list", help="list the accounts")
        link = actions.add_parser("link", help="print a link for choosing a new password")
        link.add_argument("name", nargs="?", help="leave out to become the first administrator")
        link.add_argument(
            "--url",
            default=settings.PUBLIC_URL or "http://127.0.0.1:8000",
            help="the server's address (default: %(default)s)",
        )
        for action, (purpose, _) in _STANDINGS.items():
            actions.add_parser(action, help=purpose).add_argument("name")
        actions.choices["disable"].add_argument(
            "--revoke-tokens", action="store_true", help="also the project tokens that they made"
        )

    def handle(self, *args: Any, **options: Any) -> str:
        migrate()
        try:
            if options["action"] == "list":
                return "\n".join(map(_line, User.objects.order_by("username")))
            if options["action"] == "link":
                return options["url"].rstrip("/") + _link(options["name"])
            user = accounts.account_named(options["name"])
            accounts.set_standing(user, **_STANDINGS[options["action"]][1])
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        if options["action"] == "disable":
            self._settle_tokens(user, revoke=options["revoke_tokens"])
        return _line(user)

    def _settle_tokens(self, user: User, *, revoke: bool) -> None:
        made = tokens.made_by(user)
        lines = [
            f"  {token.label} ({token.scope} in {token.project.slug})"
            for token in made
            if token.project
        ]
        if revoke:
            tokens.revoke(made)
        if lines:
            state = "are now revoked" if revoke else "still work (--revoke-tokens ends them)"
            self.stderr.write("\n".join([f"Project tokens that {user} made {state}:", *lines]))


def _link(name: str | None) -> str:
    if name:
        return sign_in_link(accounts.account_named(name))
    if path := first_administrator_link():
        return path
    names = ", ".join(user.username for user in administrators())
    raise CommandError(f"Name the account that the link is for. The administrators: {names}.")


def _line(user: User) -> str:
    kind = "administrator" if user.is_superuser else "ordinary"
    return f"{user.username}\t{kind}\t{'enabled' if user.is_active else 'disabled'}"
