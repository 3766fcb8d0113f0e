"""Every route, with every role. A route that is not listed here fails the test."""

import json
import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from runs.access.tokens import issue_token
from runs.models import Comparison, Project, User
from runs.projects import rename_project
from tests.support.api import Api, accepted
from tests.support.experiments import PTI, agent_runs
from tests.support.nightlies import nightlies
from tests.support.people import signed_in

P, API = "p/<str:project>/", "api/v1/"
OF_PROJECT, OF_COMPARISON = f"{API}projects/<str:project>/", f"{API}comparisons/<str:id>/"

#: What each method needs: a right in the project, or `link`, which a shared link gives too.
ROUTES = {
    **{
        P + path: {"GET": "read"}
        for path in (
            "", "compare/", "comparisons/", "history/", "runs/", "uploads/", "hosts/", "changes/",
            "values/",
        )
    },
    f"{P}experiments/": {"GET": "read"},
    f"{OF_PROJECT}experiments/": {"GET": "read", "POST": "upload"},
    f"{P}alerts/": {"GET": "read"},
    f"{P}alerts/links/": {"POST": "own"},
    f"{P}watches/": {"POST": "edit"},
    f"{P}watches/<str:watch>/": {"GET": "read", "POST": "edit"},
    "a/<str:id>": {"GET": "read"},
    "a/<str:id>/triage/": {"POST": "edit"},
    f"{OF_PROJECT}alerts/": {"GET": "read"},
    f"{OF_PROJECT}watches/": {"GET": "read", "POST": "edit"},
    f"{OF_PROJECT}watches/<str:watch>/": {"GET": "read", "PATCH": "edit", "DELETE": "edit"},
    f"{API}alerts/<str:id>/": {"GET": "read", "PATCH": "edit"},
    f"{P}runs/edit/": {"GET": "edit", "POST": "edit"},
    f"{P}hosts/rename/": {"GET": "edit", "POST": "edit"},
    f"{P}hosts/rename/undo/": {"POST": "edit"},
    f"{P}import/": {"GET": "upload", "POST": "upload"},
    f"{P}import/confirm/": {"POST": "upload"},
    "p/<str:slug>/settings/": {"GET": "own", "POST": "own"},
    **{
        f"c/<str:id>{path}": {"GET": "link"}
        for path in (
            "", "/", "/charts/<str:name>.json", "/cells/<int:index>/",
            "/cells/<int:index>/<str:name>.json",
        )
    },
    "c/<str:id>/embed/": {"GET": "embed"},
    "c/<str:id>/save/": {"POST": "read"},
    "c/<str:id>/describe/": {"POST": "edit"},
    "c/<str:id>/share/": {"POST": "edit"},
    "c/<str:id>/pin/": {"POST": "edit"},
    "c/<str:id>/expect/": {"POST": "edit"},
    "c/<str:id>/delete/": {"POST": "own"},
    "r/<str:id>": {"GET": "read"},
    "r/<str:id>/charts/<str:name>.json": {"GET": "read"},
    "r/<str:id>/output.txt": {"GET": "read"},
    "r/<str:id>/edit/": {"POST": "edit"},
    "r/<str:id>/profiles/": {"POST": "edit"},
    "c/<str:id>/share/profiles/": {"POST": "edit"},
    f"{API}runs/<str:id>/profiles/": {"GET": "read", "POST": "upload"},
    f"{API}runs/<str:id>/profiles/<str:profile>/": {"DELETE": "edit"},
    f"{OF_COMPARISON}cells/<int:index>/profile/": {"GET": "link"},
    "u/<str:id>": {"GET": "read"},
    "u/<str:id>/delete/": {"GET": "edit", "POST": "edit"},
    **{
        OF_PROJECT + path: {"GET": "read"}
        for path in (
            "runs/", "runs/export.csv", "runs/export.jsonl", "dimensions/", "hosts/",
            "hosts/periods/", "hosts/noise/", "changes/", "history/",
        )
    },
    OF_PROJECT: {"GET": "read", "PATCH": "edit"},
    f"{OF_PROJECT}uploads/": {"GET": "read", "POST": "upload"},
    f"{OF_PROJECT}uploads/several/": {"POST": "upload"},
    f"{OF_PROJECT}facts/": {"POST": "read or upload"},
    f"{OF_PROJECT}runs/edit/": {"POST": "edit"},
    f"{OF_PROJECT}runs/delete/": {"POST": "edit"},
    f"{OF_PROJECT}hosts/rename/": {"POST": "edit"},
    f"{OF_PROJECT}hosts/rename/undo/": {"POST": "edit"},
    f"{OF_PROJECT}comparisons/": {"GET": "read", "POST": "read"},
    f"{API}uploads/<str:id>/": {"GET": "read", "DELETE": "edit"},
    f"{API}uploads/<str:id>/raw/": {"GET": "read"},
    f"{API}runs/<str:id>/": {"GET": "read", "PATCH": "edit", "DELETE": "edit"},
    f"{API}runs/<str:id>/series/": {"GET": "read"},
    OF_COMPARISON: {"GET": "link", "PATCH": "edit", "DELETE": "own"},
    f"{OF_COMPARISON}refresh/": {"POST": "read"},
    **{
        OF_COMPARISON + path: {"GET": "link"}
        for path in (
            "runs/", "export.csv", "export.md", "export.txt", "export.html", "export.svg",
            "cells/<int:index>/",
            "charts/", "charts/<str:name>/",
        )
    },
}  # fmt: skip
#: These belong to no project, and must not name one that the visitor may not see.
GENERAL = [
    "", "healthz", "readyz", "metrics", "agent.pyz", "sign-in/", "sign-out/", "welcome/",
    "account/", "people/", "projects/new/", f"{API}projects/", f"{API}schema/", f"{API}docs/",
    "channels/", f"{API}^(?P<route>.*)$",
]  # fmt: skip
ALL = {"read", "upload", "edit", "own"}
PEOPLE = {
    "anonymous": set(),
    "outsider": set(),
    "viewer": {"read"},
    "editor": ALL - {"own"},
    "owner": ALL,
    "admin": ALL,
}
TOKENS = {"read": {"read"}, "upload": {"upload"}, "full": ALL, "foreign": set()}
#: Personal tokens, by person and scope. Each has the lesser of the two.
PERSONAL = [
    ("outsider", "full"), ("viewer", "full"), ("viewer", "upload"), ("editor", "full"),
    ("owner", "full"), ("owner", "upload"), ("admin", "read"),
]  # fmt: skip
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
SECRET = "confidential"


