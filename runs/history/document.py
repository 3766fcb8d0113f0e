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
    #: The dimensions that changed at this point, and those that changed within two points of it.
    changed: list[DimensionChange]
    nearby: list[DimensionChange]
    finding: str


class HistorySeries(TypedDict):
    #: Its values of the `split` dimensions.
    series: Values
    name: str
    points: list[Point]
    change_points: list[ChangePoint]


class History(TypedDict):
    metric: MetricEntry
    over: str
    split: list[str]
    filter: list[str]
    #: None over a dimension, where a point is one of its values.
    per: Literal["day", "batch"] | None
    margin: float
    run_count: int
    #: How many series there are. Those with change points come first in `series`.
    series_count: int
    series: list[HistorySeries]
    warnings: list[AuditWarning]
