from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Visitor, project_for
from runs.api.base import ERRORS, FILTER, check_query
from runs.api.typed import component
from runs.history.document import History
from runs.history.spec import PARAMETERS, HistorySpec
from runs.rate_limits import admit_comparison


class ProjectHistory(APIView):
    @extend_schema(
        operation_id="get_history",
        parameters=[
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
        ],
        responses={200: component("History", History), **ERRORS},
    )
    def get(self, request: Request, project: str) -> Response:
        """A metric over time or over an ordered dimension, with its change points."""
        # Imported here because ruptures takes a second, which no other request should pay.
        from runs.history.build import history_of

        found = project_for(Visitor.of(request), project)
        check_query(request, *PARAMETERS)
        spec = HistorySpec.from_query(request.query_params)
        admit_comparison(request)
        return Response(history_of(found, spec))
