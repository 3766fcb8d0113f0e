"""The host's processors, memory, name, operating system, tuning and time of boot."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from runs.hostfacts.facts import Fact
from runs.hostfacts.snapshot import Snapshot

_CPUS = "/sys/devices/system/cpu"
_PACKAGE = re.compile(rf"{_CPUS}/cpu(\d+)/topology/physical_package_id")
_SIBLINGS = re.compile(rf"{_CPUS}/cpu(\d+)/topology/thread_siblings_list")
_CORE = re.compile(rf"{_CPUS}/cpu(\d+)/topology/core_id")
_RANGE = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?", re.ASCII)

#: Arm's cpuinfo has no model name. Implementer and part numbers are from Linux's cputype.h.
_ARM_CORES = {
    ("0x41", "0xd03"): "Arm Cortex-A53",
    ("0x41", "0xd05"): "Arm Cortex-A55",
    ("0x41", "0xd07"): "Arm Cortex-A57",
    ("0x41", "0xd08"): "Arm Cortex-A72",
    ("0x41", "0xd0b"): "Arm Cortex-A76",
    ("0x41", "0xd0c"): "Arm Neoverse N1",
    ("0x41", "0xd40"): "Arm Neoverse V1",
    ("0x41", "0xd49"): "Arm Neoverse N2",
    ("0x41", "0xd4f"): "Arm Neoverse V2",
    ("0x41", "0xd84"): "Arm Neoverse V3",
    ("0x41", "0xd85"): "Arm Cortex-X925",
    ("0x41", "0xd87"): "Arm Cortex-A725",
    ("0x43", "0x0af"): "Cavium ThunderX2",
    ("0x46", "0x001"): "Fujitsu A64FX",
    ("0x48", "0xd01"): "HiSilicon TSV110",
    ("0xc0", "0xac3"): "Ampere AmpereOne",
}


@cache
def _field(name: str) -> re.Pattern[str]:
    return re.compile(rf"\n{name}[ \t]*+:(.*)")


@dataclass(frozen=True, slots=True)
class CpuInfo:
    """/proc/cpuinfo. Flags and bugs are the first processor's, since Linux keeps them alike."""

    text: str

    @classmethod
    def of(cls, host: Snapshot) -> "CpuInfo":
        return cls("\n" + host.text("/proc/cpuinfo"))

    def first(self, name: str) -> str:
        found = _field(name).search(self.text)
        return found[1].strip() if found else ""

    def each(self, name: str) -> list[str]:
        return [value.strip() for value in _field(name).findall(self.text)]

    @property
    def flags(self) -> list[str]:
        """Empty on anything but x86."""
        return self.first("flags").split()

    @property
    def bugs(self) -> list[str]:
        return self.first("bugs").split()


def count_in_list(text: str) -> int | None:
    """How many numbers a kernel list such as `0-3,8` stands for."""
    count = 0
    for part in text.split(","):
        found = _RANGE.fullmatch(part)
        if not found or int(found[2] or found[1]) < int(found[1]):
            return None
        count += int(found[2] or found[1]) - int(found[1]) + 1
    return count


def cpu_facts(host: Snapshot, cpu: CpuInfo) -> dict[str, Fact | None]:
    logical, cores = _logical_cpus(host, cpu), _cores(host, cpu)
    facts = {
        "cpu": _model(cpu),
        "logical_cpus": logical,
        "sockets": _sockets(host, cpu),
        "cores": cores,
        "smt": _smt(host, logical, cores),
        "microcode": Fact(cpu.first("microcode"), "The microcode line of /proc/cpuinfo."),
    }
    if flags := cpu.flags:
        for flag in ("pcid", "invpcid"):
            value, verb = ("yes", "include") if flag in flags else ("no", "do not include")
            facts[flag] = Fact(value, f"The flags in /proc/cpuinfo {verb} {flag}.")
    return facts


def _model(cpu: CpuInfo) -> Fact | None:
    name = cpu.first("model name")
    if name and not name.startswith("ARMv"):
        return Fact(name, "The model name in /proc/cpuinfo.")
    if parts := set(zip(cpu.each("CPU implementer"), cpu.each("CPU part"), strict=False)):
        names = (
            _ARM_CORES.get(part, f"Arm implementer {part[0]} part {part[1]}") for part in parts
        )
        return Fact(" + ".join(sorted(names)), "The implementer and part numbers in /proc/cpuinfo.")
    # POWER: `POWER9 (raw), altivec supported`.
    return Fact(name or cpu.first("cpu").partition(",")[0], "The model in /proc/cpuinfo.")


def _logical_cpus(host: Snapshot, cpu: CpuInfo) -> Fact | None:
    # IBM Z numbers its processors before the colon.
    if count := len(cpu.each(r"processor(?: \d+)?")):
        return Fact(str(count), "The processors listed in /proc/cpuinfo.")
    online = count_in_list(host.text(f"{_CPUS}/online"))
    return Fact(str(online), f"Counted from {_CPUS}/online.") if online else None


def _sockets(host: Snapshot, cpu: CpuInfo) -> Fact | None:
    """Ids are counted, as hypervisors leave gaps between them."""
    if ids := set(cpu.each("physical id")):
        return Fact(str(len(ids)), "The distinct physical ids in /proc/cpuinfo.")
    if ids := set(host.matching(_PACKAGE).values()) - {"-1"}:
        return Fact(str(len(ids)), f"The distinct physical_package_id files under {_CPUS}.")
    return None


