"""The home page, and a project's overview with the comparisons that it suggests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of, visible_projects
from runs.analysis.arrangement import in_order_of_trial
from runs.analysis.builds import sorts_by_value
from runs.analysis.wording import listing, title_of
from runs.catalog import Catalog, select
from runs.catalog.columns import MISSING
from runs.catalog.hosts import hosts_of
from runs.compare.lifecycle import (
    document_of,
    headlines,
    is_outdated,
    listed_comparisons,
    pinned_first,
)
from runs.dimensions import UNKNOWN
from runs.models import Bucket, Comparison, Project, Upload
from runs.reports.page import answer_of
from runs.reports.view import Links, View
from runs.stats.arrays import Indices, combine, varies_within
from runs.web.addresses import builder_url, with_query
from runs.web.cards import SMALL_DOCUMENT_BYTES, cards_of
from runs.web.frame import in_snapshot

_MOST_QUESTIONS = 6
#: With more values than this, a dimension is a history or a list of machines, not a choice.
_MOST_VARIANTS = 8
#: Values that have an order are a series, of which the heat map shows this many.
_MOST_ORDERED = 36
_CELL_KEYS = ("workload", "threads")
#: Changes that people make on purpose. They are offered in place of what varies with them.
_DELIBERATE = ("pti", "db", "db_version", "kernel", "hypervisor", "malloc", "host")
#: The newest buckets say what is being studied, and bound the work in a very large project.
_NEWEST_BUCKETS = 20_000
_LISTED = 6


@dataclass(frozen=True, slots=True)
class Question:
    key: str
    values: list[str]
    url: str
    #: The other dimensions that divide the runs in just the same way.
    along_with: tuple[str, ...] = ()

    @property
    def companions(self) -> str:
        return listing(self.along_with, 3)


def questions_for(project: Project, filters: Sequence[str] = ()) -> list[Question]:
    """Only those with a cell: some workload and concurrency that two variants were measured at."""
    selection = select(project, filters)
    catalog, places = selection.catalog, selection.places
    kept = [("filter", text) for text in filters]
    places = places[catalog.is_good[places]][-_NEWEST_BUCKETS:]
    cell, cells = combine(*(_codes(catalog, key, places) for key in _CELL_KEYS))
    keys = in_order_of_trial(catalog.keys - {*_CELL_KEYS, "tool"})
    by_division: dict[bytes, Question] = {}
    for key in dict.fromkeys([*(key for key in _DELIBERATE if key in keys), *keys]):
        codes = _codes(catalog, key, places)
        present = np.flatnonzero(np.bincount(codes + 1)[1:] > 0)
        if not 1 < len(present) <= _MOST_ORDERED:
            continue
        column = catalog.side(key)[0].column(key)
        values = column.texts(column.in_order(present))
        is_series = key in _DELIBERATE and sorts_by_value(key, values)
        if len(values) > _MOST_VARIANTS and not is_series:
            continue
        if not varies_within(cell, len(cells), codes).any():
            continue
        variant, example = combine(codes)
        division = example[variant].tobytes()
        if same := by_division.get(division):
            by_division[division] = replace(same, along_with=(*same.along_with, key))
        else:
            url = with_query(builder_url(project), [("by", key), *kept])
            by_division[division] = Question(key, values, url)
    return list(by_division.values())[:_MOST_QUESTIONS]


def _codes(catalog: Catalog, key: str, places: Indices) -> Indices:
    """Each bucket's value of a key, with -1 where it is missing or unknown."""
    column, codes = catalog.codes_of(key, places)
    unknown = column.code_of(UNKNOWN) or MISSING
    return np.where((codes == MISSING) | (codes == unknown), -1, codes)


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    own = {"project": OuterRef("pk")}
    run_count = Bucket.objects.filter(**own).values("project").annotate(total=Sum("run_count"))
    uploads = Upload.objects.filter(**own).order_by("-id")
    found = headlines(OuterRef("pk"))
    projects = visible_projects(Visitor.of(request)).annotate(
        run_count=Subquery(run_count.values("total")),
        uploaded_at=Subquery(uploads.values("received_at")[:1]),
        shown_id=Subquery(found.values("pk")[:1]),
    )
    by_shown = {project.shown_id: project for project in projects if project.shown_id}
    shown = Comparison.objects.filter(pk__in=by_shown, deleted_at__isnull=True)
    for card in cards_of(shown.select_related("project").defer("document", "frozen_runs")):
        by_shown[card.comparison.pk].card = card  # type: ignore[attr-defined]
    newest_first = sorted(projects, key=lambda one: one.uploaded_at or one.created_at, reverse=True)
    context = {
        "projects": [project for project in newest_first if not project.demo],
        "studies": sorted((one for one in newest_first if one.demo), key=lambda one: one.pk),
    }
    return render(request, "overview/home.html", context)


@require_safe
@in_snapshot
def overview(request: HttpRequest, project: str) -> HttpResponse:
    visitor = Visitor.of(request)
    found = project_for(visitor, project)
    rights, selection = rights_of(visitor, found), select(found)
    hosts = sorted(hosts_of(found), key=lambda host: host.last_reported_at, reverse=True)
    headline = headlines(found).first()
    if headline:
        headline.project = found
    others = pinned_first(listed_comparisons(found)).exclude(pk=headline.pk if headline else 0)
    comparisons = list(others[: _LISTED + 1])
    states = {value: n for facet in selection.state_facets() for value, n in facet.values}
    context = {
        "project": found,
        "may_upload": Right.UPLOAD in rights,
        "may_edit": Right.EDIT in rights,
        "may_own": Right.OWN in rights,
        "run_count": selection.count(),
        "failed_count": states.get("failed", 0),
        "incomplete_count": states.get("incomplete", 0),
        "excluded_count": states.get("true", 0),
        "questions": questions_for(found),
        "headline": headline,
        "headline_title": headline and title_of(headline.title, headline.request["by"]),
        "is_outdated": headline and is_outdated(headline),
        "card": headline and cards_of([headline])[0],
        "answer": headline and _answer(headline),
        "comparisons": cards_of(comparisons[:_LISTED]),
        "has_more_comparisons": len(comparisons) > _LISTED,
        "uploads": list(listed_uploads(found).order_by("-id")[:_LISTED]),
        "hosts": hosts[:_LISTED],
        "host_count": len(hosts),
    }
    return render(request, "overview/project.html", context)


def _answer(comparison: Comparison) -> str:
    """The finding and the grid, where they leave room for the rest of the page."""
    small = Comparison.objects.alias(size=Length("document")).filter(size__lt=SMALL_DOCUMENT_BYTES)
    comparison.document = small.filter(pk=comparison.pk).values_list("document", flat=True).first()
    document = document_of(comparison)
    links = Links(comparison=comparison.get_absolute_url())
    return answer_of(document, View(), links) if document else ""


def listed_uploads(project: Project) -> QuerySet[Upload]:
    return project.uploads.defer("files", "options")
