"""The noise and the level of series that have one point a build.

Points are logarithms, in an array with a line for each cell and a column for each build, oldest
first. NaN is a build that did not measure the cell.
"""

from dataclasses import dataclass

import numpy as np

from runs.stats.arrays import Floats, Indices
from runs.stats.moderation import moderate
from runs.stats.samples import MAD_TO_SD

#: Noise is taken from a series' last points, and not from fewer than `FEWEST_POINTS`.
NOISE_POINTS = 30
FEWEST_POINTS = 6
#: A difference beyond this many robust standard deviations is a real step.
STEP_DEVIATIONS = 6.0


@dataclass(frozen=True, slots=True)
class SeriesNoise:
    """One entry a cell. The first two are NaN where the series is too short."""

    #: Of one point's logarithm, so that its root is a share of the value.
    variance: Floats
    degrees_of_freedom: Floats
    #: How many points it was taken from.
    points: Indices


@np.errstate(all="ignore")
def points_of(cell: Indices, cells: int, build: Indices, builds: int, values: Floats) -> Floats:
    """The mean logarithm of the runs of each cell and build. Left out are the runs with a code of
    -1, and those whose value is not positive."""
    kept = (cell >= 0) & (build >= 0) & (values > 0) & np.isfinite(values)
    address, size = cell[kept] * builds + build[kept], cells * builds
    means = np.bincount(address, np.log(values[kept]), size) / np.bincount(address, None, size)
    return means.reshape(cells, builds)


def last_points(points: Floats, count: int) -> Floats:
    """Each cell's last `count` points with the gaps closed; NaN comes first in a shorter one."""
    padded = np.hstack([np.full((len(points), count), np.nan), points])
    order = np.argsort(~np.isnan(padded), axis=1, kind="stable")[:, -count:]
    return np.take_along_axis(padded, order, axis=1)


def medians(points: Floats) -> Floats:
    """By line. Like `np.nanmedian`, which is many times slower and warns of an empty line."""
    ordered, sizes = np.sort(points, axis=1), np.count_nonzero(~np.isnan(points), axis=1)
    lines = np.arange(len(points))
    return (ordered[lines, (sizes - 1) // 2] + ordered[lines, sizes // 2]) / 2


@np.errstate(all="ignore")
def own_noise(points: Floats) -> SeriesNoise:
    """From each cell's successive differences alone."""
    recent = last_points(points, NOISE_POINTS)
    sizes = np.count_nonzero(~np.isnan(recent), axis=1)
    distance = np.abs(np.diff(recent, axis=1))
    usual = medians(distance)
    # Coarsely rounded figures mostly repeat. Their few moves are noise, unless there are only two.
    moves = np.where(distance > 0, distance, np.nan)
    usual = np.where((usual == 0) & ((distance > 0).sum(axis=1) > 2), medians(moves), usual)
    kept = distance <= STEP_DEVIATIONS * MAD_TO_SD * usual[:, None]
    count = np.where(sizes >= FEWEST_POINTS, kept.sum(axis=1), np.nan)
    variance = np.where(kept, distance**2, 0).sum(axis=1) / count / 2
    # Neighbouring differences share a point, so they are worth less than independent ones.
    return SeriesNoise(variance, 2 * count / 3, sizes)


def series_noise(points: Floats) -> SeriesNoise:
    """Moderated over the cells, which must be those of one metric."""
    own = own_noise(points)
    return SeriesNoise(*moderate(own.variance, own.degrees_of_freedom), own.points)