def _cores(host: Snapshot, cpu: CpuInfo) -> Fact | None:
    # Core ids repeat between the dies of some packages, so the sibling lists are the surer count.
    if siblings := set(host.matching(_SIBLINGS).values()):
        return Fact(str(len(siblings)), f"The distinct thread_siblings_list files under {_CPUS}.")
    if pairs := set(zip(cpu.each("physical id"), cpu.each("core id"), strict=False)):
        return Fact(str(len(pairs)), "The distinct physical and core ids in /proc/cpuinfo.")
    packages = host.matching(_PACKAGE)
    if pairs := {(packages.get(number, ""), core) for number, core in host.matching(_CORE).items()}:
        return Fact(str(len(pairs)), f"The distinct package and core ids under {_CPUS}.")
    return None


def _smt(host: Snapshot, logical: Fact | None, cores: Fact | None) -> Fact | None:
    meanings = {
        "active": {"1": "on", "0": "off"},
        "control": {"on": "on", "off": "off", "forceoff": "off", "notsupported": "off"},
    }
    for name, values in meanings.items():
        if (text := host.text(f"{_CPUS}/smt/{name}")) in values:
            return Fact(values[text], f"{_CPUS}/smt/{name} says {text}.")
    if not (logical and cores):
        return None
    value = "on" if int(logical.value) > int(cores.value) else "off"
    return Fact(value, f"There are {logical.value} logical CPUs on {cores.value} cores.")


_GOVERNOR = re.compile(rf"{_CPUS}/(cpu\d+/cpufreq|cpufreq/policy\d+)/scaling_governor")
_VULNERABILITY = re.compile(rf"{_CPUS}/vulnerabilities/([a-z][a-z0-9_]{{0,60}})")
_NODES = "/sys/devices/system/node/online"
_MEMORY = re.compile(r"^MemTotal:[ \t]+(\d{1,15}) kB", re.MULTILINE | re.ASCII)
_ASSIGNMENT = re.compile(r"^([A-Z_]+)=(.*)", re.MULTILINE)
_CHOSEN = re.compile(r"\[([a-z]{1,20})\]")


def system_facts(host: Snapshot) -> dict[str, Fact | None]:
    nodes = count_in_list(host.text(_NODES))
    governors = sorted(set(host.matching(_GOVERNOR).values()))
    return {
        "host": host.first_line("/proc/sys/kernel/hostname")
        or host.from_uname("nodename")
        or _configured_name(host),
        "os": _operating_system(host),
        "memory_gib": _memory(host),
        "numa_nodes": Fact(str(nodes), f"Counted from {_NODES}.") if nodes else None,
        "governor": Fact("+".join(governors), f"The scaling_governor files under {_CPUS}."),
        "thp": _huge_pages(host),
        **{
            f"mitigation.{name}": Fact(state, f"Read from {_CPUS}/vulnerabilities/{name}.")
            for name, state in host.matching(_VULNERABILITY).items()
        },
    }


def _configured_name(host: Snapshot) -> Fact | None:
    lines = map(str.strip, host.text("/etc/hostname").split("\n"))
    names = (line for line in lines if line and not line.startswith("#"))
    return Fact(next(names, ""), "Read from /etc/hostname.")


def _operating_system(host: Snapshot) -> Fact | None:
    for path in ("/etc/os-release", "/usr/lib/os-release"):
        fields = {
            key: text.strip().strip("\"'") for key, text in _ASSIGNMENT.findall(host.text(path))
        }
        name = (
            fields.get("PRETTY_NAME") or f"{fields.get('NAME', '')} {fields.get('VERSION_ID', '')}"
        )
        if name.strip():
            return Fact(name, f"Read from {path}.")
    return host.first_line("/etc/redhat-release")


def _memory(host: Snapshot) -> Fact | None:
    """Rounded, because what the kernel keeps for itself differs a little from boot to boot."""
    if not (found := _MEMORY.search(host.text("/proc/meminfo"))):
        return None
    gib = int(found[1]) / 2**20
    return Fact(f"{round(gib, 0 if gib >= 2 else 1):g}", f"/proc/meminfo counts {found[1]} kB.")


def _huge_pages(host: Snapshot) -> Fact | None:
    # RHEL 6 has the same file under its own name.
    for folder in ("transparent_hugepage", "redhat_transparent_hugepage"):
        path = f"/sys/kernel/mm/{folder}/enabled"
        if chosen := _CHOSEN.search(host.text(path)):
            return Fact(chosen[1], f"The setting in brackets in {path}.")
    return None


_BOOT_TIME = re.compile(r"^btime (\d{1,10}) *$", re.MULTILINE | re.ASCII)
_UPTIME = re.compile(r"\d{1,9}(?:\.\d+)?(?!\S)", re.ASCII)
_BOOT_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


def boot_id(host: Snapshot) -> str:
    text = host.text("/proc/sys/kernel/random/boot_id")
    return text if _BOOT_ID.fullmatch(text) else ""


def booted_at(host: Snapshot) -> datetime | None:
    if found := _BOOT_TIME.search(host.text("/proc/stat")):
        return datetime.fromtimestamp(int(found[1]), UTC)
    uptime = _UPTIME.match(host.text("/proc/uptime"))
    if uptime and host.captured_at and host.captured_at.timestamp() > float(uptime[0]):
        return host.captured_at - timedelta(seconds=round(float(uptime[0])))
    return None
