"""What would need more memory than the limit is refused, however small it is when sent."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pytest

from runs.limits import MIB, Limits
from runs.problems import LimitExceeded
from runs.readers import read_upload, scrub, text
from runs.readers.archives import unpacks_beyond
from runs.readers.collecting import own_text
from runs.readers.parsed import ReadOptions
from tests.support.hammerdb import STDOUT, jobs_database
from tests.support.packing import tarred, zipped
from tests.support.samples import SYSBENCH, TABLE
from tests.support.shared import FIXTURES

SETTING = "BENCHDASH_MAX_UPLOAD_MEMORY_BYTES"
TPCB = (FIXTURES / "pgbench" / "tpcb.log").read_text()


def read(data, most, **options):
    data = data.encode() if isinstance(data, str) else data
    companions = options.pop("companions", None)
    options = ReadOptions(limits=Limits(upload_memory_bytes=most), **options)
    return read_upload(data, options, companions=companions)


def workbook(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [["workload", "qps"], *rows]:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


def filled_down(rows):
    return f"workload,threads,qps\n{'é' * 900},1,5\n" + "".join(
        f",{2 + n},5\n" for n in range(rows)
    )


GROWING = {
    "sysbench": lambda n: SYSBENCH * n,
    "pgbench": lambda n: TPCB * n,
    "HammerDB": lambda n: STDOUT * n,
    "blank lines": lambda n: SYSBENCH + "\n" * 50 * n,
    "JSON in a log": lambda n: STDOUT + '["a",' + "[]," * 50 * n + "[]]\n",
    "gzip": lambda n: gzip.compress(SYSBENCH.encode() * n),
    "files that each fit": lambda n: zipped({f"{i}.log": SYSBENCH.encode() for i in range(n)}),
    "rows": lambda n: "workload,qps\n" + "read,1\n" * 5 * n,
    "a label that is filled down": filled_down,
    "JSON": lambda n: json.dumps([{"workload": "read", "qps": 1}] * 5 * n),
    "workbook": lambda n: workbook([["read", 1]] * 5 * n),
}


@pytest.mark.parametrize("kind", GROWING)
def test_each_kind_of_input_is_read_within_the_limit_and_refused_beyond_it(kind):
    assert read(GROWING[kind](2), 2 * MIB).runs
    with pytest.raises(LimitExceeded, match=SETTING):
        read(GROWING[kind](400), 2 * MIB)


@pytest.mark.parametrize("data", [SYSBENCH, TABLE, jobs_database()], ids=["log", "table", "db"])
def test_a_reading_states_the_least_limit_that_accepts_it(data):
    needed = read(data, 100 * MIB).memory

    assert read(data, needed).runs
    with pytest.raises(LimitExceeded, match=SETTING):
        read(data, needed - 1)


def test_a_workbook_with_one_endless_row_is_refused_before_it_is_parsed():
    with zipfile.ZipFile(io.BytesIO(workbook([["read", 1]]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    # The row is never closed, so parsing it would call the workbook damaged.
    parts[sheet] = parts[sheet].partition(b"</row>")[0] + b"<c/>" * 100_000

    with pytest.raises(LimitExceeded, match=SETTING):
        read(zipped(parts), 10 * MIB)


def test_options_can_be_used_again_with_their_whole_budget():
    options = ReadOptions()

    assert len({read_upload(SYSBENCH.encode(), options).memory for _ in range(3)}) == 1


def test_a_companion_that_does_not_fit_is_left_out_with_a_warning():
    reading = read(STDOUT, MIB, companions={"hammerdb.log": b"Vuser 1:a\n" * 20_000})

    assert reading.runs
    assert any(SETTING in one.message for one in reading.warnings)


def test_passwords_are_not_looked_for_in_a_file_that_does_not_fit():
    with pytest.raises(LimitExceeded, match=SETTING):
        scrub.scrub(b"x" * MIB, Limits(upload_memory_bytes=2 * MIB))


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: zipped({"a": data}),
        lambda data: tarred({"a.gz": gzip.compress(data)}),
        lambda data: zipped({"bad.gz": gzip.compress(data)[:12], "a.xz": lzma.compress(data)}),
    ],
)
def test_size_is_that_of_the_unpacked_data(pack):
    assert unpacks_beyond([b"", pack(b"\n" * 100_000)], 50_000)
    assert not unpacks_beyond([b"", pack(b"\n" * 1000)], 50_000)


@pytest.mark.parametrize("shift", [0, 1, 7, 100])
def test_a_text_of_many_blocks_is_normalised_as_its_parts_are(shift):
    log = "\x1b[1mé \n\n" + SYSBENCH.replace("\n", "\xa0 \n") + "\n\n"
    opening, copies = "x" * shift + "\n", MIB // len(log)
    long = opening + log * copies

    assert text.normalise(long, Limits()) == opening + text.normalise(log, Limits()) * copies
    assert list(text.lines_of(long)) == long.split("\n")


def test_a_line_that_is_too_long_is_numbered_from_the_start_of_the_file():
    with pytest.raises(LimitExceeded, match=r"line 100,?001 "):
        text.normalise("short\n" * 100_000 + "x" * 11, Limits(line_length=10))


def test_passwords_are_removed_the_same_on_either_side_of_the_first_mebibyte():
    """A mebibyte is cleaned at a time, so each line in turn is made the last of the first block."""
    rows = b"a,--password=one,1\nb,--password=two,2\n\xff\n"
    split = b'{"password":\n"three"}\n'
    data = rows + split + "--password=wide\n".encode("utf-16-le") + b"--password=last"
    cleaned = scrub.scrub(data, Limits())
    assert cleaned != data

    for end in (place for place, byte in enumerate(data) if byte == ord("\n")):
        padding = ((b"." * 999 + b"\n") * 1100)[end - MIB :]
        assert scrub.scrub(padding + data, Limits()) == padding + cleaned


def test_the_identity_of_a_long_run_has_each_of_its_lines():
    lines = [f" {number}  x" if number % 3 else "" for number in range(40_000)]

    assert own_text(lines) == "\n".join(f"{n} x" for n in range(40_000) if n % 3)
