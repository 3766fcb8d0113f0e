import pytest
from django.test import Client

from runs.models import Comparison, Project
from tests.support.api import Api, accepted, refused
from tests.support.forms import form_in, strict


@pytest.fixture
def api(api):
    api.upload("build,qps\nold,100\nnew,90\n", name="a.csv")
    Project.objects.update(is_public=True)
    return api


def places_of(id):
    """The pages on which a stranger finds the comparison."""
    pages = {
        "home": "/",
        "overview": "/p/lab/",
        "saved": "/p/lab/comparisons/",
        "api": "/api/v1/projects/lab/comparisons/",
    }
    return {name for name, address in pages.items() if id in Client().get(address).text}


LISTS = {"overview", "saved", "api"}
EVERYWHERE = LISTS | {"home"}


def save_in_the_builder(client):
    form = form_in(client.get("/p/lab/compare/?by=build"), "/save/")
    return client.post(form.action, form)["Location"].removeprefix("/c/")


@pytest.mark.parametrize("who", ["stranger", "outsider", "viewer"])
def test_a_link_saved_without_the_right_to_edit_opens_and_is_listed_nowhere(api, who):
    headline = api.compare(by=["build"], title="Ours")["id"]
    client = Client(enforce_csrf_checks=True) if who == "stranger" else strict(who, api.project)
    made = [save_in_the_builder(client)]
    csrf = {"X-CSRFToken": client.cookies["csrftoken"].value}
    for path in ("~/comparisons/", f"comparisons/{headline}/refresh/"):
        reply = client.post(api.address(path), {"by": ["build"]}, "application/json", headers=csrf)
        made.append(accepted(reply)["id"])
    for id in made:
        assert Client().get(f"/c/{id}").status_code == 200
        assert places_of(id) == set()
    assert places_of(headline) == EVERYWHERE


def test_a_read_token_can_neither_list_nor_pin(api):
    reader = Api("lab", "read")
    id = reader.compare(by=["build"])["id"]
    refused(reader.post("~/comparisons/", {"by": ["build"], "listed": True}), 403)
    refused(reader.patch(f"comparisons/{id}/", {"pinned": True}), 403)
    assert places_of(id) == set()


def test_an_editor_pins_unpins_and_unlists_a_visitors_link(api):
    id, editor = save_in_the_builder(Client()), strict("editor", api.project)

    def press(button, having):
        form = form_in(editor.get(f"/c/{id}"), having)
        assert editor.post(form.action, {**form, **form.buttons[button]}).status_code == 303

    press("Pin", "pinned")
    newer = api.compare(by=["build"], title="Newer")["id"]
    assert (places_of(id), places_of(newer)) == (EVERYWHERE, LISTS)
    press("Unpin", "pinned")
    assert (places_of(id), places_of(newer)) == (LISTS, EVERYWHERE)
    press("Take off the project's list", "listed")
    assert places_of(id) == set()
    press("Add to the project's list", "listed")
    assert places_of(id) == LISTS


def test_the_last_pin_is_the_headline_until_it_is_unlisted_or_deleted(api):
    first, second, third = ids = [api.compare(by=["build"])["id"] for _ in range(3)]
    assert all(places_of(id) == LISTS for id in ids)
    for id in (third, second, first):
        assert accepted(api.patch(f"comparisons/{id}/", {"pinned": True}))["pinned"]
    assert (places_of(first), places_of(second)) == (EVERYWHERE, LISTS)
    refused(api.patch(f"comparisons/{first}/", {"pinned": True, "listed": False}))
    assert not accepted(api.patch(f"comparisons/{first}/", {"listed": False}))["pinned"]
    assert (places_of(first), places_of(second)) == (set(), EVERYWHERE)
    api.delete(f"comparisons/{second}/")
    assert (places_of(second), places_of(third)) == (set(), EVERYWHERE)


def test_an_unlisted_link_that_is_shared_can_still_be_found_and_withdrawn(api):
    id = api.compare(by=["build"], listed=False)["id"]
    Comparison.objects.update(shared=True)
    assert id in strict("owner", api.project).get("/p/lab/settings/").text
