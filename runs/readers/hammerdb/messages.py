"""HammerDB's messages: found among other text, grouped by execution, and read for settings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from runs.readers.wrappers import LogLine

_COUNT = r"(\d{1,9})"
_NUMBER = r"(\d{1,15}(?:\.\d{1,20})?)"
# HammerDB prints no thousands separators, but people who quote it add them.
_RATE = r"(-?(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,2})?)"
_ENGINE = r"([A-Za-z][\w-]{0,30}(?: Server)?)"
_DATE = r"(\w{3} \w{3} +\d\d? \d\d:\d\d:\d\d \S{1,30}(?: \w{1,20}){0,3}? \d{4})"
_NEW_NUMBER = r"(?<![\w.,-])"

#: Each kind of message, as a pattern whose groups are its values.
_KINDS = {
    # The longer form is that of a job's output under `jobs format text`.
    "user": r"(?:Vuser|Virtual User) (\d{1,6}):",
    # Results. A line that was cut off lacks its closing unit, and so is `damaged`.
    "result": rf"TEST RESULT ?: System achieved {_RATE} NOPM from {_RATE} {_ENGINE} TPM",
    "old_result": rf"TEST RESULT ?: System achieved {_RATE} {_ENGINE} TPM at {_RATE} NOPM",
    "damaged": r"TEST RESULT ?: System achieved -?\d",
    "active_users": rf"{_NEW_NUMBER}{_COUNT} (Active )?Virtual Users configured",
    "sessions": rf"{_NEW_NUMBER}\d+ VU \* {_COUNT} AC = {_COUNT} Active Sessions configured",
    "sample": rf"{_NEW_NUMBER}(\d{{1,15}}) {_ENGINE} (tpm|qph)\b(?: @ {_DATE})?",
    "query_start": r"Executing Query (\d\d?) \((\d\d?) of 22\)",
    "query": rf"query (\d\d?) completed in {_NUMBER} seconds",
    "query_error": r"Query (?:Failed|Error)|(?:mysql|maria)(?:sel|exec)/db server",
    "query_set": rf"Completed {_COUNT} query set\(s\) in {_NUMBER} seconds",
    "geomean": r"Geometric mean of query times returning rows \((\d\d?)\) "
    rf"is \\?\"?{_NUMBER}(?![\w.]|,\d)",
    "refresh": r"(?:New|Old) Sales refresh",
    "window": rf"\|(\w+)\|MIN-{_NUMBER}\|[^ ]{{1,100}}\|MAX-{_NUMBER}\|SAMPLES-",
    "procedure": rf"\|(\w+) *\| *\d+\| *[\d.]+%\| *{_COUNT}\| *{_NUMBER}\|",
    # The course of a run.
    "created_user": r"Vuser (\d{1,6}) created( MONITOR)?",
    "created": rf"{_NEW_NUMBER}{_COUNT} Virtual Users Created( with Monitor)?",
    "driver": rf"RUNNING - {_ENGINE} TP(?:RO)?C-([CH])",
    "running": r"(?<=\d:)RUNNING",
    "profiler": r"Initializing xtprof",
    "db_version": r"DBVersion:\D{0,40}(\d[\w.+-]{0,60})",
    "rampup": rf"Beginning rampup time of {_COUNT} minutes",
    "duration": rf"Timing test period of {_COUNT} in minutes",
    "timed": r"Rampup (?:\d+ minutes )?complete|Test complete, Taking end",
    "working": r"Processing \d+ transactions with output suppressed",
    "untimed": r"Processing \d+ transactions without output suppressed",
    "warehouses": rf"based on VU count \d+, Warehouses = (?:\d+ out of )?{_COUNT}(?= \(|\s*$)",
    "procedure_error": r"Procedure Error",
    "error": r"Error in Virtual User (\d{1,6}): ?((?:(?!\\n).){0,1000})",
    "finished": r"(?<=\d:)FINISHED (SUCCESS|FAILED)",
    "complete": r"ALL VIRTUAL USERS COMPLETE",
    "job": r"(?<![?&\w])jobid=([0-9A-F]{24,32})(?![\w&])",
    "schema_work": r"(?<=\d:)(?:(?:CREATING|DROPPING|DELETING|GENERATING) [A-Z]|Checking \w"
    r"|Monitor Thread|Worker Thread|Loading (?:Item|Warehouse))",
    # What surrounds runs.
    "banner": r"HammerDB (?:CLI|Web Service) v(\d[\d.]{0,20})",
    "log": rf"Hammer(?:db|DB|ora) Log @ (?:{_DATE})?",
    "other_file": r"Hammerdb (?:Transaction Counter Log|Time Profile Report) @",
    "timestamp": rf"Timestamp \d+ @ {_DATE}",
    "database": rf"Database set to {_ENGINE}",
    "benchmark": rf"Benchmark set to TP(?:RO)?C-([CH]) for {_ENGINE}",
    "changed": r"Changed tpc([ch]):(\w+) from \S+ to (\S+) for ",
    "unchanged": r"Value (\S+) for tpc([ch]):(\w+) is the same",
    "section": r"^tpc([ch]) +\{$",
    "listed": r"^(\w{1,40}) += (\S{1,40})$",
    "refresh_rate": rf"Transaction Counter refresh rate set to {_COUNT}",
}
# Trying every kind at every character is slow, so first see whether any could begin there.
_BEGINNING = r"(?:^|(?=[A-Z|])|(?<!\w)(?=[\dbjmq]))"
_ALTERNATIVES = "|".join(f"(?P<{kind}>{text})" for kind, text in _KINDS.items())
_ANY = re.compile(f"{_BEGINNING}(?:{_ALTERNATIVES})", re.ASCII)
_GROUPS = {
    kind: slice(_ANY.groupindex[kind], _ANY.groupindex[kind] + re.compile(text).groups)
    for kind, text in _KINDS.items()
}


class Message(NamedTuple):
    kind: str
    values: tuple[str, ...]
    #: The virtual user that printed it, or 0 where the line does not say.
    user: int
    #: The position of its line in the lines given.
    place: int


def messages_in(lines: Iterable[LogLine]) -> Iterator[Message]:
    """Threads write over one another, so a message may begin anywhere in a line."""
    for place, line in enumerate(lines):
        user = 0
        for found in _ANY.finditer(" ".join(line.text.split())):
            kind = found.lastgroup or ""
            values = found.groups("")[_GROUPS[kind]]
            if kind == "user":
                user = int(values[0])
            elif kind == "old_result":
                yield Message("result", (values[2], values[0], values[1]), user, place)
            elif kind == "unchanged":
                yield Message("changed", (values[1], values[2], values[0]), user, place)
            elif kind == "error":
                yield Message(kind, values[1:], int(values[0]), place)
            else:
                yield Message(kind, values, user, place)


_ENGINES = {"mssqlserver": "sqlserver", "pg": "postgresql", "maria": "mariadb", "ora": "oracle"}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Hours east of UTC. CST, CDT, IST and PST are left out: each names several zones.
_ZONES = {
    "UTC": 0, "GMT": 0, "WET": 0, "BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
    "EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7,
}  # fmt: skip
_DATE_PARTS = re.compile(r"\w{3} (\w{3}) +(\d\d?) (\d\d):(\d\d):(\d\d) (.+) (\d{4})", re.ASCII)
_OFFSET = re.compile(r"([-+])([01]\d):?([0-5]\d)?", re.ASCII)
JOB_ID = re.compile(r"[0-9A-F]{20,32}")


def engine(name: str) -> str:
    """The value of `db` for `SQL Server`, `MSSQLServer`, `Db2` and the rest."""
    plain = re.sub(r"[^a-z0-9_-]", "", name[:60].lower())
    return _ENGINES.get(plain, plain)


def wall_clock(date: str) -> datetime | None:
    """What the clock showed, in Tcl's `Mon May 31 23:14:48 UTC 2021` or a job's ISO form."""
    try:
        if found := _DATE_PARTS.fullmatch(date):
            day, hour, minute, second = map(int, found.group(2, 3, 4, 5))
            return datetime(int(found[7]), _MONTHS.index(found[1]) + 1, day, hour, minute, second)
        return datetime.fromisoformat(date).replace(tzinfo=None)
    except ValueError:
        return None


def moment(date: str) -> datetime | None:
    """A date of Tcl's in UTC, unless its zone leaves that open."""
    found, shown = _DATE_PARTS.fullmatch(date), wall_clock(date)
    if not found or not shown or not 1970 < shown.year < 9000:
        return None
    if offset := _OFFSET.fullmatch(found[6]):
        hours = (int(offset[2]) + int(offset[3] or 0) / 60) * (-1 if offset[1] == "-" else 1)
    elif found[6] in _ZONES:
        hours = _ZONES[found[6]]
    else:
        return None
    return (shown - timedelta(hours=hours)).replace(tzinfo=UTC)


