"""Logs as they are really saved: wrapped, re-encoded, joined, cut off and damaged."""

import json
import math
import random
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.limits import Limits
from runs.metrics import describe
from runs.problems import LimitExceeded
from runs.readers import pgbench, sysbench
from runs.readers.parsed import ReadOptions
from runs.readers.text import normalise
from tests.support.logs import fixture_text, only_run, read_log
from tests.support.shared import FIXTURES

PATHS = sorted([*FIXTURES.glob("sysbench/*.log"), *FIXTURES.glob("pgbench/*.log")])
every_fixture = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
OLTP = fixture_text("sysbench/oltp_read_write.log")
MUTEX = fixture_text("sysbench/mutex.log")
TPCB = fixture_text("pgbench/tpcb.log")
both_tools = pytest.mark.parametrize("log", [OLTP, TPCB], ids=["sysbench", "pgbench"])
NINE_THIRTY = datetime(2026, 3, 9, 9, 30, tzinfo=UTC)


def essence(run):
    return run.status, run.identity, run.metrics, run.facts, run.series, run.warnings


def wrapped(log, form):
    return "".join(form.format(line, n=n) + "\n" for n, line in enumerate(log.splitlines()))


def runs_in(text):
    readers = [reader for reader in (sysbench, pgbench) if reader.detect(text)]
    return [run for reader in readers for run in reader.read(text, ReadOptions()).runs]


@both_tools
@pytest.mark.parametrize(
    "form",
    [
        "2026-03-09T09:30:{n:02}.123456789Z {}",
        "2026-03-09T09:30:{n:02}.1+00:00 stdout F {}",
        "[2026-03-09 09:30:{n:02},001] INFO runner.py:12 - {}",
        "Mar  9 09:30:{n:02} db1 bench[812]: {}",
        "[{n:5}.25] {}",
        "{n:6}\t{}",
        "load-1  | {}",
        "[pod/load-7f9c/main] {}",
        "10.0.0.7: {}",
        "> > {}",
        "# {}",
        "    {}  ",
        "\x1b[32m{}\x1b[0m\x1b[K",
        '    "{}",',
        "{}\r\r",
    ],
)
def test_what_wraps_each_line_changes_nothing(log, form):
    assert essence(only_run(wrapped(log, form))) == essence(only_run(log))


@both_tools
def test_dockers_json_log_is_read(log):
    lines = (json.dumps({"log": line, "stream": "stdout"}) for line in log.splitlines(True))

    assert essence(only_run("\n".join(lines))) == essence(only_run(log))


@both_tools
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_windows_encodings_and_line_ends_change_nothing(log, encoding):
    data = f"déjà vu\n{log}".replace("\n", "\r\n").encode(encoding)

    assert essence(only_run(data)) == essence(only_run(log))


def test_containers_that_wrote_at_the_same_time_are_told_apart():
    first, second = wrapped(OLTP, "load-1 | {}"), wrapped(MUTEX, "load-12 | {}")
    lines = [*enumerate(first.splitlines()), *enumerate(second.splitlines())]
    lines.append((12, "db-1 | FATAL: role does not exist"))

    runs = read_log("".join(f"{line}\n" for _, line in sorted(lines))).runs

    assert [essence(run) for run in runs] == [essence(only_run(log)) for log in (OLTP, MUTEX)]


@both_tools
def test_a_run_keeps_its_identity_among_others_and_repeats_are_numbered(log):
    runs = read_log(f"$ date\n{log}$ uptime\n 3 users\n{log}$ exit\n").runs

    assert runs[0].identity == only_run(log).identity != runs[1].identity
    assert [run.index_in_file for run in runs] == [0, 1]
    assert not runs[0].is_open


