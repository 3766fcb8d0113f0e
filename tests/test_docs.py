"""The manual's examples are run, and its links lead somewhere."""

import os
import re
import sys
from functools import partial
from html import unescape

import pytest

from tests.support.experiments import PTI
from tests.support.processes import program, wait_until
from tests.support.shared import ROOT
from tests.support.venvs import call

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[!.]*/README.md")]


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


@pytest.fixture
def run_in_lab(lab, tmp_path):
    variables = {"URL": lab.site.url, "PROJECT": lab.slug, "TOKEN": lab.token}
    environment = os.environ | {f"BENCHDASH_{name}": value for name, value in variables.items()}
    return lambda *command: call(*command, cwd=tmp_path, env=environment | {"no_proxy": "*"})


@pytest.mark.parametrize("page", ["docs/client.md", "client/README.md"])
def test_the_python_examples_run(page, lab, run_in_lab):
    script = "\n".join(examples(page, "python")).replace("http://127.0.0.1:8000", lab.site.url)

    assert run_in_lab(sys.executable, "-c", f"{script}\nprint('done')").endswith("done\n")


def test_the_shell_examples_run(lab, run_in_lab):
    program("sysbench", "sysbench"), program("curl", "curl")
    run_in_lab("sh", "-ec", "\n".join(examples("docs/api.md", "sh")))

    assert [run["dimensions"]["build"] for run in lab.runs()] == ["old", "new"]
    assert len(lab.api("~/comparisons/")["results"]) == 1


def test_the_example_plan_is_accepted(run_in_lab, tmp_path):
    (tmp_path / "socket.ini").write_text(*examples("docs/plans.md", "ini"))
    agent = [sys.executable, "-m", "benchdash_agent"]

    listing = run_in_lab(*agent, "plan", "socket.ini", "--dry-run", "--spool", "spool")

    assert listing.count("sysbench oltp_read_only") >= 2 * 3 * 6


def test_the_example_tables_are_read(api):
    counts = [api.upload(table)["run_count"] for table in examples("docs/tables.md", "csv")]

    assert counts == [1, 2, 3, 1]


def test_the_python_and_curl_that_pages_offer_run(lab, run_in_lab):
    lab.upload(PTI, "label=host=it%27s%20%24(db1)")
    lab.api("~/", {"public": True}, "PATCH")
    own = [
        "runs/?filter=pti=on",
        "compare/?by=pti&rows=&baseline=on",
        "history/?over=threads&filter=pti=on",
    ]
    own += ["comparisons/", "uploads/", "hosts/", "hosts/?host=it%27s%20%24(db1)"]
    addresses = [lab.site.url + lab.url + page for page in own]
    addresses += [lab.runs()[0]["url"], lab.api("~/comparisons/", {"by": "pti"})["url"]]
    addresses += [lab.api("~/uploads/")["results"][0]["url"]]
    python = []

    def snippets_at(address):
        return run_in_lab(program("curl", "curl"), "-fsS", address).partition('"snippets')[2]

    for address in addresses:
        # A page whose answer is still being computed has none yet.
        html = wait_until(partial(snippets_at, address), address, 30)
        script, curl = map(unescape, re.findall("<code>(.*?)</code>", html, re.S))
        python.append(script)
        assert not run_in_lab("sh", "-c", curl).startswith('{"code"'), curl
    run_in_lab(sys.executable, "-c", "\n".join(python))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
