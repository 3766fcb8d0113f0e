"""The last builds that a `Tracker` was given, oldest first, and what can be read from them."""

from collections.abc import Iterable, Sequence
from typing import TypedDict
from zlib import crc32

import numpy as np

from runs.analysis.build_changes import Changed
from runs.stats.arrays import Floats, Mask
from runs.stats.series import FEWEST_POINTS
from runs.stats.watch_rule import LEVEL_POINTS


class Build(TypedDict):
    name: str
    #: When its first and its last run started, in seconds since 1970.
    span: list[float] | None
    #: The id of its newest run.
    newest_run: int
    #: By metric: a logarithm, or None, for each of the cells that were known by then.
    points: dict[str, list[float | None]]
    #: Filled in by `Tracker.judge`.
    changed: list[Changed]


def places_of(builds: Sequence[Build]) -> dict[str, int]:
    return {build["name"]: place for place, build in enumerate(builds)}


def points_in(builds: Sequence[Build], metric: str, line: int) -> list[tuple[str, float]]:
    return [
        (build["name"], point)
        for build in builds
        for point in build["points"][metric][line : line + 1]
        if point is not None
    ]


def grid_of(builds: Sequence[Build], metric: str, lines: Iterable[int]) -> Floats:
    """These cells' points, by cell and build."""
    columns = [build["points"][metric] for build in builds]
    return np.array(
        [[one[line] if line < len(one) else None for one in columns] for line in lines], float
    )


def checksum_of(builds: Sequence[Build]) -> int:
    """Whatever the order of the cells, which depends on the runs that were read together."""
    sums = [
        (build["name"], metric, round(sum(filter(None, points)), 7))
        for build in builds
        for metric, points in build["points"].items()
    ]
    return crc32(repr(sums).encode())


def changed_over(builds: Sequence[Build], previous: str, last: str) -> list[Changed]:
    """From one build to a later one, the rarest first."""
    places = places_of(builds)
    net: dict[str, Changed] = {}
    for build in builds[places.get(previous, -1) + 1 : places[last] + 1]:
        for key, before, after, times in build["changed"]:
            net[key] = (key, net[key][1] if key in net else before, after, times)
    changed = [one for one in net.values() if one[1] != one[2]]
    return sorted(changed, key=lambda one: (one[3], one[0]))


def missing_cells(builds: Sequence[Build], cells: int) -> tuple[list[int], str]:
    """The cells that every build used to measure and the last few lack, and from which on."""
    builds = builds[-LEVEL_POINTS - FEWEST_POINTS :]
    if len(builds) < FEWEST_POINTS + 2:
        return [], ""
    grids = [grid_of(builds, metric, range(cells)) for metric in builds[-1]["points"]]
    has: Mask = np.logical_or.reduce(np.isfinite(grids))
    for gap in range(len(builds) - FEWEST_POINTS, 1, -1):
        used_to = has[:, -gap - FEWEST_POINTS : -gap].all(axis=1)
        if (used_to & ~has[:, -gap:].any(axis=1)).any():
            is_gone = has[:, :-gap].any(axis=1) & ~has[:, -2:].any(axis=1)
            return np.flatnonzero(is_gone).tolist(), builds[-gap]["name"]
    return [], ""
