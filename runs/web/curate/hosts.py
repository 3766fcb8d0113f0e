"""Renaming a host, with a question before two are merged, and undoing it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect

from runs.access.rights import Right, Visitor, project_for
from runs.analysis.wording import count
from runs.catalog.hosts import hosts_of
from runs.ingest import host_names
from runs.ingest.curation import Conflict
from runs.jsontext import storable
from runs.models import Project
from runs.problems import NotFound
from runs.web.browse.columns import in_reading_order
from runs.web.outcome import go_to
from runs.web.snippets import with_query


@require_http_methods(["GET", "HEAD", "POST"])
def rename_host(request: HttpRequest, project: str) -> HttpResponse:
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.EDIT)
    old = storable(request.GET.get("host", ""))
    if not (old and host_names.runs_of_host(found, old).count()):
        if shown := found.host_names.get(old):
            message = f"The host {old} has been renamed to {shown} since this page was opened."
            raise Conflict("renamed-since", f"{message} Nothing was changed.")
        raise NotFound("host")
    if request.method != "POST":
        return _ask_to_merge(request, found, old, request.GET.get("name", ""))
    new, may_merge = request.POST.get("name", "").strip(), "merge" in request.POST
    try:
        done = host_names.rename_host(found, visitor.name, old, new, may_merge=may_merge)
    except host_names.WouldMerge:
        url = with_query(request.path, [("host", old), ("name", new)])
        return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
    message = "The host has that name already."
    if done.change:
        runs = count(done.run_count, "run")
        message = f"{done.change.description} in {runs}, and in its uploads from now on."
    return go_to(request, _host_url(found, done.name), message)


@require_POST
def undo_rename(request: HttpRequest, project: str) -> HttpResponse:
    visitor = Visitor.of(request)
    found = project_for(visitor, project, Right.EDIT)
    change = host_names.rename_by_id(found, _number(request.POST.get("change", "")))
    done = host_names.undo_rename(change, visitor.name)
    message = f"The host {done.name} has its name again, in {count(done.run_count, 'run')}."
    url = _host_url(found, done.name if done.run_count else "")
    return go_to(request, url, message if done.change else "That rename was undone already.")


def _ask_to_merge(request: HttpRequest, project: Project, old: str, new: str) -> HttpResponse:
    hosts = {host.name: host for host in hosts_of(project)}
    if old == new or not hosts.keys() >= {old, new}:
        return redirect(_host_url(project, old))
    ours, theirs = hosts[old], hosts[new]
    differences = [("runs", f"{ours.run_count:,}", f"{theirs.run_count:,}")] + [
        (key, ours.facts[key], theirs.facts[key])
        for key in in_reading_order(ours.facts.keys() & theirs.facts.keys())
        if key != "host" and ours.facts[key] != theirs.facts[key]
    ]
    context = {
        "project": project,
        "old": old,
        "new": new,
        "differences": differences,
        "back_url": _host_url(project, old),
    }
    return render(request, "curate/merge.html", context)


def _host_url(project: Project, name: str) -> str:
    return with_query(f"{project.get_absolute_url()}hosts/", [("host", name)] if name else [])


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 19 else 0
