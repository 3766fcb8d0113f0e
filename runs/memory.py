"""The memory that reading and storing one upload needs, estimated before it is taken.

The estimate comes from counts of bytes, lines, cells and runs, so the same upload gets the same
answer on every machine and under any load. `benchmarks/memory.py` holds it against real peaks.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from runs.limits import Limits
from runs.problems import LimitExceeded

_FOUR_BYTE_CHARACTER = re.compile(rb"[\xf0-\xf4\xd8-\xdb]")
_PER_JSON_VALUE, _PER_JSON_CONTAINER = 110, 200


class Budget:
    """Each method raises `LimitExceeded` if the total would pass `Limits.upload_memory_bytes`."""

    def __init__(self, limits: Limits, taken: int = 0) -> None:
        self._allowed = limits.upload_memory_bytes
        self._taken = self.peak = taken

    def check(self, size: int) -> None:
        """For memory that is given back before anything else is taken."""
        if self._taken + size > self.peak:
            if self._taken + size > self._allowed:
                what = "The memory in bytes that the upload needs"
                raise LimitExceeded("upload_memory_bytes", self._allowed, what)
            self.peak = self._taken + size

    def take(self, size: int) -> None:
        """For memory that is kept until the upload is stored."""
        self.check(size)
        self._taken += size

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        self.take(size)
        try:
            yield
        finally:
            self._taken -= size


def decoded_size(data: bytes) -> int:
    """At most the size of the bytes as a `str`, which is as wide as its widest character."""
    if data.isascii():
        return len(data)
    return len(data) * (4 if _FOUR_BYTE_CHARACTER.search(data) else 2)


def parsed_json_size(text: str | bytes) -> int:
    """At most the size of the objects that any JSON in the text becomes, less its strings."""
    commas, colons, lists, objects = (
        text.count(mark) if isinstance(text, str) else text.count(mark.encode()) for mark in ",:[{"
    )
    return (commas + colons // 2) * _PER_JSON_VALUE + (lists + objects) * _PER_JSON_CONTAINER
