"""Building a comparison in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.experiments import NIGHTLY, PTI
from tests.support.pages import assert_accessible, draw_charts, expect_status, settled

CELLS = "table.heatmap td.cell"


@pytest.fixture
def builder(open_page, lab):
    lab.upload(PTI)
    page = open_page("editor")
    page.goto(f"{lab.url}compare/")
    page.evaluate("window.isSamePage = true")
    page.get_by_label("Compare", exact=True).select_option("pti")
    expect(page.locator(CELLS)).to_have_count(8)
    return page


@pytest.mark.both_databases
def test_the_grid_follows_the_form_without_a_page_load_and_back_works(builder):
    settled(builder, "by=pti")
    expect(builder.locator("#finding")).to_contain_text(re.compile("pti=on measured .* lower"))

    builder.locator("#pick-filters > summary").click()
    builder.locator("#values-malloc > summary").click()
    builder.get_by_role("checkbox", name="glibc 24").check()
    settled(builder, "by=pti&baseline=pti=off&filter=malloc=glibc")
    expect(builder.locator(CELLS)).to_have_count(4)
    expect(builder.get_by_role("checkbox", name="glibc 24")).to_be_focused()
    assert_accessible(builder)

    builder.keyboard.press("Escape")
    builder.get_by_role("link", name="Ratio").click()
    settled(builder, "by=pti&baseline=pti=off&filter=malloc=glibc&show=ratio")
    expect(builder.locator(f"{CELLS} b").first).to_have_text(re.compile(r"0\.8\d\d"))
    assert builder.evaluate("window.isSamePage")

    builder.go_back()
    expect(builder.locator(f"{CELLS} b").first).to_contain_text("%")
    builder.wait_for_load_state()
    builder.go_back()
    expect(builder.locator(CELLS)).to_have_count(8)


def test_changes_made_while_an_answer_is_on_its_way_are_kept(builder):
    settled(builder, "by=pti")
    builder.evaluate("['value-malloc-1', 'value-threads-2'].forEach(id => window[id].click())")

    settled(builder, "by=pti&baseline=pti=off&filter=threads=8&filter=malloc=glibc")
    expect(builder.locator(CELLS)).to_have_count(2)


def test_one_click_swaps_the_baseline(builder):
    builder.get_by_role("link", name="Make baseline: pti=on").click()

    expect(builder.locator("#finding")).to_contain_text(re.compile("pti=off measured .* higher"))
    expect(builder.get_by_label("Baseline", exact=True)).to_have_value("pti=on")


def test_controls_that_no_longer_fit_give_way(builder):
    settled(builder, "by=pti")
    builder.locator("#pick-columns > summary").click()
    builder.locator("#columns-malloc").check()
    settled(builder, "by=pti&baseline=pti=off&columns=threads&columns=malloc")

    builder.locator("#pick-rows > summary").click()
    builder.locator("#rows-threads").check()
    settled(builder, "by=pti&baseline=pti=off&rows=workload&rows=threads&columns=malloc")

    builder.get_by_label("Compare", exact=True).select_option("malloc")
    settled(builder, "by=malloc&rows=workload&rows=threads&columns=")
    expect(builder.locator("[data-code=mixed]")).to_contain_text("pti")


def test_a_mistyped_filter_is_explained_and_the_grid_stays(builder):
    settled(builder, "by=pti")
    builder.locator("#pick-filters > summary").click()
    builder.get_by_label("Type a filter").fill("thread>=8")
    builder.keyboard.press("Tab")

    expect(builder.locator("#page-alert")).to_contain_text("Did you mean 'threads'?")
    expect_status(builder, 400)
    expect(builder.locator(CELLS)).to_have_count(8)
    expect(builder.get_by_label("Type a filter")).to_have_value("thread>=8")
    expect(builder.get_by_label("Type a filter")).to_have_attribute("aria-invalid", "true")


def test_no_control_changes_what_another_holds(builder):
    settled(builder, "by=pti")
    builder.get_by_label("Title").fill("What PTI costs")
    result = builder.locator("#result")

    builder.locator("#pick-filters > summary").click()
    builder.locator("#values-pti > summary").click()
    builder.locator("[name=pick][value='pti=on']").check()
    settled(builder, "by=pti&filter=pti=on")
    expect(result).to_contain_text("changed to pti=on, because the filters leave out pti=off")
    builder.locator("[name=pick][value='pti=off']").check()
    settled(builder, "by=pti&baseline=pti=off&filter=pti=off,on")
    expect(builder.locator(f"{CELLS} b").first).to_contain_text("-")

    for fail in (lambda route: route.abort(), lambda route: route.fulfill(status=502)):
        builder.route("**/compare/?*", fail, times=1)
        builder.get_by_label("Baseline", exact=True).select_option("pti=on")
        expect(builder.get_by_label("Baseline", exact=True)).to_have_value("pti=off")
    expect(builder.locator("#page-alert")).to_contain_text("502")
    builder.errors[:] = [one for one in builder.errors if not re.search("htmx:|502|ERR_", one)]

    builder.keyboard.press("Escape")
    builder.locator("#pick-metric > summary").click()
    builder.locator("#metric-qps").uncheck()
    expect(result).to_have_text("Tick a metric to compare.")
    settled(builder, "by=pti&baseline=pti=off&filter=pti=off,on")
    expect(builder.locator("#metric-qps")).not_to_be_checked()
    builder.locator("#metric-qps").check()
    expect(builder.get_by_label("Title")).to_have_value("What PTI costs")

    builder.keyboard.press("Escape")
    builder.get_by_role("link", name="Make baseline: pti=on").click()
    expect(builder.get_by_label("Baseline", exact=True)).to_have_value("pti=on")
    expect(builder.get_by_label("Title")).to_have_value("What PTI costs")


def test_a_chosen_baseline_stays_when_the_filters_leave_it_out(builder):
    settled(builder, "by=pti")
    builder.get_by_label("Baseline", exact=True).select_option("pti=on")
    settled(builder, "by=pti&baseline=pti=on")
    builder.locator("[name=pick][value='pti=off']").dispatch_event("click")
    expect(builder.locator("#result")).to_contain_text("The baseline, pti=on, has no run")


def test_an_awaited_result_keeps_what_is_being_typed(builder):
    settled(builder, "by=pti")
    builder.locator("#pick-method > summary").click()
    builder.locator("#last").fill("8")
    builder.locator("#result").evaluate(
        """result => {
            result.innerHTML = '<p class="progress" hx-get="?by=pti" hx-trigger="load"></p>';
            htmx.process(result);
        }"""
    )
    expect(builder.locator(CELLS)).to_have_count(8)
    expect(builder.locator("#last")).to_have_value("8")
    expect(builder.locator("#question")).to_have_count(1)


def test_the_method_s_controls_give_way_to_a_test_that_does_not_take_them(builder):
    settled(builder, "by=pti")
    builder.locator("#pick-method > summary").click()
    expect(builder.get_by_label("Test", exact=True)).to_have_value("auto")
    builder.get_by_label("Noise of one run").fill("0.01")
    builder.keyboard.press("Tab")
    settled(builder, "by=pti&baseline=pti=off&noise=0.01")

    builder.get_by_label("Test", exact=True).select_option("welch")
    settled(builder, "by=pti&baseline=pti=off&test=welch")


def test_saving_gives_a_permalink_to_the_figures_shown(builder, lab):
    shown = builder.locator(f"{CELLS} b").all_inner_texts()
    assert lab.api("~/comparisons/")["results"] == []
    lab.upload("pti,malloc,workload,threads,qps\non,glibc,read,1,5\n")

    builder.get_by_label("Title").fill("What PTI costs")
    builder.get_by_role("button", name="Save and get a link").click()

    expect(builder.get_by_role("heading", level=1)).to_have_text("What PTI costs")
    assert builder.locator(f"{CELLS} b").all_inner_texts() == shown
    assert [one["url"] for one in lab.api("~/comparisons/")["results"]] == [builder.url]
    builder.get_by_role("link", name="Compare today's runs").click()
    expect(builder.locator(f"{CELLS} b").first).not_to_have_text(shown[0])


def test_the_form_works_without_scripts(open_page, lab):
    lab.upload(PTI)
    page = open_page("viewer", java_script_enabled=False)
    page.goto(f"{lab.url}compare/")
    page.get_by_label("Compare", exact=True).select_option("pti")
    page.get_by_role("button", name="Show").click()

    expect(page.locator(CELLS)).to_have_count(8)
    assert page.url.endswith("?by=pti")


def test_a_project_suggests_what_varies(open_page, lab):
    page = open_page("viewer")
    page.goto(lab.url)
    expect(page.locator("#connect")).to_contain_text(f"BENCHDASH_PROJECT={lab.slug}")

    lab.upload(PTI)
    page.reload()
    page.get_by_role("link", name="Compare by malloc").click()

    expect(page.locator("#finding")).to_contain_text("malloc=tcmalloc")


def test_history_names_what_changed_at_a_step(open_page, lab):
    lab.upload(NIGHTLY)
    page = open_page("viewer")
    page.goto(f"{lab.url}history/")

    expect(page.locator(".change-point")).to_contain_text(re.compile("2026-01-26.*6.1.0 to 6.6.2"))
    assert draw_charts(page) == 1
    page.get_by_label("Over", exact=True).select_option("kernel")
    settled(page, "metric=qps&over=kernel")
    expect(page.locator(".xtick")).to_have_text(["6.1.0", "6.6.2"])
