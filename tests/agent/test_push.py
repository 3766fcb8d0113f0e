import gzip
import io
import json
import os
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import pytest

from benchdash_agent.patterns import Patterns
from benchdash_agent.pushing import batches
from benchdash_agent.pushing.selection import select
from benchdash_agent.redaction import Redactor
from benchdash_agent.sanitising import pack, sanitise
from tests.support.agent import SYSBENCH_LOG
from tests.support.packing import zipped

WITH_PASSWORD = "$ sysbench --mysql-password=swordfish run\r\nthreads: 8\r\n"
CLEANED = WITH_PASSWORD.replace("swordfish", "***")


def log(stored, seed):
    """A real log that the shared project has not seen."""
    count = int(stored.experiment[1:7], 16) * 10 + seed
    return SYSBENCH_LOG.read_text().replace(
        "Prime numbers limit: ", f"Prime numbers limit: {count}"
    )


def test_a_folder_is_labelled_by_its_paths_and_a_second_push_stores_nothing(agent, stored):
    agent.file("logs/xfs/1.log", log(stored, 1))
    agent.file("logs/ext4/1.log", log(stored, 2))
    agent.file("logs/notes.txt", "to do\n")
    push = ["push", "--experiment", stored.experiment, "--pattern", "{fs}/{repetition}.log", "logs"]

    assert "would store 2 runs" in agent(*push, "--dry-run").stderr
    assert stored.runs() == []
    assert "no pattern matches: 1 file (notes.txt)" in agent(*push).stderr
    assert "2 already there" in agent(*push).stderr

    assert sorted(run["dimensions"]["fs"] for run in stored.runs()) == ["ext4", "xfs"]
    assert not any("kernel" in run["dimensions"] for run in stored.runs())


def test_a_named_file_that_cannot_be_read_fails_the_push_but_does_not_stop_the_rest(agent, stored):
    agent.file("logs/btrfs/1.log", "not a benchmark\n")
    agent.file("logs/xfs/1.log", log(stored, 1))
    options = ["--experiment", stored.experiment, "--pattern", "{fs}/1.log"]

    done = agent("push", *options, "logs/**/*.log", status=1)

    assert "logs/btrfs/1.log: skipped" in done.stderr
    assert "1 of 2 files read: stored 1 run" in done.stderr
    assert [run["dimensions"]["fs"] for run in stored.runs()] == ["xfs"]


def test_a_pattern_may_begin_with_the_pushed_folder_or_above_it(agent, stored):
    agent.file("res/6.1/xfs/1.log", log(stored, 1))
    agent.file("res/6.8/xfs/1.log", log(stored, 2))
    options = ["--experiment", stored.experiment, "--pattern", "{kernel}/{fs}/{repetition}.log"]

    agent("push", *options, "res/6.1", "res/6.8/xfs")

    found = sorted((run["dimensions"]["kernel"], run["dimensions"]["fs"]) for run in stored.runs())
    assert found == [("6.1", "xfs"), ("6.8", "xfs")]


def test_one_log_under_two_labels_is_one_run_and_a_warning(agent, stored):
    for kernel in ("6.1", "6.8"):
        agent.file(f"dup/{kernel}/1.log", log(stored, 1))

    done = agent("push", "--experiment", stored.experiment, "--pattern", "{kernel}/1.log", "dup")

    assert "twice (6.1/1.log and 6.8/1.log)" in done.stderr
    assert [run["dimensions"]["kernel"] for run in stored.runs()] == ["6.1"]


def test_a_glob_is_one_upload_whose_pattern_binds_the_top_folder(agent, stored):
    agent.file("spring/big/ro.log", log(stored, 1))
    agent.file("autumn/small/ro.log", log(stored, 2))
    agent.file("winter/old/ro.log", log(stored, 3))
    push = ["push", "--experiment", stored.experiment, "--pattern", "{study}/**/{case}.log"]

    agent(*push, "winter/old/ro.log")
    done = agent(*push, "**/*.log")

    runs = {run["dimensions"]["study"]: run["upload"] for run in stored.runs()}
    assert sorted(runs) == ["autumn", "spring", "winter"]
    assert runs["autumn"] == runs["spring"]
    assert done.stderr.endswith(
        f"/p/agents/compare/?by=study&filter=experiment={stored.experiment}\n"
    )


def test_a_dry_run_proposes_a_pattern_and_neighbours_add_labels(agent, stored):
    for seed, name in enumerate(["xfs/a.t1.log", "ext4/a.t8.log", "old/zfs.txt"]):
        agent.file(f"logs/{name}", log(stored, seed))
    agent.file("logs/setup.env", "DISK=nvme\n")
    agent.file("logs/old/setup.env", "DISK=sata\n")
    assert "--pattern '{part1}/a.t{threads}.log'" in agent("push", "--dry-run", "logs").stderr

    options = ["--pattern", "{fs}/a.t*.log", "--pattern", "old/{fs}.txt", "--labels-from=setup.env"]
    agent("push", "--experiment", stored.experiment, *options, "logs")

    disks = {run["dimensions"]["fs"]: run["dimensions"]["disk"] for run in stored.runs()}
    assert disks == {"xfs": "nvme", "ext4": "nvme", "zfs": "sata"}


