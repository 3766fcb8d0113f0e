"""Linux perf: counts of a database's events during a run, and profiles as folded stacks."""

from __future__ import annotations

import os
import re
import threading
from collections import Counter
from contextlib import suppress
from typing import Any, Iterable

from benchdash_agent.capture.machines import Machine, MachineError, Session

_PARANOID = "/proc/sys/kernel/perf_event_paranoid"
_MOST_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
#: Not as CSV, which lacks the time elapsed.
_STAT = "LC_ALL=C perf stat --no-big-num"
_SYSCALLS = "raw_syscalls:sys_enter"
_HARDWARE = ("cycles", "instructions", "dTLB-load-misses", "iTLB-load-misses")
#: A counted system call is about as much slower as page-table isolation makes it, so events are
#: counted for only a fiftieth of a run.
_FIRST_WINDOW_AT_S, _WINDOW_S, _BETWEEN_WINDOWS_S = 2.0, 0.2, 10.0
#: perf gives up if one of the threads that it has listed ends before it attaches.
_ATTEMPTS = 3


def _family(pid: str) -> str:
    """Shell text for the ids of a process and its present children. perf follows later ones."""
    return (
        f"$(echo {pid} $(cat /proc/[0-9]*/stat 2>/dev/null | "
        f"sed -n 's/^\\([0-9]*\\) (.*) [^Z] {pid} .*/\\1/p') | tr ' ' ,)"
    )


def remedy(machine: Machine, failure: str) -> str:
    """What to install or set, given what perf or the shell said."""
    if re.search(r"not found|No such file.*perf", failure):
        return (
            f"Install perf on {machine.name}: the package is linux-perf on Debian, "
            "linux-tools-$(uname -r) on Ubuntu, and perf on Red Hat and SUSE."
        )
    if not re.search(r"(?i)permission|paranoid|not permitted|access|privilege", failure):
        return f"On {machine.name}, perf said: {failure}"
    level = "unknown"
    with suppress(MachineError):
        level = (machine.read([_PARANOID]).get(_PARANOID) or level).strip()
    return (
        f"perf is not permitted on {machine.name}, where kernel.perf_event_paranoid is {level}. "
        "Work there as root, or as the user who owns the process after: sudo sysctl "
        "kernel.perf_event_paranoid=1 kernel.kptr_restrict=0. A container also needs CAP_PERFMON."
    )


def countable_events(machine: Machine) -> list[str]:
    """One event that is not permitted fails the whole command, so the tracepoint is tried alone."""
    events: list[str] = []
    for group in ((_SYSCALLS,), _HARDWARE):
        with suppress(MachineError):
            events += _counts(machine.run(f"{_STAT} -e {','.join(group)} -- true"))
    # A processor with two kinds of core has each event twice, under names that are not summed.
    return [event for event in events if "/" not in event]


def _counts(output: str) -> dict[str, int]:
    return {event: int(n) for n, event in re.findall(r"(?m)^ +(\d+) +(\S+)", output)}


class EventCounter:
    """Counts the events of a process and its children in short windows, from a thread."""

    def __init__(self, machine: Machine, pid: str, events: list[str]) -> None:
        self._machine = machine
        self._script = f"{_STAT} -e {','.join(events)} -p {_family(pid)} -- sleep {_WINDOW_S}"
        self._counts: Counter[str] = Counter()
        self._seconds = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_counting, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def interrupt(self) -> None:
        self._stopping.set()

    def stop(self) -> dict[str, Any]:
        """After `interrupt`."""
        if self._thread.is_alive():
            self._thread.join()
        if not self._counts:
            return {}
        return {"perf": {"seconds": self._seconds, "counts": dict(self._counts)}}

    def _keep_counting(self) -> None:
        pause_s = _FIRST_WINDOW_AT_S
        while not self._stopping.wait(pause_s):
            pause_s = _BETWEEN_WINDOWS_S
            with suppress(MachineError):
                output = self._machine.run(self._script)
                length = re.search(r"([\d.]+) seconds time elapsed", output)
                # A window that outlasted the run saw an idle server.
                if length and not self._stopping.is_set():
                    self._seconds += float(length[1])
                    self._counts.update(_counts(output))


#: perf records for as long as its `cat` runs, which is until the agent closes the input or dies.
#: Addresses are replaced before they leave the machine: a broken stack has data in their place.
_RECORD = r"""
export LC_ALL=C
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
trap exit HUP INT PIPE TERM
quick=$(perf record -h 2>&1 | grep -q bpf-event && echo --no-bpf-event)
perf record -e cpu-clock -F {frequency} -g -B -N $quick -o "$folder/data" -p {pids} \
  -- sh -c 'echo {mark}; exec cat' || exit
perf script -i "$folder/data" -F comm,pid,ip,sym,dso 2>/dev/null |
  sed -e 's/^\t *ffff[0-9a-f]\{{12\}} /\tk /' -e 's/^\t *[0-9a-f]\{{1,16\}} /\tu /'
"""
_SLOWEST_HZ, _FASTEST_HZ = 99, 997
_SAMPLES_PER_BUSY_CORE = 5000


class Profiler:
    """Records from when it is made. Raises MachineError, with perf's own words, if it cannot.

    Without `pid` it records the processes that the agent starts from now on.
    """

    def __init__(self, machine: Machine, pid: str, expected_s: float | None) -> None:
        wanted = int(_SAMPLES_PER_BUSY_CORE / expected_s) | 1 if expected_s else _SLOWEST_HZ
        allowed = int(machine.read([_MOST_RATE]).get(_MOST_RATE) or _FASTEST_HZ)
        self.frequency_hz = min(max(wanted, _SLOWEST_HZ), _FASTEST_HZ, allowed)
        self._left_out = "" if pid else str(os.getpid())
        pids = _family(pid) if pid else self._left_out
        script = _RECORD.format(frequency=self.frequency_hz, pids=pids, mark=Session.READY)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self._session = Session(machine, script)
                break
            except MachineError:
                if not attempts_left:
                    raise

    def folded(self) -> bytes:
        """Ends the recording."""
        stacks = fold(self._session.last_lines(), self._left_out)
        return "".join(f"{stack} {count}\n" for stack, count in sorted(stacks.items())).encode()

    def close(self) -> None:
        self._session.close()


_SAMPLE = re.compile(r"(.*\S) +(\d+) *")
_FRAME = re.compile(r"\t([ku]) (.*?) \(((?:/|\[).*?)(?: \(deleted\))?\)")


def fold(lines: Iterable[str], left_out_pid: str = "") -> Counter[str]:
    """Each sample is a line `COMMAND PID`, its frames from the innermost out, and an empty line."""
    stacks: Counter[str] = Counter()
    command = ""
    frames: list[str] = []
    for line in lines:
        if frame := _FRAME.fullmatch(line):
            frames.append(_frame_name(*frame.groups()))
        elif not line:
            if command:
                stacks[";".join(name.replace(";", ":") for name in (command, *frames[::-1]))] += 1
            command = ""
        elif sample := _SAMPLE.fullmatch(line):
            command = "" if sample[2] == left_out_pid else sample[1].strip().lstrip("#") or "-"
            frames = []
    return stacks


def _frame_name(space: str, symbol: str, path: str) -> str:
    file = path.rpartition("/")[2]
    if symbol == "[unknown]":
        symbol = file if file.startswith("[") else f"[{file}]"
    return f"{symbol}_[k]" if space == "k" and file != "[unknown]" else symbol
