"""Runs: listing, reading, editing and deleting them."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right, run_for
from runs.api import base
from runs.api.base import WarningSerializer, operation
from runs.api.curation import EditSerializer
from runs.catalog import RunRecord, Selection, detail_of, filter_for, page_of, record_of, select
from runs.catalog.records import fact_evidence
from runs.ingest import curation
from runs.ingest.curation import Edit
from runs.models import Project, Run
from runs.models.snapshot import snapshot

SELECTING = [base.FILTER, OpenApiParameter("upload", str, description="Only this upload's runs.")]
_NEWEST_FIRST = OpenApiParameter(
    "newest_first", bool, description="Reverses the order, except among one upload's runs."
)


def text_map(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(), **options)


def _numbers(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(), **options)


@extend_schema_field({"oneOf": [{"type": "integer"}, {"type": "string"}]})
class _Repetition(serializers.Field):
    pass


class PreviewedRunSerializer(serializers.Serializer):
    status = serializers.ChoiceField(["ok", "incomplete", "failed"])
    started_at = serializers.DateTimeField(allow_null=True)
    experiment = serializers.CharField(allow_null=True)
    batch = serializers.CharField(allow_null=True)
    repetition = _Repetition(allow_null=True)
    dimensions = text_map()
    metrics = _numbers()
    n = serializers.IntegerField(help_text="How many runs a summary row stands for.")
    sd = _numbers(help_text="A summary row's standard deviations.")
    interval_count = serializers.IntegerField()
    warnings = WarningSerializer(many=True)


class RunSerializer(PreviewedRunSerializer):
    id = serializers.CharField()
    url = serializers.CharField()
    upload = serializers.CharField()
    excluded = serializers.BooleanField()
    reason = serializers.CharField(allow_null=True, help_text="Why it is excluded.")
    notes = serializers.CharField(allow_blank=True)
    labels = text_map(help_text="The dimensions that a person supplied.")


def run_document(record: RunRecord, site: str) -> dict[str, Any]:
    group = record.group
    return {
        "id": record.id,
        "url": site + record.url,
        "upload": record.upload,
        "status": group.status,
        "started_at": record.started_at,
        "excluded": group.excluded,
        "reason": record.curation.get("reason"),
        "notes": record.curation.get("notes", ""),
        **run_fields(record.experiment, record.batch, record.repetition),
        "dimensions": group.dimensions,
        "labels": group.labels,
        "metrics": record.metrics,
        "n": record.n,
        "sd": record.sd,
        "interval_count": record.interval_count,
        "warnings": [warning.as_json() for warning in record.warnings],
    }


def run_fields(experiment: str, batch: str, repetition: str) -> dict[str, Any]:
    is_number = repetition.isascii() and repetition.isdecimal() and len(repetition) < 16
    return {
        "experiment": experiment or None,
        "batch": batch or None,
        "repetition": int(repetition) if is_number else repetition or None,
    }


def _columns() -> serializers.DictField:
    numbers = serializers.ListField(child=serializers.FloatField(allow_null=True))
    return serializers.DictField(child=numbers)


class RunInFullSerializer(RunSerializer):
    project = serializers.CharField()
    error = serializers.CharField(allow_null=True, help_text="The tool's words for a failure.")
    path = serializers.CharField(allow_null=True, help_text="Its file inside an archive.")
    evidence = text_map(help_text="By fact.")
    histogram = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()),
        help_text="Pairs of milliseconds and count.",
    )
    procedures = serializers.DictField(child=serializers.DictField())
    queries = _numbers()
    counters = _numbers()


class RunSeriesSerializer(serializers.Serializer):
    """Each has `seconds`, and columns of the same length. It is empty where there is no series."""

    series = _columns()
    host_series = _columns()


def selection_for(request: Request, project: Project) -> Selection:
    filters = request.query_params.getlist("filter")
    if uploads := request.query_params.getlist("upload"):
        filters = [*filters, filter_for("upload", *uploads)]
    return select(project, filters)


class Runs(base.ProjectView):
    @snapshot()
    @operation(
        "list_runs",
        {200: base.page_of_schema(RunSerializer)},
        [*SELECTING, *base.PAGING, _NEWEST_FIRST],
    )
    def get(self, request: Request, project: Project) -> Response:
        """Runs in order of arrival, excluded and failed ones too; at most 10,000 a page."""
        selection = selection_for(request, project)
        limit, cursor = base.paging(request, 100, 10_000)
        newest_first, site = base.flag(request, "newest_first"), self.site
        page = page_of(selection, limit=limit, after=cursor, newest_first=newest_first)
        return self.page([run_document(record, site) for record in page.records], page.next)


class OneRun(base.RunView):
    @snapshot()
    @operation("get_run", {200: RunInFullSerializer}, query_first=True)
    def get(self, request: Request, run: Run) -> Response:
        """A run, with the evidence for its facts and whatever else its tool reported."""
        return Response(_in_full(run, request))

    @operation(
        "edit_run",
        {200: RunInFullSerializer},
        body=EditSerializer,
        right=Right.EDIT,
        query_first=True,
    )
    def patch(self, request: Request, run: Run) -> Response:
        """Exclude, relabel or annotate a run. No permalink changes."""
        edit = Edit(**base.validated(request, EditSerializer), replaces_reason=True)
        curation.change_runs(curation.Target.of(run), self.visitor.name, edit)
        return Response(_in_full(run_for(self.visitor, self.kwargs["id"]), request))

    @operation("delete_run", {204: None}, right=Right.EDIT, query_first=True)
    def delete(self, request: Request, run: Run) -> Response:
        """Delete a run. Sending its file again brings it back."""
        curation.delete_runs(curation.Target.of(run), self.visitor.name)
        return Response(status=204)


class RunSeries(base.RunView):
    @snapshot()
    @operation("get_series", {200: RunSeriesSerializer}, query_first=True)
    def get(self, request: Request, run: Run) -> Response:
        """The tool's interval reports, and the load on the database's host."""
        detail = detail_of(run)
        return Response({name: detail.get(name, {}) for name in ("series", "host_series")})


def _in_full(run: Run, request: Request) -> dict[str, Any]:
    record, detail = record_of(run), detail_of(run)
    return {
        **run_document(record, base.site_url(request)),
        "project": run.project.slug,
        "error": detail.get("error"),
        "path": detail.get("path"),
        "evidence": fact_evidence(run, detail, record.group.facts),
        "histogram": detail.get("histogram", []),
        **{name: detail.get(name, {}) for name in ("procedures", "queries", "counters")},
    }
