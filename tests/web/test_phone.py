"""The pages around a comparison, at a phone's width."""

from playwright.sync_api import expect

from tests.support.pages import PHONE
from tests.support.samples import SYSBENCH, meta, snapshot

MOST_LINES = """cells => Math.max(...cells.map(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return range.getClientRects().length;
}))"""


def test_a_hosts_page_has_its_evidence_and_keeps_words_whole(open_page, lab):
    lab.upload(
        "host,kernel,started_at,qps\n"
        "old,5.10.0generic,2026-01-01T00:00:00Z,1\nold,6.12.0generic,2026-01-02T00:00:00Z,2"
    )
    lab.upload_form(file=SYSBENCH, meta=meta("one"), snapshot=snapshot())
    page = open_page("viewer", java_script_enabled=False, **PHONE)

    page.goto(f"{lab.url}hosts/?host=db1")
    for fact in ("pti", "hypervisor"):
        expect(page.locator(f"dt:text-is('{fact}') + dd .help")).not_to_be_empty()
    page.goto(f"{lab.url}hosts/?host=old")
    assert page.locator(".timeline tbody :is(th, td.muted)").evaluate_all(MOST_LINES) == 1


def test_lists_keep_to_the_runs_that_matter_and_evidence_says_what_became_of_them(open_page, lab):
    lab.upload("pti,qps\n" + "".join(f"off,{100 + n}\non,{70 + n}\n" for n in range(10)))
    made = lab.api("~/comparisons/", {"by": ["pti"], "filter": ["pti=off,on"]})
    lab.upload("disk,param.range_size,qps\nssd,10,2\nhdd,100,1\n")
    lab.api("~/runs/edit/", {"filter": ["pti=on"], "excluded": True})
    page = open_page("viewer", **PHONE)

    page.goto(f"{lab.url}runs/")
    expect(page.locator("main thead")).to_contain_text("qps")
    expect(page.locator("main thead")).not_to_contain_text("range_size")
    page.goto(f"{lab.url}compare/?filter=disk=ssd,hdd")
    expect(page.locator("a.card[href*='by=disk']")).to_have_count(1)
    expect(page.locator("a.card[href*='by=pti']")).to_have_count(0)

    page.goto(made["url"])
    page.locator(".heatmap td.cell a").click()
    drawer = page.get_by_role("dialog")
    expect(drawer.get_by_text("excluded since")).to_have_count(10)
    # Close has a bar of its own, so it never lies over a figure.
    drawer.evaluate("one => one.scrollTo(0, 300)")
    bar = drawer.locator("form").first.bounding_box()
    assert bar["y"] == 0 and bar["width"] > 380
