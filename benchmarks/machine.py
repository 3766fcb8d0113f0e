"""What Linux says about this machine and about the processes under test."""

import os
import platform
import re
from pathlib import Path

from tests.support.processes import children_of


def hardware() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{os.cpu_count()} CPUs ({cpu[1] if cpu else platform.machine()}), {memory_gib:.0f} GiB, "
        f"Python {platform.python_version()}"
    )


def largest_child_mb(parent: int, field: str) -> float:
    """`VmRSS` (now) or `VmHWM` (its peak) of the largest of a server's processes."""
    return max(megabytes(child, field) for child in children_of(parent))


def proportional_mb(pid: int) -> float:
    """Of a process and its descendants. A page that several share is divided among them."""
    kibibytes = Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6 + sum(map(proportional_mb, children_of(pid)))


def megabytes(pid: int, field: str) -> float:
    kibibytes = Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6
