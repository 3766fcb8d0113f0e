"""The list of a project's alerts and watches, and the page of one alert."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe
from rest_framework.serializers import Serializer

from runs.access.rights import Right, Visitor, project_for, rights_of
from runs.analysis import wording
from runs.analysis.change_text import build_title
from runs.compare.evidence import document_of
from runs.models import Project
from runs.models.watch import Alert
from runs.problems import Refusal
from runs.reports.charts.alerts import alert_figure
from runs.reports.page import answer_of
from runs.reports.view import Links, View
from runs.watches import alerts, commits, definition, messages
from runs.web.addresses import newest_page
from runs.web.editing import changed_values, go_to, posted_text
from runs.web.figures import figure_text
from runs.web.snippets import python_call, snippets_for
from runs.web.watches import history_url

_LEADING = 5


@require_safe
def alert_list(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(visitor := Visitor.of(request), project)
    listed = alerts.alerts_of(found)
    if not (shows_cleared := "cleared" in request.GET):
        listed = listed.exclude(state="cleared")
    context = {
        "project": found,
        **newest_page(request, listed),
        "shows_cleared": shows_cleared,
        "watches": list(definition.watches_of(found)),
        "may_own": Right.OWN in rights_of(visitor, found),
        "snippets": snippets_for(
            request, found, python_call("alerts", "alerts"), f"projects/{found.slug}/alerts/"
        ),
    }
    if shows_cleared and context["next_url"]:
        context["next_url"] = f"{context['next_url']}&cleared"
    return render(request, "watches/list.html", context)


def open_alerts(project: Project) -> dict[str, Any]:
    """What `watches/open.html` takes."""
    watches = list(definition.watches_of(project))
    rows = list(alerts.open_alerts(project)[: _LEADING + 1]) if watches else []
    return {
        "project": project,
        "rows": rows[:_LEADING],
        "has_more": len(rows) > _LEADING,
        "troubled": [watch for watch in watches if watch.health not in ("ok", "learning")],
    }


@require_safe
def alert_page(request: HttpRequest, id: str) -> HttpResponse:
    alert = alerts.alert_for(visitor := Visitor.of(request), id)
    project, detail = alert.project, alert.detail
    context: dict[str, Any] = {
        "project": project,
        "alert": alert,
        "may_edit": Right.EDIT in rights_of(visitor, project),
        "recovery": messages.recovery(alert),
        "back_changes": [_change(project, *one) for one in (detail["back_at"] or ("", []))[1]],
        "previous": build_title(detail["over"], alert.previous),
        "triages": Alert.Triage.values,
        "history_url": history_url(alert.watch),
        "changes": [_change(project, *change) for change in detail["changed"]],
        "cells": [
            {**cell, "name": _name(cell), "change": wording.change(cell["ratio"])}
            for cell in messages.moved_cells(alert)
        ],
        "charts": [
            (_name(one), figure_text(alert_figure(one, detail["over"], alert.at, alert.direction)))
            for one in detail["series"]
        ],
    }
    if alert.permalink and alert.comparison and (document := document_of(alert.comparison)):
        if alert.state in ("confirmed", "recovered"):
            # That warning asks for another measurement, which the later builds were.
            warnings = [one for one in document["warnings"] if one["code"] != "provisional"]
            document = {**document, "warnings": warnings}
        context["answer"] = answer_of(document, View(), Links(comparison=alert.permalink))
    return render(request, "watches/alert.html", context)


@require_POST
def triage(request: HttpRequest, id: str) -> HttpResponse:
    alert = alerts.alert_for(visitor := Visitor.of(request), id, Right.EDIT)
    typed = _posted(request, alerts.TriageSerializer)
    with transaction.atomic():
        current = Alert.objects.select_for_update().filter(pk=alert.pk).values(*typed).get()
        alerts.triage(alert, visitor.name, changed_values(request.POST, typed, current))
    return go_to(request, alert.get_absolute_url(), "Saved.")


@require_POST
def set_links(request: HttpRequest, project: str) -> HttpResponse:
    found = project_for(Visitor.of(request), project, Right.OWN)
    typed = _posted(request, commits.CommitLinksSerializer)
    Project.objects.filter(pk=found.pk).update(**changed_values(request.POST, typed, vars(found)))
    return go_to(request, f"{found.get_absolute_url()}alerts/", "Saved.")


def _posted(request: HttpRequest, reader: type[Serializer]) -> dict[str, str]:
    names = [name for name in reader().get_fields() if name in request.POST]
    read = reader(data={name: posted_text(request.POST, name, 2000) for name in names})
    if not read.is_valid():
        raise Refusal("invalid", next(iter(read.errors.values()))[0])
    return read.validated_data


def _name(cell: Any) -> str:
    return wording.place_name(cell["place"]) or "all runs"


def _change(project: Project, key: str, before: str, after: str, times: int) -> dict[str, Any]:
    is_commit = key in commits.COMMIT_KEYS
    return {
        "key": key,
        "times": times,
        "values": [
            (one, is_commit and commits.commit_url(project, one)) for one in (before, after)
        ],
        "range_url": is_commit and commits.range_url(project, before, after),
    }
