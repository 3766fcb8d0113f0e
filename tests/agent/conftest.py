import os
import secrets
import subprocess
import sys
import zipfile
from urllib.parse import urlencode

import pytest

from benchdash_agent import bundle
from tests.support.agent import SYSBENCH_LOG, Agent, oldest_python
from tests.support.processes import program


@pytest.fixture(scope="session")
def pyz(tmp_path_factory):
    path = tmp_path_factory.mktemp("agent") / "agent.pyz"
    path.write_bytes(bundle.build())
    return path


@pytest.fixture(scope="session")
def compiled_pyz(tmp_path_factory, pyz, python):
    """agent.pyz with bytecode added, so that hundreds of starts do not each compile it again."""
    path = tmp_path_factory.mktemp("agent") / "agent.pyz"
    path.write_bytes(pyz.read_bytes())
    unpacked = path.with_name("unpacked")
    with zipfile.ZipFile(path, "a") as archive:
        archive.extractall(unpacked)
        compile_all = ["-m", "compileall", "-bq", "--invalidation-mode=checked-hash"]
        subprocess.run([python, *compile_all, unpacked / "benchdash_agent"], check=True)
        for file in unpacked.rglob("*.pyc"):
            archive.write(file, file.relative_to(unpacked))
    return path


@pytest.fixture(scope="session")
def python():
    """The oldest supported Python where it is installed, since that is where the agent breaks."""
    return oldest_python() or sys.executable


@pytest.fixture
def agent(python, compiled_pyz, tmp_path):
    """An agent that knows no server. `-S` keeps every installed package from it."""
    return Agent([python, "-S", str(compiled_pyz)], tmp_path)


@pytest.fixture
def perf():
    program("perf", "linux-perf")
    if os.geteuid():
        pytest.skip("needs root, for perf to look at the kernel")


@pytest.fixture
def quick_sysbench(agent):
    """A `sysbench` that prints a real run's output at once."""
    return agent.program("sysbench", f"cat '{SYSBENCH_LOG}'")


@pytest.fixture(scope="session")
def project_token(site):
    return site.token("agents")


class Stored:
    """What the real server holds of one experiment."""

    def __init__(self, site, token):
        self.site, self.token = site, token
        self.experiment = f"e{secrets.token_hex(4)}"

    def get(self, path):
        reply = self.site.api(path, self.token)
        assert reply.status == 200, reply.body
        return reply.json()

    def runs(self):
        query = urlencode({"filter": f"experiment={self.experiment}"})
        return self.get(f"projects/agents/runs/?{query}")["results"]


@pytest.fixture
def stored(agent, site, project_token):
    """Aims `agent` at the real server."""
    agent.aim_at(site.url, "agents", project_token)
    return Stored(site, project_token)
