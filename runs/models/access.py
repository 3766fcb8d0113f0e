"""Accounts, roles, tokens, one-time links, and the forms that visitors have just sent."""

from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.utils import timezone

from runs.models.ids import new_public_id
from runs.models.project import Project


class User(AbstractUser):
    """A person. A superuser is an administrator, who owns every project."""

    def save(self, **options: Any) -> None:
        """A new password, however it was set, ends the links for choosing one."""
        # Django keeps the password in `_password` from `set_password` until it is saved.
        with transaction.atomic():
            if self.pk and getattr(self, "_password", None) is not None:
                Invitation.objects.filter(user=self, used_at=None).delete()
            super().save(**options)


class Role(models.TextChoices):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    OWNER = "owner"


class Scope(models.TextChoices):
    READ = "read"
    UPLOAD = "upload"
    FULL = "full"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=8, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project")
        ]


class Demotion(models.Model):
    """When someone last left a project or lost rights in it. Older invitations fail for them."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_demotion_per_project")
        ]


class Token(models.Model):
    """A program's key to one `project` or, if it is personal, to the projects of one `user`.

    Only the digest of its secret is kept.
    """

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="tokens")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=8, choices=Scope)
    digest = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(project__isnull=False, user__isnull=True)
                | models.Q(project__isnull=True, user__isnull=False),
                name="token_of_project_or_user",
            )
        ]

    @property
    def label(self) -> str:
        return self.name or self.public_id[:6]

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class Invitation(models.Model):
    """A link that works once: to join `project`, to choose a new password for `user`, or, with
    neither, to become the first administrator."""

    public_id = models.CharField(max_length=20, unique=True, default=new_public_id)
    digest = models.CharField(max_length=64, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    role = models.CharField(max_length=8, choices=Role, blank=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    #: Whom it is meant for.
    note = models.CharField(max_length=200, blank=True)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    @property
    def makes_administrator(self) -> bool:
        return not (self.project_id or self.user_id)


class Submission(models.Model):
    """A form that is being handled or just was. `runs.web.double_submit` keeps these briefly."""

    #: A digest of the form's address and of everything in it.
    key = models.CharField(max_length=64, primary_key=True)
    #: A digest of the CSRF token, which differs each time that a page is drawn.
    page = models.CharField(max_length=64)
    #: The encrypted redirect and cookies. Null until the form has been handled.
    reply = models.BinaryField(null=True)
    expires_at = models.DateTimeField()
