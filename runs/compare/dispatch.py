"""Getting a pending comparison computed, once, whatever fails on the way.

The row is the truth and a message is only a nudge. A worker claims the row with a conditional
update and keeps the claim fresh while it works; `recover` queues again whatever has neither a
recent message nor a living worker.

The work itself is `runs.compare.compute.compute`, which writes nothing and returns
the columns to store. A `Refusal` from it fails the comparison with that reason.
"""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import Error, connection
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone
from kombu.exceptions import KombuError
from redis import RedisError

from runs.analysis.spec import Spec
from runs.compare.validation import selection_for
from runs.models import Comparison
from runs.models.revision import has_reached
from runs.models.snapshot import snapshot
from runs.outages import is_outage
from runs.problems import Refusal
from runs.slots import Slots

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
#: A comparison of more runs than this is long, and may not take the last free thread or process.
LONG_FROM_RUNS = 20_000

_threads = ThreadPoolExecutor(4, thread_name_prefix="compare")
_long = Slots(2)


@dataclass(frozen=True, slots=True)
class Computed:
    """The frozen value, as the columns of `Comparison` with the same names."""

    document: bytes
    frozen_runs: bytes
    finding: str
    fingerprint: str
    revision: int


def start(comparison: Comparison) -> None:
    """Queues a stored comparison; create it with `queued_at` set. Returns promptly, Redis or no."""
    if settings.COMPARE_INLINE:
        work_on(comparison.pk)
    else:
        _queue(comparison.pk)


def wait(comparison: Comparison, seconds: float = 1.0) -> Comparison:
    """The comparison as it stands once it is no longer pending, or after so many seconds."""
    deadline = time.monotonic() + seconds
    pause = 0.003
    with connection.cursor() as cursor:
        while time.monotonic() < deadline:
            cursor.execute("SELECT status FROM runs_comparison WHERE id = %s", [comparison.pk])
            if cursor.fetchone() != (Comparison.Status.PENDING,):
                break
            time.sleep(pause)
            pause = min(pause * 1.1, 0.05)
    # Another visitor who waited for the same preview may have removed it when it failed.
    latest = Comparison.objects.defer("frozen_runs").filter(pk=comparison.pk).first() or comparison
    latest.project = comparison.project
    return latest


def work_on(pk: int) -> None:
    """Computes a comparison, unless it is finished or a living worker has it.

    An outage is raised. The claim then lapses, and `recover` finds the row again.
    """
    while _unclaimed().filter(pk=pk).update(claimed_at=timezone.now(), attempts=F("attempts") + 1):
        comparison = Comparison.objects.select_related("project").get(pk=pk)
        # A restore may give its id to another comparison while this one is computed.
        row = pending().filter(pk=pk, public_id=comparison.public_id)
        if comparison.attempts > MAX_ATTEMPTS:
            message = (
                f"The worker stopped or lost its database on each of {MAX_ATTEMPTS} tries. "
                "If it ran out of memory, compare fewer runs."
            )
            _fail(row, Refusal("worker-lost", message))
            return
        try:
            _attempt(comparison, row)
            return
        except Refusal as refusal:
            _fail(row, refusal)
            return
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Comparison number %d could not be computed", pk)
            if comparison.attempts < MAX_ATTEMPTS:
                row.update(claimed_at=None)
            else:
                reason = f"{type(error).__name__} on each of {MAX_ATTEMPTS} tries"
                message = f"Computing it raised {reason}. See the worker's log."
                _fail(row, Refusal("internal-error", message))


def recover() -> None:
    """Queues again each pending comparison whose message or worker seems to be lost."""
    now = timezone.now()
    lost = now - settings.RECOVER_AFTER / 4
    waiting = _unclaimed().filter(Q(queued_at__isnull=True) | Q(queued_at__lt=lost))
    for pk in list(waiting.order_by("queued_at").values_list("pk", flat=True)[:100]):
        if waiting.filter(pk=pk).update(queued_at=now) and not _queue(pk):
            return


def pending() -> QuerySet[Comparison]:
    return Comparison.objects.filter(status=Comparison.Status.PENDING, deleted_at__isnull=True)


def keep_one_free_of(processes: int) -> None:
    """For a worker, before it forks."""
    global _long
    _long = Slots(max(processes - 1, 1))


def drop_queue() -> None:
    """For a web process that is stopping. What it has not begun is recovered later."""
    _threads.shutdown(wait=False, cancel_futures=True)


def _attempt(comparison: Comparison, row: QuerySet[Comparison]) -> None:
    from runs.compare.compute import compute

    with _heartbeat(row), snapshot():
        spec = Spec.from_json(comparison.request)
        selection = selection_for(comparison.project, spec)
        is_long = selection.at_most() > LONG_FROM_RUNS and selection.count() > LONG_FROM_RUNS
        with _long.take() if is_long else nullcontext(True) as has_turn:
            computed = compute(spec, selection) if has_turn else None
    if computed:
        columns = {name: getattr(computed, name) for name in Computed.__dataclass_fields__}
        # Not if a restore has meanwhile taken away the runs that it was computed from.
        still_true = row.filter(has_reached(computed.revision))
        if still_true.update(status=Comparison.Status.DONE, **columns):
            return
    # `recover` offers it again shortly. Waiting here would take the place that is kept free.
    row.update(claimed_at=None, attempts=Greatest(F("attempts") - 1, 0))


def _queue(pk: int) -> bool:
    from runs.compare.tasks import compute_comparison

    if not settings.REDIS_URL:
        with suppress(RuntimeError):  # The process is stopping.
            _threads.submit(compute_comparison.apply, (pk,))
        return True
    try:
        compute_comparison.delay(pk)
    except (KombuError, RedisError, OSError) as error:
        logger.warning("Redis is not available, so a comparison waits for it: %s", error)
        return False
    return True


def _unclaimed() -> QuerySet[Comparison]:
    lapsed = timezone.now() - settings.RECOVER_AFTER
    return pending().filter(Q(claimed_at__isnull=True) | Q(claimed_at__lt=lapsed))


def _fail(row: QuerySet[Comparison], reason: Refusal) -> None:
    row.update(status=Comparison.Status.FAILED, error=reason.as_json())


@contextmanager
def _heartbeat(row: QuerySet[Comparison]) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(settings.RECOVER_AFTER.total_seconds() / 5):
            try:
                row.filter(claimed_at__isnull=False).update(claimed_at=timezone.now())
            except Error as error:
                logger.warning("A claim on a comparison could not be renewed: %s", error)
            finally:
                connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
