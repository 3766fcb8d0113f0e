"""Samples of a machine's CPU and disk totals while a run is in progress."""

from __future__ import annotations

import re
import threading
import time
from contextlib import suppress
from typing import Any

from benchdash_agent.capture.machines import Machine, MachineError
from benchdash_agent.messages import Notice

#: A longer run is sampled less often. The figures are totals, so no work goes uncounted.
_MOST_SAMPLES = 600
_QUIET_CHECK_S = 0.2
_BUSY_CORES = 0.5
_BUSY_SHARE = 0.05
#: Work on a partition, or on a device built from others, is counted on the disk beneath as well.
_NOT_A_DISK = re.compile(r"(?:loop|ram|zram|dm-|md|sr|fd|bcache|drbd|zd)\d.*")
#: One path to a multipath NVMe disk. Older kernels count I/O only here, newer ones on the disk too.
_NVME_PATH = re.compile(r"(nvme\d+)c\d+(n\d+)")
#: The unit of /proc/stat, USER_HZ, on every architecture that runs a database.
_TICKS_PER_S = 100


def busy_warning(machine: Machine) -> Notice | None:
    """Costs no time on a quiet machine: the load is measured only if another task is running."""
    first = machine.read(["/proc/stat"]).get("/proc/stat")
    # The one running task is whoever reads the file.
    if not first or "\nprocs_running 1\n" in first:
        return None
    time.sleep(_QUIET_CHECK_S)
    second = machine.read(["/proc/stat"]).get("/proc/stat") or first
    ticks = [after - before for before, after in zip(_cpu(first), _cpu(second))]
    share = (sum(ticks[:3]) + sum(ticks[5:7])) / (sum(ticks) or 1)
    cores = share * len(re.findall(r"(?m)^cpu\d", second))
    if share < _BUSY_SHARE or cores < _BUSY_CORES:
        return None
    return Notice(
        "busy-machine",
        f"Before the run, other work kept {share:.0%} of the CPU of {machine.name} busy. "
        "Stop it, or let it finish, for a result that can be compared.",
    )


class Sampler:
    """Samples in a thread, so that a slow machine never holds up the benchmark's output."""

    def __init__(self, machine: Machine, interval_s: float = 1.0) -> None:
        self._machine = machine
        self._interval_s = interval_s
        self._samples: list[dict[str, Any]] = []
        self._began = time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_sampling, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        self.sample()

    def part(self) -> dict[str, Any]:
        return {"format": 1, "ticks_per_s": _TICKS_PER_S, "samples": list(self._samples)}

    def sample(self) -> None:
        with suppress(MachineError):
            files = self._machine.read(["/proc/stat", "/proc/diskstats"])
            stat = files.get("/proc/stat")
            if not stat:
                return
            sample = {
                "seconds": round(time.monotonic() - self._began, 3),
                "cpu": _cpu(stat),
                "disks": _disks(files.get("/proc/diskstats") or ""),
            }
            if switches := re.search(r"\nctxt (\d+)", stat):
                sample["context_switches"] = int(switches[1])
            self._samples.append(sample)

    def _keep_sampling(self) -> None:
        while not self._stopping.wait(self._interval_s):
            self.sample()
            if len(self._samples) > _MOST_SAMPLES:
                self._samples = self._samples[::2]
                self._interval_s *= 2


def _cpu(stat: str) -> list[int]:
    return [int(field) for field in stat.partition("\n")[0].split()[1:9]]


def _disks(diskstats: str) -> dict[str, list[int]]:
    rows = {fields[2]: fields for fields in map(str.split, diskstats.splitlines()) if fields[13:]}
    multipath = {path[1] + path[2] for path in map(_NVME_PATH.fullmatch, rows) if path}
    return {
        name: [int(field) for field in fields[3:11]]
        for name, fields in rows.items()
        if not _NOT_A_DISK.fullmatch(name)
        and name not in multipath
        and _disk_of_partition(name) not in rows
    }


def _disk_of_partition(name: str) -> str | None:
    """sda1 is part of sda, and nvme0n1p1 of nvme0n1; nvme0n10 is a disk of its own."""
    match = re.fullmatch(r"(.*\d)p\d+|(\D+)\d+", name)
    return match and (match[1] or match[2])
