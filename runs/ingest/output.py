"""A delivery's file read into runs, in the light of how the command ended."""

from dataclasses import replace

from runs.ingest.delivery import Delivery
from runs.ingest.execution import Execution
from runs.limits import MIB, Limits
from runs.memory import Budget
from runs.problems import LimitExceeded, Notice, Refusal
from runs.readers import read_upload
from runs.readers.command import read_command
from runs.readers.parsed import ParsedRun, Reading, ReadOptions, Status
from runs.readers.text import decode

_COMPANION = "log."
#: sysbench ends with this status after a forced shutdown, whose summary is good.
_FORCED_SHUTDOWN = 2
_FACTS_OF_A_PART, _PER_ADDED_DIMENSION = 60, 120


def read_output(delivery: Delivery, execution: Execution, options: ReadOptions) -> Reading:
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
    is_benchmark = execution.command and not {"prepare", "cleanup"} & set(execution.command)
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
    last_words = decode(delivery.content[-MIB:]).strip()[-500:]
    error = f"The command ended with status {execution.exit_status}.\n{last_words}".strip()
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


def _with_command(run: ParsedRun, execution: Execution) -> ParsedRun:
    commanded = read_command(execution.command)
    facts = {**execution.facts, **commanded, **run.facts}
    # A log shows only the kind of test; the command names the script.
    if "workload" in commanded:
        facts["workload"] = commanded["workload"]
    return replace(run, facts=facts)
