"""The agent and the client of release 0.1.0, from the repository's history, with today's server."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.shared import ROOT

RELEASE_0_1_0 = "3421370"
CLIENT_PROGRAM = """
import json, sys
import benchdash_client

client = benchdash_client.Client(progress=False)
label, chosen = {"experiment": sys.argv[1]}, "experiment=" + sys.argv[1]
table = b"build,qps\\nA,999\\nA,1000\\nA,1001\\nB,899\\nB,900\\nB,901\\n"
receipt = client.upload(table, labels=label)
comparison = client.compare("build", baseline="A", filter=[chosen, "build=A,B"])
print(json.dumps({
    "module": benchdash_client.__file__,
    "stored": receipt.run_count,
    "listed": len(client.runs(chosen)),
    "ratio": comparison.grid().iloc[0, 0],
    "has_link": comparison.url in comparison.export("md"),
}))
"""


@pytest.fixture
def released(tmp_path):
    command = ["git", "-C", ROOT, "archive", RELEASE_0_1_0, "agents", "client"]
    archive = shutil.which("git") and subprocess.run(command, capture_output=True)
    if not archive or archive.returncode:
        pytest.skip(f"needs the git history with release 0.1.0 (commit {RELEASE_0_1_0})")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    return tmp_path


def test_the_agent_and_the_client_of_0_1_0_work_with_this_server(
    released, agent, stored, python, quick_sysbench
):
    agent.command = [python, "-S", "-m", "benchdash_agent"]
    agent.env["PYTHONPATH"] = f"{released / 'agents'}:{released / 'client'}"

    agent("run", "--experiment", stored.experiment, "--", "sysbench", "cpu", "run")
    assert [run["status"] for run in stored.runs()] == ["ok"]

    program = [sys.executable, "-c", CLIENT_PROGRAM, stored.experiment]
    done = subprocess.run(program, env=agent.env, cwd=released, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "module": str(released / "client" / "benchdash_client" / "__init__.py"),
        "stored": 6,
        "listed": 7,
        "ratio": pytest.approx(0.9),
        "has_link": True,
    }

    filters = ("--filter", f"experiment={stored.experiment}", "--filter", "build=A,B")
    gate = agent("gate", "--by", "build", "--baseline", "A", *filters, status=1)
    assert "is worse by 10.00%" in gate.stdout


UNFINISHED = """
[plan]
repeat = 1
threads = 2
[workload piped]
command = sh -c 'sysbench cpu run | cat'
[workload wrapped]
command = sh -c 'exec "$@"' sh sysbench cpu run
options = --rate=5
[workload masked]
command = tpcc_start -p wren-4-slate
[variant a]
[variant b]
[workload last]
command = true
setup = test ! -e blocked
"""


def test_a_plan_left_unfinished_by_0_1_0_resumes_unless_it_was_edited(
    released, agent, python, quick_sysbench
):
    agent.program("tpcc_start", "true")
    plan, blocker = agent.file("plan.ini", UNFINISHED), agent.file("blocked", "")
    today, agent.command = agent.command, [python, "-S", "-m", "benchdash_agent"]
    agent("plan", plan, status=2, PYTHONPATH=str(released / "agents"))
    agent.command, written = today, plan.stat()
    blocker.unlink()

    plan.write_text(UNFINISHED.replace("rate=5", "rate=6"))
    assert "have changed" in agent("plan", plan, status=2).stderr
    plan.write_text(UNFINISHED)
    os.utime(plan, ns=(written.st_atime_ns, written.st_mtime_ns))
    done = agent("plan", plan)

    assert "2 of 8 runs to make" in done.stderr
    assert done.stderr.count("Release 0.1.0 began this plan, and read workload 'masked'") == 2
    assert done.stderr.count("Release 0.1.0") == 2
    assert "have changed" in agent("plan", plan, "--label", "x=1", status=2).stderr
