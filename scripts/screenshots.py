"""Takes the pictures in `docs/images/` from a fresh demo: `python -m scripts.screenshots`."""

import tempfile
from collections.abc import Sequence

from playwright.sync_api import Page, expect, sync_playwright

from tests.support.experiments import NIGHTLY
from tests.support.pages import Lab, draw_charts
from tests.support.processes import program
from tests.support.samples import SYSBENCH, meta, snapshot
from tests.support.shared import ROOT
from tests.support.site import Site
from tests.support.tables_of_runs import design, table

_IMAGES = ROOT / "docs" / "images"
_WIDTH = 1280
_SIGN_IN = """
from django.test import Client
from runs.models import User
client = Client()
client.force_login(User.objects.create_superuser("you"))
print(client.cookies["sessionid"].value)
"""
_PASTED = "kernel\tthreads\tqps\n5.10\t1\t10450\n5.10\t8\t71200\n6.1\t1\t10310\n6.1\t8\t69800"


def take(page: Page, name: str, height: int, start: str = "") -> None:
    """The page from its top, or from the element `start`."""
    draw_charts(page)
    page.evaluate("scrollTo(0, 0)")
    box = page.locator(start).first.bounding_box() if start else None
    clip = {"x": 0, "y": box["y"] - 16 if box else 0, "width": _WIDTH, "height": height}
    page.screenshot(path=_IMAGES / f"{name}.png", full_page=True, clip=clip)


def comparison(site: Site, project: str, title_words: str) -> str:
    saved: Sequence[dict] = site.api(f"projects/{project}/comparisons/").json()["results"]
    return next(one["url"] for one in saved if title_words in one["title"])


def studies(page: Page, site: Site) -> None:
    page.goto(comparison(site, "socket-vs-tcp", "every cell"))
    take(page, "grid", 1010)
    take(page, "charts", 900, "#charts")
    page.locator("table.heatmap td.cell a").first.click()
    expect(page.get_by_role("dialog").locator("[data-state=drawn]").first).to_be_visible()
    page.screenshot(path=_IMAGES / "cell.png")

    page.goto(comparison(site, "percona", "One run a cell"))
    take(page, "warnings", 960, "h1")
    page.goto("/p/mariadb-malloc/compare/?by=pti&subtotal=malloc")
    take(page, "builder", 1000)
    page.goto("/p/callaghan/runs/?filter=pti=on")
    take(page, "runs", 620)


def profile(page: Page, site: Site) -> None:
    page.goto(comparison(site, "table-scan", "MyISAM") + "/cells/0/")
    expect(page.locator(".flame-frames > *").first).to_be_visible()
    page.locator(".flame-controls").locator("..").screenshot(path=_IMAGES / "flame.png")


def own_project(page: Page, site: Site) -> None:
    lab = Lab(site, "example", site.token("example"))
    lab.upload(NIGHTLY)
    page.goto(f"{lab.url}history/")
    take(page, "history", 650)

    lab.upload_form(file=SYSBENCH, meta=meta("example"), snapshot=snapshot())
    page.goto(lab.runs("tool=sysbench")[0]["url"])
    take(page, "run", 610)

    page.goto(f"{lab.url}import/")
    page.get_by_label("Or paste").fill(_PASTED)
    expect(page.get_by_role("button", name="Import 4 runs")).to_be_visible()
    take(page, "import", 860)


def versions(page: Page, site: Site) -> None:
    def level(run: dict) -> float:
        release = int(run["db_version"].rpartition(".")[2]) - 28
        cliff = 0.72 if run["workload"] == "range-scan" and release >= 5 else 1
        slope = {"insert": 0.994, "point-select": 0.98}.get(run["workload"], 0.986)
        return 9000 * run["threads"] * slope**release * cliff

    runs = design(
        level,
        noise=0.003,
        db_version=[f"8.0.{number}" for number in range(28, 40)],
        workload=["insert", "point-select", "range-scan", "read-only", "read-write", "update"],
        threads=[1, 16],
        repetition=[1, 2, 3],
    )
    lab = Lab(site, "versions", site.token("versions"))
    lab.upload(table(runs))
    spec = {"by": ["db_version"], "test": "auto", "title": "Twelve releases"}
    page.goto(lab.api("~/comparisons/", spec)["url"])
    take(page, "series", 1020, "h1")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(folder, "--workers", "1", "--demo") as site,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium"))
        context = browser.new_context(base_url=site.url, viewport={"width": _WIDTH, "height": 760})
        page = context.new_page()
        expect.set_options(timeout=30_000)
        studies(page, site)
        profile(page, site)
        session = site.run("shell", "--no-imports", "-c", _SIGN_IN).split()[-1]
        context.add_cookies([{"name": "sessionid", "value": session, "url": site.url}])
        own_project(page, site)
        versions(page, site)


if __name__ == "__main__":
    main()
