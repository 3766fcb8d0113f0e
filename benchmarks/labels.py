"""Pages of a project with a commit hash on every run, at two sizes: python -m benchmarks.labels

Each request follows an upload with a new hash, as in a project that CI writes to.
"""

import argparse
import hashlib
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.load import Call, Caller
from tests.support.site import Site, fetch

SIZES = (10_000, 100_000)
#: Ten times the runs may take at most so many times as long.
TARGET = 2
_RUNS_AN_UPLOAD = 20_000
_API = "/api/v1/projects/ci/"


def commit(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:40]


def table(numbers: range) -> bytes:
    """A run every ten minutes, on four hosts. A fifth are of pull requests."""
    rows = ["commit,branch,host,workload,threads,started_at,qps"]
    for number in numbers:
        seeded = random.Random(number)
        branch = "main" if number % 5 else f"pr-{number // 20}"
        workload, threads = ("read", "write")[number % 2], (8, 64)[number // 2 % 2]
        started_at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=10 * number)
        rows.append(
            f"{commit(number)},{branch},host{seeded.randrange(4)},{workload},{threads},"
            f"{started_at:%Y-%m-%dT%H:%M:%SZ},{900 * threads * seeded.gauss(1, 0.01):.2f}"
        )
    return "\n".join(rows).encode()


_TWO = f"filter=commit={commit(1)},{commit(21)}"
_LAST = "by=branch&baseline=main&last=10&filter=branch=main,pr-400"
_MISTYPED = commit(1)[:-1] + "x"
#: Each address, and the status that it must answer with.
WORK = {
    "Run list": ("/p/ci/runs/", 200),
    "Run list of one host": ("/p/ci/runs/?filter=host=host1", 200),
    "Run list of one commit": (f"/p/ci/runs/?filter=commit={commit(1)}", 200),
    "Run list of a hash's prefix": (f"/p/ci/runs/?filter=commit={commit(1)[:7]}*", 200),
    "Run list, the commits opened": ("/p/ci/runs/?expand=commit", 200),
    "Search for a commit": (f"{_API}dimensions/?key=commit&search={commit(1)[:7]}&limit=20", 200),
    "Overview": ("/p/ci/", 200),
    "Builder, nothing chosen": ("/p/ci/compare/", 200),
    "Builder, two commits": (f"/p/ci/compare/?by=commit&{_TWO}", 200),
    "Builder, every commit": (f"/p/ci/compare/?by=commit&baseline={commit(1)}", 200),
    "Builder, a branch against ten builds": (f"/p/ci/compare/?{_LAST}", 200),
    "Refusing a mistyped commit": (f"/p/ci/compare/?by=branch&filter=commit={_MISTYPED}", 400),
    "Refusing a mistyped baseline": (f"/p/ci/compare/?by=commit&baseline={_MISTYPED}", 400),
    "Refusing a mistyped filter": (f"/p/ci/runs/?filter=comit={commit(1)}", 400),
    "History of two commits": (f"/p/ci/history/?{_TWO}", 200),
    "Hosts": ("/p/ci/hosts/", 200),
    "One host": ("/p/ci/hosts/?host=host1", 200),
    "Alerts and watches": ("/p/ci/alerts/", 200),
}


class Project:
    """A served project of at least `size` runs."""

    def __init__(self, site: Site, size: int) -> None:
        self.site, self.caller = site, Caller(site.port, site.token("ci"))
        site.api("projects/ci/", self.caller.token, {"public": True}, "PATCH")
        self.run_count = self.caller.json(Call(f"{_API}dimensions/?filter=status=ok"))["run_count"]
        while self.run_count < size:
            self.upload(min(size - self.run_count, _RUNS_AN_UPLOAD))

    def upload(self, runs: int) -> None:
        numbers = range(self.run_count, self.run_count + runs)
        self.run_count += self.caller.json(Call(f"{_API}uploads/", table(numbers)))["run_count"]
        assert self.run_count == numbers.stop

    def after_upload(self, path: str, status: int) -> tuple[float, int]:
        """The seconds that a request takes, and the bytes of its reply."""
        self.upload(1)
        began = time.perf_counter()
        reply = fetch(self.site.url + path)
        seconds = time.perf_counter() - began
        if reply.status != status:
            raise RuntimeError(f"{path} answered {reply.status}: {reply.body[-500:]!r}")
        return seconds, len(reply.body)


def measure(folder: Path, turns: int, only: str) -> None:
    with ExitStack() as stack:
        projects = []
        for size in SIZES:
            (folder / str(size)).mkdir(parents=True, exist_ok=True)
            projects.append(Project(stack.enter_context(Site(folder / str(size))), size))
        sizes = " | ".join(f"{size:,} runs" for size in SIZES)
        print(f"| Work | {sizes} | Ratio (≤ {TARGET}) |\n|---|--:|--:|--:|")
        for name, request in WORK.items():
            if only.lower() not in name.lower():
                continue
            # The sizes take turns, and the first turn is not counted.
            taken = [[one.after_upload(*request) for one in projects] for _ in range(turns + 1)]
            medians = [
                [statistics.median(figures) for figures in zip(*of_size, strict=True)]
                for of_size in zip(*taken[1:], strict=True)
            ]
            cells = " | ".join(f"{1000 * s:,.0f} ms, {size / 1000:,.0f} kB" for s, size in medians)
            print(f"| {name} | {cells} | {medians[1][0] / medians[0][0]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--only", default="", help="the work with this text in its name")
    parser.add_argument("--keep", type=Path, help="a folder in which the projects stay for reuse")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure((options.keep or Path(scratch)).resolve(), options.turns, options.only)


if __name__ == "__main__":
    main()
