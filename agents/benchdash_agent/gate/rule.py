"""The gate's rule, applied to a comparison's document. No I/O."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import Any, Iterable, Iterator, Mapping, NamedTuple

from benchdash_agent.messages import counted

Document = Mapping[str, Any]


class Outcome(IntEnum):
    """The value is the exit status."""

    PASS = 0
    FAIL = 1
    CANNOT_JUDGE = 2


class Finding(NamedTuple):
    """A message and the outcome that it implies. With PASS it is only a note."""

    outcome: Outcome
    message: str


def decide(findings: Iterable[Finding]) -> Outcome:
    """A proven regression stands, whatever else could not be judged."""
    outcomes = {finding.outcome for finding in findings}
    return Outcome.FAIL if Outcome.FAIL in outcomes else max(outcomes, default=Outcome.PASS)


def judge(document: Document, *, strict: bool) -> list[Finding]:
    margin, signs = document["spec"]["margin"], loss_signs(document)
    of_cells = (
        judge_cell(cell, signs[cell["metric"]], margin, strict) for cell in document["cells"]
    )
    return [*coverage(document, strict), *filter(None, of_cells)]


def loss_signs(document: Document) -> dict[str, int]:
    """By metric, what turns a change into a loss: -1 where higher is better."""
    return {m["name"]: {"higher": -1, "lower": 1}[m["direction"]] for m in document["metrics"]}


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def judge_cell(cell: Document, sign: int, margin: float, strict: bool) -> Finding | None:
    verdict = cell["verdict"]
    if verdict in ("better", "equivalent"):
        return None
    if verdict not in ("worse", "inconclusive"):
        cause = (
            "it needs two runs on each side that differ, or --test auto with six other builds of "
            "history, or a known noise, as in --noise 1.5%"
        )
        return Finding(Outcome.CANNOT_JUDGE, f"{cell_name(cell)} is {verdict}: {cause}.")

    before, change = abs(cell["baseline_mean"]), cell["mean"] - cell["baseline_mean"]
    if verdict == "worse" and sign * change > margin * before:
        size = f"by {abs(change) / before:.2%}" if before else "than a baseline of zero"
        return Finding(Outcome.FAIL, f"{cell_name(cell)} is worse {size}.")

    least, most = -math.inf, math.inf
    if cell["ci_low"] is not None:
        least, most = sorted([sign * (cell["ci_low"] - 1), sign * (cell["ci_high"] - 1)])
    if least > margin:
        return Finding(
            Outcome.CANNOT_JUDGE,
            f"{cell_name(cell)} looks worse by {least:.1%} to {most:.1%}, but among this many "
            "cells that may be chance. Make more runs.",
        )
    if most <= margin or cell["within_margin"]:
        return None
    extent = f"up to {most:.1%}" if most < math.inf else "any amount"
    return Finding(
        Outcome.CANNOT_JUDGE if strict else Outcome.PASS,
        f"{cell_name(cell)} may be worse by {extent}. More runs would tell.",
    )


def coverage(document: Document, strict: bool) -> Iterator[Finding]:
    """Variants and cells that are missing from the grid, and so could not be tested."""
    baseline, *others = document["variants"]
    if not baseline["runs"]:
        yield Finding(Outcome.CANNOT_JUDGE, f"The baseline {baseline['name']} has no good run.")
        return
    if not others:
        yield Finding(
            Outcome.CANNOT_JUDGE,
            f"Only the baseline {baseline['name']} has runs, so there is nothing to compare.",
        )
    elif not document["cells"]:
        yield Finding(Outcome.CANNOT_JUDGE, "No cell has good runs on both sides.")
    # A run that fails early may not say enough about itself to be placed in any cell.
    broken = [variant for variant in others if variant["failed"] and not variant["runs"]]
    for variant in broken:
        failures = counted(variant["failed"], "failed run")
        yield Finding(Outcome.FAIL, f"{variant['name']} has {failures} and no good one.")
    for cell in document["unmatched"]:
        if all(cell["variant"] != variant["variant"] for variant in broken):
            yield _unmatched(cell, strict)


def _unmatched(cell: Document, strict: bool) -> Finding:
    if cell["missing"] == "baseline":
        outcome = Outcome.CANNOT_JUDGE if strict else Outcome.PASS
        return Finding(
            outcome, f"{cell_name(cell)} has no good run of the baseline to compare with."
        )
    if cell["failed"]:
        failures = counted(cell["failed"], "failed run")
        return Finding(Outcome.FAIL, f"{cell_name(cell)} has {failures} and no good one.")
    runs = "only incomplete runs" if cell["incomplete"] else "no run"
    return Finding(
        Outcome.CANNOT_JUDGE, f"{cell_name(cell)} has {runs}. The baseline has good ones."
    )


def cell_name(cell: Document) -> str:
    place = _pairs({**cell["row"], **cell["column"]})
    return f"{cell['metric']} of {_pairs(cell['variant'])}{place and ' at '}{place}"


def _pairs(values: Mapping[str, str]) -> str:
    return ", ".join([f"{key}={value}" for key, value in values.items()]) if values else ""
