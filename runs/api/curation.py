"""Changing many runs at once, and the record of changes."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Right, Visitor, project_for
from runs.api import base
from runs.catalog import select
from runs.ingest import curation, host_names
from runs.ingest.edit import Edit
from runs.models import Change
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


_COUNTED = {200: CountSerializer, **base.ERRORS}
_RENAMED = {200: RenamedSerializer, **base.ERRORS}


def _in_bulk(request: Request, project: str, serializer: type[SelectionSerializer]) -> Response:
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.EDIT)
    base.check_query(request)
    body: dict[str, Any] = base.validated(request, serializer)
    target = curation.Target(found, body.pop("filter"), None, body.pop("expected_count", None))
    if body.pop("dry_run", False):
        with snapshot():
            return Response({"run_count": select(found, target.filters).count()})
    edit = Edit(**body) if serializer is BulkEditSerializer else None
    done = curation.change_runs(target, visitor.name, edit)
    warnings = [warning.as_json() for warning in done.warnings]
    return Response(
        {"run_count": done.run_count, "matched_count": done.matched_count, "warnings": warnings}
    )


def _renamed(done: host_names.Renamed) -> Response:
    warnings = [warning.as_json() for warning in done.warnings]
    change = done.change and done.change.pk
    return Response({"run_count": done.run_count, "change": change, "warnings": warnings})


class EditRuns(APIView):
    @extend_schema(operation_id="edit_runs", request=BulkEditSerializer, responses=_COUNTED)
    def post(self, request: Request, project: str) -> Response:
        """Exclude, relabel or annotate every run that passes the filters."""
        return _in_bulk(request, project, BulkEditSerializer)


class DeleteRuns(APIView):
    @extend_schema(operation_id="delete_runs", request=SelectionSerializer, responses=_COUNTED)
    def post(self, request: Request, project: str) -> Response:
        """Delete every run that passes the filters."""
        return _in_bulk(request, project, SelectionSerializer)


class RenameHost(APIView):
    @extend_schema(operation_id="rename_host", request=RenameSerializer, responses=_RENAMED)
    def post(self, request: Request, project: str) -> Response:
        """Rename a host in its stored runs and in those that it uploads later.

        The name of another host merges the two, with the warning `hosts-merged`.
        """
        base.check_query(request)
        visitor = Visitor.of(request)
        found = project_for(visitor, project, Right.EDIT)
        body = base.validated(request, RenameSerializer)
        old, new, merge = body["host"], body["name"], body["merge"]
        return _renamed(host_names.rename_host(found, visitor.name, old, new, may_merge=merge))


class UndoRename(APIView):
    @extend_schema(operation_id="undo_rename", request=UndoRenameSerializer, responses=_RENAMED)
    def post(self, request: Request, project: str) -> Response:
        """Undo a host's rename or merge, in stored runs and in later uploads."""
        base.check_query(request)
        visitor = Visitor.of(request)
        found = project_for(visitor, project, Right.EDIT)
        pk = base.validated(request, UndoRenameSerializer)["change"]
        return _renamed(host_names.undo_rename(host_names.rename_by_id(found, pk), visitor.name))


class Changes(APIView):
    @extend_schema(
        operation_id="list_changes",
        parameters=base.PAGING,
        responses={200: base.page_of_schema(ChangeSerializer), **base.ERRORS},
    )
    def get(self, request: Request, project: str) -> Response:
        """Who changed which runs, and when, newest first."""
        found = project_for(Visitor.of(request), project)
        base.check_query(request, "limit", "cursor")
        changes, cursor = base.newest_rows(request, found.changes.defer("run_ids"))
        results = list(ChangeSerializer(changes, many=True).data)
        return Response(base.page_document(request, results, cursor))
