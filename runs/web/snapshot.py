"""Pages whose counts, facets and rows all come from one state of the database."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

from runs.access.rights import Visitor
from runs.models.snapshot import snapshot


def in_snapshot(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view that writes nothing."""

    @wraps(view)
    def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
        # Finding out who is asking may write: it ends a session whose password has changed.
        Visitor.of(request)
        with snapshot():
            return view(request, **arguments)

    return wrapped
