"""Changing a password."""

import pytest
from django.test import Client

from runs.access import accounts
from runs.access.accounts import sign_in_link
from runs.models import User
from tests.support.forms import strict
from tests.support.panels import press

OLD, NEW = "a long enough phrase", "another long phrase"


@pytest.fixture
def user(db):
    return User.objects.create_user("viewer", password=OLD)


def change(browser, current):
    typed = {"old_password": current, "new_password1": NEW, "new_password2": NEW}
    return press(browser, "password", "/account/", **typed)


def test_a_password_link_ends_when_the_password_changes_and_not_before(user):
    link, browser, other = sign_in_link(user), strict("viewer"), strict("viewer")
    assert "not your current password" in change(browser, "wrong").text
    assert Client().post("/sign-in/", {"username": "viewer", "password": OLD}).status_code == 302
    assert Client().get(link).status_code == 200

    assert "Your password is changed" in change(browser, OLD).text

    assert Client().get(link).status_code == 410
    assert [one.get("/account/").status_code for one in (browser, other)] == [200, 302]


def test_a_password_set_on_the_server_ends_the_link_too(user):
    link = sign_in_link(user)
    user.set_password(NEW)
    user.save()

    assert Client().get(link).status_code == 410


def test_guesses_at_the_current_password_are_locked_out_like_sign_ins(user):
    browser = strict("viewer")

    assert [change(browser, "wrong").status_code for _ in range(5)] == [200, 200, 200, 200, 429]

    assert change(browser, OLD).status_code == 429
    assert User.objects.get().check_password(OLD)


def test_a_change_to_an_account_does_not_undo_another_made_meanwhile(user):
    User.objects.update(is_active=False)
    user.set_password(NEW)

    accounts.save_password(user)
    accounts.set_standing(user, administrator=True)

    stored = User.objects.get()
    assert stored.check_password(NEW) and stored.is_superuser and not stored.is_active
