"""The stored value of a comparison. Page, API, exports and notebook all show this one document.

A figure that cannot be computed is None, never NaN. A place in the grid is a `Values`; read its
keys in the order that `spec` gives, since a JSON column may not keep theirs.
"""

from typing import Any, Literal, NotRequired, TypedDict

#: Raised whenever the same runs would give other figures.
METHOD_VERSION = 2

#: Dimension to value. The value is "" where the runs have none.
Values = dict[str, str]
TestName = Literal["welch", "paired", "auto"]
Verdict = Literal["better", "worse", "equivalent", "inconclusive", "untested"]
#: Why figures are None; `runs.analysis.wording.REASONS` has a sentence for each.
Reason = Literal[
    "single-run", "no-spread", "no-pairs", "zero-baseline", "negative", "zero-mean", "unbounded",
    "out-of-range", "no-cells", "no-repetitions", "not-positive", "short-history", "shared-luck",
]  # fmt: skip
#: The warnings that concern one cell.
Flag = Literal["confounded", "mixed", "one-batch", "noisy", "outlier", "unstable", "provisional"]
NoiseSource = Literal["runs", "history", "stated"]
Against = Literal["baseline", "previous"]
#: A cliff is a lasting step for the worse, and a jump one for the better. A spike does not last.
Shape = Literal["cliff", "jump", "spike", "gradual-decline", "gradual-rise", "flat", "uneven"]


class SpecDocument(TypedDict):
    """What was asked. In a finished comparison every default is filled in."""

    by: list[str]
    baseline: Values | None
    #: A name, or a list where there are several.
    metric: str | list[str] | None
    rows: list[str] | None
    columns: list[str] | None
    filter: list[str]
    alpha: float
    margin: float
    test: TestName
    pair_by: list[str]
    sample: Literal["auto", "run"]
    subtotal: str | None
    warmup_s: float | None
    syscalls_per_s: float | None
    noise: float | None
    sequential: bool | None
    last: int | None
    over: str | None
    against: Against


class MetricEntry(TypedDict):
    name: str
    unit: str
    direction: Literal["higher", "lower"]


class VariantEntry(TypedDict):
    variant: Values
    #: As people read it: `pti=on`.
    name: str
    is_baseline: bool
    #: Runs in the grid, and runs beside it.
    runs: int
    failed: int
    incomplete: int
    excluded: int


class Counts(TypedDict):
    """Every run that the filters match is in exactly one of these."""

    runs: int
    failed: int
    incomplete: int
    excluded: int
    #: Runs with no value for a dimension in `by`.
    without_variant: int
    #: Good runs with none of the metrics (after the warm-up, where one is asked for).
    without_metric: int


class Cell(TypedDict):
    """One variant against the baseline or the previous variant, at one row and one column."""

    metric: str
    row: Values
    column: Values
    variant: Values
    #: `n` counts samples: runs, batch means or pairs. `runs` counts the runs on that side.
    baseline_n: int
    baseline_runs: int
    baseline_mean: float
    baseline_cv: float | None
    n: int
    runs: int
    mean: float
    cv: float | None
    sample: Literal["run", "batch"]
    ratio: float | None
    speedup: float | None
    ci_low: float | None
    ci_high: float | None
    p: float | None
    q: float | None
    verdict: Verdict
    within_margin: bool | None
    runs_needed: int | None
    #: The noise of one sample that the test used, as a share of the value. None if untested.
    noise: float | None
    noise_from: NoiseSource | None
    #: For noise from history: "24 points of history on db1, builds 1012 to 1036".
    noise_origin: str | None
    #: The loss, as a share, that this cell alone would have shown four times in five.
    smallest_loss: float | None
    #: Runs that a paired test left out for want of a partner.
    unpaired: int
    #: Each side's mean of the document's `latency_metric`.
    baseline_latency_ms: float | None
    latency_ms: float | None
    reasons: list[Reason]
    flags: list[Flag]


class Unmatched(TypedDict):
    """A cell with good runs on one side only."""

    metric: str
    row: Values
    column: Values
    variant: Values
    missing: Literal["baseline", "variant"]
    #: Of the side that has runs.
    n: int
    mean: float
    cv: float | None
    #: Of the side that has none.
    failed: int
    incomplete: int


