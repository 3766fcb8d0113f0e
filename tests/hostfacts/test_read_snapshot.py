"""Each rule by which a host's files become facts."""

import random
from datetime import UTC, datetime

import pytest

from runs.dimensions import HOST_FACTS, KEY
from runs.hostfacts import read_snapshot
from runs.problems import Refusal

CPUS = "/sys/devices/system/cpu"
PATHS = {
    "release": "/proc/sys/kernel/osrelease",
    "built": "/proc/sys/kernel/version",
    "cmdline": "/proc/cmdline",
    "debugfs": "/sys/kernel/debug/x86/pti_enabled",
    "meltdown": f"{CPUS}/vulnerabilities/meltdown",
    "vendor": "/sys/class/dmi/id/sys_vendor",
    "product": "/sys/class/dmi/id/product_name",
    "board": "/sys/class/dmi/id/board_vendor",
    "clocks": "/sys/devices/system/clocksource/clocksource0/available_clocksource",
    "xen": "/sys/hypervisor/type",
    "xen_features": "/sys/hypervisor/properties/features",
    "tree": "/proc/device-tree/hypervisor/compatible",
    "cpuinfo": "/proc/cpuinfo",
}
ARM = "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"
RHEL = "3.10.0-957.el7.x86_64"
SERVER = {
    "/proc/cpuinfo": "".join(
        f"processor\t: {n}\nmodel name\t: Some   CPU\nmicrocode\t: 0x2a\n"
        f"physical id\t: {n // 4 * 2}\n"
        f"core id\t\t: {n % 2}\nflags\t\t: lm pti invpcid\n\n"
        for n in range(8)
    ),
    "/proc/meminfo": "MemTotal:       65700000 kB\nMemFree: 1 kB\n",
    "/proc/stat": "cpu 1 2 3\nbtime 1773048600\n",
    "/proc/self/cgroup": "0::/user.slice\n",
    "/proc/sys/kernel/hostname": "db1\n",
    "/proc/sys/kernel/osrelease": "5.10.0-9-amd64\n",
    "/proc/sys/kernel/random/boot_id": "0a1b-2c3d\n",
    "/etc/os-release": 'NAME=Some\nPRETTY_NAME="Some Linux 11"\n',
    "/sys/class/dmi/id/sys_vendor": "Dell Inc.\n",
    "/sys/devices/system/node/online": "0-1,4\n",
    "/sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never\n",
    f"{CPUS}/cpu0/cpufreq/scaling_governor": "powersave\n",
    f"{CPUS}/cpu1/cpufreq/scaling_governor": "performance\n",
    f"{CPUS}/vulnerabilities/spectre_v2": "Mitigation: Retpolines\n",
}


def values(files, **more):
    facts = read_snapshot({"format": 1, "files": files, **more}).facts
    return {key: fact.value for key, fact in facts.items()}


def host(flags="", bugs="", maker="GenuineIntel", dmesg="", **named):
    files = {"/proc/cpuinfo": f"vendor_id : {maker}\nflags : lm {flags}\nbugs : {bugs}\n"}
    files |= {PATHS[name]: text for name, text in named.items()}
    return values(files, dmesg=dmesg)


def test_a_whole_snapshot_gives_every_fact():
    facts = values(SERVER)

    assert facts == {
        "host": "db1", "cpu": "Some CPU", "arch": "x86_64", "sockets": "2", "cores": "4",
        "logical_cpus": "8", "smt": "on", "memory_gib": "63", "microcode": "0x2a",
        "os": "Some Linux 11", "kernel": "5.10.0-9-amd64", "governor": "performance+powersave",
        "thp": "madvise", "numa_nodes": "3", "container": "none", "pti": "on", "pcid": "no",
        "invpcid": "yes", "hypervisor": "none", "mitigation.spectre_v2": "Mitigation: Retpolines",
    }  # fmt: skip
    assert facts.keys() >= HOST_FACTS
    assert values({path[1:]: text for path, text in SERVER.items()}) == facts


def test_what_was_not_captured_is_left_out():
    assert values({}) == {"pti": "unknown", "hypervisor": "unknown"}


def test_evidence_names_what_decided():
    files = {PATHS["release"]: "4.4.0-112-generic", PATHS["cmdline"]: "ro nopti"}

    pti = read_snapshot({"format": 1, "files": files}).facts["pti"]

    assert pti.evidence == "Kernel 4.4.0-112-generic has the patches, and /proc/cmdline has nopti."


