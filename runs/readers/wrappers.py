"""What wrappers put before each line of a tool's output: timestamps, container names, quotes.

There is no end to their forms, so a log's own are learnt from it: whatever stands before words
with which the tool is known to begin a line is a prefix.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from runs.readers.text import lines_of
from runs.readers.timestamps import STAMP

_LONGEST_PREFIX = 200
_MOST_PREFIXES = 128
_PER_LINE = 350
#: How far on a prefix must be seen again, in characters, to count as one.
_REACH = 20_000

_LEVEL = r"(?i:debug|info|notice|warn(?:ing)?|error|stdout|stderr)\b"
_PART = re.compile(
    rf"(?P<stamp>{STAMP})|(?P<level>{_LEVEL})|(?P<name>[A-Za-z][\w.-]*|\d+(?:\.\d+){{3}})"
    r"|(?P<number>\d+)|(?P<space>\s+)|.",
    re.ASCII,
)
# What changes from line to line. Names stay as they are, since they tell the writers apart.
_VARYING = {"stamp": STAMP, "level": _LEVEL, "number": r"\s*+\d++", "space": r"\s*+"}
_JSON_STRING = re.compile(r'(?:[^"\\]|\\[^rn])*+')


class Line(NamedTuple):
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


def unwrap(text: str, landmarks: re.Pattern[str]) -> Sequence[Iterable[Line]]:
    """The lines of normalised text that are not blank, apart for each writer, to be read once.

    `landmarks` finds words that begin a line of the tool's output. There is a single writer unless
    several containers or hosts wrote such words, in which case their lines may be interleaved.
    """
    numbered = enumerate(map(str.lstrip, lines_of(text)), 1)
    prefixes = _learn(text, landmarks)
    if not prefixes:
        return [(Line(number, line) for number, line in numbered if line)]
    any_prefix = re.compile("|".join(f"({prefix.pattern})" for prefix in prefixes), re.ASCII)
    is_shared = len({prefix.writer for prefix in prefixes}) > 1
    writers: dict[str, list[Line]] = {}
    for number, line in numbered:
        writer = prefix = ""
        if (found := any_prefix.match(line)) and found.lastindex:
            prefix, line = found[0], line[found.end() :].lstrip()
            writer = prefixes[found.lastindex - 1].writer if is_shared else ""
            if prefix.endswith('"'):
                line = _unquoted(line)
        if line:
            writers.setdefault(writer, []).append(Line(number, line, prefix))
    return list(writers.values())


def lines_size(text: str) -> int:
    """The memory that the text takes as `Line`s, with what a reader notes about each."""
    return sys.getsizeof(text) + _PER_LINE * text.count("\n")


def _learn(text: str, landmarks: re.Pattern[str]) -> list[_Prefix]:
    """The prefixes in use, the longest first."""
    learnt: dict[_Prefix, re.Pattern[str]] = {}
    latest: re.Pattern[str] | None = None
    attempts = 0
    for landmark in landmarks.finditer(text):
        start = landmark.start()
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
            if not _recurs(pattern, text, landmark):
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


def _recurs(pattern: re.Pattern[str], text: str, landmark: re.Match[str]) -> bool:
    """Whether more of the output has this prefix, unlike a prompt or a logger's first line."""
    before = text[max(0, landmark.start() - _REACH) : landmark.start()].split("\n")[:-1]
    after = text[landmark.end() : landmark.end() + _REACH].split("\n")[1:]
    following = next(filter(None, after), "")
    others = (
        line
        for line in (*after, *before)
        if (found := landmark.re.search(line)) and found[0] != landmark[0]
    )
    return any(pattern.match(line.lstrip()) for line in chain([following], others))


def _unquoted(rest: str) -> str:
    """Docker's json-file driver and Ansible write each line as a JSON string."""
    content = _JSON_STRING.match(rest)
    return content[0].replace('\\"', '"').rstrip() if content else rest
