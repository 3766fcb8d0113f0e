"""A project's experiments, and the reports of progress that agents send."""

from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right
from runs.api import base
from runs.api.base import operation
from runs.api.body import json_body
from runs.compare.spec import read_spec
from runs.experiments import listing, progress
from runs.models import Project
from runs.models.experiment import Experiment

_YEAR_S = 365 * 86_400
_STATES = Experiment.State.values


def _count(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=2**31 - 1, **options)


def _text(longest: int) -> serializers.CharField:
    return serializers.CharField(max_length=longest, allow_blank=True, default="")


class ExperimentSerializer(serializers.Serializer):
    name = serializers.CharField()
    url = serializers.CharField()
    host = serializers.CharField(allow_null=True)
    state = serializers.ChoiceField(_STATES)
    reported = serializers.BooleanField(help_text="False if it is known only from its runs.")
    done = serializers.IntegerField(help_text="Runs made, the failed ones among them.")
    failed = serializers.IntegerField()
    total = serializers.IntegerField()
    current = serializers.CharField(allow_null=True)
    reason = serializers.CharField(allow_null=True, help_text="Why it stopped.")
    started_at = serializers.DateTimeField()
    last_seen_at = serializers.DateTimeField()
    expected_end_at = serializers.DateTimeField(allow_null=True)
    comparison = serializers.CharField(allow_null=True, help_text="Its permalink, once finished.")


class PlanPartSerializer(serializers.Serializer):
    title = serializers.CharField(max_length=500)
    text = _text(10_000)


class ProgressSerializer(serializers.Serializer):
    """Other fields are ignored, so that a later agent can report to this server."""

    id = serializers.CharField(max_length=100, help_text="The same in all its reports.")
    process = serializers.CharField(max_length=32, help_text="New at each start of the agent.")
    sequence = _count(help_text="Rises with each report of a process.")
    name = serializers.CharField(max_length=2000)
    is_named = serializers.BooleanField(default=True, help_text="Its runs' experiment is `name`.")
    batches = serializers.ListField(
        child=serializers.CharField(max_length=2000), max_length=100, default=list
    )
    host = _text(2000)
    state = serializers.ChoiceField([one for one in _STATES if one != Experiment.State.SILENT])
    done = _count(default=0)
    failed = _count(default=0)
    total = _count(default=0)
    current = _text(2000)
    reason = _text(2000)
    has_unsent_runs = serializers.BooleanField(default=False)
    started_at = serializers.DateTimeField(required=False)
    seconds_left = _count(allow_null=True, default=None)
    interval_s = serializers.FloatField(min_value=0.1, max_value=_YEAR_S, default=30)
    reboot_timeout_s = _count(default=1800)
    plan = serializers.ListField(child=PlanPartSerializer(), max_length=200, required=False)
    question = serializers.DictField(required=False, help_text="A comparison's spec; with `plan`.")
    comparison = _text(20)

    def validate_question(self, question: dict[str, Any]) -> dict[str, Any]:
        if question:
            read_spec(question)
        return question


#: Making a serializer copies its fields, which takes longer than storing a report.
_PROGRESS = ProgressSerializer()
_RECEIPT = inline_serializer(
    "ProgressReceipt",
    {
        "url": serializers.CharField(allow_null=True, help_text="Not for a routine report."),
        "needs_plan": serializers.BooleanField(),
    },
)


class Experiments(base.ProjectView):
    @operation("list_experiments", {200: base.page_of_schema(ExperimentSerializer)}, base.PAGING)
    def get(self, request: Request, project: Project) -> Response:
        """The project's experiments, newest first."""
        limit, cursor = base.paging(request, 100, 1000)
        rows, following = listing.page_of(project, limit, cursor or 0)
        return self.page([listing.api_document(row, self.site) for row in rows], following)

    @operation("report_progress", {200: _RECEIPT}, body=ProgressSerializer, right=Right.UPLOAD)
    def post(self, request: Request, project: Project) -> Response:
        """An agent says how far it has got. The reply holds no result and no command."""
        report = _PROGRESS.run_validation(json_body(request) or {})
        found = progress.record(project, report, self.site)
        url = self.site + found.get_absolute_url() if found else None
        return Response({"url": url, "needs_plan": bool(found and not found.plan)})
