"""Signing in, invitations, members and tokens, through the pages."""

import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from runs.access.accounts import first_administrator_link
from runs.models import Invitation, Project, Run, Token, User
from tests.support.api import refused
from tests.support.experiments import PTI
from tests.support.people import signed_in

pytestmark = pytest.mark.django_db

PASSWORD = "a long enough phrase"
NEW = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}
SETTINGS = "/p/lab/settings/"


@pytest.fixture
def owner(api):
    return signed_in("owner", api.project)


def act(client, action, address=SETTINGS, **fields):
    return client.post(address, {"action": action, **fields}, follow=True).content.decode()


def link_in(page):
    return re.search(r"/welcome/\?key=[\w-]+", page)[0]


def sign_in(name, password, **more):
    return Client(**more).post("/sign-in/", {"username": name, "password": password})


def test_the_first_administrators_link_works_once_and_a_look_does_not_spend_it():
    link, spare = first_administrator_link(), first_administrator_link()
    assert Client().get(link).status_code == 200

    assert Client().post(link, NEW).status_code == 302

    assert User.objects.get().is_superuser
    assert sign_in("newcomer", PASSWORD).status_code == 302
    assert [Client().get(one).status_code for one in (link, spare)] == [410, 410]
    assert first_administrator_link() is None


def test_a_weak_password_is_refused_and_the_link_still_works():
    link = first_administrator_link()
    page = Client().post(link, {**NEW, "password1": "password123", "password2": "password123"})

    assert "too common" in page.content.decode()
    assert Client().post(link, NEW).status_code == 302


def test_wrong_passwords_lock_out_one_name_at_one_address():
    User.objects.create_user("viewer", password=PASSWORD)
    statuses = [sign_in("viewer", "wrong").status_code for _ in range(5)]

    assert statuses == [200, 200, 200, 200, 429]
    assert sign_in("viewer", PASSWORD).status_code == 429
    assert sign_in("viewer", PASSWORD, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_signing_in_never_leads_to_another_site():
    User.objects.create_user("viewer", password=PASSWORD)
    form = {"username": "viewer", "password": PASSWORD, "next": "https://example.org/"}

    assert Client().post("/sign-in/", form).url == "/"


def test_a_form_from_another_site_changes_nothing(api, owner):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = owner.cookies

    assert browser.post(SETTINGS, {"action": "delete", "confirmation": "lab"}).status_code == 403
    assert (
        browser.patch("/api/v1/projects/lab/", {"public": True}, "application/json").status_code
        == 403
    )
    assert not Project.objects.get().is_public


def test_an_invitation_gives_its_role_to_one_person(owner):
    link, newcomer = link_in(act(owner, "invite", role="viewer")), Client()

    newcomer.post(link, NEW)

    assert [newcomer.get(f"/p/lab/{p}").status_code for p in ("runs/", "import/")] == [200, 403]
    assert Client().post(link, {**NEW, "username": "second"}).status_code == 410


def test_an_invitation_can_be_withdrawn_and_expires(owner):
    withdrawn = link_in(act(owner, "invite", role="editor"))
    act(owner, "withdraw", invitation=Invitation.objects.get().public_id)
    expired = link_in(act(owner, "invite", role="editor"))
    Invitation.objects.update(expires_at=timezone.now())

    assert [Client().get(link).status_code for link in (withdrawn, expired)] == [410, 410]


def test_a_role_takes_effect_at_once_and_the_last_owner_stays(owner):
    colleague = signed_in("colleague")
    act(owner, "add", user="colleague", role="viewer")
    assert colleague.get("/p/lab/import/").status_code == 403
    act(owner, "role", user="colleague", role="editor")
    assert colleague.get("/p/lab/import/").status_code == 200
    act(owner, "remove", user="colleague")
    assert colleague.get("/p/lab/").status_code == 404

    assert "needs an owner" in act(owner, "remove", user="owner")
    assert owner.get(SETTINGS).status_code == 200


def test_a_token_is_shown_once_records_its_use_expires_and_is_revoked(owner):
    secret = re.search(r"bd_\w+", act(owner, "token", name="ci", scope="read", days=1))[0]
    row, holder = (
        Token.objects.filter(name="ci"),
        Client(headers={"Authorization": f"Bearer {secret}"}),
    )
    assert secret not in owner.get(SETTINGS).content.decode()
    assert secret not in str(row.values().get())
    assert row.get().last_used_at is None

    assert holder.get("/api/v1/projects/lab/").status_code == 200
    assert row.get().last_used_at
    row.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "expired" in refused(holder.get("/api/v1/projects/lab/"), 401)["message"]
    row.update(expires_at=None)
    act(owner, "revoke", token=row.get().public_id)
    assert "revoked" in refused(holder.get("/api/v1/projects/lab/"), 401)["message"]


def test_a_disabled_account_is_signed_out_and_a_link_sets_a_new_password(api, owner):
    admin = signed_in("admin")
    act(admin, "disable", "/people/", user="owner")
    assert owner.get("/p/lab/").status_code == 404

    act(admin, "enable", "/people/", user="owner")
    link = link_in(call_command("account", "link", "owner"))
    Client().post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})

    assert sign_in("owner", PASSWORD).status_code == 302
    assert owner.get("/p/lab/").status_code == 404


def test_a_new_project_is_its_makers_own(settings):
    maker, form = signed_in("maker"), {"slug": "mine", "is_public": "False"}
    assert maker.post("/projects/new/", form).url == "/p/mine/"
    assert maker.get("/p/mine/settings/").status_code == 200
    assert Client().get("/p/mine/").status_code == 404

    settings.PROJECT_CREATORS = "administrators"
    assert maker.post("/projects/new/", {**form, "slug": "more"}).status_code == 403


def test_a_project_is_deleted_whole_only_when_its_name_is_typed(api, owner):
    api.upload(PTI)
    api.compare(by=["pti"])
    assert "Nothing was deleted" in act(owner, "delete", confirmation="lob")
    assert Run.objects.count() == 48

    act(owner, "delete", confirmation="lab")

    assert not (Project.objects.exists() or Run.objects.exists() or Token.objects.exists())
