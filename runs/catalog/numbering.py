"""Numbers for items in order of arrival, which can be added to without copying them."""

import threading
from collections.abc import Hashable, Iterable
from itertools import count, islice

_lock = threading.Lock()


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