def job_start(job_id: str) -> datetime | None:
    """A job's own timestamp has no zone, but its id begins with the Unix time."""
    return datetime.fromtimestamp(int(job_id[:8], 16), UTC) if JOB_ID.fullmatch(job_id) else None


_HEADERS = frozenset({"banner", "log", "other_file"})
_ONCE_PER_USER = frozenset({"running", "profiler", "db_version", "rampup", "duration", "working"})
_USER_COUNTS = frozenset({"active_users", "sessions"})
_RESULTS = frozenset({"result", "damaged"})
_SET_ENDS = frozenset({"query_set", "geomean"})
_QUERIES = frozenset({"query_start", "query", "query_set"})
_BEGINNINGS = _ONCE_PER_USER | _USER_COUNTS | _RESULTS | _QUERIES | {"timed"}


class _MessageGroup:
    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages: list[Message] = []
        self.kinds: set[str] = set()
        self.kinds_by_user: set[tuple[str, int]] = set()
        self.last_sets: dict[int, Message] = {}
        for message in messages:
            self.add(message)

    def add(self, message: Message) -> None:
        self.messages.append(message)
        self.kinds.add(message.kind)
        self.kinds_by_user.add((message.kind, message.user))
        if message.kind == "query_set":
            self.last_sets[message.user] = message

    def ends_before(self, message: Message) -> bool:
        kind = message.kind
        if kind in _HEADERS or (kind == "created_user" and message.values[0] == "1"):
            return True
        if kind == "created":
            return not self.kinds.isdisjoint({"created", *_BEGINNINGS})
        if kind not in _BEGINNINGS:
            return False
        if "complete" in self.kinds:
            return True
        if kind in _ONCE_PER_USER and (kind, message.user) in self.kinds_by_user:
            return True
        if kind in _USER_COUNTS and self.kinds & _USER_COUNTS:
            return True
        if self.kinds & _RESULTS:
            # With many users and a short test, the last of them start after the result.
            return message.user <= 1 or kind in _QUERIES
        return kind in _RESULTS and bool(self.kinds & _QUERIES)

    def restarts_set_numbers(self, message: Message) -> bool:
        """A job's result lists all its users' sets on one line, with no user's number."""
        last = self.last_sets.get(message.user)
        return (
            message.kind == "query_set"
            and last is not None
            and last.place != message.place
            and int(message.values[0]) <= int(last.values[0])
        )


