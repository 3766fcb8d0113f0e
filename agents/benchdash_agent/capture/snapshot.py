"""A snapshot: the raw files from which the server derives a host's facts."""

from __future__ import annotations

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict

from benchdash_agent.capture import privacy
from benchdash_agent.capture.machines import BOOT_ID, Machine, MachineError
from benchdash_agent.clock import timestamp
from benchdash_agent.invocation import command_line
from benchdash_agent.problems import AgentError
from benchdash_agent.textfiles import read_text

Snapshot = Dict[str, Any]

_FILES = {
    "/etc": "os-release redhat-release machine-id hostname",
    "/proc": "cpuinfo cmdline version meminfo stat self/cgroup xen/capabilities",
    "/proc/device-tree": "compatible hypervisor/compatible",
    "/proc/sys/kernel": "osrelease version arch hostname random/boot_id",
    "/run": "systemd/container host/container-manager",
    "/sys/class/dmi/id": "sys_vendor product_name board_vendor bios_vendor",
    "/sys/devices/system/clocksource/clocksource0": "available_clocksource current_clocksource",
    "/sys/devices/system/cpu": "online smt/control smt/active vulnerabilities/*",
    "/sys/devices/system/cpu/cpu*/cpufreq": "scaling_governor scaling_driver",
    "/sys/devices/system/cpu/cpu*/topology": "physical_package_id core_id thread_siblings_list",
    "/sys/devices/system/node": "online",
    "/sys/fs/cgroup": "cpu.max memory.max",
    "/sys/hypervisor": "type guest_type properties/features",
    "/sys/kernel/debug/x86": "pti_enabled ibrs_enabled ibpb_enabled retp_enabled",
    "/sys/kernel/mm/redhat_transparent_hugepage": "enabled defrag",
    "/sys/kernel/mm/transparent_hugepage": "enabled defrag",
    "/usr/lib": "os-release",
}
_EXISTENCE_ONLY = (
    "/.dockerenv", "/run/.containerenv", "/proc/vz", "/proc/bc",
    "/proc/device-tree/ibm,partition-name", "/proc/device-tree/hmc-managed?",
)  # fmt: skip
#: Lines that change from one moment to the next on a machine where nothing has changed.
_RESTLESS = {
    "/proc/cpuinfo": re.compile(r"(?mi)^(?:cpu MHz|clock|bogomips).*"),
    "/proc/meminfo": re.compile(r"(?m)^(?!MemTotal|SwapTotal|HugePages_Total).*"),
    "/proc/stat": re.compile(r".*"),
}


def take(machine: Machine) -> Snapshot:
    patterns = [f"{folder}/{name}" for folder, names in _FILES.items() for name in names.split()]
    found = machine.read([*patterns, *_EXISTENCE_ONLY])
    found.update({path: "" for path in _EXISTENCE_ONLY if path in found})
    snapshot: Snapshot = {
        "format": 1,
        "captured_at": timestamp(time.time()),
        "files": {
            path: privacy.clean(path, text)
            for path, text in sorted(found.items())
            if text is not None
        },
        "unreadable": sorted(path for path, text in found.items() if text is None),
    }
    with suppress(MachineError):
        names = machine.run("uname -m && uname -n && uname -r").splitlines()
        snapshot["uname"] = dict(zip(("machine", "nodename", "release"), names))
        # Often only root may read the kernel's log. grep spares the network the rest of it.
        topics = "isolation|pti|kaiser|unmapping|hypervisor|paravirt|microcode"
        log = machine.run(f"dmesg 2>/dev/null | grep -iE '{topics}'")
        snapshot["dmesg"] = privacy.kernel_messages(log)
    return snapshot


def load(path: Path) -> Snapshot:
    try:
        snapshot = json.loads(read_text(path, "snapshot"))
        if snapshot["format"] == 1 and all(isinstance(t, str) for t in snapshot["files"].values()):
            return snapshot
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise AgentError(
        f"{path} is not a snapshot. On the database's host, make one with: "
        f"{command_line('snapshot')} > host.json"
    )


def boot_id(snapshot: Snapshot) -> str:
    return str(snapshot["files"].get(BOOT_ID, "")).strip()


def booted_at(snapshot: Snapshot) -> float | None:
    match = re.search(r"btime (\d+)", snapshot["files"].get("/proc/stat", ""))
    return float(match[1]) if match else None


def host_identity(snapshot: Snapshot) -> tuple[str | None, ...]:
    return tuple(map(snapshot["files"].get, ("/etc/machine-id", "/proc/sys/kernel/hostname")))


class Camera:
    """Takes a machine's snapshot before every run, and repeats the last if nothing changed."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._last: Snapshot | None = None

    def take(self) -> Snapshot:
        fresh = take(self._machine)
        if self._last is None or _essence(fresh) != _essence(self._last):
            self._last = fresh
        return self._last


def _essence(snapshot: Snapshot) -> Snapshot:
    files = {
        path: _RESTLESS[path].sub("", text) if path in _RESTLESS else text
        for path, text in snapshot["files"].items()
    }
    return {**snapshot, "files": files, "captured_at": None}