def routes_of(resolver, prefix=""):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes_of(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def test_every_route_is_listed():
    assert sorted(routes_of(get_resolver())) == sorted([*ROUTES, *GENERAL])


@pytest.fixture
def world(db):
    api = Api(SECRET)
    parts = next(agent_runs())
    upload = accepted(api.send_form(parts.pop("file"), **parts))["id"]
    api.upload(PTI)
    for one in api.runs("threads=1", "workload=read"):
        api.client.post(api.address(f"runs/{one['id']}/profiles/"), "main;scan 1", "text/plain")
    comparison, run = api.compare(by=["pti"], title=SECRET)["id"], api.runs()[0]["id"]
    api.upload(json.dumps([*nightlies(range(8)), *nightlies([8], level=0.8)]))
    api.post("~/watches/", {"name": "nightly", "filter": ["branch=main"]})
    alert = api.get("~/alerts/").json()["results"][0]["id"]
    visitors = {name: (signed_in(name, api.project), rights) for name, rights in PEOPLE.items()}
    visitors["anonymous"] = (Client(), set())
    for scope, rights in TOKENS.items():
        holder = Api("elsewhere") if scope == "foreign" else Api(api.project, scope)
        visitors[f"{scope} token"] = (holder.client, rights)
    for name, scope in PERSONAL:
        secret = issue_token(User.objects.get(username=name), scope)
        client = Client(headers={"Authorization": f"Bearer {secret}"})
        visitors[f"{name}'s personal {scope} token"] = (client, PEOPLE[name] & TOKENS[scope])
    return visitors, {"a": alert, "c": comparison, "r": run, "u": upload}


def address_of(route, ids):
    kind = route.removeprefix(API)[0]
    chart = "throughput" if kind == "r" else "dots" if "cells" in route else "means"
    values = {"project": SECRET, "slug": SECRET, "id": ids.get(kind), "index": "0", "name": chart}
    values |= {"profile": "0" * 24, "watch": "nightly"}
    query = "?host=db1" if route.endswith(("periods/", "noise/", f"{P}hosts/rename/")) else ""
    return "/" + re.sub(r"<\w+:(\w+)>", lambda match: values[match[1]], route) + query


def ask(client, method, address):
    """Whatever the request does is undone."""
    with transaction.atomic():
        response = client.generic(
            method, address, "" if method == "GET" else "{}", "application/json"
        )
        body = response.getvalue()
        transaction.set_rollback(True)
    return response.status_code, body


@pytest.mark.slow
@pytest.mark.parametrize(
    "opened",
    [
        "shared",
        *(pytest.param(one, marks=pytest.mark.one_database) for one in ("private", "public")),
    ],
)
def test_each_role_gets_what_it_may_and_outsiders_learn_nothing(world, opened):
    visitors, ids = world
    Comparison.objects.update(shared=opened == "shared", shares_profiles=True)
    Project.objects.filter(slug=SECRET).update(is_public=opened == "public")
    wrong = []
    for route, needs in ROUTES.items():
        for name, (client, granted) in visitors.items():
            # Pages take no token, as the projects' tokens show.
            if "personal" in name and not route.startswith(API):
                continue
            rights = granted if route.startswith(API) or "token" not in name else set()
            rights = rights | {"read"} if opened == "public" else rights
            may = rights | ({"link", "embed"} if opened != "private" else set())
            may |= {"link"} if "read" in rights else set()
            # Methods that a route lacks are tried where their refusal could tell a secret.
            for method in METHODS if opened == "private" and "personal" not in name else needs:
                status, _ = ask(client, method, address_of(route, ids))
                if method not in needs:
                    expected = {405} if "settings" not in route or "own" in may else {401, 403, 404}
                elif may.intersection(needs[method].split(" or ")):
                    expected = {200, 302} if method == "GET" else {200, 201, 204, 303, 400}
                    if (method, route) == ("POST", "u/<str:id>/delete/"):
                        # It first says how many runs that touches.
                        expected = {409}
                else:
                    expected = {401, 403} if rights and needs[method] != "embed" else {404}
                if status not in expected:
                    wrong.append((name, method, route, status))
    assert not wrong


def test_a_private_project_looks_like_one_that_does_not_exist(world):
    visitors, ids = world
    others = {kind: "0" * len(id) for kind, id in ids.items()}
    client = visitors["foreign token"][0]
    for route in filter(lambda route: route.startswith(API), ROUTES):
        for method in ROUTES[route]:
            missing = address_of(route, others).replace(SECRET, "nothing")
            assert ask(client, method, address_of(route, ids)) == ask(client, method, missing)


def test_a_former_name_tells_a_stranger_no_more_than_one_that_was_never_used(world):
    visitors, ids = world
    rename_project(Project.objects.get(slug=SECRET), "renamed")
    for route in filter(lambda route: "<str:project>" in route or "slug" in route, ROUTES):
        stranger = "outsider's personal full token" if route.startswith(API) else "outsider"
        for method in ROUTES[route]:
            status, body = ask(visitors[stranger][0], method, address_of(route, ids))
            assert status == 404 and b"renamed" not in body, route
            status, _ = ask(visitors["owner"][0], method, address_of(route, ids))
            is_page = method == "GET" and not route.startswith(API)
            assert status in ({302} if is_page else {200, 201, 204, 303, 400}), route


def test_general_routes_name_no_private_project(world):
    visitors, _ = world
    for name in ("anonymous", "outsider", "foreign token", "outsider's personal full token"):
        for route in GENERAL:
            status, body = ask(visitors[name][0], "GET", f"/{route.partition('^')[0]}")
            assert status in (200, 302, 401, 403, 404, 405, 410), (name, route)
            assert f"/{SECRET}".encode() not in body, (name, route)
    assert f"/{SECRET}".encode() in ask(visitors["viewer"][0], "GET", "/")[1]
    assert ask(visitors["owner"][0], "GET", "/people/")[0] == 403
