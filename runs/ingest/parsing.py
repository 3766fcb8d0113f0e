"""Parsing: a delivery turned into drafts. Nothing here writes to the database."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any, cast

import orjson
from django.conf import settings

from runs.dimensions import as_number
from runs.hostfacts import read_snapshot
from runs.hostfacts.database import read_database
from runs.hostfacts.facts import HostFacts, Observation
from runs.hostfacts.samples import read_samples
from runs.ingest.delivery import SNAPSHOTS, Delivery, Execution, read_execution
from runs.ingest.drafts import Detail, Draft
from runs.ingest.profiled import mark_profiled
from runs.jsontext import load_json, storable
from runs.limits import MIB, Limits
from runs.memory import Budget
from runs.metrics import operations_per_second
from runs.models import Project, Upload
from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers import read_upload
from runs.readers.command import only_prepares, read_command, read_config_options
from runs.readers.parsed import ParsedRun, Reading, ReadOptions, Status, split_fields
from runs.readers.text import decode


@dataclass(frozen=True, slots=True)
class ParsedUpload:
    reading: Reading
    drafts: list[Draft]
    #: The content address of each part, `file` included.
    part_keys: Mapping[str, bytes]
    warnings: list[Notice]


def parse(project: Project, delivery: Delivery, limits: Limits) -> ParsedUpload:
    parts = {**delivery.parts, "file": delivery.content}
    part_keys = {name: project.key_for("blob", part) for name, part in parts.items()}
    execution = _with_config(read_execution(delivery.meta, limits), delivery.meta)
    captures = _Captures(delivery.parts, part_keys, execution, limits)
    reading = _read_output(delivery, execution, delivery.read_options(project, limits))
    builder = _DraftBuilder(project, {**execution.labels, **delivery.labels}, execution, limits)
    drafts = []
    for position, run in enumerate(reading.runs):
        captured = captures.for_run(run, is_only_run=len(reading.runs) == 1)
        drafts.append(builder.draft(run, position, captured))
    mark_profiled(drafts, delivery, part_keys, limits)
    return ParsedUpload(reading, drafts, part_keys, [*reading.warnings, *builder.warnings()])


def drafts_of(project: Project, upload: Upload | None) -> list[Draft]:
    """A stored upload as today's readers read it. Empty if it is gone, or if they refuse it."""
    try:
        return parse(project, Delivery.of(upload), settings.LIMITS).drafts if upload else []
    except Refusal:
        return []


