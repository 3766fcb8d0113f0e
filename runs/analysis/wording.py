"""The one place that writes numbers and names for people. Everything here returns plain text."""

import math
from collections.abc import Iterable, Mapping, Sequence

from runs.analysis.names import dimension_title
from runs.dimensions import EARLIER, NEWEST, RECENCY

NO_FIGURE = "–"
NO_VALUE = "(none)"
EARLIER_BUILDS = "the builds before"
_BY_RECENCY = {(RECENCY, EARLIER): EARLIER_BUILDS, (RECENCY, NEWEST): "this build"}

#: A symbol repeats the colour. Only proven changes get a filled one.
SYMBOLS = {"better": "▲", "worse": "▼", "equivalent": "=", "inconclusive": "?", "untested": "·"}
VERDICTS = {
    "better": "better than the baseline, beyond the noise",
    "worse": "worse than the baseline, beyond the noise",
    "equivalent": "shown to be within the margin (by one-sided tests; the interval is a bit wider)",
    "inconclusive": "cannot tell: neither a change nor its absence is shown",
    "untested": "measured, but with no spread to test it against",
}
REASONS = {
    "single-run": "A side has fewer than two samples, so there is no test and no interval.",
    "no-spread": "The samples do not vary, so there is no noise to test against.",
    "no-pairs": "No run has a partner on the other side, so the paired test cannot be made.",
    "zero-baseline": "The baseline's mean is zero, so there is no ratio.",
    "negative": "A mean is negative, so a ratio would mislead.",
    "zero-mean": "The variant has a mean of zero, which has no reciprocal and no logarithm.",
    "unbounded": "The baseline is too noisy to tell from zero, so the interval has no bounds.",
    "out-of-range": "The ratio is too large to represent.",
    "no-cells": "No cell has a ratio.",
    "no-repetitions": "An interval needs two repetitions that each cover every cell on both sides.",
    "not-positive": "A sample of zero or less has no logarithm, so only Welch's test applies.",
    "shared-luck": "The cells share the luck of one boot or build, so their mean has no interval.",
    "short-history": "There are fewer than six builds to learn this cell's noise from.",
}
PROVISIONAL_NOTE = "one measurement cannot tell a change from a bad night"
QUIETEN = "Quieten the machine or run for longer"
INTERVAL_NOTE = (
    "Intervals are not adjusted for the number of cells, but verdicts are, "
    "so an inconclusive cell's interval can exclude no change."
)


def number(value: float | None) -> str:
    """A measurement, to about four figures: 21,618 or 709.9 or 0.07."""
    if value is None:
        return NO_FIGURE
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.4g}"
    decimals = max(0, 3 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}" if abs(value) >= 1 else f"{value:.4g}"


def ratio(value: float | None) -> str:
    if value is None:
        return NO_FIGURE
    return f"{value:.3f}" if 0.01 <= value < 100 else number(value)


def percent(share: float | None) -> str:
    """0.017 as 1.7%. What is small but not nothing keeps two figures."""
    if share is None:
        return NO_FIGURE
    size = abs(share)
    if size >= 1e6:
        return f"{share:.3g}×"
    if 0.999 < size < 1:  # A fall of 100% would say that nothing is left.
        share = math.copysign(0.999, share)
    if 0 < size < 0.00995:
        return f"{share * 100:.2f}%" if size >= 5e-5 else "0.00%"
    return f"{share * 100:,.{1 if size < 10 else 0}f}%"


def change(value: float | None) -> str:
    """A ratio as its change: 0.914 is -8.6%."""
    if value is None:
        return NO_FIGURE
    if abs(value - 1) < 0.0005:
        return "0.0%"
    if 0 < value < 0.001:
        return "-99.9%"
    return f"{value - 1:+.1%}" if value < 11 else f"+{percent(value - 1)}"


def higher_or_lower(value: float) -> str:
    """A ratio as `1.7% lower`."""
    return f"{percent(abs(value - 1))} {'lower' if value < 1 else 'higher'}"


def interval(low: float | None, high: float | None, *, as_change: bool = True) -> str:
    """The interval of a ratio, or "" where there is none."""
    if low is None or high is None:
        return ""
    write = change if as_change else ratio
    return f"{write(low)} to {write(high)}"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):.10g}%"


def probability(value: float | None) -> str:
    if value is None:
        return NO_FIGURE
    return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}" if value > 1e-300 else "<1e-300"


def how_to_test(*, is_auto: bool, has_last: bool) -> str:
    """What would make untested cells testable."""
    if has_last:
        return "To test this, measure at least six builds of the baseline, or state the noise."
    start = "To test this, run each variant at least three times in alternation"
    if is_auto:
        return f"{start}, state the noise of one run, or gather six other builds of history."
    return (
        f"{start}. Or set 'test' to auto, which tests one run against six other builds of history "
        "or a stated 'noise'."
    )


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 5) -> str:
    """`a, b and c`; a long list ends in `and 4 more`."""
    shown = list(items)
    if len(shown) > most:
        shown = [*shown[: most - 1], f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def variant_name(values: Mapping[str, str], keys: Sequence[str] | None = None) -> str:
    """`pti=on, malloc=glibc`, in the order of `keys`."""
    pairs = ((key, values[key]) for key in keys or values)
    return ", ".join(_BY_RECENCY.get(one) or f"{one[0]}={one[1] or NO_VALUE}" for one in pairs)


def last_builds(amount: int, baseline: str) -> str:
    """`the last 10 builds of branch=main`."""
    whose = "before it" if baseline == EARLIER_BUILDS else f"of {baseline}"
    return f"the last {count(amount, 'build').removeprefix('1 ')} {whose}"


def place_name(values: Mapping[str, str], keys: Sequence[str] | None = None) -> str:
    """A row, a column or both: `update-inlist, db=mariadb, 2 threads`."""
    return ", ".join([_level(key, values[key]) for key in keys or values if key in values])


def _level(key: str, value: str) -> str:
    if key == "workload" and value:
        return value
    if key == "threads" and value:
        return f"{value} thread{'' if value == '1' else 's'}"
    return f"{key}={value or NO_VALUE}"


def metric_name(metric: Mapping[str, object]) -> str:
    """`qps (queries/s, higher is better)`, from an entry of the document's `metrics`."""
    unit = f"{metric['unit']}, " if metric["unit"] else ""
    return f"{metric['name']} ({unit}{metric['direction']} is better)"


def title_of(title: str, by: Sequence[str]) -> str:
    return title or f"Comparison by {listing(map(dimension_title, by))}"


def value_lists(values: Sequence[Sequence[str]], more: Sequence[int]) -> list[str]:
    """For each variant, the values that a dimension takes there and how many are not listed."""
    return [
        (", ".join(value or NO_VALUE for value in shown) or NO_VALUE)
        + (f" and {hidden:,} more" if hidden else "")
        for shown, hidden in zip(values, more, strict=True)
    ]
