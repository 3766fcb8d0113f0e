"""Parsing: a delivery turned into drafts. Nothing here writes to the database."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import orjson
from django.conf import settings

from runs.ingest.captures import Captured, Captures
from runs.ingest.delivery import Delivery, Execution, read_execution
from runs.ingest.drafts import Detail, Draft
from runs.ingest.profiled import mark_profiled
from runs.jsontext import storable
from runs.limits import MIB, Limits
from runs.memory import Budget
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
    captures = Captures(delivery.parts, part_keys, execution, limits)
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

    def draft(self, run: ParsedRun, position: int, captured: Captured) -> Draft:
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
