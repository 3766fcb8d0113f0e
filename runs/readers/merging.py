"""Merging the shapes of one execution, such as HammerDB's output, log and job, into one run.

The same rule serves within an upload and, through `Draft.fill`, between uploads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, Protocol

from runs.readers.parsed import ParsedRun

# Only some shapes tell of failures, and only some get as far as the result.
_STATUS_PRECEDENCE = ("incomplete", "ok", "failed")


def fold(runs: Iterable[ParsedRun]) -> list[ParsedRun]:
    """The runs in order, each merged into the first other shape of its result.

    Equal results in one shape are repetitions: the second in one shape is the second in another.
    """
    folded: list[ParsedRun] = []
    places: dict[str, list[int]] = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for run in runs:
        if run.result_key:
            same = places[run.result_key]
            occurrence = seen[run.result_key, run.shape]
            seen[run.result_key, run.shape] += 1
            if occurrence < len(same):
                folded[same[occurrence]] = merged(folded[same[occurrence]], run)
                continue
            same.append(len(folded))
        folded.append(run)
    return folded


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
    return replace(
        run,
        **merged_fields(run, other),
        series=run.series or other.series,
        details={**other.details, **run.details},
        error=run.error or other.error,
        warnings=[*run.warnings, *(new for new in other.warnings if new.code not in codes)],
        result_key=run.result_key if run.metrics else other.result_key or run.result_key,
    )
