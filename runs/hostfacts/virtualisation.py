"""The host's hypervisor and container, by the names that systemd-detect-virt uses."""

import re
from collections.abc import Iterator

from runs.dimensions import UNKNOWN
from runs.hostfacts.facts import Fact
from runs.hostfacts.kernel import Kernel
from runs.hostfacts.snapshot import Snapshot
from runs.hostfacts.system import CpuInfo

_DMI = "/sys/class/dmi/id"
_DMI_FILES = ("sys_vendor", "product_name", "board_vendor", "bios_vendor")
_CLOCKS = "/sys/devices/system/clocksource/clocksource0"
_TREE = "/proc/device-tree"
_XEN_FEATURES = "/sys/hypervisor/properties/features"
_XEN_DOM0 = 1 << 11
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]{1,64}")
_KVM_LOGGED = re.compile(r"Hypervisor detected: KVM|Booting paravirtualized kernel on KVM")

_VIRTUAL_WORDS = re.compile(
    r"cloud|virtual|kvm|hypervisor|red hat|ovirt|nutanix|digitalocean|vultr|linode|seabios|ovmf",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"to be filled|default string|system manufacturer|not |unknown|none|n/a|empty|o\.?e\.?m",
    re.IGNORECASE,
)
#: Only x86 has a flag whose absence backs up any maker's name. Elsewhere it must be one of these.
_HARDWARE_MAKERS = (
    "adlink", "ampere", "apple", "asrock", "asus", "cavium", "cisco", "dell", "foxconn", "fujitsu",
    "gigabyte", "giga computing", "h3c", "hewlett", "hp", "huawei", "ibm", "inspur", "inventec",
    "lenovo", "marvell", "nvidia", "phytium", "qualcomm", "quanta", "raspberry", "solidrun",
    "supermicro", "system76", "wiwynn",
)  # fmt: skip


def hypervisor_of(host: Snapshot, cpu: CpuInfo, kernel: Kernel) -> Fact:
    return next(_findings(host, cpu, kernel))


def _findings(host: Snapshot, cpu: CpuInfo, kernel: Kernel) -> Iterator[Fact]:
    """Each thing that bears on it, the most specific first: many clouds are KVM underneath."""
    dmi = {name: host.text(f"{_DMI}/{name}")[:100] for name in _DMI_FILES}

    def by_dmi(value: str, *prefixes: str) -> Iterator[Fact]:
        for name, text in dmi.items():
            if text.startswith(prefixes):
                yield Fact(value, f"{_DMI}/{name} says '{text}'.")

    def by_word(value: str, path: str, word: str) -> Iterator[Fact]:
        if word in host.text(path):
            yield Fact(value, f"{path} has {word}.")

    if path := _shows_dom0(host):
        yield Fact("none", f"{path} marks Xen's control domain, dom0, which owns the hardware.")
    yield from by_word("xen", "/sys/hypervisor/type", "xen")
    yield from by_dmi("xen", "Xen")
    for amazon in by_dmi("amazon", "Amazon EC2"):
        if ".metal" in dmi["product_name"]:
            yield Fact("none", f"{_DMI}/product_name says '{dmi['product_name']}': bare metal.")
        yield amazon
    yield from by_dmi("google", "Google Compute Engine")
    yield from by_dmi("oracle", "innotek GmbH", "VirtualBox")
    yield from by_dmi("parallels", "Parallels")
    yield from by_word("kvm", f"{_CLOCKS}/available_clocksource", "kvm-clock")
    yield from by_word("kvm", f"{_CLOCKS}/current_clocksource", "kvm-clock")
    if logged := _KVM_LOGGED.search(host.dmesg):
        yield Fact("kvm", f"The kernel's log says '{logged[0]}'.")
    yield from by_word("kvm", f"{_TREE}/hypervisor/compatible", "linux,kvm")
    yield from by_dmi("kvm", "KVM", "OpenStack", "KubeVirt")
    yield from by_dmi("vmware", "VMware", "VMW")
    yield from by_word("vmware", f"{_TREE}/hypervisor/compatible", "vmware")
    if dmi["product_name"].startswith("Virtual Machine"):
        yield from by_dmi("microsoft", "Microsoft Corporation")
    if "WSL2" in kernel.name or "microsoft-standard" in kernel.name:
        yield Fact("microsoft", "The kernel's release is that of WSL 2, which runs on Hyper-V.")
    yield from by_dmi("qemu", "QEMU")
    yield from by_word("qemu", "/proc/cpuinfo", "emulated by qemu")
    yield from by_dmi("bochs", "Bochs")
    yield from by_dmi("bhyve", "BHYVE")
    if cpu.first("platform") == "PowerNV":
        yield Fact("none", "The platform in /proc/cpuinfo is PowerNV, which is bare metal.")
    if host.exists(f"{_TREE}/ibm,partition-name") and host.exists(f"{_TREE}/hmc-managed?"):
        yield Fact("powervm", f"{_TREE} names a partition that a management console runs.")
    yield _unnamed(cpu, dmi)


def _shows_dom0(host: Snapshot) -> str:
    if "control_d" in host.text("/proc/xen/capabilities"):
        return "/proc/xen/capabilities"
    features = host.text(_XEN_FEATURES)
    is_dom0 = _HEXADECIMAL.fullmatch(features) and int(features, 16) & _XEN_DOM0
    return _XEN_FEATURES if is_dom0 else ""


def _unnamed(cpu: CpuInfo, dmi: dict[str, str]) -> Fact:
    if "hypervisor" in cpu.flags:
        return Fact(UNKNOWN, "/proc/cpuinfo has the hypervisor flag, but nothing names which.")
    if not _VIRTUAL_WORDS.search(" ".join(dmi.values())):
        for name in ("sys_vendor", "board_vendor"):
            maker = dmi[name]
            is_named = maker and cpu.flags and not _PLACEHOLDER.match(maker)
            if is_named or maker.lower().startswith(_HARDWARE_MAKERS):
                return Fact("none", f"{_DMI}/{name} says '{maker}', and no hypervisor shows.")
    return Fact(UNKNOWN, f"No hypervisor shows, but nothing in {_DMI} names a maker of hardware.")


_CGROUP = "/proc/self/cgroup"
_MARKERS = {"/run/.containerenv": "podman", "/.dockerenv": "docker"}
_CGROUP_HINTS = {"kubepods": "kubernetes", "libpod": "podman", "docker": "docker", "lxc": "lxc"}


def container_of(host: Snapshot, kernel: Kernel) -> Fact | None:
    if host.exists("/proc/vz") and not host.exists("/proc/bc"):
        return Fact("openvz", "/proc/vz exists without /proc/bc, which only its host has.")
    if "Microsoft" in kernel.name or "WSL" in kernel.name:
        return Fact("wsl", "The kernel's release is that of WSL.")
    if declared := host.first_line("/run/host/container-manager", "/run/systemd/container"):
        return declared
    for path, kind in _MARKERS.items():
        if host.exists(path):
            return Fact(kind, f"{path} exists.")
    for hint, kind in _CGROUP_HINTS.items():
        if hint in host.text(_CGROUP):
            return Fact(kind, f"{_CGROUP} mentions {hint}.")
    # Files that are missing prove something only if they were looked for. A container with its
    # own cgroup namespace sees itself at the root, and may leave no other sign.
    if _CGROUP in host.files and host.text(_CGROUP) != "0::/":
        return Fact("none", f"Neither {_CGROUP} nor any marker file shows a container.")
    return None
