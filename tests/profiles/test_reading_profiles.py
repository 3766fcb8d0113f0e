"""The fixtures are perf 6.1's recordings of scan.c, reading 256 rows at a time and one at a time.

The expected counts are those of `perf report --no-children -n` for the same recordings.
"""

import gzip
import io
import random
import zipfile

import pytest

from benchdash_agent.redaction import Redactor
from benchdash_agent.sanitising import sanitise
from runs.limits import Limits
from runs.problems import LimitExceeded, Refusal
from runs.profiles.difference import MOST_FRAMES, Recording, Side, difference
from runs.profiles.reading import Stacks, read_profile, read_stored
from runs.readers.scrub import scrub, scrub_attachment
from tests.support.packing import zipped
from tests.support.shared import FIXTURES

BUFFERED, UNBUFFERED = (
    gzip.decompress((FIXTURES / "profiles" / f"{name}.perf.gz").read_bytes()).decode()
    for name in ("buffered", "unbuffered")
)


def read(text, **limits):
    return read_profile(text.encode() if isinstance(text, str) else text, Limits(**limits))


def compared(*texts, us_per_op=(None, None)):
    sides = zip(("old", "new"), texts, us_per_op, strict=True)
    return difference(*(Side(name, [Recording(read(text), cost)]) for name, text, cost in sides))


def test_perf_script_gives_the_figures_of_perf_report():
    stacks = read(UNBUFFERED)
    own = Side("", [Recording(stacks, None)]).own
    assert (stacks.samples, stacks.cpu_s) == (565, 0.565565565)
    counts = {"check_row": 214, "do_syscall_64_[k]": 104, "read": 71, "read_zero_[k]": 59}
    assert {name: round(565 * own[name]) for name in counts} == counts
    assert read(stacks.folded()).folded() == stacks.folded()


@pytest.mark.parametrize("text", [BUFFERED, "a;operator new(long, int) 3\nb;é_[k] 2\n"], ids=len)
def test_a_profile_reads_the_same_however_it_was_saved(text):
    for saved in (
        text.replace("\n", "\r\n").encode("utf-16"),
        text.encode("utf-8-sig"),
        gzip.compress(text.encode()),
        f"# cmdline : perf record mysql -psecret\n\n{text.rstrip()}",
        text.replace("\t", "        ").replace("\n", " \n"),
    ):
        assert read(saved) == read(text)


def test_samples_without_call_chains_or_symbols_are_read():
    stacks = read(
        "   my worker  7/9 [001]  5.10:   1000 cycles:u:   45fb [unknown] (/usr/bin/sha256sum)\n"
        "   my worker  7/9 [001]  7.10:   1000 cycles:u:   45fc f(int (*)())+0x1 (/x (deleted))\n"
    )
    assert stacks.weights == {"my worker;[sha256sum]": 1, "my worker;f(int (*)())": 1}
    assert (stacks.cpu_s, stacks.duration_s) == (None, 2)


