"""What a comparison is asked to do. `runs.compare.spec` reads it from a request."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal
from urllib.parse import urlencode

from runs.analysis.document import Against, SpecDocument, TestName
from runs.stats.auto import Auto
from runs.stats.estimate import StatisticalTest
from runs.stats.paired import Paired
from runs.stats.welch import Welch

TESTS: Mapping[str, type[StatisticalTest]] = {test.name: test for test in (Welch, Paired, Auto)}
DEFAULT_PAIR_BY = ("experiment", "repetition")
#: Runs that were repeated until decided have this label, with the value `yes`.
SEQUENTIAL_LABEL = "sequential"
#: Looking at such runs several times gives about so many times the false alarms.
SEQUENTIAL_PENALTY = 3


@dataclass(frozen=True, slots=True)
class Spec:
    by: tuple[str, ...]
    #: May name only some of `by`; the rest take their first value.
    baseline: Mapping[str, str] = field(default_factory=dict)
    metric: tuple[str, ...] = ()
    #: None asks for the default; an empty tuple asks for none.
    rows: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None
    filter: tuple[str, ...] = ()
    alpha: float = 0.05
    margin: float = 0.02
    test: TestName = "welch"
    #: Empty unless the test takes it.
    pair_by: tuple[str, ...] = ()
    sample: Literal["auto", "run"] = "auto"
    #: A dimension whose values group the rows.
    subtotal: str | None = None
    #: Measure each run by its intervals after this many seconds, not by the tool's summary.
    warmup_s: float | None = None
    #: A rate of system calls at which to predict overhead from a microbenchmark.
    syscalls_per_s: float | None = None
    #: The noise of one run as a share of its value, for cells whose own runs cannot show it.
    noise: float | None = None
    #: Allow for runs that were repeated until decided. None leaves it to the runs' label.
    sequential: bool | None = None
    #: The baseline is its variant's last so many builds, in the order of `over`.
    last: int | None = None
    #: None orders builds by when they started.
    over: str | None = None
    #: With `previous`, the baseline is the first of the ordered variants, whichever was named.
    against: Against = "baseline"

    @property
    def penalty(self) -> int:
        """What `p` is multiplied by."""
        return SEQUENTIAL_PENALTY if self.sequential else 1

    @property
    def strict_alpha(self) -> float:
        """For intervals, equivalence and power, so that they agree with `p`."""
        return self.alpha / self.penalty

    def as_json(self) -> SpecDocument:
        return {
            "by": list(self.by),
            "baseline": dict(self.baseline) or None,
            "metric": self.metric[0] if len(self.metric) == 1 else list(self.metric) or None,
            "rows": None if self.rows is None else list(self.rows),
            "columns": None if self.columns is None else list(self.columns),
            "filter": list(self.filter),
            "alpha": self.alpha,
            "margin": self.margin,
            "test": self.test,
            "pair_by": list(self.pair_by),
            "sample": self.sample,
            "subtotal": self.subtotal,
            "warmup_s": self.warmup_s,
            "syscalls_per_s": self.syscalls_per_s,
            "noise": self.noise,
            "sequential": self.sequential,
            "last": self.last,
            "over": self.over,
            "against": self.against,
        }

    def as_query(self) -> str:
        """The query string, without its `?` and without what is at its default."""
        defaults = Spec(by=())
        pairs: list[tuple[str, Any]] = []
        for name in FIELDS:
            value = getattr(self, name)
            if value == getattr(defaults, name):
                continue
            if name == "baseline":
                value = tuple(f"{key}={level}" for key, level in value.items())
            if isinstance(value, bool):
                value = str(value).lower()
            items = (value or ("",)) if isinstance(value, tuple) else (value,)
            pairs += [(name, item) for item in items]
        return urlencode(pairs)

    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """The keys that the spec names, by the field that names them."""
        return {
            "by": self.by,
            "rows": self.rows or (),
            "columns": self.columns or (),
            "pair_by": self.pair_by,
            "subtotal": (self.subtotal,) if self.subtotal else (),
        }


FIELDS = tuple(entry.name for entry in fields(Spec))
