"""How often the gate is wrong, by seeded simulation: `python -m benchmarks.gate`.

The verdicts come from the server's statistics and the exit status from the agent's rule.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchdash_agent.gate.rule import Outcome, decide, judge
from runs.stats import verdict
from runs.stats.arrays import Floats, Moments, figures, pool
from runs.stats.welch import Welch

GRIDS, CELLS = 2000, 12
ALPHA, MARGIN = 0.05, 0.02
RUNS = (3, 5, 10)


@dataclass(frozen=True)
class Scenario:
    name: str
    #: The spread between runs, as a share of their mean.
    noise: float
    loss: float = 0.0
    cells_hit: int = CELLS
    #: The spread of a shift that all the runs of one build share, such as a boot's.
    batch_noise: float = 0.0

    def measure(self, runs: int, grids: int = GRIDS) -> Floats:
        """Throughput by build (the baseline first), grid, cell and run."""
        chance = np.random.default_rng(runs)
        values = 1000 * (1 + self.noise * chance.standard_normal((2, grids, CELLS, runs)))
        values[1, :, : self.cells_hit] *= 1 - self.loss
        return values * (1 + self.batch_noise * chance.standard_normal((2, grids, 1, 1)))


HARMLESS = [
    Scenario("No change", 0.01),
    Scenario("No change", 0.03),
    Scenario("1% lost in every cell", 0.01, 0.01),
    Scenario("1% lost in every cell", 0.03, 0.01),
    Scenario("No change, 1% between boots", 0.01, batch_noise=0.01),
]
HARMFUL = [
    Scenario(f"{loss:.0%} lost in {where}", noise, loss, cells)
    for loss, where, cells in (
        (0.05, "one cell", 1),
        (0.10, "one cell", 1),
        (0.05, "every cell", CELLS),
    )
    for noise in (0.01, 0.03)
]


def documents(values: Floats) -> Iterator[dict[str, Any]]:
    """As much of each grid's comparison as the gate reads."""
    estimate = Welch.between(_moments(values[0]), _moments(values[1]))
    q = np.concatenate([verdict.adjusted(p) for p in estimate.p.reshape(-1, CELLS)])
    within = verdict.within_margin(estimate, ALPHA, MARGIN)
    low, high = estimate.interval(ALPHA)
    columns: dict[str, list[Any]] = {
        "baseline_mean": figures(estimate.baseline.mean),
        "mean": figures(estimate.variant.mean),
        "ci_low": figures(low),
        "ci_high": figures(high),
        "within_margin": within.tolist(),
        "verdict": verdict.verdicts(estimate, q, within, ALPHA, higher_is_better=True).tolist(),
    }
    place = {"metric": "qps", "row": {}, "column": {}, "variant": {}}
    cells = [
        {**place, **dict(zip(columns, cell, strict=True))}
        for cell in zip(*columns.values(), strict=True)
    ]
    for start in range(0, len(cells), CELLS):
        yield {
            "spec": {"margin": MARGIN},
            "metrics": [{"name": "qps", "direction": "higher"}],
            "variants": [{"runs": CELLS * values.shape[-1], "failed": 0}] * 2,
            "cells": cells[start : start + CELLS],
            "unmatched": [],
        }


def _moments(values: Floats) -> Moments:
    runs = values.shape[-1]
    return pool(np.arange(values.size) // runs, values.size // runs, values.ravel())


def table(scenarios: list[Scenario], shown: list[tuple[Outcome, bool]]) -> str:
    """Each figure of a cell is the share of grids with one outcome, with or without --strict."""
    lines = [
        f"| Truth | Noise | {' | '.join(f'{runs} runs' for runs in RUNS)} |",
        f"|---|--:|{'--:|' * len(RUNS)}",
    ]
    for scenario in scenarios:
        entries = [scenario.name, f"{scenario.noise:.0%}"]
        for runs in RUNS:
            simulated = documents(scenario.measure(runs))
            seen = Counter(pair for document in simulated for pair in _outcomes(document))
            entries.append(" / ".join(f"{100 * seen[one] / GRIDS:.0f}" for one in shown))
        lines.append(f"| {' | '.join(entries)} |")
    return "\n".join(lines)


def _outcomes(document: dict[str, Any]) -> list[tuple[Outcome, bool]]:
    """Without and with --strict, which only turns the notes of a pass into CANNOT_JUDGE."""
    findings = judge(document, strict=False)
    lenient = strict = decide(findings)
    if findings and lenient == Outcome.PASS:
        strict = decide(judge(document, strict=True))
    return [(lenient, False), (strict, True)]


def tables() -> list[str]:
    """False alarms, then misses."""
    unjudged = (Outcome.CANNOT_JUDGE, False)
    return [
        table(HARMLESS, [(Outcome.FAIL, False), unjudged, (Outcome.CANNOT_JUDGE, True)]),
        table(HARMFUL, [(Outcome.PASS, False), unjudged, (Outcome.PASS, True)]),
    ]


if __name__ == "__main__":
    print("\n\n".join(tables()))
