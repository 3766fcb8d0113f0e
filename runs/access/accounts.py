"""Accounts, and the links that work once: to join a project, to reset a password, or to become
the first administrator."""

import secrets
from datetime import timedelta
from typing import Any

from axes.utils import reset as reset_attempts
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from runs.access import members, tokens
from runs.access.tokens import digest_of
from runs.models import Invitation, Project, Role, User
from runs.problems import Gone, Refusal, did_you_mean

#: The secret goes in the query, which the server's log leaves out. The log masks `bd-` too.
PATH = "/welcome/?key="
INVITATION_LASTS = timedelta(days=7)
SIGN_IN_LASTS = timedelta(days=1)


def first_administrator_link() -> str | None:
    """The path at which to become the first administrator, or None once there is one."""
    if administrators().exists():
        return None
    return _issue_link(INVITATION_LASTS, role=Role.OWNER)


def sign_in_link(user: User, by: User | None = None) -> str:
    """The path at which `user` chooses a new password. It replaces any earlier one."""
    if not user.is_active:
        raise Refusal("disabled", f"The account {user.username} is disabled. Enable it first.")
    Invitation.objects.filter(user=user).delete()
    return _issue_link(SIGN_IN_LASTS, user=user, created_by=by)


def invite(project: Project, role: str, *, note: str, by: User | None) -> str:
    """The path at which one person joins the project, with a new account or their own."""
    return _issue_link(INVITATION_LASTS, project=project, role=role, note=note, created_by=by)


def administrators() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def invitation_for(secret: str) -> Invitation:
    found = open_invitations().select_related("project", "user", "created_by")
    invitation = found.filter(digest=digest_of(secret)).first()
    if not invitation or not _still_applies(invitation):
        raise _invalid_link()
    return invitation


def _mark_used(invitation: Invitation) -> None:
    """Call it in the transaction that acts on the link. Of two at once, one is refused."""
    if not open_invitations().filter(pk=invitation.pk).update(used_at=timezone.now()):
        raise _invalid_link()
    if invitation.makes_administrator:
        Invitation.objects.filter(project=None, user=None, used_at=None).delete()


def _still_applies(invitation: Invitation) -> bool:
    if invitation.makes_administrator:
        return not administrators().exists()
    return not invitation.user or invitation.user.is_active


def _invalid_link() -> Gone:
    return Gone(
        "spent-link",
        "This link has been used, has expired or is not whole. "
        "Sign in with your password, or ask whoever sent it for a new one.",
    )


def _issue_link(lasts: timedelta, **fields: Any) -> str:
    secret = "bd-" + secrets.token_hex(20)
    Invitation.objects.create(digest=digest_of(secret), expires_at=timezone.now() + lasts, **fields)
    return PATH + secret


def account_named(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    hint = did_you_mean(name, User.objects.values_list("username", flat=True))
    raise Refusal("no-such-account", f"No account is called '{name[:150]}'. {hint}")


@transaction.atomic
def redeem(invitation: Invitation, user: User) -> None:
    """Uses the link for `user`, who may be unsaved or have a new password."""
    _mark_used(invitation)
    if user.pk is None:
        user.save()
    if invitation.project:
        members.require_invited_since_demotion(invitation, user)
        members.admit(invitation.project, user, invitation.role)
    elif invitation.user:
        save_password(user)
    else:
        set_standing(user, administrator=True)


def save_password(user: User) -> None:
    """Saves nothing else: the account may have been disabled while the password was hashed."""
    user.save(update_fields=["password"])
    reset_attempts(username=user.username)


@transaction.atomic
def set_standing(
    user: User, *, administrator: bool | None = None, enabled: bool | None = None
) -> None:
    """A disabled account is signed out at once, and its personal tokens are revoked.

    It keeps its roles in case it is enabled again.
    """
    locked = administrators().select_for_update().order_by("pk")
    if False in (administrator, enabled) and list(locked) == [user]:
        raise Refusal(
            "last-administrator",
            f"{user.username} is the only administrator. Make someone else one first.",
        )
    if administrator is not None:
        user.is_superuser = administrator
        user.save(update_fields=["is_superuser"])
    if enabled is not None:
        user.is_active = enabled
        user.save(update_fields=["is_active"])
    if enabled is False:
        tokens.revoke(user.tokens.all())
    if False in (administrator, enabled):
        Invitation.objects.filter(Q(created_by=user) | Q(user=user)).delete()
