"""What every reader takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from runs.limits import Limits
from runs.memory import Budget
from runs.metrics import Direction
from runs.problems import Notice

Status = Literal["ok", "incomplete", "failed"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What the sender said about how to read an upload."""

    #: Columns declared as metrics, by this upload or earlier by the project.
    metrics: Mapping[str, Direction] = field(default_factory=dict)
    #: Turns the paths inside an archive into labels: `{kernel}/{workload}.t{threads}.log`.
    #: Several patterns are one to a line.
    pattern: str = ""
    #: Whether tables inside an archive are read.
    tables: bool = False
    #: Answers to what a table leaves open, by the names in `runs.readers.tables.OPTIONS`.
    table: Mapping[str, Sequence[str]] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    #: The memory that whatever came with the file has taken already.
    memory_taken: int = 0
    #: How many folders of each path come before the pattern, `any`, or empty to work it out.
    pattern_depth: str = ""
    #: The names of files in an archive that hold labels for their neighbours.
    labels_from: Sequence[str] = ()
    #: Each copy of the options starts with a budget of its own.
    memory: Budget = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "memory", Budget(self.limits, self.memory_taken))


@dataclass(frozen=True, slots=True)
class Series:
    """Interval reports. Each column is as long as `seconds` and is named like a metric."""

    #: The end of each interval, counted from the start of the run.
    seconds: Sequence[float]
    columns: Mapping[str, Sequence[float | None]]


class RowLabels(dict[str, str]):
    """The labels of a table's row, with what `split_fields` gives for them, which rows share."""

    __slots__ = ("case", "fields")
    case: Mapping[str, str]
    fields: tuple[str, ...]


def split_fields(labels: Mapping[str, str]) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """The labels without `experiment`, `batch` and `repetition`; and those three."""
    if isinstance(labels, RowLabels):
        return labels.case, labels.fields
    rest = dict(labels)
    return rest, (rest.pop("experiment", ""), rest.pop("batch", ""), rest.pop("repetition", ""))


@dataclass(slots=True)
class ParsedRun:
    """Never changed once it is made. It is not frozen, since that makes it far slower to make."""

    status: Status
    #: What tells this execution from others, with its occurrence number in its file: for a log,
    #: its own normalised text; for a table, the row's cells. It is hashed and stored, so the same
    #: input must give the same identity in every release.
    identity: str
    metrics: Mapping[str, float]
    #: Dimensions that the tool's output or a pasted command line state.
    facts: Mapping[str, str] = field(default_factory=dict)
    #: Dimensions that a person wrote, in a table's cells or a file's path. `experiment`, `batch`
    #: and `repetition` travel here too.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: A table's rows are told apart by the labels sent with them too; a log's runs are not.
    from_table: bool = False
    started_at: datetime | None = None
    #: A summary row stands for `n` runs, with these standard deviations by metric.
    n: int = 1
    sd: Mapping[str, float] = field(default_factory=dict)
    series: Series | None = None
    #: JSON for the run's page: `histogram` is [[milliseconds, count], ...], `procedures` is
    #: {name: {"calls", "avg_ms", "p95_ms", ...}} and `queries` is {number: mean seconds}.
    details: Mapping[str, Any] = field(default_factory=dict)
    #: The tool's own words for why the run failed.
    error: str = ""
    warnings: Sequence[Notice] = ()
    #: A result that several shapes of output can carry. Runs of different `shape` (stdout, log,
    #: job, ...) with the same `result_key` are one execution.
    result_key: str = ""
    shape: str = ""
    #: `is_open` marks a log's last run when more of its output may yet be appended. `file_text`,
    #: on every run of a log, is the whole normalised file: a grown file starts with its old self.
    is_open: bool = False
    file_text: str = ""
    #: The path inside an archive, the run's place among that file's runs (from 0), and its first
    #: and last line there (from 1).
    path: str = ""
    index_in_file: int = 0
    lines: tuple[int, int] | None = None

    @property
    def result_keys(self) -> list[str]:
        """`result_key`, and a finished job's id, for shapes that disagree on the job's result."""
        job_id = self.metrics and self.details.get("job_id")
        return [key for key in (self.result_key, job_id and f"result of job {job_id}") if key]


@dataclass(frozen=True, slots=True)
class FileReport:
    """What became of one file of an archive."""

    path: str
    outcome: Literal["read", "no-runs", "skipped", "refused"]
    format: str = ""
    run_count: int = 0
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Column:
    """How one column of a table was understood."""

    header: str
    role: str
    name: str
    examples: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Reading:
    #: `sysbench`, `pgbench`, `hammerdb`, `table` or `archive`.
    format: str
    runs: Sequence[ParsedRun]
    warnings: Sequence[Notice] = ()
    files: Sequence[FileReport] = ()
    columns: Sequence[Column] = ()
    #: Metrics that are not built in and that the project should remember.
    declared: Mapping[str, Direction] = field(default_factory=dict)
    #: The estimate of the bytes that reading and storing it need.
    memory: int = field(default=0, compare=False)
