"""How often the gate is wrong with `--test auto` and `--last`: `python -m benchmarks.gate_auto`.

Each seeded grid goes through the server's whole analysis and the agent's own rule.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchdash_agent.gate.last_builds import judge_against_last
from benchdash_agent.gate.rule import Outcome, decide, judge
from benchmarks.gate import CELLS, HARMFUL, HARMLESS, Scenario
from runs.analysis.analysis import analyse
from runs.analysis.context import Context
from runs.analysis.last_builds import last_builds
from runs.analysis.spec import Spec
from runs.analysis.table import Coded, RunTable, Sets
from runs.metrics import describe
from runs.stats.arrays import Floats

GRIDS = 200
#: The baseline's builds, of which the last ten are its level; and the luck that a build shares.
BUILDS, LUCK = 20, 0.005
_SPEC = Spec(by=("branch",), baseline={"branch": "main"}, metric=("qps",), test="auto")
_CONTEXT = Context({name: metric for name in _SPEC.metric if (metric := describe(name, {}))})


def table_of(values: Floats) -> RunTable:
    """From throughput by build, cell and run. The last build is the one to be judged."""
    builds, cells, runs = values.shape
    cases = [
        {"branch": "main" if b < builds - 1 else "pr", "build": str(b), "threads": str(cell + 1)}
        for b in range(builds)
        for cell in range(cells)
    ]
    zeros = np.zeros(values.size, np.int64)
    fields = dict.fromkeys(("experiment", "batch", "repetition"), Coded([], zeros - 1))
    return RunTable(
        zeros[:, None], Sets([{}]), zeros, Sets(cases), np.arange(values.size) // runs, fields,
        zeros, zeros, zeros + 1.0, {"qps": values.ravel()},
    )  # fmt: skip


def with_auto(scenario: Scenario, runs: int, grids: int) -> Iterator[Outcome]:
    for values in scenario.measure(runs, grids).swapaxes(0, 1):
        document: Any = analyse(table_of(values), _SPEC, _CONTEXT)[0]
        yield decide(judge(document, strict=False))


def with_last(scenario: Scenario, grids: int) -> Iterator[Outcome]:
    chance = np.random.default_rng(1)
    for _ in range(grids):
        values = 1000 * (1 + scenario.noise * chance.standard_normal((BUILDS + 1, CELLS, 1)))
        values *= 1 + LUCK * chance.standard_normal((BUILDS + 1, 1, 1))
        values[-1, : scenario.cells_hit] *= 1 - scenario.loss
        cut = last_builds(table_of(values), np.full(values.size, np.nan), replace(_SPEC, last=10))
        context = replace(_CONTEXT, history=cut.history, baseline_builds=cut.names)
        document: Any = analyse(cut.table, cut.spec, context)[0]
        yield decide(judge_against_last(document, strict=False))


def _percents(outcomes: Iterator[Outcome], shown: Sequence[Outcome]) -> str:
    seen = Counter(outcomes)
    return " / ".join(f"{100 * seen[outcome] / seen.total():.0f}" for outcome in shown)


def main(grids: int = GRIDS) -> None:
    print("| Truth | Noise | `auto`, 3 runs | `auto`, 5 runs | `--last 10`, 1 run |")
    print("|---|--:|--:|--:|--:|")
    for scenario in (*HARMLESS, *HARMFUL):
        both = (Outcome.FAIL, Outcome.CANNOT_JUDGE)
        entries = [_percents(with_auto(scenario, runs, grids), both) for runs in (3, 5)]
        entries += ["" if scenario.batch_noise else _percents(with_last(scenario, grids), both)]
        print(f"| {scenario.name} | {scenario.noise:.0%} | {' | '.join(entries)} |", flush=True)


if __name__ == "__main__":
    main()
