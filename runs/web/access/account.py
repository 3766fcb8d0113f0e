"""A person's own account: their projects, tokens and password."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.mixins import LoginRequiredMixin
from django.forms import BaseForm
from django.http import HttpResponse

from runs.access import accounts, members, tokens
from runs.access.rights import Visitor, project_for
from runs.rate_limits import admit_sign_in
from runs.web.access.forms import ChangePasswordForm, PersonalTokenForm
from runs.web.access.panel import Panel


class Account(LoginRequiredMixin, Panel):
    template = "access/account.html"

    def context(self) -> dict[str, Any]:
        memberships = self.user.memberships.select_related("project")
        return {
            "memberships": memberships.order_by("project__slug"),
            "tokens": tokens.listed(self.user),
        }

    def forms(self) -> dict[str, Callable[..., BaseForm]]:
        return {"password": partial(ChangePasswordForm, self.request), "token": PersonalTokenForm}

    def on_password(self) -> HttpResponse:
        admit_sign_in(self.request)
        accounts.save_password(self.valid().save(commit=False))
        update_session_auth_hash(self.request, self.user)
        return self.done("password", "Your password is changed. Other browsers are signed out.")

    def on_token(self) -> HttpResponse:
        return self.make_token(self.user)

    def on_revoke(self) -> HttpResponse:
        tokens.revoke(self.user.tokens.filter(public_id=self.posted("token")))
        return self.done("tokens", "That token no longer works.")

    def on_leave(self) -> HttpResponse:
        project = project_for(Visitor(self.user), self.posted("project"))
        members.set_role(project, self.user, None, by=self.user)
        return self.done("projects", f"You have left {project.slug}.")
