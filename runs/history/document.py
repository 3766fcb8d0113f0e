"""A history as the API and the page get it."""

from typing import Literal, TypedDict

from runs.analysis.document import AuditWarning, MetricEntry, Values


class Point(TypedDict):
    #: When its first run started (ISO 8601, UTC), or its value of the ordered dimension.
    at: str
    n: int
    mean: float
    cv: float | None
    #: The id of its first run.
    run: str


class DimensionChange(TypedDict):
    dimension: str
    before: str
    after: str
    #: The first point with the new value.
    at: str


class ChangePoint(TypedDict):
    #: The first point at the new level: its place in `points`, and its `at`.
    index: int
    at: str
    #: The levels on either side.
    before: float
    after: float
    ratio: float | None
    verdict: Literal["better", "worse"]
    #: `suspected` until the next point agrees; `recovered` once the level has come back.
    state: Literal["suspected", "confirmed", "recovered"]
    #: The dimensions that changed at this point, and those that changed within two points of it.
    #: Those that rarely change come first.
    changed: list[DimensionChange]
    nearby: list[DimensionChange]
    finding: str


class SeriesDrift(TypedDict):
    #: Its first and last points: their places in `points`, and their `at`.
    first: int
    last: int
    since: str
    at: str
    before: float
    after: float
    ratio: float | None
    verdict: Literal["better", "worse"]
    finding: str


class SharedChange(TypedDict):
    """All the series that stepped the same way at one build, or that drifted the same way."""

    kind: Literal["step", "drift"]
    #: A step's first build at the new level and the one before; a drift's last and first.
    at: str
    previous: str
    verdict: Literal["better", "worse"]
    state: Literal["suspected", "confirmed", "recovered"]
    #: Their names, and how many series were measured at that build.
    series: list[str]
    measured: int
    #: Their median.
    ratio: float | None
    changed: list[DimensionChange]
    headline: str


class HistorySeries(TypedDict):
    #: Its values of the `split` dimensions.
    series: Values
    name: str
    points: list[Point]
    change_points: list[ChangePoint]
    #: A move at the last point, which the next will confirm or clear.
    suspected: ChangePoint | None
    drifts: list[SeriesDrift]
    #: If it has stopped coming while other series go on: a sentence that says since when.
    stopped: str | None


class History(TypedDict):
    metric: MetricEntry
    over: str
    split: list[str]
    filter: list[str]
    #: None over a dimension, where a point is one of its values. Builds that were found
    #: automatically are called `day` if they come about daily.
    per: Literal["day", "batch"] | None
    margin: float
    run_count: int
    #: How many series there are. Those with change points come first in `series`.
    series_count: int
    series: list[HistorySeries]
    #: Over all the series, whatever `limit` is. Newest first.
    changes: list[SharedChange]
    warnings: list[AuditWarning]
