"""Every setting in both directions, and from a page that was opened earlier."""

import pytest
from django.test import Client

from runs.models import Membership, Project, Token
from tests.support.api import accepted
from tests.support.forms import form_in, strict
from tests.support.panels import SETTINGS, link_in, opened, press


@pytest.fixture
def owner(api):
    return strict("owner", api.project)


def stored(field):
    return getattr(Project.objects.get(), field)


def test_a_project_is_made_public_and_private_again(owner):
    for choice, status in [("True", 200), ("False", 404), ("True", 200)]:
        assert "Saved." in press(owner, "describe", is_public=choice).text
        assert Client().get("/p/lab/").status_code == status
        assert form_in(owner.get(SETTINGS), "describe-")["is_public"] == choice


@pytest.mark.parametrize(
    ("action", "field", "typed", "value"),
    [
        ("describe", "title", "Night runs", "Night runs"),
        ("describe", "description", "One\r\ntwo", "One\r\ntwo"),
        ("acknowledge", "acknowledged", "kernel, db_version", ["kernel", "db_version"]),
    ],
)
def test_a_text_is_set_and_cleared(owner, action, field, typed, value):
    press(owner, action, **{field: typed})
    assert stored(field) == value
    press(owner, action, **{field: ""})
    assert not stored(field)


def test_a_metric_is_declared_reversed_and_removed(owner):
    opened(owner, "declare", having="declare-")(metric="joules", direction="lower")
    for direction in ("higher", "lower"):
        opened(owner, "declare", having="direction of joules")(direction=direction)
        assert stored("metrics") == {"joules": direction}
    opened(owner, "undeclare", having="Remove: joules")()
    assert stored("metrics") == {}


@pytest.mark.parametrize("was_public", [True, False])
def test_an_earlier_page_saves_only_what_was_changed_on_it(owner, was_public):
    Project.objects.update(is_public=was_public)
    earlier = opened(owner, "describe")
    press(owner, "describe", is_public=str(not was_public), description="Newer", slug="renamed")

    assert "Saved." in earlier(title="Night runs").text

    row = Project.objects.values_list("slug", "title", "description", "is_public").get()
    assert row == ("renamed", "Night runs", "Newer", not was_public)


def test_a_form_that_was_refused_still_counts_from_when_it_was_opened(owner):
    Project.objects.update(is_public=True)
    earlier = opened(owner, "describe")
    press(owner, "describe", is_public="False")
    again = form_in(earlier(slug="not a name"), "describe-")

    owner.post(SETTINGS, {**again, "action": "describe", "slug": "lab", "title": "Mended"})

    assert (stored("title"), stored("is_public")) == ("Mended", False)


def test_two_changes_to_one_setting_are_reported(api, owner):
    title, differences = opened(owner, "describe"), opened(owner, "acknowledge")
    accepted(api.patch("~/", {"title": "Theirs", "acknowledged": ["kernel"]}))

    assert differences().status_code == 200
    assert differences(acknowledged="malloc").status_code == 409
    conflict = title(title="Mine")
    assert conflict.status_code == 409
    assert (stored("title"), stored("acknowledged")) == ("Theirs", ["kernel"])

    form = form_in(conflict, "conflict")
    owner.post(form.action, {**form, **form.buttons["Save mine"]})
    assert stored("title") == "Mine"


def test_an_earlier_page_does_not_restore_a_role_or_a_metric(api, owner):
    strict("editor", api.project)
    Project.objects.update(metrics={"joules": "lower"})
    role = opened(owner, "role", having="role of editor")
    metric = opened(owner, "declare", having="direction of joules")
    editor = Membership.objects.filter(user__username="editor")
    editor.update(role="viewer")
    Project.objects.update(metrics={})

    assert "has the role viewer" in role(role="editor").text
    assert role(role="owner").status_code == 409
    assert "no longer declared" in metric(direction="lower").text
    assert (editor.get().role, stored("metrics")) == ("viewer", {})


@pytest.mark.parametrize("address", [SETTINGS, "/account/"])
def test_a_double_click_makes_one_token_and_shows_it(owner, address):
    send = opened(owner, "token", address)
    pages = [send(name="twice", scope="read").text for _ in range(2)]

    assert Token.objects.filter(name="twice").count() == 1
    assert "Copy the token now" in pages[1]


def test_a_double_click_makes_one_invitation_one_account_and_one_project(api, owner):
    invite = opened(owner, "invite")
    (link,) = {link_in(invite(role="viewer")) for _ in range(2)}
    assert api.project.invitations.count() == 1

    newcomer, password = Client(enforce_csrf_checks=True), "a long enough phrase"
    form = form_in(newcomer.get(link), "password1")
    form.update(username="newcomer", password1=password, password2=password)
    assert [newcomer.post(link, form).url for _ in range(2)] == ["/p/lab/"] * 2
    assert "signed in as newcomer" in newcomer.get(link).text
    assert "deleted" not in newcomer.get(link).text

    form = {**form_in(newcomer.get("/projects/new/"), "slug"), "slug": "mine"}
    assert [newcomer.post("/projects/new/", form).url for _ in range(2)] == ["/p/mine/"] * 2
    assert not Project.objects.get(slug="mine").is_public


def test_a_new_token_comes_with_the_commands_that_suit_it(owner):
    for address, scope in [(SETTINGS, "upload"), (SETTINGS, "read"), ("/account/", "full")]:
        page = press(owner, "token", address, scope=scope).text
        assert "BENCHDASH_TOKEN=bd_" in page
        assert ("BENCHDASH_PROJECT=lab" in page) == (address == SETTINGS)
        assert ("python3 agent.pyz" in page) == (scope == "upload")