def test_batches_are_bounded_hold_each_match_once_and_bind_alike(tmp_path, monkeypatch):
    logs = [f"all/{study}/big/{number}.out" for study in "abc" for number in range(3)]
    for name in [*logs, "all/a/big/0.err", "all/a/core"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "all/d.zip").write_bytes(zipped({"big/0.out": b""}))
    monkeypatch.setattr(batches, "MOST_FILES", 4)

    selection = select([str(tmp_path)], Patterns(["{study}/**/*.out"]), [])
    made = batches.batches_of(selection, lambda _: False)

    packed = [io.BytesIO(batch.content(Redactor(), lambda _: None)) for batch in made]
    names = [tarfile.open(fileobj=one).getnames() for one in packed]  # noqa: SIM115
    assert sorted(name for one in names for name in one) == sorted(
        [*logs, "all/a/big/0.err", "all/d.zip"]
    )
    assert max(map(len, names)) == 4
    assert all(batch.query(False) == [("pattern_depth", "1")] for batch in made)


def test_a_table_is_read_with_its_options(agent, stored):
    agent.file("t.csv", "workload;threads;score\nscan;8;1,250\n")
    options = ["--metric", "score:higher", "--option", "decimal=comma"]

    agent("push", "--label", f"experiment={stored.experiment}", *options, "t.csv")

    assert [run["metrics"] for run in stored.runs()] == [{"score": 1.25}]


def test_this_hosts_snapshot_is_attached_only_to_files_of_this_boot(agent):
    os.utime(agent.file("old.log", "old"), (1e9, 1e9))
    agent.file("new.log", "new")

    done = agent("push", "--local", "old.log", "new.log", status=1)

    assert "not attached to 1 file" in done.stderr
    assert {e.parts["file"]: "snapshot" in e.parts for e in agent.queued()} == {
        b"old": False,
        b"new": True,
    }


def test_a_snapshot_of_this_hosts_earlier_boot_is_not_attached_to_a_new_file(agent):
    snapshot = json.loads(agent("snapshot").stdout)
    snapshot["files"].update({"/proc/sys/kernel/random/boot_id": "old", "/proc/stat": "btime 5"})
    agent.file("host.json", json.dumps(snapshot))
    os.utime(agent.file("old.log", "old"), (1e9, 1e9))
    agent.file("new.log", "new")

    agent("push", "--snapshot", "host.json", "old.log", "new.log", status=1)

    assert {e.parts["file"]: "snapshot" in e.parts for e in agent.queued()} == {
        b"old": True,
        b"new": False,
    }


def test_a_path_that_matches_nothing_stops_the_push_before_it_starts(agent):
    agent.file("a.log", "a")

    assert "No file or folder matches b*.log" in agent("push", "a.log", "b*.log", status=2).stderr
    assert not agent.queued()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp1252"])
def test_a_password_is_removed_in_any_encoding_and_nothing_else_changes(encoding):
    content = f"café\n{WITH_PASSWORD}".encode(encoding)

    assert sanitise(content, Redactor()) == f"café\n{CLEANED}".encode(encoding)


def test_a_password_is_removed_inside_nested_archives():
    inner = zipped({"run.log.gz": gzip.compress(WITH_PASSWORD.encode())})

    cleaned = sanitise(pack([("runs.zip", inner)]), Redactor())

    with tarfile.open(fileobj=io.BytesIO(cleaned)) as outer:
        content = zipfile.ZipFile(outer.extractfile("runs.zip")).read("run.log.gz")
    assert gzip.decompress(content) == CLEANED.encode()


def test_a_password_is_removed_from_hammerdbs_job_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "hammer.DB")) as database, database:
        database.execute("CREATE TABLE JOBMAIN (jobid INTEGER, jobdict TEXT)")
        database.execute("INSERT INTO JOBMAIN VALUES (7, 'tpcc {pg_user me pg_pass swordfish}')")

    cleaned = sanitise((tmp_path / "hammer.DB").read_bytes(), Redactor())

    assert b"swordfish" not in cleaned
    assert b"tpcc {pg_user me pg_pass ***}" in cleaned


@pytest.mark.parametrize("content", [pack([("a.log", b"threads: 8")]), b"\x1f\x8bcut off", b""])
def test_a_file_without_passwords_is_sent_byte_for_byte(content):
    assert sanitise(content, Redactor()) == content
