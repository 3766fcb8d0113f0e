"""Collects a reader's runs: gives each its identity and place, and counts the memory it takes."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from heapq import merge
from itertools import islice

from runs.limits import Limits
from runs.memory import Budget
from runs.problems import LimitExceeded, Notice
from runs.readers.parsed import ParsedRun, ReadOptions

_LINES_AT_ONCE = 10_000
_MOST_ERRORS, _LONGEST_ERROR = 5, 500

NO_RESULT = Notice(
    "no-result",
    "A run began, but no result of it was read, so it counts as incomplete. It is still going, was "
    "cut off, or ends in a summary of an unknown layout, whose figures can be sent as a table.",
)


def own_text(lines: Iterable[str]) -> str:
    """A run's lines without what copying changes: blank lines and the width of spaces.

    Identities are stored, so this must never change.
    """
    spaced = filter(None, map(" ".join, map(str.split, lines)))
    blocks = iter(lambda: "\n".join(islice(spaced, _LINES_AT_ONCE)), "")
    return "\n".join(blocks)


def error_text(errors: Iterable[str]) -> str:
    """The first few distinct errors of a run, one to a line."""
    return "\n".join(error[:_LONGEST_ERROR] for error in list(dict.fromkeys(errors))[:_MOST_ERRORS])


def collect(
    by_writer: Iterable[Iterable[ParsedRun]], file_text: str, options: ReadOptions
) -> list[ParsedRun]:
    """The runs of all the writers of one log, in file order and within the limits."""
    found = merge(*by_writer, key=lambda run: (run.lines or (0, 0))[0])
    return place_in_file(counted(found, options.memory), file_text, options.limits)


def place_in_file(runs: Iterable[ParsedRun], file_text: str, limits: Limits) -> list[ParsedRun]:
    """The runs of one log, given in file order with their `own_text` as `identity`.

    Identical runs are numbered, so that two failures with the same words stay two runs. Only the
    last run can still be open.
    """
    found: list[ParsedRun] = []
    for run in runs:
        if len(found) == limits.runs_per_upload:
            raise LimitExceeded("runs_per_upload", limits.runs_per_upload, "The number of runs")
        found.append(run)
    occurrences: Counter[str] = Counter()
    for index, run in enumerate(found):
        occurrences[run.identity] += 1
        is_unexplained = run.status == "incomplete" and not run.warnings
        found[index] = replace(
            run,
            warnings=[NO_RESULT] if is_unexplained else run.warnings,
            identity=f"{run.identity}\n#{occurrences[run.identity]}",
            is_open=run.is_open and index == len(found) - 1,
            file_text=file_text,
            index_in_file=index,
        )
    return found


PER_ROW = 1400
PER_DIMENSION = 70
PER_METRIC = 80
_PER_LOG_RUN = 4000
#: A figure of a series, and that of the stored run if the upload turns out to be a duplicate.
_PER_FIGURE = 64
#: Runs that differ in a dimension are stored in different buckets.
_PER_BUCKET, _PER_BUCKET_DIMENSION = 1600, 150


def counted(runs: Iterable[ParsedRun], memory: Budget) -> Iterator[ParsedRun]:
    """The same runs of a log, each taken from the budget before the next is made."""
    buckets: set[int] = set()
    for run in runs:
        size = sys.getsizeof(run.identity) + _PER_LOG_RUN + _details_size(run)
        size += PER_DIMENSION * len(run.facts) + PER_METRIC * len(run.metrics)
        if (bucket := hash((*run.facts.values(), *run.metrics))) not in buckets:
            buckets.add(bucket)
            size += bucket_size(len(run.facts))
        memory.take(size)
        yield run


def bucket_size(dimensions: int, labels: Iterable[str] = ()) -> int:
    return _PER_BUCKET + _PER_BUCKET_DIMENSION * dimensions + 4 * sum(map(len, labels))


def _details_size(run: ParsedRun) -> int:
    figures = len(run.series.seconds) * (len(run.series.columns) + 1) if run.series else 0
    figures += 4 * len(run.details.get("histogram", ())) + 30 * len(
        run.details.get("procedures", ())
    )
    return _PER_FIGURE * (figures + 20 * len(run.warnings))
