from copy import copy
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.http import QueryDict
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication
from rest_framework.request import Request

from runs.access.tokens import token_for
from runs.models import Token
from runs.problems import NotAuthenticated


class BearerAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Token] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        # Basic credentials are meant for a proxy in front, and browsers send them everywhere.
        if scheme.lower() in ("", "basic"):
            return None
        if scheme.lower() != "bearer":
            raise NotAuthenticated("bad-token", "Send the token as `Authorization: Bearer TOKEN`.")
        return AnonymousUser(), token_for(secret.strip())


class SessionAuthentication(authentication.SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        """By the header alone: looking for a form's field would use up the body."""
        without_form: Any = copy(request._request)
        without_form.POST = QueryDict()
        super().enforce_csrf(without_form)


class CookieScheme(SessionScheme):
    target_class = "runs.api.authentication.SessionAuthentication"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {
            "type": "http",
            "scheme": "bearer",
            "description": "A project's token, or a personal one.",
        }
