"""What someone keeps, and loses, when they leave, are removed or are disabled."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.test import Client

from runs.access import accounts, tokens
from runs.models import Membership, Token, User
from tests.support.forms import form_in, strict
from tests.support.panels import SETTINGS, link_in, opened, press


@pytest.fixture
def owner(api):
    return strict("owner", api.project)


@pytest.fixture
def editor(api):
    return strict("editor", api.project)


@pytest.fixture
def made(api, editor):
    """The ids of project tokens that the editor made, by name."""
    for name in ("laptop", "nightly", "retired"):
        tokens.issue_token(
            api.project, "full", name=name, created_by=User.objects.get(username="editor")
        )
    tokens.revoke(Token.objects.filter(name="retired"))
    return dict(Token.objects.values_list("name", "public_id"))


def accept(client, link):
    return client.post(link, form_in(client.get("/account/"), "password-"))


def role_of(name):
    return Membership.objects.filter(user__username=name).values_list("role", flat=True).first()


@pytest.mark.parametrize(
    ("who", "action", "address"), [("owner", "remove", SETTINGS), ("admin", "disable", "/people/")]
)
def test_a_leavers_working_tokens_are_listed_first_and_the_ticked_ones_revoked(
    api, editor, made, who, action, address
):
    manager, asking = strict(who, api.project), f"{address}?{action}=editor"
    assert f'href="?{action}=editor"' in manager.get(address).text
    page = manager.get(asking).text
    assert [name for name, id in made.items() if id in page] == ["laptop", "nightly"]
    assert editor.get("/p/lab/").status_code == 200

    assert "still in force" in press(manager, action, asking, revoke=made["laptop"]).text

    assert editor.get("/p/lab/").status_code == 404
    assert {token.name for token in Token.objects.filter(revoked_at=None)} == {"", "nightly"}


def test_the_command_that_disables_lists_the_tokens_and_can_revoke_them(made):
    said = StringIO()
    call_command("account", "disable", "editor", stdout=StringIO(), stderr=said)
    assert [name for name in made if name and name in said.getvalue()] == ["laptop", "nightly"]

    call_command("account", "disable", "editor", "--revoke-tokens", stdout=StringIO())
    assert Token.objects.get(revoked_at=None).created_by is None


@pytest.mark.parametrize("how", ["removed", "left", "demoted"])
def test_an_older_invitation_does_not_undo_a_removal_or_a_demotion(owner, editor, how):
    older = link_in(press(owner, "invite", role="owner"))
    if how == "removed":
        press(owner, "remove", f"{SETTINGS}?remove=editor", withdraw=[])
    elif how == "left":
        press(editor, "leave", "/account/")
    else:
        opened(owner, "role", having="role of editor")(role="viewer")

    assert "Ask an owner for a new one" in accept(editor, older).text
    assert role_of("editor") == ("viewer" if how == "demoted" else None)

    accept(strict("outsider"), older)
    accept(editor, link_in(press(owner, "invite", role="editor")))
    assert (role_of("outsider"), role_of("editor")) == ("owner", "editor")


def test_removing_withdraws_open_invitations_unless_they_are_unticked(owner, editor):
    link = link_in(press(owner, "invite", role="owner"))

    press(owner, "remove", f"{SETTINGS}?remove=editor")

    assert Client().get(link).status_code == 410


def test_the_last_owner_who_can_sign_in_stays(api, owner, editor):
    Membership.objects.update(role="owner")
    colleague = User.objects.get(username="editor")
    accounts.set_standing(colleague, enabled=False)

    for page in (
        press(owner, "leave", "/account/"),
        press(owner, "remove", f"{SETTINGS}?remove=owner"),
        opened(owner, "role", having="role of owner")(role="editor"),
    ):
        assert "needs an owner" in page.text
    assert role_of("owner") == "owner"
    assert "/p/lab/settings/" in strict("admin").get("/people/?disable=owner").text

    accounts.set_standing(colleague, enabled=True)
    press(owner, "leave", "/account/")
    assert role_of("owner") is None
