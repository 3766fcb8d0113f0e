"""Fewer points for drawing a long series, without losing a stall, a spike or a gap."""

from collections.abc import Sequence

import numpy as np

_STRETCHES = 400
#: A series with no more points than this is drawn whole.
MOST_POINTS = 2 * _STRETCHES


def kept_places(length: int, columns: Sequence[Sequence[float | None]]) -> Sequence[int]:
    """Both ends, and in each stretch every column's lowest, highest and first missing value."""
    if length <= MOST_POINTS:
        return range(length)
    kept = {0, length - 1}
    for column in columns:
        start = 0
        for stretch in np.array_split(np.array(column, dtype=float), _STRETCHES):
            missing = np.isnan(stretch)
            found = [missing.argmax()] if missing.any() else []
            found += [] if missing.all() else [np.nanargmin(stretch), np.nanargmax(stretch)]
            kept.update(start + int(place) for place in found)
            start += len(stretch)
    return sorted(kept)


def thinning_note(length: int) -> str:
    """For the caption of a chart whose longest series has so many points."""
    if length <= MOST_POINTS:
        return ""
    return f"Thinned from {length:,} intervals to the lowest and highest of {_STRETCHES} stretches."
