"""Who belongs to a project, and in which role."""

from django.db import transaction
from django.utils import timezone

from runs.models import Demotion, Invitation, Membership, Project, Role, User
from runs.problems import Forbidden, Refusal


def admit(project: Project, user: User, role: str) -> str:
    """Gives `user` at least this role, and returns the one they now have."""
    membership, _ = Membership.objects.get_or_create(
        project=project, user=user, defaults={"role": role}
    )
    if Role.values.index(role) > Role.values.index(membership.role):
        membership.role = role
        membership.save(update_fields=["role"])
    return membership.role


def lock_roles(project: Project) -> dict[int, str]:
    """Each member's role by their id, which nobody else changes until the transaction ends."""
    return dict(project.memberships.select_for_update().order_by("pk").values_list("user", "role"))


def is_last_owner(project: Project, user: User) -> bool:
    """Disabled accounts do not count."""
    owners = project.memberships.filter(role=Role.OWNER, user__is_active=True)
    return list(owners.values_list("user", flat=True)) == [user.pk]


def require_invited_since_demotion(invitation: Invitation, user: User) -> None:
    demotions = Demotion.objects.filter(project=invitation.project, user=user)
    if demotions.filter(at__gte=invitation.created_at).exists():
        raise Forbidden(
            "old-invitation",
            "This invitation was made before you left the project or your role was lowered. "
            "Ask an owner for a new one.",
        )


@transaction.atomic
def set_role(project: Project, user: User, role: str | None, *, by: User) -> None:
    """Changes a member's role or, with None, removes them."""
    # Locked, so that two owners who leave at once cannot each count on the other.
    roles = lock_roles(project)
    if user.pk not in roles:
        raise Refusal("not-a-member", f"{user} is no longer a member of {project.slug}.")
    if not role or Role.values.index(role) < Role.values.index(roles[user.pk]):
        if is_last_owner(project, user) and not by.is_superuser:
            raise Refusal(
                "last-owner",
                f"{project.slug} needs an owner who can sign in. Make someone else an owner first.",
            )
        Demotion.objects.update_or_create(
            project=project, user=user, defaults={"at": timezone.now()}
        )
        # Or a former owner could come back through a link of their own.
        Invitation.objects.filter(project=project, created_by=user).delete()
    membership = project.memberships.filter(user=user)
    if role:
        membership.update(role=role)
    else:
        membership.delete()
