"""Tokens that act as a person. test_every_route.py tries them on every route."""

from runs.models import Comparison, Membership, Token, Upload, User
from tests.support.api import Api, accepted, refused
from tests.support.experiments import PTI
from tests.support.forms import strict
from tests.support.panels import SETTINGS, personal, press


def names(api):
    return [project["name"] for project in accepted(api.get("projects/"))["results"]]


def test_a_token_follows_its_persons_role_at_the_time_of_use(api):
    mine = personal(strict("viewer", api.project), api.project, "full")
    assert "personal token" in refused(mine.send(PTI), 403)["message"]

    Membership.objects.update(role="editor")
    mine.upload(PTI)
    refused(mine.patch("~/", {"public": True}), 403)

    press(strict("owner", api.project), "remove", f"{SETTINGS}?remove=viewer")
    refused(mine.get("~/runs/"), 404)
    assert names(mine) == []


def test_one_token_serves_all_of_its_persons_projects(api):
    second, _ = Api("second"), Api("foreign")
    strict("viewer", second.project)
    person = strict("viewer", api.project)
    mine = personal(person, api.project, "read")

    assert names(mine) == ["lab", "second"]
    accepted(mine.get("projects/second/runs/"))
    refused(mine.get("projects/foreign/runs/"), 404)
    assert names(personal(person, api.project, "upload")) == []
    assert names(personal(strict("admin"), api.project, "upload")) == []


def test_uploads_comparisons_and_the_change_log_name_the_person(api):
    mine = personal(strict("editor", api.project), api.project, "full")
    mine.upload(PTI)
    mine.compare(by=["pti"])
    mine.delete(f"runs/{mine.runs()[0]['id']}/")

    assert [change["by"] for change in accepted(api.get("~/changes/"))["results"]] == ["editor"]
    assert Comparison.objects.get().created_by.username == Upload.objects.get().sender == "editor"


def test_only_its_person_sees_and_revokes_a_token(api):
    person, owner = strict("viewer", api.project), strict("owner", api.project)
    mine, row = personal(person, api.project, "read"), Token.objects.get(project=None)
    personal(owner, api.project, "read")

    for address in (SETTINGS, "/account/"):
        assert row.public_id not in press(owner, "revoke", address, token=row.public_id).text
    accepted(mine.get("~/"))

    assert mine.token not in press(person, "revoke", "/account/").text
    assert "revoked" in refused(mine.get("~/"), 401)["message"]


def test_disabling_an_account_ends_its_tokens_for_good(api):
    mine = personal(strict("viewer", api.project), api.project, "read")
    account = User.objects.filter(username="viewer")
    account.update(is_active=False)
    assert "disabled" in refused(mine.get("~/"), 401)["message"]
    account.update(is_active=True)

    press(strict("admin"), "disable", "/people/?disable=viewer")
    account.update(is_active=True)
    assert "revoked" in refused(mine.get("~/"), 401)["message"]
