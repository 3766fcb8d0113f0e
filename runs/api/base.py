"""What the API's views share: their checks, strict input, paging, and errors as JSON with a
`code` and a `message`.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, ClassVar

from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.urls import resolve
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.fields import empty
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from runs.access.rights import Right, Visitor, comparison_for, project_for, run_for, upload_for
from runs.api.body import json_body
from runs.catalog.paging import newest_before
from runs.problems import Refusal, did_you_mean

FILTER = OpenApiParameter(
    "filter",
    {"type": "array", "items": {"type": "string"}},
    explode=True,
    description="`pti=on`, `pti!=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`, `malloc=`. "
    "Repeat it for each; all must hold.",
)
PAGING = [
    OpenApiParameter("limit", {"type": "integer", "minimum": 1}, description="Results a page."),
    OpenApiParameter("cursor", {"type": "integer", "minimum": 0}, description="From `next`."),
]


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()


class WarningSerializer(ErrorSerializer):
    """It may have further keys, which depend on its code."""


ERRORS: dict[Any, Any] = {"4XX": ErrorSerializer, 503: ErrorSerializer}


class ResourceView(APIView):
    """A view of the object that its route names. Its methods are marked with `operation`."""

    #: Returns the object of that name, or refuses a visitor who lacks the right.
    find: ClassVar[Callable[[Visitor, str, Right], Any]]

    @property
    def visitor(self) -> Visitor:
        return Visitor.of(self.request)

    @property
    def site(self) -> str:
        return site_url(self.request)

    def page(self, results: list[Any], cursor: int | None) -> Response:
        query = self.request.query_params.copy()
        query["cursor"] = str(cursor)
        following = f"{self.site}{self.request.path}?{query.urlencode()}"
        return Response({"next": None if cursor is None else following, "results": results})

    def newest(self, rows: QuerySet[Any], document: Callable[[Any, str], Any]) -> Response:
        """A page of rows, newest first, each as `document(row, site)` gives it."""
        page, cursor = newest_before(rows, *paging(self.request, 100, 1000))
        return self.page([document(row, self.site) for row in page], cursor)


class ProjectView(ResourceView):
    find = project_for


class UploadView(ResourceView):
    find = upload_for


class RunView(ResourceView):
    find = run_for


class ComparisonView(ResourceView):
    find = comparison_for


def operation(
    name: str,
    responses: Mapping[Any, Any],
    parameters: Sequence[OpenApiParameter] = (),
    *,
    body: Any = empty,
    right: Right = Right.READ,
    query_first: bool = False,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Describes a method in the schema, and makes its checks. It gets the object, not its name.

    The visitor must have `right`, and the query may hold only `parameters`. Where both are at
    fault the reply is about the object, unless `query_first` is set.
    """
    in_query = [one for one in parameters if one.location == OpenApiParameter.QUERY]
    known = [one.name for one in in_query]

    def decorate(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def checked(view: ResourceView, request: Request, **route: Any) -> Any:
            if query_first:
                check_query(request, *known)
                for parameter in in_query:
                    if parameter.type is bool:
                        flag(request, parameter.name)
            key = route.pop("project" if "project" in route else "id")
            found = type(view).find(view.visitor, key, right)
            check_query(request, *known)
            return method(view, request, found, **route)

        replies = {**responses, **ERRORS}
        return extend_schema(name, parameters, request=body, responses=replies)(checked)

    return decorate


def site_url(request: Any) -> str:
    """The address of the site, without a closing slash, for building absolute links."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def refuse_unknown(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            remedy = did_you_mean(name, known) if known else "It takes none."
            raise Refusal(f"unknown-{kind}", f"There is no {kind} {name[:100]!r} here. {remedy}")


def check_query(request: Request, *known: str) -> None:
    """Refuses a mistyped query parameter, since ignoring it would give an unfiltered answer."""
    for name, value in request.query_params.items():
        if name not in known and "filter" in known and not _is_near(name, known):
            raise Refusal(
                "unknown-parameter",
                f"There is no parameter {name[:100]!r} here. "
                f"To select runs, write filter={name[:100]}={str(value)[:100]}.",
            )
    refuse_unknown(request.query_params, known, "parameter")


def whole_number(request: Request, name: str, low: int, high: int) -> int | None:
    text = request.query_params.get(name)
    if text is None:
        return None
    if not (text.isascii() and text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
        raise Refusal("invalid", f"{name} must be a whole number from {low} to {high}.")
    return int(text)


def flag(request: Request, name: str) -> bool:
    text = request.query_params.get(name, "0").lower()
    if text not in ("", "1", "true", "yes", "0", "false", "no"):
        raise Refusal("invalid", f"{name} must be 1 or 0.")
    return text in ("", "1", "true", "yes")


def validated(request: Request, serializer_class: type[serializers.Serializer]) -> dict[str, Any]:
    """The request's JSON object, with no field that the serializer does not take."""
    body = json_body(request)
    if not isinstance(body, Mapping):
        raise Refusal("invalid", "The request's body must be a JSON object.")
    serializer = serializer_class(data=body)
    writable = [name for name, field in serializer.fields.items() if not field.read_only]
    refuse_unknown(body, writable, "field")
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def _is_near(name: str, known: Collection[str]) -> bool:
    return did_you_mean(name, known).startswith("Did you mean")


def paging(request: Request, default: int, most: int) -> tuple[int, int | None]:
    """The `limit` and the `cursor` of a request for a list."""
    limit = whole_number(request, "limit", 1, 2**31) or default
    return min(limit, most), whole_number(request, "cursor", 0, 2**62)


def page_of_schema(item: type[serializers.Serializer]) -> serializers.Serializer:
    name = item.__name__.removesuffix("Serializer") + "Page"
    fields = {"next": serializers.CharField(allow_null=True), "results": item(many=True)}
    return inline_serializer(name, fields)


def error_response(error: Exception, context: Any) -> Response | None:
    """What is left is raised, and `benchdash.middleware` answers it: a 503 for an outage."""
    if isinstance(error, Refusal):
        headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
        if "retry_after" in error.details:
            headers["Retry-After"] = str(error.details["retry_after"])
        return Response(error.as_json(), error.status, headers=headers)
    if isinstance(error, exceptions.ValidationError):
        return Response({"code": "invalid", "message": _sentences(error.detail)}, 400)
    if isinstance(error, exceptions.APIException):
        code = error.default_code.replace("_", "-")
        return Response({"code": code, "message": str(error.detail)}, error.status_code)
    if isinstance(error, SuspiciousOperation):
        return Response({"code": "bad-request", "message": str(error)}, 400)
    return None


@csrf_exempt
def no_such_route(request: HttpRequest, route: str) -> HttpResponse:
    if resolve(request.path_info + "/").func is not no_such_route:
        # 308, so that a POST stays a POST.
        address = request.get_full_path(force_append_slash=True)
        message = f"This route ends in a slash: {request.path}/"
        return HttpResponsePermanentRedirect(
            address, True, JsonResponse({"code": "moved", "message": message}).content,
            content_type="application/json",
        )  # fmt: skip
    message = "The API has no such route. /api/v1/docs/ lists those it has."
    return JsonResponse({"code": "not-found", "message": message}, status=404)


def _sentences(detail: Any, place: str = "") -> str:
    if isinstance(detail, dict):
        return " ".join(
            _sentences(item, place if key == "non_field_errors" else f"{place}{key}: ")
            for key, item in detail.items()
        )
    if isinstance(detail, list):
        return " ".join(_sentences(item, place) for item in detail)
    return f"{place}{detail}"
