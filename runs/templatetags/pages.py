"""Tags and filters that every template has."""

from datetime import datetime
from functools import cache

from django import template
from django.conf import settings
from django.forms import BaseForm
from django.template.context import Context
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html

from runs.analysis import wording
from runs.models import Project
from runs.reports.notes import render_markdown
from runs.web import connecting, editing, frame

register = template.Library()
register.filter("markdown", render_markdown)
register.filter("number", wording.number)
register.simple_tag(connecting.sweep_command)

_SPANS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


@register.simple_tag
@cache
def asset(path: str) -> str:
    """A static file's address, which changes with each release so that no old copy is used."""
    return f"{static(path)}?v={settings.VERSION}"


@register.simple_tag(takes_context=True)
def project_tabs(context: Context) -> list[frame.Tab]:
    request, project = context.get("request"), context.get("project")
    if request and isinstance(project, Project) and project.pk:
        return frame.tabs_of(request, project)
    return []


@register.simple_tag(takes_context=True)
def connecting_steps(context: Context, token: str = "") -> list[connecting.SetupStep]:
    request, slug = context["request"], context["project"].slug
    first = [connecting.token_step(slug)] if request.user.is_superuser and not token else []
    return first + connecting.agent_steps(frame.site_url(request), slug, token)


@register.simple_tag(takes_context=True)
def token_exports(context: Context, token: str) -> str:
    """For a token that is not an agent's. It names the page's project, if the page has one."""
    slug = project.slug if (project := context.get("project")) else ""
    return connecting.exports(frame.site_url(context["request"]), slug, token)


@register.simple_tag
def opened_with(form: BaseForm | None = None, **values: object) -> str:
    """For an edit form: `{% opened_with form %}`, or `{% opened_with notes=run.notes %}`."""
    digests = editing.digests_of_form(form) if form else editing.digests_of(values)
    return format_html('<input type="hidden" name="{}" value="{}">', editing.FIELD, digests)


@register.filter
def grouped(amount: int) -> str:
    return f"{amount:,}"


@register.filter
def counted(amount: int, noun: str) -> str:
    return wording.count(amount, noun)


@register.filter
def moment(time: datetime | str | None) -> str:
    """A time to the minute, in UTC."""
    if not time:
        return wording.NO_FIGURE
    time = _as_time(time)
    return _element(time, f"{time:%Y-%m-%d %H:%M}")


@register.filter
def ago(time: datetime | str | None) -> str:
    """`3 hours ago` within the last month, and otherwise the date."""
    if not time:
        return wording.NO_FIGURE
    time = _as_time(time)
    seconds = int((timezone.now() - time).total_seconds())
    if not -60 < seconds < 31 * 86_400:
        return _element(time, f"{time:%Y-%m-%d}")
    for span, name in _SPANS:
        if seconds >= span:
            return _element(time, f"{wording.count(seconds // span, name)} ago")
    return _element(time, "just now")


def _as_time(time: datetime | str) -> datetime:
    return datetime.fromisoformat(time) if isinstance(time, str) else time


def _element(time: datetime, text: str) -> str:
    exact = f"{time:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', time.isoformat(), exact, text)
