"""Every account, for administrators."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from runs.access import accounts, links, members, tokens
from runs.analysis.wording import count
from runs.jsontext import storable
from runs.models import User
from runs.problems import Forbidden, Refusal
from runs.web.access.panel import Panel
from runs.web.frame import site_url


class People(Panel):
    template = "access/people.html"

    def dispatch(self, request: HttpRequest, *args: Any, **route: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return redirect_to_login(request.path)
        if not self.user.is_superuser:
            raise Forbidden("forbidden", "Only an administrator manages accounts.")
        return super().dispatch(request, *args, **route)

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
        link = site_url(self.request) + links.sign_in_link(person, self.user)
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
