"""The background thread of each worker, or of each web process where there are no workers.

Any number may run at once, since each step is a conditional update or a delete.
"""

import logging
import threading
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, close_old_connections
from django.utils import timezone

from benchdash.readiness import report_alive
from runs.background import dispatch
from runs.models import Comparison
from runs.models.access import Submission

logger = logging.getLogger(__name__)

#: There are ten rounds in `RECOVER_AFTER`, so by default this is every ten minutes.
_CLEAR_EVERY = 300
_BATCH = 200

stopped = threading.Event()


def start(worker: str = "") -> None:
    """Call it after forking. A `worker` is the name under which to report to Redis."""
    threading.Thread(
        target=run_until_stopped, args=[worker], name="maintenance", daemon=True
    ).start()


def stop() -> None:
    stopped.set()


def clear_expired() -> None:
    """Deletes old previews, and the sessions and records of sent forms that have expired."""
    now = timezone.now()
    old = Comparison.objects.filter(created_at__lt=now - settings.KEEP_PREVIEWS)
    for expired in (
        old.filter(saved=False),
        Session.objects.filter(expire_date__lt=now),
        Submission.objects.filter(expires_at__lt=now),
    ):
        # Looking first and deleting a few at a time keeps SQLite's write lock free for uploads.
        while some := list(expired.values_list("pk", flat=True)[:_BATCH]):
            expired.filter(pk__in=some).only("pk").delete()


def run_until_stopped(worker: str) -> None:
    failing: set[str] = set()
    for round_number in count():
        steps: dict[str, Callable[[], None]] = {}
        if worker:
            steps["Reporting to Redis"] = partial(report_alive, worker)
        steps["Checking the database connection"] = close_old_connections
        steps["Recovering background work"] = dispatch.recover
        if round_number % _CLEAR_EVERY == 0:
            steps["Clearing old previews and sessions"] = clear_expired
        failing = _run_each(steps, failing)
        if stopped.wait(settings.RECOVER_AFTER.total_seconds() / 10):
            return


def _run_each(steps: Mapping[str, Callable[[], None]], already_logged: set[str]) -> set[str]:
    """The names of the steps that failed. No failure keeps a later step from running."""
    failed = set()
    for name, step in steps.items():
        try:
            step()
        except Exception as error:
            from redis import RedisError  # An embedded server does not otherwise load it.

            failed.add(name)
            if name not in already_logged:
                is_outage = isinstance(error, Error | RedisError)
                logger.warning("%s failed: %s", name, error, exc_info=not is_outage)
    return failed