@pytest.mark.parametrize(
    ("pti", "evidence"),
    [
        ("on", {"debugfs": "1", "release": RHEL, "cmdline": "nopti"}),
        ("off", {"debugfs": "0", "meltdown": "Mitigation: PTI"}),
        ("not-affected", {"debugfs": "0", "maker": "AuthenticAMD"}),
        ("on", {"flags": "pti", "meltdown": "Not affected"}),
        ("on", {"flags": "kaiser", "cmdline": "pti=off"}),
        ("on", {"meltdown": "Mitigation: PTI"}),
        ("on", {"cpuinfo": "", "meltdown": "Mitigation: RFI Flush, L1D private per thread"}),
        ("off", {"meltdown": "Vulnerable", "dmesg": "Kernel/User page tables isolation: enabled"}),
        ("on", {"dmesg": "Kernel/User page tables isolation: enabled", "cmdline": "nopti"}),
        ("on", {"meltdown": "Not affected", "dmesg": "detected: Kernel page table isolation"}),
        ("on", {"cpuinfo": ARM, "meltdown": "Not affected", "cmdline": "kpti=1"}),
        ("unknown", {"cpuinfo": ARM, "cmdline": "kpti=1"}),
        ("unknown", {"release": RHEL, "cmdline": "pti=on", "maker": "AuthenticAMD"}),
        ("not-affected", {"bugs": "spectre_v1 spectre_v2"}),
        ("not-affected", {"maker": "AuthenticAMD", "bugs": "cpu_insecure", "release": "4.14.11"}),
        ("unknown", {"bugs": "cpu_meltdown", "meltdown": "Unknown (XEN PV detected)"}),
        ("off", {"bugs": "cpu_meltdown spectre_v1"}),
        ("off", {"dmesg": "Kernel/User page tables isolation: disabled on command line."}),
        ("off", {"release": "4.9.75", "cmdline": "pti=off"}),
        ("off", {"release": "5.4.0-1-aws", "cmdline": "mitigations=off"}),
        ("unknown", {"release": "4.9.75", "cmdline": "x.nopti -- nopti", "flags": "ptix"}),
        ("unknown", {"release": RHEL, "cmdline": "nopti"}),
        ("absent", {"release": "4.9.74", "cmdline": "pti=on"}),
        ("absent", {"release": "4.13.0-21-generic", "cmdline": "pti=off"}),
        ("absent", {"release": "3.10.0-693.11.1.el7.x86_64"}),
        ("absent", {"release": "3.16.0-4-amd64", "built": "#1 SMP Debian 3.16.43-2 (2017-04-30)"}),
        ("absent", {"release": "4.1.12", "built": "#2 SMP Thu Nov 30 10:00:00 PST 2017"}),
        ("unknown", {"release": "4.4.0-1047-aws", "cmdline": "nopti"}),
        ("unknown", {"release": "4.9.0-5-amd64", "built": "#1 SMP Debian 4.9.65 (2018-01-04)"}),
        ("unknown", {"release": "4.4.120", "built": "#1 SMP Thu Jan 1 00:00:01 UTC 1970"}),
        ("unknown", {"release": "3.10.0-514.36.5.el7", "built": "#1 Thu Dec 28 21:42:18 EST 2017"}),
    ],
)
def test_pti_follows_the_most_trustworthy_evidence(pti, evidence):
    assert host(**evidence)["pti"] == pti


@pytest.mark.parametrize(
    ("hypervisor", "evidence"),
    [
        ("none", {"xen": "xen", "xen_features": "00002f05"}),
        ("xen", {"xen": "xen", "xen_features": "00002705", "vendor": "Amazon EC2"}),
        ("none", {"vendor": "Amazon EC2", "product": "m7i.metal-24xl"}),
        ("amazon", {"vendor": "Amazon EC2", "clocks": "kvm-clock tsc"}),
        ("google", {"product": "Google Compute Engine", "clocks": "kvm-clock"}),
        ("oracle", {"vendor": "innotek GmbH", "clocks": "kvm-clock"}),
        ("parallels", {"vendor": "Parallels Software"}),
        ("kvm", {"vendor": "QEMU", "clocks": "tsc kvm-clock"}),
        ("kvm", {"dmesg": "[0.0] Hypervisor detected: KVM"}),
        ("kvm", {"cpuinfo": ARM, "tree": "linux,kvm\0epapr\0"}),
        ("kvm", {"vendor": "OpenStack Foundation"}),
        ("vmware", {"vendor": "VMware, Inc.", "board": "Intel Corporation"}),
        ("microsoft", {"vendor": "Microsoft Corporation", "product": "Virtual Machine"}),
        ("microsoft", {"release": "5.15.90.1-microsoft-standard-WSL2"}),
        ("none", {"vendor": "Microsoft Corporation", "product": "Surface Laptop"}),
        ("qemu", {"cpuinfo": "model : IBM pSeries (emulated by qemu)"}),
        ("bhyve", {"product": "BHYVE"}),
        ("unknown", {"flags": "hypervisor", "vendor": "Dell Inc."}),
        ("none", {"vendor": "To Be Filled By O.E.M.", "board": "Tiny Boards Ltd"}),
        ("unknown", {"vendor": "To Be Filled By O.E.M."}),
        ("none", {"cpuinfo": ARM, "vendor": "GIGABYTE"}),
        ("unknown", {"cpuinfo": ARM, "vendor": "Tiny Hosting Ltd"}),
        ("unknown", {"cpuinfo": ARM, "vendor": "Huawei Cloud"}),
    ],
)
def test_the_hypervisor_follows_the_most_specific_evidence(hypervisor, evidence):
    assert host(**evidence)["hypervisor"] == hypervisor


