"""The API's description, as OpenAPI and as a page. Some of its components are made from the
TypedDicts that the code itself builds.
"""

from collections.abc import Collection
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import append_meta, get_doc, resolve_type_hint
from rest_framework import serializers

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


class _Described(serializers.Serializer):
    """It only carries a type: nothing is serialised with it."""

    component: str
    hint: Any
    always: Collection[str]


class _DescribedExtension(OpenApiSerializerExtension):
    target_class = _Described
    match_subclasses = True

    def get_name(self, auto_schema: Any, direction: Any) -> str:
        return self.target.component

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        hint = self.target.hint
        properties = {
            name: _schema_of(field, auto_schema) for name, field in get_type_hints(hint).items()
        }
        schema = {"type": "object", "description": get_doc(hint), "properties": properties}
        schema["required"] = sorted(self.target.always)
        return {key: value for key, value in schema.items() if value}


def component(name: str, hint: Any, required: Collection[str] | None = None) -> Any:
    """What `extend_schema` takes in place of a serializer."""
    always = hint.__required_keys__ if required is None else required
    return type(name, (_Described,), {"component": name, "hint": hint, "always": always})


@cache
def _part(hint: Any) -> Any:
    return component(hint.__name__.lstrip("_"), hint)


def _schema_of(hint: Any, auto_schema: Any) -> dict[str, Any]:
    """As drf-spectacular would have it, but each TypedDict inside is a component with a name."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        return auto_schema.resolve_serializer(_part(hint), "response").ref
    if origin is list:
        return {"type": "array", "items": _schema_of(arguments[0], auto_schema)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema_of(arguments[1], auto_schema)}
    if origin in (Union, UnionType):
        choices = [_schema_of(one, auto_schema) for one in arguments if one is not NoneType]
        if NoneType in arguments:
            # OpenAPI 3.0 lets only a schema with a type be null, and an enum must list it.
            choices[0] = append_meta(choices[0], {"nullable": True})
            if "enum" in choices[0]:
                choices[0]["enum"] = [*choices[0]["enum"], None]
        return choices[0] if len(choices) == 1 else {"oneOf": choices}
    return {} if hint is Any else resolve_type_hint(hint)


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
