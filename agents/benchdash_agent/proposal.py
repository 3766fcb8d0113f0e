"""Proposes patterns from the parts of paths that vary. The agent and the import page share it."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import Sequence

from benchdash_agent.patterns import InvalidPattern, Patterns, shared_depth, without_compression

_MOST = 3
#: A dot between digits is part of a version.
_SEPARATOR = re.compile(r"([-_=]|(?<!\d)\.|\.(?!\d))")
_NUMBERED = re.compile(r"([A-Za-z]*)(\d[\d.]*)([A-Za-z]*)")
_WORDS = {
    **dict.fromkeys(("t", "thr", "thread", "threads", "c", "clients", "vu", "dop"), "threads"),
    **dict.fromkeys(("r", "run", "rep", "iter", "try"), "repetition"),
}


def propose(paths: Sequence[str]) -> list[str]:
    """Patterns that between them match every path. Empty if nothing varies, or too much does."""
    shared = shared_depth(paths)
    kinds: dict[tuple[int, str], list[list[str]]] = defaultdict(list)
    for path in paths:
        parts = without_compression(path).split("/")[shared:]
        ending = re.search(r"(?:\.[A-Za-z]+)?$", parts[-1])
        kinds[len(parts), ending[0] if ending else ""].append(parts)
    if len(paths) < 2 or len(kinds) > _MOST:
        return []
    for divides_names in (True, False):
        texts = [_pattern(rows, divides_names) for rows in kinds.values()]
        try:
            found = Patterns(texts).match_all(paths, shared)
        except InvalidPattern:
            continue
        if len(found) == len(set(paths)) and not any(one.is_ambiguous for one in found.values()):
            return texts if any("{" in text for text in texts) else []
    return []


def _pattern(rows: Sequence[Sequence[str]], divides_names: bool) -> str:
    keys: list[str] = []
    return "/".join(_level(sorted(set(names)), keys, divides_names) for names in zip(*rows))


def _level(names: Sequence[str], keys: list[str], divides_names: bool) -> str:
    """The pattern for the names of one level. Its placeholders are added to `keys`."""
    if len(names) == 1:
        return re.sub(r"[{}*]+", "*", names[0])
    if not divides_names:
        endings = {posixpath.splitext(name)[1] for name in names}
        return _placeholder("", names, keys) + (endings.pop() if len(endings) == 1 else "")
    pieces = [_SEPARATOR.split(name) for name in names]
    # Names are lined up from the end. What comes before the pieces that they share is one value.
    count = min(map(len, pieces))
    while len({tuple(one[len(one) - count + 1 :: 2]) for one in pieces}) > 1:
        count -= 2
    rows = [["".join(one[: len(one) - count + 1]), *one[len(one) - count + 1 :]] for one in pieces]
    written: list[str] = []
    for column in zip(*rows):
        values = sorted(set(column))
        if len(values) == 1:
            written.append(values[0])
            continue
        before = written[-2] if len(written) > 1 else ""
        key = before.lower() if written[-1:] == ["="] else _WORDS.get(before, "")
        numbered = [_NUMBERED.fullmatch(value) for value in values]
        around = {(found[1], found[3]) if found else None for found in numbered}
        prefix, suffix = (around.pop() if len(around) == 1 else None) or ("", "")
        if named := _WORDS.get((prefix or suffix).lower()):
            numbers = [found[2] for found in numbered if found]
            written.append(prefix + _placeholder(named, numbers, keys) + suffix)
        else:
            written.append(_placeholder(key, values, keys))
    return "".join(written)


def _placeholder(key: str, values: Sequence[str], keys: list[str]) -> str:
    is_unfit = key in _WORDS.values() and not all(value.isdigit() for value in values)
    if is_unfit or key in keys or not re.fullmatch(r"[a-z][a-z0-9_]*", key):
        key = f"part{1 + sum(one.startswith('part') for one in keys)}"
    keys.append(key)
    return "{" + key + "}"
