"""Which runs are one build, and the order of builds.

Numbers, versions and dates sort by value. Other values, such as commit hashes, sort by when each
first ran. Over `started_at`, a build is one sitting of runs, whatever the calendar says.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from runs.analysis.table import RunTable
from runs.dimensions import as_number, is_inert, is_version, sort_key
from runs.problems import Refusal
from runs.stats.arrays import Floats, Indices, combine

TIME = "started_at"
#: Labels that name a build. Runs that differ in one are never the same sitting.
BUILD_KEYS = ("build", "commit")
#: After a pause this long, or in another batch, measuring a cell again begins a new build.
PAUSE_S = 45 * 60
#: After a pause this long, any run does.
LONG_PAUSE_S = 8 * 3600
#: Runs that go on for longer than this with no pause are cut wherever a cell comes again.
LONGEST_SITTING_S = 20 * 3600

_VERSION = re.compile(r"\D*\d+(\.\d+)+.*")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_PRERELEASE = re.compile(r"(?<=\d)[-.~]?(alpha|beta|rc)", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Builds:
    #: `started_at`, or the key whose values they are.
    over: str
    #: Oldest first: the key's values, or when each began (ISO 8601, UTC).
    names: Sequence[str]
    #: By run: its place in `names`; -1 if it lacks the key, or the time that would place it.
    of_run: Indices
    #: By build: when its first run started, in seconds since 1970, or NaN.
    started: Floats


def sorts_by_value(key: str, values: Sequence[str]) -> bool:
    """Whether these are all numbers, all versions or all dates."""
    return (
        all(as_number(key, value) is not None for value in values)
        or all(_VERSION.fullmatch(v) or (is_version(key) and v.isdecimal()) for v in values)
        or all(map(_DATE.fullmatch, values))
    )


def value_order(values: Sequence[str]) -> Indices:
    """The places of `values`, oldest first. They sort by value, and come in a dimension's order.

    A build is seldom a fraction: 5.10 is a version, which follows 5.9, as 5.10-rc1 precedes it.
    """
    if not any("." in value for value in values):
        return np.arange(len(values))
    keys = [sort_key("version", _PRERELEASE.sub(r" \1", f"{value}!")) for value in values]
    return np.array(sorted(range(len(values)), key=keys.__getitem__), np.int64)


def default_over(table: RunTable, started: Floats) -> str:
    """By time, unless the runs have no times and do have a build's number or a date."""
    keys = () if np.isfinite(started).any() else ("build", "date", "commit")
    return next((key for key in keys if table.has(key)), TIME)


def builds_of(table: RunTable, over: str, started: Floats) -> Builds:
    """`started` has each run's start in seconds since 1970, or NaN. Refuses a key with no order."""
    if over == TIME:
        if len(table) and np.isnan(started).all():
            raise Refusal(
                "no-order",
                "These runs have no start times, so their builds have no order. Set 'over' to a "
                "dimension that holds build numbers, versions or dates.",
            )
        of_run, first = _by_first_start(_sittings(table, started), started)
        return Builds(over, moment_names(first), of_run, first)

    column = table.column(over)
    used = np.unique(column.captured[column.captured >= 0])
    values = [column.values[code] for code in used.tolist()]
    codes = np.where(column.captured >= 0, np.searchsorted(used, column.captured), -1)
    first = _first_starts(codes, len(values), started)
    if len(values) < 2 or sorts_by_value(over, values):
        order = value_order(values)
        place = np.append(np.argsort(order), -1)
        return Builds(over, [values[code] for code in order], place[codes], first[order])
    if np.isnan(first).any() and len({_DIGITS.sub("0", value) for value in values}) == 1:
        # Such as b9 and b10. Times are preferred, since short hashes can look alike too.
        return Builds(over, values, codes, first)
    if np.isnan(first).all():
        raise Refusal(
            "no-order",
            f"The values of {over}, such as {values[0][:40]}, have no order: they are not numbers, "
            "versions or dates, and their runs have no start times. Give the runs a started_at, "
            "or set 'over' to a dimension that has an order.",
        )
    names = [values[code] for code in np.argsort(first, kind="stable") if np.isfinite(first[code])]
    return Builds(over, names, *_by_first_start(codes, started))


def moment_names(seconds: Floats) -> list[str]:
    """Such as `2026-01-16T23:30:00Z`."""
    moments = np.floor(seconds).astype("datetime64[s]")
    return np.datetime_as_string(moments, timezone="UTC").tolist()


def _first_starts(codes: Indices, count: int, started: Floats) -> Floats:
    first = np.full(count, np.nan)
    np.fmin.at(first, codes[codes >= 0], started[codes >= 0])
    return first


def _by_first_start(codes: Indices, started: Floats) -> tuple[Indices, Floats]:
    first = _first_starts(codes, int(codes.max(initial=-1)) + 1, started)
    order = np.argsort(first, kind="stable")[: np.count_nonzero(np.isfinite(first))]
    place = np.full(len(first) + 1, -1)
    place[order] = np.arange(len(order))
    return place[codes], first[order]


def _measurements(table: RunTable, started: Floats) -> Indices:
    """The same code for runs of the same case and repetition, whichever build they are of.

    A dimension whose values follow each other and never come back describes builds, not cases.
    """
    order = np.argsort(started, kind="stable")
    codes = [table.fields["repetition"].codes]
    for key in table.keys.difference(BUILD_KEYS, filter(is_inert, table.keys)):
        if len((column := table.column(key)).values) > 1:
            switches = np.count_nonzero(np.diff(column.codes[order]))
            if key in ("workload", "threads", "host") or switches >= len(np.unique(column.codes)):
                codes.append(column.codes)
    return combine(*codes)[0]


def _sittings(table: RunTable, started: Floats) -> Indices:
    """By run: a number that the runs of one sitting share, or -1 without a time."""
    build, commit = (table.column(key).captured for key in BUILD_KEYS)
    label = combine(build, commit)[0]
    runs = np.flatnonzero(np.isfinite(started))
    runs = runs[np.lexsort((started[runs], label[runs]))]
    times, is_named = started[runs], build[runs] >= 0
    batch = np.where(commit < 0, table.fields["batch"].codes, -1)[runs]
    measured = _measurements(table, started)[runs].tolist()
    pause = np.diff(times, prepend=-np.inf)
    must_begin = ((pause >= LONG_PAUSE_S) & ~is_named) | (np.diff(label[runs], prepend=-1) != 0)
    may_begin = must_begin | (pause >= PAUSE_S) | (np.diff(batch, prepend=-2) != 0)
    for start, end in pairwise([*np.flatnonzero(may_begin).tolist(), len(runs)]):
        may_begin[start:end] |= times[end - 1] - times[start] > LONGEST_SITTING_S
    # Runs that name their build are one, unless the name is used again on another day.
    may_begin = np.where(is_named, must_begin | (pause >= LONG_PAUSE_S), may_begin)

    sitting, number = np.full(len(table), -1), -1
    seen: set[int] = set()
    for start, end in pairwise([*np.flatnonzero(may_begin).tolist(), len(runs)]):
        if must_begin[start] or not seen.isdisjoint(measured[start:end]):
            number, seen = number + 1, set()
        seen.update(measured[start:end])
        sitting[runs[start:end]] = number
    return sitting
