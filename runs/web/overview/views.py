from django.db.models import OuterRef, Subquery, Sum
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of, visible_projects
from runs.analysis.wording import title_of
from runs.catalog import select
from runs.catalog.hosts import hosts_of
from runs.compare.lifecycle import document_of, headlines, listed_comparisons, pinned_first
from runs.models import Bucket, Comparison, Upload
from runs.reports.body import answer_of
from runs.reports.view import Links, View
from runs.web.browse.uploads import listed_uploads
from runs.web.overview.questions import questions_for
from runs.web.snapshot import in_snapshot

_LISTED = 6
_SMALL_DOCUMENT_BYTES = 200_000


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    own = {"project": OuterRef("pk")}
    run_count = Bucket.objects.filter(**own).values("project").annotate(total=Sum("run_count"))
    uploads = Upload.objects.filter(**own).order_by("-id")
    found = headlines(OuterRef("pk"))
    projects = visible_projects(Visitor.of(request)).annotate(
        run_count=Subquery(run_count.values("total")),
        uploaded_at=Subquery(uploads.values("received_at")[:1]),
        finding=Subquery(found.values("finding")[:1]),
        finding_title=Subquery(found.values("title")[:1]),
        finding_id=Subquery(found.values("public_id")[:1]),
    )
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
    others = pinned_first(listed_comparisons(found)).exclude(pk=headline.pk if headline else 0)
    comparisons = list(others[: _LISTED + 1])
    titled = [(one, title_of(one.title, one.request["by"])) for one in comparisons[:_LISTED]]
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
        "answer": headline and _answer(headline),
        "comparisons": titled,
        "has_more_comparisons": len(comparisons) > _LISTED,
        "uploads": list(listed_uploads(found).order_by("-id")[:_LISTED]),
        "hosts": hosts[:_LISTED],
        "host_count": len(hosts),
    }
    return render(request, "overview/project.html", context)


def _answer(comparison: Comparison) -> str:
    """The finding and the grid, where they leave room for the rest of the page."""
    small = Comparison.objects.alias(size=Length("document")).filter(size__lt=_SMALL_DOCUMENT_BYTES)
    comparison.document = small.filter(pk=comparison.pk).values_list("document", flat=True).first()
    document = document_of(comparison)
    links = Links(comparison=comparison.get_absolute_url())
    return answer_of(document, View(), links) if document else ""
