"""A bound on large jobs, so that small ones always find a thread and memory stays bounded."""

import fcntl
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_POLL_S = 0.05


class Slots:
    """Processes forked after it was made share it.

    A slot is a lock on one byte of a nameless file. Unlike a semaphore, it is given back when its
    holder is killed. Such locks belong to a whole process, so each has a lock for threads too.
    """

    def __init__(self, count: int, *, may_wait: int = 0) -> None:
        """`may_wait` is how many threads of a process may wait for a slot."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._in_process = [threading.Lock() for _ in range(count)]
        self._waiting = threading.Semaphore(may_wait)

    @contextmanager
    def take(self) -> Iterator[bool]:
        """False if no slot is free and there is no room to wait for one."""
        slot = self._free_slot()
        if slot is None and self._waiting.acquire(blocking=False):
            while (slot := self._free_slot()) is None:
                time.sleep(_POLL_S)
            self._waiting.release()
        if slot is None:
            yield False
            return
        try:
            yield True
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, slot)
            self._in_process[slot].release()

    def _free_slot(self) -> int | None:
        for slot, lock in enumerate(self._in_process):
            if lock.acquire(blocking=False):
                try:
                    fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
                except (BlockingIOError, PermissionError):
                    lock.release()
                else:
                    return slot
        return None
