"""What all pages share: a project's tabs, the site's address, and one state of the database."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from runs.access.rights import Right, Visitor, rights_of
from runs.models import Project
from runs.models.snapshot import snapshot

_SECTIONS = (
    ("Overview", "", Right.READ),
    ("Compare", "compare/", Right.READ),
    ("History", "history/", Right.READ),
    ("Alerts", "alerts/", Right.READ),
    ("Experiments", "experiments/", Right.READ),
    ("Runs", "runs/", Right.READ),
    ("Hosts", "hosts/", Right.READ),
    ("Import", "import/", Right.UPLOAD),
    ("Settings", "settings/", Right.OWN),
)
# Pages whose short addresses lie outside their project's.
_SECTION_OF = {"/a/": "alerts/", "/c/": "compare/", "/r/": "runs/", "/u/": "runs/"}
_ALIASES = {
    "watches/": "alerts/",
    "uploads/": "runs/",
    "changes/": "runs/",
    "comparisons/": "compare/",
}


@dataclass(frozen=True, slots=True)
class Tab:
    name: str
    url: str
    is_current: bool


def tabs_of(request: HttpRequest, project: Project) -> list[Tab]:
    """Empty for a stranger who holds the link to one comparison of a private project."""
    rights = rights_of(Visitor.of(request), project)
    home = project.get_absolute_url()
    current = _SECTION_OF.get(request.path[:3])
    if current is None:
        current = "".join(request.path.removeprefix(home).partition("/")[:2])
        current = _ALIASES.get(current, current)
    return [
        Tab(name, home + path, path == current)
        for name, path, right in _SECTIONS
        if right in rights
    ]


def site_url(request: HttpRequest) -> str:
    """The address for commands and links that are copied elsewhere, without a final slash."""
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def in_snapshot(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Gives a view that writes nothing one state of the database for its counts and rows."""

    @wraps(view)
    def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
        # Finding out who is asking may write: it ends a session whose password has changed.
        Visitor.of(request)
        with snapshot():
            return view(request, **arguments)

    return wrapped
