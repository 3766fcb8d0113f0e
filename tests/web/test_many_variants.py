import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible
from tests.support.tables_of_runs import design, table

SCROLLS = "one => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight"


@pytest.mark.slow
def test_thirty_variants_by_forty_cases_fit_the_screen_without_a_scroll_box(open_page, lab):
    kernels, workloads = [f"5.{n}" for n in range(30)], [f"oltp_read_only_{n}" for n in range(40)]
    runs = design(
        lambda run: 2500 if run["kernel"] in kernels[9:] else 1000,
        kernel=kernels,
        workload=workloads,
    )
    lab.upload(table(runs))
    page = open_page("viewer", viewport={"width": 1400, "height": 900})
    page.goto(lab.api("~/comparisons/", {"by": ["kernel"]})["url"])

    expect(page.locator(".map td.cell")).to_have_count(29 * 40)
    assert page.locator(".map tbody").bounding_box()["height"] < 900
    assert not page.locator(".map-wrap").evaluate(SCROLLS)
    assert not page.locator(".map td.cell a").last.evaluate(SCROLLS)
    assert page.evaluate("document.documentElement.scrollWidth") == 1400

    page.set_viewport_size({"width": 390, "height": 800})
    figures = page.locator(".map .cells").first.locator(".chief a")
    expect(figures).to_have_text([re.compile(r"^\+1[45]\d$")] * 2)
    expect(figures.first.locator("b")).to_have_css("opacity", "1")
    assert not any(one.evaluate(SCROLLS) for one in figures.all())
    assert page.locator(".map .cells .case").last.bounding_box()["height"] < 24
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.slow
def test_the_switch_shows_each_step_with_its_own_evidence_and_goes_back(open_page, lab):
    kernels = ["5.8", "5.9", "5.10", "5.11", "5.12"]
    runs = design(
        lambda run: 700 if run["kernel"] in kernels[2:] else 1000,
        0.001,
        kernel=kernels,
        repetition=[1, 2, 3],
    )
    lab.upload(table(runs))
    page = open_page("viewer")
    page.goto(f"{lab.url}compare/?by=kernel&baseline=kernel=5.8")
    worse = page.locator(".map td[data-verdict=worse]")
    expect(worse).to_have_count(3)
    assert_accessible(page)

    page.get_by_role("link", name="Against the previous").click()
    expect(worse).to_have_count(1)
    worse.get_by_role("link").click()
    expect(page.get_by_role("dialog")).to_contain_text("for kernel=5.9")
    page.get_by_role("button", name="Close").click()
    page.get_by_role("link", name="Against the baseline").click()
    expect(worse).to_have_count(3)


@pytest.mark.slow
def test_the_main_chart_shows_before_plotly_has_come(open_page, lab):
    levels = {("off", 1): 100, ("off", 8): 100, ("<b>$", 1): 90, ("<b>$", 8): 70}
    runs = design(
        lambda run: levels[run["pti"], run["threads"]], 0, pti=["off", "<b>$"], threads=[1, 8]
    )
    lab.upload(table(runs))
    made = lab.api("~/comparisons/", {"by": ["pti"], "baseline": {"pti": "off"}})
    page, held = open_page("viewer"), []
    page.route("**/plotly.min.js*", lambda route: held.append(route))
    page.goto(made["url"], wait_until="domcontentloaded")
    chart = page.locator("[data-chart*=change]:visible")
    chart.scroll_into_view_if_needed()

    expect(chart.locator(".sketch text").first).to_have_text("pti=<b>$")
    line = chart.locator(".sketch > path").last.evaluate("path => path.getBBox().y")
    tick = chart.get_by_text("-10%").get_attribute("y")
    assert line == pytest.approx(float(tick), abs=5)

    held[0].continue_()
    expect(chart).to_have_attribute("data-state", "drawn", timeout=30_000)
    expect(chart.locator(".sketch")).to_have_count(0)


def test_one_variant_shows_its_curve_where_there_is_nothing_to_choose(open_page, lab):
    peaks = {4: 400, 16: 900, 64: 800}
    lab.upload(table(design(lambda run: peaks[run["threads"]], 0, db=["mysql"], threads=peaks)))
    page = open_page("viewer", java_script_enabled=False)
    page.goto(f"{lab.url}compare/")
    while page.locator(".progress").count():
        page.get_by_role("link", name="Look again").click()
    expect(page.locator("#headline")).to_contain_text("peaks at 900.0 queries/s with 16 threads")
    expect(page.locator("#answer .wide-only[data-chart*=means]")).to_have_count(1)


def test_cards_have_the_headline_and_a_thumbnail_and_say_when_outdated(open_page, lab):
    lab.upload("pti,qps\noff,100\noff,101\non,70\non,71")
    made = lab.api("~/comparisons/", {"by": ["pti"], "title": f"Of {lab.slug}"})
    page = open_page("viewer", java_script_enabled=False)
    card = page.locator(".preview", has=page.locator(f"a[href='/c/{made['id']}']"))
    for is_outdated in (False, True):
        for address in ("/", f"{lab.url}comparisons/"):
            page.goto(address)
            expect(card).to_contain_text(made["headline"])
            expect(card.locator(".thumbnail .proven.loss")).to_have_count(1)
            expect(card.get_by_text("outdated")).to_have_count(int(is_outdated))
        lab.upload("pti,qps\non,72")


@pytest.mark.slow
def test_the_builder_cuts_the_baseline_to_its_last_builds_in_a_chosen_order(open_page, lab):
    runs = design(lambda run: 1000, branch=["main"], night=range(1, 11))
    lab.upload(table(runs + design(lambda run: 700, branch=["pr"], night=[11])))
    page = open_page("viewer")
    page.goto(f"{lab.url}compare/?by=branch")
    expect(page.locator("#headline")).to_be_visible()
    page.locator("#pick-method > summary").click()
    page.locator("#last").fill("8")
    page.locator("#last").press("Enter")
    expect(page.locator("#result")).to_contain_text("no order")
    expect(page.locator(".htmx-request, .htmx-settling, .htmx-added")).to_have_count(0)
    page.locator("#over").select_option("night")
    expect(page.locator("#headline")).to_contain_text("than the last 8 builds of branch=main")
    expect(page.locator(".variants")).to_contain_text("3 to 10")
