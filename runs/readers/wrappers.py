"""What wrappers and scripts write around a tool's output: line prefixes, commands and dates.

Prefixes (timestamps, container names, quotes) have too many forms to list, so they are found in
each log: whatever stands before words with which the tool is known to begin a line is a prefix.
"""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from dateutil import parser

from runs.problems import Notice
from runs.readers.command import LONGEST_COMMAND, ToolCommand, pasted_command
from runs.readers.text import lines_of

_DAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_ZONE = r"(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"

#: A time of day, with any date before it in ISO or syslog form, and any zone after it.
_STAMP = (
    rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T _]|(?:{_DAY} )?{_MONTH} {{1,2}}\d\d? )?{_CLOCK}(?: ?{_ZONE})?"
)

# Abbreviations other than UTC and GMT are left alone: CST and IST each name three zones.
_MOMENT = re.compile(
    rf"""(?: \d{{4}}-\d\d-\d\d[T ]{_CLOCK}\ ?{_ZONE}                        # date -Is
           | {_DAY}\ {_MONTH}\ {{1,2}}\d\d?\ {_CLOCK}(?:\ [AP]M)?\ {_ZONE}\ \d{{4}}   # date
           | {_DAY},?\ \d\d?\ {_MONTH}\ \d{{4}}\ {_CLOCK}(?:\ [AP]M)?\ {_ZONE}        # date -R
         )(?![\w:+-]\w)""",
    re.VERBOSE | re.ASCII,
)
_HEADING = re.compile(r"(?:[\W\d_]|start(?:ed|ing)?|begin|run|test|date|time|at|on)*+", re.I)
_LONGEST_HEADING = 200


def moment_in(text: str) -> datetime | None:
    """The moment that the text names, if it gives a date, a time and a zone."""
    if not (found := _MOMENT.search(text)):
        return None
    try:
        return parser.parse(found[0]).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _heading_moment(lines: Sequence[str]) -> datetime | None:
    """The last date on these lines, if no word stands beside it but the like of `start`."""
    for line in reversed(lines):
        if len(line) <= _LONGEST_HEADING and (found := _MOMENT.search(line)):
            is_heading = _HEADING.fullmatch(line.replace(found[0], ""))
            return moment_in(line) if is_heading else None
    return None


_LONGEST_PREFIX = 200
_MOST_PREFIXES = 128
_PER_LINE = 350
#: How far on a prefix must be seen again, in characters, to count as one.
_RECURRENCE_DISTANCE = 20_000

_LEVEL = r"(?i:debug|info|notice|warn(?:ing)?|error|stdout|stderr)\b"
_PART = re.compile(
    rf"(?P<stamp>{_STAMP})|(?P<level>{_LEVEL})|(?P<name>[A-Za-z][\w.-]*|\d+(?:\.\d+){{3}})"
    r"|(?P<number>\d+)|(?P<space>\s+)|.",
    re.ASCII,
)
# What changes from line to line. Names stay as they are, since they tell the writers apart.
_VARYING = {"stamp": _STAMP, "level": _LEVEL, "number": r"\s*+\d++", "space": r"\s*+"}
_JSON_STRING = re.compile(r'(?:[^"\\]|\\[^rn])*+')


class LogLine(NamedTuple):
    #: Counted from 1, in the whole file.
    number: int
    #: Without its prefix, and without blanks at either end.
    text: str
    prefix: str = ""


@dataclass(frozen=True, slots=True)
class _Prefix:
    pattern: str
    #: The names in it: a container, a pod or a host.
    writer: str


def unwrap(text: str, line_starts: re.Pattern[str]) -> Sequence[Iterable[LogLine]]:
    """The lines of normalised text that are not blank, apart for each writer, to be read once.

    `line_starts` finds words that begin a line of the tool's output. There is one writer unless
    several containers or hosts wrote such words, in which case their lines may be interleaved.
    """
    numbered = enumerate(map(str.lstrip, lines_of(text)), 1)
    prefixes = _prefixes(text, line_starts)
    if not prefixes:
        return [(LogLine(number, line) for number, line in numbered if line)]
    any_prefix = re.compile("|".join(f"({prefix.pattern})" for prefix in prefixes), re.ASCII)
    is_shared = len({prefix.writer for prefix in prefixes}) > 1
    writers: dict[str, list[LogLine]] = {}
    for number, line in numbered:
        writer = prefix = ""
        if (found := any_prefix.match(line)) and found.lastindex:
            prefix, line = found[0], line[found.end() :].lstrip()
            writer = prefixes[found.lastindex - 1].writer if is_shared else ""
            if prefix.endswith('"'):
                line = _unquoted(line)
        if line:
            writers.setdefault(writer, []).append(LogLine(number, line, prefix))
    return list(writers.values())


def lines_size(text: str) -> int:
    """The memory that the text takes as `LogLine`s, with what a reader notes about each."""
    return sys.getsizeof(text) + _PER_LINE * text.count("\n")


