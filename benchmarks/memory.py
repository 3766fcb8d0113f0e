"""The peak memory of storing each kind of upload, beside the estimate that the limit is held to.

Each upload is stored in SQLite by a new process, sent again by another and re-read by a third.
"""

import argparse
import gzip
import io
import json
import multiprocessing
import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import django
import openpyxl

from benchmarks import data
from tests.support.samples import HAMMERDB, SYSBENCH
from tests.support.shared import FIXTURES

_INTERVAL = (
    "[ {0}s ] thds: 8 tps: {1}.25 qps: 1{1}.50 (r/w/o: {1}.75/{1}.10/{1}.65) "
    "lat (ms,95%): 1.{1} err/s: 0.00 reconn/s: 0.00\n"
)
_PGBENCH = (FIXTURES / "pgbench" / "tpcb.log").read_text()
_HAMMERDB = (HAMMERDB / "stdout.log").read_text()


def _filled(size: int, piece: Callable[[int], str], start: str = "") -> bytes:
    text = io.StringIO()
    text.write(start)
    for number in count(1):
        if text.tell() >= size:
            break
        text.write(piece(number))
    return text.getvalue().encode()


def _sysbench_run(size: int, seed: int = 0) -> bytes:
    start, end = SYSBENCH[: SYSBENCH.index("[ 1s ]")], SYSBENCH[SYSBENCH.index("SQL statistics") :]
    return _filled(size, lambda n: _INTERVAL.format(n, 1000 + n % 997 + seed), start) + end.encode()


def _zip_of_logs(size: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(size // 70_000):
            archive.writestr(f"{number}.log", _sysbench_run(70_000, number))
    return packed.getvalue()


def _hammer_db(size: int) -> bytes:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE JOBOUTPUT(jobid, vu, output)")
    said = re.findall(r"Vuser (\d+):(.*)", _HAMMERDB)
    jobs = range(size // sum(len(text) + 35 for _, text in said))
    rows = ((f"65000000{job:016X}", user, text) for job in jobs for user, text in said)
    database.executemany("INSERT INTO JOBOUTPUT VALUES (?, ?, ?)", rows)
    database.commit()
    return database.serialize()


def _wide(size: int) -> bytes:
    header = "".join(f"param.p{column}," for column in range(400)) + "qps\n"
    return _filled(size, lambda n: f"v{n % 50}," * 400 + f"{n}.5\n", header)


def _workbook(size: int) -> bytes:
    """`size` is about that of its parts, unpacked."""
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    sheet.append(["workload", "threads", "qps"])
    for number in range(size // 150):
        sheet.append([f"w{number % 16}", 1 + number % 9, number + 0.5])
    book.save(saved)
    return saved.getvalue()


def _record(number: int) -> str:
    return json.dumps({"workload": f"w{number % 16}", "threads": 8, "qps": number + 0.5}) + "\n"


#: What makes each input, and the share of `--megabytes` that it gets, for a like amount of memory.
_KINDS: dict[str, tuple[Callable[[int], bytes], float]] = {
    "sysbench, one long run": (_sysbench_run, 1),
    "sysbench, one long run, gzip": (lambda size: gzip.compress(_sysbench_run(size), 1), 1),
    "sysbench, a zip of 10-minute runs": (_zip_of_logs, 1),
    "sysbench, many short runs": (lambda size: _filled(size, lambda _: SYSBENCH), 0.5),
    "pgbench, one long run": (
        lambda size: _filled(
            size, lambda n: f"progress: {n}.0 s, {n}.5 tps, lat 1.{n % 999:03} ms stddev 0.512\n"
        ),
        0.5,
    ),
    "pgbench, many short runs": (lambda size: _filled(size, lambda _: _PGBENCH), 0.3),
    "HammerDB, one long run": (
        lambda size: _filled(
            size,
            lambda n: f"{n} MariaDB tpm\n",
            _HAMMERDB[: _HAMMERDB.index("Vuser 1:Test complete")],
        ),
        0.15,
    ),
    "HammerDB, many runs": (lambda size: _filled(size, lambda _: _HAMMERDB), 0.25),
    "hammer.DB": (_hammer_db, 0.2),
    "CSV, 3 columns": (
        lambda size: _filled(
            size, lambda n: f"w{n % 16},{1 + n % 9},{n}.5\n", "workload,threads,qps\n"
        ),
        0.03,
    ),
    "CSV, 3 columns, no two cases alike": (
        lambda size: _filled(size, lambda n: f"w{n},8,{n}.5\n", "workload,threads,qps\n"),
        0.02,
    ),
    "CSV, 23 columns": (lambda size: data.table(range(max(1, size // 290_000))), 0.15),
    "CSV, 401 columns": (_wide, 0.1),
    "JSON Lines, 3 fields": (lambda size: _filled(size, _record), 0.08),
    "xlsx, 3 columns": (_workbook, 0.15),
}


def _status(field: str) -> int:
    found = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def _write(kind: str, size: int, file: Path) -> None:
    file.write_bytes(_KINDS[kind][0](size))


def _measure(file: Path, rereads: bool) -> tuple[int, int, int]:
    """The bytes by which the process grew at its peak, their estimate, and the number of runs."""
    from runs.ingest import Delivery, ingest
    from runs.ingest.reread import reread
    from runs.models import Project

    project, _ = Project.objects.get_or_create(slug="lab")
    before = _status("VmRSS")
    if rereads:
        reread(project.uploads.get())
        return _status("VmHWM") - before, 0, 0
    reading = ingest(project, Delivery(file.read_bytes())).reading
    return _status("VmHWM") - before, reading.memory, len(reading.runs)


def _in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def main(megabytes: float = 16, only: str = "", repeats: bool = True) -> None:
    with tempfile.TemporaryDirectory(prefix="benchdash-bench-") as name:
        folder = Path(name)
        database, empty, file = folder / "db.sqlite3", folder / "empty", folder / "input"
        os.environ["DATABASE_URL"] = f"sqlite:///{database}"
        os.environ["BENCHDASH_DATA_DIR"] = name
        os.environ["DJANGO_SETTINGS_MODULE"] = "benchdash.settings"
        django.setup()
        from django.conf import settings
        from django.core.management import call_command
        from django.db import connection

        call_command("migrate", verbosity=0)
        connection.close()
        shutil.copy(database, empty)
        print(
            "\n| Input | MB | Runs | Stored, sent again, re-read: MB | Estimate | Fits: MB, runs |"
        )
        print("|---|--:|--:|--:|--:|--:|", flush=True)
        for kind in filter(re.compile(only).search, _KINDS):
            size = int(megabytes * 1e6 * _KINDS[kind][1])
            for stale in folder.glob("db.sqlite3*"):
                stale.unlink()
            shutil.copy(empty, database)
            _in_new_process(_write, kind, size, file)
            steps = (False, False, True) if repeats else (False,)
            results = [_in_new_process(_measure, file, rereads) for rereads in steps]
            _, estimate, runs = results[0]
            peaks = ", ".join(f"{peak / 1e6:.0f}" for peak, _, _ in results)
            room = settings.LIMITS.upload_memory_bytes / estimate
            print(
                f"| {kind} | {size / 1e6:.1f} | {runs:,} | {peaks} | {estimate / 1e6:.0f} "
                f"| {size * room / 1e6:.0f}, {runs * room:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=16, help="of the longest input")
    parser.add_argument("--only", default="", help="a pattern for the names of the inputs")
    parser.add_argument("--once", action="store_true", help="do not send again or re-read")
    options = parser.parse_args()
    main(options.megabytes, options.only, not options.once)
