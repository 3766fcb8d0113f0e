"""A project's history: runs sorted into series and points, and where their level changed."""

from dataclasses import replace

import numpy as np

from runs.analysis import wording
from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.builds import Builds, builds_of
from runs.analysis.document import AuditWarning
from runs.analysis.table import RunTable
from runs.catalog.selection import Selection, select
from runs.compare.loading import Stored
from runs.compare.no_runs import why_no_runs
from runs.compare.spec import check_keys, check_metrics, metric_of
from runs.dimensions import RESTATES
from runs.history.document import History
from runs.history.findings import MOST_POINTS, Findings
from runs.history.spec import TIME, HistorySpec
from runs.history.timeline import Timeline, timeline_of
from runs.metrics import headline
from runs.models import Project
from runs.problems import Refusal
from runs.stats.arrays import combine, varies_within

#: Three years of nightlies of 144 cells, with three repetitions.
MOST_RUNS = 500_000


def selection_for(project: Project, spec: HistorySpec) -> Selection:
    """The good runs that pass the filters. Raises a Refusal for a spec that cannot be answered."""
    selection = select(project, [*spec.filter, "status=ok", "excluded=false"])
    named = {"over": () if spec.over == TIME else (spec.over,), "split": spec.split or ()}
    check_keys(selection.catalog, named)
    check_metrics(selection.catalog, [spec.metric] if spec.metric else [])
    if selection.at_most() > MOST_RUNS and (count := selection.count()) > MOST_RUNS:
        raise Refusal(
            "too-many-runs",
            f"A history takes at most {MOST_RUNS:,} runs, and these filters select {count:,}. "
            "Choose one workload or host, or a shorter time with started_at>=DATE.",
        )
    return selection


def history_of(selection: Selection, spec: HistorySpec) -> History:
    """With all its series, whatever the spec's `limit`. Call it in a snapshot."""
    stored = Stored.read(selection, [TIME, spec.over, *(spec.split or ())])
    metric = metric_of(selection.project, spec.metric or headline(stored.metrics) or "qps")
    table, started = stored.table([metric.name]), stored.started
    del stored  # Its rows take far more memory than the analysis does.
    no_runs = "" if len(table) else why_no_runs(selection.project, spec.filter)
    measured = table.has_any([metric.name])
    table, started = table[measured], started[measured]
    if not len(table) or (spec.over == TIME and np.isnan(started).all()):
        builds = Builds(spec.over, [], np.full(len(table), -1), started[:0])
    else:
        builds = builds_of(table, spec.over, started)
    placed = builds.of_run >= 0
    table, builds = table[placed], replace(builds, of_run=builds.of_run[placed])
    timeline = timeline_of(table, builds, started[placed], spec)

    history: History = {
        "metric": {"name": metric.name, "unit": metric.unit, "direction": metric.direction},
        "over": spec.over,
        "split": list(timeline.split),
        "filter": list(spec.filter),
        "per": timeline.per,
        "margin": spec.margin,
        "run_count": len(table),
        "series_count": len(timeline.starts) - 1,
        "series": [],
        "changes": [],
        "warnings": [{"code": "no-runs", "message": no_runs}] if no_runs else [],
    }
    if len(table):
        findings = Findings(table, timeline, metric, spec)
        history["series"], history["changes"] = findings.series(), findings.shared()
        history["warnings"] = _warnings(table, timeline)
    if unplaced := int((~placed).sum()):
        lacking = f"{spec.over}. Order them by a dimension instead"
        if spec.over != TIME:
            lacking = f"{spec.over}, or no start time to order it by"
        message = f"{wording.count(unplaced, 'run has', 'runs have')} no {lacking}."
        history["warnings"].append({"code": "unplaced", "message": message, "run_count": unplaced})
    return history


def _warnings(table: RunTable, timeline: Timeline) -> list[AuditWarning]:
    example = combine(timeline.point, table.environment, table.case)[1]
    kinds, point, count = table[example], timeline.point[example], len(timeline.first_run)
    mixed = [
        key
        for key in in_order_of_trial(table.keys - set(timeline.split))
        if len((column := kinds.column(key)).values) > 1
        and varies_within(point, count, column.captured).any()
    ]
    mixed = [key for key in mixed if not set(RESTATES.get(key, ())).intersection(mixed)]
    warnings: list[AuditWarning] = []
    if mixed:
        message = (
            f"Some points average runs that differ in {wording.listing(mixed, 8)}. "
            "Filter to one value, or add the dimension to split."
        )
        warnings.append({"code": "mixed", "message": message, "dimensions": mixed})
    if np.diff(timeline.starts).max() > MOST_POINTS:
        message = f"Only the last {MOST_POINTS:,} points of a series are shown and searched."
        warnings.append({"code": "more-points", "message": message})
    return warnings
