"""Adding to an array or a numbering without copying it, while its holders see no change."""

import threading
from collections.abc import Hashable, Iterable, Sequence
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Marks the room at the end of an array's memory. No item is equal to it.
_UNUSED = -1
_lock = threading.Lock()


def appended(array: NDArray[Any], items: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    """A longer array. `array` is one that this returned, or else owns its memory."""
    size, end = len(array), len(array) + len(items)
    with _lock:
        memory = array.base
        if memory is None or len(memory) <= end or memory[size] != _UNUSED:
            memory = np.full(end + end // 32 + 16, _UNUSED, array.dtype)
            memory[:size] = array
        memory[size:end] = items
    return memory[:end]


class Numbering:
    """Never changed. It shares its dictionary with those made from it, and ignores their items."""

    def __init__(self, numbers: dict[Hashable, int] | None = None) -> None:
        self._numbers = numbers or {}
        self._size = len(self._numbers)

    def get(self, item: Hashable) -> int | None:
        number = self._numbers.get(item)
        return number if number is not None and number < self._size else None

    def of_each(self, items: Iterable[Hashable]) -> list[int]:
        """All of the items must have a number."""
        return list(map(self._numbers.__getitem__, items))

    def extended(self, new: Iterable[Hashable]) -> "Numbering":
        """With these items as well, which are distinct and have no number yet."""
        numbered = list(zip(new, count(self._size)))
        if not numbered:
            return self
        with _lock:
            numbers = self._numbers
            if len(numbers) > self._size:
                numbers = dict(islice(numbers.items(), self._size))
            numbers.update(numbered)
            return Numbering(numbers)
