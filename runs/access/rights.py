"""Who may do what. Every view gets its project, run, upload or comparison from here."""

import re
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, Q, QuerySet

from runs.models import Comparison, Membership, Project, Role, Run, Scope, Token, Upload, User, sql
from runs.problems import Forbidden, Gone, NotAuthenticated, NotFound, Renamed

_NAME = re.compile(r"[A-Za-z0-9._-]{1,64}")
_RUN_ID = re.compile(r"[0-9a-f]{24}")
M = TypeVar("M", bound=Model)


class Right(Flag):
    #: See results, and start comparisons.
    READ = auto()
    UPLOAD = auto()
    #: Curate runs; title and share comparisons.
    EDIT = auto()
    #: Change the project itself; delete permalinks.
    OWN = auto()


_NONE = Right(0)
_ALL = ~_NONE
_BY_ROLE: dict[str | None, Right] = {
    None: _NONE,
    Role.VIEWER: Right.READ,
    Role.EDITOR: Right.READ | Right.UPLOAD | Right.EDIT,
    Role.OWNER: _ALL,
}
_BY_SCOPE: dict[str, Right] = {Scope.READ: Right.READ, Scope.UPLOAD: Right.UPLOAD, Scope.FULL: _ALL}
_NEEDS = {
    Right.READ: "a member of the project, or a token with the scope read or full",
    Right.UPLOAD: "an editor of the project, or a token with the scope upload or full",
    Right.EDIT: "an editor of the project, or a token with the scope full",
    Right.OWN: "an owner of the project, or a token with the scope full",
}


@dataclass(frozen=True, slots=True)
class Visitor:
    """A person who signed in, a program with a token, or neither. A personal token has both."""

    user: User | None = None
    token: Token | None = None
    #: Whether a project's former name leads to a redirect. Forms and programs are just served.
    is_browsing: bool = field(default=False, compare=False)
    #: The roles read so far, by user and project, so that a request reads each only once.
    roles: dict[tuple[int, int], str | None] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, request: Any) -> "Visitor":
        """The visitor behind a request of Django or of the REST framework."""
        request.known_roles = roles = getattr(request, "known_roles", {})
        if isinstance(token := getattr(request, "auth", None), Token):
            return cls(token.user, token, roles=roles)
        is_browsing = request.method in ("GET", "HEAD") and request.path.startswith("/p/")
        user = request.user if request.user.is_authenticated else None
        return cls(user, None, is_browsing, roles)

    @property
    def is_anonymous(self) -> bool:
        return not (self.user or self.token)

    @property
    def name(self) -> str:
        if self.user:
            return self.user.get_username()
        return f"token {self.token.label}" if self.token else "anonymous"


def rights_of(visitor: Visitor, project: Project) -> Right:
    return _granted(visitor, project) | (Right.READ if project.is_public else _NONE)


def require(visitor: Visitor, project: Project, right: Right, what: str = "project") -> None:
    """Refuses unless the visitor has `right`, or one of them where it joins several."""
    rights = rights_of(visitor, project)
    if not rights:
        raise NotFound(what)
    if not rights & right:
        message = f"This needs {_NEEDS[next(iter(right))]}."
        if visitor.user and visitor.token:
            message += " A personal token needs both the role and the scope."
        if visitor.is_anonymous:
            raise NotAuthenticated("not-authenticated", message)
        raise Forbidden("forbidden", message)


def visible_projects(visitor: Visitor) -> QuerySet[Project]:
    visible = Q(is_public=True)
    if visitor.token and Right.READ not in _BY_SCOPE[visitor.token.scope]:
        return Project.objects.filter(visible)
    if visitor.user and visitor.user.is_superuser:
        return Project.objects.all()
    if visitor.user:
        visible |= Q(pk__in=visitor.user.memberships.values("project"))
    elif visitor.token:
        visible |= Q(pk=visitor.token.project_id)
    return Project.objects.filter(visible)


def project_for(visitor: Visitor, slug: str, right: Right = Right.READ) -> Project:
    own = visitor.token.project if visitor.token else None
    project = own if own and own.slug == slug else project_named(slug)
    if not project:
        raise NotFound("project")
    require(visitor, project, right)
    if project.slug != slug and visitor.is_browsing:
        raise Renamed(project.slug)
    return project


def project_named(slug: str) -> Project | None:
    """By its name or a former one, whoever asks."""
    if not _NAME.fullmatch(slug):
        return None
    named = f"SELECT {sql.columns_of(Project)} FROM runs_project WHERE slug = %s"
    if rows := sql.query(named, [slug]):
        return sql.instance_from(Project, iter(rows[0]))
    return Project.objects.filter(former_names__slug=slug).first()


def run_for(visitor: Visitor, public_id: str, right: Right = Right.READ) -> Run:
    if not _RUN_ID.fullmatch(public_id):
        raise NotFound("run")
    run = _with_project(Run.objects.all(), "run", key=bytes.fromhex(public_id))
    require(visitor, run.project, right, "run")
    return run


def upload_for(visitor: Visitor, public_id: str, right: Right = Right.READ) -> Upload:
    upload = _by_public_id(Upload.objects.all(), "upload", public_id)
    require(visitor, upload.project, right, "upload")
    return upload


def comparison_for(
    visitor: Visitor, public_id: str, right: Right = Right.READ, *, or_preview: bool = False
) -> Comparison:
    """Anyone may read a shared one. Check `rights_of` before showing more of its project."""
    is_valid = _NAME.fullmatch(public_id)
    comparison = Comparison.objects.find("public_id", public_id) if is_valid else None
    if not (comparison and (comparison.saved or or_preview)):
        raise NotFound("comparison")
    if not (comparison.shared and right == Right.READ):
        require(visitor, comparison.project, right, "comparison")
    if comparison.deleted_at:
        raise Gone("deleted", "An owner of the project deleted this comparison.")
    return comparison


def _granted(visitor: Visitor, project: Project) -> Right:
    scope = _BY_SCOPE[visitor.token.scope] if visitor.token else _ALL
    if not visitor.user:
        return scope if visitor.token and visitor.token.project_id == project.pk else _NONE
    if visitor.user.is_superuser:
        return scope
    key = (visitor.user.pk, project.pk)
    if key not in visitor.roles:
        membership = Membership.objects.filter(project=project, user=visitor.user)
        visitor.roles[key] = membership.values_list("role", flat=True).first()
    return scope & _BY_ROLE[visitor.roles[key]]


def _with_project(found: QuerySet[M], what: str, **lookup: Any) -> M:
    try:
        return found.select_related("project").get(**lookup)
    except ObjectDoesNotExist:
        raise NotFound(what) from None


def _by_public_id(found: QuerySet[M], what: str, public_id: str) -> M:
    if not _NAME.fullmatch(public_id):
        raise NotFound(what)
    return _with_project(found, what, public_id=public_id)
