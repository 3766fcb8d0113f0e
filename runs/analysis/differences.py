"""What else differs between the runs that a comparison sets side by side, or averages."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from runs.analysis.arrangement import Arrangement, in_order_of_trial
from runs.analysis.document import EnvironmentEntry
from runs.analysis.table import RunTable
from runs.dimensions import RESTATES
from runs.stats.arrays import Indices, Mask, combine, common_keys, varies_within

SHOWN_VALUES = 6
_ROLES = ("compared", "differs", "mixed", "varies", "same")


@dataclass(frozen=True, slots=True)
class Differences:
    """Masks have one entry a side, and each is true somewhere."""

    #: By key: the sides that differ from their baseline in it, and the sides that pool it.
    confounded: Mapping[str, Mask]
    mixed: Mapping[str, Mask]
    #: Keys in which pairs differ from each other, while the two runs of a pair agree.
    across_pairs: list[str]
    several_experiments: Mask
    #: Cells whose runs come from several engines or releases of the tool.
    across_engines: Mask
    acknowledged: Collection[str]
    #: One run for each distinct set of dimensions on each side, and that run's variant.
    kinds: RunTable
    kind_variant: Indices

    def unexpected(self, found: Mapping[str, Mask]) -> dict[str, Mask]:
        return {key: sides for key, sides in found.items() if key not in self.acknowledged}

    def anywhere(self, found: Mapping[str, Mask]) -> Mask:
        return _union(self.unexpected(found).values(), len(self.several_experiments))


class _Strata:
    """Compares dimensions as the test compares runs: side against side, or pair by pair."""

    def __init__(self, layout: Arrangement, runs: Indices) -> None:
        self.count = len(layout.side_place)
        self.of_run, example = combine(layout.side[runs], layout.stratum[runs])
        self.side = layout.side[runs][example]
        baseline, variant = layout.matched(np.ones(self.count, dtype=bool))
        stratum = layout.stratum[runs][example]
        _, self.left, self.right = common_keys(self.side, stratum, baseline, variant)

    def mixed(self, code: Indices) -> Mask:
        return self._sides(np.flatnonzero(varies_within(self.of_run, len(self.side), code)))

    def differing(self, code: Indices) -> Mask:
        stratum, code = self.of_run[code >= 0], code[code >= 0]
        distinct = combine(stratum, code)[1]
        stratum, code = stratum[distinct], code[distinct]
        sizes = np.bincount(stratum, minlength=len(self.side))
        left, right = sizes[self.left], sizes[self.right]
        common = common_keys(stratum, code, self.left, self.right)[0]
        unlike = np.bincount(common, minlength=len(left)) < np.maximum(left, right)
        return self._sides(self.right[unlike & (left > 0) & (right > 0)])

    def _sides(self, strata: Indices) -> Mask:
        return np.bincount(self.side[strata], minlength=self.count) > 0


def find_differences(layout: Arrangement, acknowledged: Collection[str]) -> Differences:
    table, count = layout.table, len(layout.side_place)
    runs = combine(layout.side, layout.stratum, table.environment, table.case)[1]
    kinds, strata = table[runs], _Strata(layout, runs)
    differing, mixed, across_pairs = {}, {}, []
    for key in in_order_of_trial(kinds.keys):
        column = kinds.column(key)
        if len(column.values) < 2 or key in layout.per_build:
            continue
        known = _known(kinds, key)
        differing[key], mixed[key] = strata.differing(known), strata.mixed(known)
        if layout.stratum.any() and not mixed[key].any() and key not in layout.spec.pair_by:
            pooled = varies_within(layout.side[runs], count, known).any()
            across_pairs += [key] if pooled else []

    engines = [
        found[k] for found in (differing, mixed) for k in ("db", "tool_version") if k in found
    ]
    group, example = combine(layout.side, layout.stratum)
    experiments = varies_within(group, len(example), table.fields["experiment"].codes)
    experiments &= not layout.spec.last  # Each build may well be an experiment of its own.
    return Differences(
        confounded=_without_restatements(differing, layout.spec.by),
        mixed=_without_restatements(mixed, ()),
        across_pairs=across_pairs,
        several_experiments=np.bincount(layout.side[example], experiments, count) > 0,
        across_engines=_union(engines, count),
        acknowledged=acknowledged,
        kinds=kinds,
        kind_variant=layout.variants.codes[runs],
    )


def _known(runs: RunTable, key: str) -> Indices:
    """On ARM only the kernel's log shows PTI that KASLR forces, so `not-affected` says nothing."""
    column = runs.column(key)
    if key != "pti":
        return column.captured
    pairs = zip(column.texts(), runs.column("arch").texts(), strict=True)
    return np.where([pair == ("not-affected", "aarch64") for pair in pairs], -1, column.captured)


def _union(masks: Iterable[Mask], count: int) -> Mask:
    return np.logical_or.reduce([np.zeros(count, dtype=bool), *masks])


def _without_restatements(found: Mapping[str, Mask], by: Collection[str]) -> dict[str, Mask]:
    kept = {}
    for key, sides in found.items():
        restated = [found[other] for other in RESTATES.get(key, ()) if other in found]
        sides = sides & ~_union(restated, len(sides))
        if key not in by and sides.any():
            kept[key] = sides
    return kept


def environment(layout: Arrangement, differences: Differences) -> list[EnvironmentEntry]:
    """Every dimension across the variants, differences first."""
    entries: list[EnvironmentEntry] = []
    kinds, variant = differences.kinds, differences.kind_variant
    count = len(layout.variants.values)
    for key in sorted({*kinds.keys, *layout.spec.by}):
        column = kinds.column(key)
        distinct = combine(variant, column.codes)[1]
        distinct = distinct[column.codes[distinct] >= 0]
        if not len(distinct):
            continue
        codes = column.codes[distinct].tolist()
        ends = np.cumsum(np.bincount(variant[distinct], minlength=count)).tolist()
        owned = [codes[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        tests = (
            key in layout.spec.by,
            key in differences.confounded,
            key in differences.mixed,
            column.codes.min() != column.codes.max(),
            True,
        )
        role: Any = _ROLES[tests.index(True)]
        entries.append(
            {
                "dimension": key,
                "role": role,
                "acknowledged": key in differences.acknowledged,
                "values": [[column.values[code] for code in own[:SHOWN_VALUES]] for own in owned],
                "more": [max(len(own) - SHOWN_VALUES, 0) for own in owned],
            }
        )
    return sorted(entries, key=lambda entry: _ROLES.index(entry["role"]))
