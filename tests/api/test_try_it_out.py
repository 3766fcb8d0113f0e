"""The API as someone uses it who is signed in and has no token."""

import json

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from runs.api.schema import openapi_document
from runs.models import Comparison
from tests.api.real_ids import make_alert
from tests.support.api import accepted, refused
from tests.support.forms import strict

TABLE = "host,pti,status,qps\ndb1,off,ok,100\ndb1,on,ok,90\ndb1,on,failed,1\n"


def examples():
    """By route and method, the example of every JSON body."""
    return {
        (path, method): body["example"]
        for path, operations in openapi_document()["paths"].items()
        for method, operation in operations.items()
        if (body := operation.get("requestBody", {}).get("content", {}).get("application/json"))
    }


@pytest.fixture
def owner(api):
    client = strict("owner", api.project)
    client.get("/api/v1/docs/")
    client.defaults["HTTP_X_CSRFTOKEN"] = client.cookies["csrftoken"].value
    return client


def test_json_raw_and_multipart_bodies_arrive_whole(api, owner):
    uploads = api.address("~/uploads/")
    for number, kind in enumerate(["text/csv", "application/x-www-form-urlencoded"]):
        assert accepted(owner.post(uploads, f"pti,qps\non,{number + 1}\n", kind))["run_count"] == 1
    file = SimpleUploadedFile("a.csv", b"pti,qps\noff,7\n")
    assert accepted(owner.post(uploads, {"file": file}))["run_count"] == 1
    reply = owner.post(api.address("~/comparisons/"), {"by": ["pti"]}, "application/json")
    assert accepted(reply)["cells"]


@pytest.mark.parametrize(
    "headers", [{"X-CSRFToken": ""}, {"X-CSRFToken": "a" * 32}, {"Origin": "http://other.test"}]
)
def test_a_session_without_the_pages_csrf_token_is_refused(api, owner, headers):
    reply = owner.post(api.address("~/uploads/"), TABLE, "text/csv", headers=headers)
    assert "CSRF" in refused(reply, 403)["message"]
    assert not api.runs()


def test_no_example_changes_anything_that_a_project_holds(api, owner):
    upload, alert = api.upload(TABLE), make_alert(api)
    comparison = api.compare(by=["pti"], title="Ours")
    ids = {"uploads": upload["id"], "comparisons": comparison["id"], "runs": api.runs()[0]["id"]}
    ids["alerts"] = alert
    kept = list(Comparison.objects.values_list("pk", flat=True))

    def stored():
        Comparison.objects.filter(listed=False).exclude(pk__in=kept).delete()
        models = apps.get_app_config("runs").get_models()
        return {model: list(model.objects.order_by("pk").values()) for model in models}

    before, statuses = stored(), {}
    for (path, method), example in examples().items():
        address = path.format(project="lab", watch="nightly", id=ids.get(path.split("/")[3]))
        reply = getattr(owner, method)(address, example, "application/json")
        statuses[path.rpartition("}")[2], method] = reply.status_code
        if reply.status_code not in (200, 201):
            # Only an example that leaves required fields for its user to fill in is refused.
            assert (reply.status_code, any(example.values())) == (400, False), (path, reply.content)
        assert stored() == before, path
    assert statuses["/runs/edit/", "post"] == statuses["/runs/delete/", "post"] == 200
    assert statuses["/comparisons/", "post"] == 201


@pytest.mark.both_databases
def test_try_it_out_sends_the_examples_as_whoever_is_signed_in(lab, open_page):
    lab.upload(TABLE)
    page = open_page("owner")
    page.goto("/api/v1/docs/")

    def execute(name):
        block = page.locator(f".opblock[id$='-{name}']")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        block.get_by_placeholder("project", exact=True).fill(lab.slug)
        expect(block.locator("textarea")).not_to_be_empty()
        with page.expect_response(f"**/projects/{lab.slug}/**") as sent:
            block.get_by_role("button", name="Execute").click()
        return json.loads(sent.value.request.post_data), sent.value.json()

    body, reply = execute("edit_project")
    assert body == {} and reply["public"] is False
    body, reply = execute("delete_runs")
    assert body["dry_run"] and reply["run_count"] == 1 and len(lab.runs()) == 3
