"""Whether the database, the broker and a worker are there.

`redis` is imported where it is used, so that an embedded server never loads it.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.db import Error
from django.db.models import Count, Min
from django.utils import timezone

from runs.compare.compute import COMPARISONS

#: A sorted set of workers' names, each scored with Redis's own time of its last report.
_WORKERS = "benchdash:workers"


@dataclass(frozen=True, slots=True)
class Readiness:
    """A figure is None where its source does not answer; `workers` also where there is no Redis."""

    pending: int | None
    oldest_pending_s: float | None
    workers: int | None

    @classmethod
    def now(cls) -> "Readiness":
        names = workers() if settings.REDIS_URL else None
        return cls(*_backlog(), None if names is None else len(names))

    def parts(self) -> dict[str, str]:
        if not settings.REDIS_URL:
            broker = worker = "embedded"
        elif self.workers is None:
            broker, worker = "unavailable", "unknown"
        else:
            broker, worker = "ok", "ok" if self.workers else "unavailable"
        database = "unavailable" if self.pending is None else "ok"
        return {"database": database, "broker": broker, "worker": worker}

    @property
    def status(self) -> str:
        """`degraded` means that uploads and permalinks work, while new comparisons wait."""
        if self.pending is None:
            return "unavailable"
        return "degraded" if "unavailable" in self.parts().values() else "ok"


def workers() -> list[str] | None:
    """The names of those that reported lately, or None if Redis does not answer."""
    from redis import RedisError

    try:
        since = _redis().time()[0] - settings.RECOVER_AFTER.total_seconds()
        return [name.decode() for name in _redis().zrangebyscore(_WORKERS, since, "+inf")]
    except RedisError:
        return None


def report_alive(worker: str) -> None:
    now = _redis().time()[0]
    _redis().zadd(_WORKERS, {worker: now})
    _redis().zremrangebyscore(_WORKERS, 0, now - 3600)


def report_gone(worker: str) -> None:
    _redis().zrem(_WORKERS, worker)


def _backlog() -> tuple[int | None, float | None]:
    try:
        found = COMPARISONS.pending().aggregate(count=Count("pk"), oldest=Min("created_at"))
    except Error:
        return None, None
    now = timezone.now()
    return found["count"], (now - (found["oldest"] or now)).total_seconds()


def _redis() -> Any:
    return _client(settings.REDIS_URL, **settings.REDIS_TLS)


@cache
def _client(url: str, **tls: Any) -> Any:
    from redis import Redis

    return Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1, retry=None, **tls)
