"""The watch rule's moves as findings: all cells that moved one way at one build are one.

A `Tracker` is given builds in order. It holds what the next one needs and nothing that grows with
their number, so it can be stored and taken up again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, TypedDict
from zlib import crc32

import numpy as np

from runs.analysis.document import Values
from runs.stats.arrays import Floats
from runs.stats.drift import Drift, DriftState, judge_drift
from runs.stats.series import NOISE_POINTS
from runs.stats.watch_rule import LEVEL_POINTS, Move, WatchState, judge_build

#: A finding has the series of this many cells, until this many builds after it.
CHARTED_CELLS, BUILDS_AFTER = 6, 10
KEPT_BUILDS = NOISE_POINTS + 1 + BUILDS_AFTER

#: (key, before, after, at how many builds so far it has changed)
Changed = tuple[str, str, str, int]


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


class MovedCell(TypedDict):
    metric: str
    #: Its place in `Tracker.cells`, and its values.
    line: int
    place: Values
    ratio: float
    state: str
    #: It undoes an earlier step.
    is_return: bool
    #: The drift rule found it, so the watch rule does not follow it.
    is_late: bool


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
    #: The rarest first.
    changed: list[Changed]
    #: The names of the builds up to this one, and when their runs started.
    window: list[str]
    span: list[float] | None
    #: Of the figures of those builds.
    checksum: int
    series: list[Series]
    #: For each state that it has reached, the `newest_run` of the build that took it there.
    reached: dict[str, int]
    #: `Tracker.count` when it was found, or when the drift rule last added to it.
    grew_at: int


def state_of(finding: Finding) -> str:
    states = {move["state"] for move in finding["moves"].values()}
    return next(one for one in ("confirmed", "recovered", "suspected", "cleared") if one in states)


def cells_of(finding: Finding) -> list[MovedCell]:
    """Those that its state speaks of, the largest move first."""
    state = state_of(finding)
    wanted = ("confirmed", "recovered") if state == "confirmed" else (state,)
    moves = [move for move in finding["moves"].values() if move["state"] in wanted]
    return sorted(moves, key=lambda move: (-abs(np.log(move["ratio"])), move["line"]))


def _points(builds: Sequence[Build], metric: str, line: int) -> list[tuple[str, float]]:
    return [
        (build["name"], point)
        for build in builds
        for point in build["points"][metric][line : line + 1]
        if point is not None
    ]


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
    drifts: dict[str, DriftState] = field(default_factory=dict)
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
        self.recent = [*self.recent[1 - KEPT_BUILDS :], {**build, "changed": changed}]
        self.count += 1
        for metric in self.states:
            self._judge_metric(metric, np.array(build["points"][metric], float))
        young = {one["name"] for one in self.recent[-1 - BUILDS_AFTER :]}
        for finding in self.findings.values():
            finding["reached"].setdefault(state_of(finding), build["newest_run"])
            if finding["at"] in young or finding["grew_at"] == self.count:
                finding["series"] = [self._series(m) for m in cells_of(finding)[:CHARTED_CELLS]]

    def _judge_metric(self, metric: str, points: Floats) -> None:
        name = self.recent[-1]["name"]
        judged = judge_build(self.states[metric], name, points, margin=self.margin)
        judged, drifts, self.drifts[metric] = judge_drift(
            self.drifts.get(metric, DriftState.empty()), judged, points, margin=self.margin
        )
        undone = {move.cell for move in judged.recovered}
        for state in ("cleared", "confirmed", "recovered"):
            for move in getattr(judged, state):
                finding = self._finding("step", self._direction(metric, move), move.at)
                is_return = state == "confirmed" and move.cell in undone
                self._note(finding, metric, int(move.cell), move.ratio, state, is_return)
        waiting = [move for move in judged.state.suspected if move not in judged.suspected]
        for move in judged.suspected:
            direction = self._direction(metric, move)
            finding = self._step_behind(metric, move) or self._finding("step", direction, name)
            self._note(finding, metric, int(move.cell), move.ratio, "suspected", False)
            waiting.append(replace(move, at=finding["at"]))
        self.states[metric] = replace(judged.state, suspected=tuple(waiting))
        for drift in drifts:
            ratio = drift.ratio
            if not (found := self._step_behind(metric, drift)):
                builds = self.drifts[metric].builds[int(drift.cell)]
                first = builds[-(drift.points_after_step or 1)]
                found = self._drift(drift, self._direction(metric, drift), first)
                if earlier := found["moves"].get(f"{metric} {drift.cell}"):
                    ratio *= earlier["ratio"]
            found["grew_at"] = self.count
            self._note(found, metric, int(drift.cell), ratio, "late", False)

    def _step_behind(self, metric: str, move: Move | Drift) -> Finding | None:
        """A step's noisier cells pass a test some builds late. A cell that went over half way when
        others took a confirmed step belongs to that step, and is no second one."""
        line, direction = int(move.cell), self._direction(metric, move)
        earlier, best, most = self.recent[:-1], None, 0.5
        for place in reversed(range(len(earlier))):
            step = self.findings.get(f"step {direction} {earlier[place]['name']}")
            if not step or state_of(step) != "confirmed":
                continue
            if (own := step["moves"].get(f"{metric} {line}")) and own["state"] != "cleared":
                break
            before, after = (
                [point for _, point in _points(some, metric, line)]
                for some in (earlier[:place][-LEVEL_POINTS:], earlier[place:][:LEVEL_POINTS])
            )
            share = (fmean(after) - fmean(before)) / np.log(move.ratio) if before and after else 0
            if share > most:
                best, most = step, share
        return best

    def _direction(self, metric: str, move: Move | Drift) -> str:
        return "better" if move.has_risen == self.higher_is_better[metric] else "worse"

    def _drift(self, drift: Drift, direction: str, at: str) -> Finding:
        """One finding, though a drift is found cell by cell, and again as it goes on."""
        for one in self.findings.values():
            if (one["kind"], one["direction"]) == ("drift", direction) and self._may_grow(one):
                return one
        names = [build["name"] for build in self.recent]
        at = at if at in names[1:] else drift.at
        finding = self._finding("drift", direction, at)
        first = names.index(drift.since) + 1 if drift.since in names else 0
        net: dict[str, Changed] = {}
        for build in self.recent[first : names.index(at) + 1]:
            for key, before, after, times in build["changed"]:
                net[key] = (key, net[key][1] if key in net else before, after, times)
        changed = [one for one in net.values() if one[1] != one[2]]
        finding["changed"] = sorted(changed, key=lambda one: (one[3], one[0]))
        finding["previous"] = drift.since
        return finding

    def _may_grow(self, finding: Finding) -> bool:
        return self.count - finding["grew_at"] < KEPT_BUILDS

    def _finding(self, kind: str, direction: str, at: str) -> Finding:
        if (key := f"{kind} {direction} {at}") not in self.findings:
            last = max(place for place, build in enumerate(self.recent) if build["name"] == at)
            window = self.recent[: last + 1][-1 - NOISE_POINTS :]
            times = [time for build in window for time in build["span"] or ()]
            measured = window[-1]["points"].values()
            self.findings[key] = {
                "kind": kind,
                "at": at,
                "previous": window[-2]["name"],
                "direction": direction,
                "moves": {},
                "cell_count": sum(point is not None for line in measured for point in line),
                "changed": window[-1]["changed"],
                "window": [build["name"] for build in window],
                "span": [min(times), max(times)] if times else None,
                "checksum": _checksum(window),
                "series": [],
                "reached": {},
                "grew_at": self.count,
            }
        return self.findings[key]

    def _note(
        self, finding: Finding, metric: str, line: int, ratio: float, state: str, is_return: bool
    ) -> None:
        """A `late` cell is confirmed, and recovers with the last of the others."""
        finding["moves"][f"{metric} {line}"] = {
            "metric": metric,
            "line": line,
            "place": self.cells[line],
            "ratio": ratio,
            "state": state,
            "is_return": is_return,
            "is_late": state == "late",
        }
        followed = {move["state"] for move in finding["moves"].values() if not move["is_late"]}
        is_back = "recovered" in followed and "confirmed" not in followed
        for move in finding["moves"].values():
            if move["is_late"]:
                move["state"] = "recovered" if is_back else "confirmed"

    def _series(self, move: MovedCell) -> Series:
        line, metric = move["line"], move["metric"]
        points = [(name, float(np.exp(one))) for name, one in _points(self.recent, metric, line)]
        return {"metric": metric, "place": move["place"], "ratio": move["ratio"], "points": points}

    def as_json(self) -> dict[str, Any]:
        """Without the findings that no later build can change. It shares the rest with `self`."""
        states = self.states.values()
        live = {move.at for state in states for move in (*state.suspected, *state.confirmed)}
        return vars(self) | {
            "states": {metric: state.as_json() for metric, state in self.states.items()},
            "drifts": {metric: state.as_json() for metric, state in self.drifts.items()},
            "findings": {
                key: one
                for key, one in self.findings.items()
                if one["at"] in live or self._may_grow(one)
            },
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Tracker":
        states = {metric: WatchState.from_json(one) for metric, one in saved["states"].items()}
        drifts = {metric: DriftState.from_json(one) for metric, one in saved["drifts"].items()}
        return cls(**{**saved, "states": states, "drifts": drifts})
