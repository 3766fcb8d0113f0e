"""A label with a value for every run: its values are searched, and never sent or sorted whole."""

import hashlib

import pytest
from playwright.sync_api import expect

from runs.dimensions import sort_key
from tests.support.api import accepted, refused
from tests.support.pages import assert_accessible, settled
from tests.support.people import signed_in

MARKUP = "<b id=bold>&amp;"


def commit(number):
    return hashlib.sha256(b"%d" % number).hexdigest()[:40]


def table(numbers):
    rows = (f"{commit(n)},job-{n},db{n % 2},{1000 + n % 7}\n" for n in numbers)
    return "commit,experiment,host,qps\n" + "".join(rows)


def listed(api, **query):
    reply = accepted(api.get("~/dimensions/", **query))
    return {
        one["key"]: ([value["value"] for value in one["values"]], one["more"])
        for one in reply["dimensions"] + reply["run_fields"]
    }


@pytest.mark.one_database
def test_no_page_sends_or_sorts_every_value(api):
    api.upload(table(range(1100)))
    viewer, slip = signed_in("viewer", api.project), commit(5)[:-1] + "x"
    pages = {
        "": "1,10",
        "runs/?expand=commit": "These are the newest.",
        f"runs/?filter=commit={commit(5)[:7]}*": commit(5),
        f"runs/?expand=commit&search={commit(5)[9:16].upper()}": commit(5),
        "compare/?by=commit": "variants of commit, and this page compares up to 1,000",
        f"compare/?by=commit&baseline={slip}": f"Did you mean &#x27;{commit(5)}",
        f"compare/?by=commit&baseline={commit(5)[:7]}": f"Did you mean &#x27;{commit(5)}",
        "compare/?by=host&baseline=hos=db0": "not compared. Did you mean &#x27;host=db0",
        f"values/?key=commit&search.pick.commit={commit(5)[:7]}": "1 value matches.",
        "values/?key=experiment&search.pick.experiment=job-55&pick=experiment=job-1": "job-559",
        "hosts/": "db1",
    }

    for number, (path, expected) in enumerate(pages.items(), 1100):
        api.upload(table([number]))
        sort_key.cache_clear()
        page = viewer.get(f"/p/lab/{path}")
        assert expected in page.text, path
        assert len(page.content) < 60_000, path
        assert sort_key.cache_info().misses < 50, path


def test_the_api_lists_every_value_unless_it_is_asked_for_fewer(api):
    api.upload(table(range(60)))
    every = sorted(map(commit, range(60)), key=lambda value: sort_key("commit", value))

    assert listed(api)["commit"] == (every, 0)
    assert listed(api)["experiment"] == ([f"job-{n}" for n in range(59, 9, -1)], 10)
    assert listed(api, limit=2)["commit"] == ([commit(59), commit(58)], 58)
    assert listed(api, limit=2)["host"] == (["db0", "db1"], 0)
    assert listed(api, key="commit", search=commit(7)[3:12]) == {"commit": ([commit(7)], 59)}
    assert listed(api, key="commit", search=commit(7), filter="host=db0") == {"commit": ([], 30)}
    for filters, more in (([], 58), (["experiment!=job-0"], 57)):
        found = listed(api, key="experiment", search="B-1", limit=2, filter=filters)
        assert found == {"experiment": (["job-19", "job-18"], more)}
        found = listed(api, key="experiment", search="job-1", limit=2, filter=filters)
        assert found == {"experiment": (["job-1", "job-19"], more)}
    assert listed(api, search="6b", limit=1)["commit"] == ([commit(12)], 59)
    assert "Did you mean 'commit'?" in refused(api.get("~/dimensions/", key="comit"))["message"]
    assert "limit must be" in refused(api.get("~/dimensions/", limit=0))["message"]


def test_enter_picks_the_match_and_a_default_baseline_gives_way_with_a_notice(open_page, lab):
    lab.upload("tag,qps\n" + "".join(f"t{n},{1000 + n}\n" for n in range(45)))
    page = open_page("viewer")
    box, result = page.get_by_label("Search tag"), page.locator("#result")

    def enter(text):
        box.fill(text)
        box.press("Enter")

    page.goto(f"{lab.url}compare/?by=tag")
    expect(page.locator("#headline")).to_be_visible()
    page.locator("#pick-filters > summary").click()
    page.locator("#values-tag > summary").click()
    enter("41")
    settled(page, "by=tag&filter=tag=t41")
    enter("t42")
    page.wait_for_url(lambda url: "t41" in url and "t42" in url and "baseline" not in url)
    expect(result).to_contain_text("changed to tag=t41, because the filters leave out tag=t0.")
    expect(page.locator("#headline")).to_contain_text("t42")
    expect(box).to_be_focused()
    enter("t4")
    page.wait_for_url(lambda url: "baseline" in url and "t41" in url.partition("filter")[0])
    expect(page.get_by_label("Baseline", exact=True)).to_have_value("tag=t41")
    expect(result).not_to_contain_text("baseline changed")

    page.goto(f"{lab.url}compare/?by=tag&filter=tag=t7,t8&default_baseline=tag=t0")
    expect(result).to_contain_text("changed to tag=t7, because the filters leave out tag=t0.")

    page.goto(f"{lab.url}runs/")
    enter("3")
    expect(page.locator("#facet-tag [role=status]")).to_contain_text("values match")
    expect(box).to_be_focused()
    enter("41")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 run")


def test_long_lists_are_searched_with_the_keyboard(open_page, lab):
    lab.upload(f"commit,host,qps\n{MARKUP},db0,900\n")
    lab.upload(table(range(60)))
    page = open_page("viewer")

    def search(label, text, *keys):
        box = page.get_by_label(f"Search {label}")
        box.fill(text)
        expect(box.locator("xpath=../..").get_by_role("status")).to_have_text("1 value matches.")
        expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)
        for key in keys:
            page.keyboard.press(key)

    page.goto(f"{lab.url}compare/?by=commit&rows=")
    expect(page.locator("#finding")).to_be_visible()
    page.locator("#pick-baseline-commit > summary").press("Enter")
    search("baseline commit", commit(3)[:7], "Tab", "ArrowDown")
    settled(page, f"by=commit&baseline=commit={commit(3)}&rows=")
    expect(page.get_by_role("radio", name=commit(3))).to_be_focused()
    page.keyboard.press("Escape")

    page.locator("#pick-filters > summary").press("Enter")
    page.locator("#values-commit > summary").press("Enter")
    search("commit", commit(3)[:7], "Tab", "Space")
    settled(page, f"by=commit&baseline=commit={commit(3)}&rows=&filter=commit={commit(3)}")
    search("commit", "<B")
    expect(page.get_by_role("checkbox", name=commit(3))).to_be_checked()
    page.get_by_role("checkbox", name=MARKUP).press("Space")
    expect(page.locator("table.heatmap td.cell")).to_have_count(1)
    expect(page.get_by_role("checkbox", name=MARKUP)).to_be_focused()
    expect(page.get_by_label("Search commit")).to_have_value("<B")
    expect(page.locator("#bold")).to_have_count(0)
    assert_accessible(page)

    page.goto(f"{lab.url}runs/")
    search("commit", "<B", "Tab", "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 run")
    search("commit", commit(3)[:7])
    expect(page.locator("#facet-commit [aria-current]")).to_contain_text(MARKUP)
    page.locator("#facet-commit").get_by_role("link", name=commit(3)).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("2 runs")
    assert_accessible(page)
