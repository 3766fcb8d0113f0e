"""The watch rule's moves as findings: all cells that moved one way at one build are one.

A `Tracker` is given builds in order. It holds what the next one needs and nothing that grows with
their number, so it can be stored and taken up again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict
from zlib import crc32

import numpy as np

from runs.analysis.document import Values
from runs.stats.series import NOISE_POINTS
from runs.stats.watch_rule import Judgement, Move, WatchState, judge_build

#: A finding has the series of this many cells, until this many builds after it.
CHARTED_CELLS, BUILDS_AFTER = 6, 10
KEPT_BUILDS = NOISE_POINTS + 1 + BUILDS_AFTER


class Build(TypedDict):
    name: str
    #: When its first and its last run started, in seconds since 1970.
    span: list[float] | None
    #: The id of its newest run.
    newest_run: int
    #: By metric: a logarithm, or None, for each of the cells that were known by then.
    points: dict[str, list[float | None]]


class MovedCell(TypedDict):
    metric: str
    #: Its place in `Tracker.cells`, and its values.
    line: int
    place: Values
    ratio: float
    state: str
    #: It undoes an earlier step.
    is_return: bool


class Series(TypedDict):
    metric: str
    place: Values
    ratio: float
    points: list[tuple[str, float]]


class Finding(TypedDict):
    kind: str
    at: str
    previous: str
    direction: str
    moves: dict[str, MovedCell]
    #: How many cells the build measured, over all metrics.
    cell_count: int
    #: (key, before, after, at how many builds so far it has changed), the rarest first.
    changed: list[tuple[str, str, str, int]]
    #: The names of the builds up to this one, and when their runs started.
    window: list[str]
    span: list[float] | None
    #: Of the figures of those builds.
    checksum: int
    series: list[Series]
    #: For each state that it has reached, the `newest_run` of the build that took it there.
    reached: dict[str, int]


def state_of(finding: Finding) -> str:
    states = {move["state"] for move in finding["moves"].values()}
    return next(one for one in ("confirmed", "recovered", "suspected", "cleared") if one in states)


def cells_of(finding: Finding) -> list[MovedCell]:
    """Those that its state speaks of, the largest move first."""
    state = state_of(finding)
    wanted = ("confirmed", "recovered") if state == "confirmed" else (state,)
    moves = [move for move in finding["moves"].values() if move["state"] in wanted]
    return sorted(moves, key=lambda move: (-abs(np.log(move["ratio"])), move["line"]))


def _checksum(builds: Sequence[Build]) -> int:
    """Whatever the order of the cells, which depends on the runs that were read together."""
    sums = [
        (build["name"], metric, round(sum(filter(None, points)), 7))
        for build in builds
        for metric, points in build["points"].items()
    ]
    return crc32(repr(sums).encode())


@dataclass
class Tracker:
    margin: float
    #: By metric.
    higher_is_better: dict[str, bool]
    cells: list[Values] = field(default_factory=list)
    states: dict[str, WatchState] = field(default_factory=dict)
    #: The last builds that measured something, and how many there have been.
    recent: list[Build] = field(default_factory=list)
    count: int = 0
    #: Those of the last build, and how often each has changed.
    dimensions: dict[str, str] = field(default_factory=dict)
    changes: dict[str, int] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)

    def lines_of(self, places: Sequence[Values]) -> list[int]:
        """Where these cells are in `cells`, to which the new ones are added."""
        known = {tuple(place.values()): line for line, place in enumerate(self.cells)}
        for place in places:
            if known.setdefault(tuple(place.values()), len(self.cells)) == len(self.cells):
                self.cells.append(place)
        names = [str(line) for line in range(len(self.cells))]
        for metric in self.higher_is_better:
            self.states[metric] = self.states.get(metric, WatchState.empty()).for_cells(names)
        return [known[tuple(place.values())] for place in places]

    def judge(self, build: Build, dimensions: Mapping[str, str]) -> None:
        """`dimensions` has what may differ from one build to the next."""
        before, self.dimensions = self.dimensions, dict(dimensions)
        differing = [
            key for key in {*before, *dimensions} if before.get(key) != dimensions.get(key)
        ]
        differing = differing if self.count else []
        for key in differing:
            self.changes[key] = self.changes.get(key, 0) + 1
        differing.sort(key=lambda key: (self.changes[key], key))
        changed = [
            (k, before.get(k, ""), dimensions.get(k, ""), self.changes[k]) for k in differing
        ]
        self.recent = [*self.recent[1 - KEPT_BUILDS :], build]
        self.count += 1
        for metric, state in self.states.items():
            points = np.array(build["points"][metric], float)
            judged = judge_build(state, build["name"], points, margin=self.margin)
            judged = self._with_stragglers(judged, state)
            self.states[metric] = judged.state
            undone = {move.cell for move in judged.recovered}
            for name in ("cleared", "confirmed", "recovered", "suspected"):
                for move in getattr(judged, name):
                    finding = self._finding("step", metric, move.at, move.has_risen, changed)
                    is_return = name == "confirmed" and move.cell in undone
                    self._note(finding, metric, int(move.cell), move.ratio, name, is_return)
        young = {one["name"] for one in self.recent[-1 - BUILDS_AFTER :]}
        for finding in self.findings.values():
            finding["reached"].setdefault(state_of(finding), build["newest_run"])
            if finding["at"] in young:
                finding["series"] = [self._series(m) for m in cells_of(finding)[:CHARTED_CELLS]]

    def _with_stragglers(self, judged: Judgement, before: WatchState) -> Judgement:
        """A step's noisier cells often pass the test a build late. One that was already half way
        there when the others moved belongs to their step, not to a second one."""
        if len(self.recent) < 2:
            return judged
        last = self.recent[-2]["name"]
        ways = {move.has_risen for move in judged.confirmed if move.at == last}

        def placed(move: Move) -> Move:
            if move.at != judged.build or move.has_risen not in ways:
                return move
            share = (before.recent[int(move.cell), -1] - move.level) / np.log(move.ratio)
            return replace(move, at=last) if share > 0.5 else move

        state = replace(judged.state, suspected=tuple(map(placed, judged.state.suspected)))
        return replace(judged, suspected=list(map(placed, judged.suspected)), state=state)

    def _finding(
        self, kind: str, metric: str, at: str, has_risen: bool, changed: list[Any]
    ) -> Finding:
        direction = "better" if has_risen == self.higher_is_better[metric] else "worse"
        if (key := f"{kind} {direction} {at}") not in self.findings:
            window = self.recent[-1 - NOISE_POINTS :]
            times = [time for build in window for time in build["span"] or ()]
            measured = window[-1]["points"].values()
            self.findings[key] = {
                "kind": kind,
                "at": at,
                "previous": window[-2]["name"],
                "direction": direction,
                "moves": {},
                "cell_count": sum(point is not None for line in measured for point in line),
                "changed": changed,
                "window": [build["name"] for build in window],
                "span": [min(times), max(times)] if times else None,
                "checksum": _checksum(window),
                "series": [],
                "reached": {},
            }
        return self.findings[key]

    def _note(
        self, finding: Finding, metric: str, line: int, ratio: float, state: str, is_return: bool
    ) -> None:
        finding["moves"][f"{metric} {line}"] = {
            "metric": metric,
            "line": line,
            "place": self.cells[line],
            "ratio": ratio,
            "state": state,
            "is_return": is_return,
        }

    def _series(self, move: MovedCell) -> Series:
        line, metric = move["line"], move["metric"]
        points = [
            (build["name"], float(np.exp(point)))
            for build in self.recent
            for point in build["points"][metric][line : line + 1]
            if point is not None
        ]
        return {"metric": metric, "place": move["place"], "ratio": move["ratio"], "points": points}

    def as_json(self) -> dict[str, Any]:
        """Without the findings that no later build can change. It shares the rest with `self`."""
        live = {build["name"] for build in self.recent[-1 - BUILDS_AFTER :]}
        live |= {
            m.at for state in self.states.values() for m in (*state.suspected, *state.confirmed)
        }
        return vars(self) | {
            "states": {metric: state.as_json() for metric, state in self.states.items()},
            "findings": {key: one for key, one in self.findings.items() if one["at"] in live},
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Tracker":
        states = {metric: WatchState.from_json(one) for metric, one in saved["states"].items()}
        return cls(**{**saved, "states": states})
