"""Where a series changed its level, and what else changed there."""

from collections.abc import Mapping, Sequence

import numpy as np

from runs.analysis import wording
from runs.history.document import ChangePoint, DimensionChange
from runs.metrics import Metric
from runs.stats.arrays import Floats, Indices, figures
from runs.stats.changepoints import Step, steps
from runs.stats.samples import Sides
from runs.stats.verdict import adjusted

ALPHA = 0.05
#: A few values of a dimension are too short a series to segment, so neighbours are tested.
SHORT_SERIES = 12
#: Noise can misplace a step by this many points.
NEARBY = 2


def steps_between_neighbours(sides: Sides, series: Indices, margin: float) -> dict[int, Step]:
    """By point, in short series: where it differs from the one before, as a comparison would say.

    A point that is a single batch proves nothing here, since there is no warning to go with it.
    """
    is_short = np.bincount(series)[series] < SHORT_SERIES
    later = np.flatnonzero((series[1:] == series[:-1]) & is_short[1:]) + 1
    contrast = sides.contrast(later - 1, later, is_paired=False, use_batches=True)
    estimate = contrast.estimate
    q = adjusted(np.where(contrast.one_batch, np.nan, estimate.p))
    before, after = estimate.baseline.mean, estimate.variant.mean
    found = np.flatnonzero((q < ALPHA) & ~(np.abs(estimate.ratio - 1) <= margin))
    return {int(later[i]): Step(int(later[i]), float(before[i]), float(after[i])) for i in found}


def steps_in(means: Floats, start: int, tested: Mapping[int, Step], margin: float) -> list[Step]:
    """Those of the series whose first point is `start`, counted from there."""
    found = {step.index: step for step in steps(means, margin)}
    for index in range(min(len(means), SHORT_SERIES)):
        if (step := tested.get(start + index)) and index not in found:
            found[index] = Step(index, step.before, step.after)
    return [found[index] for index in sorted(found)]


def change_point(
    step: Step, ats: Sequence[str], dimensions: Mapping[int, Mapping[str, str]], metric: Metric
) -> ChangePoint:
    """`dimensions` has those of the points around the step."""

    def changes_at(index: int) -> list[DimensionChange]:
        before, after = dimensions.get(index - 1, {}), dimensions.get(index, {})
        return [
            {"dimension": key, "before": before[key], "after": value, "at": ats[index]}
            for key, value in after.items()
            if before.get(key, value) != value
        ]

    changed = changes_at(step.index)
    seen = {change["dimension"] for change in changed}
    around = range(step.index - NEARBY, step.index + NEARBY + 1)
    nearby = [one for index in around for one in changes_at(index) if one["dimension"] not in seen]
    ratio = None
    if step.before > 0 and step.after >= 0:
        ratio = figures(np.array([step.after / step.before]))[0]
    has_risen = step.after > step.before

    size = f" ({wording.change(ratio)})" if ratio is not None else ""
    sentences = [
        f"{metric.name} {'rose' if has_risen else 'fell'} from {wording.number(step.before)} to "
        f"{wording.number(step.after)}{size} at {ats[step.index]}."
    ]
    for lead, found in (("Changed there", changed), ("Changed nearby", nearby)):
        named = [f"{one['dimension']} ({one['before']} to {one['after']})" for one in found]
        sentences += [f"{lead}: {wording.listing(named)}."] if named else []
    if not changed and not nearby:
        sentences.append("No recorded dimension changed there.")
    return {
        "index": step.index,
        "at": ats[step.index],
        "before": step.before,
        "after": step.after,
        "ratio": ratio,
        "verdict": "better" if has_risen == (metric.direction == "higher") else "worse",
        "changed": changed,
        "nearby": nearby,
        "finding": " ".join(sentences),
    }
