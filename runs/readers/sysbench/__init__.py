"""The output of sysbench 0.4 to 1.1 and of its scripts, such as sysbench-tpcc.

Forks and pre-releases mix the layouts, so each line is read by its form and never by the version.
"""

import re
from heapq import merge

from runs.problems import Notice
from runs.readers.identity import place_in_file
from runs.readers.parsed import Reading, ReadOptions
from runs.readers.run_memory import counted
from runs.readers.sysbench.result import parsed_run
from runs.readers.sysbench.splitter import BANNER, Splitter
from runs.readers.wrappers import unwrap

__all__ = ["detect", "read"]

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
        r"\[ *+\d++s ?\] (?:thds|threads|reads): \d",
        r'"time": *+\d++,\n\s*+"threads": *+\d++,\n\s*+"tps": *+[\d.]++,\n\s*+"qps": *+\{',
    )
)
_LANDMARKS = re.compile(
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
    splitters = [Splitter(lines, unfinished_line) for lines in unwrap(text, _LANDMARKS)]
    by_writer = (map(parsed_run, splitter.split()) for splitter in splitters)
    found = merge(*by_writer, key=lambda run: (run.lines or (0, 0))[0])
    runs = place_in_file(counted(found, options.memory), text, options.limits)
    errors = [error for splitter in splitters for error in splitter.stray_errors]
    return Reading("sysbench", runs, [] if runs else [_no_runs(errors)])


def _no_runs(errors: list[str]) -> Notice:
    cause = f"It reports: {errors[0][:300]}" if errors else "prepare and cleanup measure nothing."
    return Notice(
        "no-runs",
        f"This is sysbench output, but no run starts in it. {cause} "
        "For results, send the output of 'sysbench ... run'.",
    )
