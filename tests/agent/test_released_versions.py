"""The agent and the client of release 0.1.0, from the repository's history, with today's server."""

import json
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
