"""Merging the shapes of one execution, such as HammerDB's output, log and job, into one run.

The same rule serves within an upload and, through `Draft.fill`, between uploads.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, Protocol

from runs.readers.collecting import NO_RESULT
from runs.readers.parsed import ParsedRun

# Only some shapes tell of failures, and only some get as far as the result.
_STATUS_PRECEDENCE = ("incomplete", "ok", "failed")
#: HammerDB's report counts users and not their sessions, and holds only the first query set.
REPORT = "job-report"
_WHOLE_OUTPUT = frozenset({"stdout", "log", "job-output", "job-text", "job-database"})


def fold(runs: Iterable[ParsedRun]) -> list[ParsedRun]:
    """The runs in order, each merged into the first other shape of its result.

    Equal results in one shape are repetitions: the second in one shape is the second in another.
    """
    folded: list[ParsedRun] = []
    places: dict[str, list[int]] = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for run in runs:
        keys = run.result_keys if run.result_key else ()
        known = [key for key in keys if seen[key, run.shape] < len(places[key])]
        place = places[known[-1]][seen[known[-1], run.shape]] if known else len(folded)
        for key in keys:
            seen[key, run.shape] += 1
            if key not in known:
                places[key].append(place)
        if known:
            folded[place] = merged(folded[place], run)
        else:
            folded.append(run)
    return folded


def gives_way(shapes: Collection[str], others: Collection[str]) -> bool:
    """Whether what is known from these shapes is corrected by the others, not just added to."""
    return set(shapes) == {REPORT} and not _WHOLE_OUTPUT.isdisjoint(others)


class Shape(Protocol):
    """One account of an execution: a `ParsedRun`, or a `Draft` in `runs.ingest`."""

    @property
    def status(self) -> str: ...
    @property
    def metrics(self) -> Mapping[str, float]: ...
    @property
    def facts(self) -> Mapping[str, str]: ...
    @property
    def labels(self) -> Mapping[str, str]: ...
    @property
    def started_at(self) -> datetime | None: ...


def merged_fields(run: Shape, other: Shape) -> dict[str, Any]:
    """What `run` has stands, and what it lacks is taken from `other`."""
    return {
        "status": max(run.status, other.status, key=_STATUS_PRECEDENCE.index),
        "metrics": {**other.metrics, **run.metrics},
        "facts": {**other.facts, **run.facts},
        "labels": {**other.labels, **run.labels},
        "started_at": run.started_at or other.started_at,
    }


def merged(run: ParsedRun, other: ParsedRun) -> ParsedRun:
    codes = {warning.code for warning in run.warnings}
    warnings = [*run.warnings, *(new for new in other.warnings if new.code not in codes)]
    first, second = (other, run) if gives_way([run.shape], [other.shape]) else (run, other)
    fields = merged_fields(first, second)
    fields["labels"] = {**other.labels, **run.labels}
    return replace(
        run,
        **fields,
        series=run.series or other.series,
        details={**second.details, **first.details},
        error=run.error or other.error,
        warnings=[one for one in warnings if one != NO_RESULT or fields["status"] == "incomplete"],
        result_key=run.result_key if run.metrics else other.result_key or run.result_key,
    )
