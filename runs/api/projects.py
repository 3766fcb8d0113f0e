"""Projects, and what their runs are made of: dimensions, metrics, hosts and history."""

from dataclasses import asdict
from typing import Any

from django.conf import settings
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs import metrics
from runs.access.rights import Right, Visitor, require, visible_projects
from runs.api import base
from runs.api.base import FILTER, operation
from runs.api.runs import SELECTING, selection_for, text_map
from runs.api.schema import component
from runs.catalog import Facet, Selection
from runs.catalog.hosts import hosts_of, periods_of
from runs.dimensions import KEY, LABEL_FIELDS
from runs.history import jobs
from runs.history.document import History
from runs.history.spec import read_history_spec
from runs.jsontext import storable
from runs.models import Project
from runs.models.snapshot import snapshot
from runs.problems import Refusal
from runs.rate_limits import admit_comparison
from runs.watches.commits import CommitLinksSerializer

#: How many of the newest experiments are listed by default.
_FIELD_VALUES = 50


class ProjectSerializer(CommitLinksSerializer):
    name = serializers.CharField(read_only=True)
    url = serializers.CharField(read_only=True)
    title = serializers.CharField(required=False, allow_blank=True, max_length=200)
    description = serializers.CharField(required=False, allow_blank=True, max_length=20_000)
    public = serializers.BooleanField(required=False)
    metrics = serializers.DictField(
        child=serializers.ChoiceField(["higher", "lower"]),
        read_only=True,
        help_text="The metrics that uploads declared, and which way is better.",
    )
    acknowledged = serializers.ListField(
        child=serializers.RegexField(rf"^{KEY.pattern}$", max_length=200),
        required=False,
        max_length=settings.LIMITS.dimensions_per_run,
        help_text="Dimensions that are expected to differ between variants.",
    )


class ValueSerializer(serializers.Serializer):
    value = serializers.CharField()
    run_count = serializers.IntegerField()


class DimensionSerializer(serializers.Serializer):
    key = serializers.CharField()
    values = ValueSerializer(many=True)
    missing = serializers.IntegerField(help_text="Runs without the key.")
    more = serializers.IntegerField(help_text="How many values are not listed.")


class CountedMetricSerializer(serializers.Serializer):
    name = serializers.CharField()
    unit = serializers.CharField(allow_blank=True)
    direction = serializers.ChoiceField(["higher", "lower"])
    run_count = serializers.IntegerField()


class FacetsSerializer(serializers.Serializer):
    run_count = serializers.IntegerField()
    dimensions = DimensionSerializer(many=True)
    run_fields = DimensionSerializer(many=True, help_text="Status, exclusion, newest experiments.")
    metrics = CountedMetricSerializer(many=True)


class HostSerializer(serializers.Serializer):
    name = serializers.CharField()
    run_count = serializers.IntegerField()
    last_reported_at = serializers.DateTimeField()
    facts = text_map()


class PeriodSerializer(serializers.Serializer):
    first_at = serializers.DateTimeField()
    last_at = serializers.DateTimeField()
    run_count = serializers.IntegerField()
    facts = text_map()
    changes = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))


def _listing(name: str, item: type[serializers.Serializer]) -> dict[Any, Any]:
    return {200: inline_serializer(name, {"results": item(many=True)}), **base.ERRORS}


def _document(project: Project, request: Request) -> dict[str, Any]:
    return {
        "name": project.slug,
        "url": base.site_url(request) + project.get_absolute_url(),
        "title": project.title,
        "description": project.description,
        "public": project.is_public,
        "metrics": project.metrics,
        "acknowledged": project.acknowledged,
        "commit_url": project.commit_url,
        "commit_range_url": project.commit_range_url,
    }


class Projects(APIView):
    @extend_schema(operation_id="list_projects", responses=_listing("Projects", ProjectSerializer))
    def get(self, request: Request) -> Response:
        """The public projects, and those that the token may read."""
        base.check_query(request)
        projects = visible_projects(Visitor.of(request)).order_by("slug")
        return Response({"results": [_document(project, request) for project in projects]})


class OneProject(base.ProjectView):
    @operation("get_project", {200: ProjectSerializer}, query_first=True)
    def get(self, request: Request, project: Project) -> Response:
        """A project's description, its own metrics and its acknowledged differences."""
        return Response(_document(project, request))

    @operation(
        "edit_project",
        {200: ProjectSerializer},
        body=ProjectSerializer,
        right=Right.EDIT,
        query_first=True,
    )
    def patch(self, request: Request, project: Project) -> Response:
        """An editor may acknowledge differences. The rest is for an owner."""
        changes = base.validated(request, ProjectSerializer)
        if changes.keys() - {"acknowledged"}:
            require(self.visitor, project, Right.OWN)
        if "public" in changes:
            changes["is_public"] = changes.pop("public")
        for name, value in changes.items():
            setattr(project, name, value)
        project.save(update_fields=list(changes))
        return Response(_document(project, request))


