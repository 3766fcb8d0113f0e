"""How soon a visitor with an empty cache can read a permalink."""

import statistics
from typing import NamedTuple

from playwright.sync_api import sync_playwright

from tests.support.processes import chromium

# Notes, in the page's own clock, the first frame in which each thing is there to be seen.
_WATCH = """
window.seen = {};
(function look() {
  for (const [name, selector] of [["grid", "table td"], ["chart", "[data-chart] svg"]])
    if (!(name in seen) && document.querySelector(selector)) seen[name] = performance.now();
  if (seen.grid && !seen.chart) document.querySelector("[data-chart]")?.scrollIntoView();
  if (!seen.chart) requestAnimationFrame(look);
})();
"""
_BYTES = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


class Sight(NamedTuple):
    #: Seconds until the grid shows, and the first chart for one who scrolls to it at once.
    grid: float
    chart: float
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
            page.wait_for_function("() => window.seen.chart")
            page.wait_for_load_state("networkidle")
            seen = page.evaluate("window.seen")
            sights.append((seen["grid"] / 1000, seen["chart"] / 1000, page.evaluate(_BYTES)))
            page.context.close()
        browser.close()
    return Sight(*map(statistics.median, zip(*sights[1:], strict=True)))
