"""A comparison's page in Chromium: reading it, opening a cell, and sharing it."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.experiments import PTI, agent_runs
from tests.support.pages import PHONE, assert_accessible, draw_charts, expect_status
from tests.support.site import fetch
from tests.support.tables_of_runs import design, table

CELLS = "table.heatmap td.cell"
HOSTILE = "<img src=x onerror=alert(1)><b>$x$%{y}\"'</script>"


@pytest.fixture
def comparison(lab):
    lab.upload(PTI)
    return lab.api("~/comparisons/", {"by": ["pti"]})


def test_the_table_reads_without_scripts_and_can_put_the_worst_first(open_page, lab):
    lab.upload("pti,workload,qps\noff,a,100\non,a,99\noff,b,100\non,b,80\n")
    page = open_page("viewer", java_script_enabled=False)
    page.goto(lab.api("~/comparisons/", {"by": ["pti"]})["url"])
    expect(page.locator(f"{CELLS} b")).to_have_text(["-1.0%", "-20.0%"])
    expect(page.locator("td.proven")).to_have_count(0)

    page.get_by_role("link", name="Worst first").click()
    expect(page.locator(f"{CELLS} b")).to_have_text(["-20.0%", "-1.0%"])
    page.get_by_role("link", name="Values").click()
    expect(page.locator(f"{CELLS} b")).to_have_text(["80.00", "99.00"])


def test_headers_stay_in_view_in_a_large_grid_and_charts_wait_their_turn(open_page, lab):
    sizes = {"kernel": range(5), "workload": range(40), "threads": [2**n for n in range(9)]}
    lab.upload(table(design(lambda run: 100 + run["kernel"], repetition=[1, 2], **sizes)))
    page = open_page("viewer", viewport={"width": 1280, "height": 700})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(lab.api("~/comparisons/", {"by": ["kernel"]})["url"] + "?layout=stacked")

    expect(page.locator(CELLS)).to_have_count(40 * 9 * 4)
    assert not [url for url in asked if "/charts/" in url and "trend" not in url]
    page.locator(".grid-wrap").evaluate("e => { e.scrollIntoView(); e.scrollTop = 3000; }")
    expect(page.locator(".heatmap thead").get_by_text("1 thread", exact=True)).to_be_in_viewport()


def test_a_cell_opens_its_evidence_from_the_keyboard(open_page, lab):
    for parts in agent_runs():
        lab.upload_form(**parts)
    page = open_page("viewer")
    page.goto(lab.api("~/comparisons/", {"by": ["pti"]})["url"])

    page.locator(f"{CELLS} a").focus()
    page.keyboard.press("Enter")
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("over 2 runs")
    expect(drawer.locator("[data-chart$='dots.json'] .point")).to_have_count(4)
    drawer.locator("[data-chart$='series.json']").scroll_into_view_if_needed()
    expect(drawer.locator("[data-chart$='series.json'] .scatterlayer .trace")).to_have_count(4)
    links = {link.get_attribute("href") for link in drawer.locator("a[href^='/r/']").all()}
    assert links == {f"/r/{run['id']}" for run in lab.runs()}
    assert_accessible(page)

    page.keyboard.press("Escape")
    expect(drawer).to_be_hidden()


def test_typed_notes_outlast_other_controls_until_they_are_saved(open_page, lab, comparison):
    page = open_page("editor")
    page.goto(comparison["url"])
    edit, notes = page.locator("summary", has_text="Edit"), page.get_by_label("Notes, in Markdown")
    edit.click()
    notes.fill("Half written")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Ratio").click()
    expect(page.locator("#grid-caption")).to_contain_text("Ratio to")
    expect(notes).to_have_value("Half written")
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    expect(notes).to_have_value("Half written")

    edit.click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#notes")).to_contain_text("Half written")
    lab.api(f"comparisons/{comparison['id']}/", {"notes": "Finished"}, "PATCH")
    page.goto(comparison["url"])
    expect(notes).to_have_value("Finished")


@pytest.mark.slow
def test_a_phone_keeps_labels_figures_and_legends_in_view_and_back_closes_evidence(open_page, lab):
    sizes = {"pti": ["off", "on"], "db": ["mariadb", "mysql"], "workload": ["read", "write"]}
    runs = design(lambda run: 80 if run["pti"] == "on" else 100, threads=range(1, 9), **sizes)
    lab.upload(table(runs))
    page = open_page("viewer", **PHONE)
    address = lab.api("~/comparisons/", {"by": ["pti"], "rows": ["db", "workload"]})["url"]
    page.goto(address)
    cell, grid = page.locator(CELLS).first, page.locator(".grid-wrap")
    assert cell.inner_text().strip().startswith("-")
    expect(cell).to_have_css("background-color", "rgba(0, 0, 0, 0)")

    grid.evaluate("e => { e.scrollIntoView(); e.scrollLeft = 100; }")
    label = page.locator(".heatmap tbody .k0").first
    expect(label).to_be_in_viewport(ratio=0.99)
    assert "read" in label.locator("span").evaluate("e => getComputedStyle(e, '::after').content")
    edge = "e => e.getBoundingClientRect().right"
    covered = page.locator(".heatmap .total .k0").evaluate(edge)
    assert covered == label.evaluate(edge)
    assert min(abs(one.evaluate(edge) - covered) for one in page.locator(CELLS).all()[:3]) < 2

    page.evaluate("window.isSamePage = true")
    drawer = page.get_by_role("dialog")
    for close in (page.go_back, drawer.get_by_role("button", name="Close").click):
        page.locator(f"{CELLS} a").nth(2).click()
        expect(drawer).to_be_visible()
        close()
        expect(drawer).to_be_hidden()
        page.wait_for_function("() => !history.state?.evidence")
    assert page.url == address and page.evaluate("window.isSamePage")

    forest = page.locator("[data-chart*='forest']:visible")
    forest.scroll_into_view_if_needed()
    legend, plot = (forest.locator(one).bounding_box() for one in (".legend", ".nsewdrag"))
    assert forest.bounding_box()["y"] <= legend["y"] <= plot["y"] - legend["height"] + 1


def test_a_shared_link_shows_that_comparison_and_nothing_else_until_revoked(
    open_page, lab, comparison
):
    editor, stranger = (
        open_page("editor", permissions=["clipboard-read", "clipboard-write"]),
        open_page(),
    )
    assert fetch(comparison["url"]).status == 404
    editor.goto(comparison["url"])
    editor.get_by_text("Edit", exact=True).click()
    editor.get_by_label("Title").fill("What PTI costs")
    editor.get_by_label("Notes, in Markdown").fill("Measured **twice**.")
    editor.get_by_role("button", name="Save").click()
    expect(editor.locator("#notes strong")).to_have_text("twice")
    editor.get_by_text("Share", exact=True).click()
    editor.get_by_role("button", name="Open to anyone").click()
    expect(editor.get_by_role("status")).to_contain_text("Anyone with the link")
    editor.get_by_role("button", name="Copy link").click()
    expect(editor.get_by_role("button", name="Copied")).to_be_visible()

    stranger.goto(editor.evaluate("navigator.clipboard.readText()"))
    expect(stranger.locator(CELLS)).to_have_count(8)
    assert draw_charts(stranger) == 3
    unfurled = stranger.locator("meta[property='og:title'], meta[property='og:description']").all()
    assert [one.get_attribute("content") for one in unfurled] == [
        "What PTI costs",
        comparison["headline"],
    ]
    for address in (comparison["url"], f"{comparison['url']}/cells/0/"):
        html = fetch(address).body.decode()
        assert lab.slug not in html and "/r/" not in html

    editor.get_by_text("Share", exact=True).click()
    editor.get_by_role("button", name="Stop sharing").click()
    expect(editor.get_by_role("status")).to_contain_text("Only those")
    assert stranger.reload().status == 404
    expect_status(stranger, 404)


def test_a_blog_can_frame_the_embedded_page_and_no_other(open_page, lab, comparison, tmp_path):
    lab.api(f"comparisons/{comparison['id']}/", {"shared": True}, "PATCH")
    page = open_page()
    page.goto(comparison["url"])
    (blog := tmp_path / "blog.html").write_text(
        page.locator("code:has-text('<iframe')").text_content()
    )

    page.goto(blog.as_uri())

    expect(page.frame_locator("iframe").locator(CELLS)).to_have_count(8)
    assert "frame-ancestors 'none'" in fetch(comparison["url"]).headers["Content-Security-Policy"]


def test_printing_keeps_the_grid_and_drops_the_controls(open_page, comparison):
    page = open_page("editor")
    page.goto(comparison["url"])
    page.emulate_media(media="print")

    expect(page.locator("table.heatmap")).to_be_visible()
    expect(page.locator("button:visible, .segmented:visible, .masthead:visible")).to_have_count(0)


def test_an_expected_difference_stops_warning_only_in_new_comparisons(open_page, lab):
    lab.upload("pti,kernel,qps\noff,4.4,100\non,4.9,90\n")
    url = lab.api("~/comparisons/", {"by": ["pti"]})["url"]
    page = open_page("editor")
    page.goto(url)
    expect(page.locator("#differences tr.suspect")).to_have_text(re.compile(r"kernel\s*4.4\s*4.9"))

    page.get_by_role("button", name="Expect kernel to differ").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Compare")
    expect(page.locator("[data-code=confounded]")).to_have_count(0)
    page.goto(url)
    expect(page.locator("[data-code=confounded]")).to_have_count(1)


def test_the_exported_file_draws_its_charts_offline(open_page, lab, comparison, tmp_path):
    exported = lab.site.api(f"comparisons/{comparison['id']}/export.html", lab.token)
    (file := tmp_path / "report.html").write_bytes(exported.body)
    page = open_page(offline=True)
    page.goto(file.as_uri())

    expect(page.locator(CELLS)).to_have_count(8)
    assert draw_charts(page) == 3


def test_what_users_write_stays_text_on_every_page(open_page, lab):
    runs = design(
        lambda run: {"qps": 100, "started_at": f"2026-01-0{1 + (run['build'] != 'a')}T00:00:00Z"},
        build=["a", HOSTILE], workload=[HOSTILE], host=[HOSTILE], threads=[1, 2], repetition=[1, 2],
    )  # fmt: skip
    upload = lab.upload(table(runs), "name=%3Cb%3E%3Cimg%20src%3Dx%3E")
    notes = f"{HOSTILE} [click](javascript:alert(1)) ![](http://127.0.0.1:1/x.png)"
    lab.api("~/", {"title": HOSTILE, "description": notes}, "PATCH")
    run = lab.runs()[0]
    lab.api(f"runs/{run['id']}/", {"notes": notes, "excluded": True, "reason": HOSTILE}, "PATCH")
    url = lab.api("~/comparisons/", {"by": ["build"], "title": HOSTILE, "notes": notes})["url"]
    own = ["", "compare/?by=build", "history/?over=build", "runs/", "hosts/", "changes/"]
    page = open_page("editor")

    for address in [
        "/",
        url,
        f"{url}/cells/0/",
        run["url"],
        upload["url"],
        *(lab.url + p for p in own),
    ]:
        page.goto(address)
        if draw_charts(page):
            assert "<img src=x" in "".join(page.locator(".main-svg").all_text_contents()), address
        assert HOSTILE in page.locator("body").text_content(), address
        expect(page.locator("main img, main script, a[href^='javascript']")).to_have_count(0)
