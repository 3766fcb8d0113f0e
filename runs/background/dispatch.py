"""Getting pending work done, once, whatever fails on the way.

A row in the database records the work; a message only tells a worker to look at it. The worker
claims the row with a conditional update and renews the claim while it works. `recover` queues
again whatever has neither a recent message nor a living worker. Without Redis, threads of the web
process are the workers.
"""

import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

from celery import shared_task
from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone
from kombu.exceptions import KombuError

from runs.outages import is_outage
from runs.problems import Refusal
from runs.slots import Slots

logger = logging.getLogger(__name__)

#: The codes of the failures that are the server's own, not the request's.
FAULTS = ("worker-lost", "internal-error")
#: Every kind of work, by the name of its Celery task.
KINDS: dict[str, "WorkKind"] = {}

_threads: ThreadPoolExecutor
_long = Slots(2)


def _make_threads() -> None:
    global _threads
    _threads = ThreadPoolExecutor(4, thread_name_prefix="background")


_make_threads()
# A forked pool has none of its threads, but still counts on the idle ones to take new work.
os.register_at_fork(after_in_child=_make_threads)


class WorkKind(ABC):
    """Work whose rows have the columns `attempts`, `queued_at` and `claimed_at`.

    Making one registers it. Its module belongs in `include` of the Celery app.
    """

    max_attempts = 3
    #: What to do if it keeps stopping its worker.
    remedy = ""

    def __init__(self, task_name: str) -> None:
        def task(pk: int) -> None:
            # The connection is kept between tasks, and the database may have restarted since.
            close_old_connections()
            self.work_on(pk)

        self.task = shared_task(name=task_name)(task)
        self._in_threads: WeakValueDictionary[int, Future[Any]] = WeakValueDictionary()
        KINDS[task_name] = self

    @abstractmethod
    def pending(self) -> QuerySet[Any]:
        """The rows whose work is due. A row that must wait for some time is left out till then."""

    @abstractmethod
    def perform(self, item: Any, row: QuerySet[Any]) -> bool:
        """Does the work, and updates `row` so that it is no longer pending.

        False asks to run again shortly, and costs no attempt. A Refusal fails it at once. A row
        that can become pending again is stored with `claimed_at=None, attempts=0`.
        """

    @abstractmethod
    def fail(self, row: QuerySet[Any], reason: Refusal) -> None:
        """Updates `row` so that it is no longer pending."""

    def item(self, pk: int) -> Any:
        """The row with this id, or None unless it is pending."""
        return self.pending().filter(pk=pk).first()

    def row_of(self, item: Any) -> QuerySet[Any]:
        """The item's row, for as long as it is pending."""
        return self.pending().filter(pk=item.pk)

    def retry(self, row: QuerySet[Any], attempts: int) -> None:
        """After an error. To back off, also store a time before which it is not pending."""
        row.update(claimed_at=None)

    def queue(self, pk: int) -> bool:
        """Tells a worker of a row whose `queued_at` is set. Returns promptly; False if no Redis."""
        if not settings.REDIS_URL:
            with suppress(RuntimeError):  # The process is stopping.
                self._in_threads[pk] = _threads.submit(self.task.apply, (pk,))
            return True
        from redis import RedisError  # An embedded server never loads it.

        try:
            self.task.delay(pk)
        except (KombuError, RedisError, OSError) as error:
            logger.warning("Redis is not available, so %s waits for it: %s", self.task.name, error)
            return False
        return True

    def wait_for_thread(self, pk: int, seconds: float) -> None:
        """Returns at once unless this process has queued the work for a thread of its own."""
        if future := self._in_threads.get(pk):
            wait([future], seconds)

    def work_on(self, pk: int) -> None:
        """Does the work, unless it is finished or a living worker has it.

        An outage is raised. The claim then lapses, and `recover` finds the row again.
        """
        tries = f"each of {self.max_attempts} tries"
        while item := self._claim(pk):
            row = self.row_of(item)
            try:
                if item.attempts > self.max_attempts:
                    message = f"The worker stopped or lost its database on {tries}. {self.remedy}"
                    raise Refusal("worker-lost", message.strip())
                with _heartbeat(row):
                    is_finished = self.perform(item, row)
                if not is_finished:
                    # `recover` offers it again. Waiting here would keep a worker from other work.
                    row.update(claimed_at=None, attempts=Greatest(F("attempts") - 1, 0))
                return
            except Refusal as refusal:
                self.fail(row, refusal)
                return
            except Exception as error:
                if is_outage(error):
                    raise
                logger.exception("%s failed for number %d", self.task.name, pk)
                if item.attempts < self.max_attempts:
                    self.retry(row, item.attempts)
                else:
                    message = (
                        f"Computing it raised {type(error).__name__} on {tries}. "
                        "See the worker's log."
                    )
                    self.fail(row, Refusal("internal-error", message))

    def recover(self) -> None:
        now = timezone.now()
        lost = now - settings.RECOVER_AFTER / 4
        waiting = self._unclaimed().filter(Q(queued_at__isnull=True) | Q(queued_at__lt=lost))
        for pk in list(waiting.order_by("queued_at").values_list("pk", flat=True)[:100]):
            if waiting.filter(pk=pk).update(queued_at=now) and not self.queue(pk):
                return

    def _claim(self, pk: int) -> Any:
        free = self._unclaimed().filter(pk=pk)
        if free.update(claimed_at=timezone.now(), attempts=F("attempts") + 1):
            return self.item(pk)
        return None

    def _unclaimed(self) -> QuerySet[Any]:
        lapsed = timezone.now() - settings.RECOVER_AFTER
        return self.pending().filter(Q(claimed_at__isnull=True) | Q(claimed_at__lt=lapsed))


def recover() -> None:
    """Queues again all pending work whose message or worker seems to be lost."""
    for kind in list(KINDS.values()):
        kind.recover()


def slot_for_long_work() -> AbstractContextManager[bool]:
    """False if none is free. Long work may not take the last free thread or process."""
    return _long.take()


def keep_one_free_of(processes: int) -> None:
    """For a worker, before it forks."""
    global _long
    _long = Slots(max(processes - 1, 1))


def drop_queue() -> None:
    """For a web process that is stopping. What it has not begun is recovered later."""
    _threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _heartbeat(row: QuerySet[Any]) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(settings.RECOVER_AFTER.total_seconds() / 5):
            try:
                row.filter(claimed_at__isnull=False).update(claimed_at=timezone.now())
            except Error as error:
                logger.warning("A claim on background work could not be renewed: %s", error)
            finally:
                connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
