"""One run: its figures, charts, dimensions and raw output."""

import shlex
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, rights_of, run_for
from runs.analysis.wording import place_name
from runs.catalog import RunRecord, detail_of, record_of
from runs.catalog.evidence import fact_evidence
from runs.dimensions import LABEL_FIELDS
from runs.ingest.changes import history_of
from runs.models import Run, Upload
from runs.problems import NotFound
from runs.readers.hammerdb.profiles import FIGURES
from runs.reports.charts.run import charts_of
from runs.stats.steadiness import STALLED, TRENDING
from runs.web.browse import raw, run_facts
from runs.web.browse.columns import usual_metrics
from runs.web.curate.actions import form_values_of
from runs.web.figures import figure_response
from runs.web.snapshot import in_snapshot
from runs.web.snippets import python_call, snippets_for

_TILES, _CHANGES = 4, 20
_UNSTEADY = {
    STALLED: "Throughput stalled during this run. See its series before trusting its mean.",
    TRENDING: "Throughput was still moving when this run ended. It may need a longer warm-up.",
}


@require_safe
@in_snapshot
def run_page(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    run = run_for(visitor, id)
    project, record, detail, upload = run.project, record_of(run), detail_of(run), run.upload
    measurements = run_facts.measurements_of(record, project)
    fields = {key: value for key in LABEL_FIELDS if (value := getattr(record, key))}
    is_small = upload.size <= raw.SHOWN_AT_ONCE_BYTES
    context = {
        "project": project,
        "run": record,
        "upload": upload,
        "detail": detail,
        "may_edit": Right.EDIT in rights_of(visitor, project),
        "title": place_name(record.group.dimensions, ("workload", "threads")) or f"Run {id[:7]}",
        "warnings": _warnings(run, record),
        "tiles": [measurements[name] for name in usual_metrics([measurements], _TILES)],
        "measurements": list(measurements.values()),
        "charts": list(charts_of(detail, record.metrics).values()),
        "procedures": _procedures(detail.get("procedures", {})),
        "counters": sorted(detail.get("counters", {}).items()),
        "sections": run_facts.sections_of(
            record, project, fact_evidence(run, detail, record.group.facts)
        ),
        "fields": [
            (k, value, run_facts.runs_url(project, k, value)) for k, value in fields.items()
        ],
        "labels": sorted({**record.group.labels, **fields}.items()),
        "repeats": run_facts.repeats_of(record),
        "command": command_of(upload),
        "has_output": upload.format != "table",
        "output": upload.format != "table" and is_small and raw.excerpt_of(_output(run, detail)),
        "is_large": not is_small,
        "changes": history_of(run, _CHANGES),
        "opened": form_values_of(record),
        "snippets": snippets_for(request, project, python_call("run", "run", id), f"runs/{id}/"),
    }
    return render(request, "browse/run.html", context)


@require_safe
@in_snapshot
def run_chart(request: HttpRequest, id: str, name: str) -> HttpResponse:
    run = run_for(Visitor.of(request), id)
    if not (chart := charts_of(detail_of(run), record_of(run).metrics).get(name)):
        raise NotFound("chart of this run")
    return figure_response(chart.figure)


@require_safe
def run_output(request: HttpRequest, id: str) -> HttpResponse:
    run = run_for(Visitor.of(request), id)
    if not (text := _output(run, detail_of(run))):
        raise NotFound("text for this run")
    return HttpResponse(f"{text}\n", content_type="text/plain; charset=utf-8")


def command_of(upload: Upload) -> str:
    return shlex.join(upload.meta.get("command") or ())


def _output(run: Run, detail: Mapping[str, Any]) -> str:
    # The agent's upload is one execution, and its lines before and after the run matter too.
    is_all_its_own = "execution" in detail and run.upload.run_count == 1
    lines = None if is_all_its_own else detail.get("lines")
    return raw.text_of(run.upload, detail.get("path", ""), lines)


def _warnings(run: Run, record: RunRecord) -> list[str]:
    unsteady = [message for flag, message in _UNSTEADY.items() if run.steadiness & flag]
    return [*(warning.message for warning in record.warnings), *unsteady]


def _procedures(procedures: Mapping[str, Mapping[str, float]]) -> dict[str, Any] | None:
    names = [name for name in FIGURES if any(name in figures for figures in procedures.values())]
    rows = [(name, [figures.get(n) for n in names]) for name, figures in procedures.items()]
    return {"names": names, "rows": rows} if rows else None
