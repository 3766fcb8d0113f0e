"""Changing many runs at once, and the record of changes."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right, Visitor
from runs.api import base
from runs.api.base import operation
from runs.catalog import select
from runs.ingest import curation, host_names
from runs.ingest.curation import Edit
from runs.models import Change, Project
from runs.models.snapshot import snapshot


class EditSerializer(serializers.Serializer):
    excluded = serializers.BooleanField(required=False)
    reason = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, max_length=2000
    )
    labels = serializers.DictField(required=False, help_text="Merged; null removes a label.")
    notes = serializers.CharField(required=False, allow_blank=True, max_length=20_000)
    detach_snapshot = serializers.BooleanField(required=False)


class SelectionSerializer(serializers.Serializer):
    filter = serializers.ListField(
        child=serializers.CharField(), help_text="Required; an empty list is every run."
    )
    dry_run = serializers.BooleanField(required=False, help_text="Only count the runs.")
    expected_count = serializers.IntegerField(
        required=False, help_text="Change nothing (409) unless this many runs match."
    )


class BulkEditSerializer(SelectionSerializer, EditSerializer):
    pass


class RenameSerializer(serializers.Serializer):
    host = serializers.CharField(max_length=1000)
    name = serializers.CharField(max_length=1000, help_text="The name to show from now on.")
    merge = serializers.BooleanField(
        default=True, help_text="If false, change nothing (409) when another host has that name."
    )


class UndoRenameSerializer(serializers.Serializer):
    change = serializers.IntegerField(min_value=1, max_value=2**62, help_text="The rename's id.")


class CountSerializer(serializers.Serializer):
    run_count = serializers.IntegerField(help_text="Runs changed; in a dry run, runs that match.")
    matched_count = serializers.IntegerField(required=False, help_text="Not in a dry run.")
    warnings = base.WarningSerializer(many=True, required=False, help_text="Not in a dry run.")


class RenamedSerializer(serializers.Serializer):
    run_count = serializers.IntegerField()
    change = serializers.IntegerField(allow_null=True, help_text="Its id; null if none was made.")
    warnings = base.WarningSerializer(many=True)


class ChangeSerializer(serializers.ModelSerializer):
    can_be_undone = serializers.BooleanField(help_text="True for a host's rename that stands.")
    deleted = serializers.DictField(
        allow_null=True,
        help_text="What the deleted runs were: `run_count`, and up to 20 of their ids (`runs`), "
        "of their `uploads` and of each of their `dimensions`' values.",
    )

    class Meta:
        model = Change
        fields = [
            "id", "by", "at", "description", "filter", "run", "run_count", "deleted",
            "can_be_undone",
        ]  # fmt: skip


_COUNTED = {200: CountSerializer}
_RENAMED = {200: RenamedSerializer}


def _in_bulk(request: Request, project: Project, serializer: type[SelectionSerializer]) -> Response:
    body: dict[str, Any] = base.validated(request, serializer)
    target = curation.Target(project, body.pop("filter"), None, body.pop("expected_count", None))
    if body.pop("dry_run", False):
        with snapshot():
            return Response({"run_count": select(project, target.filters).count()})
    edit = Edit(**body) if serializer is BulkEditSerializer else None
    done = curation.change_runs(target, Visitor.of(request).name, edit)
    warnings = [warning.as_json() for warning in done.warnings]
    return Response(
        {"run_count": done.run_count, "matched_count": done.matched_count, "warnings": warnings}
    )


def _renamed(done: host_names.HostRename) -> Response:
    warnings = [warning.as_json() for warning in done.warnings]
    change = done.change and done.change.pk
    return Response({"run_count": done.run_count, "change": change, "warnings": warnings})


class EditRuns(base.ProjectView):
    @operation("edit_runs", _COUNTED, body=BulkEditSerializer, right=Right.EDIT)
    def post(self, request: Request, project: Project) -> Response:
        """Exclude, relabel or annotate every run that passes the filters."""
        return _in_bulk(request, project, BulkEditSerializer)


class DeleteRuns(base.ProjectView):
    @operation("delete_runs", _COUNTED, body=SelectionSerializer, right=Right.EDIT)
    def post(self, request: Request, project: Project) -> Response:
        """Delete every run that passes the filters."""
        return _in_bulk(request, project, SelectionSerializer)


class RenameHost(base.ProjectView):
    @operation("rename_host", _RENAMED, body=RenameSerializer, right=Right.EDIT, query_first=True)
    def post(self, request: Request, project: Project) -> Response:
        """Rename a host in its stored runs and in those that it uploads later.

        The name of another host merges the two, with the warning `hosts-merged`.
        """
        body = base.validated(request, RenameSerializer)
        old, new, merge = body["host"], body["name"], body["merge"]
        return _renamed(
            host_names.rename_host(project, self.visitor.name, old, new, may_merge=merge)
        )


class UndoRename(base.ProjectView):
    @operation(
        "undo_rename", _RENAMED, body=UndoRenameSerializer, right=Right.EDIT, query_first=True
    )
    def post(self, request: Request, project: Project) -> Response:
        """Undo a host's rename or merge, in stored runs and in later uploads."""
        pk = base.validated(request, UndoRenameSerializer)["change"]
        return _renamed(
            host_names.undo_rename(host_names.rename_by_id(project, pk), self.visitor.name)
        )


class Changes(base.ProjectView):
    @operation("list_changes", {200: base.page_of_schema(ChangeSerializer)}, base.PAGING)
    def get(self, request: Request, project: Project) -> Response:
        """Who changed which runs, and when, newest first."""
        changes = project.changes.defer("run_ids")
        return self.newest(changes, lambda change, site: ChangeSerializer(change).data)
