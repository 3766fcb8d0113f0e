"""Divides a log into runs, and gathers what each one printed, its settings included."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runs.readers.command import pasted_command
from runs.readers.sysbench import intervals
from runs.readers.sysbench.intervals import IntervalReport
from runs.readers.sysbench.summary import SummaryLine, SysbenchSummary, read_entry
from runs.readers.wrappers import LogLine, Preamble, PreambleReader

BANNER = re.compile(
    r"sysbench v?(\d[\w.+~-]{0,60}+)"
    r"(?::\s{1,9}multi-threaded system evaluation benchmark"
    r"| \(using [^()\n]{0,30}LuaJIT[^()\n]{0,60}\))",
    re.ASCII,
)
_OPTIONS = "Running the test with following options:"
_BUCKET = re.compile(r"(\d{1,9}\.\d{3})\s++\|[*\s]*+(\d{1,18})", re.ASCII)
_FORCED_SHUTDOWN = "limit has expired, forcing shutdown"
_ERRORS = ("FATAL:", "PANIC:")
#: A result under any label, as a wrapper or a fork prints it.
_FIGURE = re.compile(r"[\w\"][^:=]{0,40}[:=]\s*\d+\.\d|(?:[\d.]+[,;\t]){3}", re.ASCII)


@dataclass(slots=True)
class SysbenchOutput:
    """What one run printed."""

    preamble: Preamble
    #: From its first line to its last, with whatever else was printed between them.
    lines: list[LogLine]
    facts: dict[str, str] = field(default_factory=dict)
    has_opening: bool = False
    reports: list[IntervalReport] = field(default_factory=list)
    #: The stretches that checkpoints reported, and then the last or only one.
    checkpoints: list[SysbenchSummary] = field(default_factory=list)
    summary: SysbenchSummary = field(default_factory=SysbenchSummary)
    in_checkpoint: bool = False
    histogram: dict[float, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    was_forced: bool = False
    unread_reports: list[LogLine] = field(default_factory=list)

    @property
    def is_a_run(self) -> bool:
        """Scripts echo lines such as `Number of threads: 8` too, which alone are no run."""
        if self.has_opening or self.reports or self.checkpoints:
            return True
        return self.summary.has_result if self.summary.labels else bool(self.errors)


class SysbenchSplitter:
    def __init__(self, lines: Iterable[LogLine], unfinished_line: int) -> None:
        self._lines = lines
        self._unfinished_line = unfinished_line
        self._preambles = PreambleReader("sysbench")
        self._runs: list[SysbenchOutput] = []
        self._run: SysbenchOutput | None = None
        self._banner: tuple[LogLine, str] | None = None
        #: Lines since the run's latest, which are its own only if it turns out to go on.
        self._between: list[LogLine] = []
        self._json: dict[str, float] = {}
        #: Errors outside any run, such as those of `prepare`.
        self.errors_outside_runs: list[str] = []
        #: The lines at which a run showed itself, but never began in a known layout.
        self.unread_runs: list[int] = []
        self._awaited_since = 0

    def split(self) -> Iterator[SysbenchOutput]:
        """Each run, as soon as the next begins."""
        for line in self._lines:
            if not self._read(line):
                self._between.append(line)
                self._watch_for_unread_run(line)
                self._preambles.see(line.text)
            if len(self._runs) > 1 and (ended := self._runs.pop(0)).is_a_run:
                yield ended
        self._give_up_on_run()
        yield from (run for run in self._runs if run.is_a_run)

    def _watch_for_unread_run(self, line: LogLine) -> None:
        if self._awaited_since:
            if pasted_command(line.text):
                self._give_up_on_run()
        elif self._preambles.expects_setup:
            return
        elif (self._banner or self._preambles.expects_run) and _FIGURE.match(line.text):
            self._awaited_since = (self._banner[0] if self._banner else line).number

    def _give_up_on_run(self) -> None:
        if self._awaited_since and self._awaited_since not in self.unread_runs[-1:]:
            self.unread_runs.append(self._awaited_since)
        self._awaited_since = 0

    def _read(self, line: LogLine) -> bool:
        """Whether the line is sysbench's own."""
        text = line.text
        if "sysbench " in text and (banner := BANNER.search(text)):
            if self._banner:
                self._give_up_on_run()
            self._awaited_since = line.number if self._preambles.expects_run else 0
            self._run, self._banner = None, (line._replace(text=banner[0]), banner[1])
            return True
        if text[0] == "[" and (report := intervals.read_text_report(text)):
            return self._report(line, report)
        if text[0] == "[" and intervals.TIMED_LINE.match(text):
            return self._timed(line)
        if text.endswith(_OPTIONS):
            self._begin(line._replace(text=_OPTIONS), has_opening=True)
            return True
        if text.startswith(_ERRORS):
            return self._error(line)
        if text[0] in '"}':
            return self._json_line(line)
        if text[0].isdigit() and self._numeric(line):
            return True
        if entry := read_entry(text, self._run.summary.latency_unit if self._run else ""):
            return self._entry(line, entry)
        return self._setting(line)

    def _begin(self, line: LogLine, has_opening: bool = False) -> SysbenchOutput:
        banner, version = self._banner or (None, "")
        # A fragment's first timestamp is not when its run began.
        first = (banner or line) if has_opening else line._replace(prefix="")
        run = SysbenchOutput(self._preambles.take(first), [line], has_opening=has_opening)
        if banner:
            run.lines.insert(0, banner)
            run.facts["tool_version"] = version
        self._run, self._banner, self._between = run, None, []
        self._awaited_since = 0
        self._runs.append(run)
        return run

    def _extend(self, run: SysbenchOutput, line: LogLine) -> SysbenchOutput:
        if self._between:
            run.lines += self._between
            self._between = []
            self._preambles.discard()
        run.lines.append(line)
        return run

    def _unfinished_run(self) -> SysbenchOutput | None:
        """The run that may still print, unless another command has been typed since."""
        run = self._run
        if run is None or (self._between and self._preambles.expects_run):
            return None
        if run.in_checkpoint and run.summary.is_finished:
            run.checkpoints.append(run.summary)
            run.summary, run.in_checkpoint = SysbenchSummary(), False
        return None if run.summary.is_closed else run

    def _timed(self, line: LogLine) -> bool:
        if "Checkpoint report" in line.text:
            run = self._unfinished_run()
            (self._extend(run, line) if run else self._begin(line)).in_checkpoint = True
            return True
        if not (run := self._unfinished_run()):
            return False
        if "queue length" not in line.text and line.number != self._unfinished_line:
            run.unread_reports.append(line)
        self._extend(run, line)
        return True

    def _report(self, line: LogLine, report: IntervalReport) -> bool:
        run = self._unfinished_run()
        earlier = self._run.reports if self._run else []
        goes_on = bool(earlier) and report.seconds > earlier[-1].seconds
        if not run and goes_on and not self._between:
            # The reporting thread can print once more after the summary.
            return True
        if run and not goes_on:
            has_restarted = bool(earlier) and report.seconds < earlier[-1].seconds
            if has_restarted or (run.summary.labels and not run.in_checkpoint):
                run = None
        (self._extend(run, line) if run else self._begin(line)).reports.append(report)
        return True

    def _json_line(self, line: LogLine) -> bool:
        run = self._unfinished_run()
        if member := intervals.JSON_MEMBER.fullmatch(line.text):
            if member[1] == "time":
                self._json = {}
            if member[2]:
                self._json[member[1]] = float(member[2])
            return False
        if line.text[0] != "}" or not (report := intervals.read_json_report(self._json)):
            return False
        self._json = {}
        members, closing = self._between[-12:], line._replace(text="}")
        self._report(closing, report)
        if self._run and self._run is not run:
            self._run.lines[-1:] = [*members, closing]
        return True

    def _numeric(self, line: LogLine) -> bool:
        """A row of the CSV hook or of the histogram, neither of which means much outside a run."""
        if not (run := self._unfinished_run()):
            return False
        if report := intervals.read_csv_report(line.text):
            return self._report(line, report)
        bucket = _BUCKET.fullmatch(line.text)
        if bucket and line.number != self._unfinished_line:
            milliseconds = float(bucket[1])
            run.histogram[milliseconds] = run.histogram.get(milliseconds, 0) + int(bucket[2])
            self._extend(run, line)
        return bool(bucket)

    def _entry(self, line: LogLine, entry: SummaryLine) -> bool:
        if "events" in entry.figures and line.number == self._unfinished_line:
            return False
        run = self._unfinished_run()
        if run and run.summary.has_room_for(entry):
            self._extend(run, line).summary.add(entry)
        elif _can_open_fragment(entry):
            self._begin(line).summary.add(entry)
        else:
            # What follows is not this run's either.
            self._run = None
            return False
        return True

    def _error(self, line: LogLine) -> bool:
        run = self._unfinished_run()
        if run and not run.summary.is_finished:
            self._extend(run, line)
        elif self._banner and self._preambles.expects_run:
            run = self._begin(line, has_opening=True)
        else:
            self.errors_outside_runs.append(line.text)
            return False
        if _FORCED_SHUTDOWN in line.text:
            run.was_forced = True
        elif line.number != self._unfinished_line or not _may_be_forced_shutdown(line.text):
            run.errors.append(line.text)
        return True

    def _setting(self, line: LogLine) -> bool:
        facts = read_setting(line.text)
        if facts is None or (line.number == self._unfinished_line and facts):
            return False
        run = self._unfinished_run()
        if "threads" in facts and (not run or "threads" in run.facts or run.lines[2:]):
            run = self._begin(line)
        elif run and not run.summary.labels:
            self._extend(run, line)
        elif line.text == "Threads started!" and not self._banner:
            run = self._begin(line)
        else:
            return False
        run.facts.update(facts)
        return True


