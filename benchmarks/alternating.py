"""Today's code and an earlier commit, served side by side and measured in turns.

A machine's speed drifts within a run, so each figure is the median ratio of neighbouring turns.
"""

import math
import statistics
import subprocess
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks import agent, browser, data, machine
from benchmarks.work import MAIN, Lab
from tests.support.processes import Process
from tests.support.services import PostgreSQL, Redis
from tests.support.shared import ROOT
from tests.support.site import Site

_BROAD = ("db=mariadb", "threads>=8")


@dataclass(frozen=True)
class Side:
    """One version of the code, running."""

    lab: Lab
    agent: agent.Agent
    processes: list[Process]

    def memory_mb(self) -> float:
        """Of new processes, after comparisons and histories."""
        for process in self.processes:
            process.stop()
            process.start()
        self.lab.new_comparison(["experiment=study-3"])
        for workload in data.WORKLOADS[:6]:
            self.lab.history(workload)
        return sum(machine.proportional_mb(process.child.pid) for process in self.processes)

    def first_sight(self) -> browser.Sight:
        return browser.first_sight(self.lab.site.url + self.lab.permalink(), visits=3)


@dataclass(frozen=True)
class Work:
    title: str
    unit: str
    measure: Callable[[Side], float]
    most_turns: int = sys.maxsize


WORK = {
    "import": Work("Import tables", "runs/s", lambda side: side.lab.import_studies(MAIN, 14)),
    "upload": Work(
        "Upload a log and a snapshot, 4 clients", "runs/s", lambda side: side.lab.upload_rate(300)
    ),
    "flush": Work("Flush a spool of 1,000 runs", "runs/s", lambda side: side.agent.flush_rate(), 3),
    "overhead": Work(
        "The agent's overhead for each run", "ms", lambda side: 1000 * side.agent.overhead(), 3
    ),
    "comparison": Work(
        "New comparison of 1,440 runs",
        "ms",
        lambda side: 1000 * side.lab.new_comparison(["experiment=study-3"]),
    ),
    "first-view": Work(
        "Its permalink page, first view", "ms", lambda side: 1000 * side.lab.first_view()
    ),
    "permalink": Work(
        "Its permalink page, later views",
        "ms",
        lambda side: 1000 * side.lab.page(side.lab.permalink()),
    ),
    "bytes": Work(
        "Bytes for it with an empty cache", "kB", lambda side: side.first_sight().bytes / 1000, 1
    ),
    "chart": Work(
        "Its first chart, empty cache", "ms", lambda side: 1000 * side.first_sight().chart, 3
    ),
    "runs": Work("Page of runs with facets", "ms", lambda side: 1000 * side.lab.run_list(*_BROAD)),
    "runs-after-upload": Work(
        "The same, just after an upload",
        "ms",
        lambda side: 1000 * side.lab.run_list_while_uploading(*_BROAD),
    ),
    "export": Work("Export as CSV", "runs/s", lambda side: side.lab.export(lambda: None), 3),
    "memory": Work("Memory of all processes", "MB", Side.memory_mb, 1),
}
_NEEDS_NO_RUNS = {"import", "upload", "flush", "overhead"}


def compare_with(
    commit: str, folder: Path, *, embedded: bool, turns: int, names: Collection[str], runs: int
) -> None:
    """At least so many `runs` are stored before any work that reads them."""
    earlier = _check_out(commit, folder / "earlier")
    versions = {"then": (earlier, _install(earlier)), "now": (ROOT, Path(sys.executable))}
    with ExitStack() as stack:
        postgresql = None if embedded else stack.enter_context(PostgreSQL(durable=True))
        sides = [_start(stack, *one, folder / name, postgresql) for name, one in versions.items()]
        print(f"\n{'Embedded' if embedded else 'PostgreSQL, Redis and a worker'}\n")
        print(f"| Work | {commit} | Today | Ratio |\n|---|--:|--:|--:|")
        for name, work in WORK.items():
            if name not in names:
                continue
            if name not in _NEEDS_NO_RUNS:
                for side in sides:
                    side.lab.fill_to(math.ceil(runs / data.STUDY_RUNS))
            pairs = [_one_turn(work, sides, turn) for turn in range(min(turns, work.most_turns))]
            then, now = map(statistics.median, zip(*pairs, strict=True))
            ratio = statistics.median(after / before for before, after in pairs)
            figures = " | ".join(f"{one:,.1f} {work.unit}" for one in (then, now))
            print(f"| {work.title} | {figures} | {ratio:.2f} |", flush=True)


def _one_turn(work: Work, sides: list[Side], turn: int) -> list[float]:
    """Each side goes first in every other turn."""
    step = -1 if turn % 2 else 1
    return [work.measure(side) for side in sides[::step]][::step]


def _check_out(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def _install(source: Path) -> Path:
    """The Python of a new environment, with the libraries that the commit pinned."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], source / ".venv/bin/python"
    subprocess.run([*uv, "venv", "--python", sys.executable, source / ".venv"], check=True)
    pins = ["--python", python, "-r", source / "requirements.txt"]
    subprocess.run([*uv, "pip", "install", *pins], check=True)
    return python


def _start(
    stack: ExitStack, source: Path, python: Path, folder: Path, postgresql: PostgreSQL | None
) -> Side:
    folder.mkdir()
    variables = {"PYTHONPATH": f"{source}:{source / 'agents'}"}
    if postgresql:
        variables["DATABASE_URL"] = postgresql.new_database()
        variables["REDIS_URL"] = stack.enter_context(Redis()).url
    command = [python, source / "manage.py"]
    site = stack.enter_context(Site(folder, "--workers", "2", command=command, **variables))
    processes = [site.server]
    if postgresql:
        processes.append(stack.enter_context(site.worker("worker", "--concurrency", "2")))
    lab = Lab(site)
    return Side(lab, agent.Agent(python, lab), processes)
