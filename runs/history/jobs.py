"""A history as background work. The same question of the same runs is computed once."""

import gzip
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from datetime import timedelta
from io import BytesIO
from itertools import islice

import orjson
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from runs.background.dispatch import FAULTS, WorkKind, slot_for_long_work
from runs.compare.compute import LONG_FROM_RUNS
from runs.history.build import history_of, selection_for
from runs.history.document import History
from runs.history.spec import HistorySpec
from runs.models import Project
from runs.models.history import HistoryJob
from runs.models.snapshot import snapshot
from runs.problems import Busy, Refusal

KEPT_FOR = timedelta(minutes=30)
#: If no worker has begun by then, the web process of a caller that cannot poll does the work.
WORKER_WAIT_S = 5.0


class HistoryWork(WorkKind):
    remedy = "If it ran out of memory, filter to fewer runs."

    def pending(self) -> QuerySet[HistoryJob]:
        return HistoryJob.objects.filter(is_finished=False).select_related("project")

    def row_of(self, item: HistoryJob) -> QuerySet[HistoryJob]:
        # A restore may give its id to another job while this one is computed.
        return super().row_of(item).filter(key=item.key)

    def perform(self, item: HistoryJob, row: QuerySet[HistoryJob]) -> bool:
        asked = {k: tuple(v) if isinstance(v, list) else v for k, v in item.request.items()}
        spec = HistorySpec(**asked)  # type: ignore[arg-type]
        with snapshot():
            selection = selection_for(item.project, spec)
            is_long = selection.at_most() > LONG_FROM_RUNS and selection.count() > LONG_FROM_RUNS
            with slot_for_long_work() if is_long else nullcontext(True) as has_slot:
                if not has_slot:
                    return False
                history = history_of(selection, spec)
        # A line for each series, so that a page of them is read without parsing the others.
        lines = map(orjson.dumps, [{**history, "series": []}, *history["series"]])
        row.update(is_finished=True, document=gzip.compress(b"\n".join(lines), 1))
        return True

    def fail(self, row: QuerySet[HistoryJob], reason: Refusal) -> None:
        row.update(is_finished=True, error=reason.as_json())


HISTORIES = HistoryWork("benchdash.compute_history")


def start(
    project: Project, spec: HistorySpec, admit: Callable[[], None], earlier: str = ""
) -> HistoryJob:
    """`earlier` is the key of a job that the caller waits for: it stands though runs have arrived
    since. `admit` may refuse a new one."""
    request = orjson.loads(orjson.dumps(asdict(replace(spec, limit=1, offset=0))))
    state = orjson.dumps([request, project.revision, project.metrics])
    key, now = project.key_for("history", state).hex()[:20], timezone.now()
    own = HistoryJob.objects.filter(project=project, created_at__gt=now - KEPT_FOR)
    for wanted in filter(str.isalnum, (earlier, key)):
        if (job := own.filter(key=wanted).first()) and job.request == request:
            return job
    with snapshot():
        selection_for(project, spec)
    admit()
    HistoryJob.objects.filter(created_at__lte=now - KEPT_FOR).delete()
    job, is_new = HistoryJob.objects.get_or_create(
        key=key, defaults={"project": project, "request": request, "queued_at": now}
    )
    if is_new and (settings.COMPARE_INLINE or not HISTORIES.queue(job.pk)):
        HISTORIES.work_on(job.pk)
    return job


def wait(job: HistoryJob, spec: HistorySpec, seconds: float) -> History | None:
    """The spec's page of series, or None if it is not finished in time. A failure is raised."""
    row, deadline, pause = HistoryJob.objects.filter(key=job.key), time.monotonic() + seconds, 0.003
    while not job.is_finished:
        if not (latest := row.first()):
            raise Busy("busy", "This history was not computed. Ask again.", retry_after=1)
        if not (job := latest).is_finished:
            if time.monotonic() >= deadline:
                return None
            time.sleep(pause := min(pause * 1.3, 0.2))
    if job.error:
        if job.error["code"] in FAULTS:
            row.delete()
            raise Busy(**job.error)
        raise Refusal(**job.error)
    return _page(bytes(job.document or b""), spec)


def finished_history(project: Project, spec: HistorySpec, admit: Callable[[], None]) -> History:
    """Waits for as long as it takes."""
    job = start(project, spec, admit)
    while (history := wait(job, spec, WORKER_WAIT_S)) is None:
        HISTORIES.work_on(job.pk)
    return history


def _page(document: bytes, spec: HistorySpec) -> History:
    with gzip.open(BytesIO(document)) as lines:
        history: History = orjson.loads(next(lines))
        wanted = islice(lines, spec.offset, spec.offset + spec.limit)
        history["series"] = [orjson.loads(line) for line in wanted]
    shown, count = len(history["series"]), history["series_count"]
    if shown < count:
        message = f"{shown:,} of {count:,} series are shown. Raise limit, or give an offset."
        history["warnings"].append({"code": "more-series", "message": message})
    return history
