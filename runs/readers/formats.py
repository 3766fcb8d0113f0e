"""Tells from its content what one file is, and hands it to the reader for that."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Protocol

from runs.limits import Limits
from runs.memory import Budget, decoded_size
from runs.problems import LimitExceeded, Refusal
from runs.readers import hammerdb, pgbench, sysbench, tables
from runs.readers.other_tools import refuse_other_tools
from runs.readers.parsed import ParsedRun, Reading, ReadOptions, split_fields
from runs.readers.sqlite_file import is_sqlite
from runs.readers.text import decode, normalise
from runs.readers.wrappers import lines_size


class LogReader(Protocol):
    """A module that reads one tool's output, given as normalised text."""

    #: As the list of accepted formats names the tool.
    NAME: str

    def detect(self, text: str) -> bool: ...

    def read(self, text: str, options: ReadOptions) -> Reading: ...


#: A new tool needs its module and an entry here.
LOG_READERS: tuple[LogReader, ...] = (sysbench, pgbench, hammerdb)

_ACCEPTED = (
    f"benchdash reads the output of {', '.join(reader.NAME for reader in LOG_READERS[:-1])} and "
    f"{LOG_READERS[-1].NAME}, tables (CSV, TSV, xlsx, JSON, Markdown), and .gz, .zip or "
    ".tar.gz archives of these."
)
_OTHER_FORMATS = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"\x7fELF": "a program",
    b"PERFILE2": "a recording of perf (attach the output of `perf script` to a run)",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file (save it as .xlsx or CSV)",
    b"PAR1": "a Parquet file",
    b"\x37\x7f\x06": "an SQLite write-ahead log",
    b"\xd9\xd5\x05\xf9": "an SQLite journal",
}
# NULs are not among these: a log that was rotated while being written begins with many.
_CONTROLS = bytes([*range(0x01, 0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_ROW = re.compile(r"\||[^,;\t]*[,;\t]")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")
_SAMPLE = 8192


def read_file(data: bytes, options: ReadOptions, *, reads_tables: bool = True) -> Reading:
    if is_sqlite(data):
        return hammerdb.read_database(data, options)
    is_workbook = tables.is_workbook(data)
    text = "" if is_workbook else _text(data, options.memory)
    logs = None if is_workbook else _read_logs(text, options)
    # A table's title or cells may name a tool.
    if logs and (logs.runs or not reads_tables or not _has_cells(text)):
        return logs
    refuse_other_tools(text, _ACCEPTED)
    text = text[:_SAMPLE]
    if not reads_tables:
        if is_workbook or tables.looks_like_table(data):
            raise Refusal(
                "table-not-requested", "Tables in an archive are read only with tables=1."
            )
        raise _unknown(_beginning(text))
    try:
        return tables.read(data, options)
    except Refusal as refusal:
        if logs and refusal.code in ("not-a-table", "no-header", "per-second-table"):
            return logs
        is_meant_as_table = is_workbook or any(options.table.values())
        if refusal.code != "not-a-table" or is_meant_as_table or tables.looks_like_table(data):
            raise
        raise _unknown(_beginning(text)) from refusal


def check_limits(runs: Sequence[ParsedRun], limits: Limits) -> None:
    if len(runs) > limits.runs_per_upload:
        raise LimitExceeded("runs_per_upload", limits.runs_per_upload, "The number of runs")
    if any(len(run.metrics) > limits.metrics_per_run for run in runs):
        raise LimitExceeded("metrics_per_run", limits.metrics_per_run, "A run's count of metrics")
    cases = [{**run.facts, **run.labels} if run.facts else run.labels for run in runs]
    if max(map(len, cases), default=0) > (most := limits.dimensions_per_run):
        raise LimitExceeded("dimensions_per_run", most, "A run's count of dimensions")
    # A table's rows share their cases and fields, so each of those is looked at once.
    rests, all_fields = {}, set()
    for rest, fields in map(split_fields, cases):
        rests[id(rest)] = rest
        all_fields.add(fields)
    values = chain(*all_fields, *(rest.values() for rest in rests.values()))
    if (longest := max(map(len, values), default=0)) > limits.value_length:
        key = next(key for case in cases for key, value in case.items() if len(value) == longest)
        raise LimitExceeded("value_length", limits.value_length, f"The length of '{key}'")


def _text(data: bytes, memory: Budget) -> str:
    for magic, name in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise _unknown(f"It is {name}.")
    sample = decode(data[: 8 * _SAMPLE])[:_SAMPLE].encode("ascii", "replace")
    if len(sample) - len(sample.translate(None, _CONTROLS)) > len(sample) / 25:
        raise _unknown("It is binary data.")
    # Decoded, normalised in blocks, and those joined.
    memory.check(3 * decoded_size(data))
    text = decode(data)
    if not text.strip(" \t\n\0\ufeff"):
        raise Refusal(
            "empty-file",
            f"The file is empty. With curl, send it as --data-binary @FILE. {_ACCEPTED}",
        )
    return text


def _read_logs(text: str, options: ReadOptions) -> Reading | None:
    try:
        text = normalise(text, options.limits)
    except LimitExceeded:
        # A table in JSON is often one long line.
        is_json = text[:_SAMPLE].lstrip().startswith(("[", "{"))
        if is_json and not any(reader.detect(text) for reader in LOG_READERS):
            return None
        raise
    if not (readers := [reader for reader in LOG_READERS if reader.detect(text)]):
        return None
    # Runs keep the text of their file.
    options.memory.take(sys.getsizeof(text))
    with options.memory.holding(lines_size(text)):
        readings = [reader.read(text, options) for reader in readers]
    with_runs = [reading for reading in readings if reading.runs]
    if not with_runs:
        return readings[0]
    warnings = [
        warning
        for reading in readings
        for warning in reading.warnings
        if reading.runs or warning.code != "no-runs"
    ]
    if len(with_runs) == 1:
        return replace(with_runs[0], warnings=warnings)
    runs = [run for reading in with_runs for run in reading.runs]
    runs.sort(key=lambda run: run.lines or (0, 0))
    return Reading(
        with_runs[0].format,
        [
            replace(run, index_in_file=index, is_open=run.is_open and run is runs[-1])
            for index, run in enumerate(runs)
        ],
        warnings,
        declared={name: way for reading in with_runs for name, way in reading.declared.items()},
    )


def _has_cells(text: str) -> bool:
    """Whether all but a title is rows, or objects in a list, as no tool's own output is."""
    sample = text[:_SAMPLE].strip()
    rows = [line for line in sample.split("\n") if line][1:]
    if sample.startswith(("[", "{")):
        return bool(_LIST_OF_OBJECTS.match(sample))
    return sum(bool(_ROW.match(row)) for row in rows) > max(1, 0.9 * len(rows))


def _beginning(text: str) -> str:
    line = text[:_SAMPLE].strip().partition("\n")[0]
    return f"It is text that begins {line[:60]!r}."


def _unknown(seen: str) -> Refusal:
    return Refusal("unknown-format", f"The file is not in a known format. {seen} {_ACCEPTED}")
