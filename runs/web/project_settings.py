"""Creating a project, and its settings page for owners."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import IntegrityError, transaction
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from runs import metrics, projects
from runs.access import accounts, members, tokens
from runs.access.rights import Right, Visitor, project_for, project_named
from runs.analysis.wording import count
from runs.compare import lifecycle
from runs.dimensions import KEY
from runs.jsontext import storable
from runs.models import Project, ProjectChannel, Role, User
from runs.notification import channels
from runs.problems import NotFound, Refusal
from runs.web.editing import changed_in, changed_values
from runs.web.forms_page import FormsPage, TokenForm
from runs.web.frame import site_url

_ROLES = [(role, role) for role in Role.values]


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
        error_messages = {"slug": {"unique": projects.NAME_TAKEN}}
        widgets = {"slug": forms.TextInput({"autocapitalize": "none", "spellcheck": "false"})}

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"]
        if project_named(slug) not in (None, self.instance):
            raise forms.ValidationError(projects.NAME_TAKEN)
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


class ChannelUseForm(forms.Form):
    use = forms.ChoiceField(
        choices=[("none", "nothing"), ("alerts", "alerts"), ("all", "alerts and experiments")]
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


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def new_project(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    projects.require_creator(request.user)
    form = ProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            projects.create_project(form.instance, request.user)
        except IntegrityError:
            # Someone took the name since it was checked. Checking again says so.
            form = ProjectForm(request.POST)
        else:
            return redirect(form.instance)
    return render(request, "access/new_project.html", {"form": form})


class ProjectSettings(FormsPage):
    template = "access/settings.html"
    project: Project

    def dispatch(self, request: HttpRequest, *args: Any, **route: Any) -> HttpResponseBase:
        self.project = project_for(Visitor.of(request), route["slug"], Right.OWN)
        return super().dispatch(request, *args, **route)

    def get(self, request: HttpRequest, **route: str) -> HttpResponse:
        if "remove" not in request.GET:
            return super().get(request, **route)
        person = self._member(storable(request.GET["remove"]))
        invitations = accounts.open_invitations().filter(project=self.project)
        context = {
            "project": self.project,
            "person": person,
            "tokens": tokens.made_by(person).filter(project=self.project),
            "invitations": invitations.exclude(created_by=person).order_by("id"),
        }
        return render(request, "access/remove.html", context)

    def address(self) -> str:
        return f"{self.project.get_absolute_url()}settings/"

    def context(self) -> dict[str, Any]:
        project, uses = self.project, self._channel_uses()
        return {
            "channels": [(one, uses.get(one.name, "none")) for one in channels.listed()],
            "project": project,
            "roles": Role.values,
            "memberships": project.memberships.select_related("user").order_by("user__username"),
            "invitations": accounts.open_invitations().filter(project=project).order_by("id"),
            "tokens": tokens.listed(project),
            "shared": lifecycle.saved_comparisons(project).filter(shared=True),
            "metrics": sorted(project.metrics.items()),
        }

    def forms(self) -> dict[str, Callable[..., BaseForm]]:
        acknowledged = {"acknowledged": " ".join(self.project.acknowledged)}
        return {
            # A copy, since a form that is refused still writes to its instance.
            "describe": partial(ProjectForm, instance=copy(self.project)),
            "add": MemberForm,
            "role": RoleForm,
            "invite": InvitationForm,
            "token": TokenForm,
            "channel": ChannelUseForm,
            "declare": MetricForm,
            "acknowledge": partial(AcknowledgedForm, initial=acknowledged),
            "delete": partial(DeletionForm, self.project),
        }

    @transaction.atomic
    def on_describe(self) -> HttpResponse:
        self._lock_project()
        changes = changed_in(self.valid())
        slug = changes.pop("slug", None)
        Project.objects.filter(pk=self.project.pk).update(**changes)
        if slug:
            projects.rename_project(self.project, slug)
            return self.done("general", "Saved. Links and agents that use the old name still work.")
        return self.done("general", "Saved.")

    def on_add(self) -> HttpResponse:
        given = self.valid().cleaned_data
        role = members.admit(self.project, given["user"], given["role"])
        return self.done("members", f"{given['user']} has the role {role}.")

    @transaction.atomic
    def on_role(self) -> HttpResponse:
        roles, member = members.lock_roles(self.project), self._member(self.posted("user"))
        current = {"role": roles.get(member.pk)}
        changed = changed_values(self.request.POST, self.valid().cleaned_data, current)
        role = changed.get("role", current["role"])
        return self._set_role(role, f"has the role {role}")

    @transaction.atomic
    def on_remove(self) -> HttpResponse:
        tokens.revoke(self.project.tokens.filter(public_id__in=self.ticked("revoke")))
        self.project.invitations.filter(public_id__in=self.ticked("withdraw")).delete()
        return self._set_role(None, "is no longer a member")

    def on_invite(self) -> HttpResponse:
        path = accounts.invite(self.project, **self.valid().cleaned_data, by=self.user)
        message = "Send this link to one person. It works once, within a week."
        return self.done("invitations", message, site_url(self.request) + path)

    def on_withdraw(self) -> HttpResponse:
        self.project.invitations.filter(public_id=self.posted("invitation")).delete()
        return self.done("invitations", "That link no longer works.")

    def on_token(self) -> HttpResponse:
        return self.make_token(self.project)

    def on_revoke(self) -> HttpResponse:
        tokens.revoke(self.project.tokens.filter(public_id=self.posted("token")))
        return self.done("tokens", "That token no longer works.")

    @transaction.atomic
    def on_channel(self) -> HttpResponse:
        self._lock_project()
        channel = channels.named(self.posted("channel"))
        current = {"use": self._channel_uses().get(channel.name, "none")}
        use = changed_values(self.request.POST, self.valid().cleaned_data, current).get("use")
        if use == "none":
            ProjectChannel.objects.filter(project=self.project, channel=channel).delete()
        elif use:
            values = {"for_experiments": use == "all"}
            ProjectChannel.objects.update_or_create(
                project=self.project, channel=channel, defaults=values
            )
        return self.done("notifications", "Saved.")

    def on_unshare(self) -> HttpResponse:
        saved = lifecycle.saved_comparisons(self.project)
        for comparison in saved.filter(public_id=self.posted("comparison")):
            lifecycle.describe(comparison, shared=False)
        return self.done("shared", "That comparison is no longer shared.")

    @transaction.atomic
    def on_declare(self) -> HttpResponse:
        self._lock_project()
        given = self.valid().cleaned_data
        metric, typed = given["metric"], {"direction": given["direction"]}
        if changed_values(
            self.request.POST, typed, {"direction": self.project.metrics.get(metric)}
        ):
            projects.declare_metric(self.project, metric, given["direction"])
        if direction := self.project.metrics.get(metric):
            return self.done("metrics", f"For {metric}, {direction} is better.")
        return self.done("metrics", "That metric is no longer declared.")

    def on_undeclare(self) -> HttpResponse:
        projects.declare_metric(self.project, self.posted("metric"), None)
        return self.done("metrics", "That metric is no longer declared.")

    @transaction.atomic
    def on_acknowledge(self) -> HttpResponse:
        self._lock_project()
        Project.objects.filter(pk=self.project.pk).update(**changed_in(self.valid()))
        return self.done("differences", "Saved. It applies to new comparisons.")

    def on_delete(self) -> HttpResponse:
        self.valid()
        projects.delete_project(self.project)
        messages.success(self.request, f"The project {self.project.slug} is deleted.")
        return redirect("/")

    def _lock_project(self) -> None:
        """Reads it again, so that a form is compared with values that cannot change meanwhile."""
        if not (locked := Project.objects.select_for_update().filter(pk=self.project.pk).first()):
            raise NotFound("project")
        self.project = locked

    def _channel_uses(self) -> dict[str, str]:
        own = ProjectChannel.objects.filter(project=self.project)
        picks = own.values_list("channel__name", "for_experiments")
        return {name: "all" if for_experiments else "alerts" for name, for_experiments in picks}

    def _member(self, name: str) -> User:
        if member := User.objects.filter(memberships__project=self.project, username=name).first():
            return member
        raise Refusal("invalid", "That person is no longer a member. Add or invite them.")

    def _set_role(self, role: str | None, outcome: str) -> HttpResponse:
        project, member = self.project, self._member(self.posted("user"))
        members.set_role(project, member, role, by=self.user)
        if member == self.user and role != Role.OWNER and not member.is_superuser:
            messages.success(self.request, f"You no longer own {project.slug}.")
            return redirect(project if role else "/")
        message = f"{member} {outcome}."
        made = tokens.made_by(member).filter(project=project).count()
        if made and role != Role.OWNER:
            message += f" They made {count(made, 'token')} still in force: see Tokens above."
        return self.done("members", message)
