"""The pages of accounts: a person's own, and the list of all for administrators."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib.auth import authenticate, update_session_auth_hash
from django.contrib.auth import forms as auth
from django.contrib.auth.mixins import LoginRequiredMixin
from django.db import transaction
from django.db.models import Count
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.access import accounts, members, tokens
from runs.access.accounts import sign_in_link
from runs.access.rights import Visitor, project_for
from runs.analysis.wording import count
from runs.jsontext import storable
from runs.models import Scope, User
from runs.problems import Refusal
from runs.rate_limits import admit_sign_in
from runs.web.forms_page import AdministratorsPage, FormsPage, TokenForm
from runs.web.frame import site_url
from runs.web.sign_in import NewPasswordForm


class ChangePasswordForm(NewPasswordForm, auth.PasswordChangeForm):
    old_password = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest, **kwargs: Any) -> None:
        assert isinstance(request.user, User)
        super().__init__(request.user, **kwargs)
        self._request = request

    def clean_old_password(self) -> str:
        """Checked as a sign-in, so that wrong guesses count towards the same lockout."""
        password = self.cleaned_data["old_password"]
        if not authenticate(self._request, username=self.user.get_username(), password=password):
            raise forms.ValidationError("That is not your current password.")
        return password


class PersonalTokenForm(TokenForm):
    scope = forms.ChoiceField(
        choices=[(scope, scope) for scope in Scope.values], initial=Scope.READ.value
    )


class Account(LoginRequiredMixin, FormsPage):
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


class People(AdministratorsPage):
    template = "access/people.html"
    manages = "accounts"

    def get(self, request: HttpRequest, **route: str) -> HttpResponse:
        if "disable" not in request.GET:
            return super().get(request, **route)
        person = accounts.account_named(storable(request.GET["disable"]))
        projects = [one.project for one in person.memberships.select_related("project")]
        context = {
            "person": person,
            "tokens": tokens.made_by(person),
            "sole_owner_of": [one for one in projects if members.is_last_owner(one, person)],
        }
        return render(request, "access/disable.html", context)

    def context(self) -> dict[str, Any]:
        people = User.objects.annotate(project_count=Count("memberships"))
        return {"people": people.order_by("-is_active", "username")}

    def on_link(self) -> HttpResponse:
        person = self._person()
        link = site_url(self.request) + sign_in_link(person, self.user)
        message = f"Send this to {person}, to choose a new password. It works once, within a day."
        return self.done("accounts", message, link)

    def on_promote(self) -> HttpResponse:
        return self._change("is now an administrator", administrator=True)

    def on_demote(self) -> HttpResponse:
        return self._change("is no longer an administrator", administrator=False)

    @transaction.atomic
    def on_disable(self) -> HttpResponse:
        made = tokens.made_by(self._person())
        tokens.revoke(made.filter(public_id__in=self.ticked("revoke")))
        outcome = "is signed out, and cannot sign in"
        if kept := made.count():
            outcome += f". They made {count(kept, 'project token')} still in force"
        return self._change(outcome, enabled=False)

    def on_enable(self) -> HttpResponse:
        return self._change("can sign in again", enabled=True)

    def _change(self, outcome: str, **standing: bool) -> HttpResponse:
        person = self._person()
        if person == self.user:
            raise Refusal("invalid", "Ask another administrator to change your own account.")
        accounts.set_standing(person, **standing)
        return self.done("accounts", f"{person} {outcome}.")

    def _person(self) -> User:
        return accounts.account_named(self.posted("user"))