class _DraftBuilder:
    def __init__(
        self, project: Project, sent: Mapping[str, str], execution: Execution, limits: Limits
    ) -> None:
        self._project, self._sent, self._execution, self._limits = project, sent, execution, limits
        self._row_key = project.keyer("row", orjson.dumps(sent, option=orjson.OPT_SORT_KEYS))
        self._log_key = project.keyer("log")
        self._overruled: set[str] = set()

    def draft(self, run: ParsedRun, position: int, captured: "_Captured") -> Draft:
        execution = self._execution
        facts = {**run.facts, **captured.facts} if captured.facts else run.facts
        labels, detail = self._with_sent(run.labels) if self._sent else run.labels, _detail(run)
        if captured.detail:
            detail |= captured.detail
        if host_names := self._project.host_names:
            host = labels.get("host") or facts.get("host", "")
            if renamed := host_names.get(host):
                labels, detail["sent_host"] = {**labels, "host": renamed}, host
            elif host in host_names.values():
                detail["sent_host"] = host
        labels, fields = split_fields(labels)
        identity = run.identity.encode("utf-8", "replace")
        draft = Draft(
            key=self._row_key(identity) if run.from_table else self._log_key(identity),
            position=position,
            status=run.status,
            facts=facts,
            labels=labels,
            fields=fields,
            metrics={**run.metrics, **captured.metrics} if captured.metrics else run.metrics,
            n=run.n,
            sd=run.sd,
            # The agent's clock knows its zone, but it only saw the first run start.
            started_at=(execution.started_at if position == 0 else None) or run.started_at,
            notices=(*run.warnings, *captured.warnings, *execution.warnings),
            detail=detail,
            parsed=run,
        )
        for result in run.result_keys if run.result_key else ():
            draft.aliases |= {(self._project.key_for("result", result.encode()), run.shape)}
        if execution.id and not run.from_table:
            # The text stays an alias, so that pushing a copy of the output later adds nothing.
            draft.aliases |= {(draft.key, "")}
            draft.key = self._project.key_for("execution", f"{execution.id} {position}".encode())
            draft.detail = {**draft.detail, "execution": execution.id}
        self._check_size(draft)
        return draft

    def warnings(self) -> list[Notice]:
        return [
            Notice(
                "label-overruled",
                f"The label {key}={self._sent[key]} was sent, but some runs have their own {key} "
                "in a table's cell or a file's path, which stands.",
                {"key": key},
            )
            for key in sorted(self._overruled)
        ]

    def _with_sent(self, own: Mapping[str, str]) -> Mapping[str, str]:
        labels = {**self._sent, **own}
        if not self._sent.items() <= labels.items():
            self._overruled.update(key for key, value in self._sent.items() if labels[key] != value)
        return labels

    def _check_size(self, draft: Draft) -> None:
        limits = self._limits
        if len(draft.facts) + len(draft.labels) > limits.dimensions_per_run:
            what = "A run's number of dimensions"
            raise LimitExceeded("dimensions_per_run", limits.dimensions_per_run, what)
        if len(draft.metrics) > limits.metrics_per_run:
            what = "A run's number of metrics"
            raise LimitExceeded("metrics_per_run", limits.metrics_per_run, what)


def _detail(run: ParsedRun) -> Detail:
    detail = cast(Detail, {**run.details})
    if run.series and run.series.seconds:
        detail["series"] = {"seconds": run.series.seconds, **run.series.columns}
    if run.error:
        detail["error"] = storable(run.error)
    if run.path:
        detail["path"] = storable(run.path)
    if run.lines and not run.from_table:
        detail["lines"] = list(run.lines)
    return detail


_COMPANION = "log."
#: sysbench ends with this status after a forced shutdown, whose summary is good.
_FORCED_SHUTDOWN = 2
_FACTS_OF_A_PART, _PER_ADDED_DIMENSION = 60, 120


def _read_output(delivery: Delivery, execution: Execution, options: ReadOptions) -> Reading:
    """The runs in the file, with their status corrected by how the command ended."""
    if execution.elapsed_s is not None:
        return _timed(delivery, execution)
    companions = {
        name.removeprefix(_COMPANION): part
        for name, part in delivery.parts.items()
        if name.startswith(_COMPANION)
    }
    try:
        reading = read_upload(delivery.content, options, name=delivery.name, companions=companions)
    except Refusal as refusal:
        if isinstance(refusal, LimitExceeded) or not _ended_badly(execution):
            raise
        reading = Reading("text", [])
    reading = _with_added_memory(reading, delivery, execution, options.limits)
    runs = list(reading.runs)
    if not runs and _ended_badly(execution):
        return Reading(reading.format, [_bare_run(delivery, execution)])
    if not (runs and (execution.command or execution.facts or execution.was_killed)):
        return reading
    runs[-1] = _as_it_ended(runs[-1], execution, is_only_run=len(runs) == 1)
    return replace(reading, runs=[_with_command(run, execution) for run in runs])


def _with_added_memory(
    reading: Reading, delivery: Delivery, execution: Execution, limits: Limits
) -> Reading:
    """Every run is about to get its own copy of the labels and facts that came with the file."""
    added = len(delivery.labels) + len(execution.labels) + len(execution.facts)
    added += len(execution.command) + _FACTS_OF_A_PART * len(delivery.parts)
    memory = Budget(limits, reading.memory)
    memory.take(len(reading.runs) * added * _PER_ADDED_DIMENSION)
    return replace(reading, memory=memory.peak)


