"""Path patterns such as `{kernel}/{workload}.t{threads}.log`, which turn names into labels.

The agent uses them to choose what to send, and the server to label it.
"""

from __future__ import annotations

import re
from datetime import datetime, timezone
from functools import lru_cache
from itertools import takewhile
from typing import Collection, Iterator, Mapping, NamedTuple, Sequence

_KEY = re.compile(r"[a-z][a-z0-9_.]*")
_COMPRESSED_NAME = re.compile(r"\.(?:gz|bz2|xz)$", re.IGNORECASE)
_MOST_PATTERNS = _DEEPEST = 20
_TOKEN = re.compile(r"\{[^{}]*\}|(?<![^/])\*\*/|\*+|[^{}*]+|.")
_ANY_FOLDERS = "**/"
_COUNTS = ("threads", "repetition")
_LONGEST = 500
_MOST_WILDCARDS = 20
_TIME = re.compile(
    r"(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_.T ]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)s?)?"
    r"(Z|[-+]\d\d:?\d\d)?)?",
    re.ASCII,
)
_UNIX_TIME = re.compile(r"1\d{9}", re.ASCII)


class InvalidPattern(ValueError):
    """Its message names the fault."""


class PathLabels(NamedTuple):
    labels: Mapping[str, str]
    started_at: datetime | None = None
    #: Whether the path could also be divided among the placeholders in another way.
    is_ambiguous: bool = False


class Patterns:
    """One or more patterns. The first that fits a path gives its labels."""

    def __init__(self, texts: Sequence[str], reserved: Collection[str] = ()) -> None:
        if len(texts) > _MOST_PATTERNS:
            raise InvalidPattern(f"Give at most {_MOST_PATTERNS} patterns.")
        self.texts = texts
        self._tokens: list[list[str]] = []
        for text in texts:
            tokens = _TOKEN.findall(re.sub(r"^(?:\./)?/*", "", text.strip().replace("\\", "/")))
            if fault := _fault(tokens, reserved):
                raise InvalidPattern(
                    f"The pattern '{text[:_LONGEST]}' {fault}. "
                    "A pattern looks like {kernel}/{workload}.t{threads}.log."
                )
            self._tokens.append(tokens)
        self.spans_folders = any(_ANY_FOLDERS in tokens for tokens in self._tokens)

    def match(self, path: str, depth: int | None) -> PathLabels | None:
        """The labels of a path without its first `depth` folders.

        With None, any folders may come before the pattern's. Where `**/` makes that a choice, the
        pattern takes as much of the path as it can.
        """
        parts = path[-2 * _LONGEST :].split("/")
        starts = range(len(parts)) if depth is None else range(depth, len(parts))[:1]
        for tokens in self._tokens:
            fits = filter(None, (_match(tokens, "/".join(parts[start:])) for start in starts))
            if found := next(fits, None):
                is_choice = any(other.labels != found.labels for other in fits)
                return found._replace(is_ambiguous=True) if is_choice else found
        return None

    def match_all(self, paths: Sequence[str], depth: int | None) -> dict[str, PathLabels]:
        return {path: found for path in paths if (found := self.match(path, depth))}

    def best_depths(self, paths: Sequence[str]) -> dict[int, dict[str, PathLabels]]:
        """The depths at which the most paths match, deepest first, each with its matches.

        Folders that hold every path may be left out of the pattern. The same number is left out
        of every path, or the top folder would become a label of the files lying in it.
        """
        shared = shared_depth(paths)
        depths = range(min(shared, _DEEPEST), -1, -1)
        found = {depth: self.match_all(paths, depth) for depth in depths}
        if most := max(map(len, found.values())):
            return {depth: matches for depth, matches in found.items() if len(matches) == most}
        below = self.match_all(paths, shared + 1)
        return {shared + 1: below} if below else {}

    def no_match(self, paths: Sequence[str]) -> str:
        """What to say when none of the paths match."""
        seen = (
            f"Paths here: {', '.join(examples(paths))}."
            if paths
            else "No file name was sent (name=)."
        )
        quoted = "' or '".join(self.texts)
        return (
            f"The pattern '{quoted}' matches no file. {seen} "
            "A placeholder or * stands for part of one name, and **/ for any folders."
        )


