import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
import requests
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from runs.access.accounts import first_administrator_link
from runs.models import Comparison, Submission, Token, User
from tests.support.forms import form_in, strict
from tests.support.pages import expect_status

TABLE = "build,qps\nold,100\nnew,90\n"


def twice(client, address, fields):
    """A browser drops the first reply, with its cookies, when its button is clicked again."""
    cookies = deepcopy(client.cookies)
    client.post(address, fields)
    client.cookies = cookies
    return client.post(address, fields, follow=True)


def test_a_double_click_makes_one_token_which_is_shown_and_not_stored(api):
    owner, address = strict("owner", api.project), "/p/lab/settings/"
    form = form_in(owner.get(address), "token-name")
    page = twice(owner, address, {**form, "action": "token", "name": "ci", "scope": "read"})
    assert Token.objects.filter(name="ci").count() == 1
    secret = re.search(r"BENCHDASH_TOKEN=([\w-]{20,})", page.text)[1]
    reader = Client(headers={"Authorization": f"Bearer {secret}"})
    assert reader.get("/api/v1/projects/lab/runs/").status_code == 200
    assert secret.encode() not in bytes(Submission.objects.get().reply)


@pytest.mark.parametrize("takes_cookies", [False, True])
def test_a_double_click_on_sign_in_ends_signed_in(db, takes_cookies):
    User.objects.create_user("ann", password="a long password")
    client = Client(enforce_csrf_checks=True)
    fields = form_in(client.get("/sign-in/"), "password")
    fields |= {"username": "ann", "password": "a long password"}
    if takes_cookies:
        client.post("/sign-in/", fields)
        page = client.post("/sign-in/", fields, follow=True)
    else:
        page = twice(client, "/sign-in/", fields)
    assert page.status_code == 200 and "Sign out" in page.text


def test_a_double_click_on_a_new_account_ends_signed_in(db):
    client, link = Client(enforce_csrf_checks=True), first_administrator_link()
    fields = form_in(client.get(link), "password1") | {"username": "ann"}
    fields |= dict.fromkeys(["password1", "password2"], "a long password")
    page = twice(client, link, fields)
    assert page.status_code == 200 and "You are signed in as ann." in page.text


def test_a_double_click_on_delete_ends_on_the_project(api):
    api.upload(TABLE, name="a.csv")
    owner = strict("owner", api.project)
    form = form_in(owner.get(api.compare(by=["build"])["url"]), "/delete/")
    page = twice(owner, form.action, form)
    assert page.status_code == 200 and page.text.count("Deleted the comparison.") == 1
    assert Client(enforce_csrf_checks=True).post(form.action, form).status_code == 403


def test_two_files_with_one_name_are_two_imports_and_one_sent_twice_is_one(api):
    editor = strict("editor", api.project)
    form = form_in(editor.get("/p/lab/import/"), "multipart/form-data")
    address, pages = reverse("confirm-import", args=["lab"]), []
    for qps in (1, 1, 2):
        file = SimpleUploadedFile("a.csv", f"threads,qps\n{qps},{qps}\n".encode())
        pages.append(editor.post(address, {**form, "file": file}, follow=True))
    assert all("Imported 1 run." in page.text for page in pages) and len(api.runs()) == 2


def test_a_form_works_again_after_its_undoing_or_a_while(api):
    api.upload(TABLE, name="a.csv")
    editor = strict("editor", api.project)
    form = form_in(editor.get(api.compare(by=["build"])["url"]), "/share/")
    for shared in ("yes", "no", "yes"):
        editor.post(form.action, {**form, "shared": shared})
        assert Comparison.objects.get().shared == (shared == "yes")
    Comparison.objects.update(shared=False)
    Submission.objects.update(expires_at=timezone.now())
    editor.post(form.action, {**form, "shared": "yes"})
    assert Comparison.objects.get().shared


@pytest.mark.both_databases
def test_simultaneous_posts_of_one_form_save_one_comparison(lab):
    lab.upload(TABLE, "name=a.csv")
    site, cookies = lab.site.url, {"sessionid": lab.site.sessions["editor"]}
    for _ in range(100):
        page = requests.get(f"{site}{lab.url}compare/?by=build", cookies=cookies)
        if "/save/" in page.text:
            break
    form, cookies = form_in(page, "/save/"), cookies | page.cookies.get_dict()

    def send(_):
        return requests.post(site + form.action, form, cookies=cookies, allow_redirects=False)

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(send, range(6)))
    [saved] = lab.api("~/comparisons/")["results"]
    assert {reply.headers["Location"] for reply in replies} == {f"/c/{saved['id']}"}


@pytest.mark.both_databases
def test_the_browser_sends_a_form_once_and_shows_a_conflict_above_what_was_typed(lab, open_page):
    lab.upload(TABLE, "name=a.csv")
    id = lab.api("~/comparisons/", {"by": ["build"]})["id"]
    page, posts = open_page("editor"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.goto(f"/c/{id}")
    click_twice = "async b => { b.click(); await new Promise(go => setTimeout(go)); b.click(); }"
    page.get_by_role("button", name="Pin", exact=True).evaluate(click_twice)
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()

    lab.api(f"comparisons/{id}/", {"title": "Theirs"}, "PATCH")
    page.locator("summary", has_text="Edit").click()
    page.get_by_label("Title").fill("Mine")
    page.get_by_role("button", name="Save", exact=True).evaluate(click_twice)
    expect(page.locator("#conflict")).to_contain_text("Theirs")
    expect_status(page, 409)
    expect(page.get_by_label("Title")).to_have_value("Mine")
    page.get_by_role("button", name="Save mine").click()
    expect(page.locator("h1")).to_have_text("Mine")
    assert [url.split("/")[-2] for url in posts] == ["pin", "describe", "describe"]
