"""The earlier results of cells, one point a build, and the noise that they show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.builds import BUILD_KEYS, TIME, Builds
from runs.analysis.context import HistoryNoise
from runs.analysis.table import RunTable
from runs.dimensions import is_inert
from runs.stats.arrays import Floats, Indices, Mask, combine, pool
from runs.stats.series import FEWEST_POINTS, NOISE_POINTS, own_noise, points_of

#: Two of its values are two lines of work, even if neither is measured again.
BRANCH = "branch"


def series_keys(keys: Iterable[str]) -> list[str]:
    """Those in which the runs of one series agree, besides the rows and columns of a grid."""
    named = ("host", "tool", "workload", "threads")
    return sorted(k for k in keys if k in named or (k.startswith("param.") and not is_inert(k)))


def noise_at(noise: HistoryNoise, cells: Indices) -> HistoryNoise:
    origins = [noise.origin[cell] for cell in cells.tolist()]
    return HistoryNoise(
        noise.variance[cells], noise.degrees_of_freedom[cells], noise.points[cells], origins
    )


def has_enough_builds(cell: Indices, cells: int, build: Indices, chosen: Mask) -> Mask:
    """By cell: whether the chosen runs alone make a series long enough to show its noise."""
    points = combine(cell[chosen], build[chosen])[1]
    return np.bincount(cell[chosen][points], minlength=cells) >= FEWEST_POINTS


@dataclass(frozen=True)
class CellHistory:
    """Good runs, each with its cell and its build."""

    table: RunTable
    metric: str
    cell: Indices
    cells: int
    builds: Builds
    #: Stands in for `points` as the source of the noise. See `within_variants`.
    chained: Floats | None = None

    @cached_property
    def points(self) -> Floats:
        values, count = self.table.values[self.metric], len(self.builds.names)
        return points_of(self.cell, self.cells, self.builds.of_run, count, values)

    @cached_property
    def noise_points(self) -> Floats:
        if self.chained is None:
            return self.points
        return np.where(np.isnan(self.points), np.nan, self.chained)

    def within_variants(self) -> "CellHistory":
        """With a noise that leaves out what differs between variants measured by turns.

        Each build is set against the one before it of its own variant, and those differences are
        chained into one series. A variant's only build, as a pull request's often is, adds none.
        """
        cell, build = np.nonzero(~np.isnan(self.points))
        if not len(cell):
            return self
        variant = self._variants(cell, build)
        order = np.argsort(variant, kind="stable")
        follows = np.diff(variant[order]) == 0
        earlier, later = order[:-1][follows], order[1:][follows]
        values, steps = self.points[cell, build], np.full(self.points.shape, np.nan)
        steps[cell[later], build[later]] = values[later] - values[earlier]
        start = np.full(self.cells, len(self.builds.names))
        np.minimum.at(start, cell[earlier], build[earlier])
        # With no difference at all, a cell keeps one point.
        newest = np.zeros(self.cells, np.int64)
        np.maximum.at(newest, cell, build)
        steps[cell, np.minimum(start, newest)[cell]] = 0
        chained = np.where(np.isnan(steps), np.nan, np.nancumsum(steps, axis=1))
        return replace(self, chained=chained)

    def _variants(self, cell: Indices, build: Indices) -> Indices:
        """By point, in the order of cells and then builds: a number for its cell and variant.

        A dimension makes variants if a value of it comes back, as a kernel that was upgraded does
        not, and if enough differences remain. A branch always does, if any remains.
        """
        placed = np.flatnonzero(self.builds.of_run >= 0)
        runs = np.zeros(self.points.shape, np.int64)
        runs[self.cell[placed], self.builds.of_run[placed]] = placed
        example, sizes = runs[cell, build], np.bincount(cell, minlength=self.cells)
        keys = in_order_of_trial(self.table.keys.difference(BUILD_KEYS))
        variant = cell
        for key in sorted(keys, key=lambda key: key != BRANCH):
            if len((column := self.table.column(key)).values) < 2:
                continue
            split, first = combine(variant, column.codes[example])
            order = np.argsort(variant, kind="stable")
            begins = np.diff(split[order], prepend=-1) != 0
            distinct = np.bincount(cell[first], minlength=self.cells)
            comes_back = np.bincount(cell[order], begins, self.cells) > distinct
            left = sizes - distinct
            splits = left > 0 if key == BRANCH else comes_back & (left >= FEWEST_POINTS - 1)
            variant = combine(variant, np.where(splits[cell], split, 0))[0]
        return variant

    @np.errstate(all="ignore")
    def repeats(self) -> tuple[Floats, Floats, Floats]:
        """By cell: the variance of the logarithm among the runs of one build, its degrees of
        freedom, and the mean over builds of one over their number of runs."""
        values = self.table.values[self.metric]
        kept = np.flatnonzero((values > 0) & (self.builds.of_run >= 0))
        point, example = combine(self.cell[kept], self.builds.of_run[kept])
        n, sd = (part[kept] for part in self.table.samples_of(self.metric))
        runs = pool(point, len(example), np.log(values[kept]), n, sd / values[kept])

        def total(amounts: Floats | None) -> Floats:
            return np.bincount(self.cell[kept][example], amounts, self.cells).astype(float)

        freedom = total(runs.n - 1)
        variance = total(np.nan_to_num(runs.sd**2) * (runs.n - 1)) / freedom
        return variance, freedom, total(1 / runs.n) / total(None)

    def noise(self, runs: Floats | float = 1.0) -> HistoryNoise:
        """Of a build that has so many `runs` of each cell. Points that average more runs than that
        are steadier than it, so the spread that they hide is added."""
        own, (within, _, share) = own_noise(self.noise_points), self.repeats()
        hidden = np.nan_to_num(within * np.maximum(1 / runs - share, 0))
        points = own.points.astype(float)
        return HistoryNoise(own.variance + hidden, own.degrees_of_freedom, points, self._origins())

    def _origins(self) -> list[str]:
        host = self.table.column("host")
        hosts: list[list[str]] = [[] for _ in range(self.cells)]
        for run in combine(self.cell, host.codes)[1].tolist():
            if host.codes[run] >= 0:
                hosts[self.cell[run]].append(host.values[host.codes[run]])
        origins = []
        for names, line in zip(hosts, self.noise_points, strict=True):
            used = [self.builds.names[at] for at in np.flatnonzero(~np.isnan(line))[-NOISE_POINTS:]]
            where = f"on {wording.listing(names, 3)}" if names else "in this project"
            origins.append(f"{where}, {span_of(self.builds.over, used)}" if used else where)
        return origins


def span_of(over: str, names: Sequence[str]) -> str:
    """Such as `build 1012 to 1036`."""
    ends = " to ".join(dict.fromkeys([names[0], names[-1]]))
    return ends if over == TIME else f"{over} {ends}"
