"""What a finished comparison stores: its document, and its runs as they were when it was made.

The runs have a compact form.
Format 1 is one byte, 1, and then a zlib stream of: the header's length (four bytes, little-endian);
the header, in JSON; and the arrays that the header lists by name and numpy type, one after another.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import orjson

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement
from runs.analysis.document import Cell, Document, Values, reference_of
from runs.analysis.geomeans import parse_document
from runs.analysis.spec import TESTS
from runs.models import Comparison
from runs.problems import NotFound, Refusal
from runs.stats.arrays import Indices, distinct, figures
from runs.stats.estimate import REASONABLE_RUNS

FORMAT = 1


class FrozenRun(TypedDict):
    id: str
    variant: Values
    row: Values
    column: Values
    experiment: str | None
    batch: str | None
    repetition: str | None
    #: A summary row stands for `n` runs, with these standard deviations.
    n: int
    sd: dict[str, float]
    #: The metrics compared, and those that the audit and the explanations used.
    metrics: dict[str, float]
    dimensions: Values


def freeze(layout: Arrangement) -> bytes:
    table = layout.table
    sets = {}
    arrays: dict[str, np.ndarray] = {}
    for name, known, codes in (
        ("environment", table.environments, table.environment),
        ("case", table.cases, table.case),
    ):
        used, arrays[name] = distinct(codes)
        sets[name] = [known.sets[index] for index in used.tolist()]
    fields = {key: table.fields[key] for key in ("experiment", "batch", "repetition")}
    arrays |= {"variant": layout.variants.codes, "row": layout.rows.codes}
    arrays |= {"column": layout.columns.codes, "n": table.n}
    arrays |= {key: coded.codes for key, coded in fields.items()}
    typed = {name: array.astype("<i4") for name, array in arrays.items()}
    typed |= {f"metrics:{name}": values.astype("<f8") for name, values in table.values.items()}
    typed |= {f"sd:{name}": values.astype("<f8") for name, values in table.sd.items()}
    typed["id"] = np.ascontiguousarray(table.ids).view(f"V{table.ids.shape[1]}")
    header = orjson.dumps(
        {
            "count": len(table),
            "arrays": [(name, array.dtype.str) for name, array in typed.items()],
            "values": {
                **sets,
                **{key: coded.values for key, coded in fields.items()},
                "variant": layout.variants.values,
                "row": layout.rows.values,
                "column": layout.columns.values,
            },
        }
    )
    parts = [len(header).to_bytes(4, "little"), header, *(one.tobytes() for one in typed.values())]
    return bytes([FORMAT]) + zlib.compress(b"".join(parts), 1)


@dataclass(frozen=True, slots=True)
class FrozenRuns:
    count: int
    #: What the codes in the array of the same name stand for.
    values: dict[str, Sequence[Any]]
    arrays: dict[str, np.ndarray]

    @classmethod
    def decode(cls, frozen: bytes | memoryview) -> "FrozenRuns":
        if frozen[0] != FORMAT:
            raise ValueError(f"Frozen runs of format {frozen[0]} need a newer benchdash.")
        data = zlib.decompress(frozen[1:])
        offset = 4 + int.from_bytes(data[:4], "little")
        header, arrays = orjson.loads(data[4:offset]), {}
        for name, kind in header["arrays"]:
            arrays[name] = np.frombuffer(data, kind, header["count"], offset)
            offset += arrays[name].nbytes
        return cls(header["count"], header["values"], arrays)

    def find(self, variant: Values, row: Values, column: Values, metric: str) -> Indices:
        found = np.isfinite(self.arrays[f"metrics:{metric}"])
        for name, wanted in (("variant", variant), ("row", row), ("column", column)):
            found &= self.arrays[name] == self.values[name].index(wanted)
        return np.flatnonzero(found)

    def runs(self, chosen: Indices | slice) -> list[FrozenRun]:
        arrays = {name: array[chosen] for name, array in self.arrays.items()}
        runs: list[Any] = [
            {"id": key.hex(), "n": n, "sd": {}, "metrics": {}}
            for key, n in zip(arrays["id"].tolist(), arrays["n"].tolist(), strict=True)
        ]
        for name, values in self.values.items():
            for run, code in zip(runs, arrays[name].tolist(), strict=True):
                run[name] = values[code] if code >= 0 else None
        for name, array in arrays.items():
            kind, _, metric = name.partition(":")
            for run, value in zip(runs, figures(array) if metric else (), strict=False):
                if value is not None:
                    run[kind][metric] = value
        for run in runs:
            run["dimensions"] = {**run.pop("case"), **run.pop("environment")}
        return runs


class NotFinished(Refusal):
    status = 409


@dataclass(frozen=True, slots=True)
class Evidence:
    cell: Cell
    baseline_runs: list[FrozenRun]
    runs: list[FrozenRun]
    #: The test's figures in plain words, a sentence each.
    explanation: list[str]


def document_of(comparison: Comparison) -> Document | None:
    """None unless it is done."""
    return None if comparison.document is None else parse_document(comparison.document)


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
    return FrozenRuns.decode(comparison.frozen_runs)


def cell_evidence(comparison: Comparison, index: int, most: int | None = None) -> Evidence:
    """For the cell at `index` in the document's `cells`, with at `most` so many runs a side."""
    frozen, document = frozen_runs_of(comparison), document_of(comparison)
    if not document or not 0 <= index < len(document["cells"]):
        raise NotFound("cell")
    cell = document["cells"][index]
    reference = document["variants"][reference_of(document, cell["variant"])]
    baseline, variant = (
        frozen.runs(frozen.find(values, cell["row"], cell["column"], cell["metric"])[:most])
        for values in (reference["variant"], cell["variant"])
    )
    return Evidence(cell, baseline, variant, explain(document, cell))


