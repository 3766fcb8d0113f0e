"""One dimension's values in a table of sets: looked up, searched and sorted.

A label such as a commit's hash has as many values as there are runs. So a column builds on the one
before it, and visits in Python only the values that are new or that are asked for.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runs.catalog.appending import Numbering, appended
from runs.catalog.filters import Filter
from runs.dimensions import sort_key
from runs.stats.arrays import Indices, Mask

#: The code of "", which stands for a set without the key.
MISSING = 0
#: Up to so many values are sorted or tested one by one.
_FEW = 200
#: No text has this byte in UTF-8, nor 0xff, which `appended` takes for unused room.
_SEPARATOR = b"\xfe"
#: So many bytes are searched at a time, to stay in the processor's cache.
_PIECE = 1 << 17


def _no_codes() -> NDArray[np.intp]:
    return np.empty(0, np.intp)


def _no_text() -> tuple[NDArray[np.int8], NDArray[np.intp]]:
    return np.empty(0, np.int8), _no_codes()


@dataclass(slots=True)
class KeyColumn:
    key: str
    #: In order of arrival, after "". A value's place here is its code, in later columns too.
    values: NDArray[Any] = field(default_factory=lambda: np.array([""], object))
    #: For each set, the code of its value.
    codes: NDArray[np.intp] = field(default_factory=_no_codes)
    _numbering: Numbering = field(default_factory=lambda: Numbering({"": MISSING}))
    #: These two cover the values that there were when each was last needed. The codes in sort
    #: order; and the values in lower case, each after a separator, with the separators' places.
    _order: NDArray[np.intp] = field(default_factory=_no_codes)
    _text: tuple[NDArray[np.int8], NDArray[np.intp]] = field(default_factory=_no_text)

    def with_values(self, values: Iterable[str]) -> "KeyColumn":
        new = [value for value in dict.fromkeys(values) if self.code_of(value) is None]
        numbering = self._numbering.extended(new)
        return replace(self, values=appended(self.values, new), _numbering=numbering)

    def with_sets(self, values: Sequence[str]) -> "KeyColumn":
        """With a further set for each of these values."""
        column = self.with_values(values)
        return replace(column, codes=appended(self.codes, column._numbering.of_each(values)))

    def code_of(self, value: str) -> int | None:
        return self._numbering.get(value)

    def texts(self, codes: Indices) -> list[str]:
        return self.values[codes].tolist()

    def in_order(self, codes: Indices) -> Indices:
        """These distinct codes, in the sort order of their values."""
        if len(codes) <= _FEW:
            return np.array(sorted(codes.tolist(), key=self._sort_key), np.intp)
        is_wanted, order = np.zeros(len(self.values), bool), self.order()
        is_wanted[codes] = True
        return order[is_wanted[order]]

    def order(self) -> NDArray[np.intp]:
        """Every code, in the sort order of the values. `MISSING` is the last."""
        order = self._order
        if new := range(len(order), len(self.values)):
            keys = sorted((self._sort_key(code), code) for code in new)
            places = [bisect_left(order, key, key=self._sort_key) for key, _ in keys]
            order = self._order = np.insert(order, places, [code for _, code in keys])
        return order

    def containing(self, part: str, *, at_start: bool = False) -> Mask:
        """By code: whether the value has this text in it, in either case."""
        wanted = np.frombuffer(_SEPARATOR * at_start + _folded(part), np.int8)
        if not len(wanted):
            return np.ones(len(self.values), bool)
        text, starts = self._joined()
        room = max(len(text) - len(wanted) + 1, 0)
        if at_start:
            found = starts[: np.searchsorted(starts, room)]
        else:
            firsts, lasts, pieces = text[:room], text[len(wanted) - 1 :], [_no_codes()]
            for at in range(0, room, _PIECE):
                piece = slice(at, at + _PIECE)
                has_ends = (firsts[piece] == wanted[0]) & (lasts[piece] == wanted[-1])
                pieces.append(np.flatnonzero(has_ends) + at)
            found = np.concatenate(pieces)
        for offset, byte in enumerate(wanted[1:], 1):
            if len(found):
                found = found[text[offset:].take(found) == byte]
        has_part = np.zeros(len(self.values), bool)
        has_part[np.searchsorted(starts, found, "right") - 1] = True
        return has_part

    def best(self, newest: Indices, search: str, limit: int) -> Indices:
        """The codes of values that contain `search`, of those whose `newest` run is not 0.

        First is the one equal to it, then those that begin with it; newest first among the like.
        """
        codes = np.flatnonzero((newest > 0) & self.containing(search))
        ranks = newest.take(codes)
        if search:
            step = ranks.max(initial=0)
            ranks += step * self.containing(search, at_start=True)[codes]
            ranks += step * (codes == self.code_of(search))
        if len(codes) > limit:
            kept = np.argpartition(ranks, -limit)[len(codes) - limit :]
            codes, ranks = codes[kept], ranks[kept]
        return codes[np.argsort(-ranks)]

    def passing(self, one: Filter) -> Mask:
        """By code: whether the filter accepts the value."""
        if len(self.values) <= _FEW:
            return np.array([one.accepts(value) for value in self.values])
        if one.is_order:
            return self._within_bound(one)
        # Only a value that is named, or has part of a pattern in it, differs from all the others.
        is_tested = np.zeros(len(self.values), bool)
        is_tested[[code for code in map(self.code_of, one.values) if code is not None]] = True
        for first, *others in one.patterns:
            is_tested |= self.containing(first or max(others, key=len), at_start=bool(first))
        passes = np.full(len(self.values), one.operator == "!=")
        passes[is_tested] = [one.accepts(value) for value in self.texts(np.flatnonzero(is_tested))]
        return passes

    def resembling(self, value: str, among: Mask) -> Indices:
        """A few codes of those marked, with the values that this one may be a slip for.

        One slip leaves either half of a value whole. The rarer half says more, so it comes first.
        """
        if np.count_nonzero(among) <= _FEW:
            return np.flatnonzero(among)
        half = len(value) // 2
        parts = (value, value[:half], value[half:])
        found = [np.flatnonzero(among & self.containing(part)) for part in parts]
        alike = np.concatenate(sorted(found, key=len))
        return np.unique(alike[:_FEW]) if len(alike) else np.flatnonzero(among)[-3:]

    def _within_bound(self, one: Filter) -> Mask:
        """Values of the bound's kind are together in the order, and it cuts them in two."""
        order, kind = self.order(), sort_key(self.key, one.values[0])[0]
        low, high = (bisect_left(order, (at,), key=self._sort_key) for at in (kind, kind + 1))
        is_lower = one.operator.startswith(">")
        cut = bisect_left(
            order, True, low, high, key=lambda code: one.accepts(self.values[code]) == is_lower
        )
        passes = np.zeros(len(self.values), bool)
        passes[order[cut:high] if is_lower else order[low:cut]] = True
        return passes

    def _sort_key(self, code: Any) -> tuple[Any, ...]:
        return sort_key(self.key, self.values[code])

    def _joined(self) -> tuple[NDArray[np.int8], NDArray[np.intp]]:
        text, starts = self._text
        if new := self.values[len(starts) :].tolist():
            parts = [_SEPARATOR + _folded(value) for value in new]
            places = np.cumsum([len(text), *map(len, parts[:-1])])
            added = np.frombuffer(b"".join(parts), np.int8)
            text, starts = self._text = appended(text, added), appended(starts, places)
        return text, starts


def _folded(text: str) -> bytes:
    return text.casefold().encode(errors="surrogatepass")
