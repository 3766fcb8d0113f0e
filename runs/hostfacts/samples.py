"""Samples of /proc, taken during a run, as series and as costs per operation.

    {"format": 1, "ticks_per_s": 100, "samples": [
        {"seconds": 0.0, "cpu": [user, nice, system, idle, iowait, irq, softirq, steal],
         "context_switches": N, "disks": {"sda": [the fields after the name in /proc/diskstats]}}]}

Every figure is the kernel's running total for the whole machine.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from runs.hostfacts.facts import Observation, number, per_operation, read_part
from runs.problems import Notice

#: Places in the `cpu` line. Guest time, which follows steal, is already counted in user time.
_CPU_STATES = {"user": (0, 1), "system": (2, 5, 6), "idle": (3,), "iowait": (4,), "steal": (7,)}
_CPU_NAMES = {"user": "cpu_user", "system": "cpu_system", "iowait": "iowait"}
#: Place and scale in a disk's line. Its sectors are 512 bytes, whatever the device's own size.
_DISK_FIELDS = {
    "disk_reads": (0, 1),
    "disk_read_bytes": (2, 512),
    "disk_writes": (4, 1),
    "disk_write_bytes": (6, 512),
}
#: CPU time is counted in whole ticks, so a shorter run says little about it.
_SHORTEST_S = 0.5
_NOTABLE_STEAL_PERCENT = 5.0


def read_samples(
    part: Mapping[str, Any], operations_per_s: float | None, elapsed_s: float | None
) -> Observation:
    """Costs are rates over the samples' own span, which `elapsed_s` only approximates."""
    return read_part("samples", part, lambda: _read(part, operations_per_s))


def _read(part: Mapping[str, Any], operations_per_s: float | None) -> Observation:
    samples = part["samples"]
    if len(samples) < 2 or _seconds(samples[0], samples[-1]) < _SHORTEST_S:
        return Observation()
    first, last = samples[0], samples[-1]
    ticks = _ticks(first, last)
    totals = _events(first, last)
    if not sum(ticks.values()) or min(totals.values(), default=0) < 0:
        message = (
            "The machine's counters stood still or went backwards during the run, so it has no "
            "costs per operation. Check whether the database's host restarted."
        )
        return Observation(warnings=[Notice("counters-reset", message)])

    microseconds_per_tick = 1e6 / number(part["ticks_per_s"])
    for state, name in _CPU_NAMES.items():
        totals[f"{name}_us"] = ticks[state] * microseconds_per_tick
    steal = 100 * ticks["steal"] / sum(ticks.values())
    warnings = []
    if steal >= _NOTABLE_STEAL_PERCENT:
        message = (
            f"The hypervisor gave {steal:.0f}% of this machine's CPU time to others during the "
            "run. Repeat it when the host is quiet, or on dedicated cores."
        )
        warnings.append(Notice("steal", message))
    costs = per_operation(totals, operations_per_s, _seconds(first, last))
    return Observation(
        metrics={**costs, "steal_percent": number(steal)},
        series=_series(samples),
        warnings=warnings,
    )


def _seconds(before: Mapping[str, Any], after: Mapping[str, Any]) -> float:
    return number(after["seconds"]) - number(before["seconds"])


def _ticks(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, float]:
    # The kernel's iowait total can step backwards by itself.
    return {
        state: max(0.0, sum(number(after["cpu"][at]) - number(before["cpu"][at]) for at in places))
        for state, places in _CPU_STATES.items()
    }


def _events(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, float]:
    events = {}
    if "context_switches" in before and "context_switches" in after:
        switches = number(after["context_switches"]) - number(before["context_switches"])
        events["context_switches"] = switches
    old, new = before.get("disks", {}), after.get("disks", {})
    if disks := sorted(old.keys() & new.keys()):
        for name, (at, scale) in _DISK_FIELDS.items():
            events[name] = scale * sum(number(new[d][at]) - number(old[d][at]) for d in disks)
    return events


def _series(samples: Sequence[Mapping[str, Any]]) -> dict[str, list[float | None]]:
    # The closing sample can fall just after a regular one: its short interval joins the one before.
    if len(samples) > 2 and _seconds(samples[-2], samples[-1]) < _SHORTEST_S:
        samples = [*samples[:-2], samples[-1]]
    rows = []
    for before, after in pairwise(samples):
        seconds, ticks = _seconds(before, after), _ticks(before, after)
        all_ticks = sum(ticks.values())
        if seconds <= 0 or not all_ticks:
            continue
        row = {"seconds": _seconds(samples[0], after)}
        for state, name in {**_CPU_NAMES, "steal": "steal"}.items():
            row[f"{name}_percent"] = 100 * ticks[state] / all_ticks
        for name, count in _events(before, after).items():
            if count >= 0:
                row[f"{name}_per_s"] = count / seconds
        rows.append({name: round(number(value), 2) for name, value in row.items()})
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
