"""The API's description: as OpenAPI, and as a page for people."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator

_INTRODUCTION = """\
Send a token as `Authorization: Bearer TOKEN`: a project's, from its settings, or a personal one, \
from the account page. \
A public project can be read without one. If you are signed in, "Try it out" acts as you. \
The examples change nothing as they stand, and each one's *Schema* lists the fields to add.

An error is JSON with a stable `code`, and a `message` that names the cause and the remedy. \
A name that is not known is a 400 that suggests the nearest one. \
In a list, `next` is the address of the next page, or null. Times are UTC."""
#: The first of these in a route's path files it under that heading.
_TAGS = {
    "/uploads/": "uploads",
    "/facts/": "uploads",
    "/comparisons/": "comparisons",
    "/history/": "history",
    "/runs/": "runs",
    "/dimensions/": "runs",
    "/changes/": "runs",
    "/hosts/": "hosts",
    "/": "projects",
}
_PATH_PARAMETERS = {
    "project": "The project's name.",
    "id": "The last part of the address of its page.",
}
#: The bodies that "Try it out" starts with, none of which changes what a project holds or shows.
#: Any other gets `{}`, as the page would otherwise invent one, with every switch set to true.
_EXAMPLES: dict[str, dict[str, Any]] = {
    "compare": {
        "by": ["pti"], "baseline": {"pti": "off"}, "filter": ["pti=on,off"], "listed": False,
    },
    "edit_runs": {"filter": ["host=db1"], "excluded": True, "reason": "Noisy", "dry_run": True},
    "delete_runs": {"filter": ["status=failed"], "dry_run": True},
    "rename_host": {"host": "", "name": ""},
}  # fmt: skip
_REPLIES = {
    "200": "OK.",
    "201": "Created.",
    "202": "Still pending. Ask at the address in `Location` until it is done.",
    "204": "Done.",
    "4XX": "Refused. The message says why.",
    "503": "The server is busy or cannot store anything. Try again after `Retry-After` seconds.",
}


@cache
def openapi_document() -> dict[str, Any]:
    return SchemaGenerator().get_schema(public=True)


def with_common_words(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """A hook of drf-spectacular: it adds what every view would otherwise have to repeat."""
    result["info"]["description"] = _INTRODUCTION
    result["tags"] = [{"name": tag} for tag in dict.fromkeys(_TAGS.values())]
    for path, operations in result["paths"].items():
        for operation in operations.values():
            operation["tags"] = [next(tag for part, tag in _TAGS.items() if part in path)]
            operation["summary"] = operation["operationId"].replace("_", " ").capitalize()
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "path" and parameter["name"] in _PATH_PARAMETERS:
                    parameter.setdefault("description", _PATH_PARAMETERS[parameter["name"]])
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                body.pop("examples", None)
                body["example"] = _EXAMPLES.get(operation["operationId"], {})
            for status, reply in operation["responses"].items():
                reply["description"] = _REPLIES.get(status, reply["description"])
    return result


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi_document())


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")
