"""What every request passes through. None of it makes a query or calls Redis."""

import gzip
import logging
import random
import re
import time
from collections.abc import Callable
from urllib.parse import quote

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import resolve
from django.utils.cache import patch_vary_headers
from whitenoise.middleware import WhiteNoiseFileResponse

from benchdash import monitoring
from benchdash.logs import request_id
from runs.outages import outage_behind
from runs.problems import LimitExceeded, RateLimited, Refusal
from runs.rate_limits import admit_request, client_address
from runs.web.errors import error_page

logger = logging.getLogger("benchdash.request")

_GIVEN_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
#: The bytes allowed for a form's fields other than files.
_FIELD_BYTES = 1 << 20
_PROBES = ("/healthz", "/readyz", "/metrics")


class _Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response


class RequestLogMiddleware(_Middleware):
    """Gives a request an id, logs it, and counts it in the metrics."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        identity = given if _GIVEN_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        request_id.set(identity)
        response = self.get_response(request)
        response["X-Request-ID"] = identity
        seconds, status, path = time.perf_counter() - started, response.status_code, request.path
        is_static = path.startswith("/static/")
        match = request.resolver_match
        route = f"/{match.route}" if match else "/static/" if is_static else "other"
        monitoring.count_request(request.method or "", route, status, seconds)
        if status >= 400 or not (is_static or path in _PROBES):
            # The query is left out: it holds labels, filters and the keys of sign-in links.
            logger.log(
                logging.WARNING if status >= 500 else logging.INFO,
                "%s %s %s %d %.0f ms",
                *(client_address(request), request.method, quote(path), status, seconds * 1000),
            )
        return response


class AvailabilityMiddleware(_Middleware):
    """Refuses requests over the rate or size limit, and answers an outage with a 503."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path_info in _PROBES:
            # Load balancers ask by address and without TLS, which later middleware would refuse.
            request.resolver_match = resolve(request.path_info)
            return request.resolver_match.func(request)
        try:
            admit_request(request)
        except RateLimited as refusal:
            return _retry_response(request, refusal)
        if _is_oversized_form(request):
            most = settings.LIMITS.upload_bytes
            over = LimitExceeded("upload_bytes", most, "The upload's size in bytes")
            return error_page(request, over.status, over.message, anonymous=True)
        response = self.get_response(request)
        if response.status_code == 500 and request.path.startswith("/api/"):
            message = f"The server failed. Its log has the cause, under {request_id.get()}."
            return JsonResponse({"code": "internal-error", "message": message}, status=500)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = outage_behind(error)
        return _retry_response(request, refusal) if refusal else None


class StaticGzipMiddleware(_Middleware):
    """Compresses each script and stylesheet once. WhiteNoise would need a build step for that."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        super().__init__(get_response)
        self._compressed: dict[tuple[str, str], bytes] = {}

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if not (
            isinstance(response, WhiteNoiseFileResponse) and request.path.endswith((".js", ".css"))
        ):
            return response
        patch_vary_headers(response, ["Accept-Encoding"])
        is_whole = request.method == "GET" and response.status_code == 200
        is_wanted = "gzip" in request.headers.get("Accept-Encoding", "")
        if is_whole and is_wanted and "Content-Encoding" not in response:
            key = (request.path, response["ETag"])
            if key not in self._compressed:
                self._compressed[key] = gzip.compress(response.getvalue(), 6)
            response.streaming_content = [self._compressed[key]]
            response["Content-Encoding"] = "gzip"
            response["Content-Length"] = len(self._compressed[key])
        return response


def _is_oversized_form(request: HttpRequest) -> bool:
    """Django would write all of it to disk before any view saw it. The API reads for itself."""
    length = request.META.get("CONTENT_LENGTH") or ""
    is_page = not request.path.startswith("/api/")
    return (
        is_page and length.isdecimal() and int(length) > settings.LIMITS.upload_bytes + _FIELD_BYTES
    )


def _retry_response(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse(refusal.as_json(), status=refusal.status)
    else:
        response = error_page(request, refusal.status, refusal.message, anonymous=True)
    response["Retry-After"] = str(refusal.details["retry_after"])
    return response
