"""`run`: one command, over thread counts and repetitions."""

from __future__ import annotations

import argparse
import os
import time
from contextlib import suppress
from dataclasses import replace

from benchdash_agent import config, values
from benchdash_agent.benchmark import Command
from benchdash_agent.delivery import BETWEEN_RUNS_TIMEOUT_S, Uploader
from benchdash_agent.execution import Job
from benchdash_agent.hosts import (
    DatabaseLocation,
    Hosts,
    add_location_options,
    read_location_options,
)
from benchdash_agent.messages import AgentError, command_line, counted, say, warn
from benchdash_agent.recording import Recorder
from benchdash_agent.reporting import sweep_reporter
from benchdash_agent.server import Server
from benchdash_agent.spool import Spool


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "run",
        help="run a benchmark and upload its output",
        description="Run sysbench, pgbench, hammerdbcli or, with --time, any command. Each run "
        "goes to the spool as it happens, and to the server when that can be reached.",
        usage="%(prog)s [options] -- COMMAND...",
    )
    add = parser.add_argument
    add("--label", action="append", default=[], metavar="K=V", help="label the runs; repeatable")
    add("--threads", metavar="1,8,64", help="run at each of these thread counts")
    add("--repeat", default="1", metavar="N", help="repeat the whole sweep N times")
    add("--experiment", metavar="NAME", help="name the experiment that the runs belong to")
    add("--time", action="store_true", help="record the command's duration as elapsed_s")
    add("--profile", action="store_true", help="make one extra sweep under perf, for profiles")
    add_location_options(parser)
    config.add_options(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(handler=run)


def run(options: argparse.Namespace) -> int:
    settings, jobs = config.load(options), _jobs(options)
    spool = Spool(settings.spool)
    uploader = Uploader(spool, Server(settings, BETWEEN_RUNS_TIMEOUT_S))
    failures: list[int] = []
    location = read_location_options(options, DatabaseLocation())
    with Hosts(location) as hosts, sweep_reporter(jobs, settings, hosts, location) as reporter:
        jobs[0].check_program()
        hosts.check(jobs[0].target(), jobs[0].environment())
        if hosts.remote:
            hosts.remote.boot_id()
        spool.prepare()
        recorder = Recorder(settings, spool, hosts)
        input_start, began = _input_position(), time.monotonic()
        try:
            for number, job in enumerate(jobs, 1):
                if number > 1:
                    uploader.send_unless_backing_off()
                threads = f"{counted(job.threads, 'thread')}, " if job.threads else ""
                current = threads + ("profile" if job.profiled else f"repetition {job.repetition}")
                say(f"run {number} of {len(jobs)}: {current}")
                pace_s = (time.monotonic() - began) / (number - 1) if number > 1 else None
                left_s = pace_s and pace_s * (len(jobs) - number + 1)
                reporter.update(current=current, seconds_left=left_s)
                if input_start is not None:
                    os.lseek(0, input_start, os.SEEK_SET)
                if status := recorder.record(job).exit_status:
                    warn(f"The command failed with exit status {status}.")
                    failures.append(status)
                reporter.note(done=number, failed=len(failures), **recorder.observed)
        finally:
            reporter.note(has_unsent_runs=not uploader.flush(), **recorder.observed)
        reporter.announce("finished")
    return failures[-1] if failures else 1 if uploader.refused else 0


def _jobs(options: argparse.Namespace) -> list[Job]:
    argv = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not argv:
        example = command_line("run", "--", "sysbench", "cpu", "run")
        raise AgentError(f"Give the command after --, as in: {example}")
    command = Command(tuple(argv))
    if command.mentions("threads") and not options.threads:
        raise AgentError("The command has {threads} in it. Give the counts, as in --threads 1,8.")
    given = [f"experiment={options.experiment}"] if options.experiment else []
    labels = values.labels([*options.label, *given], "--label")
    first = values.count(labels.pop("repetition", "1"), "--label repetition", least=0)
    repetitions = range(first, first + values.count(options.repeat, "--repeat"))
    sweep = [Job(command, labels, timed=options.time)]
    if options.threads is not None:
        if "threads" in labels:
            raise AgentError("--threads records the thread count. Leave out --label threads.")
        counts = values.thread_counts(options.threads, "--threads")
        sweep = [replace(sweep[0], command=command.with_threads(n), threads=n) for n in counts]
    # Whole sweeps are repeated, so that drift is spread over the thread counts.
    jobs = [replace(job, repetition=repetition) for repetition in repetitions for job in sweep]
    return jobs + [replace(job, repetition=0, profiled=True) for job in sweep if options.profile]


def _input_position() -> int | None:
    """With `run --time -- mysql < query.sql`, every repetition must read the query."""
    with suppress(OSError):
        return os.lseek(0, 0, os.SEEK_CUR)
    return None
