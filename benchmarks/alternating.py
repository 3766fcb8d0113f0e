"""Today's code and an earlier commit, served side by side and measured in turns.

A machine's speed drifts within a run, so each figure is the median ratio of neighbouring turns.
"""

import statistics
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.work import MAIN, Lab
from tests.support.services import PostgreSQL, Redis
from tests.support.shared import ROOT
from tests.support.site import Site

_BROAD = ("db=mariadb", "threads>=8")


@dataclass(frozen=True)
class Work:
    name: str
    unit: str
    measure: Callable[[Lab], float]


WORK = [
    Work("Import tables", "runs/s", lambda lab: lab.import_studies(MAIN, 7)),
    Work("Upload a log and a snapshot, 4 clients", "runs/s", lambda lab: lab.upload_rate(200)),
    Work(
        "New comparison of 1,440 runs",
        "ms",
        lambda lab: 1000 * lab.new_comparison(["experiment=study-3"]),
    ),
    Work("Its permalink page, first view", "ms", lambda lab: 1000 * lab.first_view()),
    Work("Its permalink page, later views", "ms", lambda lab: 1000 * lab.page(lab.permalink())),
    Work("Page of runs with facets", "ms", lambda lab: 1000 * lab.run_list(*_BROAD)),
    Work(
        "The same, just after an upload",
        "ms",
        lambda lab: 1000 * lab.run_list_while_uploading(*_BROAD),
    ),
    Work("Export as CSV", "runs/s", lambda lab: lab.export(lambda: None)),
]


def compare_with(commit: str, folder: Path, *, embedded: bool, turns: int) -> None:
    earlier = _check_out(commit, folder / "earlier")
    with ExitStack() as stack:
        postgresql = None if embedded else stack.enter_context(PostgreSQL(durable=True))
        labs = [
            _start(stack, source, folder / name, postgresql)
            for name, source in (("then", earlier), ("now", ROOT))
        ]
        print(f"\n{'Embedded' if embedded else 'PostgreSQL, Redis and a worker'}\n")
        print(f"| Work | {commit} | Today | Ratio |\n|---|--:|--:|--:|")
        for work in WORK:
            pairs = [_one_turn(work, labs, turn) for turn in range(turns)]
            then, now = map(statistics.median, zip(*pairs, strict=True))
            ratio = statistics.median(after / before for before, after in pairs)
            figures = " | ".join(f"{one:,.1f} {work.unit}" for one in (then, now))
            print(f"| {work.name} | {figures} | {ratio:.2f} |", flush=True)


def _one_turn(work: Work, labs: list[Lab], turn: int) -> list[float]:
    """Each side goes first in every other turn."""
    step = -1 if turn % 2 else 1
    return [work.measure(lab) for lab in labs[::step]][::step]


def _check_out(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def _start(stack: ExitStack, source: Path, folder: Path, postgresql: PostgreSQL | None) -> Lab:
    """Both sides use the libraries that are installed today."""
    folder.mkdir()
    variables = {"PYTHONPATH": f"{source}:{source / 'agents'}"}
    if postgresql:
        variables["DATABASE_URL"] = postgresql.new_database()
        variables["REDIS_URL"] = stack.enter_context(Redis()).url
    command = [sys.executable, source / "manage.py"]
    site = stack.enter_context(Site(folder, "--workers", "2", command=command, **variables))
    if postgresql:
        stack.enter_context(site.worker("worker", "--concurrency", "2"))
    return Lab(site)
