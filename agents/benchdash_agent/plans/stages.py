"""Repeating until decided: which cells run next, how often, and what that has saved.

A stage is the repetitions between two looks at the results. The first is the plan's schedule.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, Mapping, Sequence

from benchdash_agent.plans.model import FIRST_LOOK, Plan, Workload
from benchdash_agent.plans.schedule import PROFILED, Cell, Stage, Step, cells_of, schedule

DECIDED = ("better", "worse", "equivalent")
#: By a cell's key. The baseline's cells have none.
Verdicts = Mapping[str, str]


def verdicts_in(document: Mapping[str, Any], plan: Plan) -> dict[str, str]:
    """A cell of the plan may be several of the comparison, as when one run sweeps by itself."""
    found = {}
    for cell in cells_of(plan):
        if cell.variant is plan.baseline:
            continue
        variant = {key: cell.variant.dimensions[key] for key in plan.by}
        known = {**plan.labels, **cell.workload.labels, **cell.variant.labels}
        if cell.threads:
            known["threads"] = str(cell.threads)
        verdicts = {
            one["verdict"]
            for one in document["cells"]
            if one["variant"] == variant
            and all(known.get(k, v) == v for k, v in {**one["row"], **one["column"]}.items())
        }
        undecided = verdicts.difference(DECIDED)
        found[cell.key] = min(undecided) if undecided else " and ".join(sorted(verdicts))
    return {key: verdict or "not compared" for key, verdict in found.items()}


def is_decided(verdict: str) -> bool:
    return verdict.startswith(DECIDED)


def undecided_cells(plan: Plan, verdicts: Verdicts) -> list[Cell]:
    """Those without a decision, and the baseline's beside them."""
    cells = cells_of(plan)
    undecided = [
        cell
        for cell in cells
        if cell.variant is not plan.baseline and not is_decided(verdicts.get(cell.key, ""))
    ]
    keys = {cell.key for cell in undecided}
    keys.update(cell._replace(variant=plan.baseline).key for cell in undecided)
    return [cell for cell in cells if cell.key in keys]


class Stages:
    """A plan's steps so far. `added` holds the stages after the first, and is added to in place."""

    def __init__(self, plan: Plan, added: list[Stage]) -> None:
        self.plan = plan
        self.added = added
        self.steps = schedule(plan, added)

    def add_until_next_look(
        self, verdicts: Verdicts, seconds_left: float, pace: Mapping[str, float]
    ) -> list[Step]:
        """As many whole repetitions as fit, if a run of each workload takes `pace` seconds."""
        cells = undecided_cells(self.plan, verdicts)
        runs = Counter(cell.workload.name for cell in cells)
        wanted = {
            one.name: min(self._next_look(one), one.max_repeat) - self._reached(one)
            for one in self.plan.workloads
            if runs[one.name]
        }
        for most in range(max(wanted.values(), default=0), 0, -1):
            counts = {name: min(count, most) for name, count in wanted.items() if count > 0}
            if (
                sum(n * runs[name] * pace.get(name, 0) for name, n in counts.items())
                <= seconds_left
            ):
                return self._add(cells, counts)
        return []

    def add_more(self, verdicts: Verdicts, count: int) -> list[Step]:
        counts = {workload.name: count for workload in self.plan.workloads}
        return self._add(undecided_cells(self.plan, verdicts), counts)

    def possible_runs(self, verdicts: Verdicts) -> Counter[str]:
        """By workload, the runs that later stages add if no further cell is decided."""
        runs = Counter(cell.workload.name for cell in undecided_cells(self.plan, verdicts))
        left = {w.name: w.max_repeat - self._reached(w) for w in self.plan.workloads}
        return +Counter({name: count * left[name] for name, count in runs.items()})

    def repetitions(self) -> Counter[str]:
        """By a cell's key."""
        return Counter(step.cell.key for step in self.steps if step.repetition != PROFILED)

    def saved_runs(self, verdicts: Verdicts) -> int:
        """What decided cells lack of `max_repeat`. Running out of time saves nothing."""
        made = self.repetitions()
        undecided = {cell.key for cell in undecided_cells(self.plan, verdicts)}
        return sum(
            max(cell.workload.max_repeat - made[cell.key], 0)
            for cell in cells_of(self.plan)
            if cell.key not in undecided
        )

    def _reached(self, workload: Workload) -> int:
        lasts = (stage["repetitions"].get(workload.name, [0])[-1] for stage in self.added)
        return max([workload.repeat, *lasts])

    def _next_look(self, workload: Workload) -> int:
        """After 3, 4, 6, 8, 12, 16 and so on; with reboots, after every round."""
        reached, look = self._reached(workload), FIRST_LOOK
        if self.plan.reboots:
            return reached + 1
        while look <= reached:
            look += look // 2 if look % 3 else look // 3
        return look

    def _add(self, cells: Sequence[Cell], counts: Mapping[str, int]) -> list[Step]:
        cells = [cell for cell in cells if cell.workload.name in counts]
        if not cells:
            return []
        reached = {cell.workload.name: self._reached(cell.workload) for cell in cells}
        repetitions = {name: [last + 1, last + counts[name]] for name, last in reached.items()}
        self.added.append({"repetitions": repetitions, "cells": [cell.key for cell in cells]})
        known = len(self.steps)
        self.steps = schedule(self.plan, self.added)
        return self.steps[known:]
