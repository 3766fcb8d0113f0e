"""A project's hosts: the list, one host's noise and changes, and renaming or merging them."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from runs.access.rights import Right, Visitor, project_for, rights_of
from runs.analysis.wording import count
from runs.catalog import detail_of, filter_for
from runs.catalog.hosts import Period, hosts_of, periods_of
from runs.catalog.records import fact_evidence
from runs.catalog.selection import select
from runs.compare.spec import read_spec
from runs.history.host_noise import noise_of_host
from runs.ingest import host_names
from runs.ingest.curation import Conflict
from runs.ingest.host_names import standing_renames
from runs.jsontext import storable
from runs.models import Project, Run
from runs.problems import NotFound
from runs.web.addresses import builder_url, runs_url, with_query
from runs.web.editing import go_to
from runs.web.frame import in_snapshot
from runs.web.host_noise import noise_tables
from runs.web.run_table import in_reading_order
from runs.web.snippets import python_call, snippets_for

_COLUMNS = ("cpu", "logical_cpus", "memory_gib", "kernel", "microcode", "pti", "hypervisor")
_PERIODS = 200


@dataclass(frozen=True, slots=True)
class FactChange:
    key: str
    before: str
    after: str
    compare_url: str


@require_safe
@in_snapshot
def hosts(request: HttpRequest, project: str) -> HttpResponse:
    """A host's name may hold any character, so its page is this one with `?host=NAME`."""
    found = project_for(Visitor.of(request), project)
    if name := storable(request.GET.get("host", "")):
        return _host_page(request, found, name)
    listed = hosts_of(found)
    keys = [key for key in _COLUMNS if any(key in host.facts for host in listed)]
    path = f"projects/{found.slug}/hosts/"
    context = {
        "project": found,
        "keys": keys,
        "hosts": [(host, [host.facts.get(key, "") for key in keys]) for host in listed],
        "snippets": snippets_for(request, found, python_call("hosts", "hosts"), path),
    }
    return render(request, "browse/hosts.html", context)


def _host_page(request: HttpRequest, project: Project, name: str) -> HttpResponse:
    if not (periods := periods_of(project, name)):
        raise NotFound("host")
    # Results that were imported without a snapshot say nothing of the facts they lack.
    known = {key: value for period in periods for key, value in period.facts.items()}
    evidence = _evidence(project, name, known)
    facts = [
        (key, known[key], evidence.get(key, "")) for key in in_reading_order(known) if key != "host"
    ]
    call = python_call("periods", "host_periods", name)
    path = f"projects/{project.slug}/hosts/periods/"
    context = {
        "project": project,
        "name": name,
        "may_edit": Right.EDIT in rights_of(Visitor.of(request), project),
        "renames": [one for one in standing_renames(project) if one.new_host_name == name],
        "facts": [fact for fact in facts if not fact[0].startswith("mitigation.")],
        "mitigations": [fact for fact in facts if fact[0].startswith("mitigation.")],
        "noise": noise_tables(noise_of_host(project, name)),
        "periods": [(one, _changes(project, name, one)) for one in periods[::-1][:_PERIODS]],
        "earlier_count": max(len(periods) - _PERIODS, 0),
        "run_count": sum(period.run_count for period in periods),
        "runs_url": runs_url(project, "host", name),
        "filter_query": with_query("", [("filter", filter_for("host", name))]),
        "snippets": snippets_for(request, project, call, path, [("host", name)]),
    }
    return render(request, "browse/host.html", context)


def _evidence(project: Project, host: str, facts: Mapping[str, str]) -> dict[str, str]:
    """What decided PTI and the hypervisor, in the host's newest run that has them."""
    wanted = {key: facts[key] for key in ("pti", "hypervisor") if key in facts}
    selection = select(project, [filter_for(*pair) for pair in {"host": host, **wanted}.items()])
    run = Run.objects.filter(pk=selection.newest_by("host").get(host, 0)).first()
    return fact_evidence(run, detail_of(run), wanted) if run and wanted else {}


def _changes(project: Project, host: str, period: Period) -> list[FactChange]:
    changes = []
    for key in in_reading_order(period.changes):
        before, after = period.changes[key]
        spec = read_spec(
            {
                "by": [key],
                "baseline": {key: before},
                "filter": [filter_for("host", host), filter_for(key, before, after)],
            }
        )
        url = f"{builder_url(project)}?{spec.as_query()}"
        changes.append(FactChange(key, before, after, url))
    return changes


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
