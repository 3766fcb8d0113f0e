"""`hammer.DB`, the SQLite file in which HammerDB keeps its jobs."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from runs.problems import Refusal
from runs.readers.hammerdb import counters, profiles
from runs.readers.hammerdb.console import as_job, job_lines, read_console
from runs.readers.hammerdb.names import engine
from runs.readers.hammerdb.output import NO_RUNS
from runs.readers.hammerdb.settings import Settings
from runs.readers.identity import place_in_file
from runs.readers.parsed import ParsedRun, Reading, ReadOptions
from runs.readers.run_memory import counted
from runs.readers.sqlite_file import SqliteFile

Row = Mapping[str, Any]
# Versions 3.2 to 4.2 have only JOBS, which became JOBOUTPUT.
_TABLES = ("JOBMAIN", "JOBOUTPUT", "JOBS", "JOBTIMING", "JOBTCOUNT")
#: Memory: copies of the file and of its text, and the bytes that each row adds.
_GROWTH, _PER_ROW, _PER_CELL = 5, 600, 130


def read_database(data: bytes, options: ReadOptions) -> Reading:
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
    found = (run for job_id, job in jobs.items() for run in _runs(job_id, job))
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


def _runs(job_id: str, job: Mapping[str, Sequence[Row]]) -> Iterator[ParsedRun]:
    main = job["JOBMAIN"][0] if job["JOBMAIN"] else {}
    settings = Settings(
        db=engine(str(main.get("db") or "")), benchmark=str(main.get("bm"))[-1:].lower()
    )
    settings.learn_dict(str(main.get("jobdict")))
    found = read_console(job_lines(_output(job)), settings)
    runs = [run for run in found if isinstance(run, ParsedRun)]
    if len(runs) == 1:
        summary = [
            (row.get("procname"), row) for row in job["JOBTIMING"] if row.get("summary") == 1
        ]
        runs[0] = profiles.with_profile(runs[0], profiles.from_rows(summary))
        if rows := job["JOBTCOUNT"]:
            points = ((row.get("timestamp"), row.get("counter")) for row in rows)
            samples = counters.from_points(settings.db, rows[0].get("metric"), points)
            runs[0] = counters.with_samples(runs[0], samples)
    for run in runs:
        yield replace(as_job(run, job_id[:60], "job-database"), lines=None)