def test_a_file_that_could_not_be_read_still_exists():
    paths = ["/proc/device-tree/ibm,partition-name", "/proc/device-tree/hmc-managed?"]

    assert values({}, unreadable=paths)["hypervisor"] == "powervm"


@pytest.mark.parametrize(
    ("container", "files"),
    [
        ("openvz", {"/proc/vz": ""}),
        (None, {"/proc/vz": "", "/proc/bc": ""}),
        ("wsl", {PATHS["release"]: "4.4.0-19041-Microsoft"}),
        ("lxc", {"/run/systemd/container": "lxc\n", "/.dockerenv": ""}),
        ("podman", {"/run/.containerenv": "", "/.dockerenv": ""}),
        ("docker", {"/.dockerenv": ""}),
        ("kubernetes", {"/proc/self/cgroup": "1:cpu:/kubepods/docker-1"}),
        (None, {"/proc/self/cgroup": "0::/\n"}),
    ],
)
def test_a_container_is_known_by_its_marks(container, files):
    assert values(files).get("container") == container


def test_arm_is_described_from_part_numbers_and_topology():
    files = {"/proc/cpuinfo": ARM * 2}
    for n in range(2):
        files[f"{CPUS}/cpu{n}/topology/physical_package_id"] = "36\n"
        files[f"{CPUS}/cpu{n}/topology/thread_siblings_list"] = f"{n}\n"

    assert values(files) == {
        "cpu": "Arm Neoverse N1", "arch": "aarch64", "logical_cpus": "2", "sockets": "1",
        "cores": "2", "smt": "off", "pti": "unknown", "hypervisor": "unknown",
    }  # fmt: skip


def test_uname_stands_in_for_missing_files():
    facts = values({}, uname={"machine": "ppc64le", "nodename": "p9", "release": "6.1.0"})

    assert (facts["arch"], facts["host"], facts["kernel"]) == ("ppc64le", "p9", "6.1.0")


def test_the_boot_is_dated_by_btime_or_else_by_uptime():
    boot = datetime(2026, 3, 9, 9, 30, tzinfo=UTC)
    later = {"format": 1, "captured_at": "2026-03-09T11:40:00+02:00"}

    by_btime = read_snapshot({**later, "files": SERVER})
    by_uptime = read_snapshot({**later, "files": {"/proc/uptime": "600.21 99.00\n"}})

    assert (by_btime.booted_at, by_btime.boot_id) == (boot, "0a1b-2c3d")
    assert (by_uptime.booted_at, by_uptime.boot_id) == (boot, "")


@pytest.mark.parametrize(
    ("document", "culprit"),
    [
        ([], "JSON object"),
        ({"format": 2, "files": {}}, "'format'"),
        ({"format": 1}, "'files'"),
        ({"format": 1, "files": {"/proc/stat": 5}}, "'/proc/stat'"),
        ({"format": 1, "files": {}, "captured_at": "yesterday"}, "'captured_at'"),
        ({"format": 1, "files": {}, "unreadable": [{}]}, "'unreadable'"),
        ({"format": 1, "files": {}, "uname": "Linux"}, "'uname'"),
        ({"format": 1, "files": {}, "dmesg": ["a"]}, "'dmesg'"),
    ],
)
def test_a_malformed_snapshot_is_refused_by_name(document, culprit):
    with pytest.raises(Refusal, match=culprit):
        read_snapshot(document)


def test_odd_contents_give_only_facts_that_can_be_stored():
    chance = random.Random(1)
    debris = ("", "\0", "\ud800", "9" * 5000, "-", "²", "\n", ":", "[", "#1 Jan 9", "x" * 2000)
    whole = dict.fromkeys(PATHS.values(), "4.4.0-1-generic") | SERVER

    for _ in range(300):
        files = {}
        for path, text in whole.items():
            at = chance.randint(0, len(text))
            files[path] = text[:at] + chance.choice(debris) + text[at + chance.randint(0, 5) :]
        for key, value in values(files).items():
            assert KEY.fullmatch(key)
            assert value.isprintable()
            assert 0 < len(value) <= 300


def test_arm64_without_the_kernels_log_says_that_isolation_may_still_be_on():
    files = {
        PATHS["cpuinfo"]: ARM,
        PATHS["release"]: "5.15.0-91-generic\n",
        PATHS["cmdline"]: "ro\n",
        PATHS["meltdown"]: "Not affected\n",
    }
    pti = read_snapshot({"format": 1, "files": files}).facts["pti"]

    assert pti.value == "not-affected"
    assert "KASLR can still force KPTI on, which only dmesg shows" in pti.evidence
