"""Which of a run's many dimensions and metrics a table shows, and in what order."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from runs import metrics
from runs.analysis.default_rows import in_order_of_trial
from runs.catalog import Facet
from runs.dimensions import RESTATES, is_inert

_FIRST = ("status", "excluded", "workload", "threads", "experiment", "pti", "host", "db", "kernel")
_USUAL_METRICS = ("nopm", "qps", "tps", "eps", "tpm", "latency_avg_ms", "latency_p95_ms")
_MOST_DIMENSIONS, _MOST_METRICS = 5, 3


def varies(facet: Facet) -> bool:
    return len(facet.values) + bool(facet.missing) > 1


def in_reading_order(keys: Iterable[str]) -> list[str]:
    """Those that people ask about first, and the inert ones last."""
    given = set(keys)
    first = [key for key in _FIRST if key in given]
    return list(dict.fromkeys([*first, *in_order_of_trial(given), *sorted(given)]))


def usual_dimensions(runs: Sequence[Mapping[str, str]]) -> list[str]:
    """Workload and concurrency, then what tells these runs apart, then what they all share."""
    keys = [key for key in in_reading_order(set().union(*runs)) if not is_inert(key)]

    def rank(key: str) -> int:
        values = {run.get(key) for run in runs}
        tests = (
            key in ("workload", "threads"),
            len(values - {None}) > 1 and key not in RESTATES,
            key in _FIRST,
            len(values) > 1 and key not in RESTATES,
            "." not in key and not key.startswith("tool"),
            True,
        )
        return tests.index(True)

    ranks = {key: rank(key) for key in keys}
    best = sorted(keys, key=ranks.__getitem__)[:_MOST_DIMENSIONS]
    return [key for key in keys if key in best and ranks[key] < 5]


def usual_metrics(runs: Iterable[Collection[str]], most: int = _MOST_METRICS) -> list[str]:
    """Each run's headline metric first, so that no row is left without a figure."""
    layouts = Counter(tuple(names) for names in runs)
    present = set().union(*layouts)
    headlines = {metrics.headline(names) for names, _ in layouts.most_common(most)}
    # For a database, sysbench's events are its transactions.
    usual = [name for name in _USUAL_METRICS if name != "eps" or "tps" not in present]
    ordered = dict.fromkeys(name for name in (*usual, *sorted(present)) if name in present)
    if "tps" in present and "eps" in ordered and "eps" not in headlines:
        del ordered["eps"]
    return sorted(ordered, key=lambda name: name not in headlines)[:most]
