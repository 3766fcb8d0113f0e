"""Time profiles: the latency of each TPROC-C procedure, from either of HammerDB's profilers."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from runs.problems import Notice
from runs.readers.hammerdb.messages import Message, engine, moment
from runs.readers.parsed import ParsedRun

PROCEDURES = ("neword", "payment", "delivery", "slev", "ostat")
# The standard deviation is left out: before 6.0 it is in clock ticks, and nothing says so.
_LATENCIES = ("min_ms", "avg_ms", "max_ms", "p25_ms", "p50_ms", "p75_ms", "p95_ms", "p99_ms")
FIGURES = ("calls", *_LATENCIES, "total_ms", "ratio_pct")

_PART = re.compile(
    r"(?P<db>\w{1,30}(?: Server)?) Hammerdb Time Profile Report @ (?P<date>.{0,60})"
    r"|>>>>> (?:VIRTUAL USER|SUMMARY OF (?P<users>\d{1,9}) ACTIVE)"
    r"(?:.{0,60}?ELAPSED TIME : (?P<elapsed>\d{1,15})ms)?"
    r"|>>>>> PROC: (?P<procedure>\w+)"
    # Copying loses the tabs, so a figure may touch the next name.
    r"|CALLS: ?(?P<calls>\d{1,15})(?=\s*MIN)"
    r"|(?P<name>MIN|AVG|MAX|TOTAL|P\d\d|RATIO): ?(?P<value>\d{1,15}(?:\.\d{1,20})?)(?:ms|%)",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Profile:
    procedures: Mapping[str, Mapping[str, float]]
    #: What tells which run it is of, as far as that is known.
    db: str = ""
    users: str = ""
    written_at: datetime | None = None
    elapsed_s: float | None = None


def number(value: Any) -> float | None:
    """A figure of HammerDB's, which its JSON gives as a string."""
    try:
        figure = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return figure if math.isfinite(figure) and not isinstance(value, bool) else None


def from_rows(rows: Iterable[tuple[Any, Mapping[str, Any]]]) -> Profile | None:
    """A profile from a job's timing: each procedure's name with its figures."""
    procedures, elapsed_ms = {}, None
    for name, row in rows:
        figures = {key: value for key in FIGURES if (value := number(row.get(key))) is not None}
        if str(name).lower() in PROCEDURES and figures.get("calls", 0) > 0:
            procedures[name.lower()] = {key: value for key, value in figures.items() if value >= 0}
            elapsed_ms = number(row.get("elapsed_ms"))
    return Profile(procedures, elapsed_s=elapsed_ms and elapsed_ms / 1000) if procedures else None


def from_reports(lines: Iterable[str]) -> list[Profile]:
    """The summary of each report in `hdbxtprofile.log`."""
    summaries: list[tuple[Profile, dict[str, dict[str, str]]]] = []
    header = Profile({})
    rows: dict[str, dict[str, str]] = {}
    row: dict[str, str] = {}
    for part in (part for line in lines for part in _PART.finditer(line)):
        if part["db"]:
            header = Profile({}, engine(part["db"]), written_at=moment(part["date"]))
            rows, row = {}, {}
        elif part["procedure"]:
            row = rows[part["procedure"]] = {}
        elif part["calls"]:
            row["calls"] = part["calls"]
        elif part["name"]:
            unit = "pct" if part["name"] == "RATIO" else "ms"
            row.setdefault(f"{part['name'].lower()}_{unit}", part["value"])
        else:
            rows, row = {}, {}
            if part["users"]:
                elapsed_s = int(part["elapsed"]) / 1000 if part["elapsed"] else None
                summaries.append((replace(header, users=part["users"], elapsed_s=elapsed_s), rows))
                header = Profile({})
    return [
        replace(about, procedures=profile.procedures)
        for about, summary in summaries
        if (profile := from_rows(summary.items()))
    ]


def from_messages(messages: Sequence[Message]) -> Profile | None:
    """What etprof prints, in microseconds, for one user.

    Its percentiles are of ten seconds each, and those of the whole run do not follow from them.
    """
    rows: dict[str, dict[str, float]] = {}
    extremes: dict[str, list[float]] = {}
    for message in messages:
        match message.kind, message.values:
            case "window", (name, least, most):
                extremes.setdefault(name, []).extend((float(least) / 1000, float(most) / 1000))
            case "procedure", (name, calls, mean):
                rows[name] = {"calls": int(calls), "avg_ms": float(mean) / 1000}
    for name in rows.keys() & extremes.keys():
        rows[name] |= {"min_ms": min(extremes[name]), "max_ms": max(extremes[name])}
    return from_rows(rows.items())


def with_profile(run: ParsedRun, profile: Profile | None) -> ParsedRun:
    if not profile or "procedures" in run.details:
        return run
    procedures = {
        name: {**figures, "calls": int(figures["calls"])}
        for name in PROCEDURES
        if (figures := profile.procedures.get(name))
    }
    latencies = {
        f"procedure.{name}.{key}": figures[key]
        for name, figures in procedures.items()
        for key in _LATENCIES
        if key in figures
    }
    return replace(
        run,
        metrics={**run.metrics, **latencies},
        details={**run.details, "procedures": procedures},
        warnings=[*run.warnings, _ONE_USER] if _is_of_one_user(run, profile) else run.warnings,
    )


def _is_of_one_user(run: ParsedRun, profile: Profile) -> bool:
    """Before 4.12, what a job calls its summary is its last user's timing."""
    users = int(run.facts.get("threads", 1))
    if profile.users or users < 2 or not profile.elapsed_s or "neword" not in profile.procedures:
        return False
    orders_per_minute = profile.procedures["neword"]["calls"] * 60 / profile.elapsed_s
    return orders_per_minute * math.sqrt(users) < run.metrics.get("nopm", 0)


_ONE_USER = Notice(
    "profile-of-one-user",
    "The time profile has too few calls to cover all users, as in jobs before HammerDB 4.12. "
    "hdbxtprofile.log has the latencies of all of them.",
)
