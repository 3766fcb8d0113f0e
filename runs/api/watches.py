"""A project's watches and alerts."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right, rights_of
from runs.api import base
from runs.api.base import operation
from runs.api.body import json_body
from runs.models import Project
from runs.models.watch import Alert, Watch
from runs.problems import Refusal
from runs.watches import alerts, definition, messages
from runs.watches.definition import WatchSpecSerializer


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class WatchSerializer(serializers.Serializer):
    name = serializers.CharField()
    url = serializers.CharField()
    filter = _texts()
    over = serializers.CharField(allow_null=True, help_text="As given, or as chosen.")
    metric = _texts()
    split = _texts(help_text="The dimensions that tell its cells apart.")
    margin = serializers.FloatField()
    quiet_s = serializers.FloatField()
    channels = _texts()
    notify = _texts()
    pending = serializers.BooleanField(help_text="False once all finished builds are judged.")
    health = serializers.CharField(help_text="ok, learning, overdue, failing or error.")
    message = serializers.CharField()
    build_count = serializers.IntegerField()
    last_build = serializers.CharField(allow_null=True)
    unfinished_build = serializers.CharField(allow_null=True)
    overdue_at = serializers.DateTimeField(allow_null=True)


class MovedCellSerializer(serializers.Serializer):
    metric = serializers.CharField()
    row = serializers.DictField(child=serializers.CharField())
    column = serializers.DictField(child=serializers.CharField())
    ratio = serializers.FloatField()
    recovered = serializers.BooleanField()


class AlertSerializer(alerts.TriageSerializer):
    id = serializers.CharField()
    url = serializers.CharField()
    watch = serializers.CharField()
    headline = serializers.CharField()
    kind = serializers.CharField(help_text="step or drift.")
    at = serializers.CharField()
    previous = serializers.CharField()
    direction = serializers.CharField(help_text="worse or better.")
    state = serializers.CharField(help_text="suspected, confirmed, cleared or recovered.")
    back_at = serializers.CharField(
        allow_null=True, help_text="Once recovered: the first build at which the level was back."
    )
    withdrawn = serializers.BooleanField(help_text="Cleared by a change to the runs.")
    cells = MovedCellSerializer(many=True)
    changed = serializers.DictField(child=_texts(), help_text="What rarely changes comes first.")
    comparison = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()


def _watch(watch: Watch, site: str) -> dict[str, Any]:
    summary = watch.summary
    given = ("name", "filter", "margin", "quiet_s", "channels", "notify", "health", "overdue_at")
    return {
        **{name: getattr(watch, name) for name in given},
        "url": site + watch.get_absolute_url(),
        "over": watch.over or summary.get("over"),
        "metric": watch.metric or summary.get("metric", []),
        "split": watch.split or summary.get("split", []),
        "pending": watch.is_pending,
        "message": messages.health_sentence(watch),
        "build_count": summary.get("build_count", 0),
        "last_build": summary.get("last_build") or None,
        "unfinished_build": summary.get("unfinished_build") or None,
    }


def _alert(alert: Alert, site: str) -> dict[str, Any]:
    plain = ("kind", "at", "previous", "direction", "state", "triage", "note", "link", "created_at")
    cells = [
        {
            "metric": cell["metric"],
            "row": {key: value for key, value in cell["place"].items() if key != "threads"},
            "column": {key: value for key, value in cell["place"].items() if key == "threads"},
            "ratio": cell["ratio"],
            "recovered": cell["state"] == "recovered",
        }
        for cell in messages.moved_cells(alert)
    ]
    return {
        "id": alert.public_id,
        "url": site + alert.get_absolute_url(),
        "watch": alert.watch.name,
        "headline": messages.headline(alert),
        **{name: getattr(alert, name) for name in plain},
        "back_at": back[0] if (back := alert.detail["back_at"]) else None,
        "withdrawn": alert.is_withdrawn,
        "cells": cells,
        "changed": {key: [before, after] for key, before, after, _ in alert.detail["changed"]},
        "comparison": site + alert.permalink if alert.permalink else None,
    }


def _given(request: Request) -> Mapping[str, Any]:
    if not isinstance(body := json_body(request), Mapping):
        raise Refusal("invalid", 'Send a JSON object, such as {"name": "nightly"}.')
    return body


class Watches(base.ProjectView):
    @operation("list_watches", {200: base.page_of_schema(WatchSerializer)}, base.PAGING)
    def get(self, request: Request, project: Project) -> Response:
        """The project's watches, newest first."""
        return self.newest(definition.watches_of(project), _watch)

    @operation("create_watch", {201: WatchSerializer}, body=WatchSpecSerializer, right=Right.EDIT)
    def post(self, request: Request, project: Project) -> Response:
        """It judges the builds that are stored, and notifies only of later ones."""
        is_owner = Right.OWN in rights_of(self.visitor, project)
        watch = definition.create_watch(
            project, _given(request), by=self.visitor.name, site=self.site, is_owner=is_owner
        )
        return Response(_watch(watch, self.site), 201)


class OneWatch(base.ProjectView):
    @operation("get_watch", {200: WatchSerializer})
    def get(self, request: Request, project: Project, watch: str) -> Response:
        """A watch, and how far it has judged."""
        return Response(_watch(definition.watch_named(project, watch), self.site))

    @operation("edit_watch", {200: WatchSerializer}, body=WatchSpecSerializer, right=Right.EDIT)
    def patch(self, request: Request, project: Project, watch: str) -> Response:
        """Alerts that it still finds keep their triage."""
        found = definition.watch_named(project, watch)
        is_owner = Right.OWN in rights_of(self.visitor, project)
        found = definition.edit_watch(
            found, _given(request), by=self.visitor.name, is_owner=is_owner
        )
        return Response(_watch(found, self.site))

    @operation("delete_watch", {204: None}, right=Right.EDIT)
    def delete(self, request: Request, project: Project, watch: str) -> Response:
        """With its alerts."""
        definition.delete_watch(definition.watch_named(project, watch), self.visitor.name)
        return Response(status=204)


class Alerts(base.ProjectView):
    @operation("list_alerts", {200: base.page_of_schema(AlertSerializer)}, base.PAGING)
    def get(self, request: Request, project: Project) -> Response:
        """The alerts of all its watches, newest first."""
        return self.newest(alerts.alerts_of(project), _alert)


class OneAlert(base.ResourceView):
    find = alerts.alert_for

    @operation("get_alert", {200: AlertSerializer})
    def get(self, request: Request, alert: Alert) -> Response:
        """The cells that moved one way at one build, and what changed there."""
        return Response(_alert(alert, self.site))

    @operation(
        "triage_alert", {200: AlertSerializer}, body=alerts.TriageSerializer, right=Right.EDIT
    )
    def patch(self, request: Request, alert: Alert) -> Response:
        """The change log records it."""
        alerts.triage(alert, self.visitor.name, base.validated(request, alerts.TriageSerializer))
        return Response(_alert(alert, self.site))
