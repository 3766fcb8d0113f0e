"""The commands that connect an agent, pasted into a shell that has no benchdash on its PATH."""

import html
import re
import subprocess
import sys

import pytest
import requests

from runs.web.connecting import agent_steps, token_step
from tests.support.forms import strict
from tests.support.processes import program


def commands_on(text):
    return [html.unescape(one) for one in re.findall(r"<pre[^>]*><code>(.*?)</code>", text, re.S)]


@pytest.fixture
def paste(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("curl", "sysbench"):
        (tools / name).symlink_to(program(name, name))
    (tools / "python3").symlink_to(sys.executable)

    def pasted(text, **variables):
        done = subprocess.run(
            ["/bin/sh", "-e"],
            input=text + "\n",
            env={"PATH": str(tools), "HOME": str(tmp_path), **variables},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return pasted


def test_the_banner_pasted_whole_makes_a_token_and_delivers_runs(site, paste):
    block = re.search(r"To connect an agent.*\n((?:  .*\n)+)", site.server.output())[1]
    token = re.search(r"export BENCHDASH_TOKEN=(\S+)", paste(block))[1]
    assert site.api("projects/my-lab/runs/", token).status == 403, "it may only upload"
    runs = site.api("projects/my-lab/runs/", site.token("my-lab")).json()["results"]
    assert [run["status"] for run in runs] == ["ok"] * 6


def test_the_empty_projects_commands_keep_the_token_that_the_shell_has(lab, paste):
    page = requests.get(lab.site.url + lab.url, cookies={"sessionid": lab.site.sessions["owner"]})
    set_up, sweep = commands_on(page.text)
    assert [set_up, sweep] == [step.commands for step in agent_steps(lab.site.url, lab.slug)]
    push = "printf 'threads,qps\\n1,5\\n' > a.csv; python3 agent.pyz push a.csv"
    paste(f"{set_up}\n{push}", BENCHDASH_TOKEN=lab.token)
    assert len(lab.runs()) == 1


def test_only_an_administrator_sees_the_command_that_names_the_servers_files(api):
    for name in ("admin", "owner", "viewer"):
        shown = commands_on(strict(name, api.project).get("/p/lab/").text)
        assert (token_step("lab").commands in shown) == (name == "admin")