def test_unmarked_kernel_frames_are_found_and_periods_are_not_samples():
    stacks = read("db;read;entry_SYSCALL_64;vfs_read 10101010\n").timed(99, 1)
    assert list(stacks.weights) == ["db;read;entry_SYSCALL_64_[k];vfs_read_[k]"]
    assert stacks.cpu_s is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b 1\na;c\n", "Line 2"),
        ("a 0\n", "no samples"),
        (b"PERFILE2h\0", "perf script"),
        ("a 1 1.0: 1 cycles:\n\t1 f (x)\na 1 2.0: 1 faults:\n\t1 f (x)\n", "cycles, faults"),
    ],
)
def test_what_is_no_profile_is_refused_with_its_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        read(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_is_on_the_unpacked_size(pack):
    with pytest.raises(LimitExceeded, match="BENCHDASH_MAX_PROFILE_BYTES"):
        read(pack(b"a;b 1\n" * 1000), profile_bytes=1000)


def test_the_planted_system_calls_come_first_though_shares_would_say_otherwise():
    found = compared(BUFFERED, UNBUFFERED, us_per_op=(215, 565))
    assert [one["name"] for one in found["functions"][:3]] == ["do_syscall_64", "read", "read_zero"]
    assert compared(BUFFERED, UNBUFFERED)["functions"][0]["name"] == "check_row"


def test_the_tree_has_each_frame_under_its_caller():
    found = compared("a;b 1\na;b;c 1\na;b2 2\n", "a;b;c 1\na;b:x 1\na;d_[k] 2\n")
    assert [tuple(frame.values()) for frame in found["stacks"]] == [
        ("all", False, 0, 1, 1), ("a", False, 1, 1, 1), ("b2", False, 2, 0.5, 0),
        ("b:x", False, 2, 0, 0.25), ("b", False, 2, 0.5, 0.25), ("c", False, 3, 0.25, 0.25),
        ("d", True, 2, 0, 0.5),
    ]  # fmt: skip


def test_the_tree_is_bounded_however_wide_or_deep():
    wide = "".join(f"main;f{number} 1\n" for number in range(5000))
    assert [frame["name"] for frame in compared(wide, wide)["stacks"]] == ["all", "main"]
    deep = "f;" * 5000 + "g 1"
    assert len(compared(deep, deep)["stacks"]) == MOST_FRAMES


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("db;main;read;x_[k] 900", []),
        ("db;main;[mariadbd] 300\ndb;main;read;x_[k] 600", ["no-symbols"]),
        ("db;[unknown];read;x_[k];y_[k] 900", ["shallow-stacks"]),
        ("db;main;scan 90", ["few-samples", "no-kernel"]),
    ],
)
def test_stacks_that_cannot_be_trusted_are_reported(text, codes):
    found = compared(UNBUFFERED, text, us_per_op=(1, 1))
    assert [warning["code"] for warning in found["warnings"]] == codes


def test_password_removal_keeps_a_binary_part_whole_and_still_cleans_text():
    line = b"\nmysql --password=hunter2 \n"
    binary = random.Random(1).randbytes(5000) + line
    for kept in (binary, gzip.compress(binary), zipped({"core": binary})):
        assert scrub_attachment(kept, Limits()) == kept
    for text in (line, bytes(5000) + line, b"\1\2" * 10 + line * 500):
        assert b"hunter2" not in scrub_attachment(text, Limits())
    wide = ("запуск " * 50 + line.decode()).encode("utf-16")
    assert "hunter2" not in scrub_attachment(wide, Limits()).decode("utf-16")


@pytest.mark.parametrize(
    "clean", [lambda data: scrub(data, Limits()), lambda data: sanitise(data, Redactor())]
)
def test_password_removal_keeps_the_binary_files_of_an_archive_whole(clean):
    line = b"\nmysql --password=hunter2 \n"
    kept = {
        "image": random.Random(1).randbytes(5000) + line,
        "perf.data": b"PERFILE2" + b"\1\2\0\0\0\0\0" * 20 + bytes(9000) + line,
    }
    logs = {"plain": line, "noisy": (b"\1" + line * 2) * 50, "late": b"\1" * 999 + line * 5000}
    with zipfile.ZipFile(io.BytesIO(clean(zipped(kept | logs)))) as archive:
        assert {name: archive.read(name) for name in kept} == kept
        assert not any(b"hunter2" in archive.read(name) for name in logs)


def test_what_is_stored_reads_as_it_was_sent():
    sent = b"# cpu_s: 2.5\n #a b;entry_SYSCALL_64;c 1.5\nd;e 7\nd;e 1\n"
    stacks = read_profile(sent, Limits())
    assert stacks.weights == {"a b;entry_SYSCALL_64_[k];c_[k]": 1.5, "d;e": 8}
    assert read_stored(stacks.folded()) == stacks


def test_a_profile_that_is_left_out_of_the_mean_is_reported():
    stacks = Stacks({"db;main;scan": 900}, 900, None, None)
    timed, untimed = Recording(stacks, 5), Recording(stacks, None)
    (warning,) = Side("aria", [timed, untimed]).warnings()
    assert "aria leaves out 1 of its profiles" in warning["message"]
    assert not list(Side("aria", [untimed, untimed]).warnings())
