"""Signing in: with a password, or by a link that works once."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import forms as auth
from django.contrib.auth import login
from django.contrib.auth.views import LoginView
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from runs.access import accounts
from runs.access.accounts import administrators, invitation_for
from runs.models import Invitation, User
from runs.problems import Gone
from runs.projects import NAME_TAKEN
from runs.rate_limits import admit_sign_in
from runs.web.errors import error_page

_PASSWORD_HELP = "At least 10 characters, and not a common password."


class SignInForm(auth.AuthenticationForm):
    error_messages = {"invalid_login": "That name and password do not match. Both mind case."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "Name"


class NewAccountForm(auth.UserCreationForm):
    password1, password2 = auth.SetPasswordMixin.create_password_fields(
        "Password", "Password again"
    )
    password1.help_text, password2.help_text = _PASSWORD_HELP, ""

    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": auth.UsernameField}
        labels = {"username": "Name"}
        help_texts = {"username": "What you sign in with: letters, digits and @ . + - _"}
        error_messages = {"username": {"unique": NAME_TAKEN}}


class NewPasswordForm(auth.SetPasswordForm):
    new_password1, new_password2 = auth.SetPasswordMixin.create_password_fields(
        "New password", "New password again"
    )
    new_password1.help_text, new_password2.help_text = _PASSWORD_HELP, ""


class SignIn(LoginView):
    template_name = "access/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True
    http_method_names = ["get", "head", "post"]

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        admit_sign_in(request)
        return super().post(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        is_new = not administrators().exists()
        return super().get_context_data(lacks_administrator=is_new, **kwargs)


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    """What django-axes answers after too many wrong passwords."""
    wait_s = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = error_page(
        request,
        429,
        f"There were too many wrong passwords for that name. Try again in {wait_s // 60} minutes, "
        "or ask an administrator for a link to choose a new password.",
    )
    response.headers["Retry-After"] = wait_s
    return response


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def welcome(request: HttpRequest) -> HttpResponse:
    try:
        return _follow_link(request)
    except Gone as spent:
        return render(request, "access/spent_link.html", {"why": spent.message}, status=410)


def _follow_link(request: HttpRequest) -> HttpResponse:
    """Only a POST uses the link up, since mail and chat programs open links to preview them."""
    invitation = invitation_for(request.GET.get("key", ""))
    is_posted = request.method == "POST"
    form = _form_for(invitation, request, request.POST if is_posted else None)
    if is_posted and (form is None or form.is_valid()):
        user = form.save(commit=False) if form else request.user
        assert isinstance(user, User)
        try:
            accounts.redeem(invitation, user)
        except IntegrityError:
            # Someone took the name since it was checked. Checking again says so.
            form = _form_for(invitation, request, request.POST)
        else:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            messages.success(request, f"You are signed in as {user.username}.")
            return redirect(invitation.project or "/")
    return render(request, "access/welcome.html", {"invitation": invitation, "form": form})


def _form_for(
    invitation: Invitation, request: HttpRequest, data: Any
) -> NewAccountForm | NewPasswordForm | None:
    """None for someone who is signed in, and has only to accept."""
    if invitation.user:
        return NewPasswordForm(invitation.user, data)
    return None if request.user.is_authenticated else NewAccountForm(data)
