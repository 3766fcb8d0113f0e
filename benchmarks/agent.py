"""What the agent costs the machine under test."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchdash_agent import bundle
from benchdash_agent.spool import Spool
from benchmarks import machine, report
from benchmarks.load import Call, seconds
from benchmarks.work import Lab
from tests.support.processes import program, wait_until
from tests.support.samples import SYSBENCH
from tests.support.services import MariaDB
from tests.support.site import Site

#: Long enough to take in one of the agent's checkpoints, which come every ten seconds.
RUN_S = 12
_PROJECT = "spooled"


class Agent:
    """The agent of the code that a lab's site runs, with a spool and a project of its own."""

    def __init__(self, python: Path, lab: Lab) -> None:
        self._python, self._lab = python, lab
        self._spool = Spool(lab.site.folder / "spool")

    def flush_rate(self, runs: int = 1000) -> float:
        for _ in range(runs):
            parts = self._lab.agent_upload()
            meta = json.loads(parts.pop("meta"))
            with self._spool.create(_PROJECT, meta, parts, finished=True):
                pass
        return runs / self._seconds_to_store(runs, "flush")

    def overhead(self, runs: int = 20) -> float:
        """The seconds that one more run takes, of a command that prints a log and ends."""
        log = self._lab.site.folder / "sysbench.log"
        log.write_text(SYSBENCH)
        one, many = (
            self._seconds_to_store(count, "run", "--repeat", str(count), "--", "cat", str(log))
            for count in (1, 1 + runs)
        )
        return (many - one) / runs

    def _seconds_to_store(self, runs: int, *arguments: str) -> float:
        caller = self._lab.caller(_PROJECT)
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": self._lab.site.env["PYTHONPATH"],
            "BENCHDASH_URL": self._lab.site.url,
            "BENCHDASH_PROJECT": _PROJECT,
            "BENCHDASH_TOKEN": caller.token,
            "BENCHDASH_SPOOL": str(self._spool.path),
        }
        command = [self._python, "-m", "benchdash_agent", *arguments]
        counting = Call(f"/api/v1/projects/{_PROJECT}/dimensions/")
        before = caller.json(counting)["run_count"]
        spent = seconds(
            lambda: subprocess.run(
                command, env=environment, cwd=self._lab.site.folder, check=True, capture_output=True
            )
        )
        assert caller.json(counting)["run_count"] == before + runs
        return spent


def measure(python: str = sys.executable) -> dict[str, float]:
    """agent.pyz makes two runs of sysbench against MariaDB and uploads them. The second is
    measured, so the memory includes whatever capturing and uploading the first left behind."""
    with tempfile.TemporaryDirectory() as scratch, Site(scratch) as site, MariaDB() as database:
        folder = Path(scratch)
        (folder / "agent.pyz").write_bytes(bundle.build())
        sysbench = [program("sysbench", "sysbench"), "oltp_read_only", *database.sysbench_options()]
        subprocess.run([*sysbench, "prepare"], check=True, capture_output=True)
        command = [*sysbench, f"--time={RUN_S}", "--report-interval=1", "run"]
        environment = {
            "PATH": os.environ["PATH"],
            "BENCHDASH_URL": site.url,
            "BENCHDASH_PROJECT": "lab",
            "BENCHDASH_TOKEN": site.token("lab"),
            "BENCHDASH_SPOOL": str(folder / "spool"),
        }
        log = folder / "agent.log"
        with (
            log.open("w") as output,
            subprocess.Popen(
                [python, folder / "agent.pyz", "run", "--repeat", "2", "--", *command],
                env=environment,
                stdout=output,
                stderr=output,
            ) as agent,
        ):
            wait_until(lambda: log.read_text().count("Threads started!") == 2, "the second run")
            began, cpu_before = time.monotonic(), _cpu_seconds(agent.pid)
            time.sleep(RUN_S - 1)
            share = (_cpu_seconds(agent.pid) - cpu_before) / (time.monotonic() - began)
            figures = {
                "agent_resident_mb": machine.megabytes(agent.pid, "VmRSS"),
                "agent_peak_resident_mb": machine.megabytes(agent.pid, "VmHWM"),
                "agent_cpu_percent": 100 * share,
            }
        if log.read_text().count("stored 1 run") != 2:
            raise RuntimeError(f"The agent did not upload both runs:\n{log.read_text()}")
        return figures


def _cpu_seconds(pid: int) -> float:
    """From the scheduler, in nanoseconds: clock ticks are too coarse for so little work."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def main() -> None:
    figures = measure()
    report.table("The agent, while a run is in progress")
    for work, name, unit, target in (
        ("Resident memory", "agent_resident_mb", "MB", "≤ 30"),
        ("… at its peak", "agent_peak_resident_mb", "MB", "≤ 30"),
        ("Share of one core", "agent_cpu_percent", "%", "≤ 1"),
    ):
        report.row(work, f"{figures[name]:.3g} {unit}", figures[name], "", target)
