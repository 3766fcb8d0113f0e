"""The site's routes, and the views outside the API that are for machines."""

from functools import cache

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_safe

from benchdash import __version__, monitoring
from benchdash.readiness import Readiness
from runs.models import Project


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """200 once uploads can be taken, which needs the database and nothing else."""
    try:
        Project.objects.exists()
    except Error:
        return JsonResponse({"status": "unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    """200 if every part works. The body says which does not."""
    state = Readiness.now()
    report = {"status": state.status, **state.parts(), "pending": state.pending}
    return JsonResponse(
        {**report, "workers": state.workers, "version": __version__},
        status=200 if state.status == "ok" else 503,
    )


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    text = monitoring.exposition(Readiness.now())
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")


@cache
def _agent_archive() -> bytes:
    from benchdash_agent.bundle import build

    return build()


@require_safe
def agent(request: HttpRequest) -> HttpResponse:
    return HttpResponse(
        _agent_archive(),
        content_type="application/zip",
        headers={"Content-Disposition": 'attachment; filename="agent.pyz"'},
    )


urlpatterns = [
    path("healthz", health, name="health"),
    path("readyz", ready, name="ready"),
    path("metrics", metrics, name="metrics"),
    path("agent.pyz", agent, name="agent"),
    path("api/v1/", include("runs.api.urls")),
    path("", include("runs.web.urls")),
]

handler400 = "runs.web.errors.bad_request"
handler403 = "runs.web.errors.forbidden"
handler404 = "runs.web.errors.not_found"
handler500 = "runs.web.errors.server_error"
