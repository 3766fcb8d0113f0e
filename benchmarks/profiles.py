"""How long profiles of many distinct stacks take to read, to compare and to open in Chromium."""

import random
import tempfile
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks import report
from benchmarks.load import median_seconds
from runs.limits import Limits
from runs.profiles.difference import Difference, Recording, Side, difference
from runs.profiles.reading import read_profile, read_stored
from tests.support.pages import Lab
from tests.support.processes import program
from tests.support.site import Site

_PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def folded(count: int, seed: int) -> bytes:
    """Distinct stacks of 10 to 30 frames, of which a few are common, as in a database server."""
    chance = random.Random(seed)
    stacks: dict[str, int] = {}
    while len(stacks) < count:
        depths = range(chance.randint(10, 30))
        frames = (f"Server::step_{at}_{int(chance.paretovariate(2.5))}" for at in depths)
        stacks[";".join(frames)] = int(chance.paretovariate(1.2))
    return "".join(f"{stack} {weight}\n" for stack, weight in stacks.items()).encode()


def _compared(*stored: bytes) -> Difference:
    return difference(*(Side("side", [Recording(read_stored(one), 100.0)]) for one in stored))


def _seconds_to_open(contents: list[bytes]) -> float:
    """From asking for a cell's page, with an empty cache, until its flame graph is painted."""
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site, sync_playwright() as driver:
        lab = Lab(site, "lab", site.token("lab"))
        lab.upload("side,qps\n0,1000\n0,1010\n1,500\n1,505\n")
        for side, content in enumerate(contents):
            run = lab.runs(f"side={side}")[0]["id"]
            lab.api(f"runs/{run}/profiles/?frequency_hz=99&duration_s=30", content)
        comparison = lab.api("~/comparisons/", {"by": ["side"]})
        lab.api(
            f"comparisons/{comparison['id']}/", {"shared": True, "shares_profiles": True}, "PATCH"
        )
        browser = driver.chromium.launch(executable_path=program("chromium", "chromium"))
        page = browser.new_page()
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        session.send("Network.setCacheDisabled", {"cacheDisabled": True})

        def open_cell() -> None:
            page.goto(f"{comparison['url']}/cells/0/#profile", wait_until="commit")
            page.wait_for_function("() => document.querySelector('.flame-frames button')")
            page.evaluate(_PAINTED)

        return median_seconds(open_cell, 3, 1)


def main(count: int = 50_000) -> None:
    contents = [folded(count, 1), folded(count, 2)]
    stored = [read_profile(one, Limits()).folded() for one in contents]
    size = f"{len(contents[0]) / 1e6:.0f} MB"
    report.table(f"Profiles of {count:,} distinct stacks")
    for name, work in {
        "Reading one, when it is sent": partial(read_profile, contents[0], Limits()),
        "Reading and comparing two, once for a comparison": partial(_compared, *stored),
    }.items():
        report.row(name, size, median_seconds(work, 3, 1), "s", "≤ 1")
    report.row(
        "Opening the cell, with its flame graph", size, _seconds_to_open(contents), "s", "≤ 1"
    )


if __name__ == "__main__":
    main()
