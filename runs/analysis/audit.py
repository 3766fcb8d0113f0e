"""A comparison's warnings, most serious first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from runs.analysis.arrangement import Arrangement
from runs.analysis.differences import Differences
from runs.analysis.document import AuditWarning, Unmatched
from runs.analysis.results import Result
from runs.analysis.table import State
from runs.analysis.wording import (
    PROVISIONAL_NOTE,
    count,
    listing,
    percent,
    place_name,
    variant_name,
)
from runs.dimensions import RECENCY
from runs.stats.arrays import Indices, Mask
from runs.stats.cold_start import cold_start
from runs.stats.samples import NOISY_CV
from runs.stats.steadiness import STALLED, TRENDING

TROUBLE_METRICS = ("errors_per_s", "reconnects_per_s")
#: The warnings of a run that put its figures in doubt, each as it continues "3 runs ".
RUN_TROUBLE = {
    "procedure-errors": "had failed transactions",
    "query-errors": "had failed queries",
    "skipped-transactions": "skipped transactions that were late",
    "busy-machine": "began on a busy machine",
    "steal": "lost CPU time to other guests",
    "exit-status": "ended with an error status",
    "forced-shutdown": "had to be forced to end",
    "threads-mismatch": "had another concurrency than was stated",
}
NAMED_RUNS = 20
#: A few sides are noisy by chance. The warning needs this share of them, or one that is far over.
NOISY_SHARE = 0.1
VERY_NOISY_CV = 2 * NOISY_CV
#: Up to so many samples on a side, Welch's test suffers from many more on the other.
FEW_SAMPLES = 5


@dataclass(frozen=True, slots=True)
class Audit:
    layout: Arrangement
    results: Sequence[Result]
    differences: Differences
    unmatched: Sequence[Unmatched]
    #: Runs left out because they have no interval reports after the warm-up.
    without_series: int

    def warnings(self) -> list[AuditWarning]:
        return [warning for check in _CHECKS if (warning := check(self))]

    def cells(self, where: Callable[[Result], Mask]) -> int:
        return sum(int(where(result).sum()) for result in self.results)

    def share(self, cells: int) -> str:
        """`3 of 48 cells`."""
        total = sum(len(result.side) for result in self.results)
        if cells < total:
            return f"{cells:,} of {total:,} cells"
        return "the one cell" if total == 1 else f"all {total:,} cells"

    def about_runs(self, code: str, message: str, runs: Indices) -> AuditWarning:
        named = self.layout.table.public_ids(runs[:NAMED_RUNS])
        return {"code": code, "message": message, "run_count": len(runs), "runs": named}


def _not_comparable(audit: Audit) -> AuditWarning | None:
    across = audit.differences.across_engines
    cells = audit.cells(lambda r: r.on_either_side(across) & (r.metric.name == "tpm"))
    if not cells:
        return None
    message = (
        "tpm is each engine's own count of transactions, and HammerDB releases count differently, "
        "so it cannot be compared across either. Use nopm."
    )
    return {"code": "not-comparable", "message": message, "cells": cells}


def _confounded(audit: Audit) -> AuditWarning | None:
    layout, differences = audit.layout, audit.differences
    keys = list(differences.unexpected(differences.confounded))
    if not keys:
        return None
    sides = differences.anywhere(differences.confounded)
    variants = [layout.variants.values[i] for i in np.unique(layout.side_variant[sides]).tolist()]
    named = variant_name(variants[0]) if len(variants) == 1 else count(len(variants), "variant")
    by = listing(key for key in layout.spec.by if key != RECENCY)
    return {
        "code": "confounded",
        "message": f"{f'Besides {by}, the' if by else 'The'} baseline and {named} differ in "
        f"{listing(keys, 8)}, which could explain a change. Measure with the rest held equal, "
        "or acknowledge the difference if it is expected.",
        "dimensions": keys,
        "variants": variants,
        "cells": audit.cells(lambda result: sides[result.side]),
    }


def _mixed(audit: Audit) -> AuditWarning | None:
    differences = audit.differences
    keys = list(differences.unexpected(differences.mixed))
    if not keys:
        return None
    sides = differences.anywhere(differences.mixed)
    return {
        "code": "mixed",
        "message": f"Runs that differ in {listing(keys, 8)} are averaged as if they were "
        f"repetitions, as in {audit.layout.side_name(int(sides.argmax()))}. "
        "Filter to one value, or add the dimension to the rows.",
        "dimensions": keys,
        "cells": audit.cells(lambda result: result.on_either_side(sides)),
    }


def _one_batch(audit: Audit) -> AuditWarning | None:
    if not (cells := audit.cells(lambda result: result.one_batch)):
        return None
    message = (
        f"In {audit.share(cells)}, a side is a single batch of its own, so a lucky boot or drift "
        "looks like an effect. Measure each variant in several batches, in alternation."
    )
    return {"code": "one-batch", "message": message, "cells": cells}


def _errors(audit: Audit) -> AuditWarning | None:
    layout, table = audit.layout, audit.layout.table
    failed = np.flatnonzero(layout.spoiled.state == State.FAILED)
    reported = [table.values[name] > 0 for name in TROUBLE_METRICS if name in table.values]
    troubled = np.flatnonzero(np.any(reported, axis=0))
    parts = []
    if len(failed):
        variants = map(layout.variant_name, np.unique(layout.spoiled_variant[failed]).tolist())
        parts.append(
            f"{count(len(failed), 'run')} failed ({listing(variants, 3)}); "
            "failed runs are not in the grid."
        )
    if len(troubled):
        parts.append(f"{count(len(troubled), 'run')} in the grid reported errors or reconnects.")
    if not parts:
        return None
    named = layout.spoiled.public_ids(failed[:NAMED_RUNS]) + table.public_ids(troubled[:NAMED_RUNS])
    return {
        "code": "errors",
        "message": " ".join([*parts, "Look at the output before trusting the figures."]),
        "run_count": len(failed) + len(troubled),
        "runs": named[:NAMED_RUNS],
    }


def _run_trouble(audit: Audit) -> AuditWarning | None:
    warned = audit.layout.table.warned
    found = {code: warned[code] for code in RUN_TROUBLE if code in warned and warned[code].any()}
    if not found:
        return None
    parts = [f"{count(int(runs.sum()), 'run')} {RUN_TROUBLE[code]}" for code, runs in found.items()]
    message = (
        f"In the grid, {'; '.join(parts)}. Read those runs' warnings before trusting the figures."
    )
    return audit.about_runs("run-trouble", message, np.flatnonzero(np.any([*found.values()], 0)))


def _unmatched(audit: Audit) -> AuditWarning | None:
    layout, cells = audit.layout, len(audit.unmatched)
    if len(layout.variants.values) == 1:
        message = f"Only {layout.variant_name(0)} has runs, so there is nothing to compare it with."
        return {"code": "unmatched", "message": message, "cells": 0}
    if not cells:
        return None
    first = audit.unmatched[0]
    absent, variants = first["variant"], layout.variants.values
    if first["missing"] == "baseline":
        absent = variants[layout.reference[variants.index(absent)]]
    place = place_name(first["row"] | first["column"])
    message = (
        f"{count(cells, 'cell has', 'cells have')} runs on one side only, and no part in any "
        f"figure: {variant_name(absent)} has none{place and f' at {place}'}"
        f"{', for one' if cells > 1 else ''}."
    )
    return {"code": "unmatched", "message": message, "cells": cells}


def _single_run(audit: Audit) -> AuditWarning | None:
    if not (cells := audit.cells(lambda result: result.verdicts == "untested")):
        return None
    too_few = audit.cells(lambda result: ~result.test.has_repeats & ~result.test.is_tested)
    few = audit.results[0].test.too_few
    causes = [few] * (too_few > 0) + ["no spread between runs"] * (too_few < cells)
    if audit.layout.spec.last:
        causes = ["too little history of values above zero"]
    message = (
        f"With {' or '.join(causes)}, {audit.share(cells)} {'is' if cells == 1 else 'are'} "
        "untested, so a change there may be noise."
    )
    return {"code": "single-run", "message": message, "cells": cells}


def _provisional(audit: Audit) -> AuditWarning | None:
    if not (cells := audit.cells(lambda result: result.test.is_provisional)):
        return None
    once = "is a single build" if audit.layout.spec.last else "was measured once"
    message = (
        f"In {audit.share(cells)}, a side {once}, so the verdict is provisional: "
        f"{PROVISIONAL_NOTE}. Measure again before you act on it."
    )
    return {"code": "provisional", "message": message, "cells": cells}


def _unequal_sides(audit: Audit) -> AuditWarning | None:
    def unequal(result: Result) -> Mask:
        fewer, more = np.sort([result.test.baseline.n, result.test.variant.n], axis=0)
        return result.test.is_tested & (fewer <= FEW_SAMPLES) & (more >= 2 * fewer)

    if audit.layout.spec.test != "welch" or not (cells := audit.cells(unequal)):
        return None
    message = (
        f"In {audit.share(cells)}, one side has few samples and the other at least twice as many. "
        "Welch's test then finds too many changes between equal systems. Use the auto test."
    )
    return {"code": "unequal-sides", "message": message, "cells": cells}


def _cold_first_run(audit: Audit) -> AuditWarning | None:
    layout, result = audit.layout, audit.results[0]
    repetition, values = layout.table.fields["repetition"], layout.table.values[result.metric.name]
    runs = np.flatnonzero((repetition.codes >= 0) & (values > 0))
    goodness = np.log(values[runs]) * (1 if result.higher_is_better else -1)
    if not (cold := cold_start(layout.side[runs], repetition.codes[runs], goodness)):
        return None
    message = (
        f"The first repetition is the worst on {cold.worst:,} of {cold.sides:,} sides, typically "
        f"by {percent(cold.shortfall)}, as when caches start cold. That hides small changes and "
        "can fake others. Warm up before measuring, or filter that repetition out."
    )
    return audit.about_runs("cold-first-run", message, runs[cold.runs])


def _unpaired(audit: Audit) -> AuditWarning | None:
    if not (cells := audit.cells(lambda result: result.unpaired > 0)):
        return None
    message = (
        f"In {audit.share(cells)}, some runs have no partner with the same "
        f"{listing(audit.layout.spec.pair_by)}, and the paired test leaves them out."
    )
    return {"code": "unpaired", "message": message, "cells": cells}


def _no_series(audit: Audit) -> AuditWarning | None:
    if not (runs := audit.without_series):
        return None
    message = (
        f"{count(runs, 'run is', 'runs are')} left out for want of interval reports after the "
        "warm-up. Shorten it, or compare without one."
    )
    return {"code": "no-series", "message": message, "run_count": runs}


def _several_experiments(audit: Audit) -> AuditWarning | None:
    sides = audit.differences.several_experiments
    if not (cells := audit.cells(lambda result: result.on_either_side(sides))):
        return None
    names = audit.layout.table.fields["experiment"][sides[audit.layout.side]].present()
    message = (
        f"Several experiments ({listing(names, 4)}) are pooled in {audit.share(cells)}. "
        "Filter to one, or add experiment to the rows to see whether they agree."
    )
    return {"code": "several-experiments", "message": message, "cells": cells}


def _unstable(audit: Audit) -> AuditWarning | None:
    flags = audit.layout.table.steadiness
    kinds: Mapping[int, str] = {STALLED: "stalled", TRENDING: "had not levelled off by the end"}
    parts = [
        f"{count(runs, 'run')} {what}"
        for flag, what in kinds.items()
        if (runs := int(np.count_nonzero(flags & flag)))
    ]
    if not parts:
        return None
    message = (
        f"Throughput in {' and in '.join(parts)}, so a mean may not be the steady state. "
        "Look at the interval series, and run for longer."
    )
    return audit.about_runs("unstable", message, np.flatnonzero(flags))


def _outlier(audit: Audit) -> AuditWarning | None:
    runs = np.unique(np.concatenate([result.outlying_runs for result in audit.results]))
    if not len(runs):
        return None
    message = (
        f"{count(len(runs), 'run lies', 'runs lie')} far from the rest, "
        f"{'the first ' if len(runs) > 1 else ''}in "
        f"{audit.layout.side_name(audit.layout.side[runs[0]])}. "
        "Outliers still count: exclude a run only if you know what went wrong."
    )
    return audit.about_runs("outlier", message, runs)


def _noisy(audit: Audit) -> AuditWarning | None:
    for result in audit.results:
        spread = np.nan_to_num(result.noise.runs.cv, nan=0, posinf=0)
        repeated = np.count_nonzero(result.sides.runs.n > 1)
        is_common = result.noisy_sides.sum() >= max(NOISY_SHARE * repeated, 1)
        cells = audit.cells(lambda one: one.on_either_side(one.noisy_sides))
        if cells and (is_common or spread.max() > VERY_NOISY_CV):
            message = (
                f"Runs vary by more than {NOISY_CV:.0%} in {audit.share(cells)}: "
                f"{result.metric.name} by {percent(float(spread.max()))} in "
                f"{audit.layout.side_name(int(spread.argmax()))}. Small changes cannot be seen; "
                "use a quieter machine or longer runs."
            )
            return {"code": "noisy", "message": message, "cells": cells}
    return None


def _no_pcid(audit: Audit) -> AuditWarning | None:
    def having(key: str, value: str) -> Mask:
        column = audit.layout.table.column(key)
        return column.codes == (column.values.index(value) if value in column.values else -2)

    if not len(runs := np.flatnonzero(having("pti", "on") & having("pcid", "no"))):
        return None
    message = (
        f"In {count(len(runs), 'run')}, PTI is on where the CPU or hypervisor offers no PCID, "
        "which multiplies its cost. Expect less on a machine that has it."
    )
    return audit.about_runs("no-pcid", message, runs)


_CHECKS = (
    _not_comparable, _confounded, _mixed, _one_batch, _errors, _run_trouble, _unmatched,
    _single_run,
    _provisional, _unequal_sides, _unpaired, _no_series, _several_experiments, _cold_first_run,
    _unstable, _outlier, _noisy, _no_pcid,
)  # fmt: skip
