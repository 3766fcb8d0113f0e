"""What a run takes in memory from when it is read until it is stored."""

import sys
from collections.abc import Iterable, Iterator

from runs.memory import Budget
from runs.readers.parsed import ParsedRun

PER_ROW = 1400
PER_DIMENSION = 70
PER_METRIC = 80
_PER_LOG_RUN = 4000
#: A figure of a series, and that of the stored run if the upload turns out to be a duplicate.
_PER_FIGURE = 64
#: Runs that differ in a dimension are stored in different buckets.
_PER_BUCKET, _PER_BUCKET_DIMENSION = 1600, 150
_FIELDS = ("experiment", "batch", "repetition")


def counted(runs: Iterable[ParsedRun], memory: Budget) -> Iterator[ParsedRun]:
    """The same runs, each taken from the budget before the next is made."""
    buckets: set[int] = set()
    for run in runs:
        dimensions = len(run.facts) + len(run.labels)
        text = sys.getsizeof(run.identity)
        size = text + PER_DIMENSION * dimensions + PER_METRIC * (len(run.metrics) + len(run.sd))
        size += PER_ROW + text if run.from_table else _PER_LOG_RUN + _details_size(run)
        labels = [value for key, value in run.labels.items() if key not in _FIELDS]
        bucket = hash((*labels, *run.facts.values(), *run.metrics))
        if bucket not in buckets:
            buckets.add(bucket)
            size += _PER_BUCKET + _PER_BUCKET_DIMENSION * dimensions + 4 * sum(map(len, labels))
        memory.take(size)
        yield run


def _details_size(run: ParsedRun) -> int:
    figures = len(run.series.seconds) * (len(run.series.columns) + 1) if run.series else 0
    figures += 4 * len(run.details.get("histogram", ())) + 30 * len(
        run.details.get("procedures", ())
    )
    return _PER_FIGURE * (figures + 20 * len(run.warnings))
