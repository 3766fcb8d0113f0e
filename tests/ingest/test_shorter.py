"""A log and a shorter copy of it are one run, whichever comes first."""

from itertools import permutations

import pytest

from runs.ingest import partial_logs
from tests.support.api import accepted
from tests.support.old_uploads import as_stored_by_0_1
from tests.support.packing import zipped
from tests.support.samples import HAMMERDB, SYSBENCH, meta, sysbench_until
from tests.support.shared import FIXTURES

OTHER_RUN = SYSBENCH.replace("Number of threads: ", "Number of threads: 1")
SHORT, MIDDLE = sysbench_until("[ 9s ]"), sysbench_until("[ 30s ]")


def progress(api):
    return [(run["status"], run["interval_count"]) for run in api.runs()]


@pytest.mark.parametrize("is_old", [False, True], ids=["today", "stored by 0.1.0"])
@pytest.mark.parametrize("before", ["", OTHER_RUN], ids=["alone", "second in its file"])
def test_a_shorter_copy_cut_anywhere_changes_nothing(api, before, is_old):
    api.upload(before + SYSBENCH, "a=1")
    if is_old:
        as_stored_by_0_1()
    stored = api.runs()

    first_line = SYSBENCH.index("[ 1s ]")
    for cut in (160, first_line + 30, SYSBENCH.index("[ 2s ]"), 4097, -400, -30):
        assert api.upload(before + SYSBENCH[:cut], "a=1")["run_count"] == 0, cut

    assert api.runs() == stored


@pytest.mark.parametrize("log", [HAMMERDB / "stdout.log", *(FIXTURES / "pgbench").glob("*.log")])
def test_the_other_tools_shorter_copies_are_recognised_too(api, log):
    text = log.read_text()
    api.upload(text)
    stored = [(run["id"], run["status"], run["metrics"]) for run in api.runs()]

    for share in (0.5, 0.7, 0.9):
        api.send(text[: int(len(text) * share)])

    assert [(run["id"], run["status"], run["metrics"]) for run in api.runs()] == stored


@pytest.mark.parametrize("logs", [*permutations([SHORT, MIDDLE, SYSBENCH])], ids=range(6))
@pytest.mark.parametrize("together", [0, 2, 3])
def test_three_lengths_are_one_run_in_any_order_and_any_archive(api, logs, together):
    for log in logs[together:]:
        api.upload(log)
    if together:
        api.upload(zipped({f"{n}.log": log.encode() for n, log in enumerate(logs[:together])}))

    assert progress(api) == [("ok", 60)]


def test_the_longer_run_may_be_in_an_archive_or_from_the_agent(api):
    api.upload(zipped({"a.log": OTHER_RUN.encode(), "b.log": OTHER_RUN.encode() * 2}))
    accepted(api.send_form(SYSBENCH, meta=meta()))

    for log in (SHORT, OTHER_RUN[:3000], OTHER_RUN + OTHER_RUN[:3000]):
        assert api.upload(log)["run_count"] == 0


def test_the_longer_run_is_found_among_any_number_of_newer_ones(api, monkeypatch):
    monkeypatch.setattr(partial_logs, "RUNS_TRIED", 2)
    for number in ("", 1, 2, 3):
        api.upload(SYSBENCH.replace("tps: ", f"tps: {number}", 1))

    assert api.upload(SHORT)["run_count"] == 0


def test_a_run_that_only_starts_alike_is_another_run(api):
    api.upload(SYSBENCH, "build=a")

    api.upload(SHORT.replace("[ 8s ] thds: ", "[ 8s ] thds: 1"), "build=a")
    api.upload(sysbench_until("[ 1s ]"), "build=b")

    assert progress(api) == [("ok", 60), ("incomplete", 8), ("incomplete", 0)]


def test_a_repetition_killed_at_its_start_stays_beside_the_others_in_its_folder(api):
    api.upload(SYSBENCH)

    api.upload(zipped({"1.log": SYSBENCH.encode(), "2.log": sysbench_until("[ 1s ]").encode()}))

    assert progress(api) == [("ok", 60), ("incomplete", 0)]