def _can_open_fragment(entry: SummaryLine) -> bool:
    """Other programs print `min:` and `sum:` too, so a summary cannot start with the like."""
    is_late = ("latency_", "busy_", "events_per_thread", "seconds_per_thread")
    if entry.figures:
        return not any(name.startswith(is_late) for name in entry.figures)
    return entry.label not in ("Threads fairness", "percentile stats", "response time")


def _may_be_forced_shutdown(cut_off: str) -> bool:
    return f"FATAL: The --max-time {_FORCED_SHUTDOWN}".startswith(cut_off)


_SIZE = r"(?P<size>\d{1,15}(?:\.\d{1,9})?)(?P<unit>[KMGT]?)(?:i?B|b)?"
_UNITS = ("", "K", "M", "G", "T")

_STATEMENTS = {
    "Doing CPU performance benchmark": {"workload": "cpu"},
    "Doing memory operations speed test": {"workload": "memory"},
    "Running memory speed test with the following options:": {"workload": "memory"},
    "Doing thread subsystem performance test": {"workload": "threads"},
    "Doing mutex performance test": {"workload": "mutex"},
    "Doing OLTP test.": {"workload": "oltp"},
    "Running simple OLTP test": {"param.oltp_test_mode": "simple"},
    "Running mixed OLTP test": {"param.oltp_test_mode": "complex"},
    "Running non-transactional test": {"param.oltp_test_mode": "nontrx"},
    "Doing read-only test": {"param.oltp_read_only": "on"},
    "Using synchronous I/O mode": {"param.file_io_mode": "sync"},
    "Using asynchronous I/O mode": {"param.file_io_mode": "async"},
    "Extra file open flags: directio": {"param.file_extra_flags": "direct"},
    **{
        f"Doing {words} test": {"workload": "fileio", "param.file_test_mode": mode}
        for words, mode in (
            ("sequential write (creation)", "seqwr"),
            ("sequential rewrite", "seqrewr"),
            ("sequential read", "seqrd"),
            ("random read", "rndrd"),
            ("random write", "rndwr"),
            ("random r/w", "rndrw"),
        )
    },
}

