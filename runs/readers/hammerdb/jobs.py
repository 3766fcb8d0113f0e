"""HammerDB's jobs: the JSON of the `jobs` command and the web service, reports and `hammer.DB`."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runs.limits import Limits
from runs.problems import LimitExceeded, Refusal
from runs.readers.collecting import counted, own_text, place_in_file
from runs.readers.hammerdb import profiles
from runs.readers.hammerdb.attachments import Samples, samples_from_points, with_samples
from runs.readers.hammerdb.console import NO_RUNS, read_console
from runs.readers.hammerdb.messages import JOB_ID, SessionSettings, engine, job_start
from runs.readers.hammerdb.outcomes import (
    QUERY_COUNT,
    ExecutionOutcome,
    QuerySet,
    add_result,
    summarise,
)
from runs.readers.hammerdb.profiles import Profile, number
from runs.readers.parsed import ParsedRun, Reading, ReadOptions
from runs.readers.sqlite_file import SqliteFile
from runs.readers.wrappers import LogLine

Finding = ParsedRun | Profile | Samples

_OPENING = re.compile(r'^[\[{](?=[\s\[{]{0,100}")', re.MULTILINE)
_COUNTER = re.compile(r"(\w+(?: Server)?) (tpm|qph)")
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
_USER = re.compile(r"\d{1,6}", re.ASCII)
# How a document that gave nothing must start to be HammerDB's, rather than a wrapper's.
_HAMMERDB_JSON = re.compile(r'\[\s*"(?:\d{1,6}|[0-9A-F]{20,32})"|\{\s*"schema": ?"hammerdb')
# Each failure costs a pass over the text before it, which `json` makes to number the line.
_MOST_FAILURES = 50
_DECODER = json.JSONDecoder(strict=False)


@dataclass(slots=True)
class JobDocuments:
    findings: list[Finding] = field(default_factory=list)
    #: The lines outside HammerDB's documents.
    other_lines: list[LogLine] = field(default_factory=list)
    #: The line of each of its documents that is not valid JSON.
    damaged: list[int] = field(default_factory=list)


def read_documents(lines: Sequence[LogLine], limits: Limits) -> JobDocuments:
    text = "\n".join(line.text for line in lines)
    documents = JobDocuments()
    position = place = kept = failures = 0
    while (opening := _OPENING.search(text, position)) and failures < _MOST_FAILURES:
        start = opening.start()
        first = place + text.count("\n", position, start)
        try:
            document, position = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise _too_deep(limits) from None
        except ValueError as error:
            failures += 1
            document, position = None, max(getattr(error, "pos", 0), start + 1)
        place = first + text.count("\n", start, position)
        span = (lines[first].number, lines[place].number)
        findings = [
            replace(finding, lines=span) if isinstance(finding, ParsedRun) else finding
            for finding in _findings(document, limits, 1)
        ]
        is_hammerdb = bool(findings or _HAMMERDB_JSON.match(text, start))
        is_damaged = is_hammerdb and document is None
        if is_damaged:
            documents.damaged.append(span[0])
        if is_hammerdb:
            documents.findings += findings
            documents.other_lines += lines[kept:first]
            # Where a document breaks off, the line may be the start of something else.
            kept = place if is_damaged and not lines[place].text.startswith('"') else place + 1
            kept = max(kept, first + 1)
    documents.other_lines += lines[kept:]
    return documents


def _findings(value: Any, limits: Limits, depth: int) -> Iterator[Finding]:
    """Scripts gather several documents into one, so every level is looked at."""
    if not isinstance(value, dict | list) or not value:
        return
    if depth > limits.json_depth:
        raise _too_deep(limits)
    if isinstance(value, list):
        if all(isinstance(item, str | int) for item in value):
            yield from _listed_runs([_UNSTORABLE.sub("", str(item)) for item in value])
        else:
            for item in value:
                yield from _findings(item, limits, depth + 1)
        return
    if str(value.get("schema")).startswith("hammerdb-job-report") and "job" in value:
        yield from read_report(value)
        return
    sections = {key: item for key, item in value.items() if isinstance(item, dict)}
    if profile := profiles.from_rows(sections.items()):
        yield profile
    for key, item in value.items():
        if (counter := _COUNTER.fullmatch(key)) and key in sections:
            # Before 4.8 the count is the key, and the time its value.
            points = [*item.items(), *((time, count) for count, time in item.items())]
            if samples := samples_from_points(counter[1], counter[2], points):
                yield samples
        else:
            yield from _findings(item, limits, depth + 1)


def _listed_runs(items: Sequence[str]) -> Iterator[ParsedRun]:
    if JOB_ID.fullmatch(items[0]):
        job_id, shape, lines = items[0], "job-result", [LogLine(1, " ; ".join(items[2:]))]
    elif len(items) % 2 == 0 and all(map(_USER.fullmatch, items[::2])):
        output = list(zip(items[::2], items[1::2], strict=True))
        # `jobs ID 1` gives one user's part of the output, without HammerDB's own lines.
        shape = "job-output" if "0" in items[::2] else "job-user"
        job_id, lines = "", job_lines(output)
    else:
        return
    for run in read_console(lines):
        if isinstance(run, ParsedRun) and (run.metrics or shape == "job-output"):
            yield replace(as_job(run, job_id, shape), is_open=False)


def _too_deep(limits: Limits) -> LimitExceeded:
    return LimitExceeded("json_depth", limits.json_depth, "The depth of the JSON")


_SCHEMA = "hammerdb-job-report-v1"
_VERSION = re.compile(r"\d[\w.+-]{0,60}", re.ASCII)


def read_report(document: Mapping[str, Any]) -> Iterator[ParsedRun]:
    """What `jobs ID save` writes since 6.0. Its `system` may be the load generator: not read."""
    if document["schema"] != _SCHEMA:
        raise Refusal(
            "unknown-format",
            f"This HammerDB report is {str(document['schema'])[:60]!r}, and benchdash reads "
            f"{_SCHEMA}. Send the run's standard output or hammer.DB instead.",
        )
    job, config, result = (_part(document, key) for key in ("job", "benchmark_config", "result"))
    db = engine(str(job.get("database") or ""))
    if job.get("benchmark") in ("TPROC-H", "TPC-H"):
        outcome = _queries(result)
    elif job.get("benchmark") in ("TPROC-C", "TPC-C"):
        outcome = _transactions(result, db)
    else:
        return
    facts = {
        "tool": "hammerdb",
        "tool_version": _version(job.get("hdb_version")),
        "db": db,
        "db_version": _version(job.get("release")),
        **outcome.facts,
    }
    for key in ("rampup_minutes", "duration_minutes"):
        facts[f"param.{key}"] = _whole(config.get(key))
    for key in ("warehouses", "scale_factor"):
        # These are the settings for a build, and 1 is what they are when nobody set them.
        facts[f"param.{key}"] = "" if (size := _whole(config.get(key))) == "1" else size
    run = ParsedRun(
        "failed" if outcome.error else "ok" if outcome.is_complete else "incomplete",
        outcome.result_key,
        outcome.metrics,
        {key: value for key, value in facts.items() if value},
        details=outcome.details,
        error=outcome.error,
        warnings=outcome.warnings,
        result_key=outcome.result_key,
    )
    rows = _rows(_part(document, "response_times"), "rows")
    run = profiles.with_profile(run, profiles.from_rows((row.get("name"), row) for row in rows))
    for series in _rows(_part(document, "transaction_count"), "series"):
        points = ((point.get("timestamp"), point.get("value")) for point in _rows(series, "points"))
        run = with_samples(run, samples_from_points(db, series.get("metric"), points))
    job_id = str(job.get("jobid"))
    yield as_job(run, job_id if JOB_ID.fullmatch(job_id) else "", "job-report")


def _transactions(result: Mapping[str, Any], db: str) -> ExecutionOutcome:
    users = _whole(result.get("active_virtual_users"))
    outcome = ExecutionOutcome(facts={"workload": "tproc-c", "threads": users})
    nopm, tpm = number(result.get("nopm")), number(result.get("tpm"))
    if nopm is not None and tpm is not None:
        add_result(outcome, db, users, nopm, tpm)
    return outcome


def _queries(result: Mapping[str, Any]) -> ExecutionOutcome:
    """A report does not say how many users there were."""
    seconds = number(result.get("total_query_time_seconds"))
    if seconds is None or seconds < 0:
        return summarise([], is_complete=False)
    query_set = QuerySet(
        user=0,
        number=1,
        seconds=seconds,
        geomean=number(result.get("geomean_seconds")),
        covered=int(_whole(result.get("queries")) or QUERY_COUNT),
    )
    return summarise([query_set], is_complete=True)


def _part(document: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    part = document.get(key)
    return part if isinstance(part, dict) else {}


def _rows(document: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    rows = document.get(key)
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _whole(value: Any) -> str:
    figure = number(value)
    is_count = figure is not None and figure.is_integer() and 0 <= figure < 1e9
    return f"{figure:.0f}" if is_count else ""


def _version(value: Any) -> str:
    found = _VERSION.search(str(value or ""))
    return found[0] if found else ""


Row = Mapping[str, Any]
# Versions 3.2 to 4.2 have only JOBS, which became JOBOUTPUT.
_TABLES = ("JOBMAIN", "JOBOUTPUT", "JOBS", "JOBTIMING", "JOBTCOUNT")
#: Memory: copies of the file and of its text, and the bytes that each row adds.
_GROWTH, _PER_ROW, _PER_CELL = 5, 600, 130


def read_database(data: bytes, options: ReadOptions) -> Reading:
    """The runs in `hammer.DB`, the SQLite file in which HammerDB keeps its jobs."""
    jobs: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    options.memory.take(_GROWTH * len(data))
    try:
        with SqliteFile(data) as file:
            tables = {name.upper(): name for name in file.tables()}
            if not tables.keys() & {"JOBOUTPUT", "JOBS"}:
                raise Refusal(
                    "unknown-format",
                    "This SQLite database has no table of job output. "
                    "Of HammerDB's databases, send hammer.DB: the others hold only settings.",
                )
            for table in filter(tables.__contains__, _TABLES):
                for _, row in file.rows(tables[table]):
                    options.memory.take(_PER_ROW + _PER_CELL * len(row))
                    named = {column.lower(): value for column, value in row.items()}
                    jobs[str(named.get("jobid"))][table].append(named)
    except sqlite3.Error as error:
        raise Refusal(
            "damaged-file",
            f"This SQLite database cannot be read: {error}. "
            "Copy hammer.DB again, whole, while HammerDB is not running.",
        ) from error
    found = (run for job_id, job in jobs.items() for run in _stored_runs(job_id, job))
    runs = list(counted(found, options.memory))
    # Jobs only ever add output, so the file grows as a log does.
    transcript = "\n".join(
        f"{job_id} {user} {text}" for job_id, job in jobs.items() for user, text in _output(job)
    )
    runs = place_in_file(runs, transcript, options.limits)
    return Reading("hammerdb", runs, [] if runs else [NO_RUNS])


def _output(job: Mapping[str, Sequence[Row]]) -> list[tuple[str, str]]:
    rows = job["JOBOUTPUT"] or job["JOBS"]
    return [(str(row.get("vu")), str(row.get("output") or "").replace("\0", "")) for row in rows]


def _stored_runs(job_id: str, job: Mapping[str, Sequence[Row]]) -> Iterator[ParsedRun]:
    main = job["JOBMAIN"][0] if job["JOBMAIN"] else {}
    settings = SessionSettings(
        db=engine(str(main.get("db") or "")), benchmark=str(main.get("bm"))[-1:].lower()
    )
    settings.update_from_dict(str(main.get("jobdict")))
    found = read_console(job_lines(_output(job)), settings)
    runs = [run for run in found if isinstance(run, ParsedRun)]
    if len(runs) == 1:
        summary = [
            (row.get("procname"), row) for row in job["JOBTIMING"] if row.get("summary") == 1
        ]
        runs[0] = profiles.with_profile(runs[0], profiles.from_rows(summary))
        if rows := job["JOBTCOUNT"]:
            points = ((row.get("timestamp"), row.get("counter")) for row in rows)
            samples = samples_from_points(settings.db, rows[0].get("metric"), points)
            runs[0] = with_samples(runs[0], samples)
    for run in runs:
        yield replace(as_job(run, job_id[:60], "job-database"), lines=None)


def as_job(run: ParsedRun, job_id: str, shape: str) -> ParsedRun:
    """The run as one shape of a job, whose id tells it from others and gives its time."""
    return replace(
        run,
        identity=own_text([shape, job_id, run.identity]),
        started_at=job_start(job_id) or run.started_at,
        details={**run.details, "job_id": job_id} if job_id else run.details,
        result_key=run.result_key or (job_id and f"job {job_id}"),
        shape=shape,
    )


def job_lines(output: Sequence[tuple[str, str]], number: int = 1) -> list[LogLine]:
    """A job's pairs of user and text as the CLI prints them. User 0 is HammerDB itself."""
    return [
        LogLine(number, text if user == "0" else f"Vuser {user}:{text}") for user, text in output
    ]
