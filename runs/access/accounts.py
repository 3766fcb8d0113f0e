"""People's accounts: arriving by a link, being made an administrator, being disabled."""

from axes.utils import reset as reset_attempts
from django.db import transaction
from django.db.models import Q

from runs.access import links, members, tokens
from runs.models import Invitation, User
from runs.problems import Refusal, did_you_mean


def account_named(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    hint = did_you_mean(name, User.objects.values_list("username", flat=True))
    raise Refusal("no-such-account", f"No account is called '{name[:150]}'. {hint}")


@transaction.atomic
def redeem(invitation: Invitation, user: User) -> None:
    """Spends the link on `user`, who may be unsaved or have a new password."""
    links.use(invitation)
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

    It keeps its roles in case it comes back.
    """
    locked = links.administrators().select_for_update().order_by("pk")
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
