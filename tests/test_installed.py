"""benchdash installed outside the checkout, with only the dependencies that it pins."""

import re
import shutil
import sys
import zipfile

import pytest

from tests.support.pages import draw_charts, watched
from tests.support.processes import program
from tests.support.shared import ROOT
from tests.support.site import Site, fetch
from tests.support.venvs import build_wheel, call, install, names_in


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("source") / "benchdash"
    unwanted = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__", "tests")
    shutil.copytree(ROOT, folder, ignore=unwanted)
    git = [program("git", "git"), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from a source distribution, as for an index."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
    [built] = folder.glob("*.whl")
    return built


def files_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_git_url_installs_the_same_files(repository, wheel, tmp_path):
    assert files_in(build_wheel(f"git+{repository.as_uri()}", tmp_path)) == files_in(wheel)


def test_an_installed_copy_serves_styled_pages_charts_and_the_agent(wheel, browser, tmp_path):
    venv = tmp_path / "venv"
    pins = re.findall(r"^\w.*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    install(wheel, venv, names_in(pins))
    where = call(venv / "bin/python", "-c", "import runs; print(runs.__file__)", cwd=tmp_path)
    assert where.startswith(str(venv))

    command = [venv / "bin/benchdash"]
    with Site(tmp_path, "--demo", "--workers", "1", command=command) as site:
        page = watched(browser.new_page())
        page.goto(site.url)
        assert page.locator(".masthead-top").evaluate("e => getComputedStyle(e).display") == "flex"
        page.locator("a[href^='/c/']").first.click()
        page.wait_for_url("**/c/*")
        assert draw_charts(page) > 0
        assert not page.errors
        script = page.request.get(f"{site.url}/static/plotly/plotly.min.js")
        assert script.headers["content-encoding"] == "gzip"
        assert script.body() == fetch(script.url).body
        page.context.close()

        (tmp_path / "agent.pyz").write_bytes(fetch(f"{site.url}/agent.pyz").body)
    assert "/proc/cpuinfo" in call(sys.executable, "-I", "-S", tmp_path / "agent.pyz", "snapshot")
    assert "push" in call(venv / "bin/benchdash-agent", "--help")
