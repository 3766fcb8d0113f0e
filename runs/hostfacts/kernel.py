"""The running kernel: its release, its architecture and whether it has page-table isolation."""

import re
from dataclasses import dataclass

from runs.dimensions import UNKNOWN
from runs.hostfacts.facts import Fact
from runs.hostfacts.snapshot import Snapshot
from runs.hostfacts.system import CpuInfo

_Numbers = tuple[int, ...]

_RELEASE = re.compile(r"(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(.*)", re.ASCII)
_IN_VERSION = re.compile(r"Linux version (\S+)")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# `Tue Jan 9 19:52:39 UTC 2018`, or Debian's `(2017-06-26)`.
_BUILD_DATE = re.compile(
    rf"({'|'.join(_MONTHS)}) {{1,2}}\d\d? [\d:]{{8}} (?:\S{{1,6}} )?(\d{{4}})"
    r"|\((\d{4})-(\d\d)-\d\d\)",
    re.ASCII,
)
_ARCH_SUFFIX = re.compile(r"[.-](x86_64|amd64|aarch64|arm64|ppc64le|ppc64|s390x|i?686)(?:-pae)?$")
_ARCH_NAMES = {"amd64": "x86_64", "arm64": "aarch64", "686": "i686"}

# The first x86-64 releases with isolation, by series.
_UPSTREAM = {(4, 14): 11, (4, 9): 75, (4, 4): 110}
_UBUNTU = {(4, 13, 0): 25, (4, 4, 0): 108, (3, 13, 0): 139}
_RHEL = {(3, 10, 0): (693, 11, 6), (2, 6, 32): (696, 18, 7)}
#: No suffix, a tree with changes, or one of Ubuntu's unmodified mainline builds.
_UPSTREAM_SUFFIX = re.compile(r"\+?|-0\d{5}-generic")
_UBUNTU_SUFFIX = re.compile(r"-(\d{1,4})-generic", re.ASCII)
_RHEL_SUFFIX = re.compile(r"-(\d{1,5}(?:\.\d{1,5}){0,5})\.el[67](?!uek)", re.ASCII)
_FIRST_PATCHES = (2017, 12)


@dataclass(frozen=True, slots=True)
class Kernel:
    release: Fact | None
    arch: Fact | None
    #: The year and month of the build.
    built: _Numbers | None
    #: The boot arguments, up to the `--` after which they are init's.
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, host: Snapshot, cpu: CpuInfo) -> "Kernel":
        release = host.first_line("/proc/sys/kernel/osrelease") or host.from_uname("release")
        if not release and (found := _IN_VERSION.match(host.text("/proc/version"))):
            release = Fact(found[1], "Read from /proc/version.")
        arguments = host.text("/proc/cmdline").partition(" -- ")[0].split()
        arch = _arch(host, cpu, release.value if release else "")
        return cls(release, arch, _built(host), tuple(arguments))

    @property
    def name(self) -> str:
        return self.release.value if self.release else ""

    @property
    def is_rhel_6_or_7(self) -> bool:
        """These switch isolation at run time, and show it in neither the flags nor the bugs."""
        return self.name.startswith(("2.6.32-", "3.10.0-")) and bool(
            re.search(r"\.el[67]", self.name)
        )

    def has_isolation(self) -> bool | None:
        """Whether the release and the build date show that the code is there; None if neither."""
        if not (found := _RELEASE.fullmatch(self.name)):
            return None
        numbers = tuple(int(number or 0) for number in found.groups()[:3])
        if self.built and self.built < _FIRST_PATCHES and numbers < (4, 14, 11):
            return False
        if self.arch and self.arch.value != "x86_64":
            return None
        return self._by_release(numbers, found[4])

    def _by_release(self, numbers: _Numbers, suffix: str) -> bool | None:
        if numbers >= (4, 15, 0):
            return None if numbers == (4, 15, 0) and "rc" in suffix else True
        if (first := _UPSTREAM.get((numbers[0], numbers[1]))) and _UPSTREAM_SUFFIX.fullmatch(
            suffix
        ):
            return numbers[2] >= first
        if numbers in _UBUNTU and (ubuntu := _UBUNTU_SUFFIX.fullmatch(suffix)):
            return int(ubuntu[1]) >= _UBUNTU[numbers]
        if numbers in _RHEL and (rhel := _RHEL_SUFFIX.match(suffix)):
            build = tuple(map(int, rhel[1].split(".")))
            # Older minor releases with extended support got the patches under lower numbers.
            is_late_backport = build[0] < _RHEL[numbers][0] and self.built is not None
            return None if is_late_backport else build >= _RHEL[numbers]
        return None


def _built(host: Snapshot) -> _Numbers | None:
    # The date of the build follows its number; any before that is the compiler's.
    text = host.text("/proc/sys/kernel/version") or host.text("/proc/version").partition("#")[2]
    if not (found := _BUILD_DATE.search(text)):
        return None
    year = int(found[2] or found[3])
    month = _MONTHS.index(found[1]) + 1 if found[1] else int(found[4])
    # Reproducible builds are dated 1970 or 1980.
    return (year, month) if year > 1991 else None