def _ended_badly(execution: Execution) -> bool:
    """Whether a benchmark was started and did not finish, which is a result worth keeping."""
    is_benchmark = execution.command and not only_prepares(execution.command)
    return bool(execution.id and is_benchmark and (execution.exit_status or execution.interrupted))


def _timed(delivery: Delivery, execution: Execution) -> Reading:
    facts = {"tool": "time", **execution.facts}
    if execution.exit_status or execution.interrupted:
        return Reading("time", [replace(_bare_run(delivery, execution), facts=facts)])
    assert execution.elapsed_s is not None
    identity = f"{execution.command} {execution.started_at} {execution.elapsed_s}"
    return Reading("time", [ParsedRun("ok", identity, {"elapsed_s": execution.elapsed_s}, facts)])


def _bare_run(delivery: Delivery, execution: Execution) -> ParsedRun:
    status: Status = "incomplete" if execution.was_killed else "failed"
    last_output = decode(delivery.content[-MIB:]).strip()[-500:]
    error = f"The command ended with status {execution.exit_status}.\n{last_output}".strip()
    run = ParsedRun(status, execution.id, {}, error="" if execution.was_killed else error)
    return _with_command(run, execution)


def _as_it_ended(run: ParsedRun, execution: Execution, *, is_only_run: bool) -> ParsedRun:
    status = execution.exit_status
    if execution.interrupted and run.status == "ok" and (run.is_open or is_only_run):
        return replace(run, status="incomplete")
    if not status or execution.was_killed:
        return run
    ending = f"The command ended with status {status}."
    if run.status == "incomplete":
        return replace(run, status="failed", error=run.error or ending)
    if run.status == "ok" and (run.facts.get("tool"), status) != ("sysbench", _FORCED_SHUTDOWN):
        warning = Notice("exit-status", f"{ending} Its result is whole, but check its output.")
        return replace(run, warnings=[*run.warnings, warning])
    return run


def _with_config(execution: Execution, meta: Mapping[str, Any]) -> Execution:
    options = meta.get("config_options") or []
    if not (isinstance(options, list) and all(isinstance(option, str) for option in options)):
        raise Refusal("bad-meta", "In the part `meta`, `config_options` must be a list of words.")
    return replace(execution, facts={**read_config_options(options), **execution.facts})


def _with_command(run: ParsedRun, execution: Execution) -> ParsedRun:
    commanded = read_command(execution.command)
    facts = {**execution.facts, **commanded, **run.facts}
    # A log shows only the kind of test; the command names the script.
    if "workload" in commanded:
        facts["workload"] = commanded["workload"]
    asked = execution.facts.get("threads")
    if asked and asked != facts["threads"]:
        message = (
            f"The agent was asked for {asked} threads, but the benchmark ran with "
            f"{facts['threads']}, which is what is recorded. Put {{threads}} in the command, or "
            "have the script read $BENCHDASH_THREADS."
        )
        run = replace(run, warnings=[*run.warnings, Notice("threads-mismatch", message)])
    return replace(run, facts=facts)


#: Clocks drift, and a boot's time is only known to the second.
_CLOCK_SLACK = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class _Captured:
    """What to add to a run."""

    facts: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    detail: Detail = field(default_factory=lambda: Detail())
    warnings: list[Notice] = field(default_factory=list)


_NOTHING_CAPTURED = _Captured()


class _Captures:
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

    def for_run(self, run: ParsedRun, *, is_only_run: bool) -> _Captured:
        if not (self._hosts or self._observed):
            return _NOTHING_CAPTURED
        captured = _Captured()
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


def _add_observation(captured: _Captured, seen: Observation, is_only_run: bool) -> None:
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
