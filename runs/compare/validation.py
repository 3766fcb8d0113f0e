"""Checking the names in a request against what a project has, before any work is queued."""

from collections.abc import Iterable, Mapping

import numpy as np

from runs.analysis import wording
from runs.analysis.spec import Spec
from runs.catalog.index import Catalog
from runs.catalog.selection import Selection, select
from runs.compare.loading import DATE, FIELDS
from runs.metrics import Metric, describe
from runs.models import Project
from runs.problems import Refusal, did_you_mean

#: The default rows and columns, which a form or a script may name whether or not runs have them.
_ALWAYS_KNOWN = ("workload", "threads")


def selection_for(project: Project, spec: Spec) -> Selection:
    """The runs that a comparison depends on: those that pass its filters and have a variant."""
    keys = [key for key in spec.by if spec.baseline.get(key) != "" and key not in (DATE, "upload")]
    return select(project, [*spec.filter, *(f"{key}!=" for key in keys)])


def check_spec(project: Project, spec: Spec) -> None:
    filtered = select(project, spec.filter)
    catalog = filtered.catalog
    if not catalog.occupied.any():
        raise Refusal("no-runs", "This project has no runs yet. Upload some, then compare them.")
    check_keys(catalog, spec.dimensions())
    check_metrics(catalog, spec.metric)
    if not filtered.at_most():
        raise Refusal(
            "no-runs", f"No run passes {wording.listing(spec.filter)}. Loosen the filters."
        )
    for key in spec.by:
        if key in catalog.keys or key not in FIELDS:
            _check_values(filtered, key, spec.baseline.get(key))


def check_keys(catalog: Catalog, named: Mapping[str, Iterable[str]]) -> None:
    """`named` has the keys by the field of the request that names them."""
    known = {*catalog.keys, *FIELDS}
    for field, keys in named.items():
        for key in keys:
            if key in known or key in _ALWAYS_KNOWN:
                continue
            remedy = did_you_mean(key, known)
            if key in catalog.metrics:
                remedy = "It is a metric: name it in 'metric'."
            elif key == "started_at":
                remedy = f"Use '{DATE}', the day on which a run started."
            message = f"'{field}' names {key[:100]!r}, but no run has that dimension. {remedy}"
            raise Refusal("unknown-key", message, key=key[:100])


def check_metrics(catalog: Catalog, names: Iterable[str]) -> None:
    for name in names:
        if name not in catalog.metrics:
            remedy = did_you_mean(name, catalog.metrics)
            message = f"No run of this project has a metric {name[:100]!r}. {remedy}"
            raise Refusal("unknown-metric", message, metric=name[:100])


def metric_of(project: Project, name: str) -> Metric:
    if metric := describe(name, project.metrics):
        return metric
    raise Refusal(
        "unknown-direction",
        f"It is not known whether a higher {name} is better. Declare it in the project's metrics.",
    )


def _check_values(filtered: Selection, key: str, baseline: str | None) -> None:
    table, places = filtered.catalog.side(key)
    column = table.column(key)
    used = np.flatnonzero(np.bincount(places[filtered.candidates]))
    values = [column.values[code] for code in sorted(set(column.codes[used].tolist()))]
    if values == [""]:
        message = f"None of the selected runs has a value for {key}. Compare by another dimension."
        raise Refusal("no-runs", message)
    if baseline is not None and baseline not in values:
        remedy = did_you_mean(baseline, filter(None, values))
        message = f"No selected run has the baseline {key}={baseline[:100]}. {remedy}"
        raise Refusal("unknown-baseline", message)
