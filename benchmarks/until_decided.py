"""How often `repeat = until-decided` is right, and how many runs it takes, by seeded simulation.

The agent's own code schedules the runs, and the server's analysis judges them.

python -m benchmarks.until_decided [--grids 1000] [--series postgresql-28-kernels.csv]
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchdash_agent.plans.model import Plan
from benchdash_agent.plans.reading import read_plan
from benchdash_agent.plans.schedule import cells_of
from benchdash_agent.plans.stages import Stages, verdicts_in
from benchmarks.verdicts import QPS, Scenario, real_scenario
from runs.analysis.arrangement import arrange
from runs.analysis.results import results_for
from runs.analysis.spec import Spec
from runs.analysis.table import RunTable

_MOST = 16
_SPEC = Spec(("side",), metric=("qps",), test="auto", sequential=True)


class Rates(NamedTuple):
    #: Percent of equal grids that ended with a cell flagged, and of losses found.
    false_alarms: float
    found: float
    #: For each side of a cell, in the grids with losses.
    runs: float


@dataclass(frozen=True)
class Simulation:
    scenario: Scenario
    reboots: bool = False

    @cached_property
    def _whole(self) -> Scenario:
        """Every run that the plan might make."""
        return replace(self.scenario, runs=(_MOST, _MOST))

    @cached_property
    def _table(self) -> RunTable:
        return self._whole.table()

    @cached_property
    def plan(self) -> Plan:
        text = "[plan]\nrepeat = until-decided\n[variant 0]\nlabels = side=0\n"
        text += "[variant 1]\nlabels = side=1\n" + "reboot = yes\n" * self.reboots
        text += "".join(f"[workload w{n:04}]\ncommand = true\n" for n in range(self.scenario.cells))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "plan.ini")).write_text(text)
            return read_plan(path)

    def run(self, chance: np.random.Generator, changed: int) -> tuple[list[str], int]:
        """One plan to its end: the last verdicts, and the runs made."""
        assert QPS
        table = replace(self._table, values={"qps": self._whole.measure(chance, changed)})
        first_run = {cell.key: _MOST * n for n, cell in enumerate(cells_of(self.plan))}
        stages, is_made = Stages(self.plan, []), np.zeros(len(table), bool)
        steps, verdicts = stages.steps, {}
        while steps:
            is_made[[first_run[step.cell.key] + step.repetition - 1 for step in steps]] = True
            layout = arrange(table[is_made], _SPEC)
            [result] = results_for(layout, [QPS])
            places = (layout.places[place] for place in result.place)
            cells = [
                {"row": row, "column": column, "variant": {"side": "1"}, "verdict": verdict}
                for (row, column), verdict in zip(places, result.verdicts.tolist(), strict=True)
            ]
            verdicts = verdicts_in({"cells": cells}, self.plan)
            steps = stages.add_until_next_look(verdicts, inf, {})
        return list(verdicts.values()), len(stages.steps)

    def rates(self, grids: int) -> Rates:
        cells = self.scenario.cells
        chance, changed = np.random.default_rng([cells, self.reboots]), max(cells // 4, 1)
        alarms = [bool({"better", "worse"} & {*self.run(chance, 0)[0]}) for _ in range(grids)]
        ends = [self.run(chance, changed) for _ in range(grids)]
        return Rates(
            100 * float(np.mean(alarms)),
            100
            * float(np.mean([verdicts[:changed].count("worse") for verdicts, _ in ends]))
            / changed,
            float(np.mean([runs for _, runs in ends])) / (2 * cells),
        )

    def welch_finds(self, runs: int, grids: int) -> float:
        """Percent of the losses, with that many runs on every side."""
        return replace(self.scenario, runs=(runs, runs)).rates("welch", grids)[1]

    def welch_needs(self, found: float, grids: int) -> str:
        enough = (n for n in range(8, 31) if self.welch_finds(n, grids) >= found)
        return str(next(enough, "over 30"))


VARYING = Scenario("Varying", 48, (3, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grids", type=int, default=1000)
    parser.add_argument("--series", type=Path, help="measurements to draw real noise from")
    arguments = parser.parse_args()
    real = [real_scenario(arguments.series)] if arguments.series else []
    simulations = [Simulation(one) for one in [*real, VARYING]]
    simulations.append(Simulation([*real, VARYING][0], reboots=True))
    print(
        "| Noise | False alarms | 3% losses found | Runs a side | Runs that Welch needs for that |"
    )
    print("|---|--:|--:|--:|--:|")
    for one in simulations:
        rates = one.rates(arguments.grids)
        name = f"{one.scenario.name}, {one.scenario.cells} cells"
        print(
            f"| {name}{', a look after every round' * one.reboots} | {rates.false_alarms:.1f}% "
            f"| {rates.found:.0f}% | {rates.runs:.1f} "
            f"| {one.welch_needs(rates.found, min(arguments.grids, 300))} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