def test_a_session_may_hold_both_tools():
    runs = runs_in(normalise(TPCB + OLTP + TPCB, Limits()))

    assert [(run.facts["tool"], run.status) for run in runs] == [
        ("sysbench", "ok"), ("pgbench", "ok"), ("pgbench", "ok"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("log", "starts"),
    [
        (wrapped(MUTEX, "2026-03-09T11:30:{n:02}+02:00 {}"), [NINE_THIRTY]),
        (wrapped(MUTEX, "2026-03-09 09:30:{n:02} {}"), [None]),
        (wrapped(MUTEX[MUTEX.index("General") :], "2026-03-09T09:30:00Z {}"), [None]),
        ("=== Start: Mon Mar  9 09:30:00 UTC 2026 ===\n" + MUTEX, [NINE_THIRTY]),
        ("Mon, 09 Mar 2026 04:30:00 -0500\n" + TPCB, [NINE_THIRTY]),
        ("Mon Mar  9 09:30:00 CST 2026\n" + MUTEX, [None]),
        ("Last login: Mon Mar  9 09:30:00 UTC 2026\n" + MUTEX, [None]),
        (MUTEX + "Mon Mar  9 09:30:00 UTC 2026\n" + MUTEX, [None, None]),
    ],
    ids=["prefix", "no-zone", "summary", "date", "offset", "ambiguous", "login", "end-or-start"],
)
def test_a_start_is_taken_only_from_a_time_that_is_plainly_the_runs(log, starts):
    assert [run.started_at for run in read_log(log).runs] == starts


@pytest.mark.parametrize(
    "text",
    [
        "tool,threads,tps\nsysbench,8,100.5\npgbench,8,90.5\n",
        "tps,version\n100.5,sysbench 1.0.20 (using system LuaJIT 2.1.0)\n9.5,pgbench (15.4)\n",
        '[{"tool": "sysbench", "time": 10, "threads": 8, "tps": 1.5, "qps": 30.0}]',
        "We ran sysbench 1.0.20 and pgbench (version 15); transactions: many. tps = 5\n",
    ],
)
def test_tables_and_prose_are_not_taken_for_logs(text):
    assert not sysbench.detect(text)
    assert not pgbench.detect(text)


def test_a_line_beyond_the_limit_is_refused_by_number():
    with pytest.raises(LimitExceeded, match="line 2"):
        normalise("short\n" + "x" * 11, Limits(line_length=10))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text("\x1b\x1b[]0;m(B\a\\\0\xa0\ufeff \t\nx", max_size=25))
def test_normalising_keeps_line_numbers_and_a_cut_file_stays_a_prefix(text):
    whole = normalise(text, Limits())

    assert whole.count("\n") == text.count("\n")
    for cut in range(len(text)):
        assert whole.startswith(normalise(text[:cut], Limits()).rstrip())


@every_fixture
def test_a_cut_off_log_never_gives_a_cut_off_number(path):
    text = path.read_text()
    whole = next(iter(read_log(text).runs), None)
    # Every place near the end, where the summary is, and a sample of the rest.
    cuts = {*range(max(0, len(text) - 450), len(text)), *range(0, len(text), len(text) // 150 + 1)}

    for cut in cuts:
        runs = runs_in(normalise(text[:cut], Limits()))
        assert len(runs) <= bool(whole), cut
        for run in runs:
            assert run.is_open or run.identity == whole.identity, cut
            assert run.facts.get("threads") in (None, whole.facts["threads"]), cut
            if run.status == "ok":
                # Cut before `sum:`, the mean latency has only the two decimals printed.
                mean = {
                    "latency_avg_ms": pytest.approx(whole.metrics.get("latency_avg_ms"), abs=0.005)
                }
                is_coarse = "sum:" in text and "latency_avg_ms" in whole.metrics
                assert run.metrics == whole.metrics | (mean if is_coarse else {}), cut
            for name, column in run.series.columns.items() if run.series else ():
                values = [value for value in column if value is not None]
                assert values == whole.series.columns[name][: len(values)], cut


def damaged(text, chance):
    debris = ("", "0", "9" * 400, "-", ".", "nan", "²", "٣", "\n", " ", "\\", '"', "}", "[ 1s ] ")
    lines = text.split("\n")
    for _ in range(chance.randint(1, 6)):
        here, there = chance.randrange(len(lines)), chance.randrange(len(lines))
        at = chance.randint(0, len(lines[here]))
        edited = lines[here][:at] + chance.choice(debris) + lines[here][at + chance.randint(0, 8) :]
        lines[here] = chance.choice([edited, edited, lines[there], "", lines[here] + lines[there]])
    return "\n".join(lines)


@every_fixture
def test_a_damaged_log_still_gives_well_formed_runs(path):
    chance = random.Random(path.name)
    text = "$ sysbench a --threads=2 run\n$ pgbench -c 4\n" + path.read_text()

    for _ in range(60):
        for run in runs_in(normalise(damaged(text, chance), Limits())):
            assert run.metrics or run.status != "ok"
            assert all(describe(name) and math.isfinite(x) for name, x in run.metrics.items())
            assert all(run.facts.values())
            for column in run.series.columns.values() if run.series else ():
                assert len(column) == len(run.series.seconds)
