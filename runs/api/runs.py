from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Right, Visitor, project_for, run_for
from runs.api import base
from runs.api.curation import EditSerializer
from runs.api.documents import RunSerializer, run_document
from runs.catalog import Selection, detail_of, filter_for, page_of, record_of, select
from runs.catalog.evidence import fact_evidence
from runs.ingest import curation
from runs.ingest.edit import Edit
from runs.models import Run
from runs.models.snapshot import snapshot

SELECTING = [base.FILTER, OpenApiParameter("upload", str, description="Only this upload's runs.")]

_NEWEST_FIRST = OpenApiParameter(
    "newest_first", bool, description="Reverses the order, except among one upload's runs."
)


def _columns() -> serializers.DictField:
    numbers = serializers.ListField(child=serializers.FloatField(allow_null=True))
    return serializers.DictField(child=numbers)


class RunInFullSerializer(RunSerializer):
    project = serializers.CharField()
    error = serializers.CharField(allow_null=True, help_text="The tool's words for a failure.")
    path = serializers.CharField(allow_null=True, help_text="Its file inside an archive.")
    evidence = serializers.DictField(child=serializers.CharField(), help_text="By fact.")
    histogram = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()),
        help_text="Pairs of milliseconds and count.",
    )
    procedures = serializers.DictField(child=serializers.DictField())
    queries = serializers.DictField(child=serializers.FloatField())
    counters = serializers.DictField(child=serializers.FloatField())


class RunSeriesSerializer(serializers.Serializer):
    """Each has `seconds`, and columns of the same length. It is empty where there is no series."""

    series = _columns()
    host_series = _columns()


def selection_for(request: Request, project: str, *other_parameters: str) -> Selection:
    found = project_for(Visitor.of(request), project)
    base.check_query(request, "filter", "upload", *other_parameters)
    filters = request.query_params.getlist("filter")
    if uploads := request.query_params.getlist("upload"):
        filters = [*filters, filter_for("upload", *uploads)]
    return select(found, filters)


class Runs(APIView):
    @extend_schema(
        operation_id="list_runs",
        parameters=[*SELECTING, *base.PAGING, _NEWEST_FIRST],
        responses={200: base.page_of_schema(RunSerializer), **base.ERRORS},
    )
    @snapshot()
    def get(self, request: Request, project: str) -> Response:
        """Runs in order of arrival, excluded and failed ones too; at most 10,000 a page."""
        selection = selection_for(request, project, "limit", "cursor", "newest_first")
        limit, cursor = base.paging(request, 100, 10_000)
        newest_first, site = base.flag(request, "newest_first"), base.site_url(request)
        page = page_of(selection, limit=limit, after=cursor, newest_first=newest_first)
        results = [run_document(record, site) for record in page.records]
        return Response(base.page_document(request, results, page.next))


class OneRun(APIView):
    @extend_schema(operation_id="get_run", responses={200: RunInFullSerializer, **base.ERRORS})
    @snapshot()
    def get(self, request: Request, id: str) -> Response:
        """A run, with the evidence for its facts and whatever else its tool reported."""
        base.check_query(request)
        return Response(_in_full(run_for(Visitor.of(request), id), request))

    @extend_schema(
        operation_id="edit_run",
        request=EditSerializer,
        responses={200: RunInFullSerializer, **base.ERRORS},
    )
    def patch(self, request: Request, id: str) -> Response:
        """Exclude, relabel or annotate a run. No permalink changes."""
        base.check_query(request)
        visitor = Visitor.of(request)
        run = run_for(visitor, id, Right.EDIT)
        edit = Edit(**base.validated(request, EditSerializer), replaces_reason=True)
        curation.edit_runs(curation.Target.of(run), visitor.name, edit)
        return Response(_in_full(run_for(visitor, id), request))

    @extend_schema(operation_id="delete_run", responses={204: None, **base.ERRORS})
    def delete(self, request: Request, id: str) -> Response:
        """Delete a run. Sending its file again brings it back."""
        base.check_query(request)
        visitor = Visitor.of(request)
        curation.delete_runs(curation.Target.of(run_for(visitor, id, Right.EDIT)), visitor.name)
        return Response(status=204)


class RunSeries(APIView):
    @extend_schema(operation_id="get_series", responses={200: RunSeriesSerializer, **base.ERRORS})
    @snapshot()
    def get(self, request: Request, id: str) -> Response:
        """The tool's interval reports, and the load on the database's host."""
        base.check_query(request)
        detail = detail_of(run_for(Visitor.of(request), id))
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