def _facets(
    selection: Selection, key: str, limit: int | None, search: str
) -> tuple[list[Facet], list[Facet]]:
    """Those of dimensions, and those of a run's fields."""
    states = selection.state_facets()
    if key in ("", *LABEL_FIELDS):
        field = selection.field_facet(key or "experiment", limit or _FIELD_VALUES, search)
        return ([], [field]) if key else (selection.facets(limit, search), [*states, field])
    known = {*selection.catalog.keys, *LABEL_FIELDS, *(facet.key for facet in states)}
    base.refuse_unknown([key], known, "key")
    found = [facet] if (facet := selection.facet(key, limit, search)) else []
    return (found, []) if key in selection.catalog.keys else ([], found)


class ProjectDimensions(base.ProjectView):
    @snapshot()
    @operation(
        "get_dimensions",
        {200: FacetsSerializer},
        [
            *SELECTING,
            OpenApiParameter("key", str, description="Only this dimension or field."),
            OpenApiParameter("search", str, description="Only values with this, in either case."),
            OpenApiParameter(
                "limit",
                {"type": "integer", "minimum": 1},
                description="The most values of a key. Of more, the newest are given.",
            ),
        ],
    )
    def get(self, request: Request, project: Project) -> Response:
        """The values and the metrics that the selected runs have, with counts."""
        selection = selection_for(request, project)
        key, search = (storable(request.query_params.get(name, "")) for name in ("key", "search"))
        limit = base.whole_number(request, "limit", 1, 2**31)
        dimensions, run_fields = (
            [
                {
                    "key": facet.key,
                    "values": [{"value": value, "run_count": n} for value, n in facet.values],
                    "missing": facet.missing,
                    "more": facet.more,
                }
                for facet in facets
            ]
            for facets in _facets(selection, key, limit, search)
        )
        counted = [
            {"name": name, "unit": metric.unit, "direction": metric.direction, "run_count": count}
            for name, count in sorted(selection.metric_counts().items())
            if (metric := metrics.describe(name, selection.project.metrics))
        ]
        return Response(
            {
                "run_count": selection.count(),
                "dimensions": dimensions,
                "run_fields": run_fields,
                "metrics": counted,
            }
        )


class Hosts(base.ProjectView):
    @operation("list_hosts", _listing("Hosts", HostSerializer), query_first=True)
    def get(self, request: Request, project: Project) -> Response:
        """Each host, with its latest facts and when it last reported."""
        return Response({"results": [asdict(host) for host in hosts_of(project)]})


class HostPeriods(base.ProjectView):
    @operation(
        "list_host_periods",
        _listing("HostPeriods", PeriodSerializer),
        [OpenApiParameter("host", str, required=True, description="Its name.")],
    )
    def get(self, request: Request, project: Project) -> Response:
        """How a host's kernel, microcode and mitigations changed, oldest first."""
        if not (host := request.query_params.get("host")):
            raise Refusal("invalid", "Name the host: host=NAME.")
        return Response({"results": [asdict(period) for period in periods_of(project, host)]})


class ProjectHistory(base.ProjectView):
    @operation(
        "get_history",
        {200: component("History", History)},
        [
            OpenApiParameter("metric", str, description="By default, as in a comparison."),
            OpenApiParameter("over", str, description="`started_at`, or a dimension: `kernel`."),
            OpenApiParameter(
                "split",
                {"type": "array", "items": {"type": "string"}},
                explode=True,
                description="The dimensions that tell series apart. By default they are found.",
            ),
            FILTER,
            OpenApiParameter(
                "per",
                str,
                enum=["auto", "day", "batch"],
                description="What one point in time stands for.",
            ),
            OpenApiParameter("margin", float, description="The smallest step to report: 0.02."),
            OpenApiParameter("limit", int, description="The most series to return: 50."),
            OpenApiParameter("offset", int, description="How many series to pass over first."),
        ],
    )
    def get(self, request: Request, project: Project) -> Response:
        """A metric over time or over an ordered dimension, with its steps and drifts."""
        spec = read_history_spec(request.query_params)
        return Response(jobs.finished_history(project, spec, lambda: admit_comparison(request)))
