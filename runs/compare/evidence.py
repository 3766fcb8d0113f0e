"""The runs behind a comparison, and behind one of its cells, as they were when it was made."""

from dataclasses import dataclass

from runs.analysis import wording
from runs.analysis.document import Cell, Document
from runs.compare.frozen import FrozenRun, FrozenRuns
from runs.compare.lifecycle import document_of
from runs.models import Comparison
from runs.problems import NotFound, Refusal


class NotFinished(Refusal):
    status = 409


@dataclass(frozen=True, slots=True)
class Evidence:
    cell: Cell
    baseline_runs: list[FrozenRun]
    runs: list[FrozenRun]
    #: The test's figures in plain words, a sentence each.
    explanation: list[str]


def finished_document(comparison: Comparison) -> Document:
    if document := document_of(comparison):
        return document
    if comparison.error:
        raise NotFinished("not-finished", f"This comparison failed. {comparison.error['message']}")
    raise NotFinished("not-finished", "This comparison is still pending. Ask again in a moment.")


def frozen_runs_of(comparison: Comparison) -> FrozenRuns:
    if comparison.frozen_runs is None:
        message = f"This comparison is {comparison.status}, so it has no runs to show."
        raise NotFinished("not-finished", message)
    return FrozenRuns.thaw(comparison.frozen_runs)


def cell_evidence(comparison: Comparison, index: int, most: int | None = None) -> Evidence:
    """For the cell at `index` in the document's `cells`, with at `most` so many runs a side."""
    frozen, document = frozen_runs_of(comparison), document_of(comparison)
    if not document or not 0 <= index < len(document["cells"]):
        raise NotFound("cell")
    cell = document["cells"][index]
    baseline, variant = (
        frozen.runs(frozen.find(values, cell["row"], cell["column"], cell["metric"])[:most])
        for values in (document["variants"][0]["variant"], cell["variant"])
    )
    return Evidence(cell, baseline, variant, explain(document, cell))


def explain(document: Document, cell: Cell) -> list[str]:
    spec = document["spec"]
    batches = cell["sample"] == "batch"
    sample = "batch mean" if batches else "paired run" if spec["test"] == "paired" else "run"
    sentences = [
        f"{wording.variant_name(cell['variant'], spec['by'])} averaged "
        f"{wording.number(cell['mean'])} {cell['metric']} over {wording.count(cell['n'], sample)}, "
        f"against {wording.number(cell['baseline_mean'])} over "
        f"{wording.count(cell['baseline_n'], sample)} for {document['variants'][0]['name']}."
    ]
    if cell["ratio"] is not None:
        bounds = wording.interval(cell["ci_low"], cell["ci_high"])
        bounds = bounds and f", with a {wording.confidence(spec['alpha'])} interval of {bounds}"
        sentences.append(f"That is a change of {wording.change(cell['ratio'])}{bounds}.")
    if cell["p"] is not None:
        sentences.append(
            "If the two were really equal, noise alone would give a difference this large with "
            f"probability p = {wording.probability(cell['p'])}. Allowing for the number of cells "
            f"tested, q = {wording.probability(cell['q'])}; "
            f"a change needs q below {spec['alpha']:g}."
        )
    sentences.append(f"Verdict: {wording.VERDICTS[cell['verdict']]}.")
    if cell["verdict"] in ("better", "worse") and cell["within_margin"]:
        sentences.append(f"The change is real, but within the {100 * spec['margin']:g}% margin.")
    if cell["verdict"] == "inconclusive" and cell["p"] is not None and cell["p"] < spec["alpha"]:
        sentences.append(wording.INTERVAL_NOTE)
    if cell["runs_needed"]:
        sentences.append(
            f"About {wording.count(cell['runs_needed'], sample)} a side would show a "
            f"{100 * spec['margin']:g}% change four times in five."
        )
    return sentences + [wording.REASONS[reason] for reason in cell["reasons"]]
