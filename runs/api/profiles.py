"""Profiles: those attached to a run, and the difference between the two sides of a cell."""

from datetime import datetime
from typing import TypedDict

from django.conf import settings
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from runs.access.rights import Right
from runs.api.base import ComparisonView, RunView, operation
from runs.api.body import upload_parts
from runs.api.schema import component
from runs.compare.evidence import finished_document
from runs.compare.profiles import profiles_for
from runs.ingest import profiles
from runs.models import Comparison, Profile, Run
from runs.problems import NotFound
from runs.profiles.difference import Difference
from runs.profiles.reading import too_large


class _Attached(TypedDict):
    id: str
    stack_count: int
    cpu_s: float | None
    duration_s: float | None
    sender: str
    received_at: datetime


class _AttachedList(TypedDict):
    results: list[_Attached]


_ATTACHED = component("Profile", _Attached)


class RunProfiles(RunView):
    @operation("list_profiles", {200: component("Profiles", _AttachedList)})
    def get(self, request: Request, run: Run) -> Response:
        """The profiles that were attached to the run."""
        return Response({"results": list(map(_document, profiles.attached_to(run)))})

    @operation(
        "attach_profile",
        {200: _ATTACHED, 201: _ATTACHED},
        [OpenApiParameter(name, float, description=text) for name, text in profiles.TIMING.items()],
        body={"application/octet-stream": OpenApiTypes.BINARY},
        right=Right.UPLOAD,
    )
    def post(self, request: Request, run: Run) -> Response:
        """Attaches folded stacks or the output of `perf script`: 200 if the run had them."""
        limits = settings.LIMITS
        parts, _ = upload_parts(request._request, limits.profile_bytes, too_large(limits))
        by = self.visitor.name
        profile, is_new = profiles.attach(run, parts["file"], request.query_params, by)
        return Response(_document(profile), 201 if is_new else 200)


class OneProfile(RunView):
    @operation("remove_profile", {204: None}, right=Right.EDIT)
    def delete(self, request: Request, run: Run, profile: str) -> Response:
        """Removes an attached profile. Saved comparisons keep what they showed."""
        profiles.remove(run, profile, self.visitor.name)
        return Response(status=204)


class CellDifference(ComparisonView):
    @operation(
        "get_cell_profile",
        {200: component("ProfileDifference", Difference)},
        [OpenApiParameter("index", int, "path", description="Its place in `cells`, from 0.")],
    )
    def get(self, request: Request, comparison: Comparison, index: int) -> Response:
        """Functions by their own time, largest change first, and the tree of their callers."""
        finished_document(comparison)
        if not (found := next(profiles_for(self.visitor, comparison, index), None)):
            raise NotFound("profile on both sides of this cell")
        return Response(found["difference"])


def _document(profile: Profile) -> _Attached:
    return {
        "id": profile.public_id,
        "stack_count": profile.stack_count,
        "cpu_s": profile.cpu_s,
        "duration_s": profile.duration_s,
        "sender": profile.sender,
        "received_at": profile.received_at,
    }
