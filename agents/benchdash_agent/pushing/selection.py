"""The files that the arguments of `push` name, less those that the patterns leave out."""

from __future__ import annotations

import glob
import os
import re
import tarfile
import zipfile
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from benchdash_agent.messages import AgentError, counted, warn
from benchdash_agent.neighbours import label_file_paths, stderr_path
from benchdash_agent.patterns import PathLabels, Patterns
from benchdash_agent.sanitising import DAMAGE

_ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|tbz2?|txz|tar\.(?:gz|bz2|xz))$", re.IGNORECASE)


class Result(NamedTuple):
    """A file to send, with the files that must go in the same upload. Paths are a source's."""

    path: str
    neighbours: Sequence[str] = ()
    #: How many files the server will find in it: more than one in an archive.
    inner_count: int = 1


@dataclass
class Source:
    """Files that are sent together: those of one folder, or those that were named."""

    #: None for standard input.
    root: Path | None
    results: list[Result]
    is_folder: bool = False
    #: The server's option `pattern_depth`. It makes every batch bind the patterns alike.
    depth: str = ""


@dataclass
class Selection:
    sources: list[Source] = field(default_factory=list)
    matches: list[PathLabels] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    #: Whether a named file, or the whole of a folder, was left out.
    is_short: bool = False


def select(
    arguments: Sequence[str], patterns: Patterns | None, labels_from: Sequence[str]
) -> Selection:
    names = dict.fromkeys(name for argument in arguments for name in _expand(argument))
    selector, named = _Selector(patterns, labels_from), []
    for name in names:
        if name == "-":
            selector.selection.sources.append(Source(None, [Result("stdin")]))
        elif os.path.isdir(name):
            selector.add_folder(Path(name))
        elif _ARCHIVE.search(name):
            selector.selection.sources.append(Source(Path(name).parent, [Result(Path(name).name)]))
        else:
            named.append(os.path.abspath(name))
    if named:
        selector.add_named(list(dict.fromkeys(named)), min(map(_fixed_depth, arguments)))
    return selector.selection


