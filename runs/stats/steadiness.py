"""Whether a run's throughput held steady, judged from its interval reports."""

from collections.abc import Sequence
from math import isfinite
from operator import sub
from statistics import median

import numpy as np

STALLED = 1
TRENDING = 2

#: Fewer intervals say too little.
MIN_INTERVALS = 10
MIN_TREND_INTERVALS = 15
#: An interval below this share of the median is a stall.
STALL_SHARE = 0.1
#: The last third must differ from the middle third by this share of the median, ...
TREND_SHARE = 0.1
#: ... and by this many times the usual step from one interval to the next.
TREND_STEPS = 2.0


def steadiness(seconds: Sequence[float], values: Sequence[float | None]) -> int:
    """STALLED and TRENDING as bit flags; 0 for a steady run, or one too short to judge.

    Idle intervals at either end are not stalls: counters start before the load does, and the last
    report may cover a fraction of an interval. A run that climbs and then levels off has warmed
    up; one is trending only if its last third still moves the way that it began.
    """
    # Plain lists, since every upload pays for this and numpy takes longer over a short series.
    series = [one for one in values[: len(seconds)] if one is not None and isfinite(one)]
    if len(series) < MIN_INTERVALS or (largest := max(series)) <= 0:
        return 0
    series = [one / largest if one > 0 else 0.0 for one in series]
    usual = median(filter(None, series))
    least = STALL_SHARE * usual
    busy = [place for place, one in enumerate(series) if one >= least]
    start, end = busy[0], busy[-1] + 1
    stopped_early = len(series) - end > max(2, len(series) // 4)
    flags = STALLED if len(busy) < end - start or stopped_early else 0
    return flags | (TRENDING if _is_trending(series[start:end], usual) else 0)


def _is_trending(series: list[float], usual: float) -> bool:
    if len(series) < MIN_TREND_INTERVALS:
        return False
    third = len(series) // 3
    first, middle, last = map(median, (series[:third], series[third:-third], series[-third:]))
    step = median(map(abs, map(sub, series[1:], series)))
    late_change = last - middle
    if abs(late_change) <= max(TREND_SHARE * usual, TREND_STEPS * step):
        return False
    return (last - first) * late_change > 0 and abs(last - first) > TREND_SHARE * usual


def mean_after(
    seconds: Sequence[float], values: Sequence[float | None], warmup_s: float
) -> tuple[float, int]:
    """The mean over the intervals that begin after the warm-up (NaN if none), and their flags."""
    ends = np.array(seconds, dtype=float)
    series = np.array(values, dtype=float)
    lengths = np.diff(ends, prepend=0.0)
    kept = np.isfinite(series) & (lengths > 0) & (ends - lengths >= warmup_s - 1e-9)
    if not kept.any():
        return float("nan"), 0
    mean = float(series[kept] @ (lengths[kept] / lengths[kept].sum()))
    return mean, steadiness(ends[kept].tolist(), series[kept].tolist())
