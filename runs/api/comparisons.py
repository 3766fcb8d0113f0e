"""Comparisons: starting, listing, reading, describing and deleting them."""

from datetime import datetime
from typing import Any, Literal, TypedDict

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right, Visitor, require, rights_of
from runs.analysis.document import Document, SpecDocument
from runs.api.base import (
    PAGING,
    ComparisonView,
    ProjectView,
    operation,
    paging,
    site_url,
    validated,
)
from runs.api.body import json_body
from runs.api.schema import component
from runs.compare import lifecycle
from runs.compare.evidence import FrozenRun, frozen_runs_of
from runs.compare.spec import read_spec
from runs.models import Comparison, Project
from runs.rate_limits import admit_comparison


class _ComparisonHeading(TypedDict):
    id: str
    url: str
    project: str | None
    status: Literal["pending", "done", "failed"]
    error: dict[str, Any] | None
    created_at: datetime
    title: str
    shared: bool
    shares_profiles: bool
    listed: bool
    pinned: bool


class _ListedComparison(_ComparisonHeading):
    finding: str


class _WholeComparison(_ComparisonHeading, Document):
    """Until it is done, `cells`, `summaries` and `warnings` are empty and later keys absent."""

    notes: str
    outdated: bool


class _ComparisonRequest(SpecDocument):
    """Only `by` is required. A title, notes or a place in the list need the right to edit."""

    title: str
    notes: str
    listed: bool


class _ComparisonPage(TypedDict):
    next: str | None
    results: list[_ListedComparison]


class _FrozenRunPage(TypedDict):
    next: str | None
    results: list[FrozenRun]


class ComparisonDescriptionSerializer(serializers.Serializer):
    title = serializers.CharField(max_length=200, allow_blank=True, required=False)
    notes = serializers.CharField(max_length=100_000, allow_blank=True, required=False)
    shared = serializers.BooleanField(required=False)
    shares_profiles = serializers.BooleanField(
        required=False, help_text="Whether a shared link shows the profiles too."
    )
    listed = serializers.BooleanField(required=False, help_text="Show it in the project's lists.")
    pinned = serializers.BooleanField(
        required=False, help_text="The one pinned last is shown on the home page and the overview."
    )


_ALWAYS = ("notes", "outdated", "method_version", "spec", "cells", "summaries", "warnings")
_COMPARISON = component(
    "Comparison", _WholeComparison, [*_ListedComparison.__annotations__, *_ALWAYS]
)
_STARTED = {201: _COMPARISON, 202: _COMPARISON}


class Comparisons(ProjectView):
    @operation("list_comparisons", {200: component("ComparisonPage", _ComparisonPage)}, PAGING)
    def get(self, request: Request, project: Project) -> Response:
        """The project's listed comparisons, newest first."""
        return self.newest(lifecycle.listed_comparisons(project), lifecycle.heading_of)

    @operation("compare", _STARTED, body=component("ComparisonSpec", _ComparisonRequest, ["by"]))
    def post(self, request: Request, project: Project) -> Response:
        """Starts a comparison: 201 with the result if it takes under a second, else 202."""
        body, words = json_body(request), {}
        if isinstance(body, dict):
            words = {name: text for name in ("title", "notes") if (text := body.pop(name, None))}
            words |= {"listed": body.pop("listed")} if "listed" in body else {}
        if any(words.values()):
            require(self.visitor, project, Right.EDIT)
        description = ComparisonDescriptionSerializer(data=words)
        description.is_valid(raise_exception=True)
        words = {
            "listed": Right.EDIT in rights_of(self.visitor, project),
            **description.validated_data,
        }
        spec = read_spec(body)
        admit_comparison(request)
        comparison = lifecycle.create(project, spec, user=self.visitor.user, **words)
        return _started(request, comparison)


class OneComparison(ComparisonView):
    @operation("get_comparison", {200: _COMPARISON})
    def get(self, request: Request, comparison: Comparison) -> Response:
        """The comparison. Its figures never change."""
        return Response(_document(request, comparison))

    @operation(
        "edit_comparison",
        {200: _COMPARISON},
        body=ComparisonDescriptionSerializer,
        right=Right.EDIT,
        query_first=True,
    )
    def patch(self, request: Request, comparison: Comparison) -> Response:
        """Sets its title and notes (Markdown), and whether it is listed, pinned or shared."""
        lifecycle.describe(comparison, **validated(request, ComparisonDescriptionSerializer))
        return Response(_document(request, comparison))

    @operation("delete_comparison", {204: None}, right=Right.OWN, query_first=True)
    def delete(self, request: Request, comparison: Comparison) -> Response:
        """Deletes it for good. Its link then answers 410."""
        lifecycle.delete(comparison)
        return Response(status=204)


class ComparisonRuns(ComparisonView):
    @operation("list_comparison_runs", {200: component("FrozenRunPage", _FrozenRunPage)}, PAGING)
    def get(self, request: Request, comparison: Comparison) -> Response:
        """The runs in its grid, as they were when it was made."""
        limit, start = paging(request, 1000, 10_000)
        frozen, end = frozen_runs_of(comparison), (start or 0) + limit
        results = frozen.runs(slice(start, end))
        return self.page(results, end if end < frozen.count else None)


class Refresh(ComparisonView):
    @operation("refresh_comparison", _STARTED, body=None, query_first=True)
    def post(self, request: Request, comparison: Comparison) -> Response:
        """Asks the same question of today's runs. The answer is a new comparison."""
        require(self.visitor, comparison.project, Right.READ)
        may_edit = Right.EDIT in rights_of(self.visitor, comparison.project)
        admit_comparison(request)
        fresh = lifecycle.refresh(
            comparison, user=self.visitor.user, with_title=may_edit, listed=may_edit
        )
        return _started(request, fresh)


def _document(request: Request, comparison: Comparison) -> dict[str, Any]:
    document = lifecycle.api_document(comparison, site_url(request))
    if Right.READ not in rights_of(Visitor.of(request), comparison.project):
        document["project"] = None
    return document


def _started(request: Request, comparison: Comparison) -> Response:
    status = 202 if comparison.status == Comparison.Status.PENDING else 201
    location = f"{site_url(request)}/api/v1/comparisons/{comparison.public_id}/"
    return Response(_document(request, comparison), status, headers={"Location": location})
