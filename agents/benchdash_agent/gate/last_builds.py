"""The gate's rule with `--last`, and its advice under the `auto` test. No I/O."""

from __future__ import annotations

from benchdash_agent.gate.rule import (
    Document,
    Finding,
    Outcome,
    cell_name,
    coverage,
    judge_cell,
    loss_signs,
)
from benchdash_agent.messages import counted

_MOST_LISTED = 12


def judge_against_last(document: Document, *, strict: bool) -> list[Finding]:
    """Doubt does not hold up a build: only a lack of history or of cells leaves it unjudged."""
    findings = [
        Finding(Outcome.CANNOT_JUDGE, finding.message) for finding in coverage(document, strict)
    ]
    margin, signs = document["spec"]["margin"], loss_signs(document)
    for cell in document["cells"]:
        finding = judge_cell(cell, signs[cell["metric"]], margin, strict)
        if cell["verdict"] == "untested":
            findings.append(_untested(cell, signs[cell["metric"]]))
        elif finding and (strict or finding.outcome == Outcome.FAIL):
            findings.append(finding)
    return findings


def _untested(cell: Document, sign: int) -> Finding:
    name = cell_name(cell)
    if "not-positive" not in cell["reasons"]:
        return Finding(
            Outcome.CANNOT_JUDGE,
            f"{name} has too little history: it takes six builds of the baseline, or --noise.",
        )
    # Such as errors, which are mostly zero. No number of builds would make it testable.
    is_worse = sign * (cell["mean"] - cell["baseline_mean"]) > 0
    return Finding(
        Outcome.CANNOT_JUDGE if is_worse else Outcome.PASS,
        f"{name} is {cell['mean']:.4g} against {cell['baseline_mean']:.4g}. "
        "Figures of zero or less cannot be tested.",
    )


def advice(document: Document) -> list[str]:
    """Lines on how small a loss it could have seen, and on the cells to run again."""
    margin, signs = document["spec"]["margin"], loss_signs(document)
    tested = [cell for cell in document["cells"] if cell.get("smallest_loss") is not None]
    tested.sort(key=lambda cell: cell["smallest_loss"])
    lines = [_smallest_loss(tested, margin)] if tested else []
    again = [
        f"* {cell_name(cell)}: no good run."
        for cell in document["unmatched"]
        if cell["missing"] != "baseline"
    ]
    losses = [(signs[cell["metric"]] * (cell["ratio"] - 1), cell) for cell in tested]
    again += [
        f"* {cell_name(cell)}: {loss:.1%} worse, "
        + ("but provisional." if cell["verdict"] == "worse" else "which may be noise.")
        for loss, cell in sorted(losses, key=lambda pair: -pair[0])
        if loss > margin and (cell["verdict"] == "inconclusive" or "provisional" in cell["flags"])
    ]
    if again:
        cells = counted(len(again), "cell")
        heading = f"Run again, to fill a gap or to tell a change from a bad run ({cells}):"
        if len(again) > _MOST_LISTED + 1:
            again[_MOST_LISTED:] = [f"* And {len(again) - _MOST_LISTED:,} more."]
        lines += [*([""] if lines else []), heading, *again, ""]
    elif tested:
        lines += ["No cell needs to run again.", ""]
    return [" ".join(text.splitlines()) for text in lines]


def _smallest_loss(tested: list[Document], margin: float) -> str:
    usual, most = (max(tested[at]["smallest_loss"], margin) for at in (len(tested) // 2, -1))
    line = f"The smallest loss that it could have seen, four times in five: {usual:.1%}"
    if f"{most:.1%}" != f"{usual:.1%}":
        line += f" in a typical cell, and {most:.1%} in the noisiest ({cell_name(tested[-1])})"
    return f"{line}."
