"""Inputs that release 0.1.0 misread when they were pushed give the right answer."""

import tarfile

import pytest

from tests.support.faults import ENTRIES, FAULTS, assert_runs

PUSHED = [entry for entry in ENTRIES if "push" in entry]


@pytest.mark.parametrize("entry", PUSHED, ids=lambda entry: entry["file"])
def test_files_that_were_misread_when_pushed_give_the_right_answer(agent, stored, entry):
    with tarfile.open(FAULTS / entry["file"]) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            agent.file(f"inputs/{member.name}", archive.extractfile(member).read().decode())
    *options, glob = entry["push"]

    agent("push", "--experiment", stored.experiment, *options, f"inputs/{glob}")

    assert_runs(entry, stored.runs())