def _arch(host: Snapshot, cpu: CpuInfo, release: str) -> Fact | None:
    if stated := host.from_uname("machine") or host.first_line("/proc/sys/kernel/arch"):
        return stated
    if suffix := _ARCH_SUFFIX.search(release):
        return Fact(_ARCH_NAMES.get(suffix[1], suffix[1]), "The end of the kernel's release.")
    if "lm" in cpu.flags:
        return Fact("x86_64", "The flags in /proc/cpuinfo include lm.")
    if "asimd" in cpu.first("Features").split():
        return Fact("aarch64", "The features in /proc/cpuinfo include asimd.")
    return None


_DEBUGFS = "/sys/kernel/debug/x86/pti_enabled"
_MELTDOWN = "/sys/devices/system/cpu/vulnerabilities/meltdown"
_OFF_SWITCHES = ("pti=off", "nopti", "mitigations=off", "kpti=0")
# 4.4 and 4.9 called the feature kaiser, and the first patched kernels the bug cpu_insecure.
_FLAGS = ("pti", "kaiser")
_BUGS = ("cpu_meltdown", "cpu_insecure")
_LOGGED = re.compile(
    r"(?P<on>page tables isolation: (?:force )?enabled|Unmapping kernel while in userspace"
    r"|detected(?: feature)?: Kernel page table isolation|page table isolation forced ON)"
    r"|page tables isolation: disabled|page table isolation forced OFF"
)
_RHEL_DOUBT = (
    f"RHEL 6 and 7 can switch isolation while running: capture as root, to read {_DEBUGFS}."
)
_ARM64_DOUBT = (
    "On arm64, KASLR can still force KPTI on, which only dmesg shows, and the snapshot has no such "
    "line. Capture as root soon after a boot to be sure."
)


def pti_of(host: Snapshot, cpu: CpuInfo, kernel: Kernel) -> Fact:
    """Whether isolation is on: by live state, else the log, boot arguments, then the release."""
    meltdown = host.text(_MELTDOWN)[:200]
    by_sysfs = f"{_MELTDOWN} says '{meltdown}'."
    unaffected = _unaffected(cpu, meltdown)
    logged = [*_LOGGED.finditer(host.dmesg)][-1:]

    if host.text(_DEBUGFS) == "1":
        return Fact("on", f"{_DEBUGFS} is 1.")
    if host.text(_DEBUGFS) == "0":
        return unaffected or Fact("off", f"{_DEBUGFS} is 0.")
    for flag in _FLAGS:
        if flag in cpu.flags:
            return Fact("on", f"The flags in /proc/cpuinfo include {flag}.")
    if meltdown.startswith("Mitigation: PTI"):
        return Fact("on", by_sysfs)
    if "RFI Flush" in meltdown:
        return Fact("on", f"{by_sysfs} That flush is POWER's counterpart of isolation.")
    if meltdown.startswith("Vulnerable"):
        return Fact("off", by_sysfs)
    if logged and logged[0]["on"]:
        return Fact("on", f"The kernel's log says '{logged[0][0]}'.")
    if meltdown and "kpti=1" in kernel.arguments and not cpu.flags:
        return Fact("on", "/proc/cmdline has kpti=1, which forces isolation on arm64.")
    if kernel.is_rhel_6_or_7 and "pti=on" in kernel.arguments:
        return Fact(UNKNOWN, f"/proc/cmdline has pti=on. {_RHEL_DOUBT}")
    if unaffected and kernel.arch and kernel.arch.value == "aarch64" and not logged:
        return Fact(unaffected.value, f"{unaffected.evidence} {_ARM64_DOUBT}")
    if unaffected:
        return unaffected
    if meltdown.startswith("Unknown (XEN PV") or host.text("/sys/hypervisor/guest_type") == "PV":
        return Fact(UNKNOWN, "A Xen PV guest never isolates, and cannot see whether Xen does.")
    for bug in _BUGS:
        if bug in cpu.bugs:
            return Fact("off", f"/proc/cpuinfo lists the bug {bug}, but no pti or kaiser flag.")
    if logged:
        return Fact("off", f"The kernel's log says '{logged[0][0]}'.")
    return _pti_by_release(kernel)


def _unaffected(cpu: CpuInfo, meltdown: str) -> Fact | None:
    if meltdown.startswith("Not affected"):
        return Fact("not-affected", f"{_MELTDOWN} says '{meltdown}'.")
    if "spectre_v1" in cpu.bugs and not any(bug in cpu.bugs for bug in _BUGS):
        return Fact("not-affected", "/proc/cpuinfo lists the bug spectre_v1 but not cpu_meltdown.")
    if cpu.first("vendor_id") == "AuthenticAMD":
        return Fact("not-affected", "/proc/cpuinfo shows an AMD processor, which Meltdown spares.")
    return None


def _pti_by_release(kernel: Kernel) -> Fact:
    name, has_isolation = kernel.name[:100], kernel.has_isolation()
    if has_isolation is False:
        return Fact("absent", f"Kernel {name} is older than the isolation patches.")
    if kernel.is_rhel_6_or_7:
        return Fact(UNKNOWN, _RHEL_DOUBT)
    for switch in _OFF_SWITCHES:
        if has_isolation and switch in kernel.arguments:
            return Fact("off", f"Kernel {name} has the patches, and /proc/cmdline has {switch}.")
    return Fact(UNKNOWN, f"Neither /proc/cpuinfo, {_MELTDOWN} nor the kernel's release settles it.")
