import json

import pytest

from benchdash_agent import bundle
from benchdash_agent.capture import snapshot
from benchdash_agent.capture.machines import CopiedMachine
from benchdash_agent.capture.snapshot import kernel_messages
from runs.hostfacts import read_snapshot
from tests.support.shared import CORPUS, needs_shared


def test_the_bundle_is_reproducible_and_lists_its_commands(agent, pyz):
    assert bundle.build() == pyz.read_bytes()
    listed = set(agent("--help").stdout.split())
    assert {"run", "plan", "push", "flush", "status", "snapshot", "gate"} <= listed


def test_identifiers_and_secrets_never_leave_the_machine(agent):
    files = {
        "proc/cmdline": 'root=UUID=1a nopti x="a pti=on" chap=hush spectre_v2=off -- pti=on',
        "proc/version": "Linux version 6.1.0 (builder@farm) (gcc 12) #1 SMP",
        "proc/cpuinfo": "processor\t: 0\nSerial\t\t: 00cafe\n",
        "proc/self/cgroup": "0::/kubepods/pod-77/user-1000\n",
        "proc/stat": "cpu 1 2 3\nbtime 1700000000\nctxt 5\n",
        "etc/machine-id": "0123456789abcdef\n",
        "sys/class/dmi/id/product_serial": "S3RIAL",
        "run/.containerenv": "name=hush",
    }
    for name, text in files.items():
        agent.file(f"root/{name}", text)

    taken = json.loads(agent("snapshot", "--root", "root").stdout)

    assert "0123456789abcdef" not in taken["files"].pop("/etc/machine-id")
    assert taken["files"] == {
        "/proc/cmdline": "*** nopti *** *** spectre_v2=off\n",
        "/proc/version": "Linux version 6.1.0 (***) (gcc 12) #1 SMP",
        "/proc/cpuinfo": "processor\t: 0\n",
        "/proc/self/cgroup": "kubepods\n",
        "/proc/stat": "btime 1700000000\n",
        "/run/.containerenv": "",
    }
    assert not {"uname", "dmesg"} & taken.keys()


def test_links_in_a_copy_never_lead_to_this_machine(tmp_path):
    for folder in ("etc", "usr/lib"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "usr/lib/os-release").write_text("ID=copy\n")
    (tmp_path / "etc/os-release").symlink_to("/usr/lib/os-release")
    (tmp_path / "etc/hostname").symlink_to("../" * 20 + "proc/sys/kernel/hostname")
    (tmp_path / "proc").symlink_to("/proc")
    (tmp_path / "sys").symlink_to("../" * 20 + "sys")

    files = snapshot.take(CopiedMachine(tmp_path))["files"]

    assert files == {"/etc/os-release": "ID=copy\n", "/usr/lib/os-release": "ID=copy\n"}


def test_only_the_kernels_lines_on_isolation_and_the_hypervisor_are_kept():
    log = (
        "[    0.00] Kernel command line: pti=off iscsi=hush\n"
        "[    0.00] Hypervisor detected: KVM\n"
        "[    0.01] Kernel/User page tables isolation: disabled on command line.\n"
        "[    1.20] eth0: MAC 52:54:00:00:00:01, options set\n"
    )

    assert kernel_messages(log).splitlines() == [
        "Hypervisor detected: KVM",
        "Kernel/User page tables isolation: disabled on command line.",
    ]


def test_a_snapshot_is_reused_until_something_that_matters_changes(agent):
    camera = snapshot.SnapshotCache(CopiedMachine(agent.folder))
    agent.file("proc/meminfo", "MemTotal: 8 kB\nMemFree: 5 kB\n")
    first = camera.take()
    agent.file("proc/meminfo", "MemTotal: 8 kB\nMemFree: 3 kB\n")
    assert camera.take() is first
    agent.file("sys/kernel/debug/x86/pti_enabled", "0\n")
    assert camera.take() is not first


@needs_shared
@pytest.mark.parametrize("host", sorted(CORPUS.glob("hosts/*/")), ids=lambda path: path.name)
def test_capturing_and_cleaning_a_real_host_changes_none_of_its_facts(host):
    paths = (path for path in host.rglob("*") if path.is_file())
    whole = {f"/{path.relative_to(host)}": path.read_text() for path in paths}

    def facts(taken):
        return {key: fact.value for key, fact in read_snapshot(taken).facts.items()}

    assert facts(snapshot.take(CopiedMachine(host))) == facts({"format": 1, "files": whole})
