"""Runs the benchmarks and prints their figures as Markdown."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psycopg

from benchmarks import agent, alternating, browser, data, machine, readers, report
from benchmarks.gauge import Gauge
from benchmarks.load import seconds
from benchmarks.work import MAIN, Lab
from tests.support.processes import Process, free_port
from tests.support.services import PostgreSQL, Redis
from tests.support.shared import ROOT
from tests.support.site import Site, fetch

_BROAD = ("db=mariadb", "threads>=8")
#: The work whose cost must not grow with the number of runs stored, with its target.
_INTERACTIVE: list[tuple[str, Callable[[Lab], float], str]] = [
    (
        "New comparison of 1,440 runs, chosen by experiment",
        lambda lab: lab.new_comparison(["experiment=study-3"]),
        "≤ 20",
    ),
    (
        "The same, chosen by dimensions",
        lambda lab: lab.new_comparison(["host=host3", "kernel=6.0.*"]),
        "≤ 20",
    ),
    ("Its permalink page, first view", Lab.first_view, "≤ 5"),
    ("Its permalink page, later views", lambda lab: lab.page(lab.permalink()), "≤ 5"),
    ("Page of runs with facets, one host", lambda lab: lab.run_list("host=host3"), "≤ 10"),
    ("Page of runs with facets, a fifth of all", lambda lab: lab.run_list(*_BROAD), "≤ 10"),
    ("The same, just after an upload", lambda lab: lab.run_list_while_uploading(*_BROAD), "≤ 10"),
]


def lab_mode(folder: Path, total_runs: int) -> None:
    with ExitStack() as stack:
        postgresql = stack.enter_context(PostgreSQL(durable=True))
        database = postgresql.new_database()
        variables = {"DATABASE_URL": database, "REDIS_URL": stack.enter_context(Redis()).url}
        site = stack.enter_context(Site(folder, "--workers", "2", **variables))
        worker = stack.enter_context(site.worker("worker", "--concurrency", "2"))
        gauge = Gauge(_start_floor(stack, site, postgresql.new_database()))
        sql = stack.enter_context(psycopg.connect(database, autocommit=True))
        lab = Lab(site)

        lab.import_studies(MAIN, 7)
        sql.execute("VACUUM ANALYZE")
        report.table(f"PostgreSQL, Redis and a worker, with {lab.run_count:,} runs stored")
        small = []
        for work, measure, target in _INTERACTIVE:
            spent, floor = gauge.beside(partial(measure, lab))
            report.latency(work, spent, floor, target)
            small.append(spent / floor.seconds)

        imported = gauge.beside(
            lambda: lab.import_studies(MAIN, total_runs // data.STUDY_RUNS - 6), times=1
        )
        for number in range(20):
            lab.import_studies(f"team-{number}", 1)
        lab.import_studies("soak", 10, repetitions=35)
        sql.execute("VACUUM ANALYZE")
        sql.execute("CHECKPOINT")
        disk = _bytes_without_raw(sql) / lab.run_count

        report.table(f"The same, with {lab.run_count:,} runs stored")
        for (work, measure, target), before in zip(_INTERACTIVE, small, strict=True):
            spent, floor = gauge.beside(partial(measure, lab))
            report.latency(work, spent, floor, target)
            growth = spent / floor.seconds / before
            report.row("… against the small database", "", growth, "×", "≤ 1.5")
        uploaded = gauge.beside(lab.upload_rate)
        report.throughput("Upload a log and a snapshot, 4 clients", *uploaded, "≥ 0.25")
        report.throughput("Import tables, 8 metrics a run", *imported, "≥ 15")
        report.row("Disk for an imported run, with indexes", f"{disk:.0f} B", disk, "", "≤ 400")
        _large_comparison(lab, gauge, worker)
        _export(lab, gauge)
        report.row("The floor, from its slowest to its fastest", gauge.range())
        grid, chart, interactive, _ = browser.first_sight(site.url + lab.permalink())
        report.latency("Chromium: the grid is readable", grid, None)
        report.latency("Chromium: the first chart shows", chart, None)
        report.latency("Chromium: that chart is interactive", interactive, None)


def embedded_mode(folder: Path) -> None:
    with Site(folder, "--workers", "2") as site:
        lab = Lab(site)
        imported = lab.import_studies(MAIN, 70)
        report.table(f"Embedded (SQLite), with {lab.run_count:,} runs stored")
        for work, measure, _ in _INTERACTIVE:
            report.latency(work, measure(lab), None)
        report.throughput("Upload a log and a snapshot, 4 clients", lab.upload_rate(), None)
        report.throughput("Import tables, 8 metrics a run", imported, None)
        report.throughput("Export as CSV", lab.export(lambda: None), None)


def _start_floor(stack: ExitStack, site: Site, database: str) -> int:
    port = free_port()
    options = ["--bind", f"127.0.0.1:{port}", "--workers", "2", "--threads", "8", "--preload"]
    floor = Process(
        [sys.executable, "-m", "gunicorn", *options, "benchmarks.floor:application"],
        site.folder / "floor.log",
        lambda: fetch(f"http://127.0.0.1:{port}/").status == 405,
        env={**site.env, "DATABASE_URL": database},
        cwd=ROOT,
    )
    stack.enter_context(floor)
    return port


def _bytes_without_raw(sql: psycopg.Connection) -> int:
    tables = "relname LIKE 'runs\\_%' AND relname NOT IN ('runs_blob', 'runs_comparison')"
    query = f"SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE {tables}"
    return int(sql.execute(query).fetchall()[0][0])


def _large_comparison(lab: Lab, gauge: Gauge, worker: Process) -> None:
    spent = gauge.beside(lambda: seconds(lambda: lab.compare("soak", [], 10 * data.CELLS)), 5)
    report.latency("New comparison of 100,800 runs", *spent, "≤ 300")
    peak = machine.largest_child_mb(worker.child.pid, "VmHWM")
    report.row("… the worker's peak memory", f"{peak:.0f} MB", peak, "", "≤ 300")


def _export(lab: Lab, gauge: Gauge) -> None:
    sizes: list[float] = []
    server = lab.site.server
    # Fresh processes, so that memory which the imports left free cannot hide growth.
    server.stop()
    server.start()

    def watch() -> None:
        sizes.append(machine.largest_child_mb(server.child.pid, "VmRSS"))

    exported = gauge.beside(lambda: lab.export(watch), times=1)
    report.throughput("Export the large project as CSV", *exported, "≥ 40")
    early, late = sizes[len(sizes) // 10], sizes[-1]
    report.row("… the server's memory after a tenth, and at the end", f"{early:.0f}, {late:.0f} MB")


def main() -> None:
    parts = ["lab", "embedded", "readers", "memory", "agent"]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument(
        "--runs", type=int, help="in the large project: a million, or 100,800 with --against"
    )
    parser.add_argument(
        "--against", metavar="COMMIT", help="measure lab and embedded in turns with this commit"
    )
    parser.add_argument("--turns", type=int, default=5, help="with --against")
    parser.add_argument("--work", choices=alternating.WORK, action="append", help="with --against")
    options = parser.parse_args()
    print(machine.hardware())
    for part in options.only or (parts[:2] if options.against else parts):
        with tempfile.TemporaryDirectory(prefix="benchdash-bench-") as folder:
            if options.against and part in parts[:2]:
                alternating.compare_with(
                    options.against,
                    Path(folder),
                    embedded=part == "embedded",
                    turns=options.turns,
                    names=options.work or alternating.WORK,
                    runs=options.runs or 100_800,
                )
            elif part == "lab":
                lab_mode(Path(folder), options.runs or 1_000_000)
            elif part == "embedded":
                embedded_mode(Path(folder))
            elif part == "readers":
                readers.main()
            elif part == "memory":
                # It sets Django up for a database of its own.
                subprocess.run([sys.executable, "-m", "benchmarks.memory"], check=True)
            else:
                agent.main()


main()
