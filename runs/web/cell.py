"""The evidence for one cell. Series are not frozen, so only the project's readers see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs import metrics
from runs.access.rights import Right, Visitor, comparison_for, rights_of
from runs.analysis import wording
from runs.analysis.costs import WHOLE_MACHINE
from runs.analysis.document import Document, MetricEntry, place_keys, reference_of
from runs.analysis.wording import title_of
from runs.catalog import details_of
from runs.compare import lifecycle
from runs.compare.evidence import Evidence, FrozenRun, cell_evidence, finished_document
from runs.compare.profiles import profiles_for
from runs.models import Comparison
from runs.problems import NotFound
from runs.reports.charts.comparison import metric_entry
from runs.reports.charts.runs import CellSide, dots_figure, series_figure
from runs.reports.charts.theme import variant_colours
from runs.reports.charts.thinning import thinning_note
from runs.reports.grid import shade_of
from runs.reports.noise import verdict_of
from runs.reports.profiles import profile_html
from runs.reports.view import Links
from runs.web.comparison import as_requested, question_url
from runs.web.figures import figure_response

#: For each side: the runs that are drawn and listed, and those whose series are drawn.
_MOST_RUNS, _MOST_SERIES = 500, 20


@dataclass(frozen=True, slots=True)
class _CellContext:
    comparison: Comparison
    #: With the document that the address names.
    seen: Comparison
    links: Links
    document: Document
    evidence: Evidence
    metric: MetricEntry
    sides: tuple[CellSide, CellSide]
    is_member: bool


@require_safe
def cell_page(request: HttpRequest, id: str, index: int) -> HttpResponse:
    opened = _open(request, id, index)
    comparison, cell, spec = opened.comparison, opened.evidence.cell, opened.document["spec"]
    keys = place_keys(opened.document)
    is_outdated = lifecycle.is_outdated(comparison)
    since = _changes_since(opened) if is_outdated else {}
    listed = [
        (
            side,
            side.colour,
            run,
            run["metrics"][cell["metric"]],
            since.get(run["id"]),
        )
        for side in opened.sides
        for run in side.runs
    ]
    profile = next(profiles_for(Visitor.of(request), opened.seen, index), None)
    lengths = [len(one["seconds"]) for one in _series(opened).values()]
    context = {
        "project": comparison.project if opened.is_member else None,
        "back_url": opened.links.page if comparison.saved else question_url(comparison),
        "back_title": title_of(comparison.title, spec["by"]),
        "title": wording.place_name(cell["row"] | cell["column"], keys) or "All runs",
        "dots_url": opened.links.under(f"/cells/{index}/dots.json"),
        "series_url": opened.links.under(f"/cells/{index}/series.json"),
        "cell": cell,
        "metric": wording.metric_name(opened.metric),
        "change": wording.change(cell["ratio"]),
        "symbol": wording.SYMBOLS[cell["verdict"]],
        "verdict": verdict_of(cell),
        "heat": shade_of(cell["speedup"], cell["verdict"]),
        "explanation": opened.evidence.explanation,
        "warnings": [one for one in opened.document["warnings"] if one["code"] in cell["flags"]],
        "sides": opened.sides,
        "has_series": bool(lengths),
        "thinning": thinning_note(max(lengths, default=0)),
        "costs": list(_costs(opened)),
        "profile": profile_html(opened.document, profile) if profile else "",
        "runs": listed,
        "is_outdated": is_outdated,
        "has_batches": any(run["batch"] for _, _, run, _, _ in listed),
        "is_cut": any(len(side.runs) == _MOST_RUNS for side in opened.sides),
        "most_runs": _MOST_RUNS,
    }
    return render(request, "comparison/cell.html", context)


@require_safe
def cell_chart(request: HttpRequest, id: str, index: int, name: str) -> HttpResponse:
    opened = _open(request, id, index)
    if name == "dots":
        return figure_response(
            dots_figure(opened.sides, opened.metric, with_links=opened.is_member)
        )
    if name != "series" or not (series := _series(opened)):
        raise NotFound("chart")
    warmup_s = opened.document["spec"]["warmup_s"]
    return figure_response(series_figure(opened.sides, series, opened.metric, warmup_s))


def _open(request: HttpRequest, id: str, index: int) -> _CellContext:
    visitor = Visitor.of(request)
    comparison = comparison_for(visitor, id, or_preview=True)
    seen, links = as_requested(request, comparison)
    document = finished_document(seen)
    evidence = cell_evidence(seen, index, _MOST_RUNS)
    cell, variants = evidence.cell, document["variants"]
    place = [one["variant"] for one in variants].index(cell["variant"])
    before = reference_of(document, cell["variant"])
    colours = variant_colours(document)
    sides = (
        CellSide(
            before,
            variants[before]["name"],
            cell["baseline_mean"],
            evidence.baseline_runs,
            colours[before],
        ),
        CellSide(place, variants[place]["name"], cell["mean"], evidence.runs, colours[place]),
    )
    is_member = Right.READ in rights_of(visitor, comparison.project)
    metric = metric_entry(document, cell["metric"])
    return _CellContext(comparison, seen, links, document, evidence, metric, sides, is_member)


def _changes_since(opened: _CellContext) -> dict[str, str]:
    """By id, `excluded` or `deleted` for the runs that a new comparison would not count."""
    keys = [bytes.fromhex(run["id"]) for side in opened.sides for run in side.runs]
    found = opened.comparison.project.runs.filter(key__in=keys)
    excluded = {bytes(key): flag for key, flag in found.values_list("key", "bucket__excluded")}
    return {
        key.hex(): "excluded" if key in excluded else "deleted"
        for key in keys
        if excluded.get(key, True)
    }


def _series(opened: _CellContext) -> dict[str, Any]:
    if not opened.is_member:
        return {}
    keys = [bytes.fromhex(run["id"]) for side in opened.sides for run in side.runs[:_MOST_SERIES]]
    found = opened.comparison.project.runs.filter(key__in=keys, interval_count__gt=0)
    ids = {pk: bytes(key).hex() for pk, key in found.values_list("pk", "key")}
    return {
        ids[pk]: detail["series"]
        for pk, detail in (details_of(list(ids)) if ids else {}).items()
        if opened.metric["name"] in detail.get("series", {})
    }


def _costs(opened: _CellContext) -> Iterator[tuple[str, str, float, float, str]]:
    """Each cost per operation that both sides have: its name, unit, two means and change."""
    baseline, variant = (side.runs for side in opened.sides)
    for name in sorted({name for run in baseline for name in run["metrics"]}):
        metric = metrics.describe(name, opened.comparison.project.metrics)
        if metric and metric.is_cost and (after := _values(variant, name)):
            old, new = fmean(_values(baseline, name)), fmean(after)
            if old or new:
                unit = metric.unit + ", whole machine" * bool(WHOLE_MACHINE.fullmatch(name))
                yield name, unit, old, new, wording.change(new / old if old else None)


def _values(runs: Sequence[FrozenRun], name: str) -> list[float]:
    return [run["metrics"][name] for run in runs if name in run["metrics"]]
