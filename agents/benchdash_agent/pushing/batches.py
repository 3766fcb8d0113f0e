"""Divides the chosen files into uploads, each well inside the server's default limits."""

from __future__ import annotations

import posixpath
import sys
import time
from dataclasses import dataclass
from itertools import groupby
from typing import Callable, Iterator, Sequence

from benchdash_agent.pushing.selection import Result, Selection, Source
from benchdash_agent.redaction import Redactor
from benchdash_agent.sanitising import pack, sanitise

MOST_BYTES = 64 * 1024 * 1024
MOST_FILES = 5000
#: Compressed logs are taken to grow so many times.
_GROWTH = 10


@dataclass(frozen=True)
class Batch:
    """One upload: a lone file as it is, or several in a tar.gz."""

    source: Source
    results: Sequence[Result]
    with_snapshot: bool

    @property
    def count(self) -> int:
        return len(self.results)

    @property
    def is_lone(self) -> bool:
        return not (self.source.is_folder or self.count > 1 or self.results[0].neighbours)

    @property
    def filename(self) -> str:
        if self.is_lone or not self.source.root:
            return posixpath.basename(self.results[0].path)
        return f"{self.source.root.resolve().name or 'root'}.tar.gz"

    def query(self, wants_tables: bool) -> list[tuple[str, str]]:
        query = [("pattern_depth", self.source.depth)] if self.source.depth else []
        if self.is_lone and self.source.depth:
            query.append(("name", self.results[0].path))
        # A table that was named is wanted, whether or not it travels alone.
        if wants_tables or not (self.is_lone or self.source.is_folder):
            query.append(("tables", "1"))
        return query

    def content(self, redactor: Redactor, on_file: Callable[[int], None]) -> bytes:
        """`on_file` is told how many files have been read."""
        root = self.source.root
        if root is None:
            return sanitise(sys.stdin.buffer.read(), redactor)
        paths = dict.fromkeys(one for each in self.results for one in (each.path, *each.neighbours))

        def cleaned() -> Iterator[tuple[str, bytes]]:
            for number, path in enumerate(paths):
                on_file(number)
                yield path, sanitise((root / path).read_bytes(), redactor)

        return next(cleaned())[1] if self.is_lone else pack(cleaned())


def batches_of(selection: Selection, snapshot_fits: Callable[[float], bool]) -> list[Batch]:
    """`snapshot_fits` is asked of each file, with the time when it was last written."""
    batches = []
    for source in selection.sources:
        by_fit: dict[bool, list[Result]] = {False: [], True: []}
        for result in source.results:
            written = (source.root / result.path).stat().st_mtime if source.root else time.time()
            by_fit[snapshot_fits(written)].append(result)
        for fits, results in by_fit.items():
            batches += [Batch(source, part, fits) for part in _divided(source, results)]
    return batches


def _divided(source: Source, results: Sequence[Result]) -> Iterator[list[Result]]:
    """A folder's files stay together if they can: HammerDB's reports join the runs beside them."""
    part: list[Result] = []
    filled = 0.0
    ordered = sorted(results, key=lambda result: result.path.split("/")[:-1])
    for _, folder in groupby(ordered, key=lambda result: posixpath.dirname(result.path)):
        shares = [(result, _share(source, result)) for result in folder]
        whole = sum(share for _, share in shares)
        for number, (result, share) in enumerate(shares):
            if part and filled + (share if number else whole) > 1:
                yield part
                part, filled = [], 0.0
            part.append(result)
            filled += share
    if part:
        yield part


def _share(source: Source, result: Result) -> float:
    """How much of a batch a file and its neighbours fill."""
    if source.root is None:
        return 1
    size = sum((source.root / one).stat().st_size for one in (result.path, *result.neighbours))
    if result.path.lower().endswith(("gz", ".bz2", "xz", ".zip")):
        size *= _GROWTH
    return max(size / MOST_BYTES, (result.inner_count + len(result.neighbours)) / MOST_FILES)
