from datetime import datetime
from typing import Any, Literal, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Right, Visitor, comparison_for, project_for, require, rights_of
from runs.analysis.document import Document, SpecDocument
from runs.analysis.spec import Spec
from runs.api.base import (
    ERRORS,
    PAGING,
    check_query,
    newest_rows,
    page_document,
    paging,
    site_url,
    validated,
)
from runs.api.json import json_body
from runs.api.typed import component
from runs.compare import lifecycle
from runs.compare.evidence import frozen_runs_of
from runs.compare.frozen import FrozenRun
from runs.models import Comparison
from runs.rate_limits import admit_comparison


class _Heading(TypedDict):
    id: str
    url: str
    project: str | None
    status: Literal["pending", "done", "failed"]
    error: dict[str, Any] | None
    created_at: datetime
    title: str
    shared: bool
    listed: bool
    pinned: bool


class _ListedComparison(_Heading):
    finding: str


class _Whole(_Heading, Document):
    """Until it is done, `cells`, `summaries` and `warnings` are empty and later keys absent."""

    notes: str
    outdated: bool


class _Asked(SpecDocument):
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
    listed = serializers.BooleanField(required=False, help_text="Show it in the project's lists.")
    pinned = serializers.BooleanField(
        required=False, help_text="The one pinned last is shown on the home page and the overview."
    )


_ALWAYS = ("notes", "outdated", "method_version", "spec", "cells", "summaries", "warnings")
_COMPARISON = component("Comparison", _Whole, [*_ListedComparison.__annotations__, *_ALWAYS])
_STARTED = {201: _COMPARISON, 202: _COMPARISON, **ERRORS}


class Comparisons(APIView):
    @extend_schema(
        operation_id="list_comparisons",
        parameters=PAGING,
        responses={200: component("ComparisonPage", _ComparisonPage), **ERRORS},
    )
    def get(self, request: Request, project: str) -> Response:
        """The project's listed comparisons, newest first."""
        found = lifecycle.listed_comparisons(project_for(Visitor.of(request), project))
        check_query(request, "limit", "cursor")
        page, cursor = newest_rows(request, found)
        results = [lifecycle.heading_of(one, site_url(request)) for one in page]
        return Response(page_document(request, results, cursor))

    @extend_schema(
        operation_id="compare",
        request=component("ComparisonSpec", _Asked, ["by"]),
        responses=_STARTED,
    )
    def post(self, request: Request, project: str) -> Response:
        """Starts a comparison: 201 with the result if it takes under a second, else 202."""
        visitor = Visitor.of(request)
        found = project_for(visitor, project)
        check_query(request)
        body, words = json_body(request), {}
        if isinstance(body, dict):
            words = {name: text for name in ("title", "notes") if (text := body.pop(name, None))}
            words |= {"listed": body.pop("listed")} if "listed" in body else {}
        if any(words.values()):
            require(visitor, found, Right.EDIT)
        description = ComparisonDescriptionSerializer(data=words)
        description.is_valid(raise_exception=True)
        words = {"listed": Right.EDIT in rights_of(visitor, found), **description.validated_data}
        spec = Spec.from_json(body)
        admit_comparison(request)
        comparison = lifecycle.create(found, spec, user=visitor.user, **words)
        return _started(request, comparison)


class OneComparison(APIView):
    @extend_schema(operation_id="get_comparison", responses={200: _COMPARISON, **ERRORS})
    def get(self, request: Request, id: str) -> Response:
        """The comparison. Its figures never change."""
        comparison = comparison_for(Visitor.of(request), id)
        check_query(request)
        return Response(_document(request, comparison))

    @extend_schema(
        operation_id="edit_comparison",
        request=ComparisonDescriptionSerializer,
        responses={200: _COMPARISON, **ERRORS},
    )
    def patch(self, request: Request, id: str) -> Response:
        """Sets its title and notes (Markdown), and whether it is listed, pinned or shared."""
        check_query(request)
        comparison = comparison_for(Visitor.of(request), id, Right.EDIT)
        lifecycle.describe(comparison, **validated(request, ComparisonDescriptionSerializer))
        return Response(_document(request, comparison))

    @extend_schema(operation_id="delete_comparison", responses={204: None, **ERRORS})
    def delete(self, request: Request, id: str) -> Response:
        """Deletes it for good. Its link then answers 410."""
        check_query(request)
        lifecycle.delete(comparison_for(Visitor.of(request), id, Right.OWN))
        return Response(status=204)


class FrozenRuns(APIView):
    @extend_schema(
        operation_id="list_comparison_runs",
        parameters=PAGING,
        responses={200: component("FrozenRunPage", _FrozenRunPage), **ERRORS},
    )
    def get(self, request: Request, id: str) -> Response:
        """The runs in its grid, as they were when it was made."""
        comparison = comparison_for(Visitor.of(request), id)
        check_query(request, "limit", "cursor")
        limit, start = paging(request, 1000, 10_000)
        frozen, end = frozen_runs_of(comparison), (start or 0) + limit
        results = frozen.runs(slice(start, end))
        return Response(page_document(request, results, end if end < frozen.count else None))


class Refresh(APIView):
    @extend_schema(operation_id="refresh_comparison", request=None, responses=_STARTED)
    def post(self, request: Request, id: str) -> Response:
        """Asks the same question of today's runs. The answer is a new comparison."""
        check_query(request)
        visitor = Visitor.of(request)
        comparison = comparison_for(visitor, id)
        require(visitor, comparison.project, Right.READ)
        may_edit = Right.EDIT in rights_of(visitor, comparison.project)
        admit_comparison(request)
        fresh = lifecycle.refresh(
            comparison, user=visitor.user, with_title=may_edit, listed=may_edit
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