class Overall(TypedDict):
    """The ratios of some cells, described. There is no test across cells."""

    metric: str
    variant: Values
    cells: int
    geomean: float | None
    #: The interval of `geomean`, from this many complete `repetitions`.
    ci_low: float | None
    ci_high: float | None
    repetitions: int
    median: float | None
    min: float | None
    max: float | None
    #: Cells with `speedup` below 1, and above 1, whether or not that is proven.
    worse_count: int
    better_count: int
    reasons: list[Reason]


class Summary(Overall):
    """A variant as a whole."""

    #: How many cells have each verdict.
    verdicts: dict[str, int]
    finding: str


class Subtotal(Overall):
    #: One value of the spec's `subtotal` dimension.
    group: Values


class Geomean(TypedDict):
    """The geometric mean of the ratios of one variant's cells. It has no test."""

    metric: str
    variant: Values
    #: What those cells share of their rows and columns; empty for all the cells.
    at: Values
    ratio: float
    speedup: float


class ChangeAtConcurrency(Overall):
    threads: str


class ScalingPoint(TypedDict):
    threads: str
    mean: float
    #: Throughput per thread, as a share of that at the lowest concurrency.
    efficiency: float | None


class Scaling(TypedDict):
    """One variant's throughput against concurrency, in one row."""

    metric: str
    #: The row and column, less `threads`.
    row: Values
    variant: Values
    peak: float
    peak_threads: str
    #: The peak is at the highest concurrency measured, so the true one may lie beyond.
    still_rising: bool
    #: At the peak.
    efficiency: float | None
    points: list[ScalingPoint]


class Concurrency(TypedDict):
    """Both lists are empty unless `threads` is a row or column with several values."""

    scaling: list[Scaling]
    changes: list[ChangeAtConcurrency]


class Step(TypedDict):
    """One of the ordered variants against the one before it."""

    metric: str
    variant: Values
    previous: Values
    #: 1 is the largest step. None if no cell changed beyond the margin.
    rank: int | None
    cells: int
    geomean: float | None
    #: How many cells have that verdict.
    worse: int
    better: int
    is_provisional: bool
    #: The cell that changed most, and its shape if this step stands out among that cell's steps.
    row: Values
    column: Values
    ratio: float
    speedup: float
    ci_low: float | None
    ci_high: float | None
    verdict: Verdict
    shape: Shape | None


class TrendPoint(TypedDict):
    """The geometric mean and the range of a group's ratios to the baseline."""

    variant: Values
    cells: int
    ratio: float
    min: float
    max: float


class Trend(TypedDict):
    """A group of cells across the ordered variants. It has no test."""

    metric: str
    #: What the cells share; empty for all the cells.
    group: Values
    name: str
    #: Over the variants that have every cell of the group: `ratio` is the last's to the first's.
    shape: Shape | None
    #: Where `shape` is one abrupt step: the gradual course of the other steps, if they have one.
    besides: Shape | None
    first: Values
    last: Values
    ratio: float | None
    points: list[TrendPoint]


class FactorCell(TypedDict):
    row: Values
    column: Values
    ratio: float | None
    ci_low: float | None
    ci_high: float | None


class FactorRatio(TypedDict):
    metric: str
    #: The geometric mean over `cells`.
    ratio: float | None
    ci_low: float | None
    ci_high: float | None
    cells: list[FactorCell]
    finding: str


class Effect(FactorRatio):
    """`dimension` at `level` against its baseline `reference`, with the other factor held `at`."""

    dimension: str
    level: str
    reference: str
    at: Values


class Interaction(FactorRatio):
    """Both changes together, against the product of each alone. 1 means that they just add up."""

    variant: Values


class Factors(TypedDict):
    """Both lists are empty unless `by` has two dimensions."""

    effects: list[Effect]
    interactions: list[Interaction]


class Cost(TypedDict):
    """How a cost per operation differs from the baseline's."""

    metric: str
    unit: str
    variant: Values
    cells: int
    #: Means over those cells.
    baseline_mean: float | None
    mean: float | None
    geomean: float | None
    #: Cells where the cost rose and the first metric got worse, or it fell and that got better.
    agreeing_count: int
    #: Cells where the cost's own change passes the test.
    confirmed_count: int
    #: Cells where the first metric is proven to have changed; those of them where the cost agrees
    #: and is proven too; and its means over the latter.
    changed_count: int
    supporting_count: int
    supporting_baseline_mean: float | None
    supporting_mean: float | None
    #: At least half of the changed cells support it.
    moved_with_result: bool


