"""What else differs between the runs that a comparison sets side by side, or averages."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from runs.analysis.arrangement import Arrangement, in_order_of_trial
from runs.analysis.document import EnvironmentEntry
from runs.analysis.settings import SettingsSource, intended, sample_settings
from runs.analysis.table import BUILD, Coded, RunTable
from runs.dimensions import RECENCY, RESTATES
from runs.stats.arrays import Indices, Mask, combine, common_keys, varies_within

SHOWN_VALUES = 6
_ROLES = ("compared", "differs", "mixed", "varies", "same")


@dataclass(frozen=True, slots=True)
class Differences:
    """Masks have one entry a side, and each is true somewhere."""

    #: By key: the sides that differ from their baseline in it, and the sides that pool it.
    confounded: Mapping[str, Mask]
    mixed: Mapping[str, Mask]
    #: By key: the sides that were made to differ in it, which are not `confounded` by it.
    varied: Mapping[str, Mask]
    #: Keys in which pairs differ from each other, while the two runs of a pair agree.
    across_pairs: list[str]
    several_experiments: Mask
    #: Cells whose runs come from several engines or releases of the tool.
    across_engines: Mask
    acknowledged: Collection[str]
    #: One run for each distinct set of dimensions on each side, and that run's variant.
    kinds: RunTable
    kind_variant: Indices
    #: The same for a few runs a side, with the settings that vary and are no dimensions.
    settings: RunTable
    settings_variant: Indices

    def column(self, key: str) -> tuple[Coded, Indices]:
        """A dimension's or a setting's values in some runs, and those runs' variants."""
        if key in self.settings.keys:
            return self.settings.column(key), self.settings_variant
        return self.kinds.column(key), self.kind_variant

    def values_of(self, key: str, variant: int) -> list[str]:
        column, variants = self.column(key)
        return column[variants == variant].present()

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


def find_differences(
    layout: Arrangement, acknowledged: Collection[str], source: SettingsSource | None = None
) -> Differences:
    table, count = layout.table, len(layout.side_place)
    examples = combine(layout.side, layout.stratum, table.environment, table.case)[1]
    kinds = table[examples]
    sampled, settings = sample_settings(layout, source)
    differing, mixed, across_pairs = {}, {}, []
    for runs, described in ((examples, kinds), (sampled, settings)):
        if not described.keys:
            continue
        strata = _Strata(layout, runs)
        for key in in_order_of_trial(described.keys):
            if len(described.column(key).values) < 2 or key in layout.per_build:
                continue
            known = _known(described, key)
            if layout.spec.last and _changed_earlier(layout, described, runs, key):
                continue
            differing[key], mixed[key] = strata.differing(known), strata.mixed(known)
            if layout.stratum.any() and not mixed[key].any() and key not in layout.spec.pair_by:
                pooled = varies_within(layout.side[runs], count, known).any()
                across_pairs += [key] if pooled else []

    engines = [
        masks[k] for masks in (differing, mixed) for k in ("db", "tool_version") if k in masks
    ]
    group, example = combine(layout.side, layout.stratum)
    experiments = varies_within(group, len(example), table.fields["experiment"].codes)
    experiments &= not layout.spec.last  # Each build may well be an experiment of its own.
    found = Differences(
        confounded=_without_restatements(differing, layout.spec.by),
        mixed=_without_restatements(mixed, ()),
        varied={},
        across_pairs=across_pairs,
        several_experiments=np.bincount(layout.side[example], experiments, count) > 0,
        across_engines=_union(engines, count),
        acknowledged=acknowledged,
        kinds=kinds,
        kind_variant=layout.variants.codes[examples],
        settings=settings,
        settings_variant=layout.variants.codes[sampled],
    )
    varied = intended(layout, found.unexpected(found.confounded), found.mixed, found.values_of)
    rest = {
        key: sides & ~varied[key] if key in varied else sides
        for key, sides in found.confounded.items()
    }
    return replace(found, varied=varied, confounded={k: v for k, v in rest.items() if v.any()})


def _changed_earlier(layout: Arrangement, described: RunTable, runs: Indices, key: str) -> bool:
    """Whether it changed only between baseline builds before the last two. Its level had no step
    there, or the builds before that would have been left out."""
    if key in layout.table.keys:
        described, runs = layout.table, np.arange(len(layout.table))
    code, side = _known(described, key), layout.side[runs]
    build, count = layout.table.fields[BUILD].codes[runs], len(layout.side_place)
    newest = np.zeros(count, np.int64)
    np.maximum.at(newest, side, build)
    is_recent = (layout.side_variant[side] > 0) | (build >= newest[side] - 1)
    point, example = combine(side, build)
    return not (
        varies_within(layout.side_place[side][is_recent], count, code[is_recent]).any()
        or varies_within(point, len(example), code).any()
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
    """Every dimension across the variants, and every setting that varies; differences first."""
    entries: list[EnvironmentEntry] = []
    count = len(layout.variants.values)
    for key in sorted({*differences.kinds.keys, *differences.settings.keys, *layout.spec.by}):
        column, variant = differences.column(key)
        distinct = combine(variant, column.codes)[1]
        distinct = distinct[column.codes[distinct] >= 0]
        if not len(distinct) or (key == RECENCY and layout.spec.last):
            continue
        codes = column.codes[distinct].tolist()
        ends = np.cumsum(np.bincount(variant[distinct], minlength=count)).tolist()
        owned = [codes[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        tests = (
            key in layout.spec.by,
            key in differences.confounded or key in differences.varied,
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
