"""A page of several forms. Each posts to the page's own address and names its `action`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.views import View

from runs.access.tokens import MAX_DAYS, issue_token
from runs.models import Project, Scope, User
from runs.problems import Forbidden, Refusal

_COOKIE = "shown_once"
_COOKIE_LASTS_S = 60


class TokenForm(forms.Form):
    name = forms.CharField(
        label="Used by",
        required=False,
        max_length=100,
        widget=forms.TextInput({"placeholder": "A host, a notebook, CI"}),
    )
    scope = forms.ChoiceField(
        choices=[(scope, scope) for scope in Scope.values], initial=Scope.UPLOAD.value
    )
    days = forms.IntegerField(
        label="Expires in days",
        required=False,
        min_value=1,
        max_value=MAX_DAYS,
        widget=forms.NumberInput({"placeholder": "Never"}),
    )


class InvalidForm(Exception):
    """Shows the page again, with this form and its errors."""

    def __init__(self, form: BaseForm) -> None:
        self.form = form


class FormsPage(View, ABC):
    """The action `add` is the method `on_add`, and its form, if it has one, is `forms.add`."""

    template: ClassVar[str]

    @abstractmethod
    def context(self) -> dict[str, Any]: ...

    def forms(self) -> dict[str, Callable[..., BaseForm]]:
        """What makes the form of each action that has one."""
        return {}

    @property
    def user(self) -> User:
        assert isinstance(self.request.user, User)
        return self.request.user

    def get(self, request: HttpRequest, **route: str) -> HttpResponse:
        return self._page()

    def post(self, request: HttpRequest, **route: str) -> HttpResponse:
        action = request.POST.get("action", "")
        if not (act := getattr(self, f"on_{action}", None)):
            raise Refusal("invalid", "This page has no such action. Reload it and try again.")
        try:
            return act()
        except InvalidForm as invalid:
            return self._page({action: invalid.form})
        except Refusal as refusal:
            messages.error(request, refusal.message)
            return HttpResponseRedirect(request.path + "#")

    def valid(self) -> Any:
        """The posted form."""
        form = self._form(self.request.POST["action"], self.request.POST)
        if not form.is_valid():
            raise InvalidForm(form)
        return form

    def posted(self, name: str) -> str:
        """A hidden field. No stored text has a NUL, and PostgreSQL refuses to look for one."""
        return self.request.POST.get(name, "").replace("\0", "\ufffd")

    def ticked(self, name: str) -> list[str]:
        """The public ids that the checkboxes of this name sent."""
        return [value for value in self.request.POST.getlist(name) if value.isalnum()]

    def done(self, section: str, message: str, secret: str = "", **more: str) -> HttpResponse:
        """Goes back to a section of the page, which shows the message and the secret just once.

        They are sent in a cookie, so that the server stores no secret and a reload repeats nothing.
        """
        response = HttpResponseRedirect(f"{self.address()}#{section}")
        response.set_signed_cookie(
            _COOKIE,
            json.dumps({"section": section, "message": message, "secret": secret, **more}),
            salt=self._salt(),
            max_age=_COOKIE_LASTS_S,
            path=self.address(),
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Strict",
        )
        return response

    def make_token(self, holder: Project | User) -> HttpResponse:
        """Acts on the form that `access/token_list.html` shows."""
        given = self.valid().cleaned_data
        secret = issue_token(holder, **given, created_by=self.user)
        message = "Copy the token now. It is not shown again."
        return self.done("tokens", message, secret, scope=given["scope"])

    def address(self) -> str:
        return self.request.path

    def _form(self, action: str, data: Mapping[str, Any] | None = None) -> BaseForm:
        return self.forms()[action](data=data, auto_id=f"{action}-%s")

    def _page(self, posted: Mapping[str, BaseForm] | None = None) -> HttpResponse:
        forms = {**{action: self._form(action) for action in self.forms()}, **(posted or {})}
        outcome = self.request.get_signed_cookie(_COOKIE, None, self._salt(), _COOKIE_LASTS_S)
        context = {**self.context(), "forms": forms, "outcome": json.loads(outcome or "null")}
        response = render(self.request, self.template, context)
        if _COOKIE in self.request.COOKIES:
            response.delete_cookie(_COOKIE, self.address(), samesite="Strict")
        add_never_cache_headers(response)
        return response

    def _salt(self) -> str:
        return f"user {self.user.pk}"


class AdministratorsPage(FormsPage):
    #: What it is for, as in "Only an administrator manages accounts."
    manages: ClassVar[str]

    def dispatch(self, request: HttpRequest, *args: Any, **route: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return redirect_to_login(request.path)
        if not self.user.is_superuser:
            raise Forbidden("forbidden", f"Only an administrator manages {self.manages}.")
        return super().dispatch(request, *args, **route)
