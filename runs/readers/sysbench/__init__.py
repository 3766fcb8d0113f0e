"""The output of sysbench 0.4 to 1.1 and of its scripts, such as sysbench-tpcc.

Forks and pre-releases mix the layouts, so each line is read by its form and never by the version.
"""

import re

from runs.problems import Notice
from runs.readers.collecting import collect, error_text, own_text
from runs.readers.parsed import ParsedRun, Reading, ReadOptions, Status
from runs.readers.sysbench import intervals
from runs.readers.sysbench.splitter import BANNER, SysbenchOutput, SysbenchSplitter
from runs.readers.sysbench.summary import (
    SysbenchSummary,
    metrics_across,
    metrics_of,
    without_meaningless,
)
from runs.readers.wrappers import unwrap

NAME = "sysbench"

_SIGNS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"Creating table 'sbtest\d*+'\.\.\.",
        r"Running the test with following options:(?:\n|\\[rn]|\"|$)",
        r"queries performed:(?:\n|\\[rn]|\")",
        r"transactions:\s++\d++\s++\(\d++\.\d\d per sec\.\)",
        r"Total operations: \d++ \( *+\d++\.\d\d per second\)",
        r"events per second: ++\d++\.\d\d\n",
        r"total number of events:[ \t]++\d",
        r"read: ++IOPS=\d++\.\d\d \d++\.\d\d MiB/s",
        r"File operations:\n[^\n]{0,200}reads/s: ++\d",
        r"B transferred \( *+\d++\.\d\d Mi?B/sec\)",
        r"\[ *+\d++s ?\] (?:thds|threads|reads): \d",
        r'"time": *+\d++,\n\s*+"threads": *+\d++,\n\s*+"tps": *+[\d.]++,\n\s*+"qps": *+\{',
    )
)
_LINE_STARTS = re.compile(
    r"Running the test with|Threads started!|SQL statistics:|OLTP test statistics:"
    r"|General statistics:|Test execution summary:|Latency \(ms\):|Threads fairness:"
    r"|transactions:\s++\d++\s++\("
    r"|\[ *+\d++s ?\] (?:thds|threads|reads): "
)


def detect(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS) or any(
        map(_fills_its_line, BANNER.finditer(text))
    )


def _fills_its_line(banner: re.Match[str]) -> bool:
    """A table may have the banner in a cell."""
    text, (start, end) = banner.string, banner.span()
    return text[max(0, start - 1) : start] in ("", "\n") and text[end : end + 1] in ("", "\n")


def read(text: str, options: ReadOptions) -> Reading:
    """The runs in normalised text."""
    # A last line without its line feed may have been cut off anywhere.
    unfinished_line = text.count("\n") + 1
    splitters = [SysbenchSplitter(lines, unfinished_line) for lines in unwrap(text, _LINE_STARTS)]
    runs = collect((map(_parsed_run, splitter.split()) for splitter in splitters), text, options)
    errors = [error for splitter in splitters for error in splitter.errors_outside_runs]
    if unread := sorted(line for splitter in splitters for line in splitter.unread_runs):
        return Reading("sysbench", runs, [*([] if runs else [_no_runs(errors)]), _unread(unread)])
    return Reading("sysbench", runs, [] if runs else [_no_runs(errors)])


def _unread(lines: list[int]) -> Notice:
    others = f", nor {len(lines) - 1:,} more after it" if lines[1:] else ""
    return Notice(
        "unread-run",
        f"The run at line {lines[0]} was not read{others}: its output is missing, or has no "
        "layout that sysbench prints. Send the output unaltered, or its figures as a table.",
        {"lines": lines[:100]},
    )


def _no_runs(errors: list[str]) -> Notice:
    cause = f"It reports: {errors[0][:300]}" if errors else "prepare and cleanup measure nothing."
    return Notice(
        "no-runs",
        f"This is sysbench output, but no run starts in it. {cause} "
        "For results, send the output of 'sysbench ... run'.",
    )


_HOOK_METRICS = ("tps", "qps", "errors_per_s", "reconnects_per_s")
#: Summary labels that only one test prints.
_WORKLOADS = {
    "CPU speed": "cpu",
    "transferred": "memory",
    "Total transferred": "fileio",
    "File operations": "fileio",
    "fsync": "fileio",
}


