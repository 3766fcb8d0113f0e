"""The work of the Celery task: select the runs, analyse them, and freeze the result."""

from dataclasses import replace

import orjson
from django.conf import settings

from runs.analysis import wording
from runs.analysis.analysis import Context, analyse
from runs.analysis.audit import TROUBLE_METRICS
from runs.analysis.spec import Spec
from runs.analysis.why import CALL_COSTS
from runs.catalog.selection import Selection, select
from runs.compare.dispatch import Computed
from runs.compare.frozen import freeze
from runs.compare.loading import Stored
from runs.compare.validation import metric_of
from runs.metrics import describe, headline
from runs.models import Project
from runs.problems import Refusal

#: Shown against throughput: the first of these that the runs have.
_LATENCIES = ("latency_p95_ms", "latency_p99_ms", "latency_avg_ms")


def compute(spec: Spec, selection: Selection) -> Computed:
    """`selection` is `selection_for` the spec."""
    project = selection.project
    stored = Stored.read(selection, {key for keys in spec.dimensions().values() for key in keys})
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
    if spec.warmup_s is not None:
        table, without_series = stored.after_warmup(table, spec.metric, spec.warmup_s)
    context = Context(
        metrics={name: metric_of(project, name) for name in names},
        latency_metric=latency,
        acknowledged=project.acknowledged,
        without_variant=select(project, spec.filter).count_beyond(selection),
        without_series=without_series,
        limits=settings.LIMITS,
    )
    fingerprint = stored.fingerprint()
    del stored  # Its rows take far more memory than the analysis does.
    document, layout = analyse(table, spec, context)
    return Computed(
        document=orjson.dumps(document),
        frozen_runs=freeze(layout),
        finding=document["finding"],
        fingerprint=fingerprint,
        revision=selection.catalog.revision,
    )


def _companions(project: Project, available: set[str], latency: str | None) -> list[str]:
    """The metrics that the audit and the explanations read."""
    costs = [name for name in available if (m := describe(name, project.metrics)) and m.is_cost]
    rates = ("qps", "tps", "eps") if available.issuperset(CALL_COSTS) else ()
    wanted = [latency, *TROUBLE_METRICS, "tpm" in available and "nopm", *rates, *sorted(costs)]
    return [name for name in wanted if isinstance(name, str) and name in available]
