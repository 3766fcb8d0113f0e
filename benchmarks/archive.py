"""One `push` of a folder in which 3,000 logs lie among 10,000 other files, to a real server."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchdash_agent import bundle
from benchmarks import report
from tests.support.samples import SYSBENCH
from tests.support.site import Site

PATTERN = "{build}/{case}/run{repetition}.log"


def write_archive(folder: Path, logs: int, others: int) -> None:
    for number in range(max(logs, others)):
        place = folder / f"build{number % 10}" / f"case{number // 10 % 30}"
        place.mkdir(parents=True, exist_ok=True)
        if number < logs:
            # A run is known by its text, so each log needs a figure of its own.
            text = SYSBENCH.replace("Threads started!", f"Threads started!\nWARNING: run {number}")
            (place / f"run{number // 300}.log").write_text(text)
        if number < others:
            (place / f"iostat{number}.txt").write_text("nvme0n1 812.00 40.50 0.31\n" * 400)


def measure(logs: int = 3000, others: int = 10_000) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch, Site(scratch) as site:
        folder = Path(scratch)
        (folder / "agent.pyz").write_bytes(bundle.build())
        write_archive(folder / "results", logs, others)
        environment = {
            "PATH": os.environ["PATH"],
            "BENCHDASH_URL": site.url,
            "BENCHDASH_PROJECT": "lab",
            "BENCHDASH_TOKEN": site.token("lab"),
            "BENCHDASH_SPOOL": str(folder / "spool"),
        }
        command = [sys.executable, "agent.pyz", "push", "--pattern", PATTERN, "results"]
        figures = {}
        for name, expected in (
            ("archive_push_s", f"stored {logs:,} runs."),
            ("archive_push_again_s", f"stored 0 runs, {logs:,} already there."),
        ):
            began = time.monotonic()
            done = subprocess.run(
                command, env=environment, cwd=folder, capture_output=True, text=True
            )
            figures[name] = time.monotonic() - began
            if done.returncode or expected not in done.stderr:
                raise RuntimeError(f"The push did not say '{expected}':\n{done.stderr}")
        return figures


def main() -> None:
    figures = measure()
    report.table("A folder of 3,000 logs among 10,000 other files")
    for work, name in (("One push", "archive_push_s"), ("The same again", "archive_push_again_s")):
        report.row(work, f"{figures[name]:.3g} s", figures[name], "", "≤ 60")


if __name__ == "__main__":
    main()
