"""The output of pgbench 9 to 18."""

import re
from heapq import merge

from runs.problems import Notice
from runs.readers.identity import place_in_file
from runs.readers.parsed import Reading, ReadOptions
from runs.readers.pgbench.result import parsed_run
from runs.readers.pgbench.splitter import Splitter
from runs.readers.run_memory import counted
from runs.readers.wrappers import unwrap

__all__ = ["detect", "read"]

_SIGNS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"pgbench \((?<![^\n]pgbench \()\d[^\n]{0,300}\)(?:\n|$)",
        r"transaction type: [^\n]{1,500}+\n\s*+[^\n]{0,200}scaling factor: ",
        r"tps = [\d.]++ \((?:including|excluding|without) ",
        r"progress: [\d.]++ s, [\d.]++ tps, lat ",
        r"pgbench: (?:error|fatal): ",
        r"starting vacuum\.\.\.(?:end\.|\n|$)",
        r" of \d++ tuples \(\d++%\)(?: of \w++)? done",
    )
)
_LANDMARKS = re.compile(
    r"transaction type: |number of clients: |starting vacuum|progress: \d+\.\d+ s, "
)


def detect(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS)


def read(text: str, options: ReadOptions) -> Reading:
    """The runs in normalised text."""
    # A last line without its line feed may have been cut off anywhere.
    unfinished_line = text.count("\n") + 1
    by_writer = (
        map(parsed_run, Splitter(unfinished_line).split(lines))
        for lines in unwrap(text, _LANDMARKS)
    )
    found = merge(*by_writer, key=lambda run: (run.lines or (0, 0))[0])
    runs = place_in_file(counted(found, options.memory), text, options.limits)
    message = (
        "This is pgbench output, but no run starts in it: initialisation measures nothing. "
        "For results, send the output of pgbench without -i."
    )
    return Reading("pgbench", runs, [] if runs else [Notice("no-runs", message)])
