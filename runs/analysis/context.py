"""What a comparison depends on besides its spec and its runs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from runs.analysis.arrangement import Arrangement
from runs.analysis.settings import SettingsSource
from runs.limits import Limits
from runs.metrics import Metric
from runs.stats.arrays import Floats


@dataclass(frozen=True, slots=True)
class HistoryNoise:
    """One metric's noise from build to build, an entry for each of the arrangement's `places`."""

    #: Of the logarithm of one point, not yet moderated. NaN where the series is too short.
    variance: Floats
    degrees_of_freedom: Floats
    #: How many points the series has, even if they are too few.
    points: Floats
    #: Words that follow "from 24 points of history", such as "on db1, builds 1012 to 1036".
    origin: Sequence[str]


#: Given a metric's name. It is called only under `auto`, and only if a cell can use the answer.
HistorySource = Callable[[Arrangement, str], HistoryNoise]


@dataclass(frozen=True, slots=True)
class Context:
    #: Every metric in the table.
    metrics: Mapping[str, Metric]
    latency_metric: str | None = None
    acknowledged: Collection[str] = ()
    #: Runs that pass the filters but were not loaded, since they lack a compared dimension.
    without_variant: int = 0
    without_series: int = 0
    limits: Limits = field(default_factory=Limits)
    history: HistorySource | None = None
    settings: SettingsSource | None = None
    #: With `last`: the names of the baseline's builds, oldest first. The table then has only
    #: those builds of the baseline, and each run's build as its field `table.BUILD`.
    baseline_builds: Sequence[str] = ()
    #: The values of the compared dimension, oldest first, where only their times can order them.
    order_in_time: Sequence[str] = ()