def _parsed_run(run: SysbenchOutput) -> ParsedRun:
    """Empties `run.lines`, so that a long run's series can have their memory."""
    identity = own_text(line.text for line in run.lines)
    lines = (run.lines[0].number, run.lines[-1].number)
    run.lines.clear()
    overflowed = [report.seconds for report in run.reports if report.has_overflowed]
    reports = [r for r in run.reports if not r.has_overflowed] if overflowed else run.reports
    ends_in_hook = bool(reports) and reports[-1].may_be_final and not run.summary.labels
    if ends_in_hook:
        *reports, totals = reports
    facts, warnings = run.preamble.merged_with(_printed_facts(run))
    percentile = run.summary.percentile or _asked_percentile(facts)

    if run.in_checkpoint:
        metrics = {}
    elif ends_in_hook:
        metrics = {name: totals.figure(name) for name in _HOOK_METRICS}
        if percentile:
            metrics[percentile] = totals.figure(intervals.UNNAMED_LATENCY)
    elif run.checkpoints:
        metrics = metrics_across([*run.checkpoints, run.summary])
    else:
        metrics = metrics_of(run.summary)
    metrics, metric_warnings = without_meaningless(metrics)
    is_excerpt = run.summary.looks_filtered and not run.has_opening
    is_whole = bool(metrics) and (ends_in_hook or is_excerpt or run.summary.is_whole)
    status: Status = "failed" if run.errors else "ok" if is_whole else "incomplete"

    return ParsedRun(
        status=status,
        identity=identity,
        metrics=metrics,
        facts=facts,
        started_at=run.preamble.started_at,
        series=intervals.series_of(reports, percentile, metrics.get(percentile) != 0),
        details={"histogram": sorted(map(list, run.histogram.items()))} if run.histogram else {},
        error=error_text(run.errors),
        warnings=[*warnings, *metric_warnings, *_warnings(run, status, overflowed)],
        is_open=run.in_checkpoint or not run.summary.is_finished,
        lines=lines,
    )


def _printed_facts(run: SysbenchOutput) -> dict[str, str]:
    facts = {"tool": "sysbench"}
    if threads := _threads_that_ran(run.summary):
        facts["threads"] = threads
    for label, workload in _WORKLOADS.items():
        if label in run.summary.labels:
            facts["workload"] = workload
    return facts | run.facts


def _threads_that_ran(summary: SysbenchSummary) -> str:
    """The fairness block gives the events per thread, so a summary alone tells its threads."""
    events, each = summary.figures.get("events"), summary.figures.get("events_per_thread")
    if not events or not each or each < 1:
        return ""
    threads = round(events / each)
    return str(threads) if threads and abs(events / threads - each) < 0.0001 else ""


def _asked_percentile(facts: dict[str, str]) -> str:
    asked = facts.get("param.percentile", "")
    return intervals.percentile_name(asked) if asked in map(str, range(1, 101)) else ""


def _warnings(run: SysbenchOutput, status: Status, overflowed: list[float]) -> list[Notice]:
    found = {}
    if status == "incomplete" and run.summary.labels and not run.in_checkpoint:
        found["partial-summary"] = (
            "The summary stops short of its latency figures, or they cannot be read, so the run "
            "counts as incomplete. Send the whole output, as sysbench printed it."
        )
    if run.checkpoints:
        found["checkpoints"] = (
            "Checkpoints reset sysbench's counters, so the figures were put together from each "
            "stretch. A percentile cannot be: leave out --report-checkpoints to get one."
        )
    if run.was_forced:
        found["forced-shutdown"] = (
            "sysbench forced the run to end at its time limit. Events still in progress were "
            "counted as if they had finished then."
        )
    if run.unread_reports:
        found["unread-intervals"] = (
            f"{len(run.unread_reports)} interval reports, the first on line "
            f"{run.unread_reports[0].number}, have no known layout and are left out."
        )
    if overflowed:
        found["meaningless-value"] = (
            f"sysbench's counters overflowed in {len(overflowed)} interval reports, the first at "
            f"{overflowed[0]:g} s, which are left out."
        )
    stated, ran = run.facts.get("threads"), _threads_that_ran(run.summary)
    if stated and ran and stated != ran:
        found["threads-mismatch"] = (
            f"The run opens with {stated} threads, but its summary is that of {ran}. If several "
            "runs wrote to one file at once, give each a file of its own."
        )
    return [Notice(code, message) for code, message in found.items()]
