"""Gathering the moves of the watch rule and the drift rule into findings, one for each change.

A `Tracker` is given builds in order. It holds what the next one needs and nothing that grows with
their number, so it can be stored and taken up again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from statistics import median
from typing import Any

import numpy as np

from runs.analysis.build_changes import changes_between, differing
from runs.analysis.document import Values
from runs.analysis.level_change import Finding, MovedCell, Series, cells_of, state_of
from runs.analysis.recent_builds import (
    Build,
    changed_over,
    checksum_of,
    grid_of,
    places_of,
    points_in,
)
from runs.analysis.recovery import end_if_back, first_back, undoes
from runs.stats import sequels
from runs.stats.arrays import Floats
from runs.stats.auto import FLOOR
from runs.stats.drift import Drift, DriftState, judge_drift
from runs.stats.series import NOISE_POINTS, series_noise
from runs.stats.watch_rule import LEVEL_POINTS, Move, WatchState, judge_build

#: A finding has the series of this many cells, until this many builds after it.
CHARTED_CELLS, BUILDS_AFTER = 6, 10
KEPT_BUILDS = NOISE_POINTS + 1 + BUILDS_AFTER
#: By how many noise variances a slide must fit better than a step, unless one is under way.
SLIDE_ADVANTAGE = 10.0
#: A step may turn out to be part of a slide for so many builds.
SLIDE_BUILDS = 20
#: A step of this many cells is likely to have taken others, whose noise hid it at first.
WIDE_CELLS = 3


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

    def __post_init__(self) -> None:
        #: The findings that a later build can change.
        self._live = dict(self.findings)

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
        before, self.dimensions = self.dimensions if self.count else dimensions, dict(dimensions)
        for key in differing(before, dimensions):
            self.changes[key] = self.changes.get(key, 0) + 1
        changed = changes_between(before, dimensions, self.changes)
        self.recent = [*self.recent[1 - KEPT_BUILDS :], {**build, "changed": changed}]
        self.count += 1
        for metric in self.states:
            self._judge_metric(metric, np.array(build["points"][metric], float))
        for direction in ("worse", "better"):
            self._gather_slides(direction)
        errors = cache(self._errors)
        young = {one["name"] for one in self.recent[-1 - BUILDS_AFTER :]}
        for finding in self._live.values():
            end_if_back(finding, self.states, self.margin, errors)
            if state_of(finding) != "recovered":
                finding["back_at"] = None
            elif not finding["back_at"]:
                first = first_back(finding, self.recent)
                finding["back_at"] = first["name"], first["changed"]
            finding["reached"].setdefault(state_of(finding), build["newest_run"])
            if finding["at"] in young or finding["grew_at"] == self.count:
                finding["series"] = [self._series(m) for m in cells_of(finding)[:CHARTED_CELLS]]
        states = self.states.values()
        followed = {move.at for state in states for move in (*state.suspected, *state.confirmed)}
        self._live = {
            k: one for k, one in self._live.items() if k in followed or self._may_grow(one)
        }

    def restart(self, metric: str, lines: Sequence[int], build: str) -> None:
        """These cells are known to step at `build`, which is the next."""
        state = self.states[metric]
        drift = self.drifts.get(metric, DriftState.empty()).for_cells(state.cells)
        kept = ~np.isin(np.arange(len(state.cells)), lines)
        for move in state.suspected:
            if not (kept[int(move.cell)] or self._has(self.findings[move.at], metric, move)):
                self._note(self.findings[move.at], metric, move, "cleared")
        waiting = tuple(move for move in state.suspected if kept[int(move.cell)])
        self.states[metric] = replace(state, since_step=state.since_step * kept, suspected=waiting)
        self.drifts[metric] = replace(
            drift,
            since_step=drift.since_step * kept,
            since_alert=drift.since_alert * kept,
            began=tuple(name if kept[at] else build for at, name in enumerate(drift.began)),
        )

    def _judge_metric(self, metric: str, points: Floats) -> None:
        name = self.recent[-1]["name"]
        judged = judge_build(self.states[metric], name, points, margin=self.margin)
        judged, drifts, self.drifts[metric] = judge_drift(
            self.drifts.get(metric, DriftState.empty()), judged, points, margin=self.margin
        )
        self.states[metric] = judged.state
        for move in judged.cleared:
            if not self._has(found := self.findings[move.at], metric, move):
                self._note(found, metric, move, "cleared")
        for move in judged.confirmed:
            self._note(found := self.findings[move.at], metric, move, "confirmed")
            if found["kind"] == "drift":
                found["grew_at"] = self.count
        for move in judged.recovered:
            if not (own := self.findings[move.at]["moves"][f"{metric} {move.cell}"])["is_gradual"]:
                own["state"] = "recovered"
        self._suspect(metric, judged.suspected)
        for drift in drifts:
            self._add_drift(metric, drift)

    def _suspect(self, metric: str, moves: Sequence[Move]) -> None:
        """Each goes to the finding that it is more of, or else to one at this build."""
        state = self.states[metric]
        waiting = [move for move in state.suspected if move not in moves]
        for direction in ("worse", "better"):
            if not (some := [one for one in moves if self._direction(metric, one) == direction]):
                continue
            slide = self._slide_behind(metric, some)
            for move in some:
                is_steep = sequels.is_steep(grid_of(self.recent, metric, [int(move.cell)])[0])
                found = (
                    (None if is_steep else slide)
                    or self._step_behind(metric, move, len(some))
                    or self._finding("step", direction, move.at)
                )
                if not self._has(found, metric, move):
                    self._note(found, metric, move, "suspected")
                # From here on a move's `at` names its finding.
                waiting.append(replace(move, at=found["key"]))
        self.states[metric] = replace(state, suspected=tuple(waiting))

    def _has(self, finding: Finding, metric: str, move: Move | Drift) -> bool:
        own = finding["moves"].get(f"{metric} {move.cell}")
        return bool(own and own["state"] == "confirmed")

    def _error(self, metric: str, move: Move | Drift) -> float:
        if isinstance(move, Move):
            return move.standard_error
        return float(self._errors(metric)[int(move.cell)])

    def _errors(self, metric: str) -> Floats:
        """By cell: the noise of one build."""
        return np.sqrt(np.nan_to_num(series_noise(self.states[metric].recent).variance) + FLOOR**2)

    def _standing(self, direction: str) -> Iterator[tuple[Finding, int]]:
        """Newest first, each with the place of its build in `recent`, or -1."""
        places = places_of(self.recent)
        for one in reversed(self._live.values()):
            is_alike = one["direction"] == direction and self._may_grow(one)
            if is_alike and state_of(one) == "confirmed":
                yield one, places.get(one["at"], -1)

    def _slide_behind(self, metric: str, moves: Sequence[Move]) -> Finding | None:
        """A steep drift passes for a step every few builds."""
        for found, place in self._standing(self._direction(metric, moves[0])):
            if self._is_sliding(found) or len(self.recent) - 1 - place <= sequels.SHORTEST_SLIDE:
                points = grid_of(self.recent, metric, (int(move.cell) for move in moves))
                if not sequels.is_cliff(points, np.sign(moves[0].ratio - 1), self.margin):
                    return found
        return None

    def _is_sliding(self, finding: Finding) -> bool:
        return finding["kind"] == "drift" and self.count - finding["grew_at"] <= LEVEL_POINTS

    def _gather_slides(self, direction: str) -> None:
        """Calls the steps drifts that have turned out to be part of one, and makes drifts one."""
        standing = [one for one, _ in self._standing(direction)][::-1]
        for found in standing:
            advantage = 0 if any(map(self._is_sliding, standing)) else SLIDE_ADVANTAGE
            if found["kind"] == "step" and (start := self._slide_start(found, advantage)):
                self._call(found, "drift", start)
                found["grew_at"] = self.count
        drifts = list(filter(self._is_sliding, standing))
        for later in drifts[1:]:
            self._merge(drifts[0], later)

    def _slide_start(self, step: Finding, advantage: float) -> str | None:
        """The last build before the slide that a step was part of, if it was."""
        places = places_of(self.recent)
        if not (place := places.get(step["at"], 0)) or len(self.recent) - place > SLIDE_BUILDS:
            return None
        metric = (cells := cells_of(step))[0]["metric"]
        lines = [cell["line"] for cell in cells if cell["metric"] == metric]
        others = [
            places[one["at"]]
            for one in self._live.values()
            if one["kind"] == "step"
            and one["at"] in places
            and state_of(one) != "cleared"
            and 4 * sum(f"{metric} {line}" in one["moves"] for line in lines) >= len(lines)
        ]
        first = max(place - LEVEL_POINTS, 0, *(at for at in others if at < place))
        end = min((at for at in others if at > place), default=len(self.recent))
        points = grid_of(self.recent, metric, lines)
        start = sequels.slide_in(points, place, range(first, end), advantage)
        return None if start is None else self.recent[start]["name"]

    def _merge(self, kept: Finding, later: Finding) -> None:
        for name, cell in later["moves"].items():
            if (first := kept["moves"].get(name)) and first["state"] == "confirmed":
                if cell["state"] == "confirmed":
                    first["ratio"] = cell["ratio"] * float(np.exp(cell["level"] - first["level"]))
                    first["until"], first["is_gradual"] = cell["until"], True
            else:
                kept["moves"][name] = cell
        kept["grew_at"] = self.count
        del self.findings[later["key"]], self._live[later["key"]]

        def moved(some: Sequence[Move]) -> tuple[Move, ...]:
            return tuple(replace(m, at=kept["key"]) if m.at == later["key"] else m for m in some)

        for metric, state in self.states.items():
            waiting, confirmed = moved(state.suspected), moved(state.confirmed)
            self.states[metric] = replace(state, suspected=waiting, confirmed=confirmed)

    def _step_behind(self, metric: str, move: Move | Drift, together: int = 1) -> Finding | None:
        """A step's noisier cells pass a test some builds late. A cell belongs to a confirmed step
        if it went over half way there, or if it is one of few and its noise may have hidden it."""
        [points], change = grid_of(self.recent, metric, [int(move.cell)]), float(np.log(move.ratio))
        best, most = None, 0.0
        for step, place in self._standing(self._direction(metric, move)):
            if step["kind"] != "step" or not 0 < place < len(self.recent) - 1:
                continue
            is_new = not self._has(step, metric, move)
            share = sequels.share_taken(points, place, change) * is_new
            if share <= 0.5:
                sizes = [abs(np.log(one["ratio"])) for one in cells_of(step)]
                size, error = np.copysign(median(sizes), change), self._error(metric, move)
                is_wide = len(sizes) >= max(WIDE_CELLS, 2 * together)
                share = 0.5 * (is_wide and sequels.may_have_stepped(points, place, size, error))
            if share > most:
                best, most = step, share
            if not is_new:
                break
        return best

    def _direction(self, metric: str, move: Move | Drift) -> str:
        return "better" if move.has_risen == self.higher_is_better[metric] else "worse"

    def _add_drift(self, metric: str, drift: Drift) -> None:
        """One finding, though a drift is found cell by cell, and again as it goes on. It is a step
        for as long as most of its cells took one, too small for a single build to show."""
        direction, found = self._direction(metric, drift), self._step_behind(metric, drift)
        if found and not self._is_late(found):
            if not self._has(found, metric, drift):
                self._note(found, metric, drift, "confirmed")["is_gradual"] = False
            return
        standing = (one for one, _ in self._standing(direction))
        found = next((f for f in standing if f["kind"] == "drift" or self._is_late(f)), None)
        names = [build["name"] for build in self.recent]
        if not found:
            at = self.drifts[metric].builds[int(drift.cell)][-(drift.points_after_step or 1)]
            found = self._finding("drift", direction, at if at in names[1:] else drift.at)
        found["grew_at"] = self.count
        self._note(found, metric, drift, "confirmed")
        if self._is_late(found) and found["at"] in names[1:]:
            cells = cells_of(found)
            if 2 * sum(cell["is_gradual"] for cell in cells) < len(cells):
                self._call(found, "step", found["window"][-2])
            elif found["kind"] == "step" or len(cells) == 1:
                self._call(found, "drift", next(iter(found["moves"].values()))["since"])

    def _is_late(self, finding: Finding) -> bool:
        """Whether the drift rule found it."""
        return finding["key"].startswith("drift")

    def _call(self, finding: Finding, kind: str, previous: str) -> None:
        finding["kind"], finding["previous"] = kind, previous
        finding["changed"] = changed_over(self.recent, previous, finding["at"])

    def _may_grow(self, finding: Finding) -> bool:
        return self.count - finding["grew_at"] < KEPT_BUILDS

    def _finding(self, kind: str, direction: str, at: str) -> Finding:
        if (key := f"{kind} {direction} {at}") not in self._live:
            window = self.recent[: places_of(self.recent)[at] + 1][-1 - NOISE_POINTS :]
            times = [time for build in window for time in build["span"] or ()]
            measured = window[-1]["points"].values()
            self.findings[key] = self._live[key] = {
                "key": key,
                "kind": kind,
                "at": at,
                "previous": window[-2]["name"],
                "direction": direction,
                "moves": {},
                "cell_count": sum(point is not None for line in measured for point in line),
                "changed": window[-1]["changed"],
                "window": [build["name"] for build in window],
                "span": [min(times), max(times)] if times else None,
                "checksum": checksum_of(window),
                "series": [],
                "reached": {},
                "back_at": None,
                "grew_at": self.count,
            }
        return self.findings[key]

    def _note(self, finding: Finding, metric: str, move: Move | Drift, state: str) -> MovedCell:
        """A cell that moves again is measured from the level that it first left."""
        line, name = int(move.cell), f"{metric} {move.cell}"
        is_late = isinstance(move, Drift)
        since = move.since if isinstance(move, Drift) else finding["previous"]
        level, ratio = move.level, move.ratio
        is_gradual = isinstance(move, Drift) and not move.points_after_step
        if self._has(finding, metric, move):
            first = finding["moves"][name]
            level, since, is_gradual = first["level"], first["since"], True
            ratio *= float(np.exp(move.level - level))
        finding["moves"][name] = cell = MovedCell(
            metric=metric,
            line=line,
            place=self.cells[line],
            level=level,
            ratio=ratio,
            since=since,
            until=self.recent[-1]["name"],
            state=state,
            is_return=False,
            is_late=is_late,
            is_gradual=is_gradual,
        )
        for other in self._live.values() if finding["direction"] == "better" else ():
            loss = other["moves"].get(name) if other["direction"] == "worse" else None
            if not loss or loss["state"] not in ("confirmed", "recovered"):
                continue
            if undoes(cell, loss, self.margin, self._error(metric, move)):
                cell["is_return"] = True
                loss["state"] = "recovered" if state == "confirmed" else loss["state"]
        return cell

    def _series(self, move: MovedCell) -> Series:
        line, metric = move["line"], move["metric"]
        points = [(name, float(np.exp(one))) for name, one in points_in(self.recent, metric, line)]
        return {"metric": metric, "place": move["place"], "ratio": move["ratio"], "points": points}

    def as_json(self) -> dict[str, Any]:
        """Without the findings that no later build can change. It shares the rest with `self`."""
        return {one.name: getattr(self, one.name) for one in fields(self)} | {
            "states": {metric: state.as_json() for metric, state in self.states.items()},
            "drifts": {metric: state.as_json() for metric, state in self.drifts.items()},
            "findings": self._live,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Tracker":
        states = {metric: WatchState.from_json(one) for metric, one in saved["states"].items()}
        drifts = {metric: DriftState.from_json(one) for metric, one in saved["drifts"].items()}
        return cls(**{**saved, "states": states, "drifts": drifts})