_VALUES = tuple(
    (re.compile(pattern, re.ASCII), key, implied)
    for pattern, key, implied in (
        (r"Number of threads:\s+(\d{1,9})(?:\s++\D.*)?", "threads", {}),
        (r"Target transaction rate:\s+(\d+)/sec.*", "param.rate", {}),
        (r"Warmup time:\s+(\d+)s", "param.warmup_time", {}),
        (
            r"(?:Prime numbers? limit|Maximum prime number checked in CPU test):\s+(\d+)",
            "param.cpu_max_prime",
            {"workload": "cpu"},
        ),
        (rf"(?:Memory )?block size:\s+{_SIZE}", "param.memory_block_size", {}),
        (rf"(?:Memory transfer|total) size:\s+{_SIZE}", "param.memory_total_size", {}),
        (r"(?:Memory operations type|operation):\s+(read|write|none)", "param.memory_oper", {}),
        (r"(?:Memory scope type|scope):\s+(global|local)", "param.memory_scope", {}),
        (rf"{_SIZE} total file size", "param.file_total_size", {}),
        (rf"Block size {_SIZE}", "param.file_block_size", {}),
    )
)
_WITHOUT_FACTS = (
    "Report intermediate results", "Report checkpoint", "Initializing ", "Threads started!",
    "Random number generator seed", "Forcing shutdown in", "Warming up for",
)  # fmt: skip


def read_setting(text: str) -> dict[str, str] | None:
    """The facts on a line of a run's opening, or None if it is no such line."""
    if text.startswith(_WITHOUT_FACTS):
        return {}
    if text in _STATEMENTS:
        return _STATEMENTS[text]
    for pattern, key, implied in _VALUES:
        if found := pattern.fullmatch(text):
            value = _size(found["size"], found["unit"]) if found.groupdict() else found[1]
            return {key: value, **implied}
    return None


def _size(number: str, unit: str) -> str:
    """As one would type it, whichever version printed it: `1024K` and `1MiB` are both `1M`."""
    size, power = float(number), _UNITS.index(unit)
    while size and size % 1024 == 0 and power < len(_UNITS) - 1:
        size, power = size / 1024, power + 1
    return f"{size:.15g}{_UNITS[power]}"
