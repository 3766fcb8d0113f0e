"""Telling what a retry may cure from a mistake in the code: a lost database, a full disk, or a
clash with another transaction."""

import errno
import logging
import sqlite3

from django.db import Error, InterfaceError, OperationalError

from runs.problems import Busy

logger = logging.getLogger(__name__)

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
# PostgreSQL's codes for a standby, as after a failover, and for a statement beyond its limits.
_READ_ONLY, _TOO_COMPLEX = "25006", "54"
# And for a serialization failure, a deadlock, and the ends of lock_timeout and statement_timeout.
_CONTENTION = ("40001", "40P01", "55P03", "57014")


def is_contention(error: BaseException) -> bool:
    """Whether the database is there, but gave up on a statement that met other work."""
    # The low byte of SQLite's extended code is the primary one.
    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
    state = getattr(error.__cause__, "sqlstate", None)
    return state in _CONTENTION or code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_outage(error: BaseException) -> bool:
    if not isinstance(error, Error):
        return isinstance(error, OSError) and error.errno in _DISK_FAULTS
    state = getattr(error.__cause__, "sqlstate", None) or ""
    is_bad_sql = getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    if is_bad_sql or state.startswith(_TOO_COMPLEX) or is_contention(error):
        return False
    return state == _READ_ONLY or isinstance(error, OperationalError | InterfaceError)


def outage_behind(error: BaseException) -> Busy | None:
    """What to tell the client, if a retry may cure the error. The cause goes to the log only."""
    if is_contention(error):
        logger.warning("The database gave up on a statement: %s", error)
        message = "The database was busy with other work and gave up on this request. Try again."
        return Busy("busy", message, retry_after=1)
    if not is_outage(error):
        return None
    logger.error("The database or the disk is not available: %s", error)
    message = "The server cannot reach its database, or its disk is full. Try again shortly."
    return Busy("unavailable", message, retry_after=5)
