"""A project's hosts, and how one of them changed."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.access.rights import Right, Visitor, project_for, rights_of
from runs.analysis.spec import Spec
from runs.catalog import filter_for
from runs.catalog.hosts import Period, hosts_of, periods_of
from runs.ingest.host_names import standing_renames
from runs.jsontext import storable
from runs.models import Project
from runs.problems import NotFound
from runs.web.browse.columns import in_reading_order
from runs.web.browse.run_facts import runs_url
from runs.web.comparison.showing import builder_url
from runs.web.snapshot import in_snapshot
from runs.web.snippets import python_call, snippets_for, with_query

_COLUMNS = ("cpu", "logical_cpus", "memory_gib", "kernel", "microcode", "pti", "hypervisor")
_PERIODS = 200


@dataclass(frozen=True, slots=True)
class Change:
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
    facts = [(key, known[key]) for key in in_reading_order(known) if key != "host"]
    call = python_call("periods", "host_periods", name)
    path = f"projects/{project.slug}/hosts/periods/"
    context = {
        "project": project,
        "name": name,
        "may_edit": Right.EDIT in rights_of(Visitor.of(request), project),
        "renames": [one for one in standing_renames(project) if one.new_host_name == name],
        "facts": [fact for fact in facts if not fact[0].startswith("mitigation.")],
        "mitigations": [fact for fact in facts if fact[0].startswith("mitigation.")],
        "periods": [(one, _changes(project, name, one)) for one in periods[::-1][:_PERIODS]],
        "earlier_count": max(len(periods) - _PERIODS, 0),
        "run_count": sum(period.run_count for period in periods),
        "runs_url": runs_url(project, "host", name),
        "filter_query": with_query("", [("filter", filter_for("host", name))]),
        "snippets": snippets_for(request, project, call, path, [("host", name)]),
    }
    return render(request, "browse/host.html", context)


def _changes(project: Project, host: str, period: Period) -> list[Change]:
    changes = []
    for key in in_reading_order(period.changes):
        before, after = period.changes[key]
        spec = Spec.from_json(
            {
                "by": [key],
                "baseline": {key: before},
                "filter": [filter_for("host", host), filter_for(key, before, after)],
            }
        )
        url = f"{builder_url(project)}?{spec.as_query()}"
        changes.append(Change(key, before, after, url))
    return changes