class Explanation(TypedDict):
    """What a variant's result goes with. It is never proof of a cause."""

    variant: Values
    #: The settings that the variant was made to vary, as keys of `environment`.
    varied: list[str]
    #: The leading cost, if any moved with the result.
    cost: str | None
    finding: str


class Prediction(TypedDict):
    syscalls_per_s: float
    source: Literal["given", "measured"]
    #: Where a measured rate comes from; empty for a given one.
    row: Values
    column: Values
    #: Added CPU time, as a share of one core.
    overhead: float | None


class SyscallCost(TypedDict):
    """What a system-call microbenchmark says that a variant adds to each call."""

    row: Values
    column: Values
    variant: Values
    added_ns: float
    ci_low: float | None
    ci_high: float | None
    predictions: list[Prediction]
    finding: str


class Why(TypedDict):
    #: Those that moved with the result come first, the best supported at the top.
    costs: list[Cost]
    #: For the variants of which there is something to say.
    explanations: list[Explanation]
    syscalls: list[SyscallCost]


class EnvironmentEntry(TypedDict):
    """One dimension across the variants. Entries come in the order of these roles."""

    dimension: str
    #: `compared` is in `by`; `differs` between the sides of a cell; `mixed` within a side; `varies`
    #: from cell to cell, or in a way that does not count (inert, restating); `same` in every run.
    role: Literal["compared", "differs", "mixed", "varies", "same"]
    acknowledged: bool
    #: For each of `variants` in order: its first few values, and how many `more` it has.
    values: list[list[str]]
    more: list[int]


class AuditWarning(TypedDict):
    code: str
    message: str
    dimensions: NotRequired[list[str]]
    variants: NotRequired[list[Values]]
    #: How many cells or runs it concerns, and the ids of the first few runs.
    cells: NotRequired[int]
    run_count: NotRequired[int]
    runs: NotRequired[list[str]]


class Suggestion(TypedDict):
    """What to do next."""

    code: str
    message: str
    #: Where another comparison of the same runs would help: its whole spec.
    spec: dict[str, Any] | None


class Document(TypedDict):
    method_version: int
    spec: SpecDocument
    #: One sentence of at most 140 characters, about the first metric.
    headline: str
    finding: str
    #: The test and its settings, in a sentence.
    method: str
    metrics: list[MetricEntry]
    latency_metric: str | None
    #: The baseline first, then in sort order.
    variants: list[VariantEntry]
    #: For each of `variants`, the place there of the one that its cells are against.
    compared_with: list[int | None]
    #: Places in `variants`, oldest first. Empty if the variants have no order.
    order: list[int]
    #: With `last`: the builds that the baseline is made of, oldest first.
    baseline_builds: list[str]
    rows: list[Values]
    columns: list[Values]
    counts: Counts
    #: By metric, row, column and variant. A cell's index here is its address.
    cells: list[Cell]
    unmatched: list[Unmatched]
    summaries: list[Summary]
    subtotals: list[Subtotal]
    geomeans: list[Geomean]
    #: Both are empty with fewer than three ordered variants.
    steps: list[Step]
    trends: list[Trend]
    concurrency: Concurrency
    factors: Factors
    why: Why
    environment: list[EnvironmentEntry]
    #: Most serious first, each code once.
    warnings: list[AuditWarning]
    suggestions: list[Suggestion]


def reference_of(document: Document, variant: Values) -> int:
    """The place in `variants` of the one that this variant's cells are against."""
    if document["spec"]["against"] == "baseline":
        return 0
    place = [one["variant"] for one in document["variants"]].index(variant)
    return document["compared_with"][place] or 0


def reference_name(document: Document, variant: int | None = None) -> str:
    """What the variant at that place is against, or what they all are against."""
    variants, spec = document["variants"], document["spec"]
    if variant is None and spec["against"] == "previous" and len(variants) > 2:
        return f"the previous {spec['by'][0]}"
    return variants[document["compared_with"][variant or 0] or 0]["name"]


def place_keys(document: Document) -> list[str]:
    """The keys of a cell's row and then of its column."""
    spec = document["spec"]
    return [*(spec["rows"] or ()), *(spec["columns"] or ())]
