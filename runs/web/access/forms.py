"""The forms of these pages. `access/field.html` draws a field."""

from typing import Any

from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth import forms as auth
from django.http import HttpRequest

from runs import metrics
from runs.access.rights import project_named
from runs.access.tokens import MAX_DAYS
from runs.dimensions import KEY
from runs.models import Project, Role, Scope, User
from runs.projects import NAME_TAKEN

_PASSWORD_HELP = "At least 10 characters, and not a common password."
_ROLES = [(role, role) for role in Role.values]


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


class ProjectForm(forms.ModelForm):
    is_public = forms.TypedChoiceField(
        label="Visibility",
        choices=[
            (False, "Private: only members, administrators and this project's tokens"),
            (True, "Public: anyone who can reach this server may read it, raw output included"),
        ],
        # Django coerces the posted text, and also the stored boolean to see if it changed.
        coerce=lambda value: str(value) == "True",
        initial=False,
        widget=forms.RadioSelect,
    )
    description = forms.CharField(
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Markdown, shown on the overview.",
    )

    class Meta:
        model = Project
        fields = ["slug", "title", "description", "is_public"]
        labels = {"slug": "Name"}
        help_texts = {"slug": "For addresses and agents: letters, digits and . - _"}
        error_messages = {"slug": {"unique": NAME_TAKEN}}
        widgets = {"slug": forms.TextInput({"autocapitalize": "none", "spellcheck": "false"})}

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"]
        if project_named(slug) not in (None, self.instance):
            raise forms.ValidationError(NAME_TAKEN)
        return slug


class AcknowledgedForm(forms.Form):
    acknowledged = forms.CharField(label="Dimensions", required=False, max_length=10_000)

    def clean_acknowledged(self) -> list[str]:
        keys = list(dict.fromkeys(self.cleaned_data["acknowledged"].replace(",", " ").split()))
        for key in keys:
            if not KEY.fullmatch(key):
                raise forms.ValidationError(
                    f"{key[:100]} is not a dimension's key, such as kernel or setting.sync_binlog."
                )
        return keys


class MetricForm(forms.Form):
    metric = forms.RegexField(
        rf"\A{metrics.NAME.pattern}\Z",
        strip=True,
        max_length=100,
        widget=forms.TextInput({"placeholder": "rows_per_s", "autocapitalize": "none"}),
        error_messages={"invalid": "Use small letters, digits, _ and . and start with a letter."},
    )
    direction = forms.ChoiceField(
        label="Better is", choices=[("higher", "higher"), ("lower", "lower")]
    )


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=_ROLES)


class MemberForm(RoleForm):
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True),
        label="Account name",
        to_field_name="username",
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}),
        error_messages={"invalid_choice": "No account has that name. Invite them instead."},
    )
    field_order = ["user", "role"]


class InvitationForm(RoleForm):
    note = forms.CharField(
        label="For whom",
        required=False,
        max_length=200,
        widget=forms.TextInput({"placeholder": "A note to yourself"}),
    )
    field_order = ["note", "role"]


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


class PersonalTokenForm(TokenForm):
    scope = forms.ChoiceField(
        choices=[(scope, scope) for scope in Scope.values], initial=Scope.READ.value
    )


class DeletionForm(forms.Form):
    confirmation = forms.CharField(
        label="Type the project's name", widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._slug = project.slug

    def clean_confirmation(self) -> None:
        if self.cleaned_data["confirmation"] != self._slug:
            raise forms.ValidationError(f"Nothing was deleted. Type {self._slug} to delete it.")