def explain(document: Document, cell: Cell) -> list[str]:
    spec = document["spec"]
    batches = cell["sample"] == "batch"
    sample = "batch mean" if batches else TESTS[spec["test"]].side_sample
    level = (
        f"{wording.number(cell['baseline_mean'])} over {wording.count(cell['baseline_n'], sample)}"
    )
    reference = document["variants"][reference_of(document, cell["variant"])]
    if spec["last"]:
        builds = wording.count(cell["baseline_n"], "build")
        level = f"a median of {wording.number(cell['baseline_mean'])} over {builds}"
    disagree = spec["last"] and cell["noise_from"] == "runs" and not cell["reasons"]
    verb = "had runs that disagree, around" if disagree else "averaged"
    sentences = [
        f"{wording.variant_name(cell['variant'], spec['by'])} {verb} "
        f"{wording.number(cell['mean'])} {cell['metric']} over {wording.count(cell['n'], sample)}, "
        f"against {level} for {reference['name']}."
    ]
    if cell["ratio"] is not None:
        bounds = wording.interval(cell["ci_low"], cell["ci_high"])
        bounds = bounds and f", with a {wording.confidence(spec['alpha'])} interval of {bounds}"
        is_geometric = (
            spec["test"] == "auto"
            and not spec["last"]
            and "not-positive" not in cell["reasons"]
            and max(cell["n"], cell["baseline_n"]) > 1
        )
        subject = "In geometric means, that" if is_geometric else "That"
        sentences.append(f"{subject} is a change of {wording.change(cell['ratio'])}{bounds}.")
    if spec["test"] == "auto" and cell["noise"] is not None:
        sentences.append(_noise_sentence(cell))
    if cell["p"] is not None:
        sentences.append(
            "If the two were really equal, noise alone would give a difference this large with "
            f"probability p = {wording.probability(cell['p'])}. Allowing for the number of cells "
            f"tested, q = {wording.probability(cell['q'])}; "
            f"a change needs q below {spec['alpha']:g}."
        )
    verdict = wording.VERDICTS[cell["verdict"]].replace("the baseline", f"the {spec['against']}")
    sentences.append(f"Verdict: {verdict}.")
    if "provisional" in cell["flags"]:
        sentences.append(f"It is provisional: {wording.PROVISIONAL_NOTE}.")
    if spec["last"] and cell["smallest_loss"] is not None:
        loss = wording.percent(cell["smallest_loss"])
        sentences.append(f"A loss of {loss} here would have been shown four times in five.")
    if cell["verdict"] in ("better", "worse") and cell["within_margin"]:
        sentences.append(f"The change is real, but within the {100 * spec['margin']:g}% margin.")
    if cell["verdict"] == "inconclusive" and cell["p"] is not None and cell["p"] < spec["alpha"]:
        sentences.append(wording.INTERVAL_NOTE)
    if (cell["runs_needed"] or 0) > REASONABLE_RUNS:
        sentences.append(
            f"At this noise, {wording.count(REASONABLE_RUNS, sample)} a side would not show a "
            f"{100 * spec['margin']:g}% change. {wording.QUIETEN}."
        )
    elif cell["runs_needed"]:
        if cell["noise_from"] == "history":
            sample = "separate run"
        sentences.append(
            f"About {wording.count(cell['runs_needed'], sample)} a side would show a "
            f"{100 * spec['margin']:g}% change four times in five."
        )
    return sentences + [wording.REASONS[reason] for reason in cell["reasons"]]


def _noise_sentence(cell: Cell) -> str:
    noise = wording.percent(cell["noise"])
    if cell["noise_from"] == "stated":
        return f"This is assuming a noise of {noise} a run, as stated."
    return f"The noise is {noise}, from {cell['noise_origin'] or 'the runs of this comparison'}."
