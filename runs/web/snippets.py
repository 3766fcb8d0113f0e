"""What a page shows, as Python and as curl. Every value is quoted, so none can act as code."""

import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

from runs.models import Project
from runs.web.addresses import with_query
from runs.web.frame import site_url

_WIDTH = 88


@dataclass(frozen=True, slots=True)
class Snippets:
    """What `parts/snippets.html` shows."""

    python: str
    curl: str


def snippets_for(
    request: HttpRequest,
    project: Project | None,
    call: str,
    path: str,
    query: Iterable[tuple[str, str]] = (),
    body: Mapping[str, Any] | None = None,
) -> Snippets:
    """`call` comes from `python_call`, and `path` lies under /api/v1/. A `body` makes a POST.

    Without a `project`, nothing of one is named and no token is sent, as a shared link needs.
    """
    site = site_url(request)
    is_private = bool(project and not project.is_public)
    client = f"Client({site!r}, project={project.slug!r})" if project else f"Client({site!r})"
    if is_private:
        client += "  # reads BENCHDASH_TOKEN"
    words = ["curl -sS"]
    if is_private:
        words.append('-H "Authorization: Bearer $BENCHDASH_TOKEN"')
    if body is not None:
        words += ["-H 'Content-Type: application/json'", f"-d {shlex.quote(json.dumps(body))}"]
    words.append(shlex.quote(with_query(f"{site}/api/v1/{path}", query)))
    on_one_line = " ".join(words)
    return Snippets(
        f"from benchdash_client import Client\n\nclient = {client}\n{call}",
        on_one_line if len(on_one_line) <= _WIDTH else " \\\n  ".join(words),
    )


def python_call(result: str, method: str, /, *arguments: object, **keywords: object) -> str:
    """`result = client.method(...)`, for arguments made of text, numbers, lists and dicts."""
    written = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
    start = f"{result} = client.{method}("
    if len(line := f"{start}{', '.join(written)})") <= _WIDTH:
        return line
    return "\n".join([start, *(f"    {argument}," for argument in written), ")"])