class _Selector:
    def __init__(self, patterns: Patterns | None, labels_from: Sequence[str]) -> None:
        self.selection = Selection()
        self._patterns, self._labels_from = patterns, labels_from

    def add_folder(self, folder: Path) -> None:
        paths = sorted(path.relative_to(folder).as_posix() for path in _walk(folder))
        if not paths:
            raise AgentError(f"The folder {folder} holds no files. Nothing was sent.")
        root, above = self._pattern_root(folder, paths)
        self._add(Source(root, [], is_folder=True), [above + path for path in paths], 0)

    def _pattern_root(self, folder: Path, paths: Sequence[str]) -> tuple[Path, str]:
        """Where paths count from, and the way from there to the folder. A pattern that fits
        nothing within a folder may begin with its name, or further up."""
        patterns = self._patterns
        if not patterns or any(patterns.match(path, 0) for path in paths):
            return folder, ""
        inner = [one for path in paths for one in _paths_in(folder, path)]
        whole = Path(os.path.abspath(folder))
        levels = max(text.strip("/").count("/") for text in patterns.texts)
        if not patterns.best_depths(inner):
            for root in list(whole.parents)[:levels]:
                above = f"{whole.relative_to(root).as_posix()}/"
                if any(patterns.match(above + path, 0) for path in inner):
                    return root, above
        return folder, ""

    def add_named(self, files: Sequence[str], fixed_depth: int) -> None:
        """Paths count from the working folder, or from further up where they or a pattern do."""
        root = Path(os.path.commonpath([os.getcwd(), *map(os.path.dirname, files)]))
        if self._patterns and not self._patterns.spans_folders:
            needed = max(text.strip("/").count("/") for text in self._patterns.texts)
            shallowest = min(file.count("/") for file in files) - len(root.parts)
            for _ in range(needed - shallowest):
                root = root.parent
        paths = [Path(file).relative_to(root).as_posix() for file in files]
        self._add(Source(root, []), paths, fixed_depth)

    def _add(self, source: Source, paths: Sequence[str], fixed_depth: int) -> None:
        root = source.root
        assert root
        neighbours = {path: self._neighbours(root, path) for path in paths}
        label_files = {
            one for path, found in neighbours.items() for one in found if one != stderr_path(path)
        }
        inner = {path: _paths_in(root, path) for path in paths if path not in label_files}
        wanted = list(inner)
        if self._patterns:
            every = [one for within in inner.values() for one in within]
            matches = self._match(self._patterns, source, every, fixed_depth)
            self.selection.matches += matches.values()
            # What cannot be listed here is left for the server to match.
            wanted = [
                path
                for path, within in inner.items()
                if any(one in matches or _ARCHIVE.search(one) for one in within)
            ]
            if not wanted:
                warn(self._patterns.no_match(every))
        carried = {one for path in wanted for one in neighbours[path]}
        source.results = [
            Result(path, neighbours[path], len(inner[path]))
            for path in wanted
            if path not in carried
        ]
        left_out = sorted(set(paths) - set(wanted) - carried - label_files)
        self.selection.unmatched += left_out
        self.selection.is_short |= not wanted or bool(left_out and not source.is_folder)
        self.selection.sources.append(source)

    def _neighbours(self, root: Path, path: str) -> list[str]:
        places = [one for option in self._labels_from for one in label_file_paths(path, option)]
        return [
            one
            for one in (*places, stderr_path(path))
            if one and one != path and (root / one).is_file()
        ]

    def _match(
        self, patterns: Patterns, source: Source, paths: Sequence[str], fixed_depth: int
    ) -> dict[str, PathLabels]:
        if not (source.is_folder or patterns.spans_folders):
            source.depth = "any"
            return patterns.match_all(paths, None)
        if not (best := patterns.best_depths(paths)):
            return {}
        # As in an archive, a pattern begins where the folders begin to differ. Where they never
        # do, it begins with the path, or after the folders that a glob spells out.
        choices = [depth for depth in best if depth >= fixed_depth] or list(best)
        has_one_folder = len({os.path.dirname(path) for path in paths}) == 1
        depth = min(choices) if has_one_folder else max(choices)
        path, found = next(iter(best[depth].items()))
        if any(best[other].get(path, found).labels != found.labels for other in choices):
            taken = ", ".join(f"{key}={value}" for key, value in found.labels.items())
            warn(
                f"The pattern could begin at {counted(len(choices), 'folder')} of {path}, and gave "
                f"{taken}. If that is wrong, begin it with a folder's name."
            )
        source.depth = str(depth)
        return best[depth]


def _fixed_depth(argument: str) -> int:
    """How many folders a glob such as `results/**/*.log` spells out."""
    parts = os.path.relpath(os.path.expanduser(argument)).split("/")
    fixed = list(takewhile(lambda part: not glob.has_magic(part), parts))
    return len(fixed) if len(fixed) < len(parts) and ".." not in fixed else 0


def _expand(argument: str) -> list[str]:
    if argument == "-" or os.path.exists(argument):
        return [os.path.normpath(argument)]
    matches = sorted(
        filter(os.path.exists, glob.glob(os.path.expanduser(argument), recursive=True))
    )
    if "**" in argument:
        matches = list(filter(os.path.isfile, matches))
    if not matches:
        raise AgentError(f"No file or folder matches {argument}. Nothing was sent.")
    return [os.path.normpath(match) for match in matches]


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files are skipped: they are things like .git and .pgpass, never results."""
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        else:
            warn(f"{path} is left out: it is neither a file nor a real folder. Name it to send it.")


def _paths_in(root: Path, path: str) -> list[str]:
    """To a pattern, an archive is a folder."""
    if not _ARCHIVE.search(path):
        return [path]
    try:
        if zipfile.is_zipfile(root / path):
            with zipfile.ZipFile(root / path) as zipped:
                names = [one.filename for one in zipped.infolist() if not one.is_dir()]
        else:
            with tarfile.open(root / path) as archive:
                names = [one.name for one in archive if not one.isdir()]
    except DAMAGE:
        return [path]
    return [os.path.normpath(f"{path}/{name}".replace("\\", "/")) for name in names] or [path]
