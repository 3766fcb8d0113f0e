"""What may explain a result: the setting varied, costs per operation, and system calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import Arrangement
from runs.analysis.cost_names import cost_name
from runs.analysis.costs import ranked_costs
from runs.analysis.differences import Differences
from runs.analysis.document import Cost, Explanation, Prediction, SyscallCost, Why
from runs.analysis.results import Result
from runs.dimensions import as_number
from runs.metrics import OPERATION_RATES, Metric, headline
from runs.stats.arrays import figures, pool, varies_within

CALLS_PER_EVENT = "param.syscalls_per_event"
#: Counted by perf. The read and write calls of /proc/PID/io would miss those on sockets.
CALL_COSTS = ("db_syscalls_per_op",)
MOST_PREDICTIONS = 50


def why_of(results: Sequence[Result], metrics: Sequence[Metric], differences: Differences) -> Why:
    costs = ranked_costs(results[0], metrics)
    events = [result for result in results if result.metric.name == "eps"]
    return {
        "costs": costs,
        "explanations": list(_explanations(results[0].layout, costs, differences)),
        "syscalls": _syscalls(events[0]) if events else [],
    }


def _explanations(
    layout: Arrangement, costs: Sequence[Cost], differences: Differences
) -> Iterator[Explanation]:
    leading = {tuple(c["variant"].values()): c for c in reversed(costs) if c["moved_with_result"]}
    varied = defaultdict(list)
    for key, sides in differences.varied.items():
        for index in np.unique(layout.side_variant[sides]).tolist():
            varied[index].append(key)
    for index, variant in enumerate(layout.variants.values):
        keys, cost = varied[index], leading.get(tuple(variant.values()))
        sentences = []
        if keys:
            changes = (
                _change_of(key, (layout.reference[index], index), differences) for key in keys
            )
            sentences.append(f"What differs: {wording.listing(changes)}.")
        if cost:
            sentences.append(_goes_with(cost))
        if sentences:
            yield {
                "variant": variant,
                "varied": keys,
                "cost": cost["metric"] if cost else None,
                "finding": " ".join(sentences),
            }


def _change_of(key: str, variants: Sequence[int], differences: Differences) -> str:
    before, after = (wording.listing(differences.values_of(key, one), 3) for one in variants)
    return f"{key.removeprefix('setting.')} ({before} → {after})"


def _goes_with(cost: Cost) -> str:
    before, after = cost["supporting_baseline_mean"] or 0, cost["supporting_mean"] or 0
    changed, supporting = cost["changed_count"], cost["supporting_count"]
    where = f" in {supporting:,} of the {changed:,} cells that changed" if changed > 1 else ""
    unit = cost["unit"].replace("/", " per ")
    return (
        f"The change goes with {cost_name(cost['metric'])}, "
        f"which {'rose' if after > before else 'fell'} "
        f"from {wording.number(before)} to {wording.number(after)} {unit}{where}."
    )


def _syscalls(events: Result) -> list[SyscallCost]:
    layout = events.layout
    if CALLS_PER_EVENT not in layout.table.keys:
        return []
    calls, threads = _side_numbers(layout, CALLS_PER_EVENT, 0), _side_numbers(layout, "threads", 1)
    rates = _rates(layout)
    entries: list[SyscallCost] = []
    for cell, (baseline, side) in enumerate(zip(events.baseline_side, events.side, strict=True)):
        alike = calls[side] == calls[baseline] > 0 and threads[side] == threads[baseline] > 0
        if not (alike and events.ratio[cell] > 0):
            continue
        # Each thread makes its calls one after another, so this is the baseline's time per call.
        with np.errstate(all="ignore"):
            call_ns = 1e9 * threads[side] / events.test.baseline.mean[cell] / calls[side]
            ratios = np.array([events.ratio[cell], *(end[cell] for end in events.interval[::-1])])
            added, low, high = figures(np.where(ratios > 0, call_ns * (1 / ratios - 1), np.nan))
        if added is None:
            continue
        row, column = layout.places[events.place[cell]]
        entry: SyscallCost = {
            "row": row,
            "column": column,
            "variant": layout.variants.values[events.variant[cell]],
            "added_ns": added,
            "ci_low": low,
            "ci_high": high,
            "predictions": [
                {**rate, "overhead": figures(np.array([added / 1e9 * rate["syscalls_per_s"]]))[0]}
                for rate in rates
            ],
            "finding": "",
        }
        entries.append({**entry, "finding": _syscall_finding(entry)})
    return entries


def _side_numbers(layout: Arrangement, key: str, missing: float) -> np.ndarray:
    """Each side's value of a dimension; 0 where it has several, or is no number."""
    column, count = layout.table.column(key), len(layout.side_place)
    numbers = np.array([*(as_number(key, value) or 0 for value in column.values), missing], float)
    of_side = np.zeros(count)
    of_side[layout.side] = numbers[column.codes]
    return np.where(varies_within(layout.side, count, column.codes + 1), 0, of_side)


def _rates(layout: Arrangement) -> list[Prediction]:
    """The rate given, then the baseline's own rates of system calls, highest first."""
    rates: list[Prediction] = []
    if (given := layout.spec.syscalls_per_s) is not None:
        rates.append(
            {"syscalls_per_s": given, "source": "given", "row": {}, "column": {}, "overhead": None}
        )
    values = layout.table.values
    operations = headline({name for name in values if name in OPERATION_RATES})
    if not operations or not all(name in values for name in CALL_COSTS):
        return rates
    with np.errstate(all="ignore"):
        rate = np.sum([values[name] for name in CALL_COSTS], axis=0) * values[operations]
    known = np.isfinite(rate) & (layout.variants.codes == 0)
    means = pool(layout.side_place[layout.side[known]], len(layout.places), rate[known]).mean
    for place in np.argsort(-means)[: min(MOST_PREDICTIONS, np.isfinite(means).sum())].tolist():
        row, column = layout.places[place]
        rates.append(
            {
                "syscalls_per_s": float(means[place]),
                "source": "measured",
                "row": row,
                "column": column,
                "overhead": None,
            }
        )
    return rates


def _syscall_finding(cost: SyscallCost) -> str:
    added = cost["added_ns"]
    text = (
        f"{wording.variant_name(cost['variant'])} measured {wording.number(abs(added))} ns "
        f"{'more' if added >= 0 else 'less'} per system call"
    )
    if cost["predictions"] and (overhead := cost["predictions"][0]["overhead"]) is not None:
        first = cost["predictions"][0]
        text += (
            f", which is {wording.percent(abs(overhead))} of one core at "
            f"{wording.number(first['syscalls_per_s'])} calls a second"
        )
        if first["source"] == "measured":
            text += f" (measured at {wording.place_name(first['row'] | first['column'])})"
    return text + "."