def _prefixes(text: str, line_starts: re.Pattern[str]) -> list[_Prefix]:
    """The prefixes in use, the longest first."""
    learnt: dict[_Prefix, re.Pattern[str]] = {}
    latest: re.Pattern[str] | None = None
    attempts = 0
    for known in line_starts.finditer(text):
        start = known.start()
        if start == 0 or text[start - 1] == "\n":
            continue
        before = text[max(0, start - _LONGEST_PREFIX) : start].rpartition("\n")[2]
        sample = before.strip()
        if not sample or len(before) == _LONGEST_PREFIX or (latest and latest.fullmatch(sample)):
            continue
        prefix = _generalise(sample)
        if prefix not in learnt:
            attempts += 1
            if attempts > _MOST_PREFIXES:
                break
            pattern = re.compile(prefix.pattern, re.ASCII)
            if not _recurs(pattern, text, known):
                continue
            learnt[prefix] = pattern
        latest = learnt[prefix]
    return sorted(learnt, key=lambda prefix: -len(prefix.pattern))


def _generalise(sample: str) -> _Prefix:
    parts = list(_PART.finditer(sample))
    pattern = "".join(_VARYING.get(part.lastgroup or "") or re.escape(part[0]) for part in parts)
    if sample[-1].isalnum():
        # `node1` is not the prefix of `node12`, nor `12` that of `12,8,1.50`.
        pattern += r"(?!\S)"
    return _Prefix(pattern, " ".join(part["name"] for part in parts if part["name"]))


def _recurs(pattern: re.Pattern[str], text: str, known: re.Match[str]) -> bool:
    """Whether more of the output has this prefix, unlike a prompt or a logger's first line."""
    before = text[max(0, known.start() - _RECURRENCE_DISTANCE) : known.start()].split("\n")[:-1]
    after = text[known.end() : known.end() + _RECURRENCE_DISTANCE].split("\n")[1:]
    following = next(filter(None, after), "")
    others = (
        line
        for line in (*after, *before)
        if (found := known.re.search(line)) and found[0] != known[0]
    )
    return any(pattern.match(line.lstrip()) for line in chain([following], others))


def _unquoted(rest: str) -> str:
    """Docker's json-file driver and Ansible write each line as a JSON string."""
    content = _JSON_STRING.match(rest)
    return content[0].replace('\\"', '"').rstrip() if content else rest


_LOOP = re.compile(r"(?:^|;) ?do |^(?:for|while) ")
#: How many lines before a run a date may stand and still be that run's.
_HEADING_LINES = 3


@dataclass(frozen=True, slots=True)
class Preamble:
    """What was written before one run."""

    facts: Mapping[str, str] = field(default_factory=dict)
    started_at: datetime | None = None

    def merged_with(self, printed: Mapping[str, str]) -> tuple[dict[str, str], list[Notice]]:
        """The run's facts. A command that the output contradicts was some other run's."""
        for key in ("threads", "workload"):
            asked, seen = self.facts.get(key), printed.get(key)
            if asked and seen and asked != seen:
                message = (
                    f"The command line before this run has {key} {asked[:100]}, but the output has "
                    f"{seen[:100]}, so the command was ignored. Give its settings as labels."
                )
                return dict(printed), [Notice("command-mismatch", message)]
        return {**self.facts, **printed}, []


class PreambleReader:
    """Reads the lines that are not the tool's own, for what they say about the next run."""

    def __init__(self, tool: str) -> None:
        self._tool = tool
        self._commands: list[ToolCommand] = []
        self._follows_command = False
        #: Whether the latest command prepares or cleans up, and no run has printed since.
        self.expects_setup = False
        self._is_loop = False
        self._continued = ""
        self._recent: list[str] = []
        self._dates_are_headings: bool | None = None

    @property
    def expects_run(self) -> bool:
        """Whether a command for a run has been seen, and none of its output yet."""
        return bool(self._commands) and not self._is_loop

    def see(self, text: str) -> None:
        if self._continued:
            text = f"{self._continued} {text.removeprefix('>')}"
        if text.endswith("\\") and len(text) < LONGEST_COMMAND:
            self._continued = text[:-1]
            return
        self._continued = ""
        self._recent = [*self._recent[1 - _HEADING_LINES :], text]
        command = pasted_command(text)
        if command and command.tool == self._tool:
            if not self._follows_command:
                self._commands = []
            if command.is_run and self._commands[-1:] != [command]:
                self._commands.append(command)
            self.expects_setup = not self._commands
            self._is_loop = bool(_LOOP.search(text))
        self._follows_command = command is not None

    def discard(self) -> None:
        """Forgets the lines seen so far: they lay within a run's output, not before a run."""
        self._recent = []
        self._follows_command = self.expects_setup = False
        if not self._is_loop:
            self._commands = []

    def take(self, first: LogLine) -> Preamble:
        """What belongs to the run that begins with this line."""
        heading = _heading_moment(self._recent)
        # Unless the first run has a date above it, a date between two runs may mark an end.
        if self._dates_are_headings is None:
            self._dates_are_headings = heading is not None
        started_at = moment_in(first.prefix) or (heading if self._dates_are_headings else None)
        # Of several commands listed together, any could have printed what follows.
        facts = self._commands[0].facts if len(self._commands) == 1 else {}
        self.discard()
        return Preamble(facts, started_at)
