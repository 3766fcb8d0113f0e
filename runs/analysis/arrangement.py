"""Where each run goes: its variant, row and column, with the spec's defaults filled in.

By default, dimensions become rows so that unlike runs are not averaged as repetitions.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from runs.analysis import wording
from runs.analysis.builds import sorts_by_value, value_order
from runs.analysis.document import Values
from runs.analysis.spec import DEFAULT_PAIR_BY, SEQUENTIAL_LABEL, Spec
from runs.analysis.table import BUILD, RunTable, State
from runs.dimensions import CASE_FACTS, RESTATES, is_environment, is_inert
from runs.problems import Refusal, did_you_mean
from runs.stats.arrays import Floats, Indices, Mask, combine, varies_within
from runs.stats.samples import Sides

#: Labels that name a build, rather than anything that it was measured under.
BUILD_NAMES = frozenset({"build", "commit", "revision", "sha", "date", "day", "night"})


@dataclass(frozen=True, slots=True)
class Axis:
    """The distinct combinations of some keys, in sort order, and each run's place among them."""

    values: Sequence[Values]
    codes: Indices

    @classmethod
    def of(cls, table: RunTable, keys: Sequence[str]) -> "Axis":
        columns = [table.column(key) for key in keys]
        codes, example = combine(np.zeros(len(table), np.int64), *(c.sorting for c in columns))
        texts = [column[example].texts() for column in columns]
        values = [dict(zip(keys, one, strict=True)) for one in zip(*texts, strict=True)]
        return cls(values if keys else [{}], codes)


@dataclass(frozen=True)
class Arrangement:
    """A place is a row and a column. A side is one variant's runs at one place."""

    spec: Spec
    #: The rows that were added because runs differ in them.
    added_rows: Sequence[str]
    #: With `last`: the keys that differ from build to build by nature.
    per_build: Collection[str]
    #: The runs in the grid, which the axes describe; and the failed and incomplete ones.
    table: RunTable
    spoiled: RunTable
    spoiled_variant: Indices
    #: The baseline is variant 0.
    variants: Axis
    #: The variants, oldest first; empty if they have no order.
    order: Sequence[int]
    rows: Axis
    columns: Axis
    #: By run: its side; and its code for the dimensions that it is paired on, if any.
    side: Indices
    stratum: Indices
    #: By side.
    side_variant: Indices
    side_place: Indices
    #: By place.
    place_row: Indices
    place_column: Indices

    def side_at(self, place: Indices, variant: Indices | int) -> Indices:
        """The sides of those variants at those places; -1 where there is none."""
        width = len(self.variants.values)
        address, wanted = self.side_place * width + self.side_variant, place * width + variant
        found = np.minimum(np.searchsorted(address, wanted), len(address) - 1)
        return np.where(address[found] == wanted, found, -1)

    @cached_property
    def reference(self) -> Indices:
        """By variant: the one that it is against, or -1. One with no good run is passed over."""
        count = len(self.variants.values)
        if self.spec.against == "baseline":
            return np.minimum(np.arange(count) - 1, 0)
        has_runs = np.bincount(self.side_variant, minlength=count) > 0
        reference, previous = np.full(count, -1), -1
        for variant in self.order:
            reference[variant] = previous
            previous = variant if has_runs[variant] else previous
        return reference

    @cached_property
    def reference_side(self) -> Indices:
        """By side: the side that it is against, or -1."""
        reference = self.reference[self.side_variant]
        return np.where(reference >= 0, self.side_at(self.side_place, reference), -1)

    def matched(self, present: Mask) -> tuple[Indices, Indices]:
        """The baseline's side and the variant's for each cell whose sides are both `present`."""
        baseline = self.reference_side
        sides = np.flatnonzero((baseline >= 0) & present & present[baseline])
        return baseline[sides], sides

    def sides_of(self, metric: str) -> Sides:
        values = self.table.values[metric]
        kept = np.isfinite(values)
        n, sd = self.table.samples_of(metric)
        batch = self.table.fields[BUILD if self.spec.last else "batch"].codes
        arrays: tuple[np.ndarray, ...] = (self.side, values, n, sd, batch, self.pair)
        return Sides(len(self.side_place), *(array[kept] for array in arrays))

    @cached_property
    def pair(self) -> Indices:
        """By run: what it is paired on, or else its repetition; -1 if it has neither."""
        if self.spec.last:
            return np.full(len(self.table), -1)
        keys = self.spec.pair_by or [key for key in DEFAULT_PAIR_BY if key not in self.spec.by]
        codes = [np.full(len(self.table), -1), *(self.table.column(key).codes for key in keys)]
        return np.where(np.max(codes, axis=0) >= 0, combine(*codes)[0], -1)

    @cached_property
    def places(self) -> list[tuple[Values, Values]]:
        return [
            (self.rows.values[row], self.columns.values[column])
            for row, column in zip(self.place_row.tolist(), self.place_column.tolist(), strict=True)
        ]

    def place_name(self, place: int) -> str:
        row, column = self.places[place]
        return wording.place_name(row | column)

    def variant_name(self, variant: int) -> str:
        return wording.variant_name(self.variants.values[variant])

    def side_name(self, side: int) -> str:
        place = self.place_name(self.side_place[side])
        return self.variant_name(self.side_variant[side]) + (place and f" at {place}")

    def level(self, key: str) -> tuple[Sequence[str], Indices]:
        """The values of one row or column dimension, and which each place has."""
        axis = Axis.of(self.table, [key])
        of_place = np.zeros(len(self.place_row), np.int64)
        of_place[self.side_place[self.side]] = axis.codes
        return [values[key] for values in axis.values], of_place


