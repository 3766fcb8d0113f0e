"""Links that work once: invitations, the first administrator's, and those that reset a password."""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from runs.access.tokens import digest_of
from runs.models import Invitation, Project, Role, User
from runs.problems import Gone, Refusal

#: The secret goes in the query, which the server's log leaves out. The log masks `bd-` too.
PATH = "/welcome/?key="
INVITATION_LASTS = timedelta(days=7)
SIGN_IN_LASTS = timedelta(days=1)


def first_administrator_link() -> str | None:
    """The path at which to become the first administrator, or None once there is one."""
    if administrators().exists():
        return None
    return _issue(INVITATION_LASTS, role=Role.OWNER)


def sign_in_link(user: User, by: User | None = None) -> str:
    """The path at which `user` chooses a new password. It replaces any earlier one."""
    if not user.is_active:
        raise Refusal("disabled", f"The account {user.username} is disabled. Enable it first.")
    Invitation.objects.filter(user=user).delete()
    return _issue(SIGN_IN_LASTS, user=user, created_by=by)


def invite(project: Project, role: str, *, note: str, by: User | None) -> str:
    """The path at which one person joins the project, with a new account or their own."""
    return _issue(INVITATION_LASTS, project=project, role=role, note=note, created_by=by)


def administrators() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def invitation_for(secret: str) -> Invitation:
    found = open_invitations().select_related("project", "user", "created_by")
    invitation = found.filter(digest=digest_of(secret)).first()
    if not invitation or not _still_applies(invitation):
        raise _spent()
    return invitation


def use(invitation: Invitation) -> None:
    """Call it in the transaction that acts on the link. Of two at once, one is refused."""
    if not open_invitations().filter(pk=invitation.pk).update(used_at=timezone.now()):
        raise _spent()
    if invitation.makes_administrator:
        Invitation.objects.filter(project=None, user=None, used_at=None).delete()


def _still_applies(invitation: Invitation) -> bool:
    if invitation.makes_administrator:
        return not administrators().exists()
    return not invitation.user or invitation.user.is_active


def _spent() -> Gone:
    return Gone(
        "spent-link",
        "This link has been used, has expired or is not whole. "
        "Sign in with your password, or ask whoever sent it for a new one.",
    )


def _issue(lasts: timedelta, **fields: Any) -> str:
    secret = "bd-" + secrets.token_hex(20)
    Invitation.objects.create(digest=digest_of(secret), expires_at=timezone.now() + lasts, **fields)
    return PATH + secret
