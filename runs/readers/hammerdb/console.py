"""Runs from the lines HammerDB prints: its standard output, `hammerdb.log` or a job's output."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from runs.problems import Notice
from runs.readers.collecting import own_text
from runs.readers.hammerdb import profiles
from runs.readers.hammerdb.attachments import Samples, samples_from_messages, with_samples
from runs.readers.hammerdb.messages import (
    Message,
    SessionSettings,
    engine,
    job_start,
    messages_in,
    moment,
    sections,
)
from runs.readers.hammerdb.outcomes import ExecutionOutcome, read_queries, read_transactions
from runs.readers.parsed import ParsedRun, Status
from runs.readers.wrappers import LogLine, moment_in

_TPROC_C = frozenset(
    {"result", "damaged", "rampup", "duration", "timed", "active_users", "sessions"}
)
_TPROC_H = frozenset({"query_start", "query", "query_set"})
_STARTS = _TPROC_C | _TPROC_H | {"running", "profiler", "working", "error", "refresh", "geomean"}
_OWN = _STARTS | {"log", "created_user", "created", "db_version", "finished", "complete", "job"}
_CREATION = frozenset({"created_user", "created"})
_ONLY_ON_STDOUT = _CREATION | {"running", "finished", "complete"}
_PROGRESS = frozenset({"log", "rampup", "timed", "working", "profiler", "query_start", "query"})
_MEAN_IN_FULL = re.compile(r"\d+\.\d{5}")

NO_RUNS = Notice(
    "no-runs",
    "This is HammerDB output without a timed run, such as a schema build or the untimed driver. "
    "For a result, set the driver to timed and send the output of vurun.",
)


def read_console(
    lines: Sequence[LogLine], settings: SessionSettings | None = None, *, is_cut_off: bool = False
) -> Iterator[ParsedRun | Samples]:
    """Each run, and the samples of any counter that ran apart from one."""
    settings = settings or SessionSettings()
    created_users, is_log = 0, False
    messages = (
        message
        for message in messages_in(lines)
        if not (is_cut_off and message.place == len(lines) - 1 and _may_be_cut(message))
    )
    for section in sections(messages):
        first = section[0]
        if first.kind in ("banner", "log"):
            settings = SessionSettings(
                tool_version=first.values[0] if first.kind == "banner" else ""
            )
            created_users, is_log = 0, first.kind == "log"
        start = next((n for n, said in enumerate(section) if said.kind in _STARTS), len(section))
        for message in section[:start]:
            settings.update(message)
            if message.kind in _CREATION:
                created_users = int(message.values[0])
        kinds = {message.kind for message in section}
        # Users that run again are not created again, but an excerpt may have dropped the lines.
        known_users = created_users if kinds & _ONLY_ON_STDOUT else 0
        if not known_users and {"running", "complete"} <= kinds:
            known_users = max(message.user for message in section)
        if outcome := _outcome(section, kinds, settings, known_users):
            shape = _shape(kinds, lines[section[start].place], is_log)
            run = _run(section, lines, outcome, shape)
            during = section[start : _position(section, "complete")]
            run = with_samples(run, samples_from_messages(during, settings.refresh_rate))
            yield profiles.with_profile(run, profiles.from_messages(section))
        elif first.kind == "other_file" and (samples := samples_from_messages(section)):
            yield samples
        for message in section[start:]:
            settings.update(message)


def _shape(kinds: set[str], first_line: LogLine, is_log: bool) -> str:
    if first_line.text.startswith("Virtual User "):
        return "job-text"
    if kinds & _ONLY_ON_STDOUT:
        return "stdout"
    # Scripts often end by repeating the results, which are then no further runs.
    return "log" if is_log and kinds & _PROGRESS else "excerpt"


def _may_be_cut(message: Message) -> bool:
    """Whether a message ends in a number, so that nothing shows if digits are missing."""
    if message.kind == "geomean":
        return not _MEAN_IN_FULL.fullmatch(message.values[1])
    return message.kind in ("db_version", "warehouses")


def _position(section: Sequence[Message], kind: str) -> int:
    return next((n for n, message in enumerate(section) if message.kind == kind), len(section))


def _outcome(
    section: Sequence[Message], kinds: set[str], settings: SessionSettings, created_users: int
) -> ExecutionOutcome | None:
    """None for schema builds, the untimed driver, and users that were never started."""
    if kinds & _TPROC_C:
        benchmark = "c"
    elif kinds & _TPROC_H:
        benchmark = "h"
    elif kinds & {"schema_work", "untimed"} or not kinds & _STARTS:
        return None
    elif kinds & {"profiler", "working"} or any(
        message.kind == "created" and message.values[1] for message in section
    ):
        benchmark = "c"
    elif settings.benchmark == "h" and "created" in kinds:
        benchmark = "h"
    elif settings.benchmark in ("c", "h") and "error" in kinds and not kinds & _CREATION:
        # A job's output has nothing of how its users were created.
        benchmark = settings.benchmark
    else:
        return None
    stated = settings.facts(benchmark)
    if benchmark == "c":
        outcome = read_transactions(section, created_users)
    else:
        planned = stated.get("param.query_sets", "")
        outcome = read_queries(section, created_users, int(planned) if planned.isdigit() else 0)
    outcome.facts = {"tool": "hammerdb", **stated, **outcome.facts}
    for message in section:
        if message.kind == "db_version":
            outcome.facts["db_version"] = message.values[0]
        elif message.kind == "sample":
            outcome.facts.setdefault("db", engine(message.values[1]))
    return outcome


def _run(
    section: Sequence[Message], lines: Sequence[LogLine], outcome: ExecutionOutcome, shape: str
) -> ParsedRun:
    own = [message for message in section if message.kind in _OWN]
    jobs = [message for message in own if message.kind == "job"]
    job_id = jobs[0].values[0] if jobs else ""
    results = [message for message in own if message.kind in ("result", "query_set", "geomean")]
    # The text stops at the result, so that a copy which stops soon after is the same run.
    end = results[-1] if outcome.is_complete else own[-1]
    text = own_text([*(line.text for line in lines[own[0].place : end.place + 1]), job_id])
    status, error = _status(own, outcome)
    last = max(message.place for message in section if message.kind in _OWN | {"procedure"})
    return ParsedRun(
        status,
        text,
        outcome.metrics,
        outcome.facts,
        started_at=job_start(job_id) or _start(section, lines),
        details=outcome.details | ({"job_id": job_id} if job_id else {}),
        error=error,
        warnings=outcome.warnings,
        result_key=outcome.result_key or (job_id and f"job {job_id}"),
        shape=shape,
        is_open=not (job_id and any(message.kind == "complete" for message in own)),
        lines=(lines[own[0].place].number, lines[last].number),
    )


def _start(section: Sequence[Message], lines: Sequence[LogLine]) -> datetime | None:
    for kind in ("timestamp", "log"):
        if (position := _position(section, kind)) < len(section):
            return moment(section[position].values[0])
    first = next(message for message in section if message.kind in _STARTS)
    is_beginning = first.kind in ("running", "profiler", "rampup", "working", "query_start")
    return moment_in(lines[first.place].prefix) if is_beginning else None


def _status(messages: Sequence[Message], outcome: ExecutionOutcome) -> tuple[Status, str]:
    """The status and the error. A result is printed even when most users have failed."""
    errors: dict[int, str] = {}
    has_result = False
    for message in messages:
        has_result |= message.kind == "result"
        if message.kind != "error" and (message.kind, message.values) != ("finished", ("FAILED",)):
            continue
        words = f"Vuser {message.user}:FINISHED FAILED"
        if message.kind == "error":
            words = f"Error in Virtual User {message.user}: {message.values[0]}"
        if not (has_result and message.user == 1):
            errors.setdefault(message.user, words)
        elif all(warning.code != "monitor-failed" for warning in outcome.warnings):
            text = f"The monitor failed after it had printed the result, which stands. {words}"
            outcome.warnings.append(Notice("monitor-failed", text))
    if not errors and outcome.error:
        return "failed", outcome.error
    if not errors:
        return ("ok" if outcome.is_complete else "incomplete"), ""
    first_error = next(iter(errors.values()))
    if len(errors) == 1:
        return "failed", first_error
    return "failed", f"{first_error} ({len(errors):,} virtual users failed)"
