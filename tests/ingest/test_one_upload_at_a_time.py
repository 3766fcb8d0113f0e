"""Work that reads several stored uploads frees each before it reads the next."""

import weakref
from dataclasses import replace

import pytest

from runs.ingest import parsing
from runs.ingest.reread import reread
from runs.ingest.undo import undo_upload
from tests.support.samples import SYSBENCH, sysbench_until


class Text(str):
    """Unlike `str`, it can be weakly referenced."""


@pytest.fixture
def held(api, monkeypatch):
    """For each later reading, how many of the earlier files' texts were still in memory."""
    for number in range(4):
        api.upload(f"Attempt {number}\n{SYSBENCH}", f"label{number}=x")
    read_upload, texts, counts = parsing.read_upload, [], []

    def read_and_count(*args, **kwargs):
        counts.append(sum(text() is not None for text in texts))
        reading = read_upload(*args, **kwargs)
        text = Text(reading.runs[0].file_text)
        texts.append(weakref.ref(text))
        return replace(reading, runs=[replace(run, file_text=text) for run in reading.runs])

    monkeypatch.setattr(parsing, "read_upload", read_and_count)
    return counts


def test_deleting_an_upload_holds_one_other_at_a_time(api, held):
    assert undo_upload(api.project.uploads.earliest("id"), "ann").changed == 1
    assert held == [0, 0, 0]


def test_reading_again_holds_one_upload_at_a_time(api, held):
    assert not reread(api.project.uploads.earliest("id"))
    assert held == [0, 0, 0, 0]


def test_a_shorter_copy_is_compared_with_one_stored_upload_at_a_time(api, held):
    assert api.upload("Attempt 3\n" + sysbench_until("[ 9s ]"))["run_count"] == 0
    # The one that stays is the upload being received.
    assert len(held) > 4 and set(held[1:]) == {1}
