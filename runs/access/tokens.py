"""Tokens of projects and of people: issued once, stored as digests, checked on every request."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from runs.models import Project, Token, User, sql
from runs.models.writes import without_waiting
from runs.problems import NotAuthenticated

#: A token's last use is recorded this coarsely, so that reading does not mean writing.
_LAST_USE_PRECISION = timedelta(minutes=1)
MAX_DAYS = 36_500


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue_token(
    holder: Project | User,
    scope: str,
    *,
    name: str = "",
    created_by: User | None = None,
    days: int | None = None,
) -> str:
    """Makes a token and returns its secret, which cannot be had again."""
    secret = "bd_" + secrets.token_hex(20)
    holder.tokens.create(
        scope=scope,
        name=name,
        digest=digest_of(secret),
        created_by=created_by,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    return secret


def token_for(secret: str) -> Token:
    remedy = "Make a new one on your account page, or in the project's settings."
    if not (token := _with_digest(digest_of(secret))):
        raise NotAuthenticated("bad-token", f"This token is not known. {remedy}")
    now = timezone.now()
    if token.state == "revoked":
        raise NotAuthenticated("bad-token", f"This token was revoked. {remedy}")
    if token.state == "expired":
        raise NotAuthenticated("bad-token", f"This token has expired. {remedy}")
    if token.user and not token.user.is_active:
        raise NotAuthenticated("bad-token", "This token's account is disabled.")
    if not token.last_used_at or now - token.last_used_at > _LAST_USE_PRECISION:
        without_waiting(lambda: Token.objects.filter(pk=token.pk).update(last_used_at=now))
    return token


def _with_digest(digest: str) -> Token | None:
    """`select_related("project")` would take a seventh of an upload's time to write its query."""
    rows = sql.query(
        f"SELECT {sql.columns_of(Token)}, {sql.columns_of(Project)} FROM runs_token "
        "LEFT JOIN runs_project ON runs_project.id = project_id WHERE digest = %s",
        [digest],
    )
    if not rows:
        return None
    values = iter(rows[0])
    token = sql.instance_from(Token, values)
    if token.project_id:
        token.project = sql.instance_from(Project, values)
    return token


def listed(holder: Project | User) -> list[Token]:
    """Those that work come first, and then the newest."""
    newest_first = holder.tokens.select_related("created_by").order_by("-id")
    return sorted(newest_first, key=lambda token: token.state != "active")


def made_by(user: User) -> QuerySet[Token]:
    """The working project tokens whose secrets this person has seen."""
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    made = Token.objects.filter(unexpired, created_by=user, user=None, revoked_at=None)
    return made.select_related("project").order_by("project__slug", "id")


def revoke(tokens: QuerySet[Token]) -> int:
    """The rows stay, so that whoever still sends such a token is told why it fails."""
    return tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
