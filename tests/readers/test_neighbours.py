import pytest

from benchdash_agent.proposal import propose
from runs.readers import read_upload
from runs.readers.parsed import ReadOptions
from tests.support.packing import zipped
from tests.support.samples import SYSBENCH

LOG = SYSBENCH.encode()
STDOUT = b"""pgbench (15.4)
transaction type: <builtin: select only>
scaling factor: 1
query mode: simple
number of clients: 2
number of threads: 1
duration: 2 s
number of transactions actually processed: 2000
latency average = 2.000 ms
tps = 1000.000000 (without initial connection time)
"""
STDERR = b"""starting vacuum...end.
progress: 1.0 s, 990.0 tps, lat 2.010 ms stddev 0.100, 0 failed
progress: 2.0 s, 1010.0 tps, lat 1.990 ms stddev 0.100, 0 failed
"""


def read(files, **options):
    return read_upload(zipped(files), ReadOptions(**options))


@pytest.mark.parametrize("name", ["on/std§", "on/a.§", "on/a.std§.log"])
def test_stdout_and_stderr_are_one_run_and_the_same_run_as_stdout_alone(name):
    out, err = name.replace("§", "out"), name.replace("§", "err")

    (run,) = read({err: STDERR, out: STDOUT}, pattern="{pti}/*out*").runs

    assert (run.status, run.labels, list(run.series.columns["tps"])) == (
        "ok",
        {"pti": "on"},
        [990, 1010],
    )
    assert run.identity == read({out: STDOUT}).runs[0].identity


def test_an_abort_on_stderr_spoils_the_run():
    aborted = STDERR + b"pgbench: error: Run was aborted; the above results are incomplete.\n"

    assert [run.status == "ok" for run in read({"stdout": STDOUT, "stderr": aborted}).runs] == [
        False
    ]


def test_the_nearest_file_of_labels_wins_and_the_path_beats_it():
    files = {
        "env": b"\xef\xbb\xbf# a\r\nexport Disk='nvme'\r\npti = off\r\nfs=xfs\r\nstatus=done\r\n",
        "on/a.json": b'{"fs": "ext4", "pool": {"GiB": 8}, "seed": 1}',
        "on/a.log": LOG,
    }

    (run,) = read(files, pattern="{pti}/*.log", labels_from=["env", "*.json:fs,pool.gib"]).runs

    assert run.labels == {"disk": "nvme", "pti": "on", "fs": "ext4", "pool.gib": "8"}


def test_a_faulty_file_of_labels_refuses_its_logs_and_a_missing_one_warns():
    reading = read({"a/env": b"pti on", "a/1.log": LOG, "b/1.log": STDOUT}, labels_from=["env"])

    assert [run.path for run in reading.runs] == ["b/1.log"]
    assert [warning.code for warning in reading.warnings] == ["files-refused", "no-label-file"]
    assert "a/env cannot be read" in reading.warnings[0].message


@pytest.mark.parametrize(
    ("paths", "patterns"),
    [
        ("r/4.9/read_only.t1.log r/5.10/insert.t16.log", ["{part1}/{part2}.t{threads}.log"]),
        ("pti=on/run-1.txt.gz pti=off/run-2.txt.gz", ["pti={pti}/run-{repetition}.txt"]),
        ("a/x.log b/x.log c.txt", ["{part1}/x.log", "c.txt"]),
        ("4.9.log 5.10.log", ["{part1}.log"]),
        ("a/x.log", []),
    ],
)
def test_a_proposed_pattern_names_the_parts_that_vary(paths, patterns):
    assert propose(paths.split()) == patterns
