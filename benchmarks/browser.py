"""How soon a visitor with an empty cache can read a permalink."""

import statistics
from typing import NamedTuple

from playwright.sync_api import sync_playwright

from tests.support.processes import chromium

# Notes, in the page's own clock, the first frame in which each thing is there to be seen.
_WATCH = """
window.seen = {};
const selectors = {grid: "table td", chart: "[data-chart] svg", plotly: "[data-chart] .main-svg"};
(function look() {
  for (const [name, selector] of Object.entries(selectors))
    if (!(name in seen) && document.querySelector(selector)) seen[name] = performance.now();
  if (seen.grid && !seen.chart) document.querySelector("[data-chart]")?.scrollIntoView();
  if (!seen.plotly) requestAnimationFrame(look);
})();
"""
_BYTES = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


class Sight(NamedTuple):
    #: Seconds until the grid shows, and the first chart for one who scrolls to it at once.
    grid: float
    chart: float
    #: Until plotly.js has drawn it, and it answers the pointer.
    interactive: float
    #: Received by the time that the network is idle.
    bytes: float


def first_sight(url: str, visits: int = 5) -> Sight:
    """Medians, after one visit that warms the server and the browser's own code."""
    sights = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium(),
            args=["--disable-gpu", "--disable-background-networking"],
        )
        for _ in range(1 + visits):
            page = browser.new_context(bypass_csp=True).new_page()
            page.add_init_script(_WATCH)
            page.goto(url)
            page.wait_for_function("() => window.seen.plotly")
            page.wait_for_load_state("networkidle")
            seen = page.evaluate("window.seen")
            times = [seen[name] / 1000 for name in ("grid", "chart", "plotly")]
            sights.append((*times, page.evaluate(_BYTES)))
            page.context.close()
        browser.close()
    return Sight(*map(statistics.median, zip(*sights[1:], strict=True)))