def sections(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """The messages in groups, each with one execution at most.

    Nothing marks the boundary in every shape: `hammerdb.log` gets no header when the same users
    run again, and excerpts lack much more. But some messages occur only once in an execution.
    """
    section = _MessageGroup()
    for message in messages:
        if section.ends_before(message):
            if section.messages:
                yield section.messages
            section = _MessageGroup()
        elif section.restarts_set_numbers(message):
            so_far = section.messages
            end = 1 + max(place for place, said in enumerate(so_far) if said.kind in _SET_ENDS)
            yield so_far[:end]
            section = _MessageGroup(so_far[end:])
        section.add(message)
    if section.messages:
        yield section.messages


#: Settings that bear on a result, without their engine's prefix, and the `param.*` for each.
_PARAMETERS = {
    "count_ware": "warehouses", "scale_fact": "scale_factor", "total_querysets": "query_sets",
    "allwarehouse": "all_warehouses", "keyandthink": "key_and_think", "storedprocs": "storedprocs",
    "no_stored_procs": "no_stored_procs", "prepared": "prepared", "connect_pool": "connect_pool",
    "timeprofile": "time_profile", "refresh_on": "refresh", "maxdop": "parallelism",
    "degree_of_parallel": "parallelism",
}  # fmt: skip
_SETTING = re.compile(rf"(?:[a-z0-9]+_)?(?:tpch_)?({'|'.join(_PARAMETERS)})")
_VALUE = re.compile(r"\d{1,9}|true|false", re.ASCII)
_DICT = re.compile(r"\btpc([ch]) \{|\b(\w{1,40})(?= (\w{1,9})[ }])")


@dataclass(slots=True)
class SessionSettings:
    """The database, benchmark and settings that a session has chosen so far."""

    tool_version: str = ""
    db: str = ""
    #: `c` or `h`.
    benchmark: str = ""
    #: Seconds between the transaction counter's samples, if they were set.
    refresh_rate: int = 0
    _parameters: dict[tuple[str, str], str] = field(default_factory=dict)
    _listed_benchmark: str = ""

    def update(self, message: Message) -> None:
        match message.kind, message.values:
            case "database", (name,):
                self._choose(engine(name))
            case ("benchmark", (letter, name)) | ("driver", (name, letter)):
                self._choose(engine(name))
                self.benchmark = letter.lower()
            case "changed", (letter, key, value):
                self._set(letter, key, value, is_chosen=True)
            case "section", (letter,):
                self._listed_benchmark = letter
            case "listed", (key, value):
                self._set(self._listed_benchmark, key, value, is_chosen=False)
            case "refresh_rate", (seconds,):
                self.refresh_rate = int(seconds)

    def update_from_dict(self, text: str) -> None:
        """Takes in the Tcl dict that is stored with a job."""
        letter = ""
        for section, key, value in _DICT.findall(text):
            letter = section or letter
            self._set(letter, key, value, is_chosen=False)

    def facts(self, benchmark: str) -> dict[str, str]:
        stated = {"tool_version": self.tool_version, "db": self.db} | {
            f"param.{name}": value
            for (letter, name), value in self._parameters.items()
            if letter == benchmark
        }
        return {key: value for key, value in stated.items() if value}

    def _choose(self, db: str) -> None:
        if self.db and db != self.db:
            self._parameters.clear()
        self.db = db

    def _set(self, benchmark: str, key: str, value: str, *, is_chosen: bool) -> None:
        setting = _SETTING.fullmatch(key)
        if not setting or not _VALUE.fullmatch(value.lower()):
            return
        # The schema's size matters only to a build, so in a run it often stands at its default.
        if setting[1] in ("count_ware", "scale_fact") and value == "1" and not is_chosen:
            return
        self._parameters[benchmark, _PARAMETERS[setting[1]]] = value.lower()
