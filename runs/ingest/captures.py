"""What the parts beside an upload's file add to its runs: facts, counters and host series."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from typing import Any

from runs.dimensions import as_number
from runs.hostfacts import read_snapshot
from runs.hostfacts.database import read_database
from runs.hostfacts.facts import HostFacts, Observation
from runs.hostfacts.samples import read_samples
from runs.ingest.delivery import SNAPSHOTS, Execution
from runs.ingest.drafts import Detail
from runs.jsontext import load_json
from runs.limits import MIB, Limits
from runs.metrics import operations_per_second
from runs.problems import Notice, Refusal
from runs.readers.parsed import ParsedRun

#: Clocks drift, and a boot's time is only known to the second.
_CLOCK_SLACK = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Captured:
    """What to add to a run."""

    facts: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    detail: Detail = field(default_factory=lambda: Detail())
    warnings: list[Notice] = field(default_factory=list)


_NOTHING_CAPTURED = Captured()


class Captures:
    """What the parts beside the file say about the machines and the database."""

    def __init__(
        self,
        parts: Mapping[str, bytes],
        part_keys: Mapping[str, bytes],
        execution: Execution,
        limits: Limits,
    ) -> None:
        self._execution, self._part_keys = execution, part_keys
        self._hosts = {name: host_facts(parts[name], limits) for name in SNAPSHOTS if name in parts}
        self._observed = {
            name: json_object(parts[name], name, limits)
            for name in ("db", "samples")
            if name in parts
        }

    def for_run(self, run: ParsedRun, *, is_only_run: bool) -> Captured:
        if not (self._hosts or self._observed):
            return _NOTHING_CAPTURED
        captured = Captured()
        for name, host in self._hosts.items():
            if self._is_from_another_boot(host, run):
                message = (
                    "This run started before the boot that the snapshot describes, perhaps under "
                    "another kernel, so the snapshot was not applied. Give its facts as labels."
                )
                captured.warnings.append(Notice("snapshot-from-later-boot", message))
                continue
            prefix = "client." if name == "client_snapshot" else ""
            captured.facts.update({prefix + key: fact.value for key, fact in host.facts.items()})
            captured.detail["client_snapshot" if prefix else "snapshot"] = self._part_keys[
                name
            ].hex()
            captured.warnings.extend(host.warnings)
        # Counters cover the whole execution, so they are a run's own only if it was the only one.
        rate = _rate_over(run, self._execution.duration_s) if is_only_run else None
        for name, part in self._observed.items():
            if name == "db":
                seen = read_database(part, rate, self._execution.duration_s, run.facts)
            else:
                seen = read_samples(part, rate, self._execution.duration_s)
            _add_observation(captured, seen, is_only_run)
        return captured

    def _is_from_another_boot(self, host: HostFacts, run: ParsedRun) -> bool:
        started_at = run.started_at or self._execution.started_at
        if self._execution.id or not (started_at and host.booted_at):
            return False
        return host.booted_at - started_at > _CLOCK_SLACK


def _rate_over(run: ParsedRun, duration_s: float | None) -> float | None:
    """Operations a second over the whole command, which does none while it starts and connects."""
    rate, tool = operations_per_second(run.metrics), run.facts.get("tool")

    def stated(key: str) -> float:
        return as_number(key, run.facts.get(key, "")) or 0

    working_s = 0.0
    if tool == "sysbench" and "elapsed_s" in run.metrics:
        working_s = run.metrics["elapsed_s"] + stated("param.warmup_time")
    elif tool == "pgbench" and rate:
        working_s = stated("param.time") or stated("param.transactions") * stated("threads") / rate
    if rate and duration_s and 0 < working_s < duration_s:
        return rate * working_s / duration_s
    return rate


def host_facts(snapshot: bytes, limits: Limits) -> HostFacts:
    return (_host_facts_cached if len(snapshot) < MIB else _host_facts)(snapshot, limits)


def json_object(data: bytes, name: str, limits: Limits) -> dict[str, Any]:
    value = load_json(data, f"The part `{name}`", limits)
    if not isinstance(value, dict):
        raise Refusal("bad-json", f"The part `{name}` must be a JSON object.")
    return value


def _host_facts(snapshot: bytes, limits: Limits) -> HostFacts:
    return read_snapshot(json_object(snapshot, "snapshot", limits))


_host_facts_cached = lru_cache(maxsize=32)(_host_facts)


def _add_observation(captured: Captured, seen: Observation, is_only_run: bool) -> None:
    captured.facts.update({key: fact.value for key, fact in seen.facts.items()})
    captured.warnings.extend(seen.warnings)
    if seen.facts:
        evidence = captured.detail.setdefault("evidence", {})
        evidence.update({key: fact.evidence for key, fact in seen.facts.items()})
    if is_only_run:
        captured.metrics.update({k: v for k, v in seen.metrics.items() if math.isfinite(v)})
        if seen.counters:
            captured.detail["counters"] = dict(seen.counters)
        if seen.series:
            captured.detail["host_series"] = dict(seen.series)