def examples(paths: Sequence[str]) -> list[str]:
    return list(paths[:: max(1, len(paths) // 5)][:5])


def shared_depth(paths: Sequence[str]) -> int:
    """How many folders hold every path."""
    levels = zip(*(path.split("/")[:-1] for path in paths))
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def without_compression(path: str) -> str:
    return _COMPRESSED_NAME.sub("", path)


def _match(tokens: Sequence[str], path: str) -> PathLabels | None:
    for candidate in dict.fromkeys((without_compression(path), path)):
        if not (_is_wild(tokens[-1]) or candidate.endswith(tokens[-1])):
            continue
        if (values := _divide(tokens, candidate, is_greedy=True)) is None:
            continue
        labels = dict(values)
        if len(labels) < len(set(values)):
            return None  # A placeholder that is used twice has two values.
        is_ambiguous = values != _divide(tokens, candidate, is_greedy=False)
        return PathLabels(labels, _time(labels.pop("started_at", "")), is_ambiguous)
    return None


def _is_wild(token: str) -> bool:
    return token[0] in "{*"


def _fault(tokens: Sequence[str], reserved: Collection[str]) -> str:
    if (
        not tokens
        or sum(map(len, tokens)) > _LONGEST
        or sum(map(_is_wild, tokens)) > _MOST_WILDCARDS
    ):
        return f"must have 1 to {_LONGEST} characters and at most {_MOST_WILDCARDS} placeholders"
    for token, following in zip(tokens, [*tokens[1:], "/"]):
        name = token[1:-1]
        if token in ("{", "}"):
            return f"has a {token} without its partner"
        if token[0] == "{" and not _KEY.fullmatch(name):
            return f"has {token}, but a label's key is lower-case letters, digits, _ and dots"
        if token[0] == "{" and name in reserved:
            return f"has {token}, which a path cannot set"
        if token[0] == following[0] == "{":
            return f"has nothing between {token} and {following} to tell where one ends"
    return ""


def _divide(
    tokens: Sequence[str], path: str, *, is_greedy: bool
) -> tuple[tuple[str, str], ...] | None:
    """Each placeholder with its value. A regular expression could take exponential time."""

    @lru_cache(maxsize=None)
    def rest(index: int, start: int) -> tuple[tuple[str, str], ...] | None:
        if index == len(tokens):
            return () if start == len(path) else None
        token = tokens[index]
        if not _is_wild(token):
            return rest(index + 1, start + len(token)) if path.startswith(token, start) else None
        following = tokens[index + 1] if index + 1 < len(tokens) else ""
        ends = list(_ends(token, following, path, start))
        for end in reversed(ends) if is_greedy else ends:
            if (later := rest(index + 1, end)) is None:
                continue
            if token[0] == "*":
                return later
            if _suits(token[1:-1], path[start:end]):
                return ((token[1:-1], path[start:end]), *later)
        return None

    return rest(0, 0)


def _ends(token: str, following: str, path: str, start: int) -> Iterator[int]:
    """Where a wildcard that begins at `start` may end."""
    if token == _ANY_FOLDERS:
        yield start
        yield from (end + 1 for end in range(start, len(path)) if path[end] == "/")
        return
    last = len(path) if (slash := path.find("/", start)) < 0 else slash
    if not following:
        yield last
    elif _is_wild(following):
        yield from range(start, last + 1)
    else:
        end = start - 1
        while (end := path.find(following, end + 1, last + len(following))) >= 0:
            yield end


def _suits(name: str, value: str) -> bool:
    if name in _COUNTS:
        return value.isascii() and value.isdigit()
    return _time(value) is not None if name == "started_at" else bool(value)


def _time(text: str) -> datetime | None:
    """A time as scripts put it in names. Without an offset it is taken as UTC."""
    if _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(text), timezone.utc)
    if not (found := _TIME.fullmatch(text)):
        return None
    year, month, day, hour, minute, second = found.groups("00")[:6]
    try:
        written = f"{year}-{month}-{day}T{hour}:{minute}:{second}{found[7] or 'Z'}"
        return datetime.strptime(written, "%Y-%m-%dT%H:%M:%S%z").astimezone(timezone.utc)
    except (ValueError, OverflowError):
        return None