def has_variant(table: RunTable, spec: Spec) -> Mask:
    """A run without a compared dimension is left out, unless the baseline is to be such runs."""
    found = np.ones(len(table), dtype=bool)
    for key in spec.by:
        if spec.baseline.get(key) != "":
            found &= table.column(key).codes >= 0
    return found


def arrange(runs: RunTable, spec: Spec, order_in_time: Sequence[str] = ()) -> Arrangement:
    """`runs` all have a variant, and at least one of them is good and has a metric of `spec`."""
    is_good = (runs.state == State.OK) & runs.has_any(spec.metric)
    kept = is_good | (runs.state == State.FAILED) | (runs.state == State.INCOMPLETE)
    runs, is_good = runs[kept], is_good[kept]
    variants = Axis.of(runs, spec.by)
    in_order = _in_order(variants.values, spec, order_in_time)
    if spec.against == "previous":
        good = [variants.values[code] for code in np.unique(variants.codes[is_good]).tolist()]
        spec = replace(spec, baseline=next(one for one in in_order if one in good))
    variants = _baseline_first(variants, is_good, spec)
    places = {tuple(one.values()): place for place, one in enumerate(variants.values)}
    table, variant = runs[is_good], variants.codes[is_good]

    # A repetition is only a number: runs that share it may still differ in anything.
    numbering = DEFAULT_PAIR_BY if "repetition" in spec.pair_by else ()
    paired_on = [key for key in spec.pair_by if key not in numbering]
    stratum = Axis.of(table, paired_on).codes
    per_build = _per_build(table[variant == 0], spec) if spec.last else set()
    row_keys, column_keys, added = _keys(table, spec, variant, stratum, per_build)
    if spec.sequential is None:
        # With other values beside `yes`, the label is somebody's own and means something else.
        is_marked = table.column(SEQUENTIAL_LABEL).present() == ["yes"]
        spec = replace(spec, sequential=is_marked and SEQUENTIAL_LABEL not in spec.by)
    rows, columns = Axis.of(table, row_keys), Axis.of(table, column_keys)
    place, of_place = combine(rows.codes, columns.codes)
    side, of_side = combine(place, variant)
    subtotal = spec.subtotal or (row_keys[0] if len(row_keys) > 1 else None)
    return Arrangement(
        spec=replace(
            spec, baseline=variants.values[0], rows=row_keys, columns=column_keys, subtotal=subtotal
        ),
        added_rows=added,
        per_build=per_build,
        table=table,
        spoiled=runs[~is_good],
        spoiled_variant=variants.codes[~is_good],
        variants=Axis(variants.values, variant),
        order=[places[tuple(one.values())] for one in in_order],
        rows=rows,
        columns=columns,
        side=side,
        stratum=stratum,
        side_variant=variant[of_side],
        side_place=place[of_side],
        place_row=rows.codes[of_place],
        place_column=columns.codes[of_place],
    )


def _in_order(variants: Sequence[Values], spec: Spec, in_time: Sequence[str]) -> list[Values]:
    """Oldest first, or none if they have no order. `variants` are in sort order."""
    if len(spec.by) > 1 or spec.last:
        return []
    values = [one[spec.by[0]] for one in variants]
    if len(values) == 1 or sorts_by_value(spec.by[0], values):
        return [variants[place] for place in value_order(values).tolist()]
    if set(values) <= set(in_time):
        by_value = dict(zip(values, variants, strict=True))
        return [by_value[value] for value in in_time if value in by_value]
    if spec.against == "previous":
        raise Refusal(
            "no-order",
            f"The values of {spec.by[0]}, such as {values[0][:40]}, have no order: they are not "
            "numbers, versions or dates, and not all have runs with start times. Give the runs a "
            "started_at, or compare against the baseline.",
        )
    return []


