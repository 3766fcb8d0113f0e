"""Divides a log into runs, and gathers what each one printed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runs.readers.pasted import Preamble, Surroundings
from runs.readers.sysbench import intervals
from runs.readers.sysbench.intervals import Report
from runs.readers.sysbench.settings import read_setting
from runs.readers.sysbench.summary import Entry, Summary, read_entry
from runs.readers.wrappers import Line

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


@dataclass(slots=True)
class Transcript:
    """What one run printed."""

    preamble: Preamble
    #: From its first line to its last, with whatever else was printed between them.
    lines: list[Line]
    facts: dict[str, str] = field(default_factory=dict)
    has_opening: bool = False
    reports: list[Report] = field(default_factory=list)
    #: The stretches that checkpoints reported, and then the last or only one.
    checkpoints: list[Summary] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    in_checkpoint: bool = False
    histogram: dict[float, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    was_forced: bool = False
    unread_reports: list[Line] = field(default_factory=list)

    @property
    def is_a_run(self) -> bool:
        """Scripts echo lines such as `Number of threads: 8` too, which alone are no run."""
        if self.has_opening or self.reports or self.checkpoints:
            return True
        return self.summary.has_result if self.summary.labels else bool(self.errors)


class Splitter:
    def __init__(self, lines: Iterable[Line], unfinished_line: int) -> None:
        self._lines = lines
        self._unfinished_line = unfinished_line
        self._surroundings = Surroundings("sysbench")
        self._runs: list[Transcript] = []
        self._run: Transcript | None = None
        self._banner: tuple[Line, str] | None = None
        #: Lines since the run's latest, which are its own only if it turns out to go on.
        self._between: list[Line] = []
        self._json: dict[str, float] = {}
        #: Errors outside any run, such as those of `prepare`.
        self.stray_errors: list[str] = []

    def split(self) -> Iterator[Transcript]:
        """Each run, as soon as the next begins."""
        for line in self._lines:
            if not self._read(line):
                self._between.append(line)
                self._surroundings.see(line.text)
            if len(self._runs) > 1 and (ended := self._runs.pop(0)).is_a_run:
                yield ended
        yield from (run for run in self._runs if run.is_a_run)

    def _read(self, line: Line) -> bool:
        """Whether the line is sysbench's own."""
        text = line.text
        if "sysbench " in text and (banner := BANNER.search(text)):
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

    def _begin(self, line: Line, has_opening: bool = False) -> Transcript:
        banner, version = self._banner or (None, "")
        # A fragment's first timestamp is not when its run began.
        first = (banner or line) if has_opening else line._replace(prefix="")
        run = Transcript(self._surroundings.take(first), [line], has_opening=has_opening)
        if banner:
            run.lines.insert(0, banner)
            run.facts["tool_version"] = version
        self._run, self._banner, self._between = run, None, []
        self._runs.append(run)
        return run

    def _extend(self, run: Transcript, line: Line) -> Transcript:
        if self._between:
            run.lines += self._between
            self._between = []
            self._surroundings.pass_output()
        run.lines.append(line)
        return run

    def _unfinished_run(self) -> Transcript | None:
        """The run that may still print, unless another command has been typed since."""
        run = self._run
        if run is None or (self._between and self._surroundings.expects_run):
            return None
        if run.in_checkpoint and run.summary.is_finished:
            run.checkpoints.append(run.summary)
            run.summary, run.in_checkpoint = Summary(), False
        return None if run.summary.is_closed else run

    def _timed(self, line: Line) -> bool:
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

    def _report(self, line: Line, report: Report) -> bool:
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

    def _json_line(self, line: Line) -> bool:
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

    def _numeric(self, line: Line) -> bool:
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

    def _entry(self, line: Line, entry: Entry) -> bool:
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

    def _error(self, line: Line) -> bool:
        run = self._unfinished_run()
        if run and not run.summary.is_finished:
            self._extend(run, line)
        elif self._banner and self._surroundings.expects_run:
            run = self._begin(line, has_opening=True)
        else:
            self.stray_errors.append(line.text)
            return False
        if _FORCED_SHUTDOWN in line.text:
            run.was_forced = True
        elif line.number != self._unfinished_line or not _may_be_forced_shutdown(line.text):
            run.errors.append(line.text)
        return True

    def _setting(self, line: Line) -> bool:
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


def _can_open_fragment(entry: Entry) -> bool:
    """Other programs print `min:` and `sum:` too, so a summary cannot start with the like."""
    is_late = ("latency_", "busy_", "events_per_thread", "seconds_per_thread")
    if entry.figures:
        return not any(name.startswith(is_late) for name in entry.figures)
    return entry.label not in ("Threads fairness", "percentile stats", "response time")


def _may_be_forced_shutdown(cut_off: str) -> bool:
    return f"FATAL: The --max-time {_FORCED_SHUTDOWN}".startswith(cut_off)
