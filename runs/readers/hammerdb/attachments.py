"""The transaction counter's samples, and attaching those and time profiles to their runs.

Neither names its run, and HammerDB only ever appends to their files. So one that arrives apart is
attached only where times, or else order and number, leave a single possibility.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, Self

from runs.readers.hammerdb.messages import Message, engine, moment, wall_clock
from runs.readers.hammerdb.profiles import Profile, number, with_profile
from runs.readers.parsed import ParsedRun, Series

_DEFAULT_REFRESH_RATE = 10


@dataclass(frozen=True, slots=True)
class Samples:
    db: str
    #: `tpm`, or `qph` for TPROC-H.
    unit: str
    values: Sequence[float]
    #: Since the first sample, or None where the samples have no times.
    seconds: Sequence[float] | None = None
    started_at: datetime | None = None
    refresh_rate: int = 0
    #: From lines of text, as against a job.
    is_logged: bool = False


def samples_from_points(db: str, unit: Any, points: Iterable[tuple[Any, Any]]) -> Samples | None:
    """Samples from pairs of a time and a count."""
    counts = {}
    for date, value in points:
        shown, count = wall_clock(str(date)), number(value)
        if shown and count is not None and count >= 0:
            counts[shown] = count
    if not counts or unit not in ("tpm", "qph"):
        return None
    times = sorted(counts)
    seconds = [(time - times[0]).total_seconds() for time in times]
    return Samples(engine(db), unit, [counts[time] for time in times], seconds)


def samples_from_messages(messages: Iterable[Message], refresh_rate: int = 0) -> Samples | None:
    rows = [message.values for message in messages if message.kind == "sample"]
    if not rows:
        return None
    _, db, unit, first_date = rows[0]
    if timed := samples_from_points(db, unit, ((date, count) for count, _, _, date in rows)):
        return replace(timed, started_at=moment(first_date), is_logged=True)
    values = [float(row[0]) for row in rows]
    return Samples(engine(db), unit, values, refresh_rate=refresh_rate, is_logged=True)


def planned_seconds(run: ParsedRun) -> int | None:
    """Ramp-up and test together, which is what counters and profiles cover."""
    minutes = [run.facts.get(f"param.{phase}_minutes") for phase in ("rampup", "duration")]
    return None if None in minutes else sum(int(each or 0) for each in minutes) * 60


def with_samples(run: ParsedRun, samples: Samples | None) -> ParsedRun:
    if not samples or run.series or list(samples.values) == [0]:
        return run
    values: list[float | None] = list(samples.values)
    if values[0] == 0:
        # The counter starts by printing 0, having no earlier reading to subtract.
        values[0] = None
    seconds = samples.seconds
    if seconds is None:
        interval = samples.refresh_rate or _refresh_rate(run, len(values))
        seconds = [float(index * interval) for index in range(len(values))]
    return replace(run, series=Series(seconds, {samples.unit: values}))


def _refresh_rate(run: ParsedRun, count: int) -> int:
    """The rate is saved between sessions, so output may not state it. A whole run shows it."""
    planned = planned_seconds(run)
    if not planned or "nopm" not in run.metrics or count < 3:
        return _DEFAULT_REFRESH_RATE
    interval = planned / (count - 1)
    if abs(interval - _DEFAULT_REFRESH_RATE) <= 3:
        return _DEFAULT_REFRESH_RATE
    return max(1, round(interval))


Attachment = Profile | Samples

#: How far from where it is expected a time may be, in seconds. Users take a while to start.
_TOLERANCE_S = 45
#: Each attachment is tried against each run, so beyond this many pairs none is.
_MOST_PAIRS = 1_000_000


class _RunTraits(NamedTuple):
    """What is known of a run that a profile or a count also shows. Zero stands for unknown."""

    db: str
    users: int
    unit: str
    has_nopm: bool
    tpm: float
    planned_s: int
    started_at: datetime | None

    @classmethod
    def of(cls, run: ParsedRun) -> Self:
        facts = run.facts
        return cls(
            facts.get("db", ""),
            int(facts.get("threads", 0)) // max(int(facts.get("param.async_clients", 1)), 1),
            "qph" if facts["workload"] == "tproc-h" else "tpm",
            "nopm" in run.metrics,
            run.metrics.get("tpm", 0),
            planned_seconds(run) or 0,
            run.started_at,
        )


def attach(runs: list[ParsedRun], files: Mapping[str, Sequence[Attachment]]) -> Counter[str]:
    """Puts attachments into HammerDB's runs, in place, and counts them for each file."""
    attached: Counter[str] = Counter()
    if len(runs) * sum(map(len, files.values())) > _MOST_PAIRS:
        return attached
    candidates: dict[tuple[str, tuple[int, ...]], list[tuple[str, Attachment]]] = defaultdict(list)
    traits = [_RunTraits.of(run) for run in runs]
    for path, attachments in files.items():
        for attachment in attachments:
            candidates[_kind(attachment), _fitting(attachment, traits)].append((path, attachment))
    for (_, places), group in sorted(candidates.items()):
        # Order means something only within one file.
        is_in_order = len({runs[place].path for place in places}) == len(dict(group)) == 1
        if len(group) == len(places) and is_in_order:
            for place, (path, attachment) in zip(places, group, strict=True):
                runs[place] = _joined(runs[place], attachment)
                attached[path] += 1
    return attached


def _kind(attachment: Attachment) -> str:
    """A run has one of each kind at most. In sorted order, the better profile comes first."""
    if isinstance(attachment, Profile):
        return "profile" if attachment.users else "timing of a job"
    return "counter log" if attachment.is_logged else "count of a job"


def _joined(run: ParsedRun, attachment: Attachment) -> ParsedRun:
    if isinstance(attachment, Profile):
        return with_profile(run, attachment)
    # Samples with times are better than the same ones from standard output, which has none.
    return with_samples(replace(run, series=None) if attachment.seconds else run, attachment)


def _fitting(attachment: Attachment, runs: Sequence[_RunTraits]) -> tuple[int, ...]:
    if isinstance(attachment, Profile):
        fits = partial(_profile_fits, attachment)
    else:
        fits = partial(_samples_fit, attachment, min(attachment.values), max(attachment.values))
    db = attachment.db
    return tuple(
        place for place, run in enumerate(runs) if (not db or run.db in ("", db)) and fits(run)
    )


def _profile_fits(profile: Profile, run: _RunTraits) -> bool:
    if not run.has_nopm or (profile.users and run.users and int(profile.users) != run.users):
        return False
    # HammerDB starts its users half a second apart, unless told otherwise.
    tolerance = _TOLERANCE_S + run.users + run.planned_s / 10
    if run.planned_s and profile.elapsed_s and abs(profile.elapsed_s - run.planned_s) > tolerance:
        return False
    length = run.planned_s or profile.elapsed_s
    if not (length and run.started_at and profile.written_at):
        return True
    return (
        -_TOLERANCE_S / 3
        <= (profile.written_at - run.started_at).total_seconds() - length
        <= tolerance
    )


def _samples_fit(samples: Samples, least: float, most: float, run: _RunTraits) -> bool:
    if samples.unit != run.unit:
        return False
    # The result is a mean of the same counter, so it lies within the samples.
    if run.tpm and not least * 0.9 <= run.tpm <= most * 1.1:
        return False
    if (
        run.planned_s
        and samples.seconds
        and samples.seconds[-1] > 1.5 * run.planned_s + _TOLERANCE_S
    ):
        return False
    if not (run.started_at and samples.started_at):
        return True
    return abs((samples.started_at - run.started_at).total_seconds()) <= _TOLERANCE_S
