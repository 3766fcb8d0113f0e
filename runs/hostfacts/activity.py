"""What the database did during a run: the events that perf counted, and what sessions waited for.

    "perf": {"seconds": for how long it counted, "counts": {perf's name of an event: count}},
    "waits": {"samples": count, "sessions": {the server's name of a wait: mean number waiting}}

Both are optional keys of the part `db`.
"""

import re
from collections.abc import Mapping
from typing import Any

from runs.hostfacts.facts import number

_EVENTS = {
    "cycles": "cycles",
    "instructions": "instructions",
    "dTLB-load-misses": "dtlb_misses",
    "iTLB-load-misses": "itlb_misses",
}
#: perf adds `:u` to an event that it may count only outside the kernel, which is another figure.
_EVENT_COSTS = {
    "raw_syscalls:sys_enter": "db_syscalls",
    **{event: f"db_{cost}" for event, cost in _EVENTS.items()},
    **{f"{event}:u": f"db_user_{cost}" for event, cost in _EVENTS.items()},
}
#: A wait belongs to the first kind that matches. A run has every kind, so that none seen is zero.
_WAITS = {
    "postgresql": {
        "wal_write_lock": r"LWLock:WALWrite.*",
        "wal_io": r"IO:WAL.*",
        "data_io": r"IO:DataFile.*",
        "replica": r"IPC:SyncRep",
        "lock": r"Lock:.*",
        "lwlock": r"LWLock:.*",
        "sleep": r"Timeout:.*",
        "client": r"Client:.*",
        "other": r".*",
    },
    "mysql": {
        "commit": r".*commit",
        "lock": r".*lock",
        "other": r".*",
    },
}
_FEWEST_SAMPLES = 5


def activity_totals(part: Mapping[str, Any], elapsed_s: float | None) -> dict[str, float]:
    """The totals of a run, by the names that their costs have before `_per_op`."""
    if not elapsed_s:
        return {}
    counted, waits = part.get("perf", {}), part.get("waits")
    totals = {
        _EVENT_COSTS[event]: number(count) / number(counted["seconds"]) * elapsed_s
        for event, count in counted.get("counts", {}).items()
        if event in _EVENT_COSTS
    }
    if not (waits and waits["samples"] >= _FEWEST_SAMPLES):
        return totals
    kinds = _WAITS[part["engine"]]
    sessions = dict.fromkeys(kinds, 0.0)
    for wait, waiting in waits["sessions"].items():
        kind = next(kind for kind in kinds if re.fullmatch(kinds[kind], wait, re.I | re.S))
        sessions[kind] += number(waiting)
    return totals | {f"db.wait.{kind}_us": n * elapsed_s * 1e6 for kind, n in sessions.items()}
