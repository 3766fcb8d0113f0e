"""Keeping the processes of a server or a worker small."""

import ctypes
import gc
import resource

from django.db import connection

# An import makes millions of objects that live until it ends. At Python's usual threshold the
# collector keeps walking them.
_YOUNG_OBJECTS = 50_000
#: Work that touches fewer new pages than this keeps its memory for the next time.
_KEPT_PAGES = (8 << 20) // resource.getpagesize()
_M_ARENA_MAX = -8

_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "gnu_get_libc_version")
_faults_at_release = 0


def share_with_children() -> None:
    """Call it once everything is imported, before forking."""
    if _IS_GLIBC:
        # Otherwise each thread keeps a heap of its own, as large as its largest request.
        _libc.mallopt(_M_ARENA_MAX, 1)
    gc.collect()
    _trim()
    # The collector writes to each object that it visits, which would copy the shared pages.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 20, 20)


def release_if_grown() -> None:
    """After a request or a task, returns what it freed to the system."""
    global _faults_at_release
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    if abs(faults - _faults_at_release) > _KEPT_PAGES:
        _faults_at_release = faults
        # Not the oldest generation, where another thread's import may have millions of objects.
        gc.collect(1)
        # Each thread has a connection, and each connection a cache of up to 32 MB.
        if connection.vendor == "sqlite" and connection.connection:
            connection.connection.execute("PRAGMA shrink_memory")
        _trim()


def _trim() -> None:
    if _IS_GLIBC:
        _libc.malloc_trim(0)
