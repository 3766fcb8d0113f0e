"""A host's noise."""

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api import base
from runs.api.base import operation
from runs.api.schema import component
from runs.history.host_noise import HostNoise, noise_of_host
from runs.models import Project
from runs.problems import Refusal


class NoiseOfHost(base.ProjectView):
    @operation(
        "get_host_noise",
        {200: component("HostNoise", HostNoise)},
        [
            OpenApiParameter("host", str, required=True, description="Its name."),
            OpenApiParameter("metric", str, description="By default, each run's main metric."),
        ],
    )
    def get(self, request: Request, project: Project) -> Response:
        """A host's noise by case and over time, and the smallest change that runs can show."""
        if not (host := request.query_params.get("host")):
            raise Refusal("invalid", "Name the host: host=NAME.")
        return Response(noise_of_host(project, host, request.query_params.get("metric")))
