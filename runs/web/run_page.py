"""One run: its figures, charts, dimensions and raw output."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs import metrics
from runs.access.rights import Right, Visitor, rights_of, run_for
from runs.analysis.wording import change, place_name
from runs.catalog import RunRecord, detail_of, record_of
from runs.catalog.records import fact_evidence
from runs.dimensions import DATABASE_FACTS, HOST_FACTS, LABEL_FIELDS
from runs.ingest.changes import history_of
from runs.ingest.profiles import attached_to
from runs.models import Project, Run
from runs.models.run import run_url, unpack_values
from runs.problems import NotFound
from runs.readers.hammerdb.profiles import FIGURES
from runs.reports.charts.runs import charts_of
from runs.stats.steadiness import STALLED, TRENDING
from runs.web.addresses import runs_url
from runs.web.curation import form_values_of
from runs.web.figures import figure_response
from runs.web.frame import in_snapshot
from runs.web.run_table import in_reading_order, usual_metrics
from runs.web.snippets import python_call, snippets_for
from runs.web.uploads import SHOWN_AT_ONCE_BYTES, command_of, excerpt_of, text_of

_REPEATS = 12
#: Each section, and whether it is open when the page loads.
_SECTIONS = {
    "Workload and labels": True,
    "Host": True,
    "Database": True,
    "Mitigations": False,
    "Database settings": False,
    "Load generator": False,
}
_PREFIXES = {
    "mitigation": "Mitigations",
    "setting": "Database settings",
    "client": "Load generator",
}
_TILES, _CHANGES = 4, 20
_UNSTEADY = {
    STALLED: "Throughput stalled during this run. See its series before trusting its mean.",
    TRENDING: "Throughput was still moving when this run ended. It may need a longer warm-up.",
}


@dataclass(frozen=True, slots=True)
class Measurement:
    name: str
    value: float
    unit: str
    sd: float | None


@dataclass(frozen=True, slots=True)
class ShownDimension:
    key: str
    value: str
    #: The list of the runs that share it.
    url: str
    is_label: bool
    evidence: str


@dataclass(frozen=True, slots=True)
class DimensionSection:
    title: str
    is_open: bool
    dimensions: list[ShownDimension]


@dataclass(frozen=True, slots=True)
class Repeat:
    id: str
    url: str
    value: float
    #: Against the median of those listed.
    change: str


def measurements_of(record: RunRecord, project: Project) -> dict[str, Measurement]:
    """The tool's own results, then the costs per operation."""
    described = {name: metrics.describe(name, project.metrics) for name in record.metrics}
    ordered = sorted(described.items(), key=lambda pair: bool(pair[1] and pair[1].is_cost))
    return {
        name: Measurement(name, record.metrics[name], one.unit if one else "", record.sd.get(name))
        for name, one in ordered
    }


def sections_of(
    record: RunRecord, project: Project, evidence: Mapping[str, str]
) -> list[DimensionSection]:
    sections = {title: DimensionSection(title, is_open, []) for title, is_open in _SECTIONS.items()}
    values, labels = record.group.dimensions, record.group.labels
    for key in in_reading_order(values):
        is_label = labels.get(key) == values[key]
        url = runs_url(project, key, values[key])
        reason = "" if is_label else evidence.get(key, "")
        sections[_section_of(key)].dimensions.append(
            ShownDimension(key, values[key], url, is_label, reason)
        )
    return [section for section in sections.values() if section.dimensions]


def repeats_of(record: RunRecord) -> list[Repeat]:
    """The run among its neighbours in time that have the same dimensions, if it has any."""
    names = record.group.metrics
    if not (metric := metrics.headline(names)):
        return []
    alike = Run.objects.filter(bucket=record.group.id).values_list("key", "values")
    later = list(alike.filter(pk__gt=record.pk).order_by("pk")[: _REPEATS // 2])
    earlier = list(alike.filter(pk__lte=record.pk).order_by("-pk")[: _REPEATS - len(later)])
    values = {
        bytes(key).hex(): unpack_values(names, packed)[metric]
        for key, packed in (*reversed(earlier), *later)
    }
    if len(values) < 2:
        return []
    middle = median(values.values())
    return [
        Repeat(id, run_url(id), value, change(value / middle if middle > 0 else None))
        for id, value in values.items()
    ]


def _section_of(key: str) -> str:
    if key in HOST_FACTS:
        return "Host"
    if key in DATABASE_FACTS:
        return "Database"
    prefix, dot, _ = key.partition(".")
    return _PREFIXES[prefix] if dot and prefix in _PREFIXES else "Workload and labels"


@require_safe
@in_snapshot
def run_page(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    run = run_for(visitor, id)
    project, record, detail, upload = run.project, record_of(run), detail_of(run), run.upload
    measurements = measurements_of(record, project)
    fields = {key: value for key in LABEL_FIELDS if (value := getattr(record, key))}
    is_small = upload.size <= SHOWN_AT_ONCE_BYTES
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
        "sections": sections_of(record, project, fact_evidence(run, detail, record.group.facts)),
        "fields": [(k, value, runs_url(project, k, value)) for k, value in fields.items()],
        "labels": sorted({**record.group.labels, **fields}.items()),
        "repeats": repeats_of(record),
        "command": command_of(upload),
        "has_output": upload.format != "table",
        "output": upload.format != "table" and is_small and excerpt_of(_output(run, detail)),
        "is_large": not is_small,
        "profiles": attached_to(run),
        "is_profiled": "profile" in detail,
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


def _output(run: Run, detail: Mapping[str, Any]) -> str:
    # The agent's upload is one execution, and its lines before and after the run matter too.
    is_all_its_own = "execution" in detail and run.upload.run_count == 1
    lines = None if is_all_its_own else detail.get("lines")
    return text_of(run.upload, detail.get("path", ""), lines)


def _warnings(run: Run, record: RunRecord) -> list[str]:
    unsteady = [message for flag, message in _UNSTEADY.items() if run.steadiness & flag]
    return [*(warning.message for warning in record.warnings), *unsteady]


def _procedures(procedures: Mapping[str, Mapping[str, float]]) -> dict[str, Any] | None:
    names = [name for name in FIGURES if any(name in figures for figures in procedures.values())]
    rows = [(name, [figures.get(n) for n in names]) for name, figures in procedures.items()]
    return {"names": names, "rows": rows} if rows else None
