"""A comparison as background work: select the runs, analyse them, and store the result."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import orjson
from django.conf import settings
from django.db import connection
from django.db.models import QuerySet

from runs.analysis import wording
from runs.analysis.analysis import Context, analyse
from runs.analysis.arrangement import BUILD_NAMES, has_variant
from runs.analysis.audit import TROUBLE_METRICS
from runs.analysis.builds import TIME, builds_of
from runs.analysis.last_builds import last_builds
from runs.analysis.spec import Spec
from runs.analysis.table import RunTable, State
from runs.analysis.thumbnail import thumbnail_of
from runs.background.dispatch import WorkKind, slot_for_long_work
from runs.catalog.selection import Selection, select
from runs.compare.evidence import freeze
from runs.compare.loading import Stored
from runs.compare.past_runs import ProjectHistory
from runs.compare.procedure import Origins, freeze_procedure
from runs.compare.profiles import Sources, freeze_profiles
from runs.compare.recent_baseline import recent_baseline
from runs.compare.settings import stored_settings
from runs.compare.spec import metric_of, read_spec, selection_for
from runs.compare.switched import freeze_switched
from runs.dimensions import RECENCY
from runs.metrics import OPERATION_RATES, describe, headline
from runs.models import Comparison, Project
from runs.models.project import has_reached
from runs.models.snapshot import snapshot
from runs.models.sql import in_binary
from runs.problems import Refusal
from runs.stats.arrays import Floats

#: A comparison of more runs than this is long work.
LONG_FROM_RUNS = 20_000
#: Ends the fingerprint of a comparison that looked for noise in runs besides its own.
USED_HISTORY = ":history"
#: Shown against throughput: the first of these that the runs have.
_LATENCIES = ("latency_p95_ms", "latency_p99_ms", "latency_avg_ms")


class ComparisonWork(WorkKind):
    remedy = "If it ran out of memory, compare fewer runs."

    def pending(self) -> QuerySet[Comparison]:
        return Comparison.objects.filter(status=Comparison.Status.PENDING, deleted_at__isnull=True)

    def item(self, pk: int) -> Comparison | None:
        found = Comparison.objects.find("id", pk)
        is_pending = found and found.status == Comparison.Status.PENDING and not found.deleted_at
        return found if is_pending else None

    def row_of(self, item: Comparison) -> QuerySet[Comparison]:
        # A restore may give its id to another comparison while this one is computed.
        return super().row_of(item).filter(public_id=item.public_id)

    def perform(self, item: Comparison, row: QuerySet[Comparison]) -> bool:
        with snapshot():
            spec = read_spec(item.request)
            selection = selection_for(item.project, spec)
            is_long = selection.at_most() > LONG_FROM_RUNS and selection.count() > LONG_FROM_RUNS
            with slot_for_long_work() if is_long else nullcontext(True) as has_slot:
                if not has_slot:
                    return False
                columns = compute(spec, selection)
        # Not if a restore has meanwhile taken away the runs that it was computed from.
        still_true = row.filter(has_reached(columns["revision"]))
        with in_binary():
            return bool(still_true.update(status=Comparison.Status.DONE, **columns))

    def fail(self, row: QuerySet[Comparison], reason: Refusal) -> None:
        row.update(status=Comparison.Status.FAILED, error=reason.as_json())


COMPARISONS = ComparisonWork("benchdash.compute_comparison")


def start(comparison: Comparison) -> None:
    """Queues a stored comparison; create it with `queued_at` set. Returns promptly, Redis or no."""
    if settings.COMPARE_INLINE:
        COMPARISONS.work_on(comparison.pk)
    else:
        COMPARISONS.queue(comparison.pk)


def wait(comparison: Comparison, seconds: float = 1.0) -> Comparison:
    """The comparison as it stands once it is no longer pending, or after so many seconds."""
    deadline = time.monotonic() + seconds
    COMPARISONS.wait_for_thread(comparison.pk, seconds)
    pause = 0.002
    with connection.cursor() as cursor:
        while time.monotonic() < deadline:
            cursor.execute("SELECT status FROM runs_comparison WHERE id = %s", [comparison.pk])
            if cursor.fetchone() != (Comparison.Status.PENDING,):
                break
            time.sleep(pause)
            pause = min(pause * 1.04, 0.05)
    # Another visitor who waited for the same preview may have removed it when it failed.
    latest = Comparison.objects.find("public_id", comparison.public_id) or comparison
    latest.project = comparison.project
    return latest


def compute(spec: Spec, selection: Selection) -> dict[str, Any]:
    """The columns of the finished `Comparison`. `selection` is `selection_for` the spec."""
    project = selection.project
    keys = {key for keys in spec.dimensions().values() for key in keys}
    if spec.last:
        keys |= {TIME, spec.over or TIME}
    may_order_by_time = spec.against == "previous" or spec.by[0] in BUILD_NAMES
    if may_order_by_time:
        keys.add(TIME)
    stored = Stored.read(recent_baseline(selection, spec), {*keys, "upload_id"})
    if not (default := headline(stored.metrics)):
        raise Refusal(
            "no-runs",
            f"No run with a value for {wording.listing(spec.by)} passes the filters, finished well "
            "and is not excluded. Loosen the filters.",
        )
    spec = replace(spec, metric=spec.metric or (default,))
    latency = next((name for name in _LATENCIES if name in stored.metrics), None)
    names = dict.fromkeys([*spec.metric, *_companions(project, stored.metrics, latency)])
    table, without_series = stored.table(names), 0
    origins = Origins(table.ids, np.array(stored.columns["upload_id"], np.int64))
    if spec.warmup_s is not None:
        table, without_series = stored.after_warmup(table, spec.metric, spec.warmup_s)
    if spec.last and RECENCY in spec.by:
        table = stored.with_recency(table, spec.over)
    history = ProjectHistory(project)
    context = Context(
        metrics={name: metric_of(project, name) for name in names},
        latency_metric=latency,
        acknowledged=project.acknowledged,
        without_variant=select(project, spec.filter).count_beyond(selection),
        without_series=without_series,
        limits=settings.LIMITS,
        history=history,
        settings=stored_settings,
        order_in_time=_in_time(table, spec, stored.started) if may_order_by_time else (),
    )
    cut = None
    placed = has_variant(table, spec)
    if spec.last and (placed & (table.state == State.OK) & table.has_any(spec.metric)).any():
        cut = last_builds(table[placed], stored.started[placed], spec)
        table, spec = cut.table, cut.spec
        context = replace(context, history=cut.history, baseline_builds=cut.names)
    fingerprint = stored.fingerprint()
    sources = Sources.of(stored)
    del stored  # Its rows take far more memory than the analysis does.
    table = sources.samples_in(table)
    document, layout = analyse(table, spec, context)
    document["warnings"] += cut.warnings if cut else []
    return {
        "document": orjson.dumps(document),
        "switched_document": freeze_switched(document, table, context),
        "frozen_procedure": freeze_procedure(project, layout, origins),
        "frozen_runs": freeze(layout),
        **freeze_profiles(sources.differences(document)),
        "finding": document["finding"],
        "headline": document["headline"],
        "thumbnail": thumbnail_of(document),
        "fingerprint": fingerprint + (USED_HISTORY if history.asked else ""),
        "revision": selection.catalog.revision,
    }


def _in_time(table: RunTable, spec: Spec, started: Floats) -> Sequence[str]:
    try:
        return builds_of(table, spec.by[0], started).names
    except Refusal:  # They have no order, which the analysis refuses if it needs one.
        return ()


def _companions(project: Project, available: set[str], latency: str | None) -> list[str]:
    """The metrics that the audit and the explanations read."""
    costs = [name for name in available if (m := describe(name, project.metrics)) and m.is_cost]
    rates = OPERATION_RATES if costs else ()
    wanted = [latency, *TROUBLE_METRICS, "tpm" in available and "nopm", *rates, *sorted(costs)]
    return [name for name in wanted if isinstance(name, str) and name in available]
