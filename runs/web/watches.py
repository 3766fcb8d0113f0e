"""Making a watch from a History view, and a watch's own page."""

from itertools import count
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from runs.access.rights import Right, Visitor, project_for, rights_of
from runs.models.watch import Watch
from runs.notification import channels
from runs.watches import alerts, definition
from runs.watches.messages import EVENTS
from runs.web.addresses import newest_page, with_query
from runs.web.editing import changed_values, digests_of, go_to
from runs.web.frame import site_url

_TICKED = ("channels", "notify")


def history_url(watch: Watch) -> str:
    chosen = watch.summary
    query = [("filter", text) for text in watch.filter]
    if chosen:
        query += [("over", chosen["over"]), ("metric", chosen["metric"][0])]
        query += [("split", key) for key in chosen["split"]]
    query += [("margin", str(watch.margin))]
    return with_query(f"{watch.project.get_absolute_url()}history/", query)


@require_POST
def create(request: HttpRequest, project: str) -> HttpResponse:
    """A second click on the same view leads to the watch that the first one made."""
    found = project_for(visitor := Visitor.of(request), project, Right.EDIT)
    form = request.POST
    given: dict[str, Any] = {name: form.getlist(name) for name in ("filter", "metric", "split")}
    given |= {"over": form.get("over", ""), "margin": form.get("margin") or 0.02}
    existing = list(definition.watches_of(found))
    for watch in existing:
        if all(str(getattr(watch, name)) == str(value) for name, value in given.items()):
            return go_to(request, watch.get_absolute_url(), "This view is watched already.")
    taken = {watch.name for watch in existing}
    names = (f"nightly-{number}" if number > 1 else "nightly" for number in count(1))
    given["name"] = next(name for name in names if name not in taken)
    watch = definition.create_watch(found, given, by=visitor.name, site=site_url(request))
    return go_to(request, watch.get_absolute_url(), "Watching. Choose below whom to tell.")


@require_http_methods(["GET", "HEAD", "POST"])
def watch_page(request: HttpRequest, project: str, watch: str) -> HttpResponse:
    visitor, is_edit = Visitor.of(request), request.method == "POST"
    owner = project_for(visitor, project, Right.EDIT if is_edit else Right.READ)
    found, rights = definition.watch_named(owner, watch), rights_of(visitor, owner)
    if is_edit and "delete" in request.POST:
        definition.delete_watch(found, visitor.name)
        return go_to(request, f"{owner.get_absolute_url()}alerts/", f"Deleted {found.name}.")
    if is_edit:
        given = _edits(request.POST, found)
        found = definition.edit_watch(found, given, by=visitor.name, is_owner=Right.OWN in rights)
        return go_to(request, found.get_absolute_url(), "Saved.")
    offered = [one.name for one in channels.listed()] if Right.OWN in rights else []
    context = {
        "project": owner,
        "watch": found,
        "history_url": history_url(found),
        **newest_page(request, alerts.alerts_of(owner).filter(watch=found)),
        "may_edit": Right.EDIT in rights,
        "form": _texts(found),
        "opened": digests_of(_texts(found)),
        "channels": sorted({*offered, *channels.picked(owner), *found.channels}),
        "events": EVENTS,
    }
    return render(request, "watches/watch.html", context)


def _texts(watch: Watch) -> dict[str, str]:
    return {
        "name": watch.name,
        "filter": "\n".join(watch.filter),
        "over": watch.over,
        "metric": ", ".join(watch.metric),
        "split": ", ".join(watch.split),
        "margin": f"{watch.margin:g}",
        "quiet_s": f"{watch.quiet_s:.0f}",
        **{name: "\n".join(sorted(getattr(watch, name))) for name in _TICKED},
    }


def _edits(form: QueryDict, watch: Watch) -> dict[str, Any]:
    current = _texts(watch)
    typed = {name: form.get(name, "") for name in current}
    typed |= {name: "\n".join(sorted(form.getlist(name))) for name in _TICKED}
    return {
        name: text.splitlines() if name in ("filter", *_TICKED) else text
        for name, text in changed_values(form, typed, current).items()
    }
