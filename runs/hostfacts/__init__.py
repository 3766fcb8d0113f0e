"""A snapshot of a host's raw files, turned into facts that each carry their evidence."""

from collections.abc import Mapping
from typing import Any

from runs.hostfacts import system
from runs.hostfacts.facts import Fact, HostFacts
from runs.hostfacts.kernel import Kernel, pti_of
from runs.hostfacts.snapshot import Snapshot
from runs.hostfacts.system import CpuInfo, cpu_facts
from runs.hostfacts.virtualisation import container_of, hypervisor_of

__all__ = ["read_snapshot"]

_LONGEST_VALUE = 300


def read_snapshot(snapshot: Mapping[str, Any]) -> HostFacts:
    """Raises `Refusal` for a document that is no snapshot. Odd files only give fewer facts."""
    host = Snapshot.from_json(snapshot)
    cpu = CpuInfo.of(host)
    kernel = Kernel.of(host, cpu)
    found = {
        **cpu_facts(host, cpu),
        **system.system_facts(host),
        "kernel": kernel.release,
        "arch": kernel.arch,
        "pti": pti_of(host, cpu, kernel),
        "hypervisor": hypervisor_of(host, cpu, kernel),
        "container": container_of(host, kernel),
    }
    facts = {
        key: Fact(value, fact.evidence)
        for key, fact in found.items()
        if fact and (value := " ".join(fact.value.split())[:_LONGEST_VALUE].rstrip())
    }
    return HostFacts(facts, host.captured_at, system.booted_at(host), system.boot_id(host))