def _baseline_first(variants: Axis, is_good: Mask, spec: Spec) -> Axis:
    has_runs = np.bincount(variants.codes[is_good], minlength=len(variants.values)) > 0
    fitting = [i for i, one in enumerate(variants.values) if spec.baseline.items() <= one.items()]
    if not fitting:
        wanted = wording.variant_name(spec.baseline)
        remedy = did_you_mean(wanted, [wording.variant_name(one) for one in variants.values[:1000]])
        raise Refusal(
            "unknown-baseline",
            f"The baseline {wanted} has no run with {wording.listing(spec.metric)} that passes "
            f"the filters and is not excluded. {remedy}",
        )
    baseline = next((index for index in fitting if has_runs[index]), fitting[0])
    order = [baseline, *(index for index in range(len(has_runs)) if index != baseline)]
    return Axis([variants.values[index] for index in order], np.argsort(order)[variants.codes])


def _per_build(baseline: RunTable, spec: Spec) -> set[str]:
    """Besides the known names, whatever has one value in a build and a new one in most builds."""
    found = {*BUILD_NAMES, *filter(None, [spec.over])}
    build = combine(baseline.fields[BUILD].codes)[0]
    count = int(build.max(initial=-1)) + 1
    for key in baseline.keys - found:
        if key == "db_version" or not (is_environment(key) or key.startswith("param.")):
            column = baseline.column(key)
            is_new = len(column.present()) > max(count / 2, 2)
            if is_new and not varies_within(build, count, column.codes).any():
                found.add(key)
    return found


def _keys(
    table: RunTable, spec: Spec, variant: Indices, stratum: Indices, per_build: Collection[str]
) -> tuple[tuple[str, ...], tuple[str, ...], list[str]]:
    taken = {key for keys in spec.dimensions().values() for key in keys}

    def if_free(key: str) -> tuple[str, ...]:
        return (key,) if key not in taken and table.has(key) else ()

    columns = if_free("threads") if spec.columns is None else spec.columns
    rows = if_free("workload") if spec.rows is None else spec.rows
    if spec.subtotal and spec.subtotal not in rows:
        rows = (spec.subtotal, *rows)
    added = []
    if spec.rows is None:
        added = default_rows(table, variant, stratum, (*rows, *columns), {*taken, *per_build})
    return (*rows, *added), columns, added


def in_order_of_trial(keys: Iterable[str]) -> list[str]:
    """The keys that can matter, those likeliest to name a real difference first."""

    def rank(key: str) -> int:
        tests = (
            key == "workload",
            key == "threads",
            not (is_environment(key) or key in CASE_FACTS or key.startswith("param.")),
            key == "db",
            key not in RESTATES and not is_environment(key),
            key.startswith("setting."),
            key not in RESTATES and not key.startswith("client."),
            key not in RESTATES,
            True,
        )
        return tests.index(True)

    return sorted((key for key in keys if not is_inert(key)), key=lambda key: (rank(key), key))


def default_rows(
    table: RunTable,
    variant: Indices,
    stratum: Indices,
    fixed: Sequence[str],
    taken: Collection[str],
) -> list[str]:
    """The dimensions to add to the rows and columns that are `fixed`. The baseline is variant 0.

    Runs in different strata are never compared with each other, so they may differ.
    """
    place = combine(np.zeros_like(variant), *(table.column(key).codes for key in fixed))[0]
    kind, example = combine(table.environment, table.case, variant, stratum, place)
    runs = np.bincount(kind).astype(float)
    table = table[example]
    variant, stratum, place = variant[example], stratum[example], place[example]

    added = []
    side, sides = combine(place, variant, stratum)
    for key in in_order_of_trial(table.keys - {*fixed, *taken}):
        column = table.column(key)
        if len(column.values) < 2:
            continue
        if not (pooling := varies_within(side, len(sides), column.captured)).any():
            continue
        pools = np.bincount(variant[sides], pooling) > 0
        split = combine(place, column.codes)[0]
        before, after = _matched_runs(place, variant, runs), _matched_runs(split, variant, runs)
        if _is_worth_splitting(before, after, pools | pools[0]):
            added.append(key)
            place = split
            side, sides = combine(place, variant, stratum)
    return added


def _matched_runs(place: Indices, variant: Indices, runs: Floats) -> Floats:
    """For each variant, the runs in its cells: its own in one line, the baseline's in another."""
    side, example = combine(place, variant)
    own, place, variant = np.bincount(side, runs), place[example], variant[example]
    of_baseline = np.bincount(place, own * (variant == 0))[place] * (variant > 0)
    return np.array(
        [np.bincount(variant, own * (of_baseline > 0)), np.bincount(variant, of_baseline)]
    )


def _is_worth_splitting(before: Floats, after: Floats, pools: Mask) -> bool:
    """A variant shares the values if one side keeps at least half of its runs in matched cells.

    All must, or else one whose cells would pool unlike runs: it must not pay for the others.
    """
    shares = (2 * after >= before).any(axis=0)
    return bool(shares.all() or (shares & pools & before.any(axis=0)).any())
