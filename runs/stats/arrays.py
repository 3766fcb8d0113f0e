"""Many groups at once, by integer codes in which -1 is "none": joins, means and spreads."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def combine(*codes: Indices) -> tuple[Indices, Indices]:
    """Numbers the distinct tuples of codes in their sort order.

    Returns every entry's number, and for each number one entry that has it.
    """
    key = np.zeros(len(codes[0]), dtype=np.int64)
    span = 1
    for code in codes:
        width = int(code.max(initial=0)) + 2
        if span * width >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key, span = key * width + (code + 1), span * width
    if span <= 8 * len(key):
        present = np.bincount(key, minlength=span) > 0
        number = (np.cumsum(present) - 1)[key]
    else:
        number = np.unique(key, return_inverse=True)[1]
    example = np.empty(number.max(initial=-1) + 1, dtype=np.int64)
    example[number] = np.arange(len(number))
    return number, example


def distinct(codes: Indices) -> tuple[Indices, Indices]:
    """`np.unique` with its inverse, which for small codes needs no sorting."""
    number, example = combine(codes)
    return codes[example], number


def varies_within(group: Indices, count: int, code: Indices) -> Mask:
    """Whether each group has more than one code, apart from -1."""
    group, code = group[code >= 0], code[code >= 0]
    one_of = np.zeros(count, dtype=np.int64)
    one_of[group] = code
    return np.bincount(group[code != one_of[group]], minlength=count) > 0


def common_keys(
    group: Indices, key: Indices, left: Indices, right: Indices
) -> tuple[Indices, Indices, Indices]:
    """Joins entries that are sorted by group and key, and distinct, for pairs of groups.

    For each key that the groups `left[i]` and `right[i]` both have: `i`, and the two entries.
    """
    starts = np.searchsorted(group, right)
    sizes = np.searchsorted(group, right, "right") - starts
    pair = np.repeat(np.arange(len(right)), sizes)
    entry = np.arange(len(pair)) + (starts - np.cumsum(sizes) + sizes)[pair]
    width = int(key.max(initial=0)) + 1
    address = group * width + key
    wanted = left[pair] * width + key[entry]
    partner = np.minimum(np.searchsorted(address, wanted), len(address) - 1)
    found = address[partner] == wanted
    return pair[found], partner[found], entry[found]


def figures(values: Floats) -> list[float | None]:
    """As JSON holds them: None for whatever is not finite."""
    return [value if math.isfinite(value) else None for value in values.tolist()]


def counts(values: Floats | Indices) -> list[int]:
    return values.astype(np.int64).tolist()


#: A spread below this share of the values is rounding, not noise.
ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Moments:
    """One entry a group. `mean` is NaN for an empty group, and `sd` for one of a single sample."""

    n: Floats
    mean: Floats
    sd: Floats

    def __getitem__(self, index: Indices | Mask) -> "Moments":
        return Moments(self.n[index], self.mean[index], self.sd[index])

    def replaced(self, where: Mask, other: "Moments") -> "Moments":
        return Moments(
            np.where(where, other.n, self.n),
            np.where(where, other.mean, self.mean),
            np.where(where, other.sd, self.sd),
        )

    @property
    @np.errstate(all="ignore")
    def cv(self) -> Floats:
        return self.sd / np.abs(self.mean)


@np.errstate(all="ignore")
def pool(
    group: Indices, count: int, values: Floats, n: Floats | None = None, sd: Floats | None = None
) -> Moments:
    """The moments of `count` groups. A value may be the mean of `n` samples with spread `sd`."""
    weight = np.ones(len(values)) if n is None else n
    largest = np.zeros(count)
    np.maximum.at(largest, group, np.abs(values) if sd is None else np.fmax(np.abs(values), sd))
    # Dividing by a power of two is exact, and keeps the squares of huge values finite.
    scale = np.ldexp(1.0, np.frexp(largest)[1] - 1)
    scaled = values / scale[group]
    total = np.bincount(group, weight, count).astype(float)
    mean = np.bincount(group, weight * scaled, count) / total
    squares = weight * (scaled - mean[group]) ** 2
    if sd is not None:
        squares += (weight - 1) * (sd / scale[group]) ** 2
    spread = np.sqrt(np.bincount(group, squares, count) / (total - 1))
    spread = np.where(total < 2, np.nan, np.where(spread < ROUNDING, 0.0, spread))
    return Moments(total, mean * scale, spread * scale)


def order_statistics(group: Indices, count: int, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each group's minimum, median and maximum; NaN for an empty group."""
    by_value = np.argsort(values)
    # Sorting these two as one number takes a fraction of the time of `np.lexsort`.
    ranks = np.sort(group[by_value].astype(np.int64) << 32 | np.arange(len(values))) & 0xFFFFFFFF
    ordered = np.append(values[by_value[ranks]], np.nan)
    sizes = np.bincount(group, minlength=count)
    starts = np.cumsum(sizes) - sizes

    def at(offset: Indices | int) -> Floats:
        return ordered[np.where(sizes > 0, starts + offset, -1)]

    return at(0), at((sizes - 1) // 2) / 2 + at(sizes // 2) / 2, at(sizes - 1)
