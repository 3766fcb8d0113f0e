"""A metric's results as the document has them: its cells, and the sides that nothing matched."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement, Axis
from runs.analysis.differences import Differences
from runs.analysis.document import Cell, Unmatched
from runs.analysis.results import Result
from runs.analysis.table import State
from runs.stats.arrays import Floats, Indices, Mask, counts, figures


def cells_of(result: Result, differences: Differences, latency: Floats) -> list[Cell]:
    """`latency` has each side's mean."""
    layout, test = result.layout, result.test
    places = [layout.places[place] for place in result.place.tolist()]
    tested = test.is_tested
    decided = (tested & np.isfinite(result.ratio)).tolist()
    columns: dict[str, list[Any]] = {
        "metric": [result.metric.name] * len(places),
        "row": [row for row, _ in places],
        "column": [column for _, column in places],
        "variant": [layout.variants.values[variant] for variant in result.variant.tolist()],
        "baseline_n": counts(test.baseline.n),
        "baseline_runs": counts(result.sides.runs.n[result.baseline_side]),
        "baseline_mean": figures(test.baseline.mean),
        "baseline_cv": figures(test.baseline.cv),
        "n": counts(test.variant.n),
        "runs": counts(result.sides.runs.n[result.side]),
        "mean": figures(test.variant.mean),
        "cv": figures(test.variant.cv),
        "sample": np.where(result.samples.by_batch, "batch", "run").tolist(),
        "ratio": figures(result.ratio),
        "speedup": figures(result.speedup),
        "ci_low": figures(result.interval[0]),
        "ci_high": figures(result.interval[1]),
        "p": figures(result.p),
        "q": figures(result.q),
        "verdict": result.verdicts.tolist(),
        "within_margin": [
            within if known else None
            for within, known in zip(result.within_margin.tolist(), decided, strict=True)
        ],
        "runs_needed": [needed and int(needed) for needed in figures(result.runs_needed)],
        "noise": figures(np.where(tested, test.noise, np.nan)),
        "noise_from": [source or None for source in result.noise_from.tolist()],
        "noise_origin": _noise_origins(result),
        "smallest_loss": figures(test.smallest_loss(result.lone_alpha, result.higher_is_better)),
        "unpaired": counts(result.unpaired),
        "baseline_latency_ms": figures(latency[result.baseline_side]),
        "latency_ms": figures(latency[result.side]),
        "reasons": _names_where(_reasons(result)),
        "flags": _names_where(_flags(result, differences)),
    }
    rows = zip(*columns.values(), strict=True)
    return [cast(Cell, dict(zip(columns, row, strict=True))) for row in rows]


def _noise_origins(result: Result) -> list[str | None]:
    origins: list[str | None] = [None] * len(result.side)
    for cell in np.flatnonzero(result.noise_from == "history").tolist():
        assert result.outside.history
        history, place = result.outside.history(), result.place[cell]
        points = wording.count(int(history.points[place]), "point")
        origins[cell] = f"{points} of history {history.origin[place]}".strip()
    return origins


def _reasons(result: Result) -> dict[str, Mask]:
    test = result.test
    baseline, variant = test.baseline.mean, test.variant.mean
    negative = (baseline < 0) | (variant < 0)
    has_ratio = np.isfinite(result.ratio)
    return {
        **test.reasons(result.samples),
        "zero-baseline": baseline == 0,
        "negative": negative,
        "zero-mean": has_ratio & (variant == 0),
        "out-of-range": (baseline > 0) & (variant > 0) & ~np.isfinite(result.speedup),
        "unbounded": test.is_tested & has_ratio & np.isnan(result.interval[0]),
    }


def _flags(result: Result, differences: Differences) -> dict[str, Mask]:
    layout = result.layout

    def having(runs: Indices | Mask) -> Mask:
        return result.on_either_side(np.bincount(layout.side[runs], None, result.sides.count) > 0)

    return {
        "confounded": differences.anywhere(differences.confounded)[result.side],
        "mixed": result.on_either_side(differences.anywhere(differences.mixed)),
        "one-batch": result.one_batch,
        "noisy": result.on_either_side(result.noisy_sides),
        "outlier": having(result.outlying_runs),
        "unstable": having(layout.table.steadiness > 0),
        "provisional": result.test.is_provisional,
    }


def _names_where(masks: Mapping[str, Mask]) -> list[list[str]]:
    names: list[list[str]] = [[] for _ in next(iter(masks.values()))]
    for name, mask in masks.items():
        for index in np.flatnonzero(mask).tolist():
            names[index].append(name)
    return names


def unmatched_of(result: Result) -> list[Unmatched]:
    layout, runs = result.layout, result.sides.runs
    present = np.append(runs.n > 0, False)  # So that side -1 is absent.
    others = np.flatnonzero(layout.reference >= 0)
    measured = {
        reference: np.flatnonzero(present[:-1] & (layout.side_variant == reference))
        for reference in set(layout.reference[others].tolist())
    }
    wanted = [measured[reference] for reference in layout.reference[others].tolist()]
    before = np.concatenate([np.zeros(0, np.int64), *wanted])
    variant = np.repeat(others, np.array([len(sides) for sides in wanted], np.int64))
    lacking = ~present[layout.side_at(layout.side_place[before], variant)]
    lone = np.flatnonzero(
        present[:-1] & (layout.side_variant > 0) & ~present[layout.reference_side]
    )

    side = np.concatenate([before[lacking], lone])
    variant = np.concatenate([variant[lacking], layout.side_variant[lone]])
    if not len(side):
        return []
    order = np.lexsort((variant, layout.side_place[side]))
    side, variant = side[order], variant[order]
    spoiled = _spoiled_counts(layout)
    entries: list[Unmatched] = []
    for own, index, n, mean, cv in zip(
        side.tolist(), variant.tolist(), counts(runs.n[side]), runs.mean[side].tolist(),
        figures(runs.cv[side]), strict=True,
    ):  # fmt: skip
        row, column = layout.places[layout.side_place[own]]
        is_own = layout.side_variant[own] == index
        absent = int(layout.reference[index]) if is_own else index
        address = (absent, *row.values(), *column.values())
        entries.append(
            {
                "metric": result.metric.name,
                "row": row,
                "column": column,
                "variant": layout.variants.values[index],
                "missing": "baseline" if is_own else "variant",
                "n": n,
                "mean": mean,
                "cv": cv,
                "failed": spoiled[State.FAILED, *address],
                "incomplete": spoiled[State.INCOMPLETE, *address],
            }
        )
    return entries


def _spoiled_counts(layout: Arrangement) -> Counter[tuple[Any, ...]]:
    """By state, variant, and the values of the row and the column."""
    axis = Axis.of(layout.spoiled, [*(layout.spec.rows or ()), *(layout.spec.columns or ())])
    states, variants = layout.spoiled.state.tolist(), layout.spoiled_variant.tolist()
    coded = Counter(zip(states, variants, axis.codes.tolist(), strict=True))
    return Counter(
        {(state, variant, *axis.values[place].values()): count
         for (state, variant, place), count in coded.items()}
    )  # fmt: skip
