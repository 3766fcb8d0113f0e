"""Access on a running server: in Chromium, with the real agent and client, and two at once."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from playwright.sync_api import expect

from benchdash_client import BenchdashError, Client
from tests.support.agent import SYSBENCH_LOG, Agent
from tests.support.forms import form_in
from tests.support.pages import assert_accessible

pytestmark = pytest.mark.both_databases


def test_a_project_goes_private_and_a_page_opened_earlier_leaves_it_so(lab, open_page):
    lab.api("~/", {"public": True}, "PATCH")
    earlier, later = open_page("owner"), open_page("owner")
    for page in (earlier, later):
        page.goto(f"{lab.url}settings/")

    later.get_by_label("Private").check()
    later.get_by_role("button", name="Save", exact=True).click()
    expect(later.get_by_role("status")).to_have_text("Saved.")
    earlier.get_by_label("Title").fill("Night runs")
    earlier.get_by_role("button", name="Save", exact=True).click()

    expect(earlier.get_by_label("Private")).to_be_checked()
    assert lab.api("~/")["title"] == "Night runs"
    assert requests.get(lab.site.url + lab.url).status_code == 404


def test_a_personal_token_serves_agent_and_client_through_a_rename_until_removal(
    lab, open_page, tmp_path
):
    editor, owner = open_page("editor"), open_page("owner")
    editor.goto("/account/")
    editor.get_by_label("Used by").fill(f"notebook for {lab.slug}")
    editor.get_by_label("Scope").select_option("full")
    editor.get_by_role("button", name="Create token").dblclick()
    token = re.search(r"bd_\w+", editor.get_by_role("status").inner_text())[0]
    expect(editor.get_by_role("rowheader", name=f"notebook for {lab.slug}")).to_have_count(1)

    owner.goto(f"{lab.url}settings/")
    owner.get_by_label("Name", exact=True).fill(f"{lab.slug}-renamed")
    owner.get_by_role("button", name="Save", exact=True).click()
    expect(owner.get_by_role("status")).to_contain_text("old name still work")

    (tmp_path / "agent.pyz").write_bytes(requests.get(f"{lab.site.url}/agent.pyz").content)
    agent = Agent([sys.executable, tmp_path / "agent.pyz"], tmp_path)
    agent.aim_at(lab.site.url, lab.slug, token)
    agent("push", SYSBENCH_LOG)
    with Client(lab.site.url, token=token, project=lab.slug) as client:
        assert len(client.runs()) == 1

        owner.get_by_role("link", name="Remove: editor").click()
        assert_accessible(owner)
        owner.get_by_role("button", name="Remove member").click()
        expect(owner.get_by_role("status")).to_have_text("editor is no longer a member.")
        with pytest.raises(BenchdashError, match="no such project"):
            client.runs()


def prepared(site, name, address, having, **typed):
    """A function that sends a form which this person has opened and filled in."""
    browser = requests.Session()
    browser.cookies["sessionid"] = site.sessions[name]
    form = {**form_in(browser.get(site.url + address), having), **typed}
    cookies = browser.cookies.get_dict()
    return lambda: requests.post(site.url + address, form, cookies=cookies, allow_redirects=False)


def at_once(*senders):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda send: send(), senders))


def test_a_name_that_is_being_given_up_cannot_be_taken(lab):
    site, settings = lab.site, f"{lab.url}settings/"
    rename = prepared(site, "owner", settings, "describe-", action="describe", slug=f"{lab.slug}-b")
    take = prepared(site, "outsider", "/projects/new/", "slug", slug=lab.slug)

    renamed, taken = at_once(rename, take)

    assert renamed.status_code == 302 and "not available" in taken.text
    assert lab.api("~/")["name"] == f"{lab.slug}-b"


def test_of_two_owners_who_leave_at_once_one_stays(lab):
    site, settings = lab.site, f"{lab.url}settings/"
    prepared(site, "owner", settings, "role of editor", action="role", role="owner")()
    names = ("owner", "editor")

    at_once(
        *(
            prepared(site, name, "/account/", "Leave: ", action="leave", project=lab.slug)
            for name in names
        )
    )

    cookies = [{"sessionid": site.sessions[name]} for name in names]
    statuses = [requests.get(site.url + settings, cookies=one).status_code for one in cookies]
    assert sorted(statuses) == [200, 404]
