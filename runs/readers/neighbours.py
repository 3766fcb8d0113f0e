"""The files of an archive that add to another's runs: files of labels, and standard error."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from benchdash_agent.neighbours import label_file_paths, may_be_stderr, stderr_path
from benchdash_agent.passwords import MASK, names_a_password
from runs.dimensions import FIELDS, KEY, LABEL_FIELDS
from runs.jsontext import load_json, storable
from runs.problems import LimitExceeded, Refusal
from runs.readers.archives import Member
from runs.readers.formats import read_file
from runs.readers.parsed import Reading, ReadOptions
from runs.readers.text import decode

_RESERVED = frozenset(FIELDS) - frozenset(LABEL_FIELDS)
_ASSIGNMENT = re.compile(r"""(?:export +)?([^=]+?)\s*=\s*(?:"(.*)"|'(.*)'|(.*))""")
_LONGEST_KEY = 200


class Neighbours:
    def __init__(self, files: Iterable[Member], options: ReadOptions) -> None:
        self._options = options
        names = [option.partition(":")[0].replace("[", "[[]") for option in options.labels_from]
        paths, self._kept = [], {}
        for file in files:
            paths.append(file.path)
            if may_be_stderr(file.path) or any(fnmatchcase(file.path, f"*{one}") for one in names):
                options.memory.take(len(file.data))
                self._kept[file.path] = file
        self.label_files = {one for path in paths for _, one in self._label_files(path)}
        self.other_paths = [path for path in paths if path not in self.label_files]
        #: By the path of a stdout file.
        self.stderr_of = {
            path: self._kept[other] for path in paths if (other := stderr_path(path)) in self._kept
        }
        self.stdout_of = {file.path: path for path, file in self.stderr_of.items()}
        self._read: dict[str, dict[str, str]] = {}

    def labels_for(self, path: str) -> dict[str, str]:
        """A faulty file of labels refuses the logs that need it, rather than leave them bare."""
        labels: dict[str, str] = {}
        for option, place in self._label_files(path):
            if place not in self._read:
                self._read[place] = _labels_in(self._kept[place], self._options)
            chosen = {_key(key) for key in option.partition(":")[2].split(",")} - {""}
            labels |= {k: v for k, v in self._read[place].items() if k in chosen or not chosen}
        return labels

    def _label_files(self, path: str) -> Iterator[tuple[str, str]]:
        for option in self._options.labels_from:
            for place in label_file_paths(path, option):
                if place != path and place in self._kept:
                    yield option, place


def _labels_in(file: Member, options: ReadOptions) -> dict[str, str]:
    if file.problem or file.is_link:
        raise _bad_file(file, file.problem or "It is a link.")
    text = decode(file.data).strip()
    if text.startswith("{"):
        options.memory.check(30 * len(text))
        document = load_json(text.encode(), f"The file of labels {file.path}", options.limits)
        pairs = list(_flattened(document, ""))
    else:
        pairs = []
        for line in map(str.strip, text.splitlines()):
            if not line or line.startswith(("#", ";")) or re.fullmatch(r"\[[\w .-]+\]", line):
                continue
            if not (found := _ASSIGNMENT.fullmatch(line)):
                raise _bad_file(file, f"Write {line[:60]!r} as KEY=VALUE, or use a JSON object.")
            pairs.append((found[1], found[2] or found[3] or found[4] or ""))
    return {
        key: storable(value.strip())
        for name, value in pairs
        if KEY.fullmatch(key := _key(name)) and key not in _RESERVED and not names_a_password(key)
        if value.strip() not in ("", MASK)
    }


def _flattened(document: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in document.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, str | int | float):
            yield prefix + name, str(value).lower() if isinstance(value, bool) else str(value)


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9_.]+", "_", name.lower())[:_LONGEST_KEY].strip("_")


def _bad_file(file: Member, fault: str) -> Refusal:
    return Refusal("bad-label-file", f"The file of labels {file.path} cannot be read. {fault}")


def with_stderr(
    alone: Reading, stdout: bytes, stderr: bytes, options: ReadOptions
) -> Reading | None:
    """The one run of `stdout` with what `stderr` adds, or None if the two do not make one run.

    It keeps the identity that it has alone, so it is the same run with and without its stderr.
    """
    if len(alone.runs) != 1 or alone.runs[0].from_table:
        return None
    (run,) = alone.runs
    output, errors = decode(stdout), decode(stderr)
    # pgbench prints its version, then progress and errors on stderr, and then its summary.
    banner = re.match(r"(?:pgbench \(.*\n)?", output)
    cut = banner.end() if banner else 0
    orders = [f"{output[:cut]}{errors}\n{output[cut:]}", f"{output}\n{errors}"]
    for text in orders if alone.format == "pgbench" else orders[1:]:
        try:
            both = read_file(text.encode(), options, reads_tables=False)
        except LimitExceeded:
            raise
        except Refusal:
            continue
        if len(both.runs) == 1:
            joined = replace(
                both.runs[0],
                identity=run.identity,
                file_text=run.file_text,
                lines=run.lines,
                is_open=run.is_open,
            )
            return replace(both, runs=[joined])
    return None
