"""A project's former names keep working, and stay its own."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.db import IntegrityError
from django.test import Client

from runs.access.tokens import token_for
from runs.demo.loading import _new_project
from runs.models import Project
from runs.problems import Refusal
from runs.projects import rename_project
from tests.support.api import Api, accepted, refused
from tests.support.experiments import PTI
from tests.support.forms import form_in, strict
from tests.support.panels import SETTINGS, press


@pytest.fixture
def owner(api):
    """Has renamed `lab` to `secret`. `api` still uses the old name."""
    owner = strict("owner", api.project)
    press(owner, "describe", slug="secret")
    return owner


def test_old_pages_redirect_and_programs_are_served_under_every_old_name(api, owner):
    press(owner, "describe", "/p/secret/settings/", slug="third")

    for old in ("lab", "secret"):
        moved = owner.get(f"/p/{old}/runs/?filter=pti%3Don&filter=a/b")
        assert (moved.status_code, moved.url) == (302, "/p/third/runs/?filter=pti%3Don&filter=a/b")
    assert Api(api.project, "upload").upload(PTI)["run_count"] == 48
    assert len(api.runs()) == 48
    assert accepted(api.get("~/"))["name"] == "third"


def test_renaming_back_works_and_keeps_the_other_name(owner):
    assert "Saved." in press(owner, "describe", "/p/secret/settings/", slug="lab").text

    assert owner.get(SETTINGS).status_code == 200
    assert owner.get("/p/secret/").url == "/p/lab/"


def test_a_stranger_learns_the_new_name_only_of_a_public_project(owner):
    for stranger in (Client(), strict("outsider"), Api("elsewhere").client):
        for address in ("/p/lab/", SETTINGS, "/api/v1/projects/lab/runs/"):
            response = stranger.get(address)
            assert response.status_code == 404
            assert "secret" not in response.text + str(response.headers)

    Project.objects.update(is_public=True)
    assert Client().get("/p/lab/").url == "/p/secret/"


def test_no_page_gives_an_old_name_to_another_project(owner):
    other = Api("other")
    rival = strict("owner", other.project)
    form = {**form_in(rival.get("/projects/new/"), "slug"), "slug": "lab"}

    assert "not available" in rival.post("/projects/new/", form).text
    assert "not available" in press(rival, "describe", "/p/other/settings/", slug="lab").text
    refused(other.patch("~/", {"name": "lab"}))
    assert not Project.objects.filter(slug="lab").exists()


def test_an_old_name_is_refused_when_it_is_saved_too(owner):
    other = Project.objects.create(slug="other")
    with pytest.raises(Refusal, match="not available"):
        rename_project(other, "lab")
    with pytest.raises(IntegrityError):
        Project.objects.create(slug="lab")

    study = {"title": "", "description": "", "credit": ""}
    assert _new_project("lab", study).slug == "lab-demo"
    assert not (Project.objects.filter(slug="lab").exists() or other.former_names.exists())


def test_the_token_command_finds_a_project_by_its_old_name(api, owner):
    said = StringIO()
    secret = call_command("token", "lab", stdout=StringIO(), stderr=said)

    assert token_for(secret).project == Project.objects.get() == api.project
    assert "now called secret" in said.getvalue()


def test_deleting_a_project_frees_its_names(owner):
    press(owner, "delete", "/p/secret/settings/", confirmation="secret")

    assert Project.objects.create(slug="lab") == Project.objects.get()
