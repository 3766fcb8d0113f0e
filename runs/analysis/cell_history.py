"""The earlier results of cells, one point a build, and the noise that they show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runs.analysis import wording
from runs.analysis.builds import TIME, Builds
from runs.analysis.context import HistoryNoise
from runs.analysis.table import RunTable
from runs.dimensions import is_inert
from runs.stats.arrays import Floats, Indices, Mask, combine, pool
from runs.stats.series import FEWEST_POINTS, NOISE_POINTS, own_noise, points_of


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

    @cached_property
    def points(self) -> Floats:
        values, count = self.table.values[self.metric], len(self.builds.names)
        return points_of(self.cell, self.cells, self.builds.of_run, count, values)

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
        own, (within, _, share) = own_noise(self.points), self.repeats()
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
        for names, line in zip(hosts, self.points, strict=True):
            used = [self.builds.names[at] for at in np.flatnonzero(~np.isnan(line))[-NOISE_POINTS:]]
            where = f"on {wording.listing(names, 3)}" if names else "in this project"
            origins.append(f"{where}, {span_of(self.builds.over, used)}" if used else where)
        return origins


def span_of(over: str, names: Sequence[str]) -> str:
    """Such as `build 1012 to 1036`."""
    ends = " to ".join(dict.fromkeys([names[0], names[-1]]))
    return ends if over == TIME else f"{over} {ends}"
