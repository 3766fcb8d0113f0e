"""A snapshot: the files from which the server derives a host's facts, without identifiers."""

from __future__ import annotations

import hmac
import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict

from benchdash_agent.capture.machines import BOOT_ID, Machine, MachineError
from benchdash_agent.files import read_text
from benchdash_agent.messages import AgentError, command_line
from benchdash_agent.passwords import MASK, remove_passwords
from benchdash_agent.values import timestamp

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
_VOLATILE_LINES = {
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
            path: remove_identifiers(path, text)
            for path, text in sorted(found.items())
            if text is not None
        },
        "unreadable": sorted(path for path, text in found.items() if text is None),
    }
    with suppress(MachineError):
        names = machine.run("uname -m && uname -n && uname -r").splitlines()
        snapshot["uname"] = dict(zip(("machine", "nodename", "release"), names))
        # Often only root may read the kernel's log. grep keeps the rest of it off the network.
        topics = "isolation|pti|kaiser|unmapping|hypervisor|paravirt|microcode"
        log = machine.run(f"dmesg 2>/dev/null | grep -iE '{topics}'")
        snapshot["dmesg"] = kernel_messages(log)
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


class SnapshotCache:
    """Takes a machine's snapshot before every run, and repeats the last if nothing changed."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._last: Snapshot | None = None

    def take(self) -> Snapshot:
        fresh = take(self._machine)
        if self._last is None or _without_volatile_lines(fresh) != _without_volatile_lines(
            self._last
        ):
            self._last = fresh
        return self._last


def _without_volatile_lines(snapshot: Snapshot) -> Snapshot:
    files = {
        path: _VOLATILE_LINES[path].sub("", text) if path in _VOLATILE_LINES else text
        for path, text in snapshot["files"].items()
    }
    return {**snapshot, "files": files, "captured_at": None}


#: Boot arguments that tune the kernel. Any other may hold an address, a UUID or a password.
_TUNING = re.compile(
    r"""(?:no)?(?:k?pti|kaiser|pcid|invpcid|ibrs|ibpb|smt|kaslr|smap|smep|hz|hz_full|tsc|rfi_flush
        |spectre_\w+|spec_\w+|_rfi_flush|_stf_barrier|_entry_flush|_uaccess_flush|xsave\w*)
    |mitigations|l1tf|l1d_flush|mds|tsx|tsx_async_abort|srbds|mmio_stale_data|retbleed|ssbd|tsa
    |gather_data_sampling|reg_file_data_sampling|indirect_target_selection|vmscape|clearcpuid
    |isolcpus|rcu_nocbs|rcu_nocb_poll|irqaffinity|maxcpus|nr_cpus|skew_tick|preempt|threadirqs
    |transparent_hugepage|(?:default_)?hugepagesz|hugepages|numa|numa_balancing|mem|vsyscall|vdso
    |idle|(?:intel_idle|processor)\.max_cstate|(?:intel|amd)_pstate|cpuidle\.\w+|cpufreq\.\w+
    |clocksource|nmi_watchdog|nosoftlockup|nowatchdog|audit|selinux|apparmor|elevator|pcie_aspm
    |(?:intel_|amd_)?iommu|iommu\.\w+|scsi_mod\.use_blk_mq|init_on_alloc|init_on_free|psi
    |split_lock_detect|dis_ucode_ldr|kvm(?:.intel|.amd)?\.\w+|quiet|splash|ro|rw""",
    re.VERBOSE,
)
_ARGUMENT = re.compile(r'(?:[^\s"]|"[^"]*"?)+')
_RUNTIMES = re.compile(r"kubepods|docker|libpod|containerd|crio|lxc")
_KERNEL_MESSAGE = re.compile(
    r"page.tables? isolation|\bk?pti\b|kaiser|unmapping kernel|hypervisor detected"
    r"|booting paravirtualized|microcode",
    re.IGNORECASE,
)


def remove_identifiers(path: str, text: str) -> str:
    return _CLEANERS[path](text) if path in _CLEANERS else text


def kernel_messages(log: str) -> str:
    """The lines of dmesg about isolation, the hypervisor and microcode."""
    kept = (
        re.sub(r"^\[[^\]]*\] ?", "", line)
        for line in log.splitlines()
        if _KERNEL_MESSAGE.search(line)
        and not re.search("command line:|parameters|BOOT_IMAGE", line, re.I)
    )
    return remove_passwords("".join(f"{line}\n" for line in dict.fromkeys(kept)))


def _command_line(text: str) -> str:
    arguments = _ARGUMENT.findall(text)
    # What follows `--` is for init, and the kernel ignores it.
    for_kernel = arguments[: arguments.index("--")] if "--" in arguments else arguments
    kept = [
        word if _TUNING.fullmatch(word.strip('"').partition("=")[0].replace("-", "_")) else MASK
        for word in for_kernel
    ]
    return " ".join(kept) + "\n"


def _control_groups(text: str) -> str:
    """Paths name users and pods. Only the container runtime, or that this is the root, is kept."""
    if text.strip() == "0::/":
        return text
    return "".join(f"{runtime}\n" for runtime in sorted(set(_RUNTIMES.findall(text))))


def _machine_id(text: str) -> str:
    if not text.strip():
        return ""
    return hmac.new(text.strip().encode(), b"benchdash", "sha256").hexdigest()[:32] + "\n"


_CLEANERS: dict[str, Callable[[str], str]] = {
    "/etc/machine-id": _machine_id,
    "/proc/cmdline": _command_line,
    "/proc/cpuinfo": lambda text: re.sub(r"(?m)^Serial\s*:.*\n?", "", text),
    "/proc/self/cgroup": _control_groups,
    "/proc/stat": lambda text: "".join(re.findall(r"(?m)^btime .*\n?", text)),
    "/proc/version": lambda text: re.sub(r"[^\s(]*@[^\s)]*", MASK, text),
}
