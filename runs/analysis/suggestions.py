"""What to run or ask next, because of a comparison's warnings and verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from runs.analysis.arrangement import Arrangement
from runs.analysis.document import AuditWarning, Suggestion
from runs.analysis.results import Result
from runs.analysis.spec import DEFAULT_PAIR_BY, Spec
from runs.analysis.wording import (
    QUIETEN,
    count,
    how_to_test,
    listing,
    percent,
)
from runs.dimensions import is_environment
from runs.stats.arrays import combine
from runs.stats.estimate import REASONABLE_RUNS

#: Labels that name an occasion, as a host's facts name a machine, rather than a kind of work.
_OCCASIONS = ("date", "day", "night", "build", "commit", "round", "trial", "run", "iteration")


def suggestions_for(
    asked: Spec, results: Sequence[Result], warnings: Sequence[AuditWarning]
) -> list[Suggestion]:
    layout = results[0].layout
    # A suggested comparison keeps the baseline and the metric, but finds its own default rows.
    asked = replace(asked, baseline=layout.spec.baseline, metric=layout.spec.metric)
    found = {warning["code"]: warning for warning in warnings}
    return [
        *_other_questions(asked, layout, found),
        *_pairing(asked, results[0]),
        *_more_runs(results, found),
    ]


def _suggest(code: str, message: str, spec: Spec | None = None) -> Suggestion:
    document: Any = spec and spec.as_json()
    return {"code": code, "message": message, "spec": document}


def _other_questions(
    asked: Spec, layout: Arrangement, found: dict[str, AuditWarning]
) -> Iterator[Suggestion]:
    rows = layout.spec.rows or ()
    taken = {key for keys in layout.spec.dimensions().values() for key in keys}
    if "not-comparable" in found and "nopm" in layout.table.values:
        yield _suggest("use-nopm", "Compare nopm instead.", replace(asked, metric=("nopm",)))
    if "unequal-sides" in found:
        yield _suggest("use-auto", "Use the auto test instead.", replace(asked, test="auto"))
    if "mixed" in found and (key := found["mixed"]["dimensions"][0]) not in taken:
        yield _suggest("split", f"Split the rows by {key}.", replace(asked, rows=(*rows, key)))
    if "several-experiments" in found and "experiment" not in (*rows, *layout.spec.by):
        can_split = "experiment" not in taken or layout.spec.pair_by == DEFAULT_PAIR_BY
        if can_split and "experiment" not in (layout.spec.columns or ()):
            split = replace(asked, rows=(*rows, "experiment"))
            yield _suggest("split", "See whether the experiments agree.", split)


def _pairing(asked: Spec, result: Result) -> Iterator[Suggestion]:
    layout, test = result.layout, result.test
    if test.takes_pair_by or asked.last or not len(result.side):
        return
    if not test.has_repeats.any():
        if not test.is_tested.any() and (keys := _row_to_pair_on(result)):
            yield _suggest(
                "pair",
                f"With {listing(keys)} as a row, no cell can be tested. Pair the runs on it "
                "instead, and each of its values becomes a repetition.",
                replace(asked, test="paired", pair_by=keys, noise=None),
            )
        return
    samples = np.maximum(test.baseline.n, test.variant.n)
    all_pair_up = (result.samples.pair_count == samples) & (samples >= 2)
    if asked.test != "auto" and all_pair_up.all() and not result.one_batch.any():
        pair_by = tuple(key for key in DEFAULT_PAIR_BY if key not in layout.spec.by)
        yield _suggest(
            "pair",
            "The runs pair up by repetition. If the variants were measured in alternation, "
            "the paired test removes the drift that they share.",
            replace(asked, test="paired", pair_by=pair_by),
        )


def _row_to_pair_on(result: Result) -> tuple[str, ...]:
    """The default rows that name a machine or an occasion, if pairing on them gives repeats."""
    layout, table = result.layout, result.layout.table
    keys = [key for key in layout.added_rows if key in _OCCASIONS or _names_machine(key)]
    if not keys:
        return ()
    codes = [table.column(key).codes for key in keys]
    occasion = combine(*codes)[0]
    # `cores` may have become the row only because it comes before `host` in the alphabet.
    for plainer in ("host", "date"):
        if plainer in table.keys and plainer not in layout.spec.by:
            own = table.column(plainer).codes
            if combine(own, occasion)[0].max() == combine(own)[0].max() == occasion.max():
                keys = [plainer]
    others = [k for k in (*(layout.spec.rows or ()), *(layout.spec.columns or ())) if k in keys]
    return tuple(keys) if set(others) <= set(layout.added_rows) else ()


def _names_machine(key: str) -> bool:
    return is_environment(key) and key not in ("db", "malloc") and not key.startswith("setting.")


def _more_runs(results: Sequence[Result], found: dict[str, AuditWarning]) -> Iterator[Suggestion]:
    layout = results[0].layout
    if "confounded" in found:
        keys = listing(found["confounded"]["dimensions"])
        yield _suggest("hold-equal", f"Measure the variants again with the same {keys}.")
    if "one-batch" in found:
        yield _suggest(
            "more-batches",
            "Measure each variant in at least three batches, in alternation. "
            "More runs in the same batch do not help.",
        )
    if "unmatched" in found and found["unmatched"].get("cells"):
        cells = count(found["unmatched"]["cells"], "unmatched cell")
        yield _suggest("fill-in", f"Measure the missing side of {cells}.")
    spec, first = layout.spec, results[0]
    if any((~r.test.is_tested & (~r.test.has_repeats | bool(spec.last))).any() for r in results):
        yield _suggest("repeat", how_to_test(is_auto=spec.test == "auto", has_last=bool(spec.last)))
    in_batches = first.samples.by_batch | (first.samples.one_batch & first.test.allows_for_batches)
    unit = "batches" if in_batches.any() else "runs"
    if len(needed := first.runs_needed[first.runs_needed <= REASONABLE_RUNS]):
        typical, most = int(np.ceil(np.median(needed))), int(needed.max())
        yield _suggest(
            "more-runs",
            f"To see a {100 * layout.spec.margin:g}% change in "
            f"{count(len(needed), 'inconclusive cell')} takes about {typical:,} {unit} a side"
            f"{f', and {most:,} in the noisiest' if most > typical else ''}.",
        )
    if (hopeless := first.runs_needed > REASONABLE_RUNS).any():
        yield _suggest(
            "quieten",
            f"In {count(int(hopeless.sum()), 'inconclusive cell')} the noise is about "
            f"{percent(float(np.median(first.test.noise[hopeless])))}, and {REASONABLE_RUNS} "
            f"{unit} a side would not show a {100 * spec.margin:g}% change. {QUIETEN}.",
        )
