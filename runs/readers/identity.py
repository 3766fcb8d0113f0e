"""What tells one run of a log from another, and where it stands in its file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from runs.limits import Limits
from runs.problems import LimitExceeded
from runs.readers.parsed import ParsedRun

_LINES_AT_ONCE = 10_000


def own_text(lines: Iterable[str]) -> str:
    """A run's lines without what copying changes: blank lines and the width of spaces.

    Identities are stored, so this must never change.
    """
    spaced = (" ".join(words) for line in lines if (words := line.split()))
    blocks = iter(lambda: "\n".join(islice(spaced, _LINES_AT_ONCE)), "")
    return "\n".join(blocks)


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
        found[index] = replace(
            run,
            identity=f"{run.identity}\n#{occurrences[run.identity]}",
            is_open=run.is_open and index == len(found) - 1,
            file_text=file_text,
            index_in_file=index,
        )
    return found
