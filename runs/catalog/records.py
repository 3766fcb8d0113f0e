"""One run as pages and the API show it: its record, its detail, and the evidence for its facts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import F

from runs.catalog.index import Group, groups_of
from runs.dimensions import conflicts
from runs.hostfacts import read_snapshot
from runs.jsontext import load_json
from runs.models import Blob, Project, Run, RunDetail
from runs.models.run import run_url, unpack_detail, unpack_values
from runs.models.sql import Among, query
from runs.problems import Notice, Refusal

#: What `records_from` takes, in this order.
COLUMNS = (
    "id", "position", "key", "bucket_id", "upload_id", "started_at", "experiment", "batch",
    "repetition", "n", "values", "deviations", "interval_count", "warnings", "curation",
)  # fmt: skip


@dataclass(slots=True)
class RunRecord:
    pk: int
    position: int
    #: The public ids of the run and of its upload.
    id: str
    upload: str
    group: Group
    started_at: datetime | None
    experiment: str
    batch: str
    repetition: str
    n: int
    metrics: dict[str, float]
    sd: dict[str, float]
    interval_count: int
    stored_warnings: Sequence[Mapping[str, Any]]
    curation: Mapping[str, Any]

    @property
    def url(self) -> str:
        return run_url(self.id)

    @property
    def warnings(self) -> list[Notice]:
        stored = [Notice.from_json(warning) for warning in self.stored_warnings]
        for one in (self.group.case, self.group.environment):
            if one.facts and one.labels:
                stored += conflict_notices(one.facts, one.labels)
        return stored


def conflict_notices(facts: Mapping[str, str], labels: Mapping[str, str]) -> list[Notice]:
    return [
        Notice(
            "label-conflict",
            f"The label {key}={labels[key]} contradicts the captured {key}={facts[key]}, "
            "which stands. Remove the label, or detach the snapshot if it is the wrong host's.",
            {"key": key, "label": labels[key], "fact": facts[key]},
        )
        for key in conflicts(facts, labels)
    ]


def records_from(project: Project, rows: Sequence[Sequence[Any]]) -> list[RunRecord]:
    if not rows:
        return []
    groups = groups_of(project, (row[3] for row in rows))
    upload_pks = ",".join({f"{row[4]:d}" for row in rows})
    uploads = dict(query(f"SELECT id, public_id FROM runs_upload WHERE id IN ({upload_pks})", []))
    records = []
    for row in rows:
        pk, position, key, bucket, upload, started_at, experiment, batch, repetition = row[:9]
        n, values, deviations, interval_count, warnings, curation = row[9:]
        group = groups[bucket]
        sd = unpack_values(group.metrics, deviations) if deviations else {}
        records.append(
            RunRecord(
                pk, position, key.hex(), uploads.get(upload, ""), group, started_at, experiment,
                batch, repetition, n, unpack_values(group.metrics, values),
                sd and {name: value for name, value in sd.items() if not math.isnan(value)},
                interval_count, warnings or (), curation or {},
            )
        )  # fmt: skip
    return records


def record_of(run: Run) -> RunRecord:
    return records_from(run.project, [[getattr(run, column) for column in COLUMNS]])[0]


def details_of(run_pks: Sequence[int]) -> dict[int, dict[str, Any]]:
    """By run, the content of `RunDetail`, for the runs that have any."""
    found = RunDetail.objects.filter(Among(F("run_id"), run_pks))
    return {pk: unpack_detail(packed) for pk, packed in found.values_list("run_id", "compressed")}


def detail_of(run: Run) -> dict[str, Any]:
    return details_of([run.pk]).get(run.pk, {})


def fact_evidence(run: Run, detail: Mapping[str, Any], facts: Mapping[str, str]) -> dict[str, str]:
    """What decided each of the run's `facts` that a snapshot or the database server gave."""
    evidence = dict(detail.get("evidence", {}))
    for part, prefix in (("snapshot", ""), ("client_snapshot", "client.")):
        found = Blob.objects.filter(project=run.project_id, key=bytes.fromhex(detail.get(part, "")))
        if part in detail and (blob := found.first()):
            try:
                host = read_snapshot(load_json(blob.content, "The snapshot", settings.LIMITS))
            except Refusal:
                continue
            # A fact that today's rules would decide otherwise has no evidence until it is reread.
            evidence |= {
                prefix + key: fact.evidence
                for key, fact in host.facts.items()
                if facts.get(prefix + key) == fact.value
            }
    return {key: sentence for key, sentence in evidence.items() if key in facts}
