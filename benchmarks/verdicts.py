"""How often `auto` and Welch are right, by seeded simulation, and what `auto` costs.

python -m benchmarks.verdicts [--grids 2000] [--series postgresql-28-kernels.csv]
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from runs.analysis.analysis import analyse
from runs.analysis.arrangement import arrange
from runs.analysis.context import Context
from runs.analysis.document import TestName
from runs.analysis.results import Result, results_for
from runs.analysis.spec import Spec
from runs.analysis.table import Coded, RunTable, Sets
from runs.metrics import describe
from runs.stats.arrays import Floats

QPS = describe("qps", {})
LOSS = 0.03


@dataclass(frozen=True)
class Scenario:
    name: str
    cells: int
    #: Of the baseline, and of each other variant.
    runs: tuple[int, int]
    #: A cell's noise is 1% times exp(this times a normal variable).
    unevenness: float = 0.5
    #: How much noisier the variants are than the baseline.
    noisier: float = 1.0
    variants: int = 1
    #: Noise that both sides of a cell share in a repetition, as a multiple of their own.
    drift: float = 0.0
    #: By cell, measured errors to draw from instead.
    residuals: Floats | None = None

    @property
    def variant(self) -> np.ndarray:
        """For each of a cell's runs."""
        sizes = [self.runs[0], *[self.runs[1]] * self.variants]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def repetition(self) -> np.ndarray:
        return np.arange(len(self.variant)) - np.searchsorted(self.variant, self.variant)

    def table(self) -> RunTable:
        cases = [
            {"workload": f"w{cell:04}", "side": str(side)}
            for cell in range(self.cells)
            for side in range(self.variants + 1)
        ]
        case = (np.arange(self.cells)[:, None] * (self.variants + 1) + self.variant).ravel()
        zeros, blank = np.zeros(len(case), np.int64), Coded([], np.full(len(case), -1))
        repetition = Coded.of("repetition", [str(one) for one in self.repetition] * self.cells)
        return RunTable(
            ids=np.zeros((len(case), 8), np.uint8),
            environments=Sets([{}]),
            environment=zeros,
            cases=Sets(cases),
            case=case,
            fields={"experiment": blank, "batch": blank, "repetition": repetition},
            state=zeros,
            steadiness=zeros,
            n=np.ones(len(case)),
            values={"qps": np.ones(len(case))},
        )

    def measure(self, chance: np.random.Generator, changed: int) -> Floats:
        """The first `changed` cells lose 3%."""
        shape = (self.cells, len(self.variant))
        if self.residuals is not None:
            drawn = chance.integers(self.residuals.shape[1], size=shape)
            logs = np.take_along_axis(chance.permutation(self.residuals), drawn, axis=1)
        else:
            logs = chance.standard_normal(shape) * np.where(self.variant, self.noisier, 1)
            logs += self.drift * chance.standard_normal(shape)[:, self.repetition]
            logs *= 0.01 * np.exp(self.unevenness * chance.standard_normal((self.cells, 1)))
        logs[:changed, self.variant > 0] += np.log(1 - LOSS)
        return 1000 * np.exp(logs).ravel()

    def results(self, test: TestName, grids: int, changed: int) -> Iterator[Result]:
        assert QPS
        chance = np.random.default_rng([self.cells, *self.runs, changed])
        layout = arrange(self.table(), Spec(("side",), metric=("qps",), test=test))
        for _ in range(grids):
            table = replace(layout.table, values={"qps": self.measure(chance, changed)})
            yield results_for(replace(layout, table=table), [QPS])[0]

    def rates(self, test: TestName, grids: int) -> tuple[float, float, float]:
        """Percent of equal grids with a cell flagged, of losses found, and of intervals right."""
        alarms, covered = [], []
        for result in self.results(test, grids, 0):
            alarms.append((result.q < 0.05).any())
            low, high = result.interval
            covered.append(np.mean(~((low > 1) | (high < 1))))
        changed = max(self.cells // 4, 1)
        found = [
            np.mean(((result.q < 0.05) & (result.ratio < 1))[result.place < changed])
            for result in self.results(test, grids, changed)
        ]
        return (
            100 * float(np.mean(alarms)),
            100 * float(np.mean(found)),
            100 * float(np.mean(covered)),
        )


SCENARIOS = [
    Scenario("1% in all cells", 48, (3, 3), unevenness=0),
    Scenario("Varying", 48, (3, 3)),
    Scenario("Varying", 6, (3, 3)),
    Scenario("Varying", 48, (5, 5)),
    Scenario("Varying", 48, (10, 3)),
    Scenario("Varying, the variant three times as noisy", 48, (10, 3), noisier=3),
    Scenario("Varying, with drift that pairs share", 12, (3, 3), drift=2),
    Scenario("Varying", 1, (3, 3)),
    Scenario("Varying, 12 variants with one baseline", 1, (3, 3), variants=12),
    Scenario("Varying", 48, (5, 1)),
]


def real_scenario(series: Path) -> Scenario:
    """From a table of kernel, scale, workload, threads and tps, with repetitions."""
    logs = defaultdict(lambda: defaultdict(list))  # type: ignore[var-annotated]
    with series.open(newline="") as lines:
        for row in csv.DictReader(lines):
            cell = row["scale"], row["workload"], row["threads"]
            logs[cell][row["kernel"]].append(np.log(float(row["tps"])))
    residuals = [
        np.concatenate(
            [(one - np.mean(one)) * np.sqrt(len(one) / (len(one) - 1)) for one in cell.values()]
        )
        for cell in logs.values()
    ]
    return Scenario("Real", len(residuals), (3, 3), residuals=np.array(residuals))


def cpu_ms(rounds: int = 50) -> dict[str, float]:
    """The least CPU time of the whole analysis of 1,440 runs in 144 cells, in turns."""
    assert QPS
    scenario = Scenario("", 144, (5, 5))
    values = scenario.measure(np.random.default_rng(0), 36)
    table = replace(scenario.table(), values={"qps": values})
    least: dict[str, float] = {}
    tests: tuple[TestName, ...] = ("welch", "auto")
    for test in tests * rounds:
        start = time.process_time()
        analyse(table, Spec(("side",), metric=("qps",), test=test), Context({"qps": QPS}))
        least[test] = min(1000 * (time.process_time() - start), least.get(test, np.inf))
    return least


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grids", type=int, default=2000)
    parser.add_argument("--series", type=Path, help="measurements to draw real noise from")
    arguments = parser.parse_args()
    times = cpu_ms()
    print(f"CPU time: Welch {times['welch']:.1f} ms, auto {times['auto']:.1f} ms\n")
    print("| Noise | Cells | Runs | Welch | `auto` | Covered |\n|---|--:|---|--:|--:|--:|")
    for one in [*([real_scenario(arguments.series)] if arguments.series else []), *SCENARIOS]:
        welch, auto = one.rates("welch", arguments.grids), one.rates("auto", arguments.grids)
        print(
            f"| {one.name} | {one.cells * one.variants} | {one.runs[0]} and {one.runs[1]} "
            f"| {welch[0]:.1f} / {welch[1]:.0f} | {auto[0]:.1f} / {auto[1]:.0f} | {auto[2]:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
